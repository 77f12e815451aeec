"""It never lies and it never nags, whatever the order of events."""

import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from loopctl.actions import status
from loopctl.checks.execute import Shell
from loopctl.ledger import Ledger
from loopctl.testing import Sandbox
from tests.driver import WITH_PATHS, gated

BUDGET = 2
PATHS = st.sampled_from(["app.src", "new.src", "README.md"])
TEXTS = st.sampled_from(["ok\n", "fine\n", "BUG a\n", "BUG b\n"])


class Killed(BaseException):
    """Nothing in loopctl catches it, and SQLite rolls back as it would after a real kill."""


@seed(2026)
class Gate(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory = tempfile.TemporaryDirectory()
        self.box = Sandbox(Path(self.directory.name))
        self.session = gated(self.box, f"{WITH_PATHS}[loop]\nmax_blocks = {BUDGET}")
        self.in_turn = False

    def teardown(self):
        self.box.close()
        self.directory.cleanup()

    def files(self):
        return {path.name: path.read_text() for path in self.box.repo.glob("*.*") if path.is_file()}

    def is_red(self):
        return any(name.endswith(".src") and "BUG" in text for name, text in self.files().items())

    @rule()
    def prompt(self):
        self.session.prompt()
        self.in_turn, self.blocks, self.found = True, 0, self.files()

    @rule(path=PATHS, text=TEXTS)
    def edit(self, path, text):
        """The agent's during a turn, and otherwise a person's."""
        self.box.write({path: text})

    @rule()
    def commit(self):
        self.box.commit()

    @rule()
    def clear(self):
        self.session.clear()
        self.in_turn = False

    @precondition(lambda self: self.in_turn)
    @rule(
        edits=st.dictionaries(PATHS, TEXTS, max_size=1),
        say=st.sampled_from(["Done.", "NEEDS INPUT: ?"]),
    )
    def stop(self, edits, say):
        reply = self.session.stop(edits, say=say)
        idle = not self.blocks and self.files() == self.found
        self.blocks += reply.blocked
        self.in_turn = reply.blocked
        assert self.blocks <= BUDGET
        assert not (idle and (reply.blocked or reply.checks_run))
        assert not reply.blocked or self.is_red()
        if not idle and not reply.blocked and self.is_red():
            assert "failed" in reply.told or "unverified" in reply.told

    @precondition(lambda self: self.in_turn)
    @rule(
        stage=st.sampled_from([(Shell, "run"), (Ledger, "add"), (Ledger, "save_session")]),
        text=TEXTS,
    )
    def kill(self, stage, text):
        with mock.patch.object(*stage, side_effect=Killed):
            try:
                self.in_turn = self.session.stop({"app.src": text}).blocked
            except Killed:
                return

    @invariant()
    def passed_means_that_the_checks_pass_on_these_files(self):
        _, code = self.session.ask(status.line)
        assert code != 0 or not self.is_red()


Gate.TestCase.settings = settings(
    max_examples=12,
    stateful_step_count=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
TestGate = Gate.TestCase
