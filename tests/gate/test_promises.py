"""It never lies and it never nags, whatever the order of events.

PROMISE_EXAMPLES sets the number of sequences.
"""

import json
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from loopctl.actions import decisions, review, status
from loopctl.actions.check import check
from loopctl.checks.execute import Shell
from loopctl.core.errors import UsageError
from loopctl.core.evidence import EXIT_CODES
from loopctl.gate.job import Options
from loopctl.ledger import Ledger
from tests.box import Box
from tests.driver import WITH_PATHS, Session, gated

BUDGET = 2
SOUND = f"{WITH_PATHS}[loop]\nmax_blocks = {BUDGET}\n"
POLICIES = st.sampled_from([SOUND, SOUND + "jobs = 2\n", SOUND + "typo = 1\n"])
TEST = "def test_one():\n    assert len('a') == 1\n"
PATHS = st.sampled_from(["app.src", "new.src", "README.md"])
TEXTS = st.sampled_from(["ok\n", "fine\n", "BUG a\n", "BUG b\n"])
EDITS = st.one_of(
    st.dictionaries(PATHS, TEXTS, max_size=1),
    st.sampled_from([{"test_app.py": "# Gone.\n"}, {"test_app.py": TEST}]),
    st.fixed_dictionaries({"loopctl.toml": POLICIES}),
)
WHO = st.sampled_from([0, 0, 1])


class Killed(BaseException):
    """Nothing in loopctl catches it, and SQLite rolls back as it would after a real kill."""


@seed(2026)
class Gate(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory = tempfile.TemporaryDirectory()
        self.box = Box(Path(self.directory.name))
        self.session = gated(self.box, SOUND, {"app.src": "ok\n", "test_app.py": TEST})
        self.sessions = [self.session, Session(self.box, "two", pid=1)]
        self.turns = {}  # of the open ones: the blocks so far, and the files that each found
        self.changed = []  # since the base, as of the last step
        self.owed = False  # a goal or a finding may hold a turn that changed nothing

    def teardown(self):
        self.box.close()
        self.directory.cleanup()

    def files(self):
        return {path.name: path.read_text() for path in self.box.repo.glob("*.*") if path.is_file()}

    def is_red(self):
        return any(name.endswith(".src") and "BUG" in text for name, text in self.files().items())

    @rule(who=WHO)
    def prompt(self, who):
        self.sessions[who].prompt()
        self.turns[who] = (0, self.files())

    @rule(edits=EDITS)
    def edit(self, edits):
        """The agent's during a turn, and otherwise a person's."""
        self.box.write(edits)

    @rule()
    def commit(self):
        self.box.commit()

    @rule()
    def clear(self):
        self.session.clear()
        self.turns.pop(0, None)

    @precondition(lambda self: self.turns)
    @rule(edits=EDITS, say=st.sampled_from(["Done.", "NEEDS INPUT: ?"]), who=WHO)
    def stop(self, edits, say, who):
        who = who if who in self.turns else next(iter(self.turns))
        blocks, found = self.turns.pop(who)
        reply = self.sessions[who].stop(edits, say=say)
        idle = not blocks and self.files() == found and not self.owed
        if reply.blocked:
            self.turns[who] = (blocks + 1, found)
        assert blocks + reply.blocked <= BUDGET
        assert not (idle and (reply.blocked or reply.checks_run))
        now = self.session.status.report
        assert not reply.blocked or self.is_red() or now.flags or now.findings
        if reply.checks_run and not reply.blocked:
            said = re.search(r"(?m)^loopctl: (failed|unverified):", reply.told)
            assert (said[1] if said else "passed") == now.verdict

    @precondition(lambda self: 0 in self.turns)
    @rule(
        stage=st.sampled_from([(Shell, "run"), (Ledger, "add"), (Ledger, "save_session")]),
        text=TEXTS,
    )
    def kill(self, stage, text):
        with mock.patch.object(*stage, side_effect=Killed), suppress(Killed):
            if not self.session.stop({"app.src": text}).blocked:
                del self.turns[0]

    @rule(clear=st.booleans())
    def goal(self, clear):
        if clear:
            self.session.ask(decisions.clear_goals)
        else:
            self.session.ask(decisions.add_goal, "Keep it fast.")
            self.owed = True

    @precondition(lambda self: "app.src" in self.changed)
    @rule()
    def submit(self):
        quote = self.files()["app.src"].strip()
        found = {
            "kind": "bug",
            "path": "app.src",
            "quote": quote,
            "claim": quote,
            "scenario": "Run.",
        }
        (path := self.box.home / "found.json").write_text(json.dumps({"findings": [found]}))
        task = self.session.ask(review.Assignment, None, (), by_agent=True)
        self.session.ask(lambda project: task.submit(str(path)))
        self.owed = True

    @rule()
    def accept(self):
        with suppress(UsageError):  # an edit that does not parse
            closing = self.session.ask(decisions.accept).splitlines()[-1]
            said = re.search(r"verdict is (?:still )?(\w+)", closing)
            assert (said[1] if said else "unverified") == self.session.verdict

    @precondition(lambda self: not self.turns)
    @rule()
    def persons_check(self):
        with suppress(UsageError):  # a policy that does not parse
            report = self.session.ask(check, Options(review=False), by_agent=False)
            assert report.verdict == self.session.verdict

    @invariant()
    def every_surface_agrees_and_passed_means_that_the_checks_pass(self):
        found = self.session.status
        verdict, self.changed = found.report.verdict, found.changed
        assert self.session.ask(status.line)[1] == EXIT_CODES[verdict]
        if self.turns:  # between turns, an agent's tool would see a person's edits as its own
            assert self.session.ask(status.status, by_agent=True).report.verdict == verdict
        if verdict == "passed":
            assert not (self.is_red() or found.checkout.policy_error or found.checkout.submitted)


Gate.TestCase.settings = settings(
    max_examples=int(os.environ.get("PROMISE_EXAMPLES", "3")),
    stateful_step_count=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
TestGate = Gate.TestCase
