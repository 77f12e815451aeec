"""Which of the policy's checks a job must run, and what is known of the rest."""

from loopctl.checks import select
from loopctl.checks.schedule import Results
from loopctl.core.evidence import Caveat
from loopctl.core.policy import Check
from loopctl.core.state import Snapshot
from loopctl.gate.job import Job
from loopctl.system.tuples import NamedTuple


class Selected(NamedTuple):
    due: list[Check]
    known: Results  # of the checks that need not run
    deferred: list[Caveat]


def choose(job: Job, now: Snapshot) -> Selected:
    files, selection, selected = job.files(now), job.options.scope, Selected([], {}, [])
    turn = job.session.turn if job.session else None
    for check in job.policy.checks:
        if check.ci_only and job.options.scope == "unchecked":
            known = select.last_result(check, files, job.memory)
            if not known:
                left = Caveat("deferred", None, None, f"{check.name} is left to CI")
                selected.deferred.append(left)
        elif not (known := select.known_result(check, files, job.memory, selection, turn)):
            selected.due.append(check)
        if known:
            selected.known[check.name] = known
    return selected
