import pytest

from loopctl.checks import likely
from loopctl.checks.select import Files
from loopctl.core.policy import Check
from loopctl.workspace.repo import at

UNIT, SLOW, DOCS = "tests/unit/test_cart.py", "tests/slow/test_cart.py", "docs/test_cart.py"
FOCUS = "pytest {ids}"
CASES = {
    "all that are named after it": ("pytest -q", FOCUS, {}, [DOCS, SLOW, UNIT]),
    "a folder": ("pytest --cov src tests/unit", FOCUS, {}, [UNIT]),
    "behind make": ("make test", FOCUS, {"Makefile": "test:\n\tpytest tests/unit\n"}, [UNIT]),
    "--ignore": ("pytest tests --ignore tests/slow", FOCUS, {}, [UNIT]),
    "testpaths": ("pytest", FOCUS, {"pytest.ini": "[pytest]\ntestpaths = tests\n"}, [SLOW, UNIT]),
    "addopts": (
        "pytest tests",
        FOCUS,
        {"tox.ini": "[pytest]\naddopts = --ignore=tests/slow\n"},
        [UNIT],
    ),
    "norecursedirs": (
        "pytest tests",
        FOCUS,
        {"pytest.ini": "[pytest]\nnorecursedirs = slow\n"},
        [UNIT],
    ),
    "a conftest": (
        "pytest tests",
        FOCUS,
        {"tests/slow/conftest.py": "collect_ignore = []"},
        [UNIT],
    ),
    "a marker that focus lacks": ("pytest -m fast tests/unit", FOCUS, {}, []),
    "a marker that it has": ("pytest -m fast tests/unit", "pytest -m fast {ids}", {}, [UNIT]),
    "other settings": ("pytest -c ci.ini", "pytest -c ci.ini {ids}", {}, []),
    "an unknown script": ("./run-tests", FOCUS, {}, []),
}


@pytest.mark.parametrize(("run", "focus", "more", "expected"), CASES.values(), ids=CASES)
def test_only_files_that_run_itself_selects_are_tried(box, run, focus, more, expected):
    box.commit(
        dict.fromkeys(["src/cart.py", UNIT, SLOW, DOCS, "tests/unit/test_tax.py"], "") | more
    )
    box.commit({"src/cart.py": "X = 1\n"})
    command = likely.command(
        Check("t", run, focus=focus), Files(at(str(box.repo)), "HEAD~", "HEAD")
    )
    assert [word for word in (command or "").split() if word.endswith(".py")] == expected


def test_a_folder_of_tests_that_is_named_after_the_file_is_tried(box):
    inside = "tests/test_cart/test_totals.py"
    box.commit(dict.fromkeys(["src/cart.py", inside, "tests/test_tax/test_totals.py"], ""))
    box.commit({"src/cart.py": "X = 1\n"})
    files = Files(at(str(box.repo)), "HEAD~", "HEAD")
    assert likely.command(Check("t", "pytest", focus=FOCUS), files) == f"pytest {inside}"
