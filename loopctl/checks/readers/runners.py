"""The test runners of Ruby, PHP, the JVM and .NET."""

import re

from loopctl.checks.readers.ids import without_addresses
from loopctl.checks.readers.layout import COLUMN, FILE, LINE, Layout
from loopctl.checks.readers.log import matches
from loopctl.checks.readers.tally import Tally

_ERROR = r"(?:\[ERROR\] )?"
_FAILED = r"(?: --| ) Time elapsed: .* <<< (?:FAILURE|ERROR)!$"
# Maven's Surefire and Failsafe, and its compiler. An id is `package.Class#method`.
surefire = Layout(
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
)


def _take_short_places(tally: Tally) -> None:
    """By default, Gradle says no more of a failure than its class, file and line."""
    for entry in tally.entries:
        thrown = re.match(r"[\w.$]+ at ([\w$-]+\.\w+):(\d{1,9})(?:\n|$)", entry.message)
        if thrown:
            entry.frame(tally.places.jvm_source("", thrown[1]), thrown[2])


# The test task, and Kotlin's compiler. An id is `Class > method()`, after any subproject.
gradle = Layout(
    heading=r"> Task :(?P<project>\S+:)?",
    starts=(r"(?P<name>[^\s>].* > .+) FAILED$", rf"e: {FILE}:{LINE}:{COLUMN} (?P<text>.+)"),
    id="{project} {name}",
    body=r"    ",
    totals=r"\d+ tests? completed, \d+ failed(?:, \d+ skipped)?$",
    # A failed task keeps others from running, and the output does not say which.
    partial=r"> Task :\S+:|> Task :(?!test )\S+ FAILED|.* > (?:initializationError|classMethod) ",
    nothing=r"> Task \S*:test NO-SOURCE$",
    settings=("build.gradle", "build.gradle.kts"),
    fail_fast=r"\bfailFast\b(?![ =(]*false)",
    uncounted=r"> Task \S*:(?!compile|process)\w*[tT]est(?: UP-TO-DATE| FROM-CACHE)?$",
    after=_take_short_places,
)


def _name_dotnet(tally: Tally) -> None:
    for entry in tally.entries:
        # NUnit and MSTest print a method without its class.
        if entry.frames and not re.match(r"[\w+]+\.", entry.id):
            entry.id = f"{tally.places.from_cwd(entry.path)} > {entry.id}"
    tally.order_by_place()


# On VSTest and on Microsoft.Testing.Platform. An id is the test's display name.
dotnet = Layout(
    starts=(
        r"  Failed (?P<name>.+) \[(?:< )?\d[\d a-z]*s?\]$",
        r"  Failed (?P<name>[\w.+]+(?: ?\(.*\))?)$",
        r"failed (?:\(canceled\) )?(?P<name>.+) \(\d[\d a-z]*s\)$",
        rf" *(?P<file>[^(]+)\({LINE},{COLUMN}\): error (?P<text>[A-Z]+\d+: .+?)(?: \[[^[]+\])?$",
    ),
    body=r"(?!  (?:Passed|Skipped) |  Standard \w+|Test [rR]un |\[xUnit"
    r"|(?:passed|skipped) |\S+ -> )",
    noise=r"^  (?:Error Message:|Stack Trace:|from .*\.dll.*)$|^ *--- End of .*",
    totals=r"\w+! +- Failed: +\d+, Passed: +\d+, Skipped: +\d+"
    r"| +(?:Passed|Failed|Skipped|succeeded|failed|skipped): \d+$",
    partial=r".*: error [A-Z]+\d+: |Test Run Aborted|The active test run was aborted|  error: \d",
    nothing=r"No test (?:is available|matches the given)",
    after=_name_dotnet,
)

_MINITEST = Layout(
    opens=r"(?: +\d+\) )?(?:Failure|Error):$",
    closes=r"(?: +\d+\) )?Skipped:$|\d+ runs, ",
    starts=(rf"(?P<name>\S.*?#test_.*?)(?: \[(?P<file>[^\[\]]+):{LINE}\])?:$",),
    body=r"(?!(?:bin/)?rails test |Finished in )",
    noise=r"^ +\^+$",
    totals=r"\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips$",
    partial=r"Interrupted\. Exiting|SimpleCov failed",
)
_SPEC_REPORTER = Layout(
    heading=r"(?!Minitest::)(?P<suite>\S.*)",
    starts=(r"  (?P<name>test_.*?) +(?:FAIL|ERROR) \([\d.]+s\)$",),
    id="{suite}#{name}",
    body=r"$|    |Minitest::",
    noise=r"^Minitest::\w+:|^ +\^+$",
)


