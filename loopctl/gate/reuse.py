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


class FullRun(NamedTuple):
    result: Result
    conditions: str  # a digest of the files, the policy and the variables; empty if they moved
    started: float
    ended: float
    at_stop: bool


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
        brief = result._replace(failures=result.failures[:KEPT_FAILURES])
        latest[result.check] = FullRun(brief, wanted, started, ended, bool(job.session))
    job.project.ledger.save("runs", Runs(latest))
    return Runs(latest)


def flaked(job: Job, runs: Runs, passed: Result, wanted: str) -> tuple[str, ...]:
    """What failed under these same conditions just before, with nothing done to mend it since."""
    red = runs.latest.get(passed.check)
    if not red or not red.result.failures or red.result.machine or red.conditions != wanted:
        return ()
    if not (job.session or job.options.alone):  # an agent's own check has no record to go by
        return ()
    calls = job.record.calls(job.session.turn.mark) if job.session and job.record else ()
    later = (call for call in calls or () if call.ended is None or call.ended >= red.ended)
    is_unmended = all(_is_harmless(call) or _ends_with_check(call) for call in later)
    return tuple(failure.key for failure in red.result.failures if is_unmended)


def conditions(job: Job, now: Snapshot, variables: Mapping[str, str]) -> str:
    """A digest, so that no variable's value is ever stored."""
    described = [now.tree, now.unlisted, job.checkout.policy, sorted(variables.items())]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()


def passes(job: Job, runs: Runs, checks: Sequence[Check], wanted: str) -> list[Result]:
    """For all of these checks or for none, since one may rest on what another left behind."""
    found = [runs.latest.get(check.name) for check in checks]
    good = [run for run in found if run and run.result.status == "passed" and run.result.log]
    if good != found or not all(r.conditions == wanted and _still_holds(job, r) for r in good):
        return []
    return [run.result._replace(how="reused", seconds=0) for run in good]


def _still_holds(job: Job, run: FullRun) -> bool:
    """Whether nothing during or after the run could have changed a thing unseen."""
    if not (job.session and job.record and job.options.reuse):
        return False
    if (turn := job.session.turn).background or run.started < turn.start.time:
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
