"""Two tests never share an id, and an id that 0.1.0 gave still finds its test."""
# ruff: noqa: RUF001

import random
import shutil

import pytest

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
    for _ in range(30):
        titles = ["t" + "".join(chance.choices(PIECES, k=chance.randrange(3))) for _ in range(8)]
        together = read(runner(*titles))
        assert (len(set(ids(together))), together.complete) == (len(titles), True)
        alone = {ids(read(runner(title)))[0] for title in set(titles)}
        assert len(alone) == len(set(titles))


def test_a_namesakes_number_is_never_another_tests_title(read):
    assert ids(read(rspec("a", "a", "a #2"))) == ["a", "a #3", "a #2"]


@pytest.mark.parametrize(
    ("output", "id", "former_id"),
    [
        (jest("a"), "a.test.js › a", "./a.test.js › a"),
        (vitest("sums [ 3, 4 ]"), "a.test.js > sums [ 3, 4 ]", "a.test.js > sums"),
        (unittest("line 3"), "m.T.t [line 3]", "m.T.t [line N]"),
        (vitest("sums"), "a.test.js > sums", ""),
    ],
)
def test_a_corrected_id_keeps_its_former_one(read, output, id, former_id):
    (failure,) = read(output).failures
    assert (failure.id, failure.former_id) == (id, former_id)


def test_one_waiver_never_covers_two_failures(read):
    failures = read(vitest("sums [ 1 ]", "sums [ 2 ]", "sums")).failures
    assert sum("a.test.js > sums" in (f.id, f.former_id) for f in failures) == 1


def test_a_slash_in_a_go_subtest_adds_no_failure(read):
    output = "--- FAIL: TestB (0.00s)\n    --- FAIL: TestB/GET_/v1/users (0.00s)\n        x\n"
    assert ids(read(f"{output}FAIL\nFAIL\ta\t0.01s\n")) == ["a::TestB/GET_/v1/users"]


def test_a_bracket_in_a_pytest_subtest_stays_out_of_the_id(project, run):
    test = 'def test_a(subtests):\n with subtests.test("x] y", call="f(x) g"):\n  assert 0\n'
    assert ids(run("pytest", project({"test_a.py": test}))) == ["test_a.py::test_a"]


@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_a_node_title_does_not_pass_for_a_suite(project, run):
    source = """import { describe, it } from 'node:test';
    describe('a', () => { it('b', () => { throw Error() }) });
    it('a > b', () => { throw Error() });"""
    found = ids(run("node --test", project({"a.test.mjs": source})))
    assert found == ["a.test.mjs > a > b", "a.test.mjs > a \\> b"]
