import json

import pytest

from loopctl.checks.waivers import ends_with_runner

MAKEFILE = """\
PYTEST := uv run pytest
.PHONY: test lint
test: lint  # the usual
\t@echo testing
\t$(PYTEST) \\
\t  -q
lint:
\truff check .
more: test
\t./integration.sh
all: lint test
loop: loop
"""
SCRIPTS = {
    "test": "npm run lint && jest",
    "lint": "eslint .",
    "both": "jest && tsc",
    "covered": "jest",
    "postcovered": "node coverage.js",
    "loop": "npm run loop",
}


@pytest.fixture
def root(project):
    package = json.dumps({"scripts": SCRIPTS})
    web = json.dumps({"scripts": {"test": "vitest run"}})
    included = "include other.mk\ntest:\n\tpytest\n"
    return str(
        project(
            {
                "Makefile": MAKEFILE,
                "package.json": package,
                "web/package.json": web,
                "c/Makefile": included,
            }
        )
    )


@pytest.mark.parametrize(
    ("command", "tool"),
    [
        ("pytest", "pytest"),
        ("pytest -k 'a or b' 2>&1", "pytest"),
        ("ruff check . && uv run --group tests pytest -q", "pytest"),
        ("PYTHONPATH=$PWD .venv/bin/python -m pytest", "pytest"),
        ("python3 -m unittest discover -s tests", "unittest"),
        ("go vet ./... && go test ./...", "go"),
        ("cargo clippy\ncargo test --no-fail-fast\n", "cargo"),
        ("npm test", "jest"),
        ("yarn jest", "jest"),
        ("cd web && pnpm run test", "vitest"),
        ("make test", "pytest"),
        ("make -s all", "pytest"),
        ("pytest --junitxml=r.xml", "junit"),
    ],
)
def test_the_runner_is_the_last_step(root, command, tool):
    assert ends_with_runner(command, root, tool)


@pytest.mark.parametrize(
    ("command", "tool"),
    [
        ("pytest && mypy .", "pytest"),
        ("pytest -k a#b && mypy .", "pytest"),
        ("pytest\nmypy .", "pytest"),
        ("pytest | tee x", "pytest"),
        ("pytest || exit 1", "pytest"),
        ("pytest unit && pytest integration", "pytest"),
        ("./unit.sh && pytest", "pytest"),
        ("echo pytest", "pytest"),
        ("tox", "pytest"),
        ("pytest 'unclosed", "pytest"),
        ("", "pytest"),
        ("pytest -x --junitxml=r.xml", "junit"),
        ("python -m unittest -f", "unittest"),
        ("go test -failfast ./...", "go"),
        ("GOFLAGS=-failfast go test ./...", "go"),
        ("go test $FLAGS ./...", "go"),
        ("npm test", "eslint"),
        ("npm test --workspaces", "jest"),
        ("npm run both", "jest"),
        ("npm run covered", "jest"),
        ("npm run loop", "jest"),
        ("make test", "ruff"),
        ("make more", "pytest"),
        ("make loop", "pytest"),
        ("make -j2 all", "pytest"),
        ("cd c && make test", "pytest"),
    ],
)
def test_a_later_step_or_a_doubt_means_no(root, command, tool):
    assert not ends_with_runner(command, root, tool)
