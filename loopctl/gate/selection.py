"""Which of the policy's checks a job must run, and what is known of the rest."""

from loopctl.checks.schedule import Results, may_build
from loopctl.core.evidence import Caveat, Result
from loopctl.core.policy import Check
from loopctl.core.state import Snapshot
from loopctl.gate.job import Files, Job
from loopctl.gate.reuse import Runs
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import trees

_UNTOUCHED = "the change does not touch its paths"
_NO_PASS = "there is no pass on these files yet. `loopctl check` gets one."


class Selected(NamedTuple):
    due: list[Check]
    known: Results  # of the checks that need not run
    deferred: list[Caveat]


def choose(job: Job, now: Snapshot, runs: Runs) -> Selected:
    selected = Selected([], {}, [])
    for check in reversed(job.policy.checks):
        if check.ci_only and job.options.scope == "unchecked":
            known = _last_result(job, now, check)
            if not known:
                left = Caveat("deferred", None, None, f"{check.name} is left to CI")
                selected.deferred.insert(0, left)
                continue
        else:
            known = _known_result(job, now, check, runs)
        if known and (check.ci_only or not _is_needed(job, now, check, runs, selected.due)):
            selected.known[check.name] = known
        else:
            selected.due.insert(0, check)
    return selected


def _known_result(job: Job, now: Snapshot, check: Check, runs: Runs) -> Result | None:
    """What is known of a check that its `paths` spare. None if it is due."""
    files, turn = job.files(now), job.session.turn if job.session else None
    if not check.paths or job.options.scope == "all":
        return None
    if job.options.scope == "diff":
        untouched = Result(check.name, "passed", how="skipped", note=_UNTOUCHED)
        return None if files.since(files.base, check.paths) else untouched
    known, run = _last_result(job, now, check), runs.latest.get(check.name)
    # Undoing the work leaves no change to point at, but what has run on it must speak again.
    ran_this_turn = turn and run and run.started >= turn.start.time
    if known and known.status == "passed":
        return known._replace(how="reused") if ran_this_turn else known
    if not turn or ran_this_turn or _has_unjudged_work(job, files, check, turn.start.tree):
        return None
    if known:
        return known._replace(note="this turn did not touch the files that already failed")
    return Result(check.name, "unverified", how="skipped", note=_NO_PASS)


def _last_result(job: Job, now: Snapshot, check: Check) -> Result | None:
    """Its last result, if the files under its paths are still the same."""
    last = job.memory.last(check)
    if not last or last.result.status == "unverified":
        return None
    if last.result.unlisted not in (None, now.unlisted):
        return None
    if job.files(now).since(last.tree, check.paths):
        return None
    note = f"it {last.result.status} on these files"
    return last.result._replace(how="skipped", seconds=0, flaky=False, note=note, formatted=())


def _has_unjudged_work(job: Job, files: Files, check: Check, turn_start: str) -> bool:
    last = job.memory.last(check)
    if last and last.result.unlisted is not None:  # it goes by git's list, which has no paths
        return True
    judged = last.tree if last and last.result.status != "unverified" else files.base
    unjudged = files.since(judged, check.paths) & files.since(files.base, check.paths)
    return bool(unjudged or files.since(turn_start, check.paths))


def _is_needed(job: Job, now: Snapshot, check: Check, runs: Runs, later: list[Check]) -> bool:
    """Whether a later check may read what this one builds, which is not from these files."""
    known, run, repo = _last_result(job, now, check), runs.latest.get(check.name), job.project.repo
    if not later or (known and run and run.result.log == known.log):
        return False

    def covers(other: Check) -> bool:
        if not other.paths or not check.paths:
            return True
        return all(map(other.paths.matches, check.paths.select(trees.files(repo, now.tree))))

    return may_build(repo.root, check) and any(map(covers, later))
