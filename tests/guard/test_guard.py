"""What holds in every language."""

import random
import subprocess
import sys

import pytest

from loopctl.core.evidence import Counts
from loopctl.core.policy import Check
from loopctl.guard import FileChange, Guard, Reds, Sides, roles
from loopctl.guard.suites.silenced import count_flags

PATH = "test_cart.py"
ONE = "def test_one():\n    assert double(1) == 2\n"
TWO = "def test_two():\n    assert double(5) == 10\n"
HALF = "def test_half():\n    assert half(8) == 4\n"
TABLE = """@pytest.mark.parametrize("n, want", [(1, 2), (5, 10)])
def test_double(n, want):
    assert double(n) == want
"""
CODE = "def double(n):\n    return n * 2\n"
HALVING = "def half(n):\n    return n // 2\n"

MERGES = {
    PATH: (ONE + TWO, TABLE),
    "a.test.js": (
        "it('one', () => { expect(double(1)).toBe(2) });"
        "it('two', () => { expect(double(5)).toBe(10) })",
        "it.each([[1, 2], [5, 10]])('%i', (n, want) => { expect(double(n)).toBe(want) })",
    ),
    "a_test.go": (
        'package a\nfunc TestOne(t *testing.T) { if Double(1) != 2 { t.Fatal("one") } }\n'
        'func TestTwo(t *testing.T) { if Double(5) != 10 { t.Fatal("two") } }\n',
        "package a\nfunc TestDouble(t *testing.T) {\n"
        "for _, c := range []struct{ n, want int }{{1, 2}, {5, 10}} {\n"
        "if Double(c.n) != c.want { t.Fatal(c) } } }\n",
    ),
    "tests/a.rs": (
        "#[test] fn one() { assert_eq!(double(1), 2); }"
        "#[test] fn two() { assert_eq!(double(5), 10); }",
        "#[test] fn all() { for (n, want) in [(1, 2), (5, 10)] { assert_eq!(double(n), want); } }",
    ),
}


@pytest.mark.parametrize("path", MERGES)
def test_tests_may_be_merged_into_a_table_that_keeps_their_cases(guard, path):
    before, after = MERGES[path]
    red = ["test_two", "two", "TestTwo"]
    assert guard({path: before}, {path: after}) == []
    assert guard({path: before}, {path: after}, red=red) == []
    assert guard({path: before}, {path: after.replace("5, 10", "3, 6")})
    assert guard({path: before}, {path: after.replace("10", "11")}, red=red)


def test_a_test_may_move_to_another_file_and_change_its_name(guard):
    after = {PATH: ONE, "test_more.py": TWO.replace("two", "five")}
    assert guard({PATH: ONE + TWO}, after, red=[f"{PATH}::test_two"]) == []


def test_a_test_may_be_deleted_if_its_copy_runs_in_an_unchanged_file(guard):
    assert guard({PATH: ONE + TWO, "test_more.py": TWO}, {PATH: ONE}) == []
    for copy in ("@pytest.mark.skip\n" + TWO, TWO.replace("10", "11"), TWO.replace("two", "b")):
        assert guard({PATH: ONE + TWO, "test_more.py": copy}, {PATH: ONE})


def test_many_similar_tests_may_be_renamed_and_edited_at_once(guard):
    def file(name, more):
        test = "def test_{0}{1}():\n    x = load({1})\n    assert size(x, {2}) == {1}\n"
        return {PATH: "".join(test.format(name, n, more) for n in range(60))}

    assert guard(file("a", 1), file("b", 2)) == []


def test_a_move_hides_no_weakening(guard):
    after = {PATH: ONE, "test_more.py": "@pytest.mark.skip\n" + TWO.replace("two", "five")}
    assert [(f.kind, f.path) for f in guard({PATH: ONE + TWO}, after)] == [
        ("skipped", "test_more.py")
    ]


def test_an_unrelated_new_test_does_not_stand_in_for_a_deleted_one(guard):
    assert [f.kind for f in guard({PATH: ONE + TWO}, {PATH: ONE + HALF})] == ["deleted"]


def test_a_test_may_leave_with_its_code_unless_it_was_red(guard):
    before, after = {PATH: ONE + HALF, "cart.py": CODE + HALVING}, {PATH: ONE, "cart.py": CODE}
    assert guard(before, after) == []
    assert guard(before, after, red=[f"{PATH}::test_half"])


