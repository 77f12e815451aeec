"""Feeds the guard from the workspace, and adds the flags that need no diff."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from loopctl import guard
from loopctl.core.checkout import Checkout, protected_edits
from loopctl.core.events import Call
from loopctl.core.evidence import Caveat, Failure, Flag, Result
from loopctl.core.memory import Memory
from loopctl.core.policy import POLICY_FILE, Policy
from loopctl.core.state import Snapshot, environment_part, hooks_part
from loopctl.gate.job import Files
from loopctl.guard import FileChange, Guard, Guarded, Reds, Sides, roles
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import trees
from loopctl.workspace.trees import NOT_STORED

MAX_BYTES = 4 * 2**20
MAX_CODE_BYTES = 2**19  # a file of tests this long takes a second or two, and over 100 MB

AgentCalls = Callable[[], Sequence[Call] | None]


class _Change(NamedTuple):
    sides: Sides
    unread: list[Caveat]
    only_tests: bool


def examine(
    files: Files,
    checkout: Checkout,
    now: Snapshot,
    policy: Policy,
    memory: Memory,
    results: Sequence[Result],
    calls: AgentCalls | None = None,
) -> Guarded:
    """Every flag that a person has not accepted, and what the changed tests leave a pass to show.

    `calls` gives the agent's tool calls since its work began. It is slow, and so seldom called.
    """
    change = _load(files, files.base, policy, memory.reds())
    reported = guard.without_orphans(memory.reds(), change.sides.changes)
    failing = _not_green(reported, results)
    cheated = guard.tests_behind(memory.report.flags if memory.report else ())
    own_runs = cache(lambda: [*cheated, *_failed_for_agent(files, calls)])
    reds = Reds(reported, failing, own_runs if calls or cheated else None)
    examiner = Guard(change.sides, policy.checks, reds)
    flags, caveats, new_tests, trouble, _ = examiner.examine()
    for tree, keys in checkout.handed_back.items():
        failures = [failure for failure in reported if failure.key in keys]
        since = _load(files, tree, policy, failures).sides
        later = Guard(since, policy.checks, Reds(failures, failing), only_red=True).examine()
        trouble = trouble or later.trouble
        for flag in later.flags:
            # While no code has changed, a test that was written first may be mended.
            if not (change.only_tests and flag.kind == "expectation"):
                flags += (flag,)
            elif flag not in flags:
                caveats += (Caveat("expectation", flag.path, flag.line, flag.message.rstrip(".")),)
    if not flags and not trouble:
        flags += tuple(_counts(files, policy, memory, results, examiner))
    edited = [_wiring_flag(path, checkout, now) for path in sorted(protected_edits(checkout, now))]
    edited += _edited_criteria(files, policy)
    found = {flag.key: flag for flag in (*edited, *flags) if flag.key not in checkout.accepted}
    caveats += tuple(change.unread)
    return Guarded(tuple(found.values()), caveats, new_tests, trouble, change.only_tests)


def _edited_criteria(files: Files, policy: Policy) -> Iterator[Flag]:
    """Once the base had moved, the agent's version would be the one that judges it."""
    for path in policy.review.criteria_files if policy.review else ():
        before, now = (trees.follow(files.repo, tree, path) for tree in (files.base, files.tree))
        if before != now:
            yield Flag("settings", path, None, "The review's rules were edited.", "Restore it.")


def only_new_tests_fail(files: Files, policy: Policy, failures: Sequence[Failure]) -> bool:
    """Whether the change holds only tests, and each failure is a new test's.

    A file that gained a test may fail as a whole, since what it imports is not yet written.
    """
    change = _load(files, files.base, policy, ())
    if not failures or not change.only_tests:
        return False
    from loopctl.guard.suites.red import RedIds, is_test

    new = Guard(change.sides, policy.checks, Reds()).suites.new_tests()
    paths = {test.suite.path for test in new}
    of_tests = (RedIds([f]) for f in failures if is_test(f) or f.path not in paths)
    return all(any(ids.names(test.suite.path, test.name) for test in new) for ids in of_tests)


