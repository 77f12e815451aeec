"""Brings someone else's change to a file into another version of it."""

import os
import re

from loopctl.workspace import store, trees
from loopctl.workspace.repo import Repo
from loopctl.workspace.trees import SUBMODULE, Entry

_MAX_BYTES = 4 * 2**20
_MARKER_SIZE = 31  # so that the markers of an open conflict are mere text
_CONFLICT = re.compile(
    rb"^<{31}[^\n]*\n(?P<ours>.*?)^\|{31}[^\n]*\n(?P<old>.*?)^={31}[^\n]*\n(?P<theirs>.*?)"
    rb"^>{31}[^\n]*\n",
    re.DOTALL | re.MULTILINE,
)


def merge(repo: Repo, ours: Entry | None, old: Entry | None, theirs: Entry | None) -> Entry | None:
    """Ours, with as much of the change from `old` to theirs as needs nobody's choice.

    Where both sides added lines it has both, and in any other conflict it has ours.
    """
    if ours in (old, theirs):
        return theirs
    if not ours or not theirs or SUBMODULE in (ours.mode, theirs.mode):
        return ours
    blobs = trees.read(repo, (ours, old, theirs), _MAX_BYTES)
    texts = [blobs.get(side.oid, b"\0") if side else b"" for side in (ours, old, theirs)]
    if any(b"\0" in text for text in texts):
        return ours
    merged = _CONFLICT.sub(_settle, _merge_file(repo, texts))
    return Entry(theirs.mode, store.put(repo, merged))


def _merge_file(repo: Repo, texts: list[bytes]) -> bytes:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as scratch:
        names = [os.path.join(scratch, side) for side in ("ours", "old", "theirs")]
        for name, text in zip(names, texts, strict=True):
            with open(name, "wb") as file:
                file.write(text)
        options = ("--stdout", "--diff3", f"--marker-size={_MARKER_SIZE}")
        with repo.start("merge-file", *options, *names) as git:
            merged, _ = git.communicate()
    return merged if 0 <= git.returncode < 128 else texts[0]  # the code counts the conflicts


def _settle(conflict: re.Match[bytes]) -> bytes:
    return conflict["ours"] + (b"" if conflict["old"] else conflict["theirs"])
