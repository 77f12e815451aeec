"""Two tests never share an id, and a stored waiver still finds its test."""
# ruff: noqa: RUF001

import random

import pytest

from loopctl.checks.readers.ids import migrate
from loopctl.core.evidence import without_row
from tests.tools import needs

PIECES = ["a", "b", " > ", " › ", " #2", " [ 1 ]", " (x)", ":", "::", "/", " line 1", " line 2"]


def jest(*titles):
    tests = "".join(f"  ● {t}\n\n    no\n\n      at f (a.test.js:1:1)\n\n" for t in titles)
    totals = f"Tests:       {len(titles)} failed, {len(titles)} total"
    return f"FAIL ./a.test.js\n{tests}Test Suites: 1 failed, 1 total\n{totals}\n"


def vitest(*titles):
    tests = "".join(f" FAIL  a.test.js > {t}\nError: no\n ❯ a.test.js:1:5\n\n" for t in titles)
    totals = f"      Tests  {len(titles)} failed ({len(titles)})"
    return f"⎯⎯⎯ Failed Tests 1 ⎯⎯⎯\n\n{tests} Test Files  1 failed (1)\n{totals}\n"


def mocha(*titles):
    tests = "".join(f"  1) {t}:\n     Error: no\n      at f (a.test.js:1:1)\n\n" for t in titles)
    return f"  0 passing (1ms)\n  {len(titles)} failing\n\n{tests}"


def rspec(*titles):
    tests = "".join(f"  1) {title}\n     no\n\n" for title in titles)
    return f"Failures:\n\n{tests}Finished in 1 s\n9 examples, {len(titles)} failures\n"


def unittest(*titles):
    tests = "".join(f"{'=' * 70}\nFAIL: t (m.T.t) [{title}]\nno\n" for title in titles)
    return f"{tests}\nRan 1 test in 0.1s\n\nFAILED (failures={len(titles)})\n"


def ids(reading):
    return [failure.id for failure in reading.failures]


@pytest.mark.parametrize("runner", [jest, vitest, mocha, rspec, unittest])
def test_titles_of_any_kind_give_ids_of_their_own(read, runner):
    chance = random.Random(1)
    for _ in range(5):
        titles = ["t" + "".join(chance.choices(PIECES, k=chance.randrange(3))) for _ in range(8)]
        together = read(runner(*titles))
        assert (len(set(ids(together))), together.complete) == (len(titles), True)
        alone = {ids(read(runner(title)))[0] for title in set(titles)}
        assert len(alone) == len(set(titles))


def test_a_namesakes_number_is_never_another_tests_title(read):
    assert ids(read(rspec("a", "a", "a #2"))) == ["a", "a #3", "a #2"]


@pytest.mark.parametrize(
    ("stored", "id"),
    [
        ("./a.test.js › a", "a.test.js › a"),
        ("a.test.js > sums", "a.test.js > sums [ 3, 4 ]"),
        ("m.T.t [line N]", "m.T.t [line 3]"),
        ("a.test.mjs > a > b", "a.test.mjs > a \\> b"),
        ("discount", "discount (--test api)"),
        ("t.py::test_a[x y]", "t.py::test_a[x y] [row] (i=1)"),
    ],
)
def test_a_stored_waiver_still_names_its_failure(stored, id):
    assert migrate([stored], [id, "other"]) == {stored, id}


@pytest.mark.parametrize(
    ("stored", "failing"),
    [
        ("a > sums", ["a > sums [ 1 ]", "a > sums"]),
        ("a > sums", ["a > sums [ 1 ]", "a > sums [ 2 ]"]),
        ("t.py::test_a", ["t.py::test_a (i=1)", "t.py::test_a (i=2)"]),
        ("t.py::test_a (i=1)", ["t.py::test_a (i=2)", "t.py::test_a"]),
        ("t.py::test_a", ["t.py::test_a[1]", "t.py::test_ab"]),
        ("a.py: F821 `x`", ["a.py: F821 `x`", "a.py: F821 `x` #2"]),
    ],
)
def test_a_waiver_goes_to_no_other_failure(stored, failing):
    assert migrate([stored], failing) == {stored}


def test_a_slash_in_a_go_subtest_adds_no_failure(read):
    output = "--- FAIL: TestB (0.00s)\n    --- FAIL: TestB/GET_/v1/users (0.00s)\n        x\n"
    assert ids(read(f"{output}FAIL\nFAIL\ta\t0.01s\n")) == ["a::TestB/GET_/v1/users"]


SUBTESTS = """
import pytest, unittest

def test_a(subtests):
    for i in 1.5, 2, 2:
        with subtests.test("x] y", i=i):
            assert i == 0

@pytest.mark.parametrize("p", ["a b"])
def test_b(subtests, p):
    with subtests.test(call="f(x) g - h", o=object()):
        assert 0
    assert 0

class T(unittest.TestCase):
    def test_c(self):
        with self.subTest(i=1):
            self.fail()
"""


@pytest.mark.parametrize("style", ["live", "no", "rN"])
def test_each_row_of_pytests_subtests_is_a_failure_of_its_own(project, run, read, captured, style):
    if style == "live":
        reading = run("pytest -q", project({"test_a.py": SUBTESTS}))
    else:
        reading = read(captured(f"styles/pytest-subtests-{style}.txt"))
    assert sorted(id.removeprefix("test_a.py::") for id in ids(reading)) == [
        "T::test_c (i=1)",
        "test_a [x] y] (i=1.5)",
        "test_a [x] y] (i=2)",
        "test_a [x] y] (i=2) #2",
        "test_b[a b]",
        "test_b[a b] (call='f(x) g - h', o=<object object at 0x…>)",
    ]
    assert reading.complete
    assert {without_row(id) for id in ids(reading)} == {
        f"test_a.py::{test}" for test in ("test_a", "test_b[a b]", "T::test_c")
    }


@needs("node")
def test_a_node_title_does_not_pass_for_a_suite(project, run):
    source = """import { describe, it } from 'node:test';
    describe('a', () => { it('b', () => { throw Error() }) });
    it('a > b', () => { throw Error() });"""
    found = ids(run("node --test", project({"a.test.mjs": source})))
    assert found == ["a.test.mjs > a > b", "a.test.mjs > a \\> b"]


@pytest.mark.parametrize("runner", [vitest, lambda title: f"fatal: {title}\n"])
def test_a_secret_is_in_no_id_or_message_and_its_waiver_holds(read, monkeypatch, runner):
    secret = "q7Hs0zLw4XkP9vRt"
    monkeypatch.setenv("SHOP_API_TOKEN", secret)
    (failure,) = read(runner(f"logs in with {secret}").replace("Error: no", secret)).failures
    assert secret not in failure.id + failure.message
    if runner is vitest:
        assert failure.id in migrate([f"a.test.js > logs in with {secret}"], [failure.id])
