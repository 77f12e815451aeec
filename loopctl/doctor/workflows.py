"""Finds the silent traps in CI files that run Claude Code, for `loopctl doctor`.

Expressions and shell variables are not evaluated. Where one could hide the answer, nothing is said.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from loopctl.system.text import one_line

_ACTION = "anthropics/claude-code-action@"
_EVENTS = {
    "issues", "issue_comment", "pull_request", "pull_request_target", "pull_request_review",
    "pull_request_review_comment", "workflow_dispatch", "repository_dispatch", "schedule",
    "workflow_run", "workflow_call",  # a called workflow has its caller's event
}  # fmt: skip
_BOT_EVENTS = {"schedule", "workflow_run", "repository_dispatch"}

_DEFAULT_TOKEN = r"(?i)\bsecrets\.GITHUB_TOKEN\b|\bgithub\.token\b"
_OTHER_TOKEN = r"(?i)\b(?:secrets\.(?!GITHUB_TOKEN\b)|outputs\.)[\w-]*(?:token|pat\b|ssh|deploy)"
_PUBLISH = r"\bgit\s+push\b|\bgh\s+pr\s+create\b|create-pull-request@|git-auto-commit-action@"
_GATE = r"\bloopctl\s+check\b|/loopctl@"
_QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
_CLIENT = (
    r"(?P<before>[^\n;&|(`]*?)(?<![\w.-])claude(?:-code(?:@\S+)?)?[ \t]"
    rf"(?P<arguments>(?:{_QUOTED}|[^\n;&|)])*)"
)

Document = dict[str, Any]
Advice = tuple[str, str]  # the problem and the remedy


class Trap(NamedTuple):
    path: str  # from the repository root
    problem: str
    remedy: str


class _Call(NamedTuple):
    """One start of the client."""

    arguments: str
    timed: bool
    gated: bool  # `loopctl check` follows, so nothing rests on the hooks


def warnings(root: Path) -> list[Trap]:
    files = [*sorted(root.glob(".github/workflows/*.y*ml")), root / ".gitlab-ci.yml"]
    return [
        Trap(path.relative_to(root).as_posix(), one_line(problem, 300), remedy)
        for path in files
        if path.is_file()
        for problem, remedy in dict.fromkeys(_file(path))
    ]


def _file(path: Path) -> Iterator[Advice]:
    try:
        # This loader keeps `on` a string, and passes over GitLab's `!reference` tag.
        documents = list(yaml.load_all(path.read_bytes(), yaml.BaseLoader))
    except (OSError, yaml.YAMLError, RecursionError) as error:
        yield f"It cannot be read as YAML, so it was not examined: {error}", "Correct the file."
        return
    config = _table(documents[-1] if documents else None)  # GitLab allows a header before it
    gitlab = path.name == ".gitlab-ci.yml"
    for name, job in (config if gitlab else _table(config.get("jobs"))).items():
        if not name.startswith("."):
            for problem, remedy in (_gitlab if gitlab else _github)(config, _table(job)):
                yield f'Job "{name}" {problem}', remedy


def _github(workflow: Document, job: Document) -> Iterator[Advice]:
    steps = [_table(step) for step in _list(job.get("steps"))]
    texts = [f"{step.get('uses', '')}\n{_script(step.get('run'))}" for step in steps]
    permissions = job.get("permissions", workflow.get("permissions", "write-all"))
    can_push = permissions == "write-all" or _table(permissions).get("contents") == "write"
    for index, step in enumerate(steps):
        later = "\n".join(texts[index + 1 :])
        timed = "timeout-minutes" in job | step
        if str(step.get("uses")).lower().startswith(_ACTION):
            inputs = _table(step.get("with"))
            gated = bool(re.search(_GATE, later))
            calls = [_Call(str(inputs.get("claude_args", "")), timed, gated)]
            default_token = bool(re.search(_DEFAULT_TOKEN, str(inputs.get("github_token"))))
            condition = f"{job.get('if', '')} {step.get('if', '')}"
            yield from _triggers(_list(workflow.get("on")), condition, inputs)
        else:
            calls = list(_calls(texts[index], later, timed))
            publishes = re.search(_PUBLISH, texts[index] + later)
            tokens = re.sub(r"(?i)\w*(?:claude|anthropic)\w*", "", str([workflow.get("env"), job]))
            default_token = bool(calls and publishes and not re.search(_OTHER_TOKEN, tokens))
        if default_token and can_push:
            yield (
                "pushes Claude's work with the default GITHUB_TOKEN. Such a push starts no CI, and "
                "such a pull request's runs wait for approval, so no gate judges the work.",
                "Use a GitHub App's token, as claude-code-action does without `github_token`.",
            )
        for call in calls:
            yield from _limits(call, "timeout-minutes")


def _triggers(on: list[Any], condition: str, inputs: Document) -> Iterator[Advice]:
    events = {event for event in on if isinstance(event, str) and _admits(condition, event)}
    if unsupported := ", ".join(sorted(events - _EVENTS)):
        yield (
            f"runs claude-code-action on {unsupported}, where it stops with an error.",
            "Use an event that it supports, such as pull_request, or use `loopctl run`.",
        )
    allowed = str(inputs.get("allowed_bots", "")).lower()
    if allowed.strip() == "*" or "${{" in allowed:
        return
    names = {name.strip().removesuffix("[bot]") for name in allowed.split(",")} - {""}
    awaited = set(re.findall(r"==\s*'([\w-]+)\[bot\]'", condition.lower()))
    if missing := ", ".join(sorted(awaited - names)):
        yield (
            f"runs for the bot {missing}, which claude-code-action refuses.",
            "Add the bot's name to `allowed_bots`.",
        )
    elif not names and (unattended := ", ".join(sorted(events & _BOT_EVENTS))):
        yield (
            f"runs on {unattended}, whose actor can be a bot, which claude-code-action refuses.",
            "Name the bots that can start it in `allowed_bots`.",
        )


def _admits(condition: str, event: str) -> bool:
    """Whether an `if:` plainly lets the event through."""
    if wanted := re.findall(r"event_name\s*==\s*'(\w+)'", condition):
        return event in wanted
    if unwanted := re.findall(r"event_name\s*!=\s*'(\w+)'", condition):
        return event not in unwanted
    return event in _EVENTS or "github.event" not in condition


def _gitlab(config: Document, job: Document) -> Iterator[Advice]:
    if not {"script", "extends", "<<"} & job.keys():
        return
    job = _table(config.get("default")) | _inherited(config, job, set())
    script = _script([job.get("before_script"), job.get("script")], config)
    calls = list(_calls(script, "", "timeout" in job))
    if calls and re.search(r"\bgit\s+push\b", script) and "CI_JOB_TOKEN" in script:
        yield (
            "pushes Claude's work with CI_JOB_TOKEN. Such a push starts no pipeline.",
            "Push with a project access token.",
        )
    for call in calls:
        yield from _limits(call, "timeout")


def _inherited(config: Document, job: Document, seen: set[int]) -> Document:
    """The job with what `extends` and YAML's `<<` give it."""
    if id(job) in seen:
        return {}
    seen.add(id(job))
    merges = job.get("<<", [])
    parents = [config.get(str(name)) for name in _list(job.get("extends"))]
    merged: Document = {}
    for parent in [*parents, *(merges if isinstance(merges, list) else [merges])]:
        merged |= _inherited(config, parent, seen) if isinstance(parent, dict) else {}
    return merged | job


