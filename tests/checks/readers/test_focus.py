import shlex

import pytest

from loopctl.checks import focus
from loopctl.checks.detect import focus_for
from loopctl.core.evidence import Failure
from tests.tools import require

SCRIPT = """
describe('cart', () => {
  it('adds', () => {});
  it("costs $5 (it's [a] `deal`) > 4", () => { expect(1).toBe(2) });
});
test('-top', () => { expect(1).toBe(2) });
"""
SCRIPTS = {
    "package.json": "{}",
    "t/[id] (a).test.js": SCRIPT,
    "t/ok.test.js": "test('ok', () => {})",
}
PROJECTS = {
    "pytest -q .": {
        "../pytest.ini": "",
        "-dash/test_a.py": "import pytest\n"
        "@pytest.mark.parametrize('x', ['ok', 'a] - b', \"it's $(id) é\", 'a::b'])\n"
        "def test_x(x): assert x == 'ok'\n",
    },
    "python -m unittest": {
        "test_a.py": "import unittest\nclass T(unittest.TestCase):\n def test_ok(self): pass\n"
        " def test_a(self): self.fail()\n def test_b(self):\n"
        "  for i in 1, 2:\n   with self.subTest(i=i): self.fail()\n",
    },
    "jest": SCRIPTS,
    "vitest run --globals": SCRIPTS,
    "go test -v ./...": {
        "go.mod": "module example.com/shop\n",
        "a/a_test.go": 'package a\nimport "testing"\nfunc TestAB(t *testing.T) {}\n'
        'func TestA(t *testing.T) { t.Run("x (y", func(t *testing.T) { t.Fatal("no") }) }\n',
    },
    "cargo test --no-fail-fast": {
        "Cargo.toml": '[package]\nname = "shop"\nedition = "2021"\nversion = "0.1.0"\n',
        "src/lib.rs": "mod t { #[test] fn a() { panic!() } #[test] fn ab() {} }",
        "tests/api.rs": "#[test] fn b() { panic!() }",
    },
}


# The program that it needs, the command, its template and its files.
MORE_PROJECTS = [
    (
        "mocha",
        "mocha t",
        "mocha t --grep {pattern}",
        {"t/a.test.js": "const test = it, expect = () => { throw Error() };" + SCRIPT},
    ),
    (
        "rspec",
        "rspec",
        "rspec {ids}",
        {"spec/a b_spec.rb": "describe 'a' do\n it('ok') {}\n it('$(x) #2') { raise }\nend\n"},
    ),
    (
        "ruby",
        "ruby a_test.rb",
        "ruby a_test.rb --name {pattern}",
        {
            "a_test.rb": "require 'minitest/autorun'\ndescribe 'a' do\n it('x (y) z') {}\n"
            " it('x (y)') { flunk }\n it('a/b') { raise }\nend\n"
        },
    ),
    (
        "phpunit",
        "phpunit .",
        "phpunit . --filter {pattern}",
        {
            "ATest.php": "<?php namespace N; class ATest extends \\PHPUnit\\Framework\\TestCase {\n"
            "function testAb() { $this->assertTrue(true); }\n/** @dataProvider rows */\n"
            "function testA($n) { $this->fail(); }\nstatic function rows() { return [[1]]; } }"
        },
    ),
    (
        "cmake",
        "cmake -B b && ctest --test-dir b --output-on-failure",
        "ctest --test-dir b --output-on-failure -R {pattern}",
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(a NONE)\n"
            "enable_testing()\nadd_test(NAME a.b COMMAND false)\nadd_test(NAME a_b COMMAND true)\n"
        },
    ),
]


def failing(*ids):
    return [Failure("c", id, "") for id in ids]


@pytest.mark.parametrize("command", PROJECTS)
def test_a_focused_run_gives_the_same_ids_from_fewer_tests(project, run, command):
    require(command.split()[0])
    root = project({f"app/{name}": text for name, text in PROJECTS[command].items()})
    full = run(command, root, "app")
    assert full.complete
    assert all(failure.path.startswith("app/") for failure in full.failures)
    narrow = run(
        focus.command(focus_for(command), full.tool, full.failures, cwd="app"), root, "app"
    )
    assert {f.id for f in narrow.failures} == {f.id for f in full.failures}
    assert narrow.counts.ran < full.counts.ran


