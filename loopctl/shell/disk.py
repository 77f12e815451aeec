"""A project's files as they are on disk, for those who follow a command there."""

import os

from loopctl.shell import MAX_LENGTH, Read


def reader(root: str | os.PathLike[str]) -> Read:
    """Gives None for a file that is missing, or is no ordinary file."""

    def read(path: str) -> str | None:
        path = os.path.join(root, path)
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            return None
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(MAX_LENGTH + 1)

    return read
