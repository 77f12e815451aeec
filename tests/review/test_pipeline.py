import sys
import time

import pytest

from loopctl.core.checkout import Rounds
from loopctl.review import prompts
from loopctl.review.answers import Findings
from loopctl.review.backends.protocol import Completion
from loopctl.testing import HttpError, JsonReply, findings, rulings


def reasons(result):
    return [discarded.reason for discarded in result.discarded]


def in_part(marker, there, elsewhere):
    return lambda request: there if marker in str(request["messages"]) else elsewhere


def test_the_dry_run_is_what_is_sent(desk):
    desk.discount("Discounts reduce the total.")
    desk.review()

    [sent] = desk.model.reviewer.requests
    [message] = sent["messages"]
    expected = f"=== system prompt ===\n{sent['system']}\n\n=== message 1 of 1 ===\n"
    assert (
        prompts.dry_run("reviewer", prompts.for_review(desk.inquiry().request))
        == expected + message["content"]
    )
    assert sent["system"] == prompts.mandate() and "omitClaudeMd" not in sent["system"]


def test_with_nothing_to_read_only_a_goal_is_worth_a_call(desk):
    desk.change({}, {"uv.lock": "x\n"}, "Add a flag.")
    desk.model.reviewer.script(findings(desk.unmet()))

    assert desk.review().findings == () and desk.model.reviewer.requests == []
    desk.subject = desk.subject._replace(has_goal=True)
    assert [f.key for f in desk.review().findings] == ["criterion 1"]
    assert "The diff is empty." in desk.model.refuter.heard()


def test_a_refuted_finding_is_discarded_with_the_reason(desk):
    desk.discount()
    desk.model.reviewer.script(findings(desk.bug(), desk.bug("raise ValueError(off)")))
    desk.model.refuter.script(rulings(False, True))

    result = desk.review()
    assert [f.side for f in result.findings] == ["old"]
    assert reasons(result) == ["Refuted: scripted"]
    assert len(desk.review(refute=False).findings) == 2


def test_a_finding_with_no_ruling_stands(desk):
    desk.discount()
    desk.model.reviewer.script(findings(desk.bug()))
    desk.model.refuter.script(rulings(), rulings(True, False))

    assert len(desk.review().findings) == len(desk.review(model="other").findings) == 1


def test_a_ruling_numbered_from_zero_clears_no_other_finding(desk):
    desk.discount()
    desk.model.reviewer.script(findings(desk.bug()))
    desk.model.refuter.script(
        JsonReply({"rulings": [{"finding": 0, "holds": False, "reason": "R"}]})
    )

    assert len(desk.review().findings) == 1


def test_the_same_diff_is_paid_for_once_in_whichever_round(desk):
    desk.discount()
    desk.model.reviewer.script(findings(desk.bug(), desk.bug("raise ValueError(off)")))
    desk.model.refuter.script(rulings(True, False))

    first = desk.review()
    again = desk.review(Rounds(1, desk.subject.tree, first.findings))
    assert (len(first.usage), again.usage, again.findings) == (2, (), first.findings)
    assert len(desk.review(model="other").usage) == 2


def test_a_damaged_cache_entry_is_asked_again(desk):
    desk.discount()
    desk.review()
    desk.cache.update(dict.fromkeys(desk.cache, "{"))

    assert len(desk.review().usage) == 1


def test_a_refuter_outage_is_no_finding_and_the_first_call_stays_paid(desk):
    desk.discount()
    desk.model.reviewer.script(findings(desk.bug()))
    desk.model.refuter.script(HttpError(401), rulings(True))

    down = desk.review()
    assert down.findings == () and "401" in down.trouble and len(down.usage) == 1
    assert len(desk.review().findings) == len(desk.model.reviewer.requests) == 1


