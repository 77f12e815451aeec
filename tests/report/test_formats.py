import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from loopctl.core.evidence import (
    Counts,
    Discarded,
    Failure,
    Finding,
    Flag,
    Omission,
    Proving,
    Report,
    Result,
    Review,
    Usage,
)
from loopctl.report import notices, summary
from loopctl.report.formats import Format, listing, render
from loopctl.report.formats.words import quoted
from loopctl.system.text import one_line, plain

FAILURE = Failure("tests", "test_cart.py::test_discount", "assert 110 == 90", "test_cart.py", 12)
RED = Result("tests", "failed", (FAILURE,), seconds=3.14, log="logs/tests", counts=Counts(41, 2))
GREEN = Result("lint", "passed", seconds=0.2)
FLAG = Flag("skip", "test_tax.py", 3, "test_tax is now skipped.", "Restore it.")
BUG = Finding("bug", "The discount is added.", "100 less 10 is 110.", "cart.py", "a + b", line=4)

NOT_PASSED = {
    "a failure": Report("t", (GREEN, RED)),
    "a red check that names no failure": Report("t", (Result("tests", "failed"),)),
    "a skipped check known to fail": Report("t", (Result("tests", "failed", how="skipped"),)),
    "a skipped check with no pass": Report("t", (Result("tests", "unverified", how="skipped"),)),
    "a missing program": Report("t", (Result("tests", "unverified", note="No pytest."),)),
    "our own trouble": Report("t", (GREEN,), trouble="The disk is full."),
    "a flag": Report("t", (GREEN,), (FLAG,)),
    "a strict flag": Report("t", (GREEN,), (FLAG,), flags_mean="failed"),
    "a finding": Report("t", (GREEN,), review=Review((BUG,))),
    "a reviewer that is down": Report("t", (GREEN,), review=Review(trouble="Not signed in.")),
}

FRAGMENTS = [
    *("::error::x", "\n::add-mask::x", "\r ::stop-commands::x", "\n\u3000:::", "##[error]x", "#"),
    *("\x1b[31m", "\x1b]8;;http://x\x07", "\x1b", "\x00", "\x9b", "\u202e", "\udc80", "\uffff"),
    *("]]>", "<img src=x>", "&amp;", '"', "`", "\n```\n", "`" * 300, "@team", "[a](b)", "[error]"),
    *("%0A::error::x", ",line=9", "\n", "\n\n", " ", ":", "|", "\\", "😀"),
]
hostile = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=6).map("".join)


def saying(text):
    """A report with `text` in every field that comes from outside."""
    failure = Failure(text, text, text, text, 1)
    finding = Finding("bug", text, text, text, text, line=1)
    return Report(
        "t",
        (
            Result(text, "failed", (failure,), note=text, log=text),
            Result(text, "passed", how="skipped", note=text),
        ),
        (Flag(text, text, 1, text, text),),
        Review((finding,), (Discarded(finding, text),), (Omission(text, text),), trouble=text),
        commit=f"c{text}",
        policy_changes=(f"It runs {quoted(text)} or {quoted(text)}.",),
        notes=(f"By {quoted(text)}.",),
    )


def commands(log):
    """The lines that an Actions runner would obey."""
    lines = re.split(r"[\r\n]", log)
    return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


def prose(markdown):
    """What a Markdown parser finds outside code, with the kinds of token that it saw."""
    blocks = MarkdownIt().parse(markdown)
    tokens = [token for block in blocks for token in block.children or [block]]
    return "".join(t.content for t in tokens if t.type == "text"), {t.type for t in tokens}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("\x1b]0;never closed\nnext", "0;never closed\nnext"),
        ("a\r\nb\rc\u2028d\te", "a\nb\nc\nd\te"),
        ("a\x00\x08\x7f\u202eb", "ab"),
        ("caf\udce9 é 👩\u200d💻", "caf\ufffd é 👩\u200d💻"),
    ],
)
def test_plain_keeps_only_what_a_reader_would_see(text, expected):
    assert plain(text) == expected


def test_one_line_marks_a_cut_and_keeps_to_its_limit():
    assert [one_line(" ab\n\tcd ", n) for n in (5, 4, 1, 0)] == ["ab cd", "ab …", "…", ""]


def test_text_gives_each_check_a_line_then_the_failures_then_the_verdict():
    skipped = Result("web", "passed", how="skipped", note="nothing under its paths changed")
    older = RED._replace(failures=(FAILURE._replace(older=True),))
    assert render(Report("t", (GREEN, older, skipped)), Format.text).splitlines() == [
        "lint   passed (0.2 s)",
        "tests  failed (41 run, 2 skipped, 3.1 s)",
        "web    skipped: nothing under its paths changed",
        "",
        "tests:",
        "  test_cart.py:12  test_cart.py::test_discount (older than this change)",
        "      assert 110 == 90",
        "  Log: logs/tests",
        "",
        "Verdict: failed (1 check failed, 1 check skipped)",
    ]


