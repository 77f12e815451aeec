import pytest

from loopctl.checks.detect import focus_for, given
from tests.checks.detect.projects import commands as runs
from tests.checks.detect.projects import detection, package, workflow

PYTEST = {"pytest.ini": "[pytest]\n"}
TOOLS = "[tool.ruff]\n[tool.mypy]\nfiles = ['src']\n[tool.pytest.ini_options]\n"


def found(files):
    return detection(files).checks


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({}, []),
        ({"pyproject.toml": TOOLS}, ["ruff check .", "mypy", "pytest -q"]),
        ({**PYTEST, "uv.lock": ""}, ["uv run pytest -q"]),
        ({**PYTEST, "poetry.lock": ""}, ["poetry run pytest -q"]),
        ({**PYTEST, "pdm.lock": ""}, ["pdm run pytest -q"]),
        ({"uv.lock": "", "pyproject.toml": "dependency-groups.dev = ['mypy']"}, ["uv run mypy ."]),
        ({"test-a/test_a.py": "import unittest"}, ["python3 -m unittest discover -s test-a"]),
        ({"a_test.py": "import unittest"}, ["python3 -m unittest discover -p '*_test.py'"]),
        (
            {"tests/a_test.py": "import unittest"},
            ["python3 -m unittest discover -s tests -p '*_test.py'"],
        ),
        ({"package.json": '{"packageManager": "bun@1"}', "a.test.ts": ""}, ["bun test"]),
        (
            {
                ".pre-commit-config.yaml": "repos: [{hooks: [{id: mypy, stages: [manual]}]}]",
                "a.py": "",
            },
            [],
        ),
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
        (package(lint="eslint --fix ."), ["npx --no-install eslint ."]),
        (package(typecheck="tsc --noEmit -w"), ["npx --no-install tsc --noEmit"]),
        (package(test="vitest --watch"), ["npx --no-install vitest run"]),
        (package(test="node test.js", prepublish="npm publish"), ["npm test"]),
        (package(test="node test.js && npm publish"), []),
        ({**package(test="bun test"), "bun.lock": ""}, ["bun run test"]),
        (
            package(lint="run-s lint:*", **{"lint:style": "prettier --write ."}),
            ["npx --no-install prettier --check ."],
        ),
        ({"Cargo.toml": "[package]"}, ["cargo test --no-fail-fast"]),
        (
            {"Cargo.toml": "[workspace]", "clippy.toml": ""},
            ["cargo clippy --workspace", "cargo test --workspace --no-fail-fast"],
        ),
        ({"go.mod": "module a"}, ["go vet ./...", "go test ./..."]),
        ({"Makefile": "check:\n\tbats t\nlint:\n\tshellcheck run\n"}, ["make lint", "make check"]),
        ({"Makefile": "lint: fmt\nfmt:\n\tblack .\n"}, ["black --check ."]),
        ({**PYTEST, "Makefile": "P = pytest\ntest:\n\t$(P) -v\n"}, ["make test"]),
        ({**PYTEST, "Makefile": "test:\n\t./smoke.sh\n"}, ["pytest -q"]),
        ({**PYTEST, "Makefile": "test: deploy\n\tpytest a\ndeploy:\n\tscp a b:\n"}, ["pytest a"]),
        ({"justfile": "test:\n  cargo test\n", "Cargo.toml": ""}, ["just test"]),
        ({"Taskfile.yml": "tasks:\n  lint: shellcheck a\n"}, ["task lint"]),
        ({"tox.ini": "[testenv]\ncommands = pytest unit {posargs}\n"}, ["pytest unit"]),
        ({"manage.py": "", "shop/tests.py": "TestCase"}, ["python3 manage.py test --noinput"]),
        ({"manage.py": "", "requirements.txt": "pytest-django==4"}, ["pytest -q"]),
        ({"pom.xml": "<modules></modules>", "mvnw": "", "a/pom.xml": ""}, ["./mvnw -B test"]),
        ({"build.gradle.kts": "", "gradlew": ""}, ["./gradlew check"]),
        ({"A.sln": "A.Tests", "src/A/A.csproj": ""}, ["dotnet test"]),
        (
            {"Gemfile": "", ".rspec": "", ".rubocop.yml": ""},
            ["bundle exec rubocop", "bundle exec rspec"],
        ),
        (
            {"Gemfile": "", "Rakefile": "Rake::TestTask.new(:test)\ntask default: [:test]\n"},
            ["bundle exec rake test"],
        ),
        (
            {"composer.json": '{"scripts": {"test": "phpunit"}}', "phpstan.neon": ""},
            ["vendor/bin/phpstan analyse --no-progress", "composer test"],
        ),
    ],
)
def test_a_projects_own_checks_are_found_cheapest_first(files, commands):
    assert runs(files) == commands


