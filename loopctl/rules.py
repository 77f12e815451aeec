"""Judges what the agent did against a rule. Calls are named in the host's permission syntax."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING

from loopctl.core.events import Call
from loopctl.core.evidence import Failure, Report, Result
from loopctl.core.policy import Rule
from loopctl.system.secrets import mask

if TYPE_CHECKING:
    from loopctl.shell.steps import Step

_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_SAYING = ("echo ", "printf ")  # to print a command's name is not to run it

# The argument that `Tool(value)` is about, when it names none.
_MAIN_ARGUMENTS = ("command", "file_path", "notebook_path", "subagent_type", "skill", "url", "path")


def parse_call(pattern: str) -> tuple[str, str | None]:
    """The tool and the specifier of `Tool` or `Tool(specifier)`."""
    parts = re.fullmatch(r"\s*([A-Z][\w*]*|mcp__[\w*.-]+)(?:\((.+)\))?\s*", pattern, re.DOTALL)
    if not parts:
        raise ValueError(f'has "{pattern}", which is not a tool call such as "Bash(make *)"')
    if parts[1] in ("Read", *_EDITORS) and re.search(r"^~|[{\[]", parts[2] or ""):
        raise ValueError(f'has "{pattern}": a path starts at the root, and takes only *, ** and ?')
    return "Agent" if parts[1] == "Task" else parts[1], parts[2]


def judge(
    rule: Rule,
    calls: Sequence[Call] | None,
    accepted: Collection[str],
    earlier: Sequence[Failure] = (),
    *,
    ignore_case: bool = False,
) -> Result:
    """`earlier` was reported since the base: a forbidden call outlives its session.

    `ignore_case` is for a file system on which `A` and `a` name one file.
    """
    name = f"rules.{rule.name}"
    if calls is None:
        cause = "the session's record could not be read, so what the agent did is unknown."
        return Result(name, "unverified", note=cause)
    failures = [failure for failure in earlier if failure.check == name and is_forbidden(failure)]
    forms = [form for call in calls for form in _forms(call)] if rule.forbid else []
    for pattern, form in product(rule.forbid, forms):
        if _matches(pattern, form, ignore_case):
            message = f"{_show(form)} is forbidden, but was called."
            failures.append(Failure(name, f"forbid {pattern} in {form.id}", message))
    # One pass over the calls, so that each required one is sought after the one before it.
    remaining, after = (part for call in calls for part in _parts(call) if part.succeeded), ""
    for pattern in rule.require:
        if not any(_matches(pattern, part, ignore_case) for part in remaining):
            message = f"No call matching {pattern} has succeeded{after}. Make that call."
            failures.append(Failure(name, f"require {pattern}", message))
            break
        after = f" after {pattern}"
    open_ones = {failure.key: failure for failure in failures if failure.key not in accepted}
    return Result(name, "failed" if open_ones else "passed", tuple(open_ones.values()))


def is_forbidden(failure: Failure) -> bool:
    return failure.check.startswith("rules.") and failure.id.startswith("forbid ")


def unjudged(rule: Rule, last: Report | None) -> Result:
    """Where there is no record. `last` is what a stop found on these same files, if one did."""
    name = f"rules.{rule.name}"
    earlier = (result for result in (last.results if last else ()) if result.check == name)
    note = "rules are judged at a stop, from the session's record"
    return next(earlier, Result(name, "passed"))._replace(how="skipped", note=note)


def _parts(call: Call) -> list[Call]:
    """A shell line as its commands. One whose failure the line would hide has not succeeded."""
    if call.tool in ("Task", "Agent"):
        arguments = {"subagent_type": "general-purpose"} | call.arguments
        return [call._replace(tool="Agent", arguments=arguments)]
    parts = [] if call.tool == "Bash" else [call]
    was_awaited = call.tool == "Bash" and not call.arguments.get("run_in_background")
    for step in _shell_steps(call):
        succeeded = call.succeeded and was_awaited and step.place.decisive
        parts.append(_as_bash(call, _as_typed(step), succeeded))
    return parts


def _forms(call: Call) -> Iterator[Call]:
    """All that a forbidden pattern is tried on: the whole, its parts, and those with wrappers."""
    yield _as_bash(call, str(call.arguments.get("command", ""))) if call.tool == "Bash" else call
    yield from _parts(call)
    yield from (_as_bash(call, step.command.node.source) for step in _shell_steps(call))


def _shell_steps(call: Call) -> list["Step"]:
    if call.tool not in ("Bash", "Monitor"):
        return []
    from loopctl.shell.steps import walk

    return walk(str(call.arguments.get("command", "")))


def _as_typed(step: "Step") -> str:
    """Its text, less the variables and wrappers, such as `timeout`, that leave it the same."""
    from loopctl.shell.launchers import launches

    node = step.command.node
    start = next((each.start for each in launches(node.words) if not each.transparent), step.start)
    return node.source[node.offsets[start] :] if start < len(node.words) else node.source


def _as_bash(call: Call, command: str, succeeded: bool = False) -> Call:
    """Without the here-documents of `cat` and `tee`, which are written and not run."""
    steps = _shell_steps(call._replace(arguments={"command": command})) if "<<" in command else []
    for step in steps:
        if step.program in ("cat", "tee"):
            command = command.replace(step.command.node.input, "")
    return Call(call.id, "Bash", call.arguments | {"command": command}, succeeded)


def _matches(pattern: str, call: Call, ignore_case: bool) -> bool:
    tool, specifier = parse_call(pattern)
    is_its_server = tool.startswith("mcp__") and call.tool.startswith(f"{tool}__")
    if not (_fits(tool, call.tool) or is_its_server or (tool == "Edit" and call.tool in _EDITORS)):
        return False
    if specifier in (None, "*"):
        return True
    main = str(next((call.arguments[n] for n in _MAIN_ARGUMENTS if n in call.arguments), ""))
    if specifier.startswith("domain:") and call.tool == "WebFetch":
        return _fits(specifier.removeprefix("domain:"), re.sub(r"^\w+://|[:/?#].*", "", main))
    if (fits := _fits_named_arguments(specifier, call, ignore_case)) is not None:
        return fits
    if call.tool in ("Read", *_EDITORS):
        return _fits_path(_spelling(specifier, ignore_case), _spelling(main, ignore_case))
    # An MCP tool's arguments have only names.
    return not call.tool.startswith("mcp__") and _fits_command(specifier, main, call.tool)


def _fits_named_arguments(specifier: str, call: Call, ignore_case: bool) -> bool | None:
    """None unless the specifier is `name: value` for some of the call's arguments."""
    parts = re.split(r",\s*(?=\w+\s*[:=])", specifier)
    pairs = [re.split(r"\s*[:=]\s*", part, maxsplit=1) for part in parts]
    if not all(len(pair) == 2 and pair[0] in call.arguments for pair in pairs):
        return None
    for key, value in pairs:
        folds = ignore_case and key.endswith("path")
        wanted, given = value.strip("\"'"), _text(call.arguments[key])
        if not _fits(_spelling(wanted, folds), _spelling(given, folds)):
            return False
    return True


def _fits_command(specifier: str, command: str, tool: str) -> bool:
    if tool == "Bash" and command.startswith(_SAYING) and not specifier.startswith(_SAYING):
        return False
    may_be_bare = specifier.endswith((" *", ":*")) and _fits(specifier[:-2], command)
    return may_be_bare or _fits(re.sub(r":\*$", " *", specifier), command)


def _spelling(path: str, ignore_case: bool) -> str:
    """A file system that ignores case also takes an accent in either of its encodings."""
    if not ignore_case:
        return path
    import unicodedata

    return unicodedata.normalize("NFC", path.lower())


def _fits(pattern: str, text: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL))


def _fits_path(pattern: str, path: str) -> bool:
    from pathspec import GitIgnoreSpec

    pattern = re.sub(r"\*\*(?=[^/])", "**/*", re.sub(r"^\./", "/", pattern))  # as in `src/**.py`
    return GitIgnoreSpec.from_lines([re.sub(r"^[!#]|\\", r"\\\g<0>", pattern)]).match_file(path)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _show(call: Call) -> str:
    main = next((call.arguments[n] for n in _MAIN_ARGUMENTS if n in call.arguments), call.arguments)
    return f"{call.tool}({mask(_text(main))[:200]})"
