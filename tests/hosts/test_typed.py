"""Commands that are typed as the whole prompt."""

from loopctl.hosts.typed import MAX_ANSWER
from tests.driver import gated


def test_questions_are_answered_without_the_model(box):
    session = gated(box)
    session.prompt("Write the notes.")
    box.write({"notes.txt": "a line of notes\n" * 5000})
    answers = {
        "diff": "for all of it, run `loopctl diff` in a terminal",
        "log": "Write the notes.",
        "stats": "In the last 7 days",
        "handoff": "no failed work",
        "rewind": "run it in a terminal",
        "rewind 3 --path a.py": "run it in a terminal",
        "rewind 3": "`loopctl rewind 3` changes your files",
    }
    for command, expected in answers.items():
        output = session.prompt(f"loopctl {command}").output
        assert output["decision"] == "block" and expected in output["reason"]
        assert len(output["reason"]) < MAX_ANSWER + 100


def test_a_prompt_that_only_starts_like_one_goes_to_the_model(box):
    session = gated(box)
    for words in ("diff is slow", "log it", "rewind failed", "rewind 3 broke it"):
        assert "decision" not in session.prompt(f"loopctl {words}").output
