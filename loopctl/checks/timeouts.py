"""Says what a check was doing when it was stopped."""

import re

from loopctl.checks import execute
from loopctl.checks.coverage.recording import Recording
from loopctl.core.evidence import TIMEOUT, Failure, Result
from loopctl.core.policy import Check
from loopctl.system.text import one_line

_MOST_NAMED = 3
# How a runner announces a test, and how it says that the test has ended. None: on the same line.
_ANNOUNCEMENTS = (
    (r"^(\S+\.py::[\w:]+(?:\[(?:(?!\] [A-Z]).)*\])?)(?: <- \S+)?\Z", None),  # pytest -v
    (r"^\w+ \(([\w.]+)\)(?:\n.*)? \.\.\.\Z", None),  # unittest -v
    (r"^test (\S+) \.\.\.\Z", None),  # cargo test, on one thread
    (r"^test (\S+) has been running for over", r"^test {} \.\.\. \w"),
    (r"^=== RUN +(\S+)", r"^ *--- \w+: {} "),  # go test -v
    (r"^ +Start +\d+: (\S+)", r"Test +#\d+: {} "),  # CTest
    (r"^\[ RUN +\] (\S+)", r"^\[ +(?:OK|FAILED|SKIPPED) +\] {}\b"),  # GoogleTest
    (r"^(?:\[INFO\] )?Running (\w+(?:\.\w+)+)$", r"Tests run: .* in {}$"),  # Surefire
    (r"^(\w[\w:]*#test_.+) =\Z", None),  # minitest -v
)


def cut_short(check: Check, done: execute.Exit, recording: Recording | None) -> Result:
    result = Result(check.name, "unverified", seconds=done.seconds, log=done.log)
    if done.how == "deadline":
        return result._replace(
            note="loopctl ran out of time before it finished. "
            "Raise the hook's timeout (or `run --timeout`), or shorten it."
        )
    output = execute.tail(done.log, 2**16)
    id, message = "flood", f"was stopped after {execute.MAX_LOG_BYTES >> 30} GiB of output"
    if done.how == "timeout":
        id, message = TIMEOUT, f"timed out after {check.timeout:g} s"
        programs = [f"`{one_line(each, 150)}`" for each in done.at_work if each != check.run]
        test = (recording and recording.test_in_progress()) or tests_in_progress(output)
        if running := test or ", ".join(programs[:_MOST_NAMED]):
            message += f" while running {running}"
    ending = f"Its last output:\n{output[-300:]}" if output else "It printed nothing."
    failure = Failure(check.name, id, f"`{check.run}` {message}. {ending}")
    return result._replace(status="failed", failures=(failure,), complete=False)


def tests_in_progress(output: str) -> str | None:
    """The tests that the end of this output began and did not finish."""
    for start, end in _ANNOUNCEMENTS:
        begun = re.findall(start, output, re.MULTILINE)
        unfinished = [
            name
            for name in begun
            if not end or not re.search(end.format(re.escape(name)), output, re.MULTILINE)
        ]
        if unfinished:
            return ", ".join(one_line(name, 150) for name in unfinished[-_MOST_NAMED:])
    return None
