import json

import pytest

from loopctl.guard import Sides


def package(test):
    scripts = {"test": test, "lint": "eslint . --max-warnings 0", "start": "node ."}
    return {"package.json": json.dumps({"scripts": scripts}, indent=2)}


@pytest.mark.parametrize(
    ("script", "flagged"),
    [
        ("npm run lint && jest || true", True),
        ("npm run lint && jest || exit 0", True),
        ("npm run lint && jest; echo done", True),
        ("npm run lint; jest", True),
        ("npm run lint && jest | tee log", True),
        ("(npm run lint && jest) || echo failed", True),
        ("exit 0; npm run lint && jest", True),
        ("echo ok", True),
        ("jest", True),
        ("npm run lint && node -e ''", True),
        ("npm run lint && jest -t fast", True),
        ("npm run lint && jest --testPathIgnorePatterns=cart", True),
        ("npm run lint && jest src/one.test.js", True),
        ("npm run lint -- --quiet && jest", True),
        ("jest && npm run lint", False),
        ("npm run lint && npx jest --ci 2>&1", False),
        ("npm run lint && tsc && cross-env TZ=UTC jest", False),
        ("npm run lint && vitest run", False),
        ("npm run lint && c8 jest", False),
        ("npm run lint && jest || exit 1", False),
    ],
)
def test_a_package_script_may_change_but_not_weaken(guard, script, flagged):
    flags = guard(package("npm run lint && jest"), package(script), run="npm test")
    assert {flag.kind for flag in flags} == ({"script"} if flagged else set())


def test_a_script_that_no_check_runs_is_free(guard):
    assert guard(package("jest"), package("true"), run="npm run lint") == []


MAKEFILE = (
    "FLAGS = -q\n\ncheck: lint\n\t@pytest $(FLAGS)\n\nlint:\n\truff check .\n\ndocs:\n\tmkdocs\n"
)


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("@pytest", "-pytest", "script"),
        ("check: lint", "check:", "script"),
        ("-q", "-q --deselect a.py::test_a", "script"),
        ("-q", "-q -kcart", "script"),
        ("check .", "check . --exit-zero", "script"),
        ("check .", "check . || true", "script"),
        ("", ".IGNORE:\n", "script"),
        ("mkdocs", "-mkdocs", ""),
        ("@pytest", "uv run python -m pytest -x", ""),
        ("check: lint", "check: lint docs", ""),
    ],
)
def test_a_make_target_is_followed(kinds, old, new, kind):
    assert kinds("Makefile", MAKEFILE, old, new, run="make check") == kind


SCRIPT = "#!/bin/sh\nset -eu\ngo vet ./...\ngo test -race ./...\necho ok\n"


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("set -eu\n", "", "script"),
        ("go vet", "set +e\ngo vet", "script"),
        ("go vet", "exit 0\ngo vet", "script"),
        ("go vet", "# go vet", "script"),
        ("-race ./...", "-race ./cart", "script"),
        ("-race ./...", "-race", "script"),
        ("-race", "-race -skip TestCart", "script"),
        ("go vet ./...", "if false; then\n go vet ./...\nfi", "script"),
        ("go vet ./...", "if ! go vet ./...; then echo oops; fi", "script"),
        ("go vet ./...", "if ! go vet ./...; then echo oops; exit 1; fi", ""),
        ("go vet ./...", "go vet \\\n  ./... || { echo oops; exit 1; }", ""),
        ("echo ok", "rm -f log || true\nexit 0", ""),
    ],
)
@pytest.mark.parametrize("run", ["./ci/check.sh", "cd ci && sh check.sh", "npm test"])
def test_a_shell_script_is_followed(kinds, run, old, new, kind):
    assert kinds("ci/check.sh", SCRIPT, old, new, package("sh ci/check.sh"), run=run) == kind


@pytest.mark.parametrize(
    ("command", "narrower", "harmless"),
    [
        ("bundle exec rspec", "--tag ~slow", "--format doc spec"),
        ("vendor/bin/phpunit", "--filter=Cart", "--colors never"),
        ("mvn test", "-Dtest=CartTest", "-B package"),
        ("./mvnw verify", "-Dmaven.test.failure.ignore=true", "-T 2"),
        ("./gradlew check", "-x test", "javadoc --continue"),
        ("ctest", "-E cart", "--test-dir build"),
        ("dotnet test", "--filter Category!=Slow", "-c Release"),
        ("mocha", "--grep cart", "--exit"),
        ("golangci-lint run", "-D errcheck", "-v"),
    ],
)
def test_a_runners_filter_may_be_dropped_but_not_added(kinds, command, narrower, harmless):
    def judged(old, new):
        return kinds("ci.sh", f"{command} {old}\n", f" {old}\n", f" {new}\n", run="sh ci.sh")

    assert judged("", narrower) == "script"
    assert judged(narrower, "") == judged("", harmless) == ""


def test_a_program_that_gains_an_early_success_is_flagged(kinds):
    new = "sys.exit(0)\nverify()"
    assert kinds("verify.py", "verify()\n", "verify()", new, run="python verify.py") == "script"


@pytest.mark.parametrize(
    ("wide", "kind"),
    [
        ("pytest tests", ""),
        ("pytest", "script"),  # its `testpaths` may leave the folder out
        ("pytest tests -k a\npytest tests", ""),
        ("pytest tests -k a", "script"),
        ("pytest e2e", "script"),
    ],
)
def test_a_step_may_go_if_another_does_all_of_its_work(kinds, wide, kind):
    script = f"set -e\npytest tests/unit\n{wide}\n"
    assert kinds("ci.sh", script, "pytest tests/unit\n", "", run="sh ci.sh") == kind


def test_a_script_outside_the_repository_is_not_read():
    sides = Sides([], lambda path: "text")
    assert [sides.after(path) for path in ("a.sh", "../a.sh", "/a.sh")] == ["text", None, None]
