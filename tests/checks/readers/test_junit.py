import pytest

from loopctl.checks.readers.ids import migrate
from loopctl.checks.readers.junit import LARGEST_REPORT, read_junit


@pytest.fixture
def junit(tmp_path):
    def junit(content, root="/repo"):
        if content is not None:
            (tmp_path / "report.xml").write_bytes(content)
        return read_junit([f"{tmp_path}/report.xml"], check="c", root=str(root), cwd=str(root))

    return junit


def test_pytests_report_gives_the_ids_that_pytest_prints(junit, read, captured, project):
    root = project({"tests/test_cart.py": "", "tests/test_other.py": ""})
    report = junit(captured("styles/pytest-junit.xml"), root).failures
    printed = read(captured("styles/pytest-q.txt")).failures
    assert {f[1:2] + f[3:5] for f in report} == {f[1:2] + f[3:5] for f in printed}


@pytest.mark.parametrize(("name", "counts"), [("vitest", (5, 1)), ("node", (4, 2))])
def test_other_runners_reports_are_read(junit, captured, name, counts):
    reading = junit(captured(f"styles/{name}-junit.xml"))
    assert (len(reading.failures), reading.complete, reading.counts) == (3, True, counts)
    assert "110" in reading.failures[0].message


def suite(name, body="Error: broke", owner=""):
    case = f'<testcase classname="{owner}" name="loads"><failure>{body}</failure></testcase>'
    return f'<testsuite name="{name}" failures="1">{case}</testsuite>'


def test_tests_of_one_name_in_two_suites_stay_apart(junit):
    reading = junit(f"<testsuites>{suite('a')}{suite('b')}</testsuites>".encode())
    assert [failure.id for failure in reading.failures] == ["a::loads", "b::loads"]
    assert migrate(["loads"], ["a::loads"], "junit") == {"loads", "a::loads"}
    assert reading.complete


def test_several_reports_are_one_reading(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(suite(name))
    where = {"check": "c", "root": "/repo", "cwd": "/repo"}
    whole = read_junit([str(tmp_path / name) for name in "ab"], **where)
    assert (len(whole.failures), whole.counts, whole.complete) == (2, (2, 0), True)
    one_missing = read_junit([str(tmp_path / name) for name in "acb"], **where)
    assert (len(one_missing.failures), one_missing.complete) == (2, False)


@pytest.mark.parametrize(
    ("file", "trace"),
    [
        ("a.test.js", "    at f (node_modules/x/i.js:1:1)\n    at load (a.test.js:7:3)"),
        ("test_a.py", 'Traceback (most recent call last):\n  File "test_a.py", line 7, in t'),
        ("src/shop/ATest.java", "\tat org.A.b(A.java:1)\n\tat shop.ATest.t(ATest.java:7)"),
        ("src/ATest.kt", "\tat shop.ATest.gives a discount(ATest.kt:7)"),
        ("ATests.cs", "   at Shop.ATests.T() in ATests.cs:line 7"),
        ("spec/a_spec.rb", "./lib/a.rb:2:in `f'\n./spec/a_spec.rb:7:in `block'"),
        ("a_test.cpp", "a_test.cpp:7\nExpected equality"),
    ],
)
def test_a_place_is_found_in_the_stack_trace(junit, project, file, trace):
    (failure,) = junit(suite("s", f"broke\n{trace}").encode(), project({file: ""})).failures
    assert (failure.path, failure.line) == (file, 7)


def test_a_row_of_gradles_report_names_its_method(junit, captured):
    failure = junit(captured("styles/gradle-junit.xml")).failures[0]
    assert failure.id == "shop.CartTest::row::[2] 2"


@pytest.mark.parametrize("status", ["disabled", "notrun"])
def test_a_case_that_was_switched_off_did_not_run(junit, status):
    cases = f'<testcase name="a" status="{status}"/><testcase name="b" status="run"/>'
    assert junit(f"<testsuite>{cases}</testsuite>".encode()).counts == (1, 1)


@pytest.mark.parametrize(
    ("inside", "id"),
    [
        ('<testcase name="a"><failure message="Failed"/>{}</testcase>', "db::a"),
        ('<testcase name="a"><failure/></testcase>{}', "db::a"),
        ('<testcase name="a"/>{}', "db"),
    ],
)
def test_output_explains_a_failure_that_gives_no_cause(junit, inside, id):
    inside = inside.format("<system-out>no table carts</system-out>")
    (failure,) = junit(f'<testsuite name="db" errors="1">{inside}</testsuite>'.encode()).failures
    assert (failure.id, failure.message) == (id, "no table carts")


def test_totals_above_the_listed_failures_make_it_incomplete(junit):
    case = b'<testcase name="a"><failure message="no"/></testcase>'
    assert junit(b'<testsuite failures="1">%s</testsuite>' % case).complete
    assert not junit(b'<testsuite failures="1" errors="1">%s</testsuite>' % case).complete


@pytest.mark.parametrize(
    "content",
    [
        None,
        b"",
        b"<testsuite><testcase",
        b"<html/>",
        b'<?xml version="1.0" encoding="nonsense"?><testsuite/>',
        pytest.param(b"<testsuite/>" + b" " * LARGEST_REPORT, id="too large"),
    ],
)
def test_a_report_that_cannot_be_read_gives_nothing(junit, content):
    assert junit(content) is None


def test_a_class_name_that_is_a_file_is_the_failures_file(junit, captured, project):
    failure = junit(captured("styles/vitest-junit.xml"), project({"t/cart.test.js": ""})).failures[
        0
    ]
    assert failure.id == "t/cart.test.js::cart > costs $5 (it's [a] deal)"
    assert (failure.path, failure.line) == ("t/cart.test.js", 3)


def test_a_file_that_pytest_could_not_collect_leaves_it_incomplete(junit, captured):
    reading = junit(captured("styles/pytest-collection-junit.xml"))
    assert reading.failures[0].message.startswith("ModuleNotFoundError") and not reading.complete
