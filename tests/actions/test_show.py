"""The page and the receipt."""

import base64
import html
import re

import pytest

from loopctl.actions import show, status
from loopctl.core.coverage import Coverage
from loopctl.core.errors import UsageError
from loopctl.core.evidence import FileDiff, Finding, Proof, Report, Review
from loopctl.report.formats import Format, render
from tests.browser import opened
from tests.driver import BUG_A, BUG_B, FIND_BUGS, POLICY, gated
from tests.tools import needs

FINE = {"app.src": "fine\n"}
TEST = "def test_one():\n    assert 1 + 1 == 2\n"
TOKEN = "ghp_" + "u8jzPde0IgxLd6GncfBAepfJBd0Kh8oOL8dK"
PIXEL = base64.b64decode("R0lGODlhAQABAAAAACw=")


def page(session, number=None):
    report, story = session.ask(show.turn, number, by_agent=False)
    return render(report, Format.html, story=story)


def words(markup):
    """What a person reads."""
    body = re.sub(r"(?s)<style>.*?</style>|</?(i|mark)\b[^>]*>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text)


def test_the_page_tells_the_last_change_from_top_to_bottom_and_runs_nothing(session, box):
    session.prompt("Make it fine.")
    session.stop(BUG_A)
    session.stop(BUG_B)
    session.stop(FINE | {"test_a.py": TEST})
    session.turn()  # a question
    assert box.loopctl("show", "--output", "../page.html").code == 0
    text = words(box.read("../page.html"))
    assert in_order(text, "Passed", "Make it fine.", "app.src", "- ok", "+ fine", "New tests 1")
    assert in_order(text, "New tests 1", "test_one", "tests passed", "Attempts 3", "no model call")
    assert in_order(text, "Caused app.src: BUG a", "Caused app.src: BUG b", "Fixed app.src: BUG a")
    assert (box.home / "runs").read_text() == "" and "changed since" not in text


def test_a_checkpoint_shows_how_things_stood_and_says_that_they_moved_on(session, box):
    session.turn(BUG_A)
    session.stop(FINE)
    session.turn({"README.md": "More.\n"})
    assert "Attempts 1" in words(page(session)) and "+ fine" in words(page(session, 1))
    since = "The files have changed since, and their verdict is now passed."
    assert in_order(words(page(session, 2)), "Failed", since, "What needs you", "+ BUG a")
    with pytest.raises(UsageError, match="no checkpoint 99"):
        page(session, 99)


def test_with_nothing_to_show_it_says_what_to_do(session, box):
    box.loopctl("check")
    done = box.loopctl("show")
    assert done.code == 3 and "--output html=page.html" in done.err


def test_without_output_it_opens_the_page(session, box):
    session.turn(FINE)
    browser = box.bin / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > ~/opened\n')
    browser.chmod(0o755)
    box.loopctl("show", env={"BROWSER": str(browser)})
    assert (box.home / "opened").read_text() == f"file://{box.repo}/.git/loopctl/page.html\n"
    assert box.git("status", "--short") == "M app.src"


def test_secrets_are_masked_and_hidden_files_are_only_named(box):
    session = gated(box, POLICY + '[review]\nignore = ["data/"]\n')
    session.prompt(f"Push with {TOKEN}")
    session.stop({"a.py": f'KEY = "{TOKEN}"\n', ".env": "A=plum\n", "data/b": "pear\n", **BUG_A})
    text = words(page(session))
    assert "KEY =" in text and not re.search(f"{TOKEN}|plum|pear", text)
    assert in_order(
        text, ".env Not shown: likely secret", "data/b Not shown: ignored by the policy"
    )


def test_the_receipt_has_the_request_new_tests_and_what_was_accepted(box):
    session = gated(box, files={"app.src": "ok\n", "test_a.py": TEST})
    session.prompt("Swap the test, @everyone.")
    assert session.stop({"test_a.py": None, "test_b.py": "def test_b():\n    assert []\n"}).blocked
    session.stop()
    box.person("accept")
    receipt = " ".join(box.loopctl("show", "--format", "markdown").out.split())
    assert in_order(receipt, "passed", "- `Swap the test, @everyone.`", "`tests` passed")
    assert in_order(receipt, "New tests: - `test_b`", "Accepted: -", "test_a.py")
    assert "The files are the same, but their verdict is now passed." in page(session, 3)


def test_html_is_a_format_of_each_command_that_judges(session, box):
    session.turn(BUG_A | {"../none.json": '{"findings": []}'})
    for command in ("check --base HEAD", "review --submit ../none.json", "check"):
        assert "+ BUG a" in words(box.loopctl(*command.split(), "--format", "html").out), command


def test_diff_marks_unrun_lines_whatever_the_files_name_and_ending(session, box):
    name = 'a "b".src'
    session.turn(BUG_A | {name: "one\ntwo\nthree \nfour\nfive"})

    def marked(project):
        memory, unrun = project.memory(), Coverage(5, 2, {name: (2, 3, 5)})
        project.remember(memory._replace(report=memory.report._replace(coverage=unrun)))
        return status.diff(project, by_agent=False, inline=True)[0]

    patch = session.ask(marked)
    assert "@@ never ran: 2-3, 5\n+one\n+two    <- never ran\n+three    <- never ran\n" in patch
    assert "+four\n+five    <- never ran\n\\ No newline" in patch


def test_a_checks_pictures_are_on_the_page(box):
    run = f'cp a.gif "$LOOPCTL_ARTIFACTS"; {FIND_BUGS}'
    session = gated(box, f"[checks.tests]\nrun = '''{run}'''\n", {"a.gif": PIXEL})
    session.turn(BUG_A)
    assert f'"data:image/gif;base64,{base64.b64encode(PIXEL).decode()}"' in page(session)


def test_a_huge_file_is_named_and_a_long_one_is_folded(session, box):
    session.turn({"huge.txt": "a\n" * 30_000, "long.txt": "b\n" * 500, **FINE})
    markup = page(session)
    assert "huge.txt Not shown: the change is past the page's limit" in words(markup)
    assert re.findall(r'class="card file" id="f\d"( open)?', markup) == [" open", " open", ""]


ATTACK = "</script></style><img src=x onerror=alert(1)>\x1b[31m\u202e{{ 7 * 7 }}"
FINDING = Finding("bug", ATTACK, ATTACK, ATTACK, ATTACK, line=1, proof=Proof(*[ATTACK] * 3))
CODE = f"@@ -1,1 +1,1 @@\n-x = 1  # {ATTACK}\n+x = 2  # {ATTACK}\n"
HOSTILE = Report(
    "t",
    review=Review((FINDING,)),
    diff=(FileDiff(ATTACK, ATTACK, (CODE,)), FileDiff("a.py", hunks=(CODE,))),
)


def test_every_text_stays_text():
    markup = render(HOSTILE, Format.html)
    assert not re.search("<img|<script|\x1b|\u202e", markup)
    assert "+ x = 2 # </script></style><img src=x onerror=alert(1)>{{ 7 * 7 }}" in words(markup)
    assert "<mark><i class=n>2</i></mark>" in markup


@needs("chromium")
def test_in_a_browser_it_asks_for_nothing_fits_a_phone_and_obeys_the_keyboard(tmp_path):
    (path := tmp_path / "page.html").write_text(render(HOSTILE, Format.html))
    with opened(path, viewport={"width": 360, "height": 700}) as (page, requests):
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.locator("h1").bounding_box()["y"] < 100

        def ground(scheme):
            page.emulate_media(color_scheme=scheme)
            return page.evaluate("getComputedStyle(document.body).backgroundColor")

        assert ground("dark") != ground("light")
        page.locator("#f1 > summary").focus()
        page.keyboard.press("Enter")
        assert not page.locator("#f1 table").is_visible()
        page.locator("a.place").press("Enter")
        assert page.locator("#f0 .note:target").is_visible()
        assert requests == [path.as_uri()]


def test_the_agents_question_is_at_the_top(session, box):
    session.give_up(BUG_A)
    assert in_order(words(page(session)), "Failed", "Question: help?", "What needs you")


def test_code_after_the_end_of_a_docstring_is_coloured_as_code():
    hunk = '@@ -5,2 +5,3 @@\n     the end.\n     """\n+    return None\n'
    report = Report("t", diff=(FileDiff("a.py", hunks=(hunk,)),))
    assert "<i class=k>return</i>" in render(report, Format.html)


def test_a_rename_is_named_and_what_cannot_be_shown_or_written_is_refused(session, box):
    session.turn({"README.md": None, "NOTES.md": "Hello.\n"})
    assert "NOTES.md renamed from README.md" in words(page(session))
    for output in ("absent/page.html", ".."):
        done = box.loopctl("show", "--output", output)
        assert done.code == 2 and "a file in an existing directory" in done.err
    session.prompt()
    with pytest.raises(UsageError, match="checkpoint 3 has no evidence"):
        page(session, 3)


def test_diff_names_a_change_that_git_does_not_show(box):
    session = gated(box, files={"app.src": "ok\n", ".gitattributes": "* text=auto\n"})
    session.prompt()
    box.write({"app.src": "ok\r\n"})
    done = box.loopctl("diff")
    assert (done.out, done.err) == ("", "app.src changed in a way that git does not show.\n")


def test_handoff_has_the_failed_work_until_it_passes(session, box):
    session.give_up(BUG_A)
    assert in_order(words(box.loopctl("handoff").out), "Make the change.", "Still failing", "BUG a")
    session.turn(FINE)
    assert box.loopctl("handoff").out == "There is no failed work to hand off.\n"
