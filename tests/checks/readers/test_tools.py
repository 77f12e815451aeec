# ruff: noqa: RUF001
import json
import random
import re
from pathlib import Path

import pytest

OUTPUTS = Path(__file__).parent / "outputs"
SERIES = sorted(folder.name for folder in (OUTPUTS / "series").iterdir())

PYTEST = {
    "tests/test_cart.py::test_discount": "assert 110 == 90",
    "tests/test_cart.py::TestNames::test_name[a - b]": "assert 'a - b' == 'ok'",
    "tests/test_cart.py::TestNames::test_name[it's [x] $y]": "+ it's [x] $y",
    "tests/test_cart.py::test_load": "FileNotFoundError",
    "tests/test_cart.py::test_lock": "lock is stuck",
    "tests/test_cart.py::test_db": "no database",
    "tests/test_other.py::test_discount": "'other' == 'file'",
}
JEST = {
    "t/cart.test.js › cart › costs $5 (it's [a] deal)": "110",
    "t/cart.test.js › cart › guest › has a name": "Cannot read properties of null",
    "t/cart.test.js › -top level": '+ "a": 1',
}
VITEST = {id.replace("›", ">"): cause for id, cause in JEST.items()}
NODE = {
    "n/cart.test.js > cart > costs #5": "110 !== 90",
    "n/cart.test.js > cart > guest > has a name": "Cannot read properties of null",
    "n/cart.test.js > parent > child": "inner",
}
GO = {
    "example.com/shop/cart::TestTotal": "got 110,\nwant 90",
    "example.com/shop/cart::TestQty/a_(b)_$c": "bad quantity",
    "example.com/shop/tax::TestTotal": "tax is wrong",
}
GO_VET = {
    "bad/build/b.go: undefined: missing": "",
    'bad/vet/v_test.go: fmt.Printf format %d has arg "x" of wrong type string': "",
}
CARGO_LIB = {"tests::panics": "did not panic", "tests::result": "", "tests::discount": "left: 110"}
CARGO = {
    **CARGO_LIB,
    "tests::result": "no stock",
    "outside (--test api)": "api is down",
    "src/lib.rs - total": "110",
}
RUFF = {
    "a.py: F401 `os` imported but unused": "",
    "a.py: F821 Undefined name `X`": "",
    "a.py: F821 Undefined name `X` #2": "",
}
RUFF_SYNTAX = {
    "bad/c.py: invalid-syntax: Expected a parameter or the end of the parameter list": "",
    "bad/c.py: invalid-syntax: unexpected EOF while parsing": "",
}
UNFORMATTED = {f"{name}.py: unformatted: File would be reformatted": "" for name in "ab"}
MYPY = {
    'a.py: Name "X" is not defined [name-defined]': "",
    'a.py: Name "X" is not defined [name-defined] #2': "",
    'a.py: Incompatible return value type (got "str", expected "int") [return-value]': "",
}
TSC = {
    "src/a.ts: TS2322: Type 'string' is not assignable to type 'number'.": "",
    "src/a.ts: TS2322: Type 'string' is not assignable to type 'number'. #2": "",
    "src/a.ts: TS2345: Argument of type '{ q: string; }' is not assignable to parameter of type "
    "'{ q: number; }'.": "Types of property 'q' are incompatible",
}
ESLINT = {
    "src/l.js: 'X' is not defined no-undef": "",
    "src/l.js: 'X' is not defined no-undef #2": "",
    "src/p.js: Parsing error: Unexpected token =": "",
}
UNITTEST = {
    "test_u.T.test_a": "Lists differ",
    "test_u.T.test_sub (i=1)": "1 != 0",
    "test_u.T.test_sub (i=2)": "2 != 0",
    "test_u.T.test_z": "expected failure",
}
MOCHA = {
    "is slow": "Timeout of 5ms",
    "test/cart.test.js > cart > costs $5 (it's [a] deal): 1) yes": "110 !== 90",
    "test/cart.test.js > cart > twice": "first",
    "test/cart.test.js > cart > twice #2": "second",
    "test/cart.test.js > cart > guest > has a name": "raised at src/shop.js:2",
}
PLAYWRIGHT_FIRST = {"[desk] › e2e/cart.spec.js › cart › costs $5 (it's [a] deal) @fast": "110"}
PLAYWRIGHT = PLAYWRIGHT_FIRST | {
    f"[{project}] › e2e/cart.spec.js › cart › has a name": "Cannot read properties"
    for project in ("desk", "phone")
}
RSPEC = {
    f"spec/cart_spec.rb > Cart {name}": cause
    for name, cause in {
        "costs $5 (it's [a] deal) # 1": "got: 110",
        "twice": "expected: 2",
        "twice #2": "expected: 3",
        "has two faults": "expected: 7",
        "row 2": "got: 2",
        "is expected to eq 9": "got: 8",
        "is expected not to raise Exception": "RuntimeError",
        "guest has a name": "raised at lib/shop.rb:3",
        "behaves like a list is empty": "to be truthy",
    }.items()
}
MINITEST = {
    "CartTest#test_discount": "Actual: 110",
    "CartTest#test_guest": "undefined method",
    "Tax#test_costs $5 (it's [a] deal)": "Actual: 1",
}
PHPUNIT_FIRST = {"Shop\\Tests\\CartTest::testDiscount": "110 is identical to 90"}
PHPUNIT = PHPUNIT_FIRST | {
    "Shop\\Tests\\CartTest::testGuest": "no user",
    "Shop\\Tests\\CartTest::testRow with data set #1": "+ 0 => 2",
    'Shop\\Tests\\CartTest::testRow with data set "it\'s (a) deal"': "+ 0 => 3",
}
TESTDOX = {id.replace("Test::test", " > "): cause for id, cause in PHPUNIT.items()}
SUREFIRE = {
    "shop.CartTest#row{int}[2]": "but was: <2>",
    "shop.CartTest#guest": "NullPointerException",
    "shop.CartTest#discount": "but was: <110>",
    "shop.CartTest#rounds": "no\nrounding",
}
GRADLE = {
    "CartTest > row(int) > [2] 2": "AssertionFailedError",
    "CartTest > a guest has a name": "NullPointerException",
    "CartTest > discount()": "AssertionFailedError",
    "CartTest > Tax > rounds()": "AssertionFailedError",
}
GTEST = {"Cart.Discount": "110", "Cart.Guest": "no user", "All/Rows.IsOne/1": "Which is: 2"}
CTEST_OWN = {
    "Cart.Discount": "110",
    "Cart.Guest": "no user",
    "All/Rows.IsOne/2": "Which is: 2",
    "script": "Expected 1 Was 0",
    "it crashes": "SegFault",
    "slow": "Timeout",
}
CTEST = CTEST_OWN | {f"whole > {id}": cause for id, cause in GTEST.items()}
DOTNET = {
    "Shop.CartTests.Discount": "Actual: 110",
    "Shop.CartTests.Row(n: [2])": "2 is not 1",
    "CartTests.cs > Guest": "raised at Cart.cs:3",
}
PYRIGHT = {
    'a.py: Type "Literal[\'a\']" is not assignable to declared type "int"': "reportAssignmentType",
    'a.py: Type "Literal[\'a\']" is not assignable to declared type "int" #2': "",
    'a.py: "Z" is not defined (reportUndefinedVariable)': "",
    'a.py: Type "list[int]" is not assignable to return type "list[str]"': "invariant",
}
DEBUGGER = "lint/suspicious/noDebugger: This is an unexpected use of the debugger statement."
BIOME = {
    f"lint/a.js: {DEBUGGER}": "",
    f"lint/a.js: {DEBUGGER} #2": "",
    "lint/a.js: lint/suspicious/noDoubleEquals: "
    "Using == may be unsafe if you are relying on type coercion.": "",
    "lint/a.js: format: The file is not formatted.": "",
}
QUOTES = "Prefer single-quoted strings when you don't need string interpolation or special symbols."
RUBOCOP = {
    "lint/a.rb: Lint/UselessAssignment: Useless assignment to variable - x.": "",
    f"lint/a.rb: Style/StringLiterals: {QUOTES}": "",
    f"lint/a.rb: Style/StringLiterals: {QUOTES} #2": "",
}
GOLANGCI = {
    "a.go: Error return value of `os.Remove` is not checked (errcheck)": "",
    "a.go: ineffectual assignment to x (ineffassign)": "",
    "a.go: func unused is unused (unused)": "",
}
PYTEST_STYLES = "q v short line no native rN rs rA xdist colour"

