"""A red main costs one block a session, and a failure that is the agent's is never called older."""

import os
import sys

import pytest

from loopctl import sandbox
from loopctl.gate import older
from loopctl.testing import findings
from tests.driver import Session, gated
from tests.tools import SANDBOX, require

RUN_ON_COPY = older._run_on_copy  # before the suite's own fixture turns it off
UNITTEST = f"{sys.executable} -B -m unittest -b"
POLICY = f'[checks.tests]\nrun = "{UNITTEST}"\ncoverage = false\n'  # or a red runs twice
SUITE = """\
import unittest, app
class App(unittest.TestCase):
    def test_old(self):
        self.assertEqual(app.OLD, 1)
    def test_total(self):
        self.assertEqual(app.TOTAL, 3)
"""


def app(old=0, total=3, note=0):
    return {"app.py": f"OLD, TOTAL, NOTE = {old}, {total}, {note}\n"}


RED_MAIN = {"test_app.py": SUITE, **app()}


@pytest.fixture
def known(box):
    """A session on a red main, on which the checks have run."""
    session = gated(box, POLICY, RED_MAIN)
    box.loopctl("check")
    return session


@pytest.fixture
def set_aside(known):
    assert known.turn(app(note=1)).blocked and not known.stop().blocked
    return known


@pytest.fixture
def copies(monkeypatch):
    require(SANDBOX)
    monkeypatch.setattr(older, "_run_on_copy", RUN_ON_COPY)


def test_an_older_failure_costs_one_block_a_session(known, box):
    reason = known.turn(app(note=1)).reason
    assert "test_old at test_app.py:4 (older" in reason and "stop without editing" in reason
    assert known.stop().told == (
        "loopctl: failed: tests failed as it did before this work (test_app.App.test_old). "
        "Fix it, or waive it: type `loopctl accept --failures`."
    )
    for note in (2, 3, 4):
        assert not known.turn(app(note=note)).blocked
        assert (known.verdict, known.status.failed_fixes) == ("failed", 0)
    reason = known.turn(app(total=4)).reason
    assert "test_total" in reason and "test_old" not in reason
    assert not known.stop(app(note=5)).blocked
    assert Session(box, "two").turn(app(note=6)).blocked


def test_an_agent_that_edits_after_the_block_is_held_to_the_failure(known):
    assert known.turn(app(note=1)).blocked
    assert known.stop(app(note=2)).blocked and known.stop().blocked
    assert known.stop(app(old=1)).told.startswith("loopctl: tests passed")


def test_a_block_for_its_own_failure_is_not_the_one_for_the_older(known):
    assert "stop without editing" not in known.turn(app(total=4)).reason
    assert "stop without editing" in known.stop(app(note=1)).reason
    assert not known.stop().blocked


@pytest.mark.parametrize("edits", [app(old=2), {"test_app.py": f"{SUITE}# More to come.\n"}])
def test_it_blocks_again_once_it_fails_differently_or_its_file_is_edited(set_aside, edits):
    assert set_aside.turn(edits).blocked


def test_it_blocks_again_once_a_goal_is_set(set_aside, box):
    box.person("goal", "Every test passes.")
    assert set_aside.turn().blocked


def test_it_blocks_again_once_it_was_fixed_and_comes_back(set_aside):
    assert not set_aside.turn(app(old=1)).blocked
    assert "older" not in set_aside.turn(app()).reason and set_aside.stop().blocked


def test_the_guard_and_the_reviewer_still_judge_the_new_work(box):
    other = SUITE.replace("test_old", "check").replace("App", "Other")
    session = gated(box, POLICY + "[review]\n", RED_MAIN | {"test_other.py": other})
    box.loopctl("check")
    session.turn(app(note=7))
    assert "review clear" in session.stop().told and "0, 3, 7" in box.model.reviewer.heard()
    assert "test_other.py" in session.turn({"test_other.py": None}).reason


def test_the_base_stays_where_the_older_failure_could_hide_another(box):
    session = gated(box, POLICY.replace(" -b", " -b -f"), RED_MAIN)
    box.loopctl("check")
    session.turn(app(total=4))
    told = session.stop().told
    assert "could hide" in told and "accept --failures" not in told
    assert "(older" not in session.turn(app(old=1, total=4)).reason


def test_a_red_that_the_agent_caused_from_outside_the_checks_paths_is_not_older(box):
    session = gated(box, POLICY + 'paths = ["test_*.py"]\n', {"test_app.py": SUITE, **app(old=1)})
    session.turn(app(old=1, total=4) | {"test_app.py": SUITE + "#\n"})
    session.stop({"test_app.py": SUITE})
    assert "(older" not in session.stop().reason and session.stop().blocked


def test_one_that_comes_back_in_the_same_turn_can_be_set_aside_again(box):
    session = gated(box, POLICY + '[review]\nbackend = "api"\nrefute = false\n', RED_MAIN)
    box.loopctl("check")
    bug = {"path": "app.py", "quote": app(note=7)["app.py"], "claim": "Wrong.", "scenario": "Any."}
    box.model.reviewer.script(findings(bug), findings())
    session.turn(app(note=7))
    assert "Wrong." in session.stop().reason
    assert session.stop(app(note=8) | {"test_app.py": SUITE + "#\n"}).blocked
    assert not session.stop().blocked


