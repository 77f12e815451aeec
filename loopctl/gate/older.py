"""Labels the failures that are not, or may not be, the agent's doing."""

from loopctl.checks.select import Files
from loopctl.core.decide import Evidence
from loopctl.core.evidence import Failure, Result
from loopctl.core.memory import Known, Memory
from loopctl.core.policy import Check
from loopctl.gate.job import Job


def label_failures(job: Job, evidence: Evidence) -> None:
    files, checks = job.files(evidence.now), {check.name: check for check in job.policy.checks}
    evidence.results = tuple(label(files, job.memory, checks[r.check], r) for r in evidence.results)


def label(files: Files, memory: Memory, check: Check, result: Result) -> Result:
    before = memory.on_base(check)
    if not result.failures or not before:
        return result
    # Other people's changes, which came into the base after the check last ran on it.
    theirs = files._replace(tree=files.base).since(before.tree, check.paths)
    agents = files.since(files.base)
    # They may have mended the very thing that the agent then broke again.
    overlap = not theirs.isdisjoint(agents)
    if result.timed_out:
        return result if overlap else _timed_out(check, result, before)
    last = memory.last(check) or before
    old = {failure.id for failure in before.result.failures}
    doubted = {failure.id for failure in last.result.failures if failure.maybe_older}
    never_ran = bool(theirs and theirs & files.since(last.tree))

    def marked(failure: Failure) -> Failure:
        if failure.id in old:
            return failure._replace(older=not overlap, maybe_older=overlap)
        in_doubt = never_ran or (bool(theirs) and failure.id in doubted)
        return failure._replace(
            older=False, maybe_older=in_doubt and failure.path not in agents - theirs
        )

    return result._replace(failures=tuple(map(marked, result.failures)))


def _timed_out(check: Check, result: Result, before: Known) -> Result:
    if not before.result.timed_out or before.check.timeout < check.timeout:
        return result
    note = (
        f"it timed out after {check.timeout:g} s, as it did before this change. "
        "Raise its `timeout` in the policy, or set `ci_only = true`."
    )
    return result._replace(status="unverified", failures=(), note=note)