# tool, captured outputs, ids with a piece of each cause, whether the report is complete
READINGS = [
    ("pytest", " ".join(f"pytest-{style}" for style in PYTEST_STYLES.split()), PYTEST, True),
    ("pytest", "pytest-qq", PYTEST, False),
    ("pytest", "pytest-nested", {"extra/test_nested.py::test_outer": "'passed': 0"}, True),
    ("pytest", "pytest-coverage", {"coverage": "Total coverage: 50.00%"}, False),
    ("pytest", "pytest-collection-rN", {"test_bad.py": "No module named"}, False),
    ("pytest", "pytest-line-rN", {"test_a.py: assert 110 == 90": ""}, False),
    ("unittest", "unittest-class", {"setUpClass of test_u.T": "no database"}, False),
    ("vitest", "vitest-coverage", {"coverage": "functions (50%)"}, False),
    ("surefire", "surefire-cause", {"shop.CartTest#loads": "IOException: no database"}, True),
    ("gtest", "gtest-crash", {"Cart.Crash": "ended during this test"}, False),
    ("unittest", "unittest-v", UNITTEST, True),
    ("unittest", "unittest-import", {"import of broken_u": "missing_thing"}, False),
    ("jest", "jest-plain jest-verbose jest-summary", JEST, True),
    ("jest", "jest-bail jest-coverage", JEST, False),
    ("jest", "jest-bad", {"bad/broken.test.js": "Cannot find module"}, False),
    ("vitest", "vitest-plain vitest-verbose vitest-projects vitest-projects-plain", VITEST, True),
    ("node:test", "node-tap24 node-spec-whole", NODE, True),
    (
        "node:test",
        "node-tap node-spec node-spec20",
        {**NODE, "n/broken.test.js": "./missing"},
        False,
    ),
    ("mocha", "mocha mocha-dot", MOCHA, True),
    ("mocha", "mocha-hook", {'hook/a.test.js > db > "before all" hook for "a"': "no data"}, False),
    ("mocha", "mocha-bad", {"Error: Cannot find module './missing'": ""}, False),
    ("playwright", "playwright playwright-line", PLAYWRIGHT, True),
    ("playwright", "playwright-x", PLAYWRIGHT_FIRST, False),
    ("rspec", "rspec rspec-doc", RSPEC, True),
    ("rspec", "rspec-bad", {"loading ./bad/a_spec.rb": "cannot load such file"}, False),
    ("minitest", "minitest minitest-v minitest-spec", MINITEST, True),
    ("phpunit", "phpunit", PHPUNIT, False),  # one test is risky
    ("phpunit", "phpunit-stop", PHPUNIT_FIRST, False),
    ("phpunit", "phpunit-testdox", TESTDOX, False),
    ("surefire", "surefire", SUREFIRE, True),
    (
        "surefire",
        "surefire-build",
        {"src/main/java/shop/Shop.java: cannot find symbol": "x"},
        False,
    ),
    ("gradle", "gradle gradle-full", GRADLE, True),
    ("ctest", "ctest", CTEST, True),
    ("ctest", "ctest-quiet", dict.fromkeys([*CTEST_OWN, "whole"], ""), True),
    ("ctest", "ctest-v", {"Cart.Discount": "110", "script": "Expected 1 Was 0"}, True),
    ("ctest", "ctest-stop", {"Cart.Discount": "--output-on-failure"}, False),
    ("gtest", "gtest", GTEST, True),
    ("gtest", "gtest-brief", GTEST, False),
    ("dotnet", "dotnet dotnet-normal", DOTNET, True),
    ("pyright", "pyright", PYRIGHT, True),
    ("biome", "biome biome-ci", BIOME, True),
    ("biome", "biome-warn", {"warnings": "lint/a.js:4"}, False),
    ("rubocop", "rubocop rubocop-simple", RUBOCOP, True),
    ("golangci-lint", "golangci", GOLANGCI, True),
    ("go", "go-plain go-v", GO, True),
    ("go", "go-vet", GO_VET, False),
    ("go", "go-bad", {**GO_VET, "example.com/shop/bad/slow": "TestSlow"}, False),
    ("cargo", "cargo-all cargo-q", CARGO, True),
    ("cargo", "cargo-first cargo-nocapture", CARGO_LIB, False),
    ("cargo", "cargo-crash", {"a": "", "crash of shop": "SIGABRT"}, False),
    ("cargo", "cargo-clippy", {"src/lib.rs: unneeded `return` statement": ""}, False),
    ("cargo", "cargo-fmt", {"src/lib.rs: rustfmt would reformat this file": ""}, False),
    ("ruff", "ruff-0.6", RUFF, True),
    ("ruff", "ruff-full ruff-concise ruff-grouped", RUFF | RUFF_SYNTAX, False),
    ("ruff", "ruff-format ruff-0.6-format", UNFORMATTED, True),
    ("mypy", "mypy-plain mypy-pretty", MYPY, True),
    ("tsc", "tsc-plain tsc-pretty", TSC, True),
    ("eslint", "eslint", ESLINT, False),
    ("eslint", "eslint-warnings", {"too many warnings": "src/w.js:1"}, False),
    ("compiler", "gcc", {"a.c: ‘x’ undeclared (first use in this function)": ""}, False),
]


