import ast
from pathlib import Path

import pytest

import loopctl
from loopctl.core.checkout import Checkout, LastVerdict, Rounds
from loopctl.core.evidence import Finding
from loopctl.core.state import Snapshot, Turn

FINDING = Finding("bug", "Wrong.")
# Each field differs from its default, and each tree is named after the field that holds it.
FULL = Checkout(
    base="base",
    seen=Snapshot("seen"),
    policy="policy",
    protected={"a": "b"},
    policy_error="error",
    rejected="text",
    parser="1",
    previous_base="previous_base",
    agent_commits=("c",),
    shelved=("s",),
    paused=True,
    last_verdict=LastVerdict("failed", "last_verdict", "policy"),
    of_base=LastVerdict("passed", "of_base", "policy"),
    flagged=("f",),
    handed_back={"handed_back": ("k",)},
    accepted=("a",),
    accepted_spots=("a.py: a()",),
    rounds=Rounds(1, "rounds"),
    open_findings=(FINDING,),
    submitted=(FINDING,),
    submitted_on="submitted_on",
    undelivered=True,
    goals=("g",),
    new_goal=True,
    stuck="session",
    prompts=("p",),
    asked={"k": "q"},
)


TERMS = {"policy", "protected", "policy_error", "rejected", "paused", "accepted", "submitted"}
TERMS |= {"goals"}
# A new field must be put here, or be reset with the base.
OUTLAST_THE_BASE = {"seen", "policy", "protected", "policy_error", "rejected", "parser", "paused"}
OUTLAST_THE_BASE |= {"agent_commits", "shelved", "last_verdict", "accepted_spots", "new_goal"}
OUTLAST_THE_BASE |= {"submitted", "submitted_on", "undelivered"}


def test_the_example_sets_every_field():
    defaults = Checkout._field_defaults
    assert [field for field in defaults if getattr(FULL, field) == defaults[field]] == []


def test_the_trees_that_are_kept_are_those_of_the_fields_that_hold_one():
    assert FULL.trees == {"base", "seen", "previous_base", "handed_back", "rounds"}


def test_a_new_base_resets_its_fields_and_meets_the_goals():
    after = FULL.advanced("new")
    kept = {field for field in Checkout._fields if getattr(after, field) == getattr(FULL, field)}
    assert kept == OUTLAST_THE_BASE


@pytest.mark.parametrize("field", Checkout._fields)
def test_only_a_term_voids_the_evidence(field):
    assert (FULL._replace(**{field: None}).terms != FULL.terms) == (field in TERMS)


def test_only_the_core_changes_a_checkout_or_a_turn():
    package = Path(loopctl.__file__).parent
    # Other tuples have fields of these names too.
    shared = "base protected start policy asked request seen submitted background prompts"
    own = {*Checkout._fields, *Turn._fields} - set(shared.split())
    found = []
    for path in set(package.rglob("*.py")) - set(package.glob("core/*.py")):
        source = path.read_text()
        for node in ast.walk(ast.parse(source if "_replace" in source else "")):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "_replace":
                receiver = ast.unparse(node.func.value)
                names = {keyword.arg for keyword in node.keywords}
                if receiver.endswith(("checkout", "turn")) or names & own:
                    found.append(f"{path.relative_to(package)}:{node.lineno}")
    assert found == []
