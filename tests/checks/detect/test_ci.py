import pytest

from tests.checks.detect.projects import commands, detection, package, workflow

PYTHON = {"pyproject.toml": ""}


@pytest.mark.parametrize(
    ("step", "files", "expected"),
    [
        ("pip install .\nflake8 src\npytest unit | tee log", PYTHON, ["flake8 src", "pytest unit"]),
        ("coverage run -m pytest -x", {**PYTHON, "uv.lock": ""}, ["uv run python -m pytest -x"]),
        ("pytest --cov a --cov-report=xml -x", PYTHON, ["pytest -x"]),
        ("pytest $ARGS", PYTHON, ["pytest -q"]),
        ("ruff check a", {"pyproject.toml": "[tool.ruff]\nfix = true"}, ["ruff check a --no-fix"]),
        (
            {"run": "pytest", "env": {"APP_ENV": "a b", "KEY": "x"}},
            PYTHON,
            ["APP_ENV='a b' pytest"],
        ),
        ({"uses": "astral-sh/ruff-action@v3"}, PYTHON, ["ruff check"]),
        ("dotnet build\ndotnet test --no-build -c Release", {}, ["dotnet test -c Release"]),
        ("mvn -B clean install", {"pom.xml": ""}, ["mvn -B verify"]),
        ("mvn -B deploy", {"pom.xml": ""}, ["mvn -B test"]),
        ("./gradlew build --scan", {"build.gradle": ""}, ["./gradlew build"]),
        ("npm test", package(lint="eslint .", test="npm run lint && mocha"), ["npm test"]),
        (
            "uv run --group a pytest unit",
            {**PYTHON, "pytest.ini": ""},
            ["uv run --group a pytest unit"],
        ),
        ("cargo test -p one", {"Cargo.toml": ""}, ["cargo test --no-fail-fast"]),
        ("pytest -k one\npytest -m 'not slow'", PYTHON, ["pytest -m 'not slow'"]),
        (
            "make test",
            {"Makefile": "test:\n\tpytest", "setup.py": "", "poetry.lock": ""},
            ["poetry run make test"],
        ),
        (
            {"run": "cargo clippy --all-targets", "env": {"RUSTFLAGS": "-Dwarnings"}},
            {},
            ["cargo clippy --all-targets -- -D warnings"],
        ),
        (
            {"uses": "./.github/actions/test"},
            {".github/actions/test/action.yml": "runs: {steps: [{run: pytest unit}]}"},
            ["pytest unit"],
        ),
        (
            "python manage.py test",
            {"manage.py": "", "uv.lock": ""},
            ["uv run python manage.py test --noinput"],
        ),
        (
            "cd api && pytest",
            {**PYTHON, "api/a.py": "", ".venv/bin/pytest": ""},
            ["../.venv/bin/pytest"],
        ),
        (
            {"run": "cargo clippy --features=a,b", "env": {"RUSTFLAGS": "-D warnings"}},
            {},
            ["cargo clippy --features=a,b -- -D warnings"],
        ),
        ("tsc -p $CONFIG\nmocha", package(), ["npx --no-install mocha"]),
        ("scripts/test", {"scripts/test": "#!/bin/sh\nbats t\n"}, ["scripts/test"]),
    ],
)
def test_what_ci_runs_becomes_a_command_for_a_working_tree(step, files, expected):
    assert commands(files | workflow(step)) == expected


@pytest.mark.parametrize(
    ("files", "step", "reason"),
    [
        (workflow("twine upload dist/*"), "twine upload dist/*", "publishes"),
        (workflow("./deploy.sh"), "./deploy.sh", "publishes"),
        (workflow("npm test") | package(test="node test.js && git push"), "npm test", "publishes"),
        (workflow("cargo watch -x test"), "cargo watch -x test", "not known"),
        (workflow("docker run -it a pytest"), "docker run -it a pytest", "not known"),
        (workflow("git diff --exit-code"), "git diff --exit-code", "asks git"),
        (workflow("pytest -k ${{ matrix.k }}"), "pytest -k ${{ matrix.k }}", "only CI knows"),
        (workflow("mypy || true"), "mypy", "no check"),
        (workflow({"run": "mypy", "continue-on-error": True}), "mypy", "allowed to fail"),
        (workflow("pytest", on="{push: {tags: [v1]}}"), "pytest", "every change"),
        (workflow("pytest", **{"runs-on": "windows-latest"}), "pytest", "Windows"),
        (workflow({"run": "pytest", "if": "runner.os == 'Windows'"}), "pytest", "Windows"),
        (workflow({"run": "pytest", "working-directory": "${{ a }}"}), "pytest", "only CI knows"),
        (workflow("pytest", **{"continue-on-error": True}), "pytest", "allowed to fail"),
        (
            {".github/workflows/a.yml": "on: push\njobs: {deploy: {steps: [{run: mypy}]}}"},
            "mypy",
            "deploys",
        ),
        (workflow("cd vendor/a && pytest") | {"vendor/a/setup.py": ""}, "pytest", "no check"),
    ],
)
def test_a_step_that_is_no_fit_check_is_left_out_with_the_reason(files, step, reason):
    found = detection(files)
    assert found.checks == []
    assert reason in dict(found.left_out)[step]


