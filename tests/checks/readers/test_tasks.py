# ruff: noqa: RUF001
import re

import pytest

PACKAGES = {
    f"packages/{name}/package.json": f'{{"name": "@shop/{name}"}}'
    for name in ("cart", "tax", "web")
}


def prefixed(prefix, output):
    return [prefix + line for line in output.decode().splitlines(keepends=True)]


@pytest.mark.parametrize("name", ["turbo", "turbo-grouped", "pnpm", "nx-static", "nx-stream"])
def test_each_packages_output_is_read_on_its_own(read, captured, project, name):
    reading = read(captured(f"styles/{name}.txt"), root=project(PACKAGES))
    assert [(f.id, f.path, f.line) for f in reading.failures] == [
        ("packages/cart: a.test.js > adds", "packages/cart/a.test.js", 2),
        ("packages/tax: a.test.js > adds", "packages/tax/a.test.js", 2),
        ("packages/web: a.test.js › adds", "packages/web/a.test.js", 2),
    ]
    assert 'Received: "tax"' in reading.failures[1].message
    assert (reading.counts, reading.complete) == ((6, 0), False)


@pytest.mark.parametrize("manifest", ["", "[]", "{}", '{"name": []}'])
def test_a_package_that_cannot_be_found_goes_by_its_name(read, captured, project, manifest):
    root = project({"packages/cart/package.json": manifest})
    first = read(captured("styles/turbo.txt"), root=root).failures[0]
    assert first.id == "@shop/cart: a.test.js > adds"


def test_nx_may_run_a_packages_task_from_the_workspace(read, captured, project):
    root = project({"t/project.json": '{"name": "shop"}', "t/cart.test.js": ""})
    reading = read(b"> nx run shop:test\n" + captured("styles/jest-plain.txt"), root=root)
    assert {failure.path for failure in reading.failures} == {"t/cart.test.js"}


@pytest.mark.parametrize(
    ("start", "tests", "db"),
    [("", "web-1  | ", "db-1   | "), ("Attaching to db, web\n", "web  | ", "db   | ")],
)
def test_a_containers_output_is_read_past_anothers(read, captured, start, tests, db):
    output = captured("styles/pytest-q.txt")
    lines = [line + f"{db}ready\n" for line in prefixed(tests, output)]
    found = read(start + "".join(lines)).failures
    assert [(f.id.partition(": ")[2], f.message) for f in found] == [
        (f.id, f.message) for f in read(output).failures
    ]


def test_vitests_totals_may_stand_anywhere_among_its_errors(read, captured):
    """They are on stdout and its errors on stderr, which a task runner reads in any order."""
    output = captured("styles/vitest-plain.txt")
    lines = prefixed("cart:test: ", output)
    totals = [line for line in lines if re.search("(Test Files|Tests|Start at|Duration)  ", line)]
    rest = [line for line in lines if line not in totals]
    alone = [(f"cart: {f.id}", f.message, f.line) for f in read(output).failures]
    for at in range(len(rest)):
        log = "".join(["cart:test: cache miss, executing 1\n", *rest[:at], *totals, *rest[at:]])
        assert [(f.id, f.message, f.line) for f in read(log).failures] == alone


@pytest.mark.parametrize("packages", [["cart"], ["cart", "tax"]])
def test_npm_workspaces_keep_their_namesakes_apart(read, captured, project, packages):
    output = captured("styles/jest-plain.txt").decode()
    log = "".join(f"\n> @shop/{name}@1.0.0 test\n> jest\n\n{output}" for name in packages)
    found = [failure.id for failure in read(log, root=project(PACKAGES)).failures]
    starts = [f"packages/{name}: " for name in packages] if packages[1:] else [""]
    assert found == [start + failure.id for start in starts for failure in read(output).failures]


def test_a_linters_own_style_is_no_prefix(read):
    output = "a.py: error: One  [misc]\na.py: error: Two  [misc]\n"
    reading = read(f"{output}Found 2 errors in 1 file (checked 1 source file)\n")
    assert (len(reading.failures), reading.complete) == (2, True)
