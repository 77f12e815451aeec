"""Writes a file whole or not at all."""

import os
import stat
from contextlib import suppress


def write(path: str | os.PathLike[str], data: bytes, *, mode: int = 0o666) -> None:
    """A link is followed, and a file that exists keeps its mode. `mode` is for a new one."""
    if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stdout
        with open(path, "wb") as stream:
            stream.write(data)
        return
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".loopctl-{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