@pytest.mark.parametrize("format", [Format.text, Format.markdown])
def test_a_result_says_how_it_was_reached(format):
    results = (
        GREEN._replace(waived=("a", "b")),
        GREEN._replace(flaky=True),
        RED._replace(how="reused"),
        RED._replace(how="focused"),
    )
    usage = (Usage("m", 1000, 200, 1.0, 0.03),)
    review = Review((), (Discarded(BUG, "refuted"),), (Omission("big.bin", "binary"),), usage)
    review = review._replace(looked=True)
    shown = render(Report("t", results, review=review), format)
    for phrase in ("passed, 2 waived", "passed, flaky", "failed, reused", "failed, only some"):
        assert phrase in shown
    assert "0 findings, 1 discarded, 1 file not reviewed, 1 call, 1,200 tokens, $0.03" in shown
    assert "big.bin: binary" in shown


@pytest.mark.parametrize("report", NOT_PASSED.values(), ids=NOT_PASSED)
def test_no_format_looks_green_without_a_pass(report):
    verdict = report.verdict
    assert render(report, Format.text).splitlines()[-1].startswith(f"Verdict: {verdict}")
    assert json.loads(render(report, Format.json))["verdict"] == verdict
    assert f"loopctl: {verdict}" in render(report, Format.markdown).splitlines()[0]
    junit = ElementTree.fromstring(render(report, Format.junit))
    assert junit.findall(".//failure" if verdict == "failed" else ".//error")
    assert render(report, Format.github).startswith("::error ")
    assert json.loads(render(report, Format.gitlab))[0]["severity"] in ("critical", "major")


def test_a_flag_that_only_warns_fails_nothing():
    report = Report("t", (GREEN,), (FLAG,), flags_mean="warning")
    junit = ElementTree.fromstring(render(report, Format.junit))
    assert (junit.get("failures"), junit.get("errors")) == ("0", "0")
    [command] = commands(render(report, Format.github))
    assert command.startswith("::warning file=test_tax.py,line=3,")
    assert json.loads(render(report, Format.gitlab))[0]["severity"] == "minor"


@pytest.mark.parametrize(
    ("format", "place"),
    [
        (Format.text, "{}:{}"),
        (Format.markdown, "`{}:{}`"),
        (Format.junit, 'file="{}" line="{}"'),
        (Format.github, "file={},line={},"),
        (Format.gitlab, '"path": "{}", "lines": {{ "begin": {} }}'),
    ],
)
def test_failures_flags_and_findings_have_their_file_and_line(format, place):
    shown = " ".join(render(Report("t", (RED,), (FLAG,), Review((BUG,))), format).split())
    for item in (FAILURE, FLAG, BUG):
        assert place.format(item.path, item.line) in shown


def test_orders_are_for_whoever_made_the_change_and_not_for_a_platforms_readers():
    shown = {format: render(Report("t", flags=(FLAG,)), format) for format in Format}
    assert {format for format in Format if FLAG.remedy in shown[format]} == {"text", "json"}


def test_a_finding_on_a_deleted_line_does_not_annotate_the_line_that_took_its_number():
    report = Report("t", review=Review((BUG._replace(side="old"),)))
    [command] = commands(render(report, Format.github))
    assert "file=cart.py,title=" in command
    assert "Deleted line: a + b" in command


def test_json_has_the_whole_report_and_only_json_has_the_extra():
    report = Report("t", (RED,), (FLAG,), Review((BUG,), trouble="Timed out."))
    data = json.loads(render(report, Format.json, {"sessions": [Counts(1, 0)]}))
    assert data == json.loads(render(report, Format.json)) | {"sessions": [Counts(1, 0)._asdict()]}
    assert data["failures"] == [FAILURE._asdict() | {"waiver": FAILURE.id}]
    assert (data["flags"], data["findings"]) == ([FLAG._asdict()], [BUG._asdict()])
    assert (data["tree"], data["causes"]) == ("t", ["Timed out."])
    assert data["checks"][0]["counts"] == {"ran": 41, "skipped": 2}
    assert render(report, Format.text, {"sessions": 1}) == render(report, Format.text)


def test_gitlab_keeps_repeats_apart_and_knows_a_failure_that_moved():
    def fingerprints(*failures):
        report = Report("t", (RED._replace(failures=failures),))
        return [issue["fingerprint"] for issue in json.loads(render(report, Format.gitlab))]

    assert len(set(fingerprints(FAILURE, FAILURE))) == 2
    assert fingerprints(FAILURE) == fingerprints(FAILURE._replace(line=99, message="other"))
    junit = render(Report("t", (RED._replace(failures=(FAILURE, FAILURE)),)), Format.junit)
    assert len({case.get("name") for case in ElementTree.fromstring(junit).iter("testcase")}) == 2


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(hostile)
@example("".join(FRAGMENTS))
@example(" ".join(reversed(FRAGMENTS)))
@example("\x1b")  # left open, it would swallow whatever is joined to it
def test_hostile_text_stays_text(text):
    shown = {format: render(saying(text), format) for format in Format}
    for format, document in shown.items():
        assert plain(document) == document
        obeyed = commands(document)
        assert len(obeyed) == (4 if format is Format.github else 0)
        for command in obeyed:
            assert re.match(r"::error (file=[^:,]*,line=1,)?title=[^:,]*::", command)
            assert not commands(command.split("::", 2)[2].replace("%0A", "\n"))
    assert json.loads(shown[Format.json])["failures"][0]["message"] == plain(text)
    assert len(json.loads(shown[Format.gitlab])) == 4
    junit = ElementTree.fromstring(shown[Format.junit].encode())
    assert junit.find(".//failure").get("message") == one_line(text, 200)
    words, kinds = prose(shown[Format.markdown])
    harmless = "x" if plain(text).strip() else " "
    assert words == prose(render(saying(harmless), Format.markdown))[0]
    assert not {"html_inline", "html_block", "link_open"} & kinds