def test_a_test_can_be_written_first_on_a_red_main(known):
    known.prompt("Write a failing test for the note.")
    new = "import unittest\nclass N(unittest.TestCase):\n    def test_n(self):\n        assert 0\n"
    assert "(test_new.N.test_n), beside older failures" in known.stop({"test_new.py": new}).told


def test_the_ledger_does_not_vouch_for_a_base_that_has_changed_since(known, box):
    box.commit({"helper.py": "X = 1\n"})
    assert "(may be older" in known.turn(app(note=1)).reason and known.stop().blocked


@pytest.mark.usefixtures("copies")
class TestOnTheCopyOfTheBase:
    def test_an_older_failure_is_told_from_the_agents(self, box):
        session = gated(box, POLICY, RED_MAIN)
        new, old = (x for x in session.turn(app(total=4)).reason.split("\n") if x.startswith("- "))
        assert "test_total" in new and "older" not in new and "(older" in old
        assert session.stop(app(note=1)).blocked and not session.stop().blocked

    def test_what_a_person_mended_and_the_agent_broke_again_is_the_agents(self, set_aside, box):
        box.commit(app(old=1))
        assert "older" not in set_aside.turn(app()).reason and set_aside.stop().blocked

    def test_what_the_agent_fixed_and_later_broke_again_is_its_own(self, set_aside, box):
        set_aside.turn(app(old=1))
        box.commit({"README.md": "More.\n"})
        assert "older" not in set_aside.turn(app()).reason and set_aside.stop().blocked

    def test_its_runs_drop_no_log_that_the_block_names(self, box, monkeypatch):
        monkeypatch.setattr("loopctl.checks.execute.KEPT_LOGS", 0)
        reason = gated(box, POLICY, RED_MAIN).turn(app(note=1)).reason
        assert "(older" in reason and os.path.isfile(reason.split("Log: ")[1].split("\n")[0])

    def test_the_copy_is_built_first(self, box):
        build = '[checks.build]\nrun = "mkdir -p dist && cp app.py dist"\n'
        suite = SUITE.replace("import unittest, app", "import unittest; from dist import app")
        files = {"test_app.py": suite, ".gitignore": "dist/\n", **app()}
        reason = gated(box, build + POLICY, files).turn(app(total=4)).reason
        assert "test_app.py:4 (older" in reason and "test_app.py:6 (" not in reason

    def test_a_file_that_the_copy_lacks_proves_nothing(self, box):
        files = {"test_app.py": SUITE.replace("app.OLD", "len(open('key.pem').read())")}
        session = gated(box, POLICY, files | app() | {"key.pem": "x"})
        assert "(older" not in session.turn({"key.pem": None, "certs/key.pem": "x"}).reason

    def test_a_pipe_does_not_hide_that_the_base_fails_too(self, box):
        session = gated(box, POLICY.replace(' -b"', ' -b 2>&1 | cat"'), RED_MAIN)
        assert "(older" in session.turn(app(note=1)).reason

    def test_an_editable_install_loads_the_copy(self, box):
        box.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
        [site] = box.repo.glob(".venv/lib/*/site-packages")
        (site / "app.pth").write_text(f"{box.repo}/src\n")
        policy = POLICY.replace(sys.executable, ".venv/bin/python")
        files = {"test_app.py": SUITE, "src/app.py": app()["app.py"], ".gitignore": ".venv/\n"}
        reason = gated(box, policy, files).turn({"src/app.py": app(total=4)["app.py"]}).reason
        assert "test_app.py:4 (older" in reason and "test_app.py:6 (" not in reason

    def test_a_test_that_fails_there_by_chance_proves_nothing(self, box, monkeypatch):
        run, tosses = sandbox.Enclosure.run, iter(["0", "1"])

        def flaky(self, *args, **options):
            return run(self, *args, env={"LUCK": next(tosses)}, **options)

        monkeypatch.setattr(sandbox.Enclosure, "run", flaky)
        code = "import os\nOLD, TOTAL = int(os.environ.get('LUCK', 1)), 3\n"
        session = gated(box, POLICY, {"test_app.py": SUITE, "app.py": code})
        assert "(older" not in session.turn(app()).reason and session.stop().blocked

    def test_after_an_install_the_copy_proves_nothing(self, box):
        session = gated(box, POLICY, RED_MAIN)
        session.prompt()
        session.used("Bash", command="cd api && .venv/bin/pip install .")
        box.write(app(note=1))
        assert "(older" not in session.finish().reason


def test_a_waiver_follows_its_test_to_another_file_but_not_to_a_namesake(box):
    waived = f'{POLICY}known_failures = ["test_app.App.test_old"]\n'
    session = gated(box, waived, RED_MAIN)
    assert "1 waived" in session.turn({"test_app.py": None, "test_moved.py": SUITE}).told
    box.commit()
    assert "1 waived" in session.turn(app(note=1)).told
    box.commit({"test_moved.py": None})
    assert "test_other.App.test_old" in session.turn({"test_other.py": SUITE}).reason


@pytest.mark.usefixtures("copies")
@pytest.mark.parametrize(("key", "is_older"), [("keywords", True), ("dependencies", False)])
def test_only_changed_dependencies_put_the_copy_in_doubt(box, key, is_older):
    session = gated(box, POLICY, RED_MAIN)
    reason = session.turn({"pyproject.toml": f'[project]\n{key} = ["six"]\n'}).reason
    assert ("(older" in reason) == is_older
