import os
import sys
from functools import partial
from textwrap import indent

import typer
from typer import Option

from loopctl import hosts, sandbox
from loopctl.actions import init as starter
from loopctl.actions import rewind
from loopctl.actions.check import check as check_files
from loopctl.cli import common
from loopctl.cli.common import YES, say
from loopctl.cli.hooks import HOST, SCOPE, Installation
from loopctl.core.errors import UsageError
from loopctl.core.evidence import Report
from loopctl.core.policy import POLICY_FILE
from loopctl.doctor import pitfalls
from loopctl.gate import authorship
from loopctl.gate import project as projects
from loopctl.gate.job import Options
from loopctl.gate.project import Project
from loopctl.hosts.entries import Scope
from loopctl.policy_file import OLD_HEADER, parse
from loopctl.report import notices
from loopctl.report.formats import Format, render
from loopctl.system import files
from loopctl.system.secrets import mask
from loopctl.workspace.repo import around

_OFFER = (
    "Turn on the prover? A model then runs each green change in a sandbox, and turns each bug "
    "into a failing script. It costs many times a review."
)


def init(
    check: list[str] | None = Option(
        None, metavar="CMD", help="Use this check, and detect none. Repeatable."
    ),
    review: bool = Option(True, help="Have a fresh model call review green work."),
    prove: bool = Option(False, "--prove", help="Have a model also run green work, in a sandbox."),
    host: list[str] | None = HOST,
    scope: Scope = SCOPE,
    dry_run: bool = Option(False, "--dry-run", help="Print the policy. Write and run nothing."),
    yes: bool = YES,
) -> None:
    """Write the policy, install the hooks and run the checks once."""
    if prove and not review:
        raise UsageError("--prove needs the review, so it cannot go with --no-review.")
    repo = next(around(os.getcwd()), None) or common.this_repo()
    tell = partial(say, err=dry_run)
    hooks = None if dry_run else Installation(repo, host, scope)
    asking = not (yes or dry_run) and sys.stdin.isatty()
    text, found = projects.read_policy(repo.path(POLICY_FILE)), None
    if text is None:
        found = starter.find(repo, check or [], tell)
        if asking and review and not prove and not sandbox.problem():
            prove = typer.confirm(_OFFER)
        text = starter.policy_text(found, review=review, prove=prove, timeouts={})
    policy = parse(text)

    if not found:
        unused = ", so --check, --prove and --no-review do not apply"
        tell(f"Keeping {POLICY_FILE}{unused if check or prove or not review else ''}:")
    notes = list(pitfalls.warnings(repo, policy, text))
    warnings = [f"{note.text} {note.remedy}" for note in notes]
    for build in (t.run for t in (found.tables if found else ()) if "whole-build" in t.name):
        warnings.append(f"CI runs `{build}` first. If the tests load its output, uncomment it.")
    if policy.review and policy.review.prove and (problem := sandbox.problem()):
        warnings.append(f"The prover cannot run here yet: {problem}")
    if dry_run:
        say(text.removesuffix("\n"))
    else:
        say(f"Writing {POLICY_FILE}:\n" if found else "")
        say(f"{indent(text.strip(), '    ')}\n")
    for warning in warnings:
        tell(notices.join(warning))
    if hooks is None:
        return
    hooks.announce()
    if asking and not typer.confirm("Go ahead?", default=True):
        return
    if found:
        files.write(repo.path(POLICY_FILE), text.encode())
    project = Project(repo, hosts.wiring)
    hooks.install(project, asking=asking)
    mask("The first call prepares the rules, which no stop should wait for.")

    if OLD_HEADER in text and any(note.remedy == pitfalls.TAKE_THE_RUNNER for note in notes):
        unrun = "did not run the checks. Read the steps named above, then run `loopctl check`."
        say(notices.join(unrun, *hooks.remarks()))
        return
    report, remarks = _trial_run(project, starter.TRIAL_SECONDS if found else 0)
    if found and (timeouts := starter.timeouts_after(policy, report)):
        text = starter.policy_text(found, review=review, prove=prove, timeouts=timeouts)
        remarks += starter.retime(project, text, timeouts, by_agent=hosts.by_agent())
    say(notices.join(*remarks, *starter.advice(policy, report), *hooks.remarks()))


def _trial_run(project: Project, least_timeout: float) -> tuple[Report, list[str]]:
    """Whatever the checks change is put back, even if the person interrupts them."""
    by_agent, before = hosts.by_agent(), rewind.saved(project)
    # As when merging, a pass on files that a check changed is not one for the files that stay.
    options = Options("all", review=False, fix=False, first_run=True, merging=True)
    try:
        with common.progress() as progress:
            options = options._replace(progress=progress, timeout=least_timeout)
            report = check_files(project, options, by_agent=by_agent)
        say(f"\n{render(report, Format.text)}")
    finally:
        changed, undo = rewind.put_back(project, before)
        if changed:
            put_back = f"put back {notices.some(changed)}, which changed while the checks ran."
            say(notices.join(f"{put_back} If that was you: loopctl rewind {undo}"))
    with project.transaction():
        return report, list(notices.conditions(authorship.view(project, agents=by_agent).checkout))
