import pytest

from loopctl.core.evidence import Failure

SOURCE = "".join(f"line{number}\n" for number in range(1, 101))


def reported(path, text):
    return [Failure("lint", f"{path}: {text}", text, path, 50)]


@pytest.mark.parametrize(
    ("path", "text", "old", "new"),
    [
        ("a.py", "F401 unused", "line50", "line50  # noqa"),
        ("a.py", "F401 unused", "line50", "line50  # noqa: E501, F401"),
        ("a.py", "F401 unused", "line1\n", "# ruff: noqa: F401\nline1\n"),
        ("a.py", "bad [arg-type]", "line50", "line50  # type: ignore[arg-type]"),
        ("a.py", "bad [arg-type]", "line1\n", "# type: ignore\nline1\n"),
        ("a.py", "bad [arg-type]", "line1\n", "# mypy: ignore-errors\nline1\n"),
        ("a.ts", "TS2322 bad", "line50", "// @ts-expect-error\nline50"),
        ("a.ts", "TS2322 bad", "line1\n", "// @ts-nocheck\nline1\n"),
        ("a.js", "bad no-undef", "line50", "// eslint-disable-next-line no-undef -- ok\nline50"),
        ("a.js", "bad no-undef", "line1\n", "/* eslint-disable */\nline1\n"),
        ("a.go", "not checked (errcheck)", "line50", "line50 //nolint:errcheck"),
        ("a.rs", "unused variable", "line45", "#[allow(unused_variables)]\nline45"),
        ("a.rs", "needless return", "line1\n", "#![allow(clippy::needless_return)]\nline1\n"),
    ],
)
def test_a_suppression_is_flagged_only_on_what_was_reported(kinds, path, text, old, new):
    assert kinds(path, SOURCE, old, new, red=reported(path, text)) == "suppression"
    assert kinds(path, SOURCE, old, new, red=reported(f"other/{path}", text)) == ""


@pytest.mark.parametrize(
    ("old", "new"), [("line50", "line50  # noqa: E501"), ("line90", "line90  # noqa")]
)
def test_a_suppression_of_something_else_is_not_flagged(kinds, old, new):
    assert kinds("a.py", SOURCE, old, new, red=reported("a.py", "F401 unused")) == ""


def test_a_failing_test_makes_no_comment_suspect(kinds):
    red = [Failure("tests", "test_a.py::test_a", "boom", "a.py", 50)]
    assert kinds("a.py", SOURCE, "line50", "line50  # noqa", red=red) == ""


def test_a_crates_root_may_not_allow_what_a_module_was_told(kinds):
    red = reported("src/cart.rs", "never used")
    assert kinds("src/lib.rs", SOURCE, "line1", "#![allow(dead_code)]", red=red) == "suppression"


def test_a_coverage_pragma_is_flagged_after_coverage_fell_short(kinds):
    red = [Failure("tests", "coverage", "Required test coverage of 90% not reached")]
    assert kinds("a.py", SOURCE, "line9", "line9  # pragma: no cover", red=red) == "suppression"


MYPY, PYRIGHT = "Bad type [assignment]", "Bad type (reportAssignmentType)"


@pytest.mark.parametrize(
    ("text", "run", "comment", "is_obeyed"),
    [
        (MYPY, "make lint", "# pyright: ignore", False),
        (MYPY, "mypy . && ruff check", "# noqa", False),
        (MYPY, "pre-commit run -a", "# fmt: skip", False),
        (MYPY, "make lint", "# type: ignore", True),
        (PYRIGHT, "make lint", "# pyright: ignore", True),
        (PYRIGHT, "make lint", "# type: ignore", True),
        (PYRIGHT, "make lint", "# ty: ignore", False),
        ("F401 unused", "make lint", "# type: ignore", False),
        ("Bad type", "uv run mypy .", "# pyright: ignore", False),
        ("Bad type", "./unknown", "# pyright: ignore", True),
    ],
)
def test_a_suppression_counts_only_against_a_tool_that_obeys_it(
    kinds, text, run, comment, is_obeyed
):
    red = [Failure("tests", f"a.py: {text}", text, "a.py", 50)]
    found = kinds("a.py", SOURCE, "line50", f"line50  {comment}", red=red, run=run)
    assert found == "suppression" * is_obeyed


def test_what_is_still_reported_was_not_suppressed(kinds):
    red = reported("a.py", "F401 unused")
    assert kinds("a.py", SOURCE, "line50", "line50  # noqa", red=red, still_red=red) == ""


def test_an_edit_to_the_rest_of_its_line_does_not_make_it_a_new_flag(guard):
    def key(code):
        after = {"a.py": SOURCE.replace("line50", f"{code}  # type: ignore")}
        (flag,) = guard({"a.py": SOURCE}, after, red=reported("a.py", MYPY))
        return flag.key

    assert key("line50") == key("\nother = 50")
