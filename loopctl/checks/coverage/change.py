"""The changed code between two trees, and what a run did with it."""

from functools import lru_cache
from typing import NamedTuple

from loopctl.checks.coverage import exclusions, statements
from loopctl.checks.coverage.sources import Hits, is_code, is_generated
from loopctl.checks.coverage.statements import Statement
from loopctl.core.coverage import FileRun
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

MAX_SOURCE_BYTES = 2**20


class ChangedFile(NamedTuple):
    statements: list[Statement]
    written: set[int]  # the positions of those that count as changed code

    def run(self, hits: Hits) -> FileRun:
        ran, unrun, apart = set(), [], []
        follows_unchanged = False
        for at, (_, lines, executable, *_) in enumerate(self.statements):
            if not executable or (hits.listed is not None and hits.listed.isdisjoint(lines)):
                continue
            if at in self.written:
                if hits.ran.isdisjoint(lines):
                    unrun.append(lines)
                else:
                    ran.add(lines[0])
                if follows_unchanged:
                    apart.append(lines[0])
            follows_unchanged = at not in self.written
        return FileRun(tuple(sorted(ran)), tuple(unrun), hits.loaded, tuple(apart))


@lru_cache(maxsize=4)  # each check asks about the same change
def read(
    repo: Repo, base: str, tree: str, suffixes: frozenset[str]
) -> dict[str, ChangedFile | str]:
    """Each changed file with one of these endings, or the reason why it cannot be read."""
    changes = [c for c in trees.changes(repo, base, tree) if c.path.endswith(tuple(suffixes))]
    changes = [change for change in changes if is_code(change.path)]
    blobs = trees.read(repo, (side for c in changes for side in (c.old, c.new)), MAX_SOURCE_BYTES)
    found: dict[str, ChangedFile | str] = {}
    old, new, texts = {}, {}, {}
    for path, before, after in changes:
        if before and before.oid in blobs:
            old[path] = statements.parse(path, blobs[before.oid]) or []
        if not after:
            continue
        if after.oid not in blobs or blobs[after.oid].startswith(trees.NOT_STORED):
            found[path] = f"the file is larger than {MAX_SOURCE_BYTES >> 20} MiB"
        elif (parsed := statements.parse(path, blobs[after.oid])) is None:
            found[path] = "loopctl cannot parse the file"
        else:
            new[path], texts[path] = parsed, blobs[after.oid]
    for path, written in statements.written(old, new).items():
        left_out = _left_out(repo, path, texts[path], new[path]) if written else set()
        found[path] = ChangedFile(new[path], written - left_out)
    return found


def _left_out(repo: Repo, path: str, source: bytes, parsed: list[Statement]) -> set[int]:
    folder, settings = exclusions.settings_for(repo.root, path)
    if is_generated(source) or exclusions.omits(folder, settings, path):
        return set(range(len(parsed)))
    lines = exclusions.excluded(settings, source.decode(errors="replace"), parsed)
    return {at for at, statement in enumerate(parsed) if lines.intersection(statement.lines[:1])}
