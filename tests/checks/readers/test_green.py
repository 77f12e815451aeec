"""What the output says when the exit code was 0."""

import pytest

from loopctl.checks.readers import failed_tests

RUNNERS = "pytest-q jest-plain mocha playwright rspec minitest phpunit surefire gradle ctest dotnet"
GO_OK, GO_EMPTY = "ok  \ta\t0.1s\n", "?   \tb\t[no test files]\n"


@pytest.mark.parametrize("name", [*RUNNERS.split(), "go-plain", "cargo-all", "turbo"])
def test_a_runners_failures_show_whatever_the_exit_code(read, captured, name):
    output = captured(f"styles/{name}.txt")
    red = [failure.id for failure in read(output).failures]
    assert [failure.id for failure in read(output, failed=False).masked] == red
    assert [f.id for f in failed_tests(output.decode(), root="/repo", cwd="/repo")] == red


@pytest.mark.parametrize("name", ["playwright-flaky", "phpunit-green", "ruff-full", "gcc"])
def test_a_retry_or_a_linter_is_no_failed_test(read, captured, name):
    output = captured(f"styles/{name}.txt")
    reading = read(output, failed=False)
    assert (reading.masked, reading.no_tests) == ((), False)
    assert failed_tests(output.decode(), root="/repo", cwd="/repo") == ()


@pytest.mark.parametrize("name", ["mocha", "phpunit", "ctest", "dotnet"])
def test_a_runner_that_ran_nothing_is_noticed(read, captured, name):
    assert read(captured(f"styles/{name}-none.txt"), failed=False).no_tests


@pytest.mark.parametrize(
    ("output", "no_tests"),
    [
        ("3 skipped in 0.01s\n", True),
        ("no tests ran in 0.01s\n", True),
        ("3 skipped in 0.01s\n1 passed in 0.01s\n", False),
        ("No tests found, exiting with code 0\n", True),
        ("No test files found, exiting with code 0\n", True),
        ("1 example, 0 failures, 1 pending\n", True),
        ("[INFO] No tests to run.\n", True),
        (GO_EMPTY, True),
        ("ok  \ta\t0.1s [no tests to run]\n", True),
        (GO_EMPTY + GO_OK, False),
        ("=== RUN   TestA\n--- SKIP: TestA (0.00s)\nPASS\n" + GO_OK, True),
        ("> Task :test NO-SOURCE\n", True),
        ("> Task :a:test NO-SOURCE\n> Task :b:test\n", False),
        ("0 errors, 0 warnings, 0 informations\n", False),
        ("done\n", False),
    ],
)
def test_no_tests_means_that_none_ran_anywhere(read, output, no_tests):
    assert read(output, failed=False).no_tests == no_tests


@pytest.mark.parametrize("runner", ["turbo", "nx"])
def test_a_replay_is_told_from_a_run(read, captured, runner):
    assert read(captured(f"styles/{runner}-cached.txt"), failed=False).cached
    assert not read(captured(f"styles/{runner}-ran.txt"), failed=False).cached


@pytest.mark.parametrize(
    ("output", "cached"),
    [
        ("Cached:    2 cached, 3 total\n", False),
        ("Cached:    3 cached, 3 total\n2 passed in 0.1s\n", False),
        (
            "a:t: cache hit, replaying logs\na:t: 2 passed in 0.1s\nCached: 1 cached, 1 total\n",
            True,
        ),
        ("Cached:    0 cached, 0 total\n", False),
        ("Cached:    3 cached, 3 total\nCached:    0 cached, 1 total\n", False),
        ("3 actionable tasks: 1 from cache, 2 up-to-date\n", True),
        ("3 actionable tasks: 1 executed, 2 up-to-date\n", False),
        ("Executed 0 out of 2 tests: 2 tests pass.\n", True),
        ("ok  \ta\t(cached)\n", False),
    ],
)
def test_cached_means_that_no_task_ran(read, output, cached):
    assert read(output, failed=False).cached == cached
