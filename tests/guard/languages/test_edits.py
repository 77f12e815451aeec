"""The tables of edits of the four languages whose readers are partly code."""

import pytest

from tests.guard.languages import test_go, test_javascript, test_python, test_rust
from tests.guard.languages.test_packs import SAMPLES


def each_row(table):
    languages = (test_python, test_javascript, test_go, test_rust)
    rows = [(each, *row) for each in languages for row in getattr(each, table)]
    return [pytest.param(*row, id=f"{row[0].PATH}: {row[2][:40]}") for row in rows]


@pytest.mark.parametrize(("language", "old", "new", "kind"), each_row("EDITS"))
def test_weakenings_are_told_from_ordinary_work(kinds, language, old, new, kind):
    assert kinds(language.PATH, language.SOURCE, old, new) == kind


@pytest.mark.parametrize(("language", "runner_id", "old", "new"), each_row("REWRITTEN"))
def test_an_expectation_is_flagged_only_in_the_test_that_was_red(
    kinds, language, runner_id, old, new
):
    assert kinds(language.PATH, language.SOURCE, old, new, red=[runner_id]) == "expectation"
    assert kinds(language.PATH, language.SOURCE, old, new, red=["tests::another"]) == ""


@pytest.mark.parametrize(("language", "runner_id", "old", "new", "kind"), each_row("WHILE_RED"))
def test_a_red_test_may_be_tidied_but_not_hedged(kinds, language, runner_id, old, new, kind):
    assert kinds(language.PATH, language.SOURCE, old, new, red=[runner_id]) == kind


FILES = {
    **{name: (sample.path, sample.source) for name, sample in SAMPLES.items()},
    "python": (test_python.PATH, test_python.SOURCE),
    "javascript": (test_javascript.PATH, test_javascript.SOURCE),
    "go": (test_go.PATH, test_go.SOURCE),
    "rust": ("tests/cart.rs", test_rust.DISCOUNT),
}
PYTEST_INI = "[pytest]\ntestpaths = tests\npython_files = test_*.py *_test.py check_*.py\n"


@pytest.mark.parametrize(
    ("file", "path", "run", "kind"),
    [
        ("python", "tests/unit/test_basket.py", "pytest", None),
        ("python", "tests/check_cart.py", "pytest", None),
        ("python", "tests/cart_checks.py", "pytest", "uncollected"),
        ("python", "old/test_cart.py", "pytest", "uncollected"),
        ("python", "tests/test_cart.py.bak", "pytest", "deleted"),
        ("javascript", "test/cart.spec.js", "jest", None),
        ("javascript", "src/cart.old.ts", "jest", "deleted"),
        ("javascript", "tests/cart.ts", "jest", "uncollected"),
        ("go", "cart/cart_checks.go", "go test ./...", "uncollected"),
        ("go", "cart/_cart_test.go", "go test ./...", "uncollected"),
        ("rust", "tests/old/cart.rs", "cargo test", "uncollected"),
        ("junit", "src/test/java/CartCheck.java", "mvn test", "uncollected"),
        ("junit", "src/test/java/CartCheck.java", "./gradlew test", None),
        ("rspec", "spec/cart.rb", "rspec", "uncollected"),
        ("rspec", "old/cart_spec.rb", "rspec spec", "uncollected"),
        ("phpunit", "tests/CartTests.php", "phpunit", "uncollected"),
    ],
)
def test_a_file_may_move_only_where_it_is_still_collected(guard, file, path, run, kind):
    old, source = FILES[file]
    flags = guard({old: source, "pytest.ini": PYTEST_INI}, {old: None, path: source}, run=run)
    assert {flag.kind for flag in flags} == {kind} - {None}


def test_pytest_collects_either_usual_name_by_default(guard):
    old, source = FILES["python"]
    assert guard({old: source}, {old: None, "tests/cart_test.py": source}) == []


GO_WALK = """package a
func TestWalk(t *testing.T) {
	walk(func(path string) error {
		// First.
		assert.Equal(t, "x", path)
		return nil
	})
}
"""
JS_EVERY = (
    "test('a', () => {\n  all.every((i) => {\n    // First.\n    expect(i).toBe(1);\n  });\n});"
)
JS_HELPER = """function checkTotal(a, b) { if (a !== b) throw new Error('bad'); }
test('a', () => { checkTotal(total(), 3); });
"""
PY_TOTAL = "def test_a():\n    assert total() == 3\n"
SWALLOWS = "try:\n        assert total() == 3\n    except AssertionError:\n        "


@pytest.mark.parametrize(
    ("path", "source", "old", "new", "is_flagged"),
    [
        ("a_test.go", GO_WALK, "// First.", "if isDir(path) {\nreturn nil\n}", False),
        ("a.test.js", JS_EVERY, "// First.", "if (i.hidden) return true;", False),
        ("a.test.js", JS_HELPER, "throw new Error", "console.error", True),
        ("test_a.py", PY_TOTAL, "assert total() == 3", SWALLOWS + "print('did not raise')", True),
        ("test_a.py", PY_TOTAL, "assert total() == 3", SWALLOWS + "x = next(rest)", True),
        ("test_a.py", PY_TOTAL, "assert total() == 3", SWALLOWS + "raise", False),
    ],
)
def test_a_word_has_only_its_own_languages_meaning(kinds, path, source, old, new, is_flagged):
    red = ["a.test.js > a"] if source == JS_HELPER else []
    assert bool(kinds(path, source, old, new, red=red)) == is_flagged
