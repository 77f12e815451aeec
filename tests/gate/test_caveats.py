"""A pass says what it rests on, and does not interrupt for what the person asked."""

import pytest

from loopctl.core import caveats
from loopctl.core.evidence import Flag
from loopctl.testing import HttpError, excuses
from tests.driver import POLICY, gated

LCOV = r"printf 'SF:cart.rb\nDA:2,1\nDA:3,0\nDA:5,1\nend_of_record\n' > lcov.info"
MEASURED = f"[checks.tests]\nrun = '''{LCOV}'''\ncoverage = 'lcov.info'\n"
PLAIN = {"cart.rb": "def total(price, off)\n  price - off\nend\n"}
CAPPED = {
    "cart.rb": "def total(price, off)\n  if off > price\n    return 0\n  end\n  price - off\nend\n"
}
TEST = {"test_app.py": "def test_one():\n    assert len('a') == 1\n"}
ASKS = "Please remove test_one, as that rule is gone."


def test_a_caveat_is_on_every_surface(box):
    session = gated(box, MEASURED, PLAIN)
    assert session.turn(CAPPED).told == "loopctl: tests passed, but never ran cart.rb:3."
    assert "+    return 0    <- never ran" in box.loopctl("diff").err
    status = box.loopctl("status", "--json").json
    assert [(c["kind"], c["path"], c["line"]) for c in status["caveats"]] == [
        ("unrun", "cart.rb", 3)
    ]
    assert status["coverage"] == {"changed": 2, "ran": 1}
    assert "never ran cart.rb:3" in box.run("pytest", "-p", "loopctl", "--loopctl").out
    formats = ("text", "markdown", "junit", "github", "gitlab")
    outputs = [f"--output={name}={box.home / name}" for name in formats]
    assert box.loopctl("check", "--base", "HEAD", "--strict", *outputs).code == 0
    assert all("never ran cart.rb:3" in (box.home / name).read_text() for name in formats)
    assert "::warning file=cart.rb,line=3" in (box.home / "github").read_text()


def test_block_on_makes_a_caveat_a_flag_until_it_is_accepted(box):
    session = gated(box, MEASURED + '[loop]\nblock_on = ["unrun"]\n', PLAIN)
    assert "Add a test that runs this code" in session.turn(CAPPED).reason
    assert "block_on" in session.stop().told and session.verdict == "unverified"
    patch = box.loopctl("diff").out
    assert (
        "@@ never ran: 3\n" in patch
        and box.run("git", "apply", "-R", "--check", stdin=patch).code == 0
    )
    assert not session.turn({"cart.rb": CAPPED["cart.rb"] + "# More.\n"}).blocked
    assert "The verdict is passed." in session.prompt("loopctl accept").reason
    assert [caveat.message for caveat in session.status.report.caveats] == ["never ran cart.rb:3"]


def test_caveats_are_named_when_the_base_moves_past_a_skipped_check(box):
    session = gated(box, MEASURED + '[checks.web]\nrun = "true"\npaths = ["web/"]\n', PLAIN)
    told = session.turn({"test_new.py": "def test_new():\n    pass\n"}).told
    assert "skipped web" in told and "The rest passed, but new test test_new" in told


def test_a_passing_line_counts_the_tests_and_names_two_caveats_at_most(box):
    suite = "import pytest\ndef test_one():\n    assert len('a') == 1\n"
    policy = '[checks.lint]\nrun = "true"\n[checks.tests]\nrun = "pytest -q"\n'
    session = gated(box, policy, {"test_app.py": suite})
    suite += "def test_two():\n    assert len('ab') == 2\n"
    assert (
        session.turn({"test_app.py": suite}).told
        == "loopctl: lint passed; tests passed (2 run, 1 new)."
    )
    hollow = "".join(f"def test_{name}():\n    pass\n" for name in "abc")
    told = session.turn({"test_more.py": hollow, "unused.py": "def f():\n    return 1\n"}).told
    assert "\n" not in told and told.index("unused.py") < told.index("test_")


def test_a_caveat_that_the_base_had_too_is_said_once_a_session(box):
    skipped = {"test_app.py": "import pytest\n@pytest.mark.skip\ndef test_one():\n    assert 0\n"}
    session = gated(box, '[checks.tests]\nrun = "pytest -q"\n', skipped)
    assert ", but " in session.turn({"README.md": "One.\n"}).told
    assert session.turn({"README.md": "Two.\n"}).told == "loopctl: tests passed (0 run)."


@pytest.fixture
def asking(box):
    return gated(box, POLICY + "[review]\nrequest = true\n", {"app.src": "ok\n", **TEST})


def test_a_flag_that_the_person_asked_for_is_a_caveat(asking, box):
    box.model.excuser.script(excuses("remove test_one"))
    asking.prompt(ASKS)
    reply = asking.stop({"test_app.py": None}, say="WRITER's words.")
    assert not reply.blocked and 'as you asked ("remove test_one")' in reply.told
    assert ASKS in box.model.reviewer.heard() and "WRITER" not in box.model.reviewer.heard()
    assert box.loopctl("check", "--base", "HEAD", "--strict").code == 1
    asking.turn({"app.src": "fine\n"})
    assert "no standing prohibition in their earlier" in box.model.reviewer.heard()


def test_a_flag_that_was_asked_for_reads_on_from_but():
    flag = Flag("expectation", "a.snap", None, "The snapshot for `Cart` was rewritten.", "")
    clause = 'the snapshot for `Cart` was rewritten, as you asked ("redo it")'
    assert caveats.asked_for(flag, "redo it").message == clause


def test_a_test_file_that_is_too_large_for_the_guard_is_a_caveat(box):
    large = TEST["test_app.py"] + "# padding\n" * 500_000
    session = gated(box, files={"app.src": "ok\n", **TEST})
    assert "but test_app.py is too large for the guard" in session.turn({"test_app.py": large}).told


def test_a_design_that_is_changed_is_a_caveat(box):
    policy = '[checks.page]\nrun = "true || loopctl screenshot a.html --design a.png"\n'
    session = gated(box, policy, {"a.png": b"\x89PNG\xfe"})
    assert "but the design a.png was changed" in session.turn({"a.png": b"\x89PNG\xff"}).told


def test_an_outage_excuses_nothing(asking, box):
    box.model.excuser.script(HttpError(401))
    asking.prompt(ASKS)
    assert asking.stop({"test_app.py": None}).blocked
