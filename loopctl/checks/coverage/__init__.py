"""Did the checks run the change?

`recording` measures one run, through `python`, `node` or `reports`. `assess` puts the runs of all
the checks together. Doubt is always "not measured", and never "unrun".
"""

import os
from collections.abc import Iterable, Sequence
from itertools import pairwise

from loopctl.checks.coverage import sources
from loopctl.checks.coverage.reach import Reach
from loopctl.core.coverage import Coverage, FileRun, Lines, Measured
from loopctl.core.evidence import Caveat, Result
from loopctl.core.policy import Check
from loopctl.system.text import one_line
from loopctl.system.tuples import NamedTuple
from loopctl.workspace.repo import Repo

MOST_CAVEATS = 20
_NO_CHECK = "no check runs code in its language"


class Assessment(NamedTuple):
    coverage: Coverage | None = None
    caveats: tuple[Caveat, ...] = ()
    unmeasured: str = ""  # why some of the change was not measured


def assess(
    repo: Repo, base: str, tree: str, checks: Sequence[Check], results: Iterable[Result]
) -> Assessment:
    """Puts together what the runs of all the policy's checks showed of this change."""
    by_name = {result.check: result for result in results}
    witnesses = [_Witness(repo, base, tree, check, by_name.get(check.name)) for check in checks]
    files, doubts = {}, {}
    for path in sources.changed(repo, base, tree):
        runs = [each.measured.files[path] for each in witnesses if path in each.measured.files]
        if not runs and not sources.language(path):
            continue
        if doubt := next(filter(None, (each.doubt(path) for each in witnesses)), None):
            doubts[path] = doubt
        elif runs:
            files[path] = _together(runs)
        else:
            doubts[path] = _NO_CHECK
    ignored = sorted({path for each in witnesses for path in each.measured.ignored})
    caveats = (*map(_ignored, ignored), *_unrun(files))
    return Assessment(_totals(files, doubts), caveats[:MOST_CAVEATS], _cause(doubts))


class _Witness:
    """One check, and what it showed of this very change."""

    def __init__(self, repo: Repo, base: str, tree: str, check: Check, last: Result | None) -> None:
        measured = (last and last.measured) or Measured()
        self.measured = measured if (measured.base, measured.tree) == (base, tree) else Measured()
        self._check, self._reach = check, Reach(repo.root, check)
        self._lapse = "was not measured" if last and last.how != "skipped" else "did not run"

    def doubt(self, path: str) -> str | None:
        """Why this check may have run the file unseen."""
        check, reach = self._check, self._reach
        could_run = reach.includes(sources.language(path)) if reach.languages else check.coverage
        if path in self.measured.files or not could_run:
            return None
        in_its_folder = not os.path.relpath(path, check.cwd).startswith("../")
        if check.paths and not check.paths.matches(path) and not in_its_folder:
            return None  # it belongs to another package
        if check.coverage is False:
            return f"{check.name} has `coverage = false`"
        if not self.measured.tree:
            return f"{check.name} {self._lapse} on these files"
        usual = reach.doubt() or "it needs `coverage` set to a file that its runner writes"
        return f"in {check.name}, {self.measured.doubts.get(path, usual)}"


def _together(runs: Sequence[FileRun]) -> FileRun:
    ran = {line for run in runs for line in run.ran}
    unrun = {lines for run in runs for lines in run.unrun if lines[0] not in ran}
    apart = tuple(line for run in runs for line in run.apart)
    return FileRun(tuple(ran), tuple(sorted(unrun)), any(run.loaded for run in runs), apart)


def _totals(files: dict[str, FileRun], doubts: dict[str, str]) -> Coverage | None:
    ran = sum(len(run.ran) for run in files.values())
    missed = sum(len({lines[0] for lines in run.unrun}) for run in files.values())
    if not files or (doubts and not ran + missed):
        return None
    unrun = {
        path: tuple(sorted({line for lines in run.unrun for line in lines}))
        for path, run in files.items()
        if run.unrun
    }
    return Coverage(ran + missed, ran, unrun)


def _unrun(files: dict[str, FileRun]) -> list[Caveat]:
    """The longest stretches first."""
    found = []
    for path, run in files.items():
        name = one_line(path, 200)
        for stretch in _stretches(run):
            first, last = stretch[0][0], max(lines[-1] for lines in stretch)
            span = f"{first}-{last}" if last > first else first
            message = f"never ran {name}:{span}" if run.loaded else f"never loaded {name}"
            found.append((-len(stretch), Caveat("unrun", path, first, message)))
    return [caveat for _, caveat in sorted(found)]


def _stretches(run: FileRun) -> list[list[Lines]]:
    """Unrun statements that have no other code between them. A file never loaded is one stretch."""
    stretches = [[lines] for lines in run.unrun[:1]]
    for before, lines in pairwise(run.unrun):
        if run.loaded and (lines[0] in run.apart or any(before[0] < n < lines[0] for n in run.ran)):
            stretches.append([])
        stretches[-1].append(lines)
    return stretches


def _ignored(path: str) -> Caveat:
    return Caveat("ignored", path, None, f"loaded {one_line(path, 200)}, which git ignores")


def _cause(doubts: dict[str, str]) -> str:
    if not doubts:
        return ""
    path = min(doubts, key=lambda path: doubts[path] == _NO_CHECK)  # one with a remedy first
    alike = list(doubts.values()).count(doubts[path])
    more = f" and {alike - 1} more" if alike > 1 else ""
    others = f" ({len(doubts) - alike} more for other reasons)" if len(doubts) > alike else ""
    return f"{one_line(path, 200)}{more}: {one_line(doubts[path], 300)}{others}"
