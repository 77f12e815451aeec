"""Maven's Surefire and Failsafe, and its compiler. An id is `package.Class#method`."""

from loopctl.checks.readers.layout import COLUMN, FILE, LINE, Layout

_ERROR = r"(?:\[ERROR\] )?"
_FAILED = r"(?: --| ) Time elapsed: .* <<< (?:FAILURE|ERROR)!$"

read = Layout(
    heading=r"(?:\[\w+\] )?Tests run: .* --? in (?P<suite>.+)",
    starts=(
        rf"{_ERROR}(?P<trouble>(?:[a-z_]\w*\.)+[A-Z][\w$]*){_FAILED}",  # a class's set-up
        rf"{_ERROR}(?P<name>\w+(?:\[.*\])?)\((?P<suite>[\w.$]+)\){_FAILED}",  # 2.x, JUnit 4
        rf"{_ERROR}(?P<suite>[\w.$]+)\.(?P<name>.+?){_FAILED}",  # 3.x
        rf"{_ERROR}(?P<name>.+?){_FAILED}",  # 2.x, JUnit 5
        rf"\[ERROR\] {FILE}:\[{LINE},{COLUMN}\] (?P<text>.+)",
    ),
    id="{suite}#{name}",
    body=r"(?!\[(?:INFO|WARNING|ERROR)\]|Running |Results ?:)",
    totals=r"(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes.*)?$",
    partial=r"\[INFO\] .* SKIPPED$|.*The forked VM terminated|.*There was a timeout"
    r"|\[ERROR\] Failed to execute goal (?!\S*(?:surefire|failsafe))",
    nothing=r"\[INFO\] (?:No tests to run|Tests are skipped)\.$",
    settings=("pom.xml", ".mvn/maven.config"),
    fail_fast=r"skipAfterFailureCount",
).read
