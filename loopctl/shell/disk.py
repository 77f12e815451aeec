"""A project's files as they are on disk, for those who follow a command there."""

import os
from collections.abc import Callable

Read = Callable[[str], str | None]  # a file's text, by its path from the root
MAX_LENGTH = 1_000_000  # of a script or a file of settings

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")
TASKFILES = ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "Taskfile.dist.yml")


def reader(root: str | os.PathLike[str]) -> Read:
    """Gives None for a file that is missing, or is no ordinary file."""

    def read(path: str) -> str | None:
        path = os.path.join(root, path)
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            return None
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(MAX_LENGTH + 1)

    return read