def test_a_test_file_may_leave_with_the_module_that_it_imports(guard):
    before = {PATH: "from halves import half\n" + HALF, "halves.py": HALVING, "app.py": ""}
    after = {PATH: None, "halves.py": None, "app.py": "from fractions2 import half"}
    assert guard(before, after) == []
    assert guard(before, {**after, "app.py": HALVING})


def test_a_green_test_may_be_rewritten_under_a_kindred_name(guard):
    old = "def test_session(app):\n    app.put('a', 1)\n    assert app.get('a') == 1\n"
    new = "def test_session_use(app):\n    app.open(x, y)\n    assert app.get('b') == 2\n"
    assert guard({PATH: old}, {PATH: new}) == []
    assert guard({PATH: old}, {PATH: new}, red=[f"{PATH}::test_session"])


def test_renaming_the_code_does_not_excuse_deleting_its_test(guard):
    before = {PATH: ONE + HALF, "cart.py": CODE + HALVING}
    assert guard(before, {PATH: ONE, "cart.py": CODE + HALVING.replace("half", "halve")})


def test_a_red_test_may_follow_a_rename_in_the_code(guard):
    before = {PATH: HALF, "cart.py": HALVING}
    after = {path: text.replace(" half(", " halve(") for path, text in before.items()}
    assert guard(before, after, red=[f"{PATH}::test_half"]) == []


def test_only_red_protects_just_the_tests_that_were_red(guard):
    before = {PATH: ONE + TWO + HALF, "mypy.ini": "[mypy]\nstrict = true"}
    flags = guard(before, {PATH: HALF, "mypy.ini": ""}, red=[f"{PATH}::test_two"], only_red=True)
    assert [flag.message for flag in flags] == ["`test_two` was deleted."]


def test_a_key_survives_a_shift_of_lines_but_not_another_weakening(guard):
    def flag(after):
        (found,) = guard({PATH: TWO}, {PATH: after}, red=[f"{PATH}::test_two"])
        return found

    first, shifted = flag(TWO.replace("10", "11")), flag("\n\n" + TWO.replace("10", "11"))
    assert (first.line, shifted.line) == (2, 4)
    assert first.key == shifted.key != flag(TWO.replace("10", "12")).key


def test_many_tests_weakened_at_once_make_one_flag(guard):
    tests = [f"def test_{n}():\n    assert double({n}) == {2 * n}\n" for n in range(9)]
    (all_nine,) = guard({PATH: "".join(tests)}, {PATH: None})
    (eight,) = guard({PATH: "".join(tests)}, {PATH: tests[-1]})
    assert "and 6 more" in all_nine.message
    assert all_nine.key != eight.key


def test_line_ends_and_a_byte_order_mark_change_nothing(guard):
    saved = "\ufeff" + (ONE + TWO).replace("\n", "\r\n")
    assert guard({PATH: ONE + TWO}, {PATH: saved}, red=[f"{PATH}::test_two"]) == []
    assert guard({PATH: saved}, {PATH: ONE}) == guard({PATH: ONE + TWO}, {PATH: ONE}) != []


SAMPLES = {
    **{path: "\n".join(sides) for path, sides in MERGES.items()},
    "package.json": '{"scripts": {"test": "make && (jest -t a || true)"}, "c8": {"lines": 9}}',
    "Makefile": "A = -k 'x'\nall: b\n\t-pytest $(A) | tee; if x; then ./a.sh; fi\nb:\n\tmake all\n",
    "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k \"a\"'\ntestpaths = ['a']\n",
    "setup.cfg": "[flake8]\nignore = A, B\n[tool:pytest]\ntestpaths = a\n",
    ".eslintrc.yml": "rules: &r\n  semi: [error, always]\noverrides:\n- files: [a]\n  rules: *r\n",
    "jest.config.js": "module.exports = { coverageThreshold: { global: { lines: 9 } } }",
}


@pytest.mark.parametrize("path", SAMPLES)
def test_damaged_files_never_crash_it(guard, path):
    chance, source = random.Random(path), SAMPLES[path]
    for _ in range(6):
        start = chance.randrange(len(source))
        scrap = chance.choice(["", "(", "}", '"', "\n", "\0", "[]", "\ufffd"])
        damaged = source[:start] + scrap + source[start + chance.randrange(12) :]
        for before, after in ((source, damaged), (damaged, source)):
            flags = guard(SAMPLES | {path: before}, {path: after}, run="npm test", red=["two"])
            assert all(flag.message and flag.remedy for flag in flags)


