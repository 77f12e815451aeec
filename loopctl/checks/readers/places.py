"""From a file as a tool or a stack trace names it to its path in the repository."""

import os
import re
from functools import cached_property
from itertools import islice

from loopctl.shell import disk
from loopctl.workspace.repo import upwards

_FOREIGN = re.compile(r"node_modules/|-packages/|venv/|(?:^|/)vendor/|^node:|^<|^internal/process")
_NOT_SOURCE = r"\..*|node_modules|vendor|venv|target|build|dist|__pycache__"
_MOST_FOLDERS = 20_000

PYTHON_FRAME = re.compile(r'[ |]*File "(.+)", line (\d{1,9})')

# A file and a line.
_FRAMES = (
    PYTHON_FRAME,
    re.compile(r"\s+at .*? \((.+):(\d{1,9}):\d+\)(?: \{)?$"),  # JavaScript, in a named function
    re.compile(r"\s+at (?:async )?(.+):(\d{1,9}):\d+(?: \{)?$"),  # JavaScript
    re.compile(r" ❯ (?:.* )??(\S+):(\d{1,9}):\d+$"),  # Vitest  # noqa: RUF001
    re.compile(r"\s*at .+ in (.+):(?:line )?(\d{1,9})$"),  # .NET
    re.compile(r"\s*(?:# )?([^\s:#][^:]*\.(?:rb|rake|erb)):(\d{1,9})(?::in .*)?$"),  # Ruby
    re.compile(r"\s*(/.+\.phpt?):(\d{1,9})$"),  # PHP
)
# A package, a file's name and a line.
_JVM_FRAME = re.compile(r"\s+at (?:\S*/)?((?:[a-z_]\w*\.)*)[^(]+\(([\w$-]+\.\w+):(\d{1,9})\)$")
_WITHOUT_PLACE = re.compile(r"\s+at \S.*(?:\)|<anonymous>)(?: \{)?$|\s+\.\.\. \d+ more$")


class Places:
    def __init__(self, root: str, cwd: str, launched_in: str | None = None) -> None:
        self.root = root
        self.cwd = cwd
        self._launched_in = launched_in  # Nx runs some of a package's tasks from the workspace

    def absolute(self, path: str) -> str:
        path = path.removeprefix("file://")
        here, outer = os.path.join(self.cwd, path), os.path.join(self._launched_in or "", path)
        from_outside = self._launched_in and not os.path.exists(here) and os.path.exists(outer)
        return outer if from_outside else here

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self.absolute(path))

    def read(self, path: str) -> str:
        """The start of a file of settings, or "" if there is none."""
        return disk.reader(self.cwd)(self.absolute(path)) or ""

    def inside(self, path: str) -> str | None:
        """A path that a tool printed, from the repository root; None if it lies elsewhere."""
        full = self.absolute(path)
        for resolve in (os.path.normpath, os.path.realpath):
            relative = os.path.relpath(resolve(full), resolve(self.root))
            if relative.partition("/")[0] != "..":
                return relative
        return None

    def own(self, path: str) -> str | None:
        """Like `inside`, but None for a runtime's or a dependency's file too."""
        return None if _FOREIGN.search(self.shorten(path)) else self.inside(path)

    def ending_in(self, tail: str) -> list[str]:
        """The files below `cwd` whose paths end so. The JVM, for one, prints no folders."""
        name = os.path.basename(tail)
        files = (f"{folder}/{name}" for folder in self._by_name.get(name, ()))
        return [file for file in files if file.endswith(f"/{tail}")]

    def above(self, name: str) -> str | None:
        """The nearest folder that holds `name`, from `cwd` up to the root."""
        inside = (f for f in upwards(self.cwd) if f.startswith(os.path.realpath(self.root)))
        return next((folder for folder in inside if os.path.exists(f"{folder}/{name}")), None)

    def jvm_source(self, package: str, name: str) -> str | None:
        files = self.ending_in(package.replace(".", "/") + name)
        if not files and name.endswith(".kt"):  # Kotlin's folders need not follow its packages
            files = self.ending_in(name)
        return self.inside(files[0]) if len(files) == 1 else None

    def frame(self, line: str) -> tuple[str | None, str] | None:
        """If `line` is of a stack trace: the project's own file that it names, and a line."""
        if jvm := _JVM_FRAME.match(line):
            return self.jvm_source(jvm[1], jvm[2]), jvm[3]
        if frame := next(filter(None, (pattern.match(line) for pattern in _FRAMES)), None):
            return self.own(frame[1]), frame[2]
        return (None, "") if _WITHOUT_PLACE.match(line) else None

    def from_cwd(self, path: str | None) -> str:
        """The reverse of `inside`. Ids name files as the tools do, from where they run."""
        return os.path.relpath(os.path.join(self.root, path or ""), self.cwd)

    def shorten(self, text: str) -> str:
        return text if self.root == "/" else text.replace(self.root.rstrip("/") + "/", "")

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """The folders that hold each file name, nearest first."""
        by_name: dict[str, list[str]] = {}
        waiting = [self.cwd]
        for folder in islice(waiting, _MOST_FOLDERS):  # grows as they are found
            _, children, files = next(os.walk(folder), ("", [], []))
            for name in files:
                by_name.setdefault(name, []).append(folder)
            paths = sorted(f"{folder}/{c}" for c in children if not re.fullmatch(_NOT_SOURCE, c))
            waiting.extend(path for path in paths if not os.path.islink(path))
        return by_name
