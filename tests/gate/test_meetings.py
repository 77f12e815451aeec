"""Where two features meet, neither may drop what the other holds."""

import sys

import pytest

from loopctl.testing import findings, proofs
from tests.driver import BUG_A, GOOD, POLICY, gated
from tests.gate.test_proofs import HALVED, PROOF, PROVING
from tests.gate.test_review import REVIEWED, bug, submit
from tests.system.test_secrets import GITHUB
from tests.tools import SANDBOX, require

EDIT = {"app.src": "new\n"}


def leaks(box, reply, secret):
    ledger = (box.repo / ".git/loopctl/ledger.sqlite").read_bytes()
    assert reply.blocked
    return secret in reply.reason or secret.encode() in ledger


def test_a_second_goal_keeps_an_open_proof(box):
    require(SANDBOX)
    session = gated(box, PROVING)
    session.prompt("loopctl goal Do not halve.")
    box.model.prover.script(proofs(PROOF | {"kind": "requirement", "criterion": 1}), proofs())
    assert session.stop(HALVED).blocked and not session.stop().blocked
    session.prompt("loopctl goal Add more.")
    assert "WRONG" in session.stop({"app.src": "halved\nmore\n"}).reason


def test_a_plain_check_does_not_pass_an_open_finding(box):
    session = gated(box, REVIEWED)
    box.model.reviewer.script(findings(bug("first line")), findings())
    session.give_up({"app.src": "first line\n"})
    box.write({"README.md": "More.\n"})
    assert (box.loopctl("check").code, session.verdict) == (1, "failed")
    box.write(EDIT)
    assert (box.loopctl("check").code, session.verdict) == (0, "passed")


def test_an_accepted_finding_that_is_submitted_again_is_closed_by_the_next_pass(box):
    session = gated(box, REVIEWED)
    session.turn({"app.src": "bad line\n"})
    submit(box, bug("bad line"))
    session.prompt("loopctl accept")
    session.turn({"app.src": "bad line\nb\n"})
    submit(box, bug("bad line"))
    assert "review clear" in session.turn({"README.md": "More.\n"}).told
    assert session.verdict == "passed"


@pytest.mark.parametrize("run", [1, 2])
def test_a_save_during_any_run_of_the_formatter_is_kept(box, run):
    saves = f'echo >> ~/n; test $(wc -l < ~/n) != {run} || echo "ugly, saved" > mine.txt'
    session = gated(box, POLICY + f"fix = '''sed -i s/ugly/neat/ *.txt; {saves}'''\n")
    box.write({"mine.txt": "ugly\n"})
    session.turn(EDIT)
    assert box.read("mine.txt") == "ugly, saved\n"


def test_an_unknown_runners_failure_is_not_put_down_to_another_worktree(box):
    run = "echo fine .claude/worktrees/a/app.src; ! grep BUG app.src"
    session = gated(box, f'[checks.t]\nrun = "{run}"\n', {".gitignore": ".claude/\n", **GOOD})
    box.git("worktree", "add", "-q", ".claude/worktrees/a")
    assert session.turn(BUG_A).blocked


def test_a_forbidden_call_is_masked(box):
    session = gated(box, POLICY + '[rules.r]\nforbid = ["Bash(curl *)"]\n')
    session.prompt()
    session.used("Bash", command=f"curl -H 'Authorization: Bearer {GITHUB}' x")
    box.write(EDIT)
    assert not leaks(box, session.finish(), GITHUB)


def test_the_command_line_of_a_program_that_timed_out_is_masked(box):
    (box.home / "token").write_text(GITHUB)
    run = f"{sys.executable} -Sc 'import time; time.sleep(30)' $(cat ~/token); true"
    session = gated(box, f'[checks.t]\nrun = "{run}"\ntimeout = 0.5\ncoverage = false\n')
    assert not leaks(box, session.turn(EDIT), GITHUB)


def test_an_accepted_skip_stays_accepted_when_a_formatter_wraps_it(box):
    test, skip = (
        "def test_a():\n    assert len('a') == 1\n",
        "import pytest\n@pytest.mark.skip({})\n",
    )
    session = gated(box, files={"test_a.py": test, "app.src": "BUG old\n"})
    session.give_up({"test_a.py": skip.format("reason='slow'") + test})
    box.person("accept")
    session.turn({"test_a.py": skip.format("\n    reason='slow',\n") + test})
    assert not session.status.report.flags


@pytest.mark.parametrize(("omitted", "flagged"), [("*/tests/*", False), ("app/billing/*", True)])
def test_leaving_the_tests_out_of_coverage_is_no_flag(box, omitted, flagged):
    session = gated(
        box, '[checks.tests]\nrun = "true || pytest --cov"\n', {".coveragerc": "[run]\n"}
    )
    assert session.turn({".coveragerc": f"[run]\nomit = {omitted}\n"}).blocked == flagged
