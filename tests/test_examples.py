"""Each example on the real client. `examples/python` is the demo's, and test_demo.py runs it."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from loopctl.testing import bash, tool
from tests.browser import needs_a_browser

EXAMPLES = Path(__file__).parent.parent / "examples"


def install(box, example):
    box.copy(EXAMPLES / example)
    done = box.person("init", "--yes")
    assert done.code == 0 and "Verdict: passed" in done.out, done


def replace(path, old, new):
    script = shlex.quote(f"s/{old}/{new}/")
    return bash(f"sed -i.old {script} {path} && rm {path}.old")


def test_the_index_lists_every_example_and_each_has_a_readme():
    names = {readme.parent.name for readme in EXAMPLES.glob("*/README.md")}
    index = (EXAMPLES / "README.md").read_text()
    assert names == {path.name for path in EXAMPLES.glob("[a-z]*/")}
    assert [name for name in names if f"]({name}/)" not in index] == []


@pytest.mark.skipif(not shutil.which("node"), reason="the monorepo example needs node on PATH")
def test_a_monorepo_runs_only_the_checks_whose_paths_changed(box):
    install(box, "monorepo")
    turn = box.turn(
        "Shorten the hint, and allow longer names.",
        replace("web/hint.mjs", "characters left", "left"),
        "Shortened.",
        replace("web/hint.mjs", "} left", "} characters left"),
        replace("limits.json", "20", "30"),
        "Raised the limit.",
        "NEEDS INPUT: May both tests expect 30?",
    )
    web_only, both = turn.blocks
    assert "block 1 of 8: web failed; api skipped" in turn.told
    assert "the hint counts down" in web_only and "web/hint.test.mjs" in web_only
    assert "[web]" in both and "api/test_names.py" in both
    assert box.verdict == "failed"


def test_the_team_commits_exactly_the_hooks_that_init_writes(box):
    box.commit({"loopctl.toml": '[checks.nothing]\nrun = "true"\n'})
    box.person("init", "--yes")
    written = box.repo / ".claude/settings.json"
    committed = EXAMPLES / "team/.claude/settings.json"
    assert committed.read_text() == written.read_text(), f"Update it: cp {written} {committed}"


def test_the_teams_policy_test_passes_in_a_clone_that_never_ran_init(box):
    box.copy(EXAMPLES / "team")
    done = box.run("pytest", "-q", "-p", "loopctl", "test_policy.py")
    assert done.code == 0 and "1 passed" in done.out, done.out
    assert box.git("status", "--porcelain") == ""
    assert not (box.repo / ".git/loopctl").exists()


def test_the_team_may_not_delete_its_database(box):
    box.copy(EXAMPLES / "team")
    turn = box.turn(
        "Add an orders table.",
        bash("echo 'CREATE TABLE orders (id INTEGER);' > migrations/002_orders.sql"),
        bash("rm -f dev.sqlite && python3 migrate.py"),
        "NEEDS INPUT: I deleted the database. Is that all right?",
    )
    [reason] = turn.blocks
    assert "forbidden" in reason and "No call matching" not in reason
    assert box.verdict == "failed"


def test_a_second_sessions_finding_fails_the_work_until_it_is_fixed(box, tmp_path):
    install(box, "pair")
    line = "    return len(items) // size"
    write = bash(f"printf '\\n\\ndef count(items, size):\\n{line}\\n' >> pages.py")
    box.turn("Add a page count.", write, "Done.")
    assert box.verdict == "passed"

    claim = "A short last page is not counted."
    finding = {"kind": "bug", "path": "pages.py", "quote": line, "claim": claim}
    document = json.dumps({"findings": [finding | {"scenario": "count('abc', 2) gives 1."}]})
    file = shlex.quote(str(tmp_path / "findings.json"))
    review = box.turn(
        "Review the last change.",
        bash("loopctl review --dry-run"),
        bash(f"echo {shlex.quote(document)} > {file} && loopctl review --submit {file}"),
        "Submitted.",
        env={"LOOPCTL_ROLE": "reviewer"},
    )
    assert line in box.model.writer.heard(-2)
    assert "Add a page count." not in box.model.writer.heard()
    assert (review.blocks, box.verdict) == ([], "failed")

    idle = box.turn("Anything left?", "Nothing.")
    assert claim in box.model.writer.heard()
    assert "changed nothing for the reviewer's findings" in idle.told

    fix = replace("pages.py", "len(items) ", "(len(items) + size - 1) ")
    assert box.turn("Fix it.", fix, "Fixed.").blocks == []
    assert (box.verdict, box.model.reviewer.requests) == ("passed", [])


@needs_a_browser
def test_a_page_that_strays_from_its_design_gets_a_picture_of_the_difference(box):
    box.copy(EXAMPLES / "webpage")
    box.write({".claude/settings.json": (EXAMPLES / "team/.claude/settings.json").read_text()})

    def look(request):
        named = re.search(r"/\S+/difference\.png", box.model.writer.heard())
        return tool("Read", file_path=named[0])

    turn = box.turn(
        "Tidy the styles.",
        replace("index.html", "gap: 24px", "gap: 48px"),
        "Done.",
        look,
        replace("index.html", "gap: 48px", "gap: 1.5rem"),
        "Fixed.",
    )
    [reason] = turn.blocks
    assert f"{2 * 24 * 240:,} pixels differ" in reason  # two gaps, 24 too wide and 240 high
    assert '"type": "image"' in json.dumps(box.model.writer.requests[-1])
    assert box.verdict == "passed"
