"""What a shell command runs, as far as its text can tell.

`syntax` parses, `flow` works out whose failure counts, and `steps` follows scripts and targets.
`tools` and `launchers` are the tables. Only `disk` touches a file: the rest is given `read`.
"""

from collections.abc import Callable

Read = Callable[[str], str | None]  # a file's text, by its path from the root
MAX_LENGTH = 1_000_000  # of a script or a file of settings

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")
TASKFILES = ("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "Taskfile.dist.yml")
