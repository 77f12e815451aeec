import re
import sys
from pathlib import Path

from loopctl import sandbox
from loopctl.testing import demo

EXAMPLE = Path(__file__).parents[2] / "examples" / "python"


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
        *(["is skipped"] if sandbox.problem() else ["WRONG: got 5495", "1 proof now passes"]),
        "Verdict: passed",
        "page.html",
    )
    assert re.search(".*".join(map(re.escape, steps)), " ".join(done.out.split())), done.out
    assert sorted(EXAMPLE.rglob("*")) == before
    assert not list(Path(box.env["TMPDIR"]).iterdir())


def test_the_demo_fails_when_a_step_does_not_happen(monkeypatch, capsys):
    monkeypatch.setattr(demo.Demo, "play", lambda self, _: self.get_stuck())  # with no hooks
    assert demo.main([str(EXAMPLE)]) == 1
    assert capsys.readouterr().err == 'The demo failed: Session 1 did not show "block 1".\n'


def test_the_demo_names_its_example_when_given_another_directory(tmp_path, capsys):
    assert demo.main([str(tmp_path)]) == 2 and "examples/python" in capsys.readouterr().err
