"""The workflows that people copy, and action.yml, before the tools that can judge them offline."""

import re

import pytest
import yaml

from loopctl.doctor.workflows import warnings
from tests.github.steps import ACTION, ROOT
from tests.tools import needs

WORKFLOWS = sorted((ROOT / "examples/github").glob("*.yml"))
GITLAB = ROOT / "examples/gitlab/.gitlab-ci.yml"


@pytest.fixture
def copied(box):
    """The examples where a user would put them."""
    box.write({f".github/workflows/{path.name}": path.read_text() for path in WORKFLOWS})
    box.write({path.name: path.read_text() for path in (GITLAB, ROOT / "action.yml")})
    return box


@pytest.mark.parametrize(
    ("schema", "files"),
    [
        ("github-workflows", WORKFLOWS),
        ("github-actions", [ROOT / "action.yml"]),
        ("gitlab-ci", [GITLAB]),
    ],
)
def test_they_fit_their_schemas(schema, files):
    from check_jsonschema import main

    with pytest.raises(SystemExit, match=r"^0$"):
        main(["--builtin-schema", f"vendor.{schema}", *map(str, files)])


def test_zizmor_finds_nothing(copied):
    done = copied.run("zizmor", "--offline", "--strict-collection", ".")
    assert done.code == 0, done.out + done.err


@needs("actionlint")
def test_actionlint_finds_nothing(copied):
    # As a local action, ours is read too, and the examples' inputs are held to it.
    for path in (copied.repo / ".github/workflows").iterdir():
        path.write_text(re.sub(r"uses: OWNER/loopctl@0+", "uses: ./", path.read_text()))
    done = copied.run("actionlint")
    assert done.code == 0, done.out + done.err


def test_they_fall_into_none_of_the_traps(copied):
    assert list(warnings(copied.repo)) == []


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_each_job_has_its_own_permissions_a_timeout_and_a_turn_limit_for_a_model(path):
    workflow = yaml.safe_load(path.read_text())
    assert workflow["permissions"] == {}
    for job in workflow["jobs"].values():
        assert job["permissions"].get("contents", "read") == "read"
        if "uses" in job:  # its limits are those of the workflow that it calls
            continue
        assert job["timeout-minutes"]
        assert ("ANTHROPIC_API_KEY" in str(job)) == ("--max-turns" in str(job))


def test_the_required_job_runs_on_every_review_and_change_of_base():
    workflow = yaml.load((ROOT / "examples/github/gate.yml").read_text(), yaml.BaseLoader)
    assert {"pull_request", "pull_request_review", "merge_group"} == workflow["on"].keys()
    types = workflow["on"]["pull_request"]["types"]
    assert types == ["opened", "synchronize", "reopened", "edited"]
    assert "if" not in workflow["jobs"]["gate"]


def test_the_docs_list_every_input_and_output():
    section = (ROOT / "docs/ci.md").read_text().partition("## The GitHub Action")[2]
    named = re.findall(r"`([\w-]+)`", section.partition("\n#")[0])
    assert {*ACTION["inputs"], *ACTION["outputs"]} <= set(named)
