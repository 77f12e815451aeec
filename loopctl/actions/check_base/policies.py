"""Chooses the policy that judges a branch, and says what the branch does to it."""

import tomllib
from itertools import chain, groupby
from typing import NamedTuple

from loopctl.actions.check_base.changes import PolicyChange, PolicyValues, compare, renames
from loopctl.core.errors import UsageError, VersionError
from loopctl.core.evidence import Failure, Flag, Report, Result
from loopctl.core.policy import POLICY_FILE, Policy
from loopctl.gate.project import policy_text
from loopctl.policy_file import PolicyFile, ReviewTable, parse, without_guessed_paths
from loopctl.report.formats.words import quoted
from loopctl.workspace import history, trees
from loopctl.workspace.repo import Repo


class Parsed(NamedTuple):
    policy: Policy
    settings: PolicyValues
    fallback: str = ""  # why it is older than the one that was asked for


class Choice(NamedTuple):
    policy: Policy
    notes: tuple[str, ...] = ()
    changes: tuple[PolicyChange, ...] = ()
    error: str = ""  # why the branch's own policy does not parse

    def added_to(self, report: Report) -> Report:
        failure = Failure(POLICY_FILE, "does not parse", self.error, POLICY_FILE)
        broken = [Result(POLICY_FILE, "failed", (failure,))] if self.error else []
        return report._replace(
            results=(*broken, *report.results),
            flags=(*_flags(self.changes), *report.flags),
            policy_changes=tuple(change.words for change in self.changes),
            notes=(*self.notes, *report.notes),
        )


def text_in(repo: Repo, tree: str) -> str | None:
    data = trees.read_path(repo, tree, POLICY_FILE)
    return None if data is None else policy_text(data)


def last_good(repo: Repo, tip: str) -> Parsed | None:
    """The policy at a commit, or else the last one in its history that parses."""
    fault = ""
    target, _ = trees.follow(repo, tip, POLICY_FILE)
    for commit in chain([tip], history.commits_touching(repo, tip, POLICY_FILE, target)):
        found = _read(text_in(repo, commit))
        if isinstance(found, Parsed):
            note = f"{fault} The last that parses, from commit {commit[:12]}, stands in for it."
            return found._replace(fallback=fault and note)
        cause = f"The base's policy does not parse: {quoted(found or '')}."
        fault = fault or (cause if found else "The base's policy was deleted.")
    return None


def choose(repo: Repo, tip: str, fork: str, tree: str, *, reviewed: bool, accepted: bool) -> Choice:
    """`fork` is where the branch left the base, which may have changed its policy by `tip`."""
    base, text = last_good(repo, tip), text_in(repo, tree)
    if not base:
        return _first_policy(text, text_in(repo, tip))
    fallback = (base.fallback,) if base.fallback else ()
    if text == text_in(repo, fork):
        return Choice(base.policy, fallback)
    own, by_base = _read(text), (*fallback, "The base's policy judged this change.")
    if own is None and trees.find(repo, tree, POLICY_FILE):
        own = f"{POLICY_FILE} is a link to no file of this repository."
    if own is None:
        deleted = PolicyChange(POLICY_FILE, f"`{POLICY_FILE}` is deleted.", may_loosen=True)
        return Choice(base.policy, by_base, (deleted,))
    if isinstance(own, str):
        return Choice(base.policy, by_base, error=own)
    before = last_good(repo, fork) or base
    changes = tuple(compare(_in_effect(before, reviewed), _in_effect(own, reviewed)))
    if accepted:
        note = "This branch's policy judged this change."
        return Choice(_with_additions(own.policy, before, base), (note,), changes)
    policy = _with_additions(base.policy, before, own)
    if policy.checks != base.policy.checks:
        by_base = (*fallback, "The base's policy judged this change, with the new checks.")
    return Choice(policy, by_base, changes)


def _first_policy(text: str | None, at_base: str | None) -> Choice:
    error = _read(at_base)
    cause = f"The base has no {POLICY_FILE}"
    if isinstance(error, str):
        cause = f"The base's policy does not parse ({quoted(error)})"
    if text is None:
        raise UsageError(f"{cause}, and this branch has none to judge by. Run `loopctl init`.")
    return Choice(parse(text), (f"{cause}, so this branch's policy judged this change.",))


def _read(text: str | None) -> Parsed | str | None:
    """The policy, or why it does not parse. One for another version of loopctl is no typo."""
    if text is None:
        return None
    try:
        policy, document = parse(text), tomllib.loads(without_guessed_paths(text))
        return Parsed(policy, PolicyFile.model_validate(document).model_dump())
    except VersionError:
        raise
    except UsageError as error:
        return str(error)


def _in_effect(parsed: Parsed, reviewed: bool) -> PolicyValues:
    """`--review` runs a reviewer without a [review] table, so a new table can loosen that."""
    if reviewed and not parsed.settings["review"]:
        return {**parsed.settings, "review": ReviewTable().model_dump()}
    return parsed.settings


def _with_additions(policy: Policy, old: Parsed, new: Parsed) -> Policy:
    """With the checks that `new` adds to `old`."""
    before, after = old.settings["checks"], new.settings["checks"]
    known = {*before, *renames(before, after), *(check.name for check in policy.checks)}
    added = (check for check in new.policy.checks if check.name not in known)
    return policy._replace(checks=(*policy.checks, *added))


def _flags(changes: tuple[PolicyChange, ...]) -> list[Flag]:
    """One for each table."""
    tables = groupby((c for c in changes if c.may_loosen), key=lambda change: change.table)
    messages = (" ".join(change.words for change in group) for _, group in tables)
    remedy = "Restore it, unless a person asked for this."
    return [
        Flag("policy", POLICY_FILE, None, f"{message} That may loosen the gate.", remedy)
        for message in messages
    ]
