"""What an exit code of 0 leaves unsaid."""

import os
from collections.abc import Iterator
from contextlib import suppress
from glob import iglob

from loopctl.checks.coverage.reach import steps_of
from loopctl.checks.execute import Exit, Shell
from loopctl.checks.obstacles import is_prose
from loopctl.checks.readers import Reading
from loopctl.checks.waivers import unwaived
from loopctl.core.evidence import Caveat
from loopctl.core.policy import Check
from loopctl.system.text import one_line
from loopctl.workspace import trees

# What a task runner writes when a task really runs. Turborepo's log names each by its hash.
_TURBO_RECORDS = (".turbo/cache/*.tar.zst", "node_modules/.cache/turbo/*.tar.zst")
_OTHER_RECORDS = (".nx/cache/[0-9]*", "build/test-results/*/*.xml", "*/build/test-results/*/*.xml")


def caveats(shell: Shell, check: Check, done: Exit, reading: Reading) -> Iterator[Caveat]:
    name = one_line(check.name, 80)
    if reading.no_tests:
        skipped = reading.counts.skipped if reading.counts else 0
        aside = f" ({skipped} skipped)" if skipped else ""
        yield Caveat("no-tests", None, None, f"no test ran in {name}{aside}")
    failures = unwaived(check, reading.masked, reading.tool)
    # A runner that has the last word did not fail. Such lines are then what a test printed.
    if failures and not _runners_decide(shell, check):
        first, more = failures[0], f" and {len(failures) - 1} more" if failures[1:] else ""
        message = f"{one_line(first.id, 120)}{more} failed and the command went on"
        yield Caveat("masked", first.path, first.line, message)
    if reading.cached and _replay_predates_edits(shell, check, done):
        yield Caveat("cached", None, None, f"every result of {name} was replayed from a cache")


def _runners_decide(shell: Shell, check: Check) -> bool:
    steps = [step for step in steps_of(shell.repo.root, check) if not step.followed]
    runners = [step for step in steps if not (step.tool and step.tool.is_static)]
    return bool(runners) and all(step.job == "test" and step.place.decisive for step in runners)


def _replay_predates_edits(shell: Shell, check: Check, done: Exit) -> bool:
    """A replay is sound if the tasks ran after the last edit, as when the agent has run them."""
    changed = trees.changed_paths(shell.repo, *shell.change) if shell.change else set()
    paths = [p for p in changed if not is_prose(p) and (not check.paths or check.paths.matches(p))]
    if not paths:
        return False
    edited = max(_modified(shell.repo.path(path)) for path in paths)
    return not any(
        edited < _modified(file) < shell.started for file in _records(shell, check, done)
    )


def _records(shell: Shell, check: Check, done: Exit) -> Iterator[str]:
    with open(done.log, errors="replace") as log:
        output = log.read(2**24)
    for folder in {shell.repo.root, shell.directory(check)}:
        for pattern in (*_TURBO_RECORDS, *_OTHER_RECORDS):
            for name in iglob(pattern, root_dir=folder):
                if pattern in _OTHER_RECORDS or os.path.basename(name).partition(".")[0] in output:
                    yield os.path.join(folder, name)


def _modified(file: str) -> float:
    """For a deleted file, when the nearest directory that is left was modified."""
    with suppress(OSError):
        return os.lstat(file).st_mtime
    return _modified(os.path.dirname(file))