def ids(reading):
    return sorted(failure.id for failure in reading.failures)


@pytest.mark.parametrize(
    ("tool", "name", "causes", "complete"),
    [
        pytest.param(tool, name, causes, complete, id=name)
        for tool, names, causes, complete in READINGS
        for name in names.split()
    ],
)
def test_every_style_of_a_tool_gives_the_same_failures(
    read, captured, tool, name, causes, complete
):
    output = captured(f"styles/{name}.txt")
    reading = read(output)
    assert (reading.tool, ids(reading), reading.complete) == (tool, sorted(causes), complete)
    for failure in reading.failures:
        assert causes[failure.id] in failure.message
    assert read(b"\xef\xbb\xbf" + output.replace(b"\n", b"\r\n")) == reading


@pytest.mark.parametrize("series", SERIES)
def test_ids_hold_between_runs_and_go_with_their_failure(read, captured, series):
    expected = json.loads(captured(f"series/{series}/expect.json"))
    first, again, fixed = (read(captured(f"series/{series}/{n}.txt")) for n in ("a", "a2", "b"))
    assert len(first.failures) == len(expected["failures"])
    for one in expected["failures"]:
        assert any(one["name"] in f.id and one["cause"] in f.message for f in first.failures), one
    assert ids(again) == ids(first)
    assert ids(fixed) == [id for id in ids(first) if expected["fixed_in_b"] not in id]


