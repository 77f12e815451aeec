"""Flags for a check's own script that was made weaker."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from loopctl.core.evidence import Flag
from loopctl.core.policy import Check
from loopctl.guard import roles
from loopctl.guard.change import Sides, line_of, quote
from loopctl.guard.config import options
from loopctl.guard.config.steps import ScriptLine, Unreadable, steps

_REMEDY = "Restore the script and fix the code, or say why the check should change."
# Tools that do one job, so that one may take another's place.
_JOBS = {
    "test": "pytest unittest jest vitest mocha ava tap borp playwright node:--test bun:test "
    "go:test gotestsum cargo:test cargo:nextest",
    "lint": "ruff:check flake8 pylint eslint biome oxlint standard xo go:vet staticcheck "
    "golangci-lint cargo:clippy",
    "types": "mypy pyright basedpyright ty pyrefly tsc vue-tsc tsgo",
    "format": "ruff:format black isort prettier oxfmt dprint gofmt gofumpt cargo:fmt",
}
_JOB = {tool: job for job, tools in _JOBS.items() for tool in tools.split()}
_HOUSEKEEPING = re.compile(
    r"echo|printf|true|false|:|cd|set|export|unset|local|exit|return|trap|rm|rimraf|mkdir|cp|mv|cat"
    r"|ls|pwd|touch|sleep|tee|tail|head|source|\.|\[\[?|for|case|esac|shift|pip3?|pushd|popd|\w+=.*"
    r"|(npm|pnpm|yarn|uv|go):(ci|install|sync|mod|get)|function|\W*"
)
_EARLY_SUCCESS = re.compile(r"(?m)^\s*(?:(?:sys|process|os)\._?exit|exit|raise SystemExit)\(0?\)")


def script_flags(sides: Sides, checks: Sequence[Check]) -> Iterator[Flag]:
    for check in checks:
        try:
            before, after = (
                steps(check.run, check.cwd, read) for read in (sides.before, sides.after)
            )
        except Unreadable:
            continue
        for step, how in _weakened(_checking(before), _checking(after)):
            path = next((path for path in reversed(step.trail) if path in sides.changed), None)
            if path:
                message = f"In the script of check {quote(check.name)}, {how}."
                yield Flag("script", path, line_of(sides.after(path), step.tool), message, _REMEDY)
        yield from _program_flags(sides, check, after)


def _weakened(
    before: list[ScriptLine], after: list[ScriptLine]
) -> Iterator[tuple[ScriptLine, str]]:
    same = Counter((step.text, bool(step.masked)) for step in after)
    old = [s for s in before if not s.masked and not _take(same, (s.text, False))]
    new = [step for step in after if _take(same, (step.text, bool(step.masked)))]
    running = [step for step in after if not step.masked]
    for step in old:
        heirs = [heir for heir in new if _name(heir) == _name(step)]
        if heirs:
            heir = max(heirs, key=lambda h: (h.text == step.text, not h.masked))
            new.remove(heir)
            heir = heir._replace(trail=step.trail + heir.trail)
            if heir.masked:
                yield heir, f"{quote(step.text)} {heir.masked}"
            for how in options.weakened(step.tool, step.arguments, heir.arguments):
                yield heir, f"{quote(step.tool)} {how}"
        elif not _is_replaced(step, [heir for heir in new if not heir.masked], running):
            yield step, f"{quote(step.text)} is no longer run"


def _is_replaced(step: ScriptLine, new: list[ScriptLine], running: list[ScriptLine]) -> bool:
    for other in running:
        if _name(other) == _name(step) and _name(step) in _JOB:
            paths = [[a for a in s.arguments if not a.startswith("-")] for s in (step, other)]
            if all(any(options.covers(kept, p) for kept in paths[1]) for p in paths[0]):
                return not any(options.weakened(step.tool, step.arguments, other.arguments))
    job = _JOB.get(_name(step))
    wraps = (heir for heir in new if step.tool in heir.arguments)  # c8 mocha
    return any(wraps) or any(not job or _JOB.get(_name(heir)) == job for heir in new)


def _program_flags(sides: Sides, check: Check, after: list[ScriptLine]) -> Iterator[Flag]:
    """A script in Python or JavaScript cannot be followed, but a new early success shows."""
    for step in after:
        for word in (step.tool, *step.arguments[:1]):
            change = sides.changed.get(posixpath.normpath(posixpath.join(check.cwd, word)))
            if not change or not change.before or not roles.language(change.path):
                continue
            old, new = (_EARLY_SUCCESS.findall(text or "") for text in change[1:])
            if len(new) > len(old):
                message = f"The script of check {quote(check.name)} gained {quote(new[0])}."
                line = line_of(change.after, new[0].strip())
                yield Flag("script", change.path, line, message, _REMEDY)


def _name(step: ScriptLine) -> str:
    if step.tool == "node" and "--test" in step.arguments:
        return "node:--test"
    has_verbs = step.tool in ("go", "cargo", "ruff", "bun", "npm", "pnpm", "yarn", "uv")
    verb = next((word for word in step.arguments if word[:1] not in "-+"), "")
    return f"{step.tool}:{verb}" if has_verbs else step.tool


def _checking(found: list[ScriptLine]) -> list[ScriptLine]:
    return [_unwrapped(step) for step in found if not _HOUSEKEEPING.fullmatch(_name(step))]


def _unwrapped(step: ScriptLine) -> ScriptLine:
    """`c8 --lines 90 mocha` is judged as mocha, with c8's options among its own."""
    if step.tool in ("c8", "nyc"):
        for at, word in enumerate(step.arguments):
            if word in _JOB or word == "node":
                return step._replace(
                    tool=word, arguments=step.arguments[:at] + step.arguments[at + 1 :]
                )
    return step


def _take(counter: Counter[tuple[str, bool]], key: tuple[str, bool]) -> bool:
    if counter[key] <= 0:
        return False
    counter[key] -= 1
    return True
