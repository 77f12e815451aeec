"""What `doctor` and `init` see in a policy's commands without a run."""

import json
import subprocess

import pytest

from loopctl.actions.init import HEADER
from loopctl.doctor import pitfalls, prover
from loopctl.policy_file import OLD_HEADER, parse
from loopctl.workspace.repo import at
from tests.tools import require

MAKEFILE = "test: db\n\tpytest\ndb:\n\trm -f db.sqlite3\n\tredis-cli flushall\n"


def warnings(box, run, header="", more=""):
    text = f"{header}\n[checks.tests]\nrun = {json.dumps(run)}\n{more}"
    notes = pitfalls.warnings(at(str(box.repo)), parse(text), text)
    return "\n".join(f"{note.text} {note.remedy}" for note in notes)


def test_the_doubtful_steps_that_an_earlier_init_took_are_named(box):
    box.write({"Makefile": MAKEFILE})
    said = warnings(box, "make test", OLD_HEADER)
    assert "deletes or overwrites files: `rm -f db.sqlite3`" in said and "`redis-cli" in said
    assert "`mypy --version` cannot fail" in warnings(box, "mypy --version", OLD_HEADER)
    assert not warnings(box, "make test", HEADER) and not warnings(box, "./their-own")


@pytest.mark.parametrize(
    "line", ['paths = ["**", "!/README.md"]  # all but prose', 'paths = ["/api/**", "/uv.lock"]']
)
def test_the_paths_that_an_earlier_init_guessed_are_ignored_and_named(box, line):
    def paths(header, line):
        return parse(f'{header}\n[checks.a]\nrun = "true"\n{line}\n').checks[0].paths

    assert not paths(OLD_HEADER, line) and line in warnings(box, "true", OLD_HEADER, line)
    assert paths("", line) and paths(OLD_HEADER, f"{line}  # mine")


def test_a_missing_sandbox_is_a_fault_only_for_the_prover():
    on, off = (parse(f"[review]\nprove = {value}").review for value in ("true", "false"))
    notes = [prover(review, {"PATH": "/nowhere"}) for review in (on, off)]
    assert [note.level for note in notes] == ["fault", "ok"]
    assert all("bubblewrap" in note.text for note in notes)


JS = "require('fs').writeFileSync(__dirname + '/ran', ''); globalThis.it?.('a', () => {})"
PY = "open(__file__[:-9] + 'ran', 'w').close()\ndef test_a(): pass"
VITEST = "export default {test: {exclude: ['.claude/**']}}"
JEST = "module.exports = {modulePathIgnorePatterns: ['<rootDir>/.claude/']}"


@pytest.mark.parametrize(
    ("run", "files"),
    [
        ("vitest run --globals", {}),
        ("vitest run --globals", {"vitest.config.mjs": VITEST}),
        ("jest", {}),
        ("jest", {"jest.config.js": JEST}),
        ("mocha --recursive", {}),
        ("mocha --recursive .", {}),
        ("mocha --recursive . --ignore '.claude/**'", {}),
        ("node --test", {}),
        ("node --test test/*.test.js", {}),
        ("pytest", {}),
        ("pytest", {"pytest.ini": "[pytest]\nnorecursedirs = build"}),
        ("pytest", {"pytest.ini": "[pytest]\nnorecursedirs = build .*"}),
    ],
)
def test_a_runner_is_said_to_collect_other_worktrees_just_where_it_does(box, run, files):
    require(run.split()[0])
    theirs = ".claude/worktrees/other/test"
    tests = {"test/a.test.js": JS, f"{theirs}/a.test.js": JS, f"{theirs}/test_b.py": PY}
    box.write(
        {"package.json": "{}", ".gitignore": ".claude/", "test/test_a.py": PY} | tests | files
    )
    box.run("sh", "-c", run, env={"PYTEST_ADDOPTS": f"{box.env['PYTEST_ADDOPTS']} --collect-only"})
    assert (box.repo / "test/ran").exists()
    collected = (box.repo / theirs / "ran").exists()
    if run == "node --test":  # Node 22 and later do not, but the project may be run on any
        collected |= (
            subprocess.getoutput("node -p 'parseInt(process.versions.node) > 20'") == "true"
        )
    assert ("worktrees" in warnings(box, run)) == collected


@pytest.mark.parametrize(
    ("more", "report"),
    [
        ('junit = "out.xml"', "out.xml"),
        ('cwd = "api"\ncoverage = "lcov.info"', "api/lcov.info"),
        ('junit = "build/out.xml"', None),
        ('junit = "/tmp/out.xml"', None),
        ('junit = "../out.xml"', None),
    ],
)
def test_a_report_that_git_would_see_is_named(box, more, report):
    box.write({".gitignore": "build/\n"})
    wanted = f'Check "tests" writes {report}. Add it to .gitignore.' if report else ""
    assert warnings(box, "true", more=more) == wanted
