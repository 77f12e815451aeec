"""Tells the person when a turn has discarded their uncommitted work, and how to get it back."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise

from loopctl.core.checkout import Checkout
from loopctl.core.errors import LoopctlError
from loopctl.core.events import Record
from loopctl.core.state import Turn
from loopctl.gate import retention
from loopctl.gate.project import Project
from loopctl.ledger import Checkpoint
from loopctl.report.notices import some
from loopctl.workspace import history, trees
from loopctl.workspace.repo import Repo

_DISCARDS = r"\bgit\b.*\b(reset|checkout|restore|switch|clean|stash)\b"
_MOSTLY = 0.75  # of an edit is undone; less is building on it
_MAX_BYTES = 2 * 2**20
_MAX_NAMED = 20


def in_files(
    project: Project, checkout: Checkout, turn: Turn, paths: Collection[str], record: Record | None
) -> tuple[set[str], str]:
    """Those of the person's paths whose edits this turn has undone, and what to tell them."""
    repo, start = project.repo, turn.start
    committed = start.head or trees.overlay(repo, None, {})
    lost = dict(_undone(repo, checkout, committed, start.tree, paths))
    if not all(lost.values()) and not _may_have_discarded(record, turn):
        # The agent rewrote those lines, as it would to carry out a TODO.
        lost = {path: wholly for path, wholly in lost.items() if wholly}
    if not lost:
        return set(), ""
    saved = [each.number for each in project.ledger.checkpoints() if each.tree == start.tree]
    before = Checkpoint("prompt", start.tree, "before work was discarded")
    command = f"loopctl rewind {saved[-1] if saved else retention.checkpoint(project, before)}"
    if len(lost) <= _MAX_NAMED:
        command += "".join(f" --path {shlex.quote(path)}" for path in sorted(lost))
    said = f"your uncommitted work in {some(lost)} was discarded. To bring it back: `{command}`"
    return set(lost), said


def in_stash(repo: Repo, checkout: Checkout, stash: str) -> str:
    """For a stash that has left the list. Git keeps it for two weeks or more."""
    with suppress(LoopctlError):
        committed, _, *untracked = history.parents(repo, stash)
        sides = [(committed, stash), *((trees.overlay(repo, None, {}), new) for new in untracked)]
        if lost := [path for old, new in sides for path, _ in _undone(repo, checkout, old, new)]:
            command = f"git stash store {stash[:12]}"
            return f"your stash of {some(lost)} was dropped. To bring it back: `{command}`"
    return ""


def _undone(
    repo: Repo, checkout: Checkout, old: str, new: str, paths: Collection[str] | None = None
) -> Iterator[tuple[str, bool]]:
    """The edits from `old` to `new` that the files lack, and whether nothing took their place."""
    now = checkout.seen
    edits = [e for e in trees.changes(repo, old, new) if paths is None or e.path in paths]
    since = {change.path: change.new for change in trees.changes(repo, new, now.tree)}
    # The work may have been moved to another file, or committed on another branch.
    tips = set(checkout.agent_commits).intersection((now.head, *now.tips))
    changes = (change for tip in tips for change in trees.own_changes(repo, old, tip))
    elsewhere = [*since.items(), *((change.path, change.new) for change in changes)]
    entries = [side for edit in edits for side in (edit.old, edit.new)]
    blobs = trees.read(repo, [*entries, *(entry for _, entry in elsewhere)], _MAX_BYTES)

    def text(entry: trees.Entry | None) -> bytes:
        return blobs.get(entry.oid, entry.oid.encode()) if entry else b""

    for path, before, after in edits:
        if path not in since or any(e and e.mode == trees.SUBMODULE for e in (before, after)):
            continue
        present = since[path]
        if not present and os.path.lexists(repo.path(path)):  # git now ignores it
            continue
        added = _lines(text(after)) - _lines(text(before))
        others = (text(e) for p, e in elsewhere if (p, e) != (path, present))
        is_kept = any(added and len(added & _lines(other)) * 2 > len(added) for other in others)
        if not is_kept and (path, after) not in elsewhere:
            if present in (before, None):
                yield path, True
            elif _is_mostly_undone(*map(text, (before, after, present))):
                yield path, False


def _is_mostly_undone(*versions: bytes) -> bool:
    """It goes by pairs of tokens, so that a line which was reformatted or mended still counts."""
    before, after, now = (Counter(pairwise(re.findall(rb"\w+|\S", text))) for text in versions)
    added, removed = after - before, before - after
    undone = (added & (after - now)) + (removed & (now - after))
    return undone.total() > _MOSTLY * (added + removed).total()


def _lines(text: bytes) -> set[bytes]:
    return set(map(bytes.strip, text.splitlines())) - {b""}


def _may_have_discarded(record: Record | None, turn: Turn) -> bool:
    calls = record.calls(turn.mark) if record else None
    commands = (str(call.arguments.get("command")) for call in calls or ())
    return calls is None or any(re.search(_DISCARDS, command) for command in commands)
