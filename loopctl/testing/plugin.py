"""`pytest --loopctl`: each flag and open finding becomes a failed test in pytest's own report."""

import os
from collections.abc import Generator
from contextlib import closing

import pytest

from loopctl import hosts
from loopctl.checks.execute import INSIDE_CHECK
from loopctl.core.caveats import sorted_out
from loopctl.core.checkout import Checkout
from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Report, Review
from loopctl.core.policy import Reviewer
from loopctl.gate import authorship, flags
from loopctl.gate.job import Files
from loopctl.report.formats import words
from loopctl.report.formats.data import masked
from loopctl.report.formats.problems import Problem, numbered, problems
from loopctl.report.notices import count
from loopctl.review.inquiry import Inquiry
from loopctl.review.pipeline import recheck
from loopctl.review.request import Subject
from loopctl.system.text import one_line, plain
from loopctl.workspace import store

MAX_DETAIL = 1500

# The gate blocks on a flag once and then hands back. As a red check it would block to the end,
# and no review would run to clear a finding.
_LEFT_TO_THE_GATE = "this run is a check, so flags and findings are left to the gate."
_NO_BASE = "this clone has no base yet, so nothing was compared. Try `loopctl check --base REF`."


class Reporter:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.summary = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        """Looks before any test can write a file, and before xdist starts its workers."""
        if INSIDE_CHECK in os.environ:
            self.summary = _LEFT_TO_THE_GATE
            return
        try:
            report = masked(_open_problems(str(session.config.rootpath)))
        except (LoopctlError, OSError) as error:
            raise pytest.UsageError(f"--loopctl: {plain(str(error))}") from None
        finally:
            store.end_reads()  # the project's tests must meet no process of ours
        self.problems = [p for p in problems(report) if p.kind != "caveat"] if report else []
        self.summary = _tally(report) if report else _NO_BASE

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        outcome = yield
        if not session.config.option.collectonly:
            session.testscollected += len(self.problems)
            names = [f"{p.kind}[{words.inert(p.place or p.title)}]" for p in self.problems]
            for name, problem in zip(numbered(names), self.problems, strict=True):
                _report_as_failed(session.config, name, problem)
        return outcome

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        terminalreporter.write_line(f"loopctl: {self.summary}")


def _open_problems(directory: str) -> Report | None:
    """The flags and findings on the files as they are now. None where there is no base."""
    project = hosts.project_at(directory, only_measures=True)
    with closing(project.ledger):
        with project.transaction():
            has_base = project.ledger.load("checkout", Checkout) is not None
            checkout, now, _ = authorship.view(project, agents=hosts.by_agent())
            policy, memory = project.last_good_policy(checkout), project.memory()
        if not has_base:
            return None
        last = memory.report if memory.report and memory.report.tree == now.tree else Report("")
        files = Files(project.repo, checkout.base, now.tree)
        guarded = flags.examine(files, checkout, now, policy, memory, last.results)
    submitted = checkout.submitted
    if submitted and now.tree != checkout.submitted_on:  # their lines may have changed since
        submitted = recheck(Inquiry(Subject(*files, ()), Reviewer()), submitted, may_ask=False)
    findings = {finding.key: finding for finding in (*last.findings, *submitted)}
    still = tuple(finding for key, finding in findings.items() if key not in checkout.accepted)
    raised = tuple(flag for flag in guarded.flags if flag.key not in checkout.asked)
    noted = (*last.caveats, *guarded.caveats)
    caveats, blocking = sorted_out(noted, policy.loop.block_on, checkout.accepted)
    return Report(now.tree, (), raised + blocking, Review(still), guarded.trouble, caveats=caveats)


def _tally(report: Report) -> str:
    counts = count(len(report.flags), "flag"), count(len(report.findings), "finding")
    caveats = (f"\n  caveat: {one_line(caveat.message, 300)}" for caveat in report.caveats)
    return words.inert(f"{' and '.join(counts)} open.{''.join(caveats)}")


def _report_as_failed(config: pytest.Config, name: str, problem: Problem) -> None:
    """Reported as xdist reports a worker's test, so JUnit XML and the exit code follow."""
    nodeid, location = f"loopctl::{name}", ("loopctl", None, name)
    detail = f"{problem.detail}\n{problem.remedy}"
    text = f"{one_line(problem.title, 100)}: {words.excerpt(detail, MAX_DETAIL)}"
    config.hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
    for report in (
        pytest.TestReport(nodeid, location, {}, "passed", None, "setup"),
        pytest.TestReport(nodeid, location, {}, "failed", words.inert(text), "call"),
        pytest.TestReport(nodeid, location, {}, "passed", None, "teardown"),
    ):
        config.hook.pytest_runtest_logreport(report=report)
    config.hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)
