"""Which changes to a policy may loosen the gate."""

import tomllib
from itertools import product

import pytest

from loopctl import policy_file
from loopctl.actions.check_base.changes import LOOSENS, compare
from loopctl.policy_file import PolicyFile, globs

TABLES = {
    "checks": policy_file.CheckTable,
    "loop": policy_file.LoopTable,
    "review": policy_file.ReviewTable,
    "rules": policy_file.RuleTable,
    "setup": policy_file.SetupTable,
}
# A key's stricter value and its looser one. None leaves it out.
ORDERED = [
    ("checks", "paths", None, ["src/"]),
    ("checks", "paths", ["lib/", "src/"], ["src/"]),
    ("checks", "paths", ["!docs/"], ["!docs/", "!src/"]),
    ("checks", "timeout", 60, None),
    ("checks", "known_failures", ["a"], ["b", "a"]),
    ("checks", "fix", None, "ruff format"),
    ("checks", "reruns", None, 1),
    ("checks", "needs", None, "pg_isready"),
    ("checks", "coverage", None, False),
    ("checks", "coverage", "lcov.info", None),
    ("checks", "ci_only", None, True),
    ("loop", "max_blocks", None, 1),
    ("loop", "ask_first", None, False),
    ("loop", "block_on", ["unrun"], None),
    ("loop", "ignore", None, ["*.py"]),
    ("review", "criteria", ["a", "b"], ["b"]),
    ("review", "timeout", None, 1),
    ("review", "ignore", ["*.lock"], ["*.{lock,py}"]),
    ("review", "refute", False, None),
    ("review", "max_rounds", None, 1),
    ("review", "criteria_files", ["REVIEW.md"], None),
    ("review", "prove", True, None),
    ("review", "prove_steps", None, 5),
    ("review", "prove_timeout", None, 60),
    ("setup", "inputs", ["uv.lock", "pyproject.toml"], ["uv.lock"]),
    ("setup", "timeout", 60, 6000),
    ("rules", "when", None, ["db/"]),
    ("rules", "require", ["Read", "Grep", "Edit"], ["Read", "Edit"]),
    ("rules", "forbid", ["Read", "Edit"], ["Edit"]),
]
EITHER_WAY = [
    ("checks", "run", "pytest", "true"),
    ("checks", "cwd", None, "api"),
    ("checks", "env", None, {"PYTEST_ADDOPTS": "-k none"}),
    ("checks", "junit", None, "out.xml"),  # it names the failures that waivers are matched with
    ("checks", "paths", ["!docs/"], ["src/", "!tmp/"]),
    ("review", "backend", None, "api"),
    ("review", "provider", None, "vertex"),
    ("review", "model", None, "small"),
    ("review", "request", None, True),  # prompts are a criterion, and can also excuse a flag
    ("review", "prove_reads", None, ["/opt/data"]),  # a proof may not run, or may see more
    ("setup", "run", "uv sync", "true"),
    ("rules", "require", ["Read", "Edit"], ["Edit", "Read"]),
]
NEITHER_WAY = [
    ("checks", "focus", None, "pytest {ids}"),
    ("checks", "paths", ["a/", "b/"], ["b/", "a/"]),
    ("checks", "exclusive", None, True),
    ("loop", "fresh_after", None, 9),
    ("loop", "jobs", None, 4),
]


def settings(kind, key, value):
    table = {} if value is None else {key: value}
    named = {"checks": {"a": {"run": "x"} | table}, "rules": {"a": table}}
    named["setup"] = {"run": "x", "inputs": ["x"]} | table
    return PolicyFile.model_validate({kind: named.get(kind, table)}).model_dump()


def loosens(kind, key, old, new):
    [change] = compare(settings(kind, key, old), settings(kind, key, new))
    assert f"`{key}`" in change.words
    return change.may_loosen


def test_every_key_has_a_case_here():
    assert TABLES.keys() == LOOSENS.keys()
    assert PolicyFile.model_fields.keys() == {*TABLES, "requires"}
    cases = ORDERED + EITHER_WAY + NEITHER_WAY
    for kind, table in TABLES.items():
        keys = table.model_fields.keys()
        assert keys >= LOOSENS[kind].keys()
        assert keys == {key for each, key, *_ in cases if each == kind}


@pytest.mark.parametrize(
    ("cases", "expected"),
    [(ORDERED, (True, False)), (EITHER_WAY, (True, True)), (NEITHER_WAY, (False, False))],
)
def test_each_key_loosens_in_its_own_direction(cases, expected):
    for kind, key, one, other in cases:
        assert (loosens(kind, key, one, other), loosens(kind, key, other, one)) == expected, key


def test_patterns_that_lose_a_path_are_never_called_harmless():
    patterns, paths = ["a/", "*.py", "!a/", "!*.py"], ["a/x.py", "a/x", "x.py", "x"]
    lists = [list(each) for size in (1, 2, 3) for each in product(patterns, repeat=size)]
    matched = [(each, globs(each).select(paths)) for each in lists]
    for (old, before), (new, after) in product(matched, repeat=2):
        assert before <= after or LOOSENS["checks"]["paths"](old, new), (old, new)


def test_the_words_name_what_changed():
    old = '[checks.a]\nrun = "x"\n[checks.b]\nrun = "y"\nenv = {A = "1"}\n[review]'
    new = 'requires = ">=0.2"\n[checks.c]\nrun = "x"\n[checks.b]\nrun = "y"\nenv = {A = "2"}'
    both = (PolicyFile.model_validate(tomllib.loads(text)).model_dump() for text in (old, new))
    assert [(change.words, change.may_loosen) for change in compare(*both)] == [
        ("In `[checks.b]`, `env` gains `A=2` and loses `A=1`.", True),
        ("`[checks.a]` is renamed to `[checks.c]`.", False),
        ("`[review]` is removed.", True),
        ("`requires` was not set and is now `>=0.2`.", False),
    ]
