"""Flags for a check's own script that was made weaker."""

import re
from collections.abc import Iterator, Sequence

from loopctl.core.evidence import Flag
from loopctl.core.policy import Check
from loopctl.guard import Guard, roles
from loopctl.guard.change import Sides, line_of, quote, without
from loopctl.guard.config import laxness
from loopctl.shell.launchers import launches
from loopctl.shell.steps import Step, steps
from loopctl.shell.taskfiles import join
from loopctl.system.documents import load

_REMEDY = "Restore the script and fix the code, or say why the check should change."
_EARLY_SUCCESS = re.compile(r"(?m)^\s*(?:(?:sys|process|os)\._?exit|exit|raise SystemExit)\(0?\)")


def find(guard: Guard) -> Iterator[Flag]:
    sides = guard.sides
    for check in guard.checks:
        before, after = (steps(check.run, check.cwd, read) for read in (sides.before, sides.after))
        if any(_is_broken(path, sides) for path in {p for step in before for p in step.trail}):
            continue
        for step, trail, how in _weakened(_checking(before), _checking(after)):
            if path := next((path for path in reversed(trail) if path in sides.changed), None):
                message = f"In the script of check {quote(check.name)}, {how}."
                line = line_of(sides.after(path), step.program)
                yield Flag("script", path, line, message, _REMEDY)
        yield from _program_flags(sides, check, after)


def _is_broken(path: str, sides: Sides) -> bool:
    """A manifest that no longer parses needs no flag, as running the check will say so."""
    text = sides.after(path)
    return path.endswith(".json") and text is not None and load(path, text) is None


def _checking(found: list[Step]) -> list[Step]:
    """Without the steps that only prepare or tidy."""
    return [
        step
        for step in found
        if step.job not in ("shell", "install")
        and (step.tool or not step.place.substituted)
        and re.search(r"\w", step.program)
    ]


def _weakened(before: list[Step], after: list[Step]) -> Iterator[tuple[Step, Sequence[str], str]]:
    """Each step that asks less, the scripts that lead to it on either side, and what changed."""
    counted = _unmasked(before)
    old, new = without(counted, after, _identity), without(after, counted, _identity)
    for step in old:
        if heirs := [heir for heir in new if _name(heir) == _name(step)]:
            heir = max(heirs, key=lambda h: (h.text == step.text, not h.place.masked))
            new.remove(heir)
            yield from ((step, step.trail + heir.trail, how) for how in _differences(step, heir))
        elif not _is_replaced(step, _unmasked(new), _unmasked(after)):
            yield step, step.trail, f"{quote(step.text)} is no longer run"


def _differences(step: Step, heir: Step) -> Iterator[str]:
    if heir.place.masked:
        yield f"{quote(step.text)} {heir.place.masked}"
    for how in laxness.of_arguments(step.tool, _arguments(step), _arguments(heir)):
        yield f"{step.program}'s {how}"


def _is_replaced(step: Step, new: list[Step], running: list[Step]) -> bool:
    """By a wider run of the same tool, or by a new step that does its job."""
    job = step.job if step.job in ("test", "lint", "types", "format") else None
    if job and any(_name(other) == _name(step) and _covers(other, step) for other in running):
        return True
    return any(not job or heir.job == job or step.program in heir.arguments for heir in new)


def _covers(wide: Step, narrow: Step) -> bool:
    """A run without paths covers none, as its settings may leave them out."""
    kept, paths = ([a for a in s.arguments if not a.startswith("-")] for s in (wide, narrow))
    has_paths = all(any(laxness.covers(each, path) for each in kept) for path in paths)
    return has_paths and not any(_differences(narrow, wide))


def _program_flags(sides: Sides, check: Check, after: list[Step]) -> Iterator[Flag]:
    """A script in Python or JavaScript cannot be followed, but a new early success shows."""
    for step in after:
        for word in step.words[step.start : step.start + 2]:
            change = sides.changed.get(join(step.cwd, word))
            if not change or not change.before or not roles.language(change.path):
                continue
            old, new = (_EARLY_SUCCESS.findall(t or "") for t in (change.before, change.after))
            if len(new) > len(old):
                message = f"The script of check {quote(check.name)} gained {quote(new[0])}."
                line = line_of(change.after, new[0].strip())
                yield Flag("script", change.path, line, message, _REMEDY)


def _name(step: Step) -> tuple[str, str | None]:
    return step.program, step.job


def _arguments(step: Step) -> list[str]:
    """`c8 --lines 90 mocha` is judged as mocha, with c8's options among its own."""
    measuring = [each for each in launches(step.words) if each.name in ("c8", "nyc")]
    theirs = [word for each in measuring for word in step.words[each.start + 1 : each.end]]
    return theirs + step.arguments


def _identity(step: Step) -> tuple[str, bool]:
    return " ".join([step.program, *_arguments(step)]), bool(step.place.masked)


def _unmasked(found: list[Step]) -> list[Step]:
    return [step for step in found if not step.place.masked]
