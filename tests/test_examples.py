"""Each example does what it says. `examples/python` is the demo's, and test_demo.py runs it."""

import json
import re
import shlex
from pathlib import Path

from loopctl.testing import bash, tool
from tests.driver import Session
from tests.tools import needs

EXAMPLES = Path(__file__).parent.parent / "examples"


def replace(path, old, new):
    script = shlex.quote(f"s/{old}/{new}/")
    return bash(f"sed -i.old {script} {path} && rm {path}.old")


def test_the_index_lists_every_example_and_each_has_a_readme():
    names = {readme.parent.name for readme in EXAMPLES.glob("*/README.md")}
    index = (EXAMPLES / "README.md").read_text()
    assert names == {path.name for path in EXAMPLES.glob("[a-z]*/")}
    assert [name for name in names if f"]({name}/)" not in index] == []


@needs("node")
def test_a_monorepo_runs_only_the_checks_whose_paths_changed(box):
    box.copy(EXAMPLES / "monorepo")
    assert "Verdict: passed" in box.person("init", "--yes").out
    session, hint = Session(box), box.read("web/hint.mjs")
    web_only = session.turn({"web/hint.mjs": hint.replace("characters left", "left")})
    assert "block 1 of 8: web failed; api skipped" in web_only.told
    assert "the hint counts down" in web_only.reason and "web/hint.test.mjs" in web_only.reason
    limits = box.read("limits.json").replace("20", "30")
    both = session.stop({"web/hint.mjs": hint, "limits.json": limits})
    assert "[web]" in both.reason and "api/test_names.py" in both.reason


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
    session = Session(box)
    session.prompt("Add an orders table.")
    box.write({"migrations/002_orders.sql": "CREATE TABLE orders (id INTEGER);"})
    session.shell("rm -f dev.sqlite && python3 migrate.py")
    reason = session.finish().reason
    assert "forbidden" in reason and "No call matching" not in reason


def test_a_second_sessions_finding_fails_the_work_until_it_is_fixed(box, tmp_path):
    box.copy(EXAMPLES / "pair")
    writer, line = Session(box), "    return len(items) // size"
    pages = f"{box.read('pages.py')}\n\ndef count(items, size):\n{line}\n"
    writer.prompt("Add a page count.")
    assert "passed" in writer.stop({"pages.py": pages}).told

    claim = "A short last page is not counted."
    finding = {"kind": "bug", "path": "pages.py", "quote": line, "claim": claim}
    document = json.dumps({"findings": [finding | {"scenario": "count('abc', 2) gives 1."}]})
    (file := tmp_path / "findings.json").write_text(document)
    reviewer = Session(box, "reviewer")
    reviewer.env["LOOPCTL_ROLE"] = "reviewer"
    assert "loopctl review --dry-run" in reviewer.start().context
    reviewer.prompt("Review the last change.")
    request = box.loopctl("review", "--dry-run", env=reviewer.env).out
    assert line in request and "Add a page count." not in request
    box.loopctl("review", "--submit", str(file), env=reviewer.env)
    assert (reviewer.stop().output, writer.verdict) == ({}, "failed")

    assert claim in writer.prompt("Anything left?").context
    assert "changed nothing for the reviewer's findings" in writer.stop().told

    fixed = pages.replace("len(items) //", "(len(items) + size - 1) //")
    assert not writer.turn({"pages.py": fixed}).blocked
    assert (writer.verdict, box.model.reviewer.requests) == ("passed", [])


@needs("chromium")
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
