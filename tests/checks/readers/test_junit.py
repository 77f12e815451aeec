import pytest

from loopctl.checks.readers import read_junit
from loopctl.checks.readers.junit import LARGEST_REPORT


@pytest.fixture
def junit(tmp_path):
    def junit(content, root="/repo"):
        if content is not None:
            (tmp_path / "report.xml").write_bytes(content)
        return read_junit(str(tmp_path / "report.xml"), check="c", root=str(root), cwd=str(root))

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
        b'<!DOCTYPE t [<!ENTITY a "b">]><testsuite/>',
        pytest.param(b"<testsuite/>" + b" " * LARGEST_REPORT, id="too large"),
    ],
)
def test_a_report_that_cannot_be_read_gives_nothing(junit, content):
    assert junit(content) is None