def minitest(lines: list[str], tally: Tally) -> list[str]:
    """Also under Rails or SpecReporter. An id is `Class#test_name`."""
    rest = _SPEC_REPORTER(_MINITEST(lines, tally), tally)
    for entry in tally.entries:
        # A spec's tests are numbered, and a new one shifts the numbers of those below it.
        entry.id = re.sub(r"(?<=#test_)\d{4}_(?!anonymous$)", "", entry.id, count=1)
    tally.order_by_place()
    return rest


_RSPEC = Layout(
    opens=r"Failures:$",
    closes=r"Pending: |Finished in ",
    starts=(r"  \d+\) (?P<name>.*)",),
    body=r"$|    ",
    noise=r"^ +(?:\(compared using .*\)|\^+|# -{3,}.*)$",
    totals=r"\d+ examples?, \d+ failures?(?:, \d+ pending)?",
    partial=r"\d+ examples?, .* occurred outside of examples|SimpleCov failed",
    settings=(".rspec", ".rspec-local", "spec/spec_helper.rb", "spec/rails_helper.rb"),
    fail_fast=r"^[^#\n]*(?:--fail-fast|\.fail_fast *= *(?!false|\s))",
)
_OUTSIDE = Layout(
    starts=(
        r"(?:An error occurred (?:while|in an?)|While(?= loading)) "
        r"(?P<trouble>.+?)(?:\. - Did you mean.|\.)?$",
    ),
    body=r"(?!No examples found|Finished in |Top \d+ slowest)",
    noise=r"^ *rspec \./.*",
)
# The closing list says which file each example is in. Its stack may be a shared example's.
_RERUN = r"rspec '?\./(.+?)(?::(\d{1,9})|\[[\d:]+\])'? # "
_UNTITLED = re.compile(r"(?<=example) at \S+:\d+$")


def rspec(lines: list[str], tally: Tally) -> list[str]:
    """An id is `file > full description`."""
    rest = _RSPEC(lines, tally)
    for entry, rerun in zip(tally.entries, matches(_RERUN, rest), strict=False):
        entry.id = f"{rerun[1]} > {without_addresses(_UNTITLED.sub('', entry.id))}"
        entry.path, entry.line = tally.places.inside(rerun[1]), int(rerun[2] or 0) or None
        entry.locate()
    tally.order_by_place()
    return _OUTSIDE(rest, tally)


_DATA_SET = r'(?: with data set (?:#\d+|".*?")|#\d+|@.*?)'
_PHPUNIT = Layout(
    opens=r"There (?:was|were) \d+ (?:PHPUnit error|error|failure)s?:$",
    closes=r"There (?:was|were) \d+ |--$|FAILURES!$|ERRORS!$",
    starts=(
        rf"\d+\) (?P<name>\S+::\w+{_DATA_SET}?)(?:(?: with data)? \(.*)?$",
        r"\d+\) (?P<name>\S+)$",
    ),
    body=r"",
    noise=r"^(?:--- Expected|\+\+\+ Actual|@@ @@)$",
    totals=r"Tests: \d+, Assertions: \d+.*\.$|OK \(\d+ tests?, ",
    # Each of these fails the run if the settings say so, and would then hide behind a waiver.
    partial=r"Tests: \d+, Assertions: .*(?:Risky|Warnings|Deprecations|Notices): "
    r"|There (?:was|were) \d+ PHPUnit error",
    nothing=r"No tests executed!$",
)
_TESTDOX = Layout(
    heading=r"(?:\S.* \((?P<suite>[\w\\]+)\)|(?P<title>[A-Z][\w ]*))$",
    starts=(r" ✘ (?P<name>.+?)(?: +\[?[\d.]+ ms\]?)?$",),
    id="{suite}{title} > {name}",
    body=r"   [│├┐┴╵]",
    noise=r"^   .|(?:--- Expected|\+\+\+ Actual|@@ @@)$",
)


def phpunit(lines: list[str], tally: Tally) -> list[str]:
    """An id is `Class::method`, with the name or number of its data set."""
    tally.partial |= not matches(r".* \d+ / \d+ \(100%\)$", lines)  # it stopped early
    rest = _PHPUNIT(lines, tally)
    return rest if tally.entries else _TESTDOX(rest, tally)
