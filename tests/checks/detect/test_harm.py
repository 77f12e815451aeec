"""Nothing here is run: only the commands that `init` would take are compared."""

import json

import pytest

from tests.checks.detect.projects import commands, detection, package, workflow


def recipe(*lines, before=""):
    text = before + "test:\n" + "".join(f"\t{line}\n" for line in (*lines, "pytest unit"))
    return {"Makefile": text, "pyproject.toml": "", **workflow("make test")}


@pytest.mark.parametrize(
    "line",
    [
        *("cp .env.example .env", "rm -f db.sqlite3", "mv a b", "ln -sf a .env", "touch .env"),
        *("echo A=1 > .env", "{ echo a; } >> .env", ": > db", "cat a | tee .env", "rm -rf build"),
        *("rm -rf $(DIR)/dist", "rm -rf ../dist", "rm -rf dist/../data", "rm -rf src/coverage"),
        *("find . -name '*.db' -delete", "ls | xargs rm", "sed -i s/a/b/ .env", "git clean -xdf"),
        *("docker system prune -af", "redis-cli flushall", "pulumi up", "sudo ls", "pip install ."),
        *("python scripts/reset.py", "python -c 'import a'", "node -e 1", "./gone.sh", "$(TOOL) x"),
        *("echo $$(wipe)", "trap wipe EXIT", "sh -c wipe", 'eval "$$X"', "cd $$X", "tox -e db"),
        *("pytest --basetemp data --co", "mvn flyway:clean test", "./gradlew dropTestDb test"),
        *("cmake --install b", "python manage.py flush", "make -f other.mk", "echo 'unclosed"),
        *("rm -rf out", "./wipe --version 2"),
        *("hatch run test", "changeset version", "node db.js --test", "node scripts/seed-test.js"),
        *("git diff --exit-code", 'test -z "$$(git status --porcelain)"'),
    ],
)
def test_a_task_with_a_doubtful_step_gives_way_to_its_runners_line(line):
    found = detection(recipe(line) | {"src/coverage/a.py": ""})
    assert [check.run for check in found.checks if "pytest" in check.run] == ["pytest unit"]
    assert not [check for check in found.checks if "make" in check.run or line in check.run]
    assert "make test" in [task.run for task in found.tables if task.objection]


@pytest.mark.parametrize(
    "line",
    [
        *("@echo Testing", "mkdir -p reports", "rm -rf .pytest_cache htmlcov dist", "ruff check"),
        *("coverage erase", "test -f a || exit 1", "python --version", "cd . && ls > /dev/null"),
    ],
)
def test_a_task_of_harmless_steps_is_taken_whole(line):
    assert commands(recipe(line, before="FILES := $(shell find . -name '*.py')\n")) == ["make test"]


@pytest.mark.parametrize(
    "before",
    [
        "test: db\ndb:\n\twipe\n",
        "test: a.db\n%.db:\n\twipe\n",
        "test: $(wildcard *.db)\n",
        "test::\n\twipe\n",
        "test: db\ndb: $(A:.a=.b)\n\twipe\n",
        "X := $(shell wipe)\n",
        "X != wipe\n",
        "-include .env\n.env:\n\twipe\n",
        "include $(WHERE)/rules.mk\n",
        "ifdef CI\nX = wipe\nelse\nX = true\nendif\ntest: db\ndb:\n\t$(X)\n",
        "ifndef CI\nX = db\nelse\nX =\nendif\ntest: $(X)\ndb:\n\twipe\n",
        "ifndef CI\nX = db\nelse\nX = other\nendif\ntest: db\n$(X):\n\twipe\n",
        "ifndef CI\nX = test\nelse\nX = other\nendif\n$(X): db\ndb:\n\twipe\n",
        "ifdef DRY\nX = echo\nendif\ntest: db\ndb:\n\t$(X) wipe\n",
        "ifdef A\nX = echo\nelse ifdef B\nX = true\nendif\ntest: db\ndb:\n\t$(X) wipe\n",
        "X = true\ndb: X = wipe\ntest: db\ndb:\n\t$(X)\n",
        "test: db\ndb:\n\t$(MAKE) -C sub\n",
        "test: db\ndb:\n\tsub/prepare\n",
        'test: db\nall:\n\ttrue\ndb:\n\tX="a b" cd sub && make all\n',
        "test: db\nall:\n\ttrue\ndb:\n\tcommand -p cd sub && make all\n",
    ],
)
def test_a_step_is_found_wherever_make_would_find_it(before):
    files = {"sub/Makefile": "all:\n\twipe\n", "sub/prepare": ". sub/lib.sh", "sub/lib.sh": "wipe"}
    assert commands(recipe(before=before) | files) == ["pytest unit"]


