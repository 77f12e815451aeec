"""Labels the failures that are not, or may not be, the agent's doing."""

from loopctl.checks.schedule import Results
from loopctl.checks.select import Files
from loopctl.core.evidence import Failure, Result
from loopctl.core.memory import Memory
from loopctl.core.policy import Check
from loopctl.gate.job import Job


def labelled(job: Job, files: Files, results: Results) -> Results:
    checks = (check for check in job.policy.checks if check.name in results)
    return {c.name: _labelled(c, results[c.name], files, job.memory) for c in checks}


def _labelled(check: Check, result: Result, files: Files, memory: Memory) -> Result:
    result, before, last = memory.labelled(check, result), memory.on_base(check), memory.last(check)
    if not result.failures or result.timed_out or not before or not last:
        return result
    # Other people's changes, which came into the base after the check last ran on it.
    theirs = files._replace(tree=files.base).since(before.tree, check.paths)
    if not theirs:
        return result
    never_ran = theirs & files.since(last.tree)
    doubted = {failure.id for failure in last.result.failures if failure.maybe_older}
    agents = files.since(files.base) - theirs

    def may_be_older(failure: Failure) -> bool:
        is_in_doubt = bool(never_ran) or failure.id in doubted
        return is_in_doubt and not failure.older and failure.path not in agents

    failures = tuple(f._replace(maybe_older=may_be_older(f)) for f in result.failures)
    return result._replace(failures=failures)
