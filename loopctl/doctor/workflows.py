"""Finds the silent traps in CI files that run Claude Code, for `loopctl doctor`.

Expressions and shell variables are not evaluated. Where one could hide the answer, nothing is said.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loopctl.checks.detect.ci import gitlab_jobs
from loopctl.hosts.notes import Note, warning
from loopctl.shell.steps import Step, walk
from loopctl.system.documents import listed, parse, table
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
_UNWANTED = r"github\.event_name\s*!=\s*'(\w+)'"

Document = dict[str, Any]
Advice = tuple[str, str]  # the problem and the remedy


def warnings(root: Path) -> Iterator[Note]:
    for path in (*sorted(root.glob(".github/workflows/*.y*ml")), *root.glob(".gitlab-ci.yml")):
        for problem, remedy in dict.fromkeys(_file(path)):
            yield warning(f"{path.relative_to(root)}: {one_line(problem, 300)}", remedy)


def _file(path: Path) -> Iterator[Advice]:
    try:
        config = table(parse(path.name, path.read_text("utf-8")))
    except (OSError, ValueError) as error:
        yield f"It cannot be read as YAML, so it was not examined: {error}", "Correct the file."
        return
    if path.name == ".gitlab-ci.yml":
        jobs = {name: _gitlab(job, script) for name, job, script in gitlab_jobs(config)}
    else:
        jobs = {name: _github(config, table(job)) for name, job in table(config, "jobs").items()}
    for name, found in jobs.items():
        yield from ((f'Job "{name}" {problem}', remedy) for problem, remedy in found)


def _github(workflow: Document, job: Document) -> Iterator[Advice]:
    steps = [table(step) for step in listed(job.get("steps"))]
    texts = [f"{step.get('uses', '')}\n{step.get('run', '')}" for step in steps]
    permissions = job.get("permissions", workflow.get("permissions", "write-all"))
    can_push = permissions == "write-all" or table(permissions).get("contents") == "write"
    for index, step in enumerate(steps):
        script, later = texts[index], "\n".join(texts[index + 1 :])
        if script.lower().startswith(_ACTION):
            inputs, on = table(step, "with"), workflow.get("on")
            script = "claude -p " + re.sub(r"(?m)^\s*#.*|\n", " ", str(inputs.get("claude_args")))
            default_token = re.search(_DEFAULT_TOKEN, str(inputs.get("github_token"))) is not None
            condition = f"{job.get('if', '')} {step.get('if', '')}"
            yield from _triggers(list(table(on)) or listed(on), condition, inputs)
        else:
            tokens = re.sub(r"(?i)\w*(?:claude|anthropic)\w*", "", str([workflow.get("env"), job]))
            publishes = any(_calls(script)) and re.search(_PUBLISH, script + later)
            default_token = bool(publishes and not re.search(_OTHER_TOKEN, tokens))
        if default_token and can_push:
            yield (
                "pushes Claude's work with the default GITHUB_TOKEN. Such a push starts no CI, and "
                "such a pull request's runs wait for approval, so no gate judges the work.",
                "Use a GitHub App's token, as claude-code-action does without `github_token`.",
            )
        yield from _limits(script, later, "timeout-minutes", job | step)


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
    unwanted = re.findall(_UNWANTED, condition)
    if event in unwanted:
        return False
    if unwanted and "||" in condition:
        return True
    return event in _EVENTS or "github.event" not in re.sub(_UNWANTED, "", condition)


def _gitlab(job: Document, script: str) -> Iterator[Advice]:
    if any(_calls(script)) and re.search(r"\bgit\s+push\b", script) and "CI_JOB_TOKEN" in script:
        yield (
            "pushes Claude's work with CI_JOB_TOKEN. Such a push starts no pipeline.",
            "Push with a project access token.",
        )
    yield from _limits(script, "", "timeout", job)


def _calls(script: str) -> Iterator[Step]:
    """Each start of the client."""
    for step in walk(script):
        is_client = re.fullmatch(r"claude(?:-code(?:@.*)?)?", step.program)
        if is_client and {"-p", "--print"}.intersection(step.arguments):
            yield step


def _limits(script: str, later: str, timeout: str, settings: Document) -> Iterator[Advice]:
    for call in _calls(script):
        options = {word.partition("=")[0] for word in call.arguments}
        is_gated = re.search(_GATE, script.partition(call.command.node.source)[2] + later)
        for flag in () if is_gated else sorted(options & {"--bare", "--safe-mode"}):
            yield (
                f"runs Claude with {flag}, which runs no hooks, and no gate follows.",
                "Follow it with `loopctl check --base REF`, or use `loopctl run`.",
            )
        may_be_hidden = re.search(r"(?i)\$(?:\{?\w*|\{\{[^}]*)(?:args|flags|opt)", call.text)
        if "--max-turns" not in options and not may_be_hidden:
            yield "runs Claude with no turn limit.", "Pass `--max-turns N`."
        if timeout not in settings and "timeout" not in call.via:
            yield "runs Claude with no timeout of its own.", f"Set `{timeout}` on the job."