@pytest.mark.parametrize(
    "name",
    [
        *("pytest-x", "pytest-exit", "pytest-crash", "pytest-worker-crash", "pytest-bare"),
        *("pytest-coverage-too", "pytest-usage", "vitest-bail", "vitest-bad", "cargo-build"),
        *("mypy-syntax", "ruff-format-concise", "biome-bad", "rubocop-bad", "golangci-bad"),
        *("../series/pytest-collection/a", "../series/go-test/a"),
    ],
)
def test_a_run_that_did_not_judge_everything_is_incomplete(read, captured, name):
    reading = read(captured(f"styles/{name}.txt"))
    assert reading.failures
    assert not reading.complete


@pytest.mark.parametrize(
    "name",
    [
        "pytest-q",
        "jest-plain",
        "vitest-plain",
        "cargo-all",
        "mypy-plain",
        "unittest-v",
        "node-tap24",
        *("mocha", "playwright", "rspec", "minitest", "surefire", "ctest", "dotnet", "biome"),
    ],
)
def test_a_log_that_breaks_off_is_incomplete(read, captured, name):
    output = captured(f"styles/{name}.txt")
    assert not read(output[: len(output) * 2 // 3]).complete


@pytest.mark.parametrize(
    ("name", "places"),
    [
        ("pytest", [("tests/test_shop.py", n) for n in (18, 28, 33)]),
        ("unittest", [("test_shop.py", n) for n in (25, 14, 20)]),
        ("jest", [("test/shop.test.js", n) for n in (6, 13, 16)]),
        ("vitest", [("test/shop.test.js", n) for n in (7, 14, 17)]),
        ("node-test", [("test/shop.test.js", n) for n in (8, 15, 18)]),
        ("cargo-test", [("src/lib.rs", n) for n in (21, 11, 7)]),
        ("mocha", [("test/shop.test.js", n) for n in (7, 10, 13)]),
        ("playwright-list", [("test/shop.test.js", n) for n in (6, 9, 12)]),
        ("rspec", [("spec/shop_spec.rb", n) for n in (6, 9, 12)]),
        ("minitest", [("test/shop_test.rb", n) for n in (8, 11, 14)]),
        ("eslint", [("src/cart.js", 3), ("src/cart.js", 5), ("src/user.js", 2)]),
        ("ruff", [("shop.py", n) for n in (3, 7, 12)]),
        ("mypy", [("shop.py", n) for n in (3, 7, 15)]),
        ("tsc", [("src/shop.ts", n) for n in (3, 5, 8)]),
    ],
)
def test_places_start_at_the_repository_root(read, captured, name, places):
    output = captured(f"series/{name}/a.txt").replace(b"/repo", b"/repo/app")
    found = [(f.path, f.line) for f in read(output, cwd="/repo/app").failures]
    assert found == [(f"app/{path}", line) for path, line in places]


@pytest.mark.parametrize("name", ["surefire", "gradle", "gradle-full"])
def test_a_java_file_is_found_from_its_name(read, captured, project, name):
    test = "src/test/java/shop/CartTest.java"
    root = project({test: "", "src/main/java/shop/Shop.java": "", "build/shop/CartTest.java": ""})
    failures = read(captured(f"styles/{name}.txt"), root=root).failures
    assert [(f.path, f.line) for f in failures] == [(test, n) for n in (11, 9, 8, 12)]


@pytest.mark.parametrize(
    ("name", "file", "careful", "hasty"),
    [
        ("mocha", ".mocharc.yml", "bail: false", "bail: true"),
        ("rspec", ".rspec", "# --fail-fast", "--fail-fast"),
        ("rspec", "spec/spec_helper.rb", "c.fail_fast = false", "c.fail_fast = 3"),
        ("gradle", "build.gradle", "test { failFast = false }", "test { failFast = true }"),
    ],
)
def test_settings_that_stop_a_run_early_leave_it_incomplete(
    read, captured, project, name, file, careful, hasty
):
    assert read(captured(f"styles/{name}.txt"), root=project({file: careful})).complete
    assert not read(captured(f"styles/{name}.txt"), root=project({file: hasty})).complete


@pytest.mark.parametrize(("listed", "complete"), [(49, True), (50, False)])
def test_golangci_lint_may_hide_a_linters_fifty_first_issue(read, listed, complete):
    issues = "".join(f"a.go:{n + 1}:1: func f{n} is unused (unused)\n" for n in range(listed))
    assert read(f"{issues}{listed} issues:\n").complete == complete


def test_a_googletest_failure_outside_any_test_leaves_the_report_incomplete(read, captured):
    ending = b"[----------] Global test environment tear-down\n"
    failure = b"/repo/cart_test.cpp:20: Failure\nThe database is still open\n"
    reading = read(captured("styles/gtest.txt").replace(ending, ending + failure))
    assert (ids(reading), reading.complete) == (sorted(GTEST), False)


def test_golangci_lint_may_hide_a_fourth_issue_of_one_kind(read):
    issues = "".join(f"a.go:{n}:1: it is not checked (errcheck)\n" for n in (1, 2, 3))
    assert not read(f"{issues}3 issues:\n").complete


def test_biome_and_ruff_each_keep_their_total(read, captured):
    green = b"Checked 1 file in 2ms. No fixes applied.\n"
    assert read(green + captured("styles/ruff-0.6.txt")).complete


def test_what_is_printed_after_a_report_is_not_its_last_cause(read, captured):
    reading = read(captured("styles/mocha.txt") + captured("styles/tsc-plain.txt"))
    assert ids(reading) == sorted(MOCHA | TSC)


def test_each_way_in_which_a_go_package_fails_is_read(read, captured):
    """Subtests, an example, panics, a timeout, an exit, a build error and a printed "panic: "."""
    plain, verbose = (read(captured(f"styles/go-endings{v}.txt")) for v in ("", "-v"))
    causes = {f.id.removeprefix("ex.com/m/"): f.message for f in plain.failures}
    assert set(ids(plain)) - set(ids(verbose)) == {"ex.com/m/a::TestA"}  # a print hid its log
    assert set(ids(verbose)) < set(ids(plain)) and not plain.complete
    assert (causes["a::TestA/x/y"], causes["h::TestH"]) == ("two\nlines", "h")
    assert causes["a::Example"] == "got:\n1\nwant:\n2"
    assert "nil map" in causes["b::TestP/s"] and "TestS" in causes["c"] and "bg" in causes["e"]
    assert "a::TestB" not in causes and "f/a_test.go: undefined: nope" in causes


def test_a_go_panic_after_a_passing_subtest_is_not_lost(read):
    results = "--- FAIL: TestP (0.00s)\n    --- PASS: TestP/s (0.00s)\n"
    reading = read(f"{results}panic: no cart [recovered]\nFAIL\tshop\t0.1s\n")
    assert "no cart" in reading.failures[-1].message and not reading.complete


def test_node_18_gives_a_tests_file_only_in_its_stack(read):
    block = "# Subtest: adds\nnot ok 1 - adds\n  ---\n  stack: |-\n    f ({}:2:5)\n  ...\n"
    log = "TAP version 13\n" + "".join(block.format(f"/repo/{n}.test.js") for n in "ab")
    assert [failure.id for failure in read(log).failures] == [
        "a.test.js > adds",
        "b.test.js > adds",
    ]


def test_a_second_run_of_node_adds_no_failure_and_lends_no_suite(read, captured):
    spec, tap = (captured(f"styles/node-{style}.txt") for style in ("spec-whole", "tap24"))
    assert ids(read(spec + spec)) == ids(read(spec + tap)) == sorted(NODE)


def test_go_finds_a_test_file_from_its_module(read, captured, project):
    root = project({"go.mod": "module example.com/shop\n", "tax/tax_test.go": ""})
    last = read(captured("styles/go-plain.txt"), root=root).failures[-1]
    assert (last.path, last.line) == ("tax/tax_test.go", 3)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *(("pytest-q", (8, 2)), ("unittest-v", (4, 1)), ("jest-plain", (5, 1))),
        *(("vitest-plain", (5, 1)), ("node-tap24", (5, 2)), ("cargo-all", (6, 1))),
        *(("go-v", (6, 1)), ("go-plain", None), ("mypy-plain", None)),
        *(("mocha", (6, 1)), ("playwright", (5, 1)), ("rspec", (11, 2)), ("minitest", (4, 1))),
        *(("phpunit", (7, 1)), ("surefire", (6, 1)), ("gradle", (6, 1)), ("ctest", (9, 2))),
        *(("gtest", (5, 1)), ("dotnet", (4, 1)), ("dotnet-normal", (4, 1)), ("rubocop", None)),
    ],
)
def test_counts_are_the_runners_own(read, captured, name, counts):
    assert read(captured(f"styles/{name}.txt")).counts == counts


