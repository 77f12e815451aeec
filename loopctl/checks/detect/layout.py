"""A repository's files, and the folders among them that are packages."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from posixpath import dirname
from typing import Any, NamedTuple

from loopctl.shell import Read
from loopctl.shell.scripts import Sources
from loopctl.shell.steps import Step, follow
from loopctl.shell.taskfiles import Script, join, upwards
from loopctl.system.documents import load, table

_DEEPEST = 3
# Folders whose manifests are not the project's own packages.
_ASIDE = re.compile(
    r"(?:^|/)(?:[._][^/]+|node_modules|bower_components|vendor[^/]*|third[-_]?party|3rd[-_]?party"
    r"|extern(?:als?)?|deps|site-packages|v?env|dist|build|target|examples?|samples?|demos?"
    r"|templates?|fixtures?|test(?:s|data|[-_][^/]*)?|e2e|bench[^/]*|fuzz[^/]*|docs?|playgrounds?)/",
    re.IGNORECASE,
)

# Commands, each with whether the package shows a sign of using it. Of those for one job, the first
# with a sign is taken. One without is taken only where CI, a hook or a task names its tool.
Usual = Iterator[tuple[str, object]]


class Ecosystem(NamedTuple):
    name: str
    language: str  # as in the table of tools
    manifests: str
    usual: Callable[["Package"], Usual]
    launch: Callable[["Package", str], str] = lambda _, command: command
    workspace: str | None = None  # in a manifest, means that its commands cover the packages below


def is_aside(folder: str) -> bool:
    return folder != "." and bool(_ASIDE.search(f"{folder}/"))


class ProjectFiles:
    """Those that git does not ignore. `read` gives the others too."""

    def __init__(self, paths: Sequence[str], read: Read, known: Sequence[Ecosystem] = ()) -> None:
        self.read = cache(read)
        self.broken: set[str] = set()  # those that did not parse
        self._listing = "\n".join(["", *paths, ""])
        self._node_folders = [dirname(path) or "." for path in self.find("**/package.json")]
        self.packages = [package for ecosystem in known for package in self._packages(ecosystem)]
        self.packages.sort(key=lambda package: len(list(upwards(package.folder))))

    def find(self, globs: str, folder: str = ".") -> list[str]:
        """`globs` are set apart by spaces, and take `*` and `**/`."""
        found = []
        for glob in globs.split():
            start = "" if folder == "." else re.escape(f"{folder}/")
            rest = re.escape(glob).replace(r"\*\*/", "(?:.+/)?").replace(r"\*", "[^/\n]*")
            if max(glob.removeprefix("**/").split("*"), key=len) in self._listing:  # for speed
                found += re.findall(rf"\n({start}{rest})(?=\n)", self._listing)
        return found

    def has_folder(self, folder: str) -> bool:
        return folder == "." or f"\n{folder}/" in self._listing

    def text(self, globs: str, folder: str = ".") -> str:
        return "\n".join(self.read(path) or "" for path in self.find(globs, folder))

    def document(self, path: str) -> dict[str, Any]:
        text = self.read(path) or ""
        document = load(path, text)
        has_content = re.search(r"(?m)^[ \t]*(?!---)[^#\s]", text)
        if has_content and not isinstance(document, dict):
            self.broken.add(path)
        return table(document)

    def walk(self, script: str, folder: str) -> list[Step]:
        workspace = [each.folder for each in self.packages if each.ecosystem.name == "node"]
        return list(follow(Script(script, folder), Sources(self.read, workspace)))

    def everything(self, script: str, folder: str) -> list[Step]:
        """With what may run besides, even in packages that get no checks, such as examples."""
        sources = Sources(self.read, self._node_folders, asides=True)
        return list(follow(Script(script, folder), sources))

    def package_around(self, folder: str, language: str = "") -> "Package | None":
        """The innermost."""
        fitting = [each for each in self.packages if language in ("", each.ecosystem.language)]
        return next((each for at in upwards(folder) for each in fitting if each.folder == at), None)

    def _packages(self, ecosystem: Ecosystem) -> list["Package"]:
        manifests = self.find(" ".join(f"**/{name}" for name in ecosystem.manifests.split()))
        folders = {dirname(path) or "." for path in manifests if path.count("/") <= _DEEPEST}
        if ecosystem.name == "python" and self.find("*.py test*/*.py ruff.toml mypy.ini"):
            folders.add(".")  # it needs no manifest
        members_count = ecosystem.name in ("python", "node")  # they may have checks of their own
        found: list[Package] = []
        for folder in sorted(folders, key=lambda folder: (folder != ".", folder)):
            outer = [package for package in found if package.folder in upwards(folder)]
            is_covered = not members_count and any(package.covers(folder) for package in outer)
            if folder.isprintable() and not is_aside(folder) and not is_covered:
                found.append(Package(self, folder, ecosystem))
                for package in outer:
                    package.inner.append(folder)
        return found


class Package:
    """A folder with one ecosystem's manifest."""

    def __init__(self, files: ProjectFiles, folder: str, ecosystem: Ecosystem) -> None:
        self.files, self.folder, self.ecosystem = files, folder, ecosystem
        self.inner: list[str] = []  # the folders of that ecosystem's packages within this one

    def find(self, globs: str) -> list[str]:
        inner = tuple(f"{folder}/" for folder in self.inner)
        return [path for path in self.files.find(globs, self.folder) if not path.startswith(inner)]

    def text(self, globs: str) -> str:
        return self.files.text(globs, self.folder)

    def says(self, globs: str, pattern: str) -> bool:
        return bool(re.search(pattern, self.text(globs), re.MULTILINE))

    def read(self, name: str) -> str:
        """It may be one that git ignores."""
        return self.files.read(join(self.folder, name)) or ""

    def document(self, name: str) -> dict[str, Any]:
        return self.files.document(join(self.folder, name))

    def nearest(self, names: str) -> str | None:
        """A lock file, say, here or in the workspace above. It may be one that git ignores."""
        paths = (join(folder, name) for folder in upwards(self.folder) for name in names.split())
        return next((path for path in paths if self.files.read(path) is not None), None)

    def covers(self, folder: str) -> bool:
        """Whether a command that is run here takes in the package in that folder."""
        sign = self.ecosystem.workspace
        if folder == self.folder or sign is None or self.folder not in upwards(folder):
            return folder == self.folder
        return self.says(f"{self.ecosystem.manifests} pnpm-workspace.yaml", sign)

    def launch(self, command: str) -> str:
        """The command, as it is started with this package's dependencies."""
        return self.ecosystem.launch(self, command)