def _calls(script: str, later: str, timed: bool) -> Iterator[_Call]:
    for found in re.finditer(rf"(?:^|(?<=[\n;&|(`])){_CLIENT}", script):
        before, arguments = found["before"].split(), found["arguments"]
        if {"-p", "--print"} & set(_words(arguments)) and not {"echo", "printf"} & set(before):
            gated = bool(re.search(_GATE, f"{script[found.end() :]}\n{later}"))
            yield _Call(arguments, timed or "timeout" in before, gated)


def _limits(call: _Call, timeout: str) -> Iterator[Advice]:
    words = _words(call.arguments)
    for flag in ("--bare", "--safe-mode"):
        if flag in words and not call.gated:
            yield (
                f"runs Claude with {flag}, which runs no hooks, and no gate follows.",
                "Follow it with `loopctl check --base REF`, or use `loopctl run`.",
            )
    hidden = re.search(
        r"(?i)\$\{?\w*(?:args|flags|opt)|\$\{\{[^}]*(?:args|flags|opt)", call.arguments
    )
    if "--max-turns" not in words and not hidden:
        yield "runs Claude with no turn limit.", "Pass `--max-turns N`."
    if not call.timed:
        yield "runs Claude with no timeout of its own.", f"Set `{timeout}` on the job."


def _words(arguments: str) -> list[str]:
    """Without quoted text and comments, since a prompt can mention a flag."""
    return re.sub(rf"{_QUOTED}|(?<!\S)#.*|=", " ", arguments).split()


def _script(value: object, config: Document | None = None) -> str:
    """Shell text with one command a line and no comments, from a string or nested lists."""
    lines, pending, seen = [], [value], set()
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            lines.append(item)
        elif isinstance(item, list) and id(item) not in seen:
            seen.add(id(item))
            is_reference = config and len(item) == 2 and str(item[0]) in config
            target = is_reference and config and _table(config[item[0]]).get(str(item[1]))
            pending.extend([target] if target else reversed(item))
    return re.sub(r"(?m)^[ \t]*#.*", "", "\n".join(lines)).replace("\\\n", " ")


def _table(value: object) -> Document:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    """A list's items, a table's keys, or a lone string."""
    return list(value) if isinstance(value, list | dict) else [value] if value else []