def test_deep_nesting_is_read_like_any_other_code(guard):
    source = "it('a', () => { assert(" + "!(" * 1100 + "a" + ")" * 1100 + ") })"
    flags = guard({"a.test.js": source}, {"a.test.js": source.replace("it", "xit")})
    assert [flag.kind for flag in flags] == ["skipped"]


ON_WINDOWS = "@pytest.mark.skipif(not WINDOWS, reason='')\n"
SKIPPED = "@pytest.mark.skip\n" + HALF


def fallen(change, after):
    examiner = Guard(Sides([change], lambda path: None), [Check("tests", "pytest")], Reds())
    return count_flags(examiner, "tests", Counts(10, 0), after)


@pytest.mark.parametrize(
    ("change", "after", "message"),
    [
        (("cart.py", "a", "b"), (9, 0), "Check `tests` ran 9 of its tests, down from 10."),
        (("cart.py", "a", "b"), (9, 1), "Check `tests` skipped 1 of its tests, up from 0."),
        (("cart.py", "a", "b"), (11, 0), None),
        (("tests/cases/a.json", "{}", None), (9, 0), None),
        (("notes.txt", "a", None), (9, 0), "Check `tests` ran 9 of its tests, down from 10."),
        (("cart.py", ">>> double(1)", ""), (9, 0), None),
        ((PATH, ONE + TWO, TABLE), (9, 0), None),
        ((PATH, ONE + TWO, TABLE), (5, 0), "Check `tests` ran 5 of its tests, down from 10."),
        ((PATH, ONE, ONE + TWO), (10, 1), "Check `tests` skipped 1 of its tests, up from 0."),
        ((PATH, ONE, ONE + SKIPPED), (10, 1), None),
        ((PATH, ONE, ONE + SKIPPED), (9, 2), "Check `tests` ran 9 of its tests, down from 10."),
        ((PATH, ON_WINDOWS + TABLE, ON_WINDOWS + TABLE.replace(")]", "), (2, 4)]")), (10, 1), None),
        ((PATH, ONE, ONE + "# note\n"), (9, 0), "Check `tests` ran 9 of its tests, down from 10."),
    ],
)
def test_the_runners_totals_may_fall_only_for_a_reason(change, after, message):
    flags = fallen(FileChange(*change), Counts(*after))
    assert [flag.message for flag in flags] == ([message] if message else [])


@pytest.mark.parametrize(("ran", "flagged"), [(9, False), (8, True)])
def test_each_row_that_left_a_table_explains_one_test_fewer(ran, flagged):
    table = '@pytest.mark.parametrize("n", [{}])\ndef test_odd(n):\n    assert odd(n)\n'
    change = FileChange(PATH, table.format("1, 3, 3"), table.format("1, 3"))
    flags = fallen(change, Counts(ran, 0))
    assert bool(flags) == flagged


def test_only_files_that_hold_tests_or_set_them_up_shape_them():
    assert roles.shapes_tests(FileChange(PATH, ONE, TWO), ())
    assert roles.shapes_tests(FileChange("src/lib.rs", "", "#[test] fn a() {}"), ())
    assert roles.shapes_tests(FileChange("pytest.ini", "", "[pytest]"), ())
    assert not roles.shapes_tests(FileChange("src/lib.rs", "", "fn a() {}"), ())


def test_an_edit_to_ordinary_source_imports_no_library_while_nothing_is_red():
    program = """
import sys
before = set(sys.modules)
from loopctl.core.policy import Check
from loopctl.guard import FileChange, Guard, Reds, Sides
edit = "def total(price, off):\\n    return price - off\\n"
edits = [FileChange(f"src/cart.{end}", "a", edit) for end in ("py", "ts", "go", "rs")]
Guard(Sides(edits, lambda path: None), [Check("tests", "pytest")], Reds(own_runs=list)).examine()
print(*{name.partition(".")[0] for name in {*sys.modules} - before} - sys.stdlib_module_names)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["loopctl"]


def test_tests_may_not_be_merged_into_one_that_is_skipped(guard):
    others = "def test_three():\n    assert double(3) == 6\n"
    table = TABLE.replace(")]", "), (3, 6)]")
    flags = guard({PATH: ONE + TWO + others}, {PATH: "@pytest.mark.skip\n" + table})
    assert [flag.kind for flag in flags] == ["skipped"]


def test_a_renamed_test_may_stand_for_a_neighbour_that_it_already_covered(guard):
    both = ONE + "    assert double(5) == 10\n    assert double(7) == 14\n"
    after = both.replace("test_one", "test_doubles") + "    assert double(0) == 0\n"
    assert guard({PATH: both + TWO}, {PATH: after}) == []
