"""A repository's files, and the folders among them that are packages."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from posixpath import dirname
from typing import Any

from loopctl.shell.names import Read
from loopctl.shell.taskfiles import join, upwards
from loopctl.system.documents import load, table

# Folders whose manifests are not the project's own packages.
_ASIDE = re.compile(
    r"(?:^|/)(?:[._][^/]+|node_modules|bower_components|vendor[^/]*|third[-_]?party|3rd[-_]?party"
    r"|extern(?:als?)?|deps|site-packages|v?env|dist|build|target|examples?|samples?|demos?"
    r"|templates?|fixtures?|test(?:s|data|[-_][^/]*)?|e2e|bench[^/]*|fuzz[^/]*|docs?|playgrounds?)/",
    re.IGNORECASE,
)


def is_aside(folder: str) -> bool:
    return folder != "." and bool(_ASIDE.search(f"{folder}/"))


class ProjectFiles:
    """Those that git does not ignore. `read` gives the others too."""

    def __init__(self, paths: Sequence[str], read: Read) -> None:
        self.read = cache(read)
        self.broken: set[str] = set()  # those that did not parse
        self._listing = "\n".join(["", *paths, ""])

    @cached_property
    def node_packages(self) -> list[str]:
        """A workspace's task also runs in those that get no checks, such as its examples."""
        return [dirname(path) or "." for path in self.find("**/package.json")]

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


class Package:
    """A folder with one ecosystem's manifest."""

    def __init__(self, files: ProjectFiles, folder: str) -> None:
        self.files, self.folder = files, folder
        self.inner: list[str] = []  # the folders of that ecosystem's packages within this one

    def find(self, globs: str) -> list[str]:
        inner = tuple(f"{folder}/" for folder in self.inner)
        return [path for path in self.files.find(globs, self.folder) if not path.startswith(inner)]

    def text(self, globs: str) -> str:
        return self.files.text(globs, self.folder)

    def read(self, name: str) -> str:
        """It may be one that git ignores."""
        return self.files.read(join(self.folder, name)) or ""

    def document(self, name: str) -> dict[str, Any]:
        return self.files.document(join(self.folder, name))

    def nearest(self, names: str) -> str | None:
        """A lock file, say, here or in the workspace above. It may be one that git ignores."""
        paths = (join(folder, name) for folder in upwards(self.folder) for name in names.split())
        return next((path for path in paths if self.files.read(path) is not None), None)