@pytest.mark.parametrize(
    ("start", "is_taken"),
    [
        ("", True),
        ("%.o:\n\twipe\n", True),
        ("S = .built\n$(S):\n\ttrue\nall:\n\twipe\n", False),
        ("V =\n$(V).SILENT:\nall:\n\twipe\n", False),
        ("P = %.o\n$(P):\n\ttrue\nall:\n\twipe\n", False),
        ("$(UNSET):\n\ttrue\nall:\n\twipe\n", False),
        ("all:\n\twipe\n.DEFAULT_GOAL ?= test\n", False),
        ("S = .venv\n$(S):\n\twipe\n", True),
        ("ifdef A\nX = echo\nelse\nX = true\nendif\ntest: db\ndb:\n\t$(X) wipe\n", True),
        ("db:\n\twipe\n.DEFAULT_GOAL = test\n", True),
        ("ifndef X\nX = true\nendif\ntest: db\ndb:\n\t$(X) wipe\n", True),
        ("ifndef CI\n.DEFAULT_GOAL = db\nelse\n.DEFAULT_GOAL = test\nendif\ndb:\n\twipe\n", False),
        ("ifdef CI\n.DEFAULT_GOAL = test\nendif\ndb:\n\twipe\n", False),
        ("ifndef CI\nX = db\nelse\nX = test\nendif\n.DEFAULT_GOAL = $(X)\ndb:\n\twipe\n", False),
        ("ifdef CI\nall: test\nendif\ndb:\n\twipe\n", False),
    ],
)
def test_a_bare_make_is_taken_only_if_no_condition_chooses_its_goal(start, is_taken):
    files = recipe(before=start) | workflow("make")
    assert ("make" in commands(files)) == is_taken


MOCHA = "npx --no-install mocha"
TURBO = {"turbo.json": json.dumps({"tasks": {"test": {"dependsOn": ["^seed"]}}})}
RAKE = {"test/a_test.rb": "", "Rakefile": "Rake::TestTask.new\ntask test: :wipe\n"}


@pytest.mark.parametrize(
    ("files", "start"),
    [
        (package(pretest="wipe", test="mocha"), MOCHA),
        (package(test="mocha", posttest="wipe"), MOCHA),
        (package(test="run-s unit 'db -- -f'", unit="mocha", db="wipe"), MOCHA),
        (package(test="concurrently wipe npm:unit", unit="mocha"), MOCHA),
        (package(test="turbo run test") | package("a", test="mocha", seed="wipe") | TURBO, MOCHA),
        (package(test="nx run-many -t test") | package("a", test="mocha"), MOCHA),
        (
            package(test="npm test --workspaces")
            | package("a", test="mocha")
            | package("examples/b", test="wipe"),
            MOCHA,
        ),
        (
            package(test="npm test -w a -w b")
            | package("a", test="wipe")
            | package("b", test="mocha"),
            MOCHA,
        ),
        (
            package(test="npm test -w a")
            | package("a", test="wipe && mocha")
            | {"examples/b/package.json": '{"name": "a", "scripts": {"test": "mocha"}}'},
            MOCHA,
        ),
        ({"justfile": "x := `wipe`\ntest:\n  pytest unit\n"}, "pytest unit"),
        ({"justfile": "test: other::db\n  pytest unit\n"}, "pytest unit"),
        ({"Taskfile.yml": "tasks: {test: {cmds: [{defer: wipe}, pytest unit]}}"}, "pytest unit"),
        ({"tox.ini": "[testenv]\ncommands_pre = wipe\ncommands = pytest unit"}, "pytest unit"),
        ({"composer.json": '{"scripts": {"test": ["Db::wipe", "phpunit"]}}'}, "vendor/bin/phpunit"),
        (RAKE, "ruby -Ilib"),
    ],
)
def test_other_task_runners_are_followed_as_far(files, start):
    (run,) = commands(files)
    assert run.startswith(start)


def test_a_tasks_variables_stay_with_its_runners_line():
    files = package(test="export DB=test && wipe && DEBUG=1 mocha")
    assert commands(files) == [f"DB=test DEBUG=1 {MOCHA}"]
    files = {"Makefile": "test:\n\twipe\n\tDB=test pytest $(ARGS)\n", "pytest.ini": ""}
    assert commands(files) == ["DB=test pytest -q"]
    [cmake] = commands({"CMakeLists.txt": "enable_testing()", "Makefile": "test:\n\tDB=x ctest\n"})
    assert cmake.startswith("export DB=x && ") and "&& ctest" in cmake


@pytest.mark.parametrize(
    "step",
    [
        *("mypy --version", "ruff version", "pylint -h", "npx tsc -v --noEmit", "pytest --co"),
        *("cargo test --no-run", "npx jest --listTests", "flake8 --exit-zero", "npm run lint"),
        *("make test", "make check"),
    ],
)
def test_no_check_is_taken_that_cannot_fail(step):
    tasks = {"Makefile": "test:\n\ttrue\n\techo ok\ncheck:\n\t-mypy\n"}
    assert commands(workflow(step) | tasks | package(lint="eslint --version")) == []


@pytest.mark.parametrize(
    ("script", "run"),
    [("black --diff .", "black --check --diff ."), ("mypy a; echo done", "mypy a")],
)
def test_a_checker_whose_result_is_lost_is_taken_so_that_it_counts(script, run):
    assert commands({"Makefile": f"lint:\n\t{script}\n"}) == [run]