BUILT = package(build="rimraf dist && tsc", test="mocha")
BUILD_JOB = "build: {script: npm run build, artifacts: {paths: [dist]}}\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (BUILT | workflow("npm run build", "npm test"), ["npm run build", "npm test"]),
        (BUILT | workflow("npm run build && npm test"), ["npm run build", "npm test"]),
        (BUILT | workflow("npm test", "npm run build"), ["npm test"]),
        (
            BUILT | workflow("npm run build", "npm test -- --shard ${{ matrix.n }}"),
            ["npm run build", "npm test"],
        ),
        (
            BUILT | {".gitlab-ci.yml": BUILD_JOB + "test: {script: npm test}"},
            ["npm run build", "npm test"],
        ),
        (
            package(build="tsc", test="npm run build && ava") | workflow("npm run build\nnpm test"),
            ["npm test"],
        ),
        (
            package(build="./fetch && tsup", test="ava") | workflow("npm run build", "npm test"),
            ["npx --no-install tsup", "npm test"],
        ),
        (
            package(pretest="tsc && ./seed", test="mocha"),
            ["npx --no-install tsc", "npx --no-install mocha"],
        ),
        (
            package(build="sed s/a/b/ a.js > out/a.js", test="ava")
            | workflow("npm run build\nnpm t"),
            ["npm run build", "npm t"],
        ),
        (PYTHON | workflow("cargo build", "pytest"), ["cargo build", "pytest"]),
        (workflow("cargo build", "cargo test"), ["cargo test --no-fail-fast"]),
    ],
)
def test_a_build_that_the_tests_follow_is_kept_before_them(files, expected):
    assert commands(files) == expected


def test_a_build_that_is_only_shown_stands_before_the_tests_too():
    files = package(build="./fetch", test="ava") | workflow("npm run build", "npm test")
    tables = detection(files).tables
    assert [(t.run, bool(t.objection)) for t in tables] == [
        ("npm run build", True),
        ("npm test", False),
    ]


def test_a_type_check_within_the_test_script_is_kept():
    files = package(lint="eslint .", test="npm run lint && vitest run --typecheck")
    assert commands(files | workflow("npm run lint", "npx vitest --coverage")) == ["npm test"]


def test_no_work_is_done_twice():
    hooks = {".pre-commit-config.yaml": "repos: [{hooks: [{id: ruff, args: [--fix]}]}]"}
    makefile = {"Makefile": "test:\n\tpytest\nlint:\n\truff check .\n"}
    found = detection(PYTHON | hooks | makefile | workflow("make test", "pytest -x"))
    assert [check.run for check in found.checks] == ["ruff check .", "make test"]
    assert found.left_out == (("pytest -x", "is no check, or does work that a chosen check does"),)


def test_gitlabs_jobs_are_read_with_what_they_extend():
    pipeline = """
    .api: {before_script: [cd api, !reference [.other, script]]}
    unit: {extends: .api, script: [[pytest unit]]}
    audit: {script: mypy, allow_failure: true}
    ship: {script: flake8, environment: production}
    """
    (check,) = detection({".gitlab-ci.yml": pipeline, "api/setup.py": ""}).checks
    assert (check.name, check.run, check.cwd) == ("api-tests", "pytest unit", "api")


def test_cmake_is_built_before_ctest_and_a_makefiles_demo_is_not_the_tests():
    files = {
        "CMakeLists.txt": 'option(A_BUILD_TESTS "" OFF)\nenable_testing()\n',
        "Makefile": "test: demo\n\t./demo\n",
    }
    for each in (files, files | workflow("cd build\nctest"), files | workflow("make test")):
        (run,) = commands(each)
        assert "-DA_BUILD_TESTS=ON && cmake --build" in run and run.endswith("--output-on-failure")


@pytest.mark.parametrize(
    "text",
    ["jobs: [", "- a", "\0", "on: push\njobs: {a: {steps: [1, {run: [2]}, {uses: 3}], env: 4}}"],
)
def test_a_bad_workflow_hides_no_other(text):
    found = detection(workflow("pytest") | {".github/workflows/bad.yml": text, "package.json": "{"})
    assert [check.run for check in found.checks] == ["pytest"]
    assert (".github/workflows/bad.yml" in found.broken) == (not text.startswith("on:"))
    assert "package.json" in found.broken


def test_a_partial_run_that_is_taken_after_all_is_not_said_to_be_left_out():
    found = detection(workflow("time pytest -k one"))
    assert ([check.run for check in found.checks], found.left_out) == (["pytest -k one"], ())


def test_an_action_is_named_as_left_out_only_if_it_runs_for_changes():
    action = {"uses": "some/action@v1"}
    assert "only GitHub" in dict(detection(workflow(action)).left_out)["some/action"]
    assert not detection(workflow(action, on="issues")).left_out


@pytest.mark.parametrize("include", ["/ci/test.yml", "[{local: ci/*.yml}, {template: a.yml}]"])
def test_gitlabs_included_files_are_read(include):
    files = {".gitlab-ci.yml": f"include: {include}", "ci/test.yml": "unit: {script: pytest unit}"}
    assert commands(files) == ["pytest unit"]
