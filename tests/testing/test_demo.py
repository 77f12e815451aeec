import re
import sys
from pathlib import Path

from loopctl import sandbox
from loopctl.testing import demo
from tests.box import Box
from tests.tools import SANDBOX, needs

EXAMPLE = Path(__file__).parents[2] / "examples" / "python"


@needs(SANDBOX)
def test_the_demo_shows_each_step_in_order_and_leaves_nothing_behind(box):
    before = sorted(EXAMPLE.rglob("*"))
    done = box.run(sys.executable, "-m", demo.__name__, str(EXAMPLE), f"{box.home}/page.html")
    assert (done.code, done.err) == (0, "")
    steps = (
        "The model is scripted",
        "block 1 of 8",
        "assert 1990 == 1800",
        "After 2 failed fixes",
        "Session 2",
        "The person's request: Let total()",
        "bug at cart.py:5",
        "WRONG: got 5495",
        "1 proof now passes",
        "Verdict: passed",
        "page.html",
    )
    assert re.search(".*".join(map(re.escape, steps)), " ".join(done.out.split())), done.out
    assert sorted(EXAMPLE.rglob("*")) == before
    assert not list(Path(box.env["TMPDIR"]).iterdir())


def test_without_a_sandbox_the_demo_says_what_it_leaves_out(monkeypatch, capsys):
    for session in ("get_stuck", "start_afresh", "pass_with_a_caveat"):
        monkeypatch.setattr(demo.Demo, session, lambda self: None)
    monkeypatch.setattr(sandbox, "problem", lambda env: "none here.")
    monkeypatch.setattr(demo, "Sandbox", Box)
    assert demo.main([str(EXAMPLE)]) == 0
    said = capsys.readouterr().out
    assert "and is skipped: none here." in said and "Verdict: passed" in said


def test_the_demo_fails_when_a_step_does_not_happen(monkeypatch, capsys):
    monkeypatch.setattr(demo.Demo, "play", lambda self, _: self.get_stuck())  # with no hooks
    assert demo.main([str(EXAMPLE)]) == 1
    assert capsys.readouterr().err == 'The demo failed: Session 1 did not show "block 1".\n'


def test_the_demo_names_its_example_when_given_another_directory(tmp_path, capsys):
    assert demo.main([str(tmp_path)]) == 2 and "examples/python" in capsys.readouterr().err


def test_the_demo_fails_with_the_complaint_of_a_command(tmp_path, monkeypatch, capsys):
    for name, text in (("cart.py", ""), ("loopctl.toml", "[cheks]")):
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(demo, "Sandbox", Box)
    assert demo.main([str(tmp_path)]) == 1
    assert "code 2.\nloopctl: loopctl.toml: the top level has an unknown" in capsys.readouterr().err
