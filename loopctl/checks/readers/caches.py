"""Whether a task runner did any work, or only replayed what it had stored."""

import re

from loopctl.checks.readers.log import Log

# The line with which each one sums up, and the form that it takes when nothing ran.
# Go's test cache is not here: its key is what the tests really read, so it cannot be stale.
_SUMMARIES = {
    "Turborepo": (r" *Cached: +\d+ cached, \d+ total", r" *Cached: +([1-9]\d*) cached, \1 total"),
    "Nx": (
        r" *(?:Nx|Lerna.*) read the output from the cache .*",
        r".* for (\d+) out of \1 tasks\.",
    ),
    "Gradle": (r"\d+ actionable tasks?: .*", r"(?!.* executed).*"),
    "Bazel": (r"Executed \d+ out of \d+ tests?: .*", r"Executed 0 out of [1-9].*"),
}
_SUMMARY = "(?m)^(?:{})$".format("|".join(summary for summary, _ in _SUMMARIES.values()))


def all_replayed(log: Log) -> bool:
    summaries = [line for block in log.blocks() for line in re.findall(_SUMMARY, block)]
    return bool(summaries) and all(map(_nothing_ran, summaries))


def _nothing_ran(line: str) -> bool:
    return any(all(re.fullmatch(form, line) for form in forms) for forms in _SUMMARIES.values())
