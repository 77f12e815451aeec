import pytest

from tests.checks.detect.projects import detection, package, workflow

PYTEST = "[tool.pytest.ini_options]\n"


def test_each_package_has_its_folder_and_vendored_code_has_none():
    files = {"backend/pyproject.toml": PYTEST, "vendor/a/go.mod": "", "examples/b/Cargo.toml": ""}
    checks = detection(files | package("web app", test="mocha")).checks
    assert [(check.name, check.cwd) for check in checks] == [
        ("web-app-tests", "web app"),
        ("backend-tests", "backend"),
    ]


@pytest.mark.parametrize(
    ("script", "expected"),
    [("eslint .", ("npm run lint", ".")), ("eslint --fix .", ("npx --no-install eslint .", "web"))],
)
def test_a_workspaces_script_is_followed_into_its_packages(script, expected):
    files = package(lint="npm run lint --workspaces") | package("web", lint=script)
    assert [(check.run, check.cwd) for check in detection(files).checks] == [expected]


@pytest.mark.parametrize(
    ("files", "run", "fix"),
    [
        ({"pyproject.toml": "[tool.black]"}, "black --check .", "black ."),
        (
            package(format="prettier -w src"),
            "npx --no-install prettier --check src",
            "npx --no-install prettier --write src",
        ),
        (package(lint="prettier -c src"), "npm run lint", "npx --no-install prettier --write src"),
        (package(lint="prettier -c $FILES"), "npm run lint", None),
        (package(lint="biome ci src"), "npm run lint", "npx --no-install biome format --write src"),
        (
            {"go.mod": "", "Makefile": "fmt-check:\n\tgofumpt -l . | diff /dev/null -"},
            "make fmt-check",
            "gofumpt -w .",
        ),
        (workflow("mvn spotless:check"), "mvn spotless:check", "mvn spotless:apply"),
        (workflow("./gradlew spotlessCheck"), "./gradlew spotlessCheck", "./gradlew spotlessApply"),
        (workflow("php-cs-fixer check src"), "php-cs-fixer check src", "php-cs-fixer fix src"),
        ({"Cargo.toml": "", "rustfmt.toml": ""}, "cargo fmt --all --check", "cargo fmt --all"),
        (
            {"composer.json": "{}", ".php-cs-fixer.dist.php": ""},
            "vendor/bin/php-cs-fixer fix --dry-run --diff",
            "vendor/bin/php-cs-fixer fix",
        ),
    ],
)
def test_a_formatter_is_a_check_that_only_looks_and_a_fix(files, run, fix):
    check = detection(files).checks[0]
    assert (check.run, check.fix) == (run, fix)


@pytest.mark.parametrize("program", ["gofmt", "gofumpt", "goimports"])
def test_a_task_that_only_lists_gos_unformatted_files_gives_way_to_one_that_fails(program):
    check = detection({"go.mod": "", "Makefile": f"lint:\n\t{program} -l ."}).checks[0]
    assert "! gofmt -l . | grep" in check.run and check.fix == "go fmt ./..."


@pytest.mark.parametrize(
    ("files", "asked"),
    [
        ({"go.mod": ""}, "go test -coverprofile=coverage.out -coverpkg=./... ./..."),
        (package(test="jest"), "npm test -- --coverage"),
        (package(test="jest") | {"jest.config.js": "coverageThreshold"}, None),
        (package(test="jest && echo done"), None),
        (package(test="vitest run"), None),
        ({"pom.xml": "<a>jacoco-maven-plugin prepare-agent</a>"}, "mvn -B test jacoco:report"),
    ],
)
def test_coverage_is_asked_for_only_where_that_needs_and_changes_nothing(files, asked):
    check = detection(files).checks[-1]
    assert check.run.startswith(asked) and check.coverage if asked else not check.coverage
