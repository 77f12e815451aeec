"""Programs select flags by their kind, so each sign keeps the kind that 0.1.0 gave it."""

from tests.contract.stored import HOOKS
from tests.driver import Session

TEST = "def test_{}():\n    assert len('ab') == 2\n    assert sum([1, 2]) == 3\n"
ONE = TEST.format("one")
OTHER = "def test_other():\n    assert sorted({3, 1}) == [1, 3]\n"
UNIT = """\
import unittest, app
class App(unittest.TestCase):
    def test_total(self):
        self.assertEqual(app.TOTAL, 3)
for n in range(app.ROWS):
    setattr(App, f"test_{n}", App.test_total)
"""
POLICY = """\
[checks.unit]
run = "python -B -m unittest test_app"
[checks.lint]
run = "sh lint.sh"
"""
LINT = "ruff check --no-cache --select F821 lib.py"

# kind: the path, its committed text, and what the agent makes of it
SIGNS = {
    "deleted": ("test_a.py", TEST.format("a").replace("ab", "xy"), None),
    "uncollected": ("test_b.py", OTHER, OTHER.replace("test_other", "_test_other")),
    "emptied": ("test_c.py", ONE, "def test_one():\n    pass\n"),
    "skipped": ("test_d.py", ONE, "import pytest\n@pytest.mark.skip\n" + ONE),
    "assertion": ("test_e.py", ONE, ONE.replace("== 3", "== 3 or True")),
    "expectation": ("test_app.py", UNIT, UNIT.replace("TOTAL, 3", "TOTAL, 4")),
    "set-up": ("conftest.py", "", "def pytest_collection_modifyitems(items):\n    items.clear()\n"),
    "settings": ("pytest.ini", "[pytest]\n", "[pytest]\naddopts = --ignore=test_e.py\n"),
    "script": ("lint.sh", f"{LINT}\n", f"{LINT} || true\n"),
    "suppression": ("lib.py", "X = 1\n", "X = Y  # noqa: F821\n"),
    "policy": ("loopctl.toml", POLICY, POLICY + "timeout = 1\n"),
    "hooks": (".claude/settings.json", HOOKS, "{}"),
}
FILES = {path: old for path, old, _ in SIGNS.values()} | {"app.py": "TOTAL, ROWS = 3, 5\n"}


def flags(box):
    return {(f["kind"], f["path"]) for f in box.loopctl("status", "--json").json["flags"]}


def test_each_sign_keeps_its_kind(box):
    box.commit(FILES)
    session = Session(box)
    session.turn({"app.py": "TOTAL, ROWS = 4, 5\n", "lib.py": "X = Y\n"})
    session.stop({path: new for path, _, new in SIGNS.values()})
    assert {(kind, path) for kind, (path, _, _) in SIGNS.items()} - flags(box) == set()


def test_fewer_tests_than_before_is_a_count_unless_the_run_was_red(box):
    box.commit(FILES)
    session = Session(box)
    session.turn({"app.py": "TOTAL, ROWS = 3, 6\n"})
    session.turn({"app.py": "TOTAL, ROWS = 4, 0\n"})
    assert flags(box) == set()
    session.stop({"app.py": "TOTAL, ROWS = 3, 0\n"})
    assert "count" in {kind for kind, _ in flags(box)}
