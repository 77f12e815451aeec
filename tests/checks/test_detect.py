import json

import pytest

from loopctl.checks.detect import detect, focus_for

PYTEST = {"pytest.ini": "[pytest]\n"}
PROSE = {"README.md": "", "CHANGELOG.md": "", "docs/guide/a.md": ""}
TOOLS = "[tool.ruff]\n[tool.mypy]\nfiles = ['src']\n[tool.pytest.ini_options]\n"


@pytest.fixture
def found(tmp_path):
    def found(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return detect(tmp_path)

    return found


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({}, []),
        ({"pyproject.toml": TOOLS}, ["ruff check .", "mypy", "pytest -q"]),
        ({**PYTEST, "uv.lock": ""}, ["uv run pytest -q"]),
        ({**PYTEST, "poetry.lock": ""}, ["poetry run pytest -q"]),
        ({**PYTEST, ".venv/bin/pytest": ""}, [".venv/bin/pytest -q"]),
        (
            {"uv.lock": "", "pyproject.toml": "[project.optional-dependencies]\nt = ['pytest>=8']"},
            ["uv run --extra t pytest -q"],
        ),
        ({"pytest.ini": "[pytest]\naddopts = -ra -q\n"}, ["pytest"]),
        ({"test_a.py": "def test_a(): pass"}, ["pytest -q"]),
        ({"tests/test_a.py": "def test_a(): pass"}, ["python3 -m pytest -q"]),
        ({"test_a.py": "import unittest"}, ["python3 -m unittest"]),
        ({"tests/test_a.py": "import unittest"}, ["python3 -m unittest discover -s tests"]),
        (
            {"ruff.toml": "fix = true\n[format]\n"},
            ["ruff format --check .", "ruff check --no-fix ."],
        ),
        ({"mypy.ini": "[mypy]\n", "src/a.py": ""}, ["mypy src"]),
        (
            package(test="jest", lint="eslint .", typecheck="tsc --noEmit", build="tsc"),
            ["npm run lint", "npm run typecheck", "npm test"],
        ),
        ({**package(test="vitest"), "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({**package(test="jest --watchAll=false"), "yarn.lock": ""}, ["yarn test"]),
        (package(test='echo "Error: no test specified" && exit 1'), []),
        (package(test="jest --watch", **{"test:ci": "jest"}), ["npm run test:ci"]),
        (package(lint="eslint --fix .", typecheck="tsc -w", test="jest -u"), []),
        (package(lint="run-s lint:*", **{"lint:style": "prettier --write ."}), []),
        ({"Cargo.toml": "[package]"}, ["cargo test --no-fail-fast"]),
        (
            {"Cargo.toml": "[workspace]", "clippy.toml": ""},
            ["cargo clippy --workspace", "cargo test --workspace --no-fail-fast"],
        ),
        ({"go.mod": "module a"}, ["go vet ./...", "go test ./..."]),
        ({"Makefile": "check:\n\t./run\nlint:\n\tshellcheck run\n"}, ["make lint", "make check"]),
        ({"Makefile": "lint: fmt\nfmt:\n\tblack .\n"}, []),
        ({**PYTEST, "Makefile": "P = pytest\ntest:\n\t$(P) -v\n"}, ["pytest -q"]),
        ({**PYTEST, "Makefile": "test:\n\t./smoke.sh\n"}, ["pytest -q", "make test"]),
    ],
)
def test_a_projects_own_checks_are_found_cheapest_first(found, files, commands):
    assert [check.run for check in found(files)] == commands
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    assert [check.run for check in found(saved)] == commands


def test_names_stay_apart_in_a_project_of_several_languages(found):
    names = [check.name for check in found({**PYTEST, **package(test="jest"), "go.mod": ""})]
    assert names == ["lint", "python-tests", "node-tests", "go-tests"]


@pytest.mark.parametrize(
    "content",
    [
        b"\xff\xfe\x00",
        b"[",
        b"[]",
        b'{"scripts": [1]}',
        b'{"scripts": {"test": 1}}',
        b"project = 1\ndependency-groups = 2",
    ],
)
def test_broken_project_files_hide_no_other_check(found, content):
    files = dict.fromkeys(("pyproject.toml", "package.json", "Makefile", "setup.cfg"), content)
    assert [check.run for check in found({**files, **PYTEST, "uv.lock": ""})] == [
        "uv run pytest -q"
    ]


def test_prose_that_nothing_reads_is_left_out(found):
    (check,) = found(
        {**PYTEST, **PROSE, "a.py": "# see README.md", "setup.py": "open('README.md')"}
    )
    assert check.paths == ("**", "!/CHANGELOG.md", "!/README.md", "!/docs/**/*.md")


@pytest.mark.parametrize(
    ("files", "left_out"),
    [
        ({"test_a.py": "open(ROOT / 'README.md')"}, ["!/CHANGELOG.md", "!/docs/**/*.md"]),
        (
            {"src/lib.rs": '#![doc = include_str!("../README.md")]'},
            ["!/CHANGELOG.md", "!/docs/**/*.md"],
        ),
        ({"a.go": "//go:embed docs/guide README.md"}, ["!/CHANGELOG.md"]),
        ({"test_a.py": "ROOT.glob('*.md')"}, []),
        ({"tox.ini": "[pytest]\naddopts = --doctest-glob=*.md"}, []),
    ],
)
def test_prose_that_a_check_reads_stays_in(found, files, left_out):
    assert list(found({**PYTEST, **PROSE, **files})[-1].paths[1:]) == left_out


def test_a_formatter_or_an_unknown_script_may_read_any_file(found):
    lint, tests = found({**PROSE, **package(lint="prettier --check .", test="jest")})
    assert lint.paths == ()
    assert "!/README.md" in tests.paths


def test_a_script_that_ends_in_a_runner_can_be_focused(found):
    (check,) = found(package(test="vitest run"))
    assert check.focus == "npm run test -- --testNamePattern={pattern} {files}"


@pytest.mark.parametrize(
    ("command", "template"),
    [
        ("uv run pytest -q tests -m 'not slow'", "uv run pytest -q -m 'not slow' {ids}"),
        ("ruff check . && cd api && A='b c' pytest", "cd api && A='b c' pytest {ids}"),
        ("npx jest src", "npx jest --testNamePattern={pattern} --runTestsByPath {files}"),
        ("go test -race -tags db ./...", "go test -race -tags db -run {pattern} {packages}"),
        ("cargo test -p a -- --nocapture", "cargo test -p a -- --nocapture --exact {ids}"),
        ("python -m unittest discover -s tests", None),
        ("pytest $ARGS", None),
        ("pytest | tee log", None),
        ("make test", None),
        ("ruff check .", None),
    ],
)
def test_a_given_command_keeps_its_options_when_focused(command, template):
    assert focus_for(command) == template