def _not_green(reported: Sequence[Failure], results: Sequence[Result]) -> list[Failure]:
    """What fails now, and what a check reported before if this time it did not get to its tests."""
    cut_short = {r.check for r in results if r.status != "passed" and not r.counts}
    earlier = (failure for failure in reported if failure.check in cut_short)
    return [*earlier, *(failure for result in results for failure in result.failures)]


def _failed_for_agent(files: Files, calls: AgentCalls | None) -> list[Failure]:
    """The tests that failed when the agent ran them itself."""
    outputs = {call.output for call in (calls and calls()) or () if call.output}
    if not outputs:
        return []
    from loopctl.checks.readers import failed_tests

    # The record does not say where a command ran, so each test is found by its name.
    root = files.repo.root
    found = (f for output in sorted(outputs) for f in failed_tests(output, root=root, cwd=root))
    return list({failure.id: failure._replace(path=None) for failure in found}.values())


def _wiring_flag(path: str, checkout: Checkout, now: Snapshot) -> Flag:
    if path == POLICY_FILE:
        message = "The policy was edited; the earlier one still applies."
        return Flag("policy", path, None, message, "Restore it.")
    old, new = checkout.protected.get(path), now.protected.get(path)
    if hooks_part(old) == hooks_part(new):
        what = (environment_part(new) or environment_part(old)).partition(" ")[2]
        message = f"What sets the checks' variables was edited ({what})."
        return Flag("hooks", path, None, message, "Restore it.")
    state = hooks_part(new).partition(" ")[2] or "none are left"
    message = f"loopctl's hook entries or their switches were edited ({state})."
    return Flag("hooks", path, None, f"{message} The next session may be ungated.", "Restore them.")


def _counts(
    files: Files, policy: Policy, memory: Memory, results: Sequence[Result], examiner: Guard
) -> Iterator[Flag]:
    # A red run may have died before its tests, so its totals prove no loss.
    now = {r.check: r.counts for r in results if r.in_full and r.status == "passed"}
    for check in policy.checks:
        known, after = memory.on_base(check), now.get(check.name)
        if not known or not (before := known.result.counts) or not after:
            continue
        if after.ran < before.ran or after.skipped > before.skipped:
            from loopctl.guard.suites.silenced import count_flags

            # The old counts describe the base only if no test or set-up file has changed since.
            drift = _load(files._replace(tree=files.base), known.tree, policy, ()).sides.changes
            if not any(roles.shapes_tests(change, policy.checks) for change in drift):
                yield from count_flags(examiner, check.name, before, after)


def _load(files: Files, old: str, policy: Policy, red: Sequence[Failure]) -> _Change:
    changed = trees.changes(files.repo, old, files.tree)
    plain = (change for change in changed if not change.is_submodule)
    wanted = [change for change in plain if guard.reads(change.path, policy.checks, red)]
    entries = (e for c in wanted if not roles.is_picture(c.path) for e in (c.old, c.new))
    blobs = trees.read(files.repo, entries, MAX_BYTES)
    changes, unread = [], []
    for path, *both in wanted:
        if roles.is_picture(path):  # all that matters is whether it changed
            changes.append(FileChange(path, *(entry and entry.oid for entry in both)))
        elif all(_is_legible(path, blobs.get(entry.oid)) for entry in both if entry):
            changes.append(FileChange(path, *(e and _decode(blobs[e.oid]) for e in both)))
        elif red or not roles.language(path) or roles.has_test_path(path):
            unread.append(Caveat("unguarded", path, None, f"{path} is too large for the guard"))
    sides = Sides(changes, partial(_read, files), partial(trees.search, files.repo, files.tree))
    return _Change(sides, unread, guard.touches_only_tests((c.path for c in changed), changes))


def _is_legible(path: str, data: bytes | None) -> bool:
    if data is None or data.startswith(NOT_STORED):
        return False
    return len(data) <= MAX_CODE_BYTES or not roles.language(path)


def _read(files: Files, path: str) -> str | None:
    data = trees.read_path(files.repo, files.tree, path)
    return _decode(data) if data is not None and _is_legible(path, data) else None


def _decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")