def test_names_stay_apart_in_a_project_of_several_languages():
    names = [check.name for check in found({**PYTEST, **package(test="jest"), "go.mod": ""})]
    assert names == ["lint", "node-tests", "python-tests", "go-tests"]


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
def test_broken_project_files_hide_no_other_check(content):
    files = dict.fromkeys(("pyproject.toml", "package.json", "Makefile", "setup.cfg"), content)
    assert [check.run for check in found({**files, **PYTEST, "uv.lock": ""})] == [
        "uv run pytest -q"
    ]


def test_a_check_is_named_after_what_it_does():
    files = package(lint="eslint . && tsc --noEmit") | workflow("npm run lint", "mypy", "pyright")
    assert [check.name for check in found(files)] == ["lint", "mypy-types", "pyright-types"]
    named = given(["tsc", "eslint tsconfig.js", "eslint test", "./run-tests", "./x"], {}.get)
    assert [check.name for check in named.checks] == ["types", "lint", "lint-2", "tests", "check"]


def test_a_script_that_ends_in_a_runner_can_be_focused():
    (check,) = found(package(test="vitest run"))
    assert check.focus == "npm test -- --testNamePattern={pattern} {files}"


@pytest.mark.parametrize(
    ("command", "template"),
    [
        ("uv run pytest -q tests -m 'not slow'", "uv run pytest -q -m 'not slow' {ids}"),
        ("ruff check . && cd api && A='b c' pytest", "cd api && A='b c' pytest {ids}"),
        ("npx jest src", "npx jest --testNamePattern={pattern} --runTestsByPath {files}"),
        ("go test -race -tags db ./...", "go test -race -tags db -run {pattern} {packages}"),
        ("cargo test -p a -- --nocapture", "cargo test -p a -- --nocapture --exact {ids}"),
        ("bundle exec rspec spec", "bundle exec rspec {ids}"),
        ("vendor/bin/phpunit tests", "vendor/bin/phpunit tests --filter {pattern}"),
        (
            "cmake --build b && ctest --test-dir b",
            "cmake --build b && ctest --test-dir b -R {pattern}",
        ),
        ("./gradlew test", "./gradlew test {ids}"),
        ("./gradlew check", None),
        ("rake test", None),
        ("python -m unittest discover -s tests", None),
        ("pytest $ARGS", None),
        ("pytest | tee log", None),
        ("make test", None),
        ("ruff check .", None),
    ],
)
def test_a_given_command_keeps_its_options_when_focused(command, template):
    assert focus_for(command) == template


@pytest.mark.parametrize(
    ("settings", "on_path", "lint"),
    [
        ("", False, ".venv/bin/flake8 --extend-exclude=.venv"),
        ("", True, "flake8 --extend-exclude=.venv"),
        ("exclude = .git,.venv\n", True, "flake8"),
        ("extend-exclude =\n  a,\n  b\n", True, "flake8 --extend-exclude=a,b,.venv"),
    ],
)
def test_flake8_is_run_from_the_tests_environment_and_does_not_lint_it(
    settings, on_path, lint, tmp_path, monkeypatch
):
    (tmp_path / "flake8").touch(0o755 if on_path else 0o644)
    monkeypatch.setenv("PATH", str(tmp_path))
    files = {**PYTEST, ".venv/bin/pytest": "", ".flake8": f"[flake8]\n{settings}"}
    assert runs(files) == [lint, ".venv/bin/pytest -q"]
    in_ci = runs(files | {".gitlab-ci.yml": "lint: {script: flake8 .}"})
    assert in_ci[0] == lint.replace("flake8", "flake8 .")