def test_after_round_one_only_repeats_new_lines_and_criteria_block(desk):
    lines = ["kept()", "repeat()", "", "late()", "", "guard()", "guarded()", "", "wrong()", ""]
    desk.change({"a.py": "kept()\ndropped()\n"}, {"a.py": "\n".join(lines)}, "Do it.")
    desk.model.reviewer.script(findings(desk.bug("repeat()", "a.py")))
    earlier = Rounds(1, desk.subject.tree, desk.review().findings)
    text = "\n".join(lines[1:]).replace("guard()\n", "").replace("wrong", "fresh")
    desk.edit({"a.py": text})
    quotes = ["+ repeat()", "late()", "dropped()", "kept()", "guarded()", "fresh()"]
    desk.model.reviewer.script(findings(*(desk.bug(q, "a.py") for q in quotes), desk.unmet()))

    result = desk.review(earlier)
    assert [f.quote for f in result.findings] == [
        "repeat()",
        "kept()",
        "guarded()",
        "fresh()",
        None,
    ]
    assert [d.finding.quote for d in result.discarded] == ["late()", "dropped()"]
    assert all("after round one" in reason for reason in reasons(result))


def test_late_findings_alone_cost_no_refuting_call(desk):
    desk.discount()
    desk.model.reviewer.script(findings(desk.bug()))

    assert desk.review(Rounds(1, desk.subject.tree, ())).findings == ()
    assert desk.model.refuter.requests == []
    assert len(desk.review(Rounds(1, "1" * 40, ())).findings) == 1  # a lost snapshot


def test_a_criterion_met_in_another_part_is_not_a_finding(desk, small_parts):
    desk.change({}, {"a.py": "code()\n" * 90, "b.py": "tests()\n" * 90}, "Test it.", "Document it.")
    missing = findings(desk.unmet(1), desk.unmet(2), desk.bug("code()", "a.py"))
    desk.model.reviewer.script(in_part("code()", missing, findings()))
    desk.model.refuter.script(in_part("tests()", rulings(False, True), rulings(True, True, True)))

    for refute in (False, True):
        result = desk.review(refute=refute)
        assert [f.key for f in result.findings] == ["criterion 2", "a.py: code()"]
    assert '"about_another_part": true' in desk.model.refuter.heard(0)
    assert len(desk.model.refuter.requests) == 3


def test_a_criterion_is_not_called_unmet_while_source_is_unread(desk):
    desk.change({}, {"a.py": "a()\n", "b.py": b"\0"}, "Do it.")
    desk.model.reviewer.script(findings(desk.unmet(), desk.bug("a()", "a.py")))

    result = desk.review()
    assert [f.kind for f in result.findings] == ["bug"] and "b.py" in result.trouble


def test_an_outage_of_one_part_keeps_the_answer_to_the_other(desk, small_parts):
    desk.change({}, {"a.py": "code()\n" * 90, "b.py": "tests()\n" * 90})
    desk.model.reviewer.script(in_part("code()", HttpError(401), findings()))
    assert "401" in desk.review().trouble

    desk.model.reviewer.script(findings())
    result = desk.review()
    assert (result.trouble, len(result.usage)) == ("", 1)


def test_an_interrupt_keeps_the_answer_that_came_before_an_earlier_parts(desk, monkeypatch):
    def send(call):
        if call.prompt == "quick":
            return Completion('{"findings": []}')
        for _ in range(500):
            if desk.cache:
                break
            time.sleep(0.01)
        raise KeyboardInterrupt

    desk.discount()
    monkeypatch.setattr("loopctl.review.inquiry._send", send)
    with pytest.raises(KeyboardInterrupt):
        desk.inquiry().ask(Findings, ["slow", "quick"])
    assert len(desk.cache) == 1


def test_building_a_request_loads_neither_pydantic_nor_the_sdk(desk):
    desk.discount()
    script = f"""
import sys
from loopctl.review import pipeline, prompts, prover
from loopctl.review.inquiry import Inquiry, Subject
from loopctl.core.policy import Reviewer
from loopctl.workspace.repo import Repo
subject = {desk.subject!r}
prompts.for_review(Inquiry(subject, Reviewer()).request)
pipeline.review(Inquiry(subject._replace(tree=subject.base), Reviewer(backend="api")))
print({{"pydantic", "anthropic", "loopctl.sandbox"}} & set(sys.modules))
"""
    assert desk.box.run(sys.executable, "-c", script).out == "set()\n"
