"""Writes a file whole or not at all, and reads those that ship with loopctl."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def write(path: str | os.PathLike[str], data: bytes, *, mode: int = 0o666) -> None:
    """A link is followed, and a file that exists keeps its mode. `mode` is for a new one."""
    if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stdout
        with open(path, "wb") as stream:
            stream.write(data)
        return
    target = os.path.realpath(path)
    with (
        _draft_of(target) as draft,
        open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file,
    ):
        with suppress(FileNotFoundError):
            os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def move(source: str, target: str) -> None:
    """Puts a file or a link in the place of another, which is not followed if it is a link."""
    import shutil

    try:
        os.replace(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with _draft_of(target) as draft:
            shutil.copy(source, draft, follow_symlinks=False)


@contextmanager
def _draft_of(target: str) -> Iterator[str]:
    draft = os.path.join(os.path.dirname(target), f".loopctl-{os.urandom(4).hex()}.tmp")
    try:
        yield draft
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def packaged(name: str) -> str:
    """A file of `hooks/` or `reviewer/`: beside the package in a checkout, inside it in a wheel."""
    package = os.path.dirname(os.path.dirname(__file__))
    is_checkout = os.path.isfile(f"{package}/../pyproject.toml")
    with open(f"{package}/{'..' if is_checkout else '_data'}/{name}", encoding="utf-8") as file:
        return file.read()
