import json

import pytest

from loopctl.shell.disk import MAX_LENGTH
from loopctl.shell.scripts import Sources
from loopctl.shell.steps import follow, piped_test, steps
from loopctl.shell.taskfiles import Script

FILES = {
    "Makefile": "ARGS = -q\ntest: lint\n\t@pytest $(ARGS)\nlint:\n\truff check .\n"
    "tail:\n\tpytest | tail\n",
    "justfile": 'tool := "pytest"\n\ntest *a: lint\n  {{tool}} {{ a }}\n\nlint:\n  ruff check\n',
    "Taskfile.yml": "tasks:\n  test:\n    deps: [lint]\n    cmds: [go test]\n  lint: go vet\n",
    "tox.ini": "[tox]\nenvlist = py3,types\n[testenv]\ncommands = pytest {posargs:tests}\n"
    "[testenv:types]\ncommands = mypy\n[testenv:docs]\ncommands = sphinx-build\n",
    "noxfile.py": "@nox.session\ndef tests(session):\n    session.run('pytest', *session.posargs)",
    "composer.json": json.dumps({"scripts": {"test": ["@lint", "@php phpunit"], "lint": "phpcs"}}),
    "package.json": json.dumps(
        {"scripts": {"pretest": "tsc", "test": "jest", "loop": "yarn loop"}}
    ),
    "web/package.json": json.dumps({"name": "@a/web", "scripts": {"lint": "eslint --fix"}}),
    "scripts/a.py": "import os\n",
    "scripts/lint": "#!/usr/bin/env python\nimport os\n",
    "scripts/test": "#!/bin/sh -e\ncd web\nmocha\necho done\n",
}


def run(command):
    found = follow(Script(command), Sources(FILES.get, ["web"]))
    return [step for step in found if not step.followed]


@pytest.mark.parametrize(
    ("command", "texts", "certain"),
    [
        ("A=$B timeout -k 1 9 uv run --extra dev python3.12 -m pytest -q", ["pytest -q"], True),
        ("bundle exec rspec", ["rspec"], True),
        ("pytest $FLAGS", ["pytest $FLAGS"], False),
        ("bash -ec 'make test ARGS=-x'", ["ruff check .", "pytest -x"], True),
        ("make -j 2", ["ruff check .", "pytest -q"], False),
        ("make missing", ["make missing"], False),
        ("just test", ["ruff check", "pytest"], True),
        ("task test", ["go vet", "go test"], False),
        ("tox", ["pytest tests", "mypy"], False),
        ("tox run -e py312", ["pytest tests"], False),
        ("nox -s tests-3.12", ["pytest"], False),
        ("composer test", ["phpcs", "phpunit"], True),
        ("npm test -- --ci", ["tsc", "jest --ci"], True),
        ("pnpm vitest run", ["vitest run"], True),
        ("npm run lint --workspace web", ["eslint --fix"], False),
        ("pnpm --filter @a/web lint", ["eslint --fix"], False),
        ("yarn workspace @a/web lint", ["eslint --fix"], False),
        ("yarn workspace @a/web run lint", ["eslint --fix"], False),
        ("pnpm -w test", ["tsc", "jest"], False),
        ("concurrently 'mocha -b' npm:test", ["mocha -b", "tsc", "jest"], False),
        ("scripts/lint", ["lint"], True),
        ("turbo run lint", ["eslint --fix"], False),
        ("scripts/test", ["cd web", "mocha", "echo done"], True),
        ("yarn loop", ["yarn loop"], False),
        ("python scripts/a.py", ["a.py"], True),
    ],
)
def test_a_command_is_followed_to_what_it_runs(command, texts, certain):
    found = run(command)
    assert ([step.text for step in found], all(step.certain for step in found)) == (texts, certain)


@pytest.mark.parametrize(
    ("command", "piped"),
    [
        ("pytest -q 2>&1 | tail", "pytest -q"),
        ("make tail", "pytest"),
        ("npm test | cat", "jest"),
        ("set -o pipefail; pytest | tail", None),
        ("bash -o pipefail -c 'pytest | tail'", None),
        ("pytest | tail || true", None),
        ("ls | xargs pytest", None),
    ],
)
def test_a_pipe_that_would_hide_failing_tests(command, piped):
    step = piped_test(run(command))
    assert (step and step.text) == piped


def test_a_step_knows_how_it_was_reached():
    step = run("uv run scripts/test")[1]
    assert (step.cwd, step.trail, step.via) == ("web", ("scripts/test",), ("uv run",))
    assert (step.tool.language, step.job, step.place.masked) == ("javascript", "test", "")


def test_a_change_of_folder_ends_with_its_subshell():
    found = run("(cd a; x); y $(cd b); pushd c; x; popd; y; CDPATH= builtin cd d; x")
    assert [step.cwd for step in found if step.program in "xy"] == ["a", ".", "c", ".", "d"]
    assert run("(cd $A); npm test")[-1].certain and not run("cd $A; npm test")[-1].certain


TOX = """env_list = ["3.12", "types"]
env_run_base.commands = [["pytest", "-m", "not slow", {replace = "posargs", default = ["unit"]}]]
env.types.commands = [["mypy", "{posargs:src}"]]
env.all.commands = [{replace = "posargs", default = [["pytest"], ["ruff", "check"]], extend = true}]
env.docs.commands = [["sphinx-build", {replace = "env", name = "OUT"}]]
"""
LEGACY_TOX = "[tool.tox]\nlegacy_tox_ini = '''\n  [testenv]\n  commands = pytest\n'''"
PNPM = {
    "pnpm-workspace.yaml": "packages: [a]",
    "package.json": '{"scripts": {"test": "jest"}}',
    "a/package.json": '{"scripts": {"test": "mocha"}}',
}
NOX = "import nox\n\n@nox.session\ndef a(session):\n    session.run('mypy')\n"


@pytest.mark.parametrize(
    ("command", "files", "texts"),
    [
        ("tox -e all", {"tox.toml": TOX}, ["pytest", "ruff check"]),
        ("tox", {"tox.toml": TOX}, ["pytest -m not slow unit", "mypy src"]),
        ("tox -e types", {"pyproject.toml": f"[tool.tox]\n{TOX}"}, ["mypy src"]),
        ("tox -e docs", {"tox.toml": TOX}, ["sphinx-build ${unknown}"]),
        ("tox", {"pyproject.toml": LEGACY_TOX}, ["pytest"]),
        ("cd a && pnpm -w test", PNPM, ["cd a", "jest"]),
        ("cd a && pnpm --workspace-root run test", PNPM, ["cd a", "jest"]),
        ("cd a && pnpm test -w", PNPM, ["cd a", "mocha -w"]),
        ("nox", {"noxfile.py": NOX}, ["mypy"]),
        ("nox", {"noxfile.py": f"{NOX}("}, ["nox"]),
        ("rake", {"Rakefile": "RSpec::Core::RakeTask.new\ntask default: :spec"}, ["rspec"]),
        ("rake style", {"Rakefile": "RuboCop::RakeTask.new(:style) do |t|\nend"}, ["rubocop"]),
        ("sh a.sh", {"a.sh": "pytest #" + "-" * MAX_LENGTH}, ["?"]),
    ],
)
def test_each_form_of_a_task_file_is_read(command, files, texts):
    assert [step.text for step in steps(command, ".", files.get)] == texts