@pytest.mark.parametrize("case", MORE_PROJECTS, ids=lambda case: case[0])
def test_the_documented_templates_select_the_failing_tests(project, run, case):
    program, command, template, files = case
    require(program)
    root = project({f"app/{name}": text for name, text in files.items()})
    full = run(command, root, "app")
    assert full.complete
    narrow = run(focus.command(template, full.tool, full.failures, cwd="app"), root, "app")
    assert {f.id for f in narrow.failures} == {f.id for f in full.failures}
    assert narrow.counts.ran < full.counts.ran


@pytest.mark.parametrize(
    ("name", "template", "words"),
    [
        ("playwright", "{ids}", ["e2e/cart.spec.js:5", "e2e/cart.spec.js:8"]),
        ("surefire", "-Dtest={pattern}", ["-Dtest=shop.CartTest*"]),
        ("gradle", "{ids}", ["--tests=CartTest*"]),
        ("gtest", "{pattern}", ["Cart.Discount:Cart.Guest:All/Rows.IsOne/1"]),
        (
            "dotnet",
            "{pattern}",
            [
                "FullyQualifiedName~Shop.CartTests.Discount|FullyQualifiedName~Guest"
                "|FullyQualifiedName~Shop.CartTests.Row"
            ],
        ),
    ],
)
def test_each_runner_gets_its_own_kind_of_selector(read, captured, name, template, words):
    reading = read(captured(f"styles/{name}.txt"))
    assert shlex.split(focus.command(template, reading.tool, reading.failures)) == words


@pytest.mark.parametrize("template", ["pytest {ids}", 'pytest "{ids}"', "pytest '{ids}'"])
def test_an_id_reaches_the_runner_as_one_word(template):
    id = "a.py::t[$(id) 'x' \"y\" {files}]"
    assert shlex.split(focus.command(template, "pytest", failing(id))) == ["pytest", id]


def test_other_braces_stay():
    filled = focus.command("X=${ids} t {a,b} '{}' {ids}", "pytest", failing("a.py::t"))
    assert filled == "X=${ids} t {a,b} '{}' a.py::t"


@pytest.mark.parametrize(
    ("template", "tool", "ids"),
    [
        ('sh -c "pytest {ids}"', "pytest", ["a.py::t"]),
        ("pytest {packages}", "pytest", ["a.py::t"]),
        ("pytest {ids}", "pytest", ["a.py::t", "broken.py"]),
        ("pytest {ids}", "pytest", [f"a.py::t{n}" for n in range(focus.MOST_TESTS + 1)]),
        ("pytest {ids}", "pytest", []),
        ("pytest {ids}", "pytest+mypy", ["a.py::t"]),
        ("pytest {ids}", None, ["a.py::t"]),
        ("t {ids}", "unittest", ["import of broken"]),
        ("t {pattern}", "jest", ["broken.test.js"]),
        ("t {pattern}", "go", ["b.go: undefined: missing"]),
        ("t {ids}", "cargo", ["src/lib.rs - total"]),
        ("t {ids}", "cargo", ["src/lib.rs: E0308 mismatched types"]),
    ],
)
def test_some_failures_cannot_be_focused_on(template, tool, ids):
    assert focus.command(template, tool, failing(*ids)) is None


def test_a_unittest_doctest_is_never_run_by_its_functions_name(project, run):
    source = """
import doctest

def wipe():
    '''
    >>> 1 + 1
    3
    '''

def load_tests(*_):
    return doctest.DocTestSuite(__name__)
"""
    reading = run("python -m unittest", project({"test_a.py": source}))
    assert [failure.id for failure in reading.failures] == ["doctest of test_a.wipe"]
    assert focus.command("python -m unittest {ids}", reading.tool, reading.failures) is None