def test_a_green_run_has_counts_and_no_failures(read, captured):
    green = read(captured("styles/pytest-green.txt"), failed=False)
    assert green[:4] == ((), "pytest", True, (1, 10))
    assert read(captured("styles/ruff-full.txt"), failed=False).failures == ()
    assert read("12 files checked in 0.3s\nall passed\n", failed=False).tool is None


def test_doctests_and_each_subtest_have_ids(read, captured):
    reading = read(captured("styles/pytest-odd.txt"))
    names = ["test_odd.test_doc", "test_strict", "test_sub [case] (i=1)", "test_sub [case] (i=2)"]
    assert ids(reading) == [f"extra/test_odd.py::{name}" for name in names]
    assert reading.complete


def test_one_log_can_hold_several_tools(read, captured):
    names = (
        "ruff-0.6",
        "mypy-plain",
        "pytest-q",
        "tsc-plain",
        "jest-plain",
        "go-plain",
        "cargo-all",
    )
    reading = read(b"".join(captured(f"styles/{name}.txt") for name in names))
    assert ids(reading) == sorted(RUFF | MYPY | PYTEST | TSC | JEST | GO | CARGO)
    assert reading.tool == "pytest+jest+go+cargo+ruff+mypy+tsc"


def test_a_green_tool_takes_no_blame_for_the_next(read, captured):
    green = captured("styles/pytest-green.txt")
    assert read(green + captured("styles/mypy-plain.txt")).tool == "mypy"
    assert read(green + b"deploy: error: no key\n").tool is None


