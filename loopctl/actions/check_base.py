"""`check --base REF`: the gate with the policy of a ref, which the branch cannot weaken."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from loopctl.core.errors import UsageError
from loopctl.core.evidence import Report
from loopctl.core.memory import Memory
from loopctl.core.policy import POLICY_FILE
from loopctl.core.state import Checkout
from loopctl.gate.gather import Job, Options, judge
from loopctl.gate.project import Kept, Project, policy_text
from loopctl.policy_file import parse
from loopctl.workspace import history, trees
from loopctl.workspace.repo import Repo

# Given a way to read a tree's files, a digest of each one that holds or switches our hooks.
CommittedWiring = Callable[[Callable[[str], bytes | None]], dict[str, str]]


def policy_at(repo: Repo, ref: str) -> str | None:
    data = trees.read_path(repo, history.commit(repo, ref), POLICY_FILE)
    return None if data is None else policy_text(data)


def check(
    repo: Repo, ref: str, options: Options, wiring: CommittedWiring, *, strict: bool
) -> Report:
    fork, text = history.merge_base(repo, ref), policy_at(repo, ref)
    if text is None:
        raise UsageError(
            f'"{ref}" has no {POLICY_FILE} yet. Merge the policy there first; until then, '
            "`loopctl check` without --base uses this branch's."
        )
    try:
        policy = parse(text)
    except UsageError as error:
        raise UsageError(f'at "{ref}", {error}') from None

    def bar(tree: str) -> dict[str, str]:
        read = partial(trees.read_path, project.repo, tree)
        data = read(POLICY_FILE)
        return wiring(read) | ({} if data is None else {POLICY_FILE: policy_text(data)})

    # Nothing local is read or written: an agent could have edited it.
    scratch, report = Path(tempfile.mkdtemp(prefix="loopctl-")), None
    project = Project(repo._replace(scratch=str(scratch)), lambda root: {})
    try:
        with closing(project.ledger):
            project.ledger.save("policy", Kept(text, policy))  # for what it ignores
            now = project.look()
            now = now._replace(bar=bar(now.tree))
            checkout = Checkout(trees.overlay(project.repo, fork, {}), now, text, bar(fork))
            # A formatter would pass files that are not the ones being merged.
            options = options._replace(
                merging=True, scope="all" if options.scope == "all" else "diff", fix=False
            )
            report = judge(Job(project, checkout, policy, Memory(), options), now).report
    finally:
        keep_logs = report and any(result.status != "passed" for result in report.results)
        shutil.rmtree(project.repo.objects if keep_logs else scratch)
    results = (
        report.results
        if keep_logs
        else tuple(result._replace(log=None) for result in report.results)
    )
    return report._replace(results=results, flags_mean="failed" if strict else "warning")
