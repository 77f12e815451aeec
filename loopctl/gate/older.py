"""Failures that are not the agent's doing: tells them from its own, and sets them aside.

The ledger knows the base if the check last ran on those very files. Otherwise the check runs on
the sandbox's copy of the base.
"""

import hashlib
import re
from collections.abc import Collection

from loopctl.checks.schedule import may_build
from loopctl.core.decide import Evidence
from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Failure, Result
from loopctl.core.memory import Known, Memory
from loopctl.core.policy import Check
from loopctl.gate import installing
from loopctl.gate.job import Files, Job
from loopctl.ledger import running
from loopctl.workspace import trees

# The copy has no ignored or secret files, so there this proves nothing.
_LACKS_A_FILE = r"(?i)no such file|ENOENT|(file|module) ?not ?found|cannot find|does not exist"


def label_failures(job: Job, evidence: Evidence) -> None:
    files, checks = job.files(evidence.now), {check.name: check for check in job.policy.checks}
    if files.base == files.tree and not job.session:
        return  # there is no change for a failure to be older than
    results = []
    for result in evidence.results:
        if check := checks.get(result.check):  # [setup] has a result too
            result = label(files, job.memory, check, result, unread=job.checkout.protected)
        if check and _needs_the_copy(job, files, check, result):
            result = _compared(result, _on_copy(job, files, check))
        results.append(result)
    evidence.results = tuple(results)


def set_aside(job: Job, evidence: Evidence) -> None:
    """An agent that answered the block for older failures with no edit has left them alone."""
    session, files = job.session, job.files(evidence.now)
    if not session or not (session.set_aside or session.turn.held_for == "older"):
        return
    turn, attempts = session.turn, session.counter.attempts
    left = turn.held and turn.held_for == "older" and attempts and attempts[-1].tree == files.tree

    def marked(failure: Failure) -> Failure:
        if not _is_on_record(job, failure):
            return failure
        signature = _signature(job, files, failure)
        if left and failure.older:
            evidence.set_aside += (signature,)
        return failure._replace(set_aside=signature in (*session.set_aside, *evidence.set_aside))

    evidence.results = tuple(
        result._replace(failures=tuple(map(marked, result.failures))) for result in evidence.results
    )
    if evidence.green:
        from loopctl.checks import waivers

        evidence.can_waive = waivers.would_help(files.repo, job.policy, evidence.report)


def label(
    files: Files, memory: Memory, check: Check, result: Result, unread: Collection[str] = ()
) -> Result:
    """By the ledger alone. No check reads the files in `unread`."""
    before = memory.on_base(check)
    if not result.failures or not before:
        return result
    theirs, agents = _arrived(files, check, before, unread), files.since(files.base)
    if result.timed_out:
        return _timed_out(check, result, before) if theirs.isdisjoint(agents) else result
    last = memory.last(check) or before
    old = {failure.id: failure for failure in before.result.failures}
    doubted = {failure.id for failure in last.result.failures if failure.maybe_older}
    never_ran = bool(theirs and theirs & files.since(last.tree))

    def marked(failure: Failure) -> Failure:
        if failure.id in old:
            # What arrived may have mended the very thing that the agent then broke again.
            older = not theirs and _cause(failure) == _cause(old[failure.id])
            return failure._replace(older=older, maybe_older=not older, set_aside=False)
        in_doubt = never_ran or (bool(theirs) and failure.id in doubted)
        in_doubt = in_doubt and failure.path not in agents - theirs
        return failure._replace(older=False, maybe_older=in_doubt, set_aside=False)

    return result._replace(failures=tuple(map(marked, result.failures)))


def _arrived(files: Files, check: Check, before: Known, unread: Collection[str]) -> set[str]:
    """The changes that came into the base after the check last ran on it."""
    return files._replace(tree=files.base).since(before.tree, check.paths).difference(unread)


def _timed_out(check: Check, result: Result, before: Known) -> Result:
    if not before.result.timed_out or before.check.timeout < check.timeout:
        return result
    note = (
        f"it timed out after {check.timeout:g} s, as it did before this change. "
        "Raise its `timeout` in the policy, or set `ci_only = true`."
    )
    return result._replace(status="unverified", failures=(), note=note)


def _is_on_record(job: Job, failure: Failure) -> bool:
    """Whether the base has it, or did when the check last ran there."""
    before = job.memory.baseline.get(failure.check)
    was_there = before and any(each.id == failure.id for each in before.result.failures)
    return failure.older or (failure.maybe_older and bool(was_there))


def _needs_the_copy(job: Job, files: Files, check: Check, result: Result) -> bool:
    if not (job.session and result.failures and result.tool and result.how == "ran"):
        return False
    agents = files.since(files.base)
    if before := job.memory.on_base(check):
        theirs = _arrived(files, check, before, job.checkout.protected)
        all_set_aside = all(
            _is_on_record(job, failure) and _signature(job, files, failure) in job.session.set_aside
            for failure in result.failures
        )
        if not theirs or (all_set_aside and theirs.isdisjoint(agents)):
            return False
    # The copy has today's installed packages, so what an install broke would fail there too.
    return not installing.may_have_installed(job, files)


def _compared(result: Result, on_copy: Result) -> Result:
    old = {failure.id: failure for failure in on_copy.failures}

    def marked(failure: Failure) -> Failure:
        older = failure.id in old and _cause(failure) == _cause(old[failure.id])
        older = older and not re.search(_LACKS_A_FILE, failure.message)
        in_doubt = failure.id in old or (failure.maybe_older and not on_copy.complete)
        return failure._replace(older=older, maybe_older=in_doubt and not older)

    return result._replace(failures=tuple(map(marked, result.failures)))


def _on_copy(job: Job, files: Files, check: Check) -> Result:
    """Each check runs there once for a base."""
    ledger, name = job.project.ledger, f"copy of {check.name}"
    known = ledger.load(name, Known)
    if not known or (known.check, known.tree) != (check, files.base):
        try:
            known = Known(check, files.base, _run_on_copy(job, files, check))
        except LoopctlError:  # there is no sandbox, so the doubt stays
            return Result(check.name, "unverified", complete=False)
        ledger.save(name, known)
    return known.result


def _run_on_copy(job: Job, files: Files, check: Check) -> Result:
    from loopctl.checks import copy

    earlier = job.policy.checks[: job.policy.checks.index(check)]
    builds = [each for each in earlier if not each.ci_only and may_build(files.repo.root, each)]
    with (
        copy.runner(job.shell(), files.base, check, builds) as run,
        running.announced(files.repo.home, f"{check.name} on the base"),
    ):
        first = run()
        if not first.failures:
            return first
        # A flaky test can fail there once by chance.
        again = {(failure.id, _cause(failure)) for failure in run().failures}
    steady = tuple(failure for failure in first.failures if (failure.id, _cause(failure)) in again)
    return first._replace(failures=steady, complete=first.complete and steady == first.failures)


def _cause(failure: Failure) -> str:
    """Its message, less what varies from run to run."""
    from loopctl.checks.readers.ids import stable

    return re.sub(r"\b[\d.]+ ?m?s\b", "", stable(failure.message))


def _signature(job: Job, files: Files, failure: Failure) -> str:
    """Changes when it fails differently, its file is edited or a goal is set."""
    file = trees.find(files.repo, files.tree, failure.path) if failure.path else None
    described = repr((failure.key, _cause(failure), file and file.oid, job.checkout.goals))
    return hashlib.sha256(described.encode(errors="replace")).hexdigest()[:16]
