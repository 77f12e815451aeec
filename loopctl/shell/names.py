"""The names of the files that hold a project's tasks, and the way to read them."""

from collections.abc import Callable

Read = Callable[[str], str | None]  # a file's text, by its path from the root
MAX_LENGTH = 1_000_000  # of a script or a file of settings

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")
TASKFILES = ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "Taskfile.dist.yml")
