import tracemalloc
from contextlib import suppress

import pytest

from loopctl.checks import readers
from loopctl.checks.readers import linters, log, read_log
from loopctl.checks.readers.tally import MOST_FAILURES

CHATTER = "".join(f"12:00:{n % 60:02} INFO request {n} took {n}ms\n" for n in range(1000))


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(log, "BUDGET", 8 * log.BLOCK)
    monkeypatch.setattr(log, "TAIL", 2 * log.BLOCK)


def only(reading):
    (failure,) = reading.failures
    assert (reading.tool, reading.complete) == (None, False)
    return failure


def test_an_error_is_found_in_the_middle_of_chatter(read):
    noise = (CHATTER + "ERROR retry 7 of the cache\nchecked: 0 errors\n") * 10
    failure = only(read(f"{noise}fatal: the schema has no table carts\n{noise}"))
    assert failure.message == "fatal: the schema has no table carts"


def test_a_report_is_found_amid_a_log_too_long_to_read_whole(read, captured, small_limits):
    noise = CHATTER.encode() * 6
    report = captured("styles/go-plain.txt")
    assert read(noise + report + noise) == read(report)


def test_an_error_is_found_in_a_log_with_no_line_ends(read):
    assert "disk is full" in only(read("." * 99_999 + "error: disk is full" + "." * 99_999)).message


def test_the_same_error_keeps_its_id(read):
    text = (
        "step {0}\n2026-01-0{0}T10:00:0{0}Z ERROR pid {0}1: "
        "/tmp/x{0}/a at 0x7f00aa0{0}, run.sh:{0} ({0}.2s)\n"
    )
    assert only(read(text.format(1))).id == only(read(text.format(2))).id


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("error: no table carts", "error: no table users"),
        ("Error: expected 3, got 4", "Error: expected 3, got 5"),
        ("Error:\n  no table carts", "Error:\n  no table users"),
        ("a.js\n1 check failed", "b.js\n1 check failed"),
        ("main.go", "util.go"),
    ],
)
def test_different_errors_have_different_ids(read, one, other):
    make = "\nmake: *** [Makefile:2: test] Error 1\n"
    assert only(read(one + make)).id != only(read(other + make)).id


def test_a_bug_in_a_reader_does_not_lose_the_red(read, captured, monkeypatch):
    output = captured("styles/mypy-plain.txt")
    monkeypatch.setattr(readers, "suppress", suppress)
    monkeypatch.setattr(linters, "mypy", lambda *_: 1 / 0)
    assert 'Name "X" is not defined' in only(read(output)).message


def test_a_silent_failure_is_still_a_failure(read):
    assert only(read("")).message == "The command failed and printed nothing."


def test_a_warning_is_not_the_failure(read):
    output = f"a.c:1:2: warning: unused value\n{CHATTER}ld: error: no main\n"
    assert only(read(output)).message == "ld: error: no main"


def test_failures_past_the_cap_leave_the_report_incomplete(read):
    errors = "".join(f"a.py:{n}: error: Bad  [misc]\n" for n in range(1, 1502))
    reading = read(errors + "Found 1501 errors in 1 file (checked 1 source file)\n")
    assert (len(reading.failures), reading.complete) == (MOST_FAILURES, False)


@pytest.mark.parametrize(
    "piece",
    [b"x", f"a.ts(1,1): error TS2322: {'😀' * 50}\n".encode()],
    ids=["no line ends", "all failures"],
)
def test_memory_does_not_grow_with_the_log(tmp_path, piece, small_limits):
    (tmp_path / "log").write_bytes(piece * (8_000_000 // len(piece)))
    tracemalloc.start()
    read_log(str(tmp_path / "log"), check="c", root="/r", cwd="/r", failed=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4_000_000
