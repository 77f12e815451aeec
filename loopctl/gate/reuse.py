"""Remembers each check's last full run, and says when its pass can spare a stop another."""

import hashlib
import json
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from loopctl.core.events import READ_ONLY_TOOLS, Call
from loopctl.core.evidence import Result
from loopctl.core.policy import Check
from loopctl.core.state import Snapshot
from loopctl.gate.job import Job
from loopctl.system.tuples import NamedTuple

MAX_UNTRACKED = 200
KEPT_FAILURES = 20

_MCP_CHECK = r"mcp__.*loopctl.*__check"


class Red(NamedTuple):
    time: float
    failing: tuple[str, ...]


class FullRun(NamedTuple):
    result: Result
    conditions: str  # a digest of the files, the policy and the variables; empty if they moved
    started: float
    ended: float
    at_stop: bool
    red: Red | None = None  # the latest under these conditions
    untracked: tuple[str, ...] | None = None  # None if there were too many to list

    def had_tracked(self, pathspec: str) -> bool:
        """Whether staging it shows a check no new file, from whichever folder it was named."""
        if self.untracked is None or re.search(r"^[.:/]|[*?[]", pathspec):
            return self.untracked == ()
        return not any(f"/{pathspec}/" in f"/{path}/" for path in self.untracked)


class Runs(NamedTuple):
    """Whoever asked for them. Nothing here enters a verdict except through `reusable`."""

    latest: dict[str, FullRun] = {}  # noqa: RUF012

    @property
    def seconds(self) -> dict[str, float]:
        return {name: run.result.seconds for name, run in self.latest.items()}

    @property
    def last_ended(self) -> float:
        return max((run.ended for run in self.latest.values()), default=0)


def remember(
    job: Job,
    runs: Runs,
    results: Iterable[Result],
    now: Snapshot,
    started: float,
    variables: Mapping[str, str] | None,
) -> Runs:
    """Without `variables`, the files moved meanwhile, so no pass can be reused."""
    wanted = conditions(job, now, variables) if variables and not job.options.reruns else ""
    paths = tuple(job.project.snapshots.untracked)
    untracked, ended = paths if len(paths) <= MAX_UNTRACKED else None, time.time()
    latest = {c.name: run for c in job.policy.checks if (run := runs.latest.get(c.name))}
    for result in (result for result in results if result.how == "ran"):
        earlier = latest.get(result.check)
        red = earlier.red if earlier and wanted and earlier.conditions == wanted else None
        if result.failures and wanted:
            red = Red(ended, _keys(result))
        brief = result._replace(failures=())
        latest[result.check] = FullRun(
            brief, wanted, started, ended, bool(job.session), red, untracked
        )
    job.project.ledger.save("runs", Runs(latest))
    return Runs(latest)


def flaked(job: Job, runs: Runs, check: Check, tree: str) -> tuple[str, ...]:
    """What failed on these same files before this pass, with nothing done to mend it since."""
    last, run = job.memory.last(check), runs.latest.get(check.name)
    on_these_files = last.result if last and last.tree == tree else None
    if not (job.session or job.options.alone) or (on_these_files and on_these_files.flaky):
        return ()  # an agent's own check has no record to go by, and the person hears of it once
    red = run.red if run and run.red else Red(0, _keys(on_these_files) if on_these_files else ())
    return () if not red.failing or agent_acted(job, red.time) else red.failing


def _keys(result: Result) -> tuple[str, ...]:
    return tuple(failure.key for failure in result.failures[:KEPT_FAILURES])


def conditions(job: Job, now: Snapshot, variables: Mapping[str, str]) -> str:
    """A digest, so that no variable's value is ever stored."""
    described = [now.tree, job.checkout.policy, sorted(variables.items())]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()


def reusable(job: Job, run: FullRun | None, wanted: str, waited_since: float | None) -> bool:
    """`waited_since` is when this caller began to wait for another's run, if it had to."""
    if not run or run.result.status != "passed" or run.conditions != wanted:
        return False
    if not job.session:
        return waited_since is not None and run.ended >= waited_since and not job.options.reruns
    turn = job.session.turn
    if not job.options.reuse or not job.record or turn.background or run.started < turn.start.time:
        return False
    others = (s for s in job.project.ledger.sessions() if s.id != job.session.id)
    if any(session.active >= run.started for session in others):
        return False
    calls = job.record.calls(turn.mark)
    return calls is not None and _nothing_since(run, calls)


def agent_acted(job: Job, since: float) -> bool:
    """Whether the record shows more than reading and checking since then, such as an install."""
    calls = job.record.calls(job.session.turn.mark) if job.session and job.record else None
    later = (call for call in calls or () if call.ended is None or call.ended >= since)
    return not all(
        _is_harmless(call, _anything) or _ends_with_check(call, _anything) for call in later
    )


def _nothing_since(run: FullRun, calls: Sequence[Call]) -> bool:
    """Whether the record shows nothing during or after the run that could change a thing unseen."""
    later = [call for call in calls if call.ended is None or call.ended >= run.started]
    ends = [call for call in later if call.ended is not None and call.ended >= run.ended]
    if ends and not run.at_stop and _ends_with_check(ends[0], run.had_tracked):
        later.remove(ends[0])
    return all(_is_harmless(call, run.had_tracked) for call in later)


def _ends_with_check(call: Call, tracked: Callable[[str], bool]) -> bool:
    if call.tool != "Bash":
        return bool(re.fullmatch(_MCP_CHECK, call.tool))
    from loopctl.shell.reading import after_check

    waited = not call.arguments.get("run_in_background")
    return waited and bool(after_check(str(call.arguments.get("command")), tracked))


def _is_harmless(call: Call, tracked: Callable[[str], bool]) -> bool:
    if call.tool != "Bash":
        return call.tool in READ_ONLY_TOOLS
    from loopctl.shell.reading import changes_nothing_unseen

    waited = not call.arguments.get("run_in_background")
    return waited and changes_nothing_unseen(str(call.arguments.get("command")), tracked)


def _anything(pathspec: str) -> bool:
    return True