@pytest.mark.parametrize("name", ["pytest-q", "mypy-plain", "tsc-plain", "jest-plain", "go-v"])
def test_a_failure_printed_twice_is_one(read, captured, name):
    output = captured(f"styles/{name}.txt")
    assert ids(read(output * 2)) == ids(read(output))


def test_a_line_number_inside_a_message_is_not_in_the_id(read):
    text = 'a.py:{}: error: Name "f" already defined on line {}  [no-redef]\n'
    assert ids(read(text.format(9, 2))) == ids(read(text.format(19, 12)))


def test_shuffled_output_still_gives_clean_failures(read):
    chance = random.Random(1)
    logs = [path.read_bytes().split(b"\n") for path in sorted(OUTPUTS.glob("styles/*.txt"))]
    for _ in range(50):
        lines = [line for log in chance.sample(logs, 3) for line in log if chance.random() < 0.8]
        for _ in range(10):
            at = chance.randrange(len(lines))
            lines[at] = lines[at][: chance.randrange(80)] + chance.randbytes(3)
        reading = read(b"\n".join(lines))
        assert 0 < len(reading.failures) == len(set(ids(reading)))
        for failure in reading.failures:
            assert failure.id and 0 < len(failure.message) < 1200
            assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", failure.id + failure.message)


def test_mypys_notes_join_their_error(read, captured):
    (failure,) = read(captured("styles/mypy-note.txt")).failures
    assert failure.id.endswith('expected "list[float]" [arg-type]')
    assert 'Consider using "Sequence"' in failure.message


def test_a_go_package_of_another_module_has_no_place(read, captured, project):
    root = project({"go.mod": "module example.com/till\n", "tax/tax_test.go": ""})
    assert read(captured("styles/go-plain.txt"), root=root).failures[-1].path is None


def test_what_follows_mypys_code_is_no_part_of_its_error(read, captured):
    output = captured("styles/mypy-plain.txt").replace(b"\nFound ", b"\nSomething else\nFound ")
    assert ids(read(output)) == sorted(MYPY)
