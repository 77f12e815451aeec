"""Remembers each check's last full run, and says when its pass can spare a stop another."""

import hashlib
import json
import re
import time
from collections.abc import Iterable, Mapping, Sequence

from loopctl.core.events import READ_ONLY_TOOLS, Call
from loopctl.core.evidence import Result
from loopctl.core.policy import Check
from loopctl.core.state import Snapshot
from loopctl.gate.job import Job
from loopctl.system.tuples import NamedTuple

KEPT_FAILURES = 20

_MCP_CHECK = r"mcp__.*loopctl.*__check"
_DETACHES = r"\b(?:nohup|setsid|disown|coproc|tmux|screen)\b| (?:-d|--detach|--daemon\w*)\b"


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


class Runs(NamedTuple):
    """Whoever asked for them. Nothing here enters a verdict except through `passes`."""

    latest: dict[str, FullRun] = {}  # noqa: RUF012

    @property
    def seconds(self) -> dict[str, float]:
        return {name: run.result.seconds for name, run in self.latest.items()}


def load(job: Job) -> Runs:
    return job.project.ledger.load("runs", Runs) or Runs()


def begin(job: Job, runs: Runs, checks: Iterable[Check]) -> None:
    """If we are killed now, what these checks built last time can no longer be relied on."""
    unknown = {
        check.name: run._replace(result=run.result._replace(log=None), started=time.time())
        for check in checks
        if check.paths and (run := runs.latest.get(check.name))
    }
    if unknown:
        job.project.ledger.save("runs", Runs(runs.latest | unknown))


def remember(job: Job, runs: Runs, results: Iterable[Result], wanted: str, started: float) -> Runs:
    """`wanted` are the conditions of these runs. Without them, no pass can be reused."""
    wanted, ended = "" if job.options.reruns else wanted, time.time()
    latest = {c.name: run for c in job.policy.checks if (run := runs.latest.get(c.name))}
    for result in (result for result in results if result.how == "ran"):
        earlier = latest.get(result.check)
        red = earlier.red if earlier and wanted and earlier.conditions == wanted else None
        if result.failures and wanted:
            red = Red(ended, _keys(result))
        brief = result._replace(failures=())
        latest[result.check] = FullRun(brief, wanted, started, ended, bool(job.session), red)
    job.project.ledger.save("runs", Runs(latest))
    return Runs(latest)


def flaked(job: Job, runs: Runs, check: Check, tree: str) -> tuple[str, ...]:
    """What failed on these same files before this pass, with nothing done to mend it since."""
    last, run = job.memory.last(check), runs.latest.get(check.name)
    before = last.result if last and last.tree == tree else None
    if not (job.session or job.options.alone) or (before and (before.flaky or before.machine)):
        return ()  # an agent's own check has no record to go by, and the person hears of it once
    red = run.red if run and run.red else Red(0, _keys(before) if before else ())
    calls = (
        job.record.calls(job.session.turn.mark)
        if red.failing and job.session and job.record
        else ()
    )
    later = (call for call in calls or () if call.ended is None or call.ended >= red.time)
    return red.failing if all(_is_harmless(c) or _ends_with_check(c) for c in later) else ()


def _keys(result: Result) -> tuple[str, ...]:
    return () if result.machine else tuple(f.key for f in result.failures[:KEPT_FAILURES])


def conditions(job: Job, now: Snapshot, variables: Mapping[str, str]) -> str:
    """A digest, so that no variable's value is ever stored."""
    described = [now.tree, now.unlisted, job.checkout.policy, sorted(variables.items())]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()


def passes(
    job: Job, runs: Runs, checks: Sequence[Check], wanted: str, waited_since: float | None
) -> list[Result]:
    """For all of these checks or for none, since one may rest on what another left behind.

    `waited_since` is when this caller began to wait for another's run, if it had to.
    """
    found = [runs.latest.get(check.name) for check in checks]
    good = [run for run in found if run and run.result.status == "passed" and run.result.log]
    if good != found or not all(run.conditions == wanted for run in good):
        return []
    if not all(_still_holds(job, run, waited_since) for run in good):
        return []
    return [run.result._replace(how="reused", seconds=0) for run in good]


def _still_holds(job: Job, run: FullRun, waited_since: float | None) -> bool:
    """Whether nothing during or after the run could have changed a thing unseen."""
    if not job.session:
        return waited_since is not None and run.ended >= waited_since and not job.options.reruns
    turn = job.session.turn
    if not job.options.reuse or not job.record or turn.background or run.started < turn.start.time:
        return False
    others = (s for s in job.project.ledger.sessions() if s.id != job.session.id)
    if any(session.active >= run.started for session in others):
        return False
    if (calls := job.record.calls(turn.mark)) is None or any(map(_leaves_running, calls)):
        return False
    later = [call for call in calls if call.ended is None or call.ended >= run.started]
    ends = [call for call in later if call.ended is not None and call.ended >= run.ended]
    if ends and not run.at_stop and _ends_with_check(ends[0]):
        later.remove(ends[0])
    return all(map(_is_harmless, later))


def _leaves_running(call: Call) -> bool:
    """Such as a server, which the run may have relied on and which may since have died."""
    from loopctl.shell.flow import commands

    command = str(call.arguments.get("command")) if call.tool == "Bash" else ""
    detaches = call.arguments.get("run_in_background") or re.search(_DETACHES, command)
    return bool(detaches) or any(each.place.background for each in commands(command))


def _ends_with_check(call: Call) -> bool:
    if call.tool != "Bash":
        return bool(re.fullmatch(_MCP_CHECK, call.tool))
    from loopctl.shell.reading import after_check

    return bool(after_check(str(call.arguments.get("command"))))


def _is_harmless(call: Call) -> bool:
    if call.tool != "Bash":
        return call.tool in READ_ONLY_TOOLS
    from loopctl.shell.reading import changes_nothing_unseen

    return changes_nothing_unseen(str(call.arguments.get("command")))
