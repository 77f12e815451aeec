"""Feeds the guard from the workspace, and adds the flags that need no diff."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from loopctl import guard
from loopctl.checks.select import Files
from loopctl.core.checkout import Checkout, protected_edits
from loopctl.core.events import Call
from loopctl.core.evidence import Failure, Flag, Result
from loopctl.core.memory import Memory
from loopctl.core.policy import POLICY_FILE, Policy
from loopctl.core.state import Snapshot
from loopctl.core.wiring import environment_part, hooks_part
from loopctl.guard import Guard, Guarded, Reds, Sides, roles
from loopctl.workspace import trees
from loopctl.workspace.trees import NOT_STORED, Entry

MAX_GUARDED_BYTES = 4 * 2**20

AgentCalls = Callable[[], Sequence[Call] | None]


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
    guarded = _guard(files, checkout, policy, memory, results, calls)
    edited = [_wiring_flag(path, checkout, now) for path in sorted(protected_edits(checkout, now))]
    found = {flag.key: flag for flag in (*edited, *guarded.flags)}
    unaccepted = (flag for key, flag in found.items() if key not in checkout.accepted)
    return guarded._replace(flags=tuple(unaccepted))


def _guard(
    files: Files,
    checkout: Checkout,
    policy: Policy,
    memory: Memory,
    results: Sequence[Result],
    calls: AgentCalls | None,
) -> Guarded:
    failing = _not_green(memory.reds(), results)
    cheated = guard.tests_behind(memory.report.flags if memory.report else ())
    own_runs = cache(lambda: [*cheated, *_failed_for_agent(files, calls)])
    reds = Reds(memory.reds(), failing, own_runs if calls or cheated else None)
    changes = _load(files, files.base, policy, reds.reported)
    guarded = Guard(_sides(files, changes), policy.checks, reds).examine()
    flags, trouble = list(guarded.flags), guarded.trouble
    for tree, keys in checkout.handed_back.items():
        failures = [failure for failure in memory.red if failure.key in keys]
        since = _sides(files, _load(files, tree, policy, failures))
        later = Guard(since, policy.checks, Reds(failures, failing)).examine_red_tests()
        flags, trouble = [*flags, *later.flags], trouble or later.trouble
    if not flags and not trouble:
        try:
            flags += _counts(files, policy, memory, results, changes)
        except Exception as error:
            trouble = guard.broken("runners' totals", error)
    return guarded._replace(flags=tuple(flags), trouble=trouble)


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


def _sides(files: Files, changes: Sequence[guard.FileChange]) -> Sides:
    return Sides(changes, partial(_read, files), partial(trees.search, files.repo, files.tree))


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
    files: Files,
    policy: Policy,
    memory: Memory,
    results: Sequence[Result],
    changes: Sequence[guard.FileChange],
) -> Iterator[Flag]:
    # A red run may have died before its tests, so its totals prove no loss.
    now = {r.check: r.counts for r in results if r.in_full and r.status == "passed"}
    for check in policy.checks:
        before, after = memory.on_base(check), now.get(check.name)
        if before and before.result.counts and after and after != before.result.counts:
            # The old counts describe the base only if no test or set-up file has changed since.
            drift = _load(files._replace(tree=files.base), before.tree, policy, ())
            if not any(guard.shapes_tests(c) or _sets_up(c.path, policy) for c in drift):
                yield from guard.count_flags(check, before.result.counts, after, changes)


def _sets_up(path: str, policy: Policy) -> bool:
    return roles.is_settings(path) or roles.is_script(path, policy.checks)


def _load(files: Files, old: str, policy: Policy, red: Sequence[Failure]) -> list[guard.FileChange]:
    changes = trees.changes(files.repo, old, files.tree)
    wanted = [change for change in changes if guard.reads(change.path, policy.checks, red)]
    blobs = trees.read(files.repo, (e for c in wanted for e in (c.old, c.new)), MAX_GUARDED_BYTES)

    def readable(entry: Entry | None) -> bool:
        return not entry or not blobs.get(entry.oid, NOT_STORED).startswith(NOT_STORED)

    def text(entry: Entry | None) -> str | None:
        return _decode(blobs[entry.oid]) if entry else None

    legible = (change for change in wanted if readable(change.old) and readable(change.new))
    return [guard.FileChange(change.path, text(change.old), text(change.new)) for change in legible]


def _read(files: Files, path: str) -> str | None:
    data = trees.read_path(files.repo, files.tree, path)
    return None if data is None else _decode(data)


def _decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")
