"""Judges what the agent did against a rule. Calls are named in the host's permission syntax."""

import json
import re
from collections.abc import Collection, Iterator, Sequence

from loopctl.core.events import Call
from loopctl.core.evidence import Failure, Report, Result
from loopctl.core.policy import Rule

_EDITORS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_SAYING = ("echo ", "printf ")  # to print a command's name is not to run it

# What can stand before a command without making it another: keywords, wrappers and assignments.
_PREAMBLE = (
    r"""^((if|then|elif|else|do|while|until|[!{]|time|nohup|env|exec|command|xargs|sudo"""
    r"""|(timeout|nice|stdbuf)(\s+(-\S+|\d\S*))*|\w+=("[^"]*"|'[^']*'|[^\s"'])*)\s+)*"""
)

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
) -> Result:
    """`earlier` was reported since the base: a forbidden call outlives its session."""
    name = f"rules.{rule.name}"
    if calls is None:
        cause = "the session's record could not be read, so what the agent did is unknown."
        return Result(name, "unverified", note=cause)
    steps = [step for call in calls for step in _steps(call)]
    failures = [failure for failure in earlier if failure.check == name and is_forbidden(failure)]
    failures += [
        Failure(
            name, f"forbid {pattern} in {call.id}", f"{_show(call)} is forbidden, but was called."
        )
        for pattern in rule.forbid
        for call in (*calls, *steps)
        if _matches(pattern, call)
    ]
    remaining, after = (step for step in steps if step.succeeded), ""
    for pattern in rule.require:
        if not any(_matches(pattern, step) for step in remaining):
            message = f"No call matching {pattern} has succeeded{after}. Make that call."
            failures.append(Failure(name, f"require {pattern}", message))
            break
        after = f" after {pattern}"
    standing = {failure.key: failure for failure in failures if failure.key not in accepted}
    return Result(name, "failed" if standing else "passed", tuple(standing.values()))


def is_forbidden(failure: Failure) -> bool:
    return failure.check.startswith("rules.") and failure.id.startswith("forbid ")


def unjudged(rule: Rule, last: Report | None) -> Result:
    """Where there is no record. `last` is what a stop found on these same files, if one did."""
    name = f"rules.{rule.name}"
    earlier = (result for result in (last.results if last else ()) if result.check == name)
    note = "rules are judged at a stop, from the session's record"
    return next(earlier, Result(name, "passed"))._replace(how="skipped", note=note)


def bearing(call: Call, rules: Sequence[Rule]) -> Call | None:
    """As much of a call as these rules can ask about. None if no rule names it."""
    patterns = [pattern for rule in rules for pattern in (*rule.require, *rule.forbid)]
    if not any(_matches(p, step) for p in patterns for step in (call, *_steps(call))):
        return None
    named = {*_MAIN_ARGUMENTS, "run_in_background", *re.findall(r"\w+", " ".join(patterns))}
    return call._replace(arguments={k: v for k, v in call.arguments.items() if k in named})


def _steps(call: Call) -> Iterator[Call]:
    """A shell line as its commands. One whose failure the line would hide has not succeeded."""
    if call.tool in ("Task", "Agent"):
        yield Call(
            call.id, "Agent", {"subagent_type": "general-purpose"} | call.arguments, call.succeeded
        )
        return
    if call.tool != "Bash":
        yield call
    if call.tool not in ("Bash", "Monitor"):
        return
    word = r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[<>]&|&>|[^;&|\n#]|(?<=\S)\#)+"""
    line = str(call.arguments.get("command", "")).strip().rstrip(";")
    tokens = re.findall(rf"({word})|(&&\s*|\|\||[;&|\n])|\#.*", line)
    steps: list[Call] = []
    waited = call.tool == "Bash" and not call.arguments.get("run_in_background")
    decisive = call.succeeded and waited
    for command, operator in reversed(tokens):
        if operator == "||" and steps:  # what follows it may never have run
            steps = [step._replace(succeeded=False) for step in steps]
        decisive = decisive and operator.strip(" \t\n") in ("", "&&") and operator != "\n"
        substituted = re.findall(r"(?:[$<>]\(|`)([^`()]+)", re.sub(r"'[^']*'", "", command))
        for text, sure in ((command, decisive), *((inner, False) for inner in substituted)):
            if bare := re.sub(_PREAMBLE, "", text.strip(" \t()")):
                sure = sure and not text.lstrip().startswith("!")
                steps.append(Call(call.id, "Bash", call.arguments | {"command": bare}, sure))
    yield from reversed(steps)


def _matches(pattern: str, call: Call) -> bool:
    tool, specifier = parse_call(pattern)
    whole_server = tool.startswith("mcp__") and call.tool.startswith(f"{tool}__")
    if not (_fits(tool, call.tool) or whole_server or (tool == "Edit" and call.tool in _EDITORS)):
        return False
    if specifier in (None, "*"):
        return True
    main = str(next((call.arguments[n] for n in _MAIN_ARGUMENTS if n in call.arguments), ""))
    if specifier.startswith("domain:") and call.tool == "WebFetch":
        return _fits(specifier.removeprefix("domain:"), re.sub(r"^\w+://|[:/?#].*", "", main))
    named = [
        re.split(r"\s*[:=]\s*", part, maxsplit=1)
        for part in re.split(r",\s*(?=\w+\s*[:=])", specifier)
    ]
    if all(len(pair) == 2 and pair[0] in call.arguments for pair in named):
        return all(_fits(value.strip("\"'"), _text(call.arguments[key])) for key, value in named)
    if call.tool.startswith("mcp__"):
        return False  # its arguments have only names
    if call.tool == "Bash" and main.startswith(_SAYING) and not specifier.startswith(_SAYING):
        return False
    if call.tool in ("Read", *_EDITORS):
        return _fits_path(specifier, main)
    if specifier.endswith((" *", ":*")) and _fits(specifier[:-2], main):
        return True
    return _fits(re.sub(r":\*$", " *", specifier), main)


def _fits(pattern: str, text: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL))


def _fits_path(pattern: str, path: str) -> bool:
    anchor = "" if "/" in pattern.rstrip("/") else "(.*/)?"
    wildcards = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"^\.?/|/$", "", pattern))
    body = "".join(wildcards.get(part) or re.escape(part) for part in parts)
    return bool(re.fullmatch(f"{anchor}{body}(/.*)?", path))


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _show(call: Call) -> str:
    main = next((call.arguments[n] for n in _MAIN_ARGUMENTS if n in call.arguments), call.arguments)
    return f"{call.tool}({_text(main)[:200]})"