@pytest.fixture(scope="module")
def flood():
    failures = tuple(FAILURE._replace(id=f"t{n}", message="&😀" * 2500) for n in range(1100))
    lint = Result("lint", "failed", (Failure("lint", "E501", "The lone lint failure."),))
    flags = (FLAG,) * 30
    return Report("t", (RED._replace(failures=failures), lint), flags, flags_mean="warning")


def test_annotations_keep_to_ten_a_level_and_a_noisy_check_hides_no_other(flood):
    obeyed = commands(render(flood, Format.github))
    assert [command.split()[0] for command in obeyed] == ["::error"] * 10 + ["::warning"] * 10
    assert "The lone lint failure." in obeyed[1]
    assert "1092 more" in obeyed[9]
    assert max(len(c.split("::", 2)[2].encode("utf-16-le")) // 2 for c in obeyed) <= 4096


def test_markdown_fits_in_a_comment_and_says_what_it_cut(flood):
    many = tuple(GREEN._replace(check="😀" * 400, note="##[" * 400) for _ in range(200))
    review = Review(omitted=(Omission("😀" * 400, "binary"),) * 200)
    flood = flood._replace(notes=("A note." * 50,) * 50, policy_changes=("A change." * 50,) * 50)
    markdown = render(flood._replace(results=flood.results + many, review=review), Format.markdown)
    assert len(markdown.encode()) < 60_000
    assert "The lone lint failure." in markdown
    assert "[the middle is left out]" in markdown
    assert len(re.findall(r"… and [\d,]+ more", prose(markdown)[0])) == 5


def test_text_junit_and_code_quality_say_what_they_cut(flood):
    assert "… and 1,080 more" in render(flood, Format.text)
    junit = render(flood, Format.junit)
    assert len(junit.encode()) < 30_000_000
    assert 'name="132 more not shown"' in junit
    assert "132 more not shown" in json.loads(render(flood, Format.gitlab))[-1]["description"]


@pytest.mark.parametrize("more", [[], ["      Type 'a' is missing."]])
def test_text_says_a_diagnostics_path_and_message_once(more):
    message = "\n".join(["TS2322: Wrong type.", *map(str.strip, more)])
    failure = Failure("types", "a.ts: TS2322: Wrong type.", message, "a.ts", 248)
    shown = render(Report("t", (Result("types", "failed", (failure,)),)), Format.text)
    assert shown.splitlines()[3:-2] == ["  a.ts:248  TS2322: Wrong type.", *more]


@pytest.mark.parametrize("format", [Format.text, Format.markdown])
def test_a_reused_pass_and_an_empty_review_are_said_plainly(format):
    reused = GREEN._replace(how="reused", note="it passed on these files")
    shown = render(Report("t", (reused,), review=Review()), format)
    assert "reused" in shown and "these files" not in shown and "nothing to review" in shown
    unread = Review(omitted=(Omission("big.bin", "binary"),))
    assert "no model looked" in render(Report("t", review=unread), format)


@pytest.mark.parametrize(("review", "cases"), [(Review(looked=True), ["review"]), (Review(), [])])
def test_junit_passes_a_review_only_if_a_model_looked(review, cases):
    junit = ElementTree.fromstring(render(Report("t", review=review), Format.junit))
    assert [case.get("name") for case in junit.iter("testcase") if not len(case)] == cases


def test_the_page_says_how_much_of_a_long_line_it_cut():
    _, row = listing.rows(f"@@ -0,0 +1,1 @@\n+{'x' * 1500}\n", None)
    assert row.code == f"{'x' * 400} … and 1,100 more characters"


def test_a_prover_that_was_cut_short_is_not_said_to_have_found_nothing():
    report = Report("t", (GREEN,), review=Review(proving=Proving(30, "prove_steps")))
    assert summary.tally(report) == "lint passed; the prover was cut short by `prove_steps`"


def test_a_duration_has_its_two_largest_units():
    said = [notices.duration(seconds) for seconds in (59.4, 59.6, 3599.6, 7500)]
    assert said == ["59 s", "1 min 0 s", "1 h 0 min", "2 h 5 min"]


def test_json_gives_a_subtest_its_tests_id_and_a_waiver_of_its_own():
    row = FAILURE._replace(id="a.py::test_b (call='f(x) g')")
    report = Report("t", (RED._replace(failures=(row,), tool="pytest"),))
    [shown] = json.loads(render(report, Format.json))["failures"]
    assert (shown["id"], shown["waiver"]) == ("a.py::test_b", row.id)
