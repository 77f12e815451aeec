"""The commands in a project's CI: GitHub's workflows and GitLab's pipeline."""

import re
import shlex
from collections.abc import Iterator
from posixpath import basename
from typing import Any

from loopctl.checks.detect.layout import ProjectFiles
from loopctl.checks.detect.offers import Offer
from loopctl.shell.taskfiles import join
from loopctl.system.documents import listed, table

NOT_REQUIRED = "is allowed to fail"
UNRESOLVED = "holds a value that only CI knows"
_NOT_EVERY_CHANGE = "does not run for every change"
_RELEASES = "belongs to a job that publishes or deploys"
_WINDOWS = "is for Windows"
_ACTION = "is an action, which only GitHub can run"

# What an action runs. `{name}` is one of its inputs.
_ACTIONS = {
    "golangci/golangci-lint-action": "golangci-lint run",
    "dominikh/staticcheck-action": "staticcheck ./...",
    "astral-sh/ruff-action": "ruff {args=check}",
    "chartboost/ruff-action": "ruff {args=check}",
    "psf/black": "black {options=--check} {src=.}",
    "actions-rs/cargo": "cargo {command=} {args=}",
    "actions-rs/clippy-check": "cargo clippy {args=}",
    "gradle/gradle-build-action": "./gradlew {arguments=help}",
    "nick-fields/retry": "{command=}",
    "nick-invision/retry": "{command=}",
}
_PREPARES = re.compile(r"checkout|setup|cache|artifact|toolchain|install|pre-commit/action|prek-")
_RELEASING = re.compile(r"(?i)release|deploy|publish")
_CHECKING = re.compile(r"(?i)test|lint|check|verify|build|\bci\b")
# Jobs and steps that vary the plain run, which is the one to take.
_VARIANT = re.compile(
    r"(?i)miri|nightly|fuzz|bench|macos|e2e|downstream|minim|lowest|msrv|wasm|cross"
    r"|sanit|valgrind|property|example|docs|smoke|compat|browser|playwright|"
    r"(?<!continuous.)integration|[atm]san\b"
)
# Variables that choose the settings under test. Others tend to describe CI's own machine.
KEPT_VARIABLE = re.compile(r"(DJANGO_\w+|PYTHONPATH|NODE_OPTIONS|TZ|(?!GITHUB|VIRT)[A-Z]+_ENV)=")
_GITLAB_KEYWORDS = ("default", "include", "stages", "variables", "workflow")
_DEEPEST = 5


def from_ci(files: ProjectFiles) -> list[Offer]:
    """The plain runs first."""
    found = list(_gitlab(files))
    for path in sorted(files.find(".github/workflows/*.yml .github/workflows/*.yaml")):
        found += _workflow(files, path)
    return sorted(found, key=lambda offer: (offer.is_variant, bool(_VARIANT.search(offer.script))))


def _exports(variables: dict[str, Any]) -> str:
    return "".join(
        f"export {name}={shlex.quote(value)}\n"
        for name, value in variables.items()
        if KEPT_VARIABLE.fullmatch(f"{name}=") and isinstance(value, str)
    )


def _text(settings: dict[str, Any], key: str) -> str:
    value = settings.get(key)
    return value if isinstance(value, str) else ""


def _only_releases(name: str) -> bool:
    return bool(_RELEASING.search(name)) and not _CHECKING.search(name)


# GitHub


def _workflow(files: ProjectFiles, path: str) -> Iterator[Offer]:
    workflow = files.document(path)
    is_regular = _runs_for_changes(workflow.get("on"))
    for name, job in table(workflow, "jobs").items():
        levels = (workflow, table(job))
        objection = _job_objection(name, table(job)) if is_regular else _NOT_EVERY_CHANGE
        defaults = {k: v for level in levels for k, v in table(level, "defaults", "run").items()}
        variables = {k: v for level in levels for k, v in table(level, "env").items()}
        is_variant = bool(_VARIANT.search(f"{basename(path)} {name}"))
        needs = listed(table(job).get("needs")) if "download-artifact" in str(job) else []
        after = tuple(f"{path} {need}" for need in needs)
        for step in _steps(files, listed(table(job).get("steps")), 0):
            if offer := _offer(defaults | step, variables | table(step, "env")):
                if objection == _NOT_EVERY_CHANGE and offer.objection == _ACTION:
                    continue  # a labeller or the like, which nobody would miss
                offer = offer._replace(is_variant=is_variant, job=f"{path} {name}", after=after)
                yield offer._replace(objection=objection or offer.objection)


def _runs_for_changes(triggers: object) -> bool:
    events = table(triggers) or dict.fromkeys(t for t in listed(triggers) if isinstance(t, str))
    push = table(events, "push")
    is_for_tags = "tags" in push and not {"branches", "branches-ignore"} & push.keys()
    others = {"pull_request", "merge_group", "workflow_call"} & events.keys()
    return bool(others) or ("push" in events and not is_for_tags)


def _job_objection(name: str, job: dict[str, Any]) -> str:
    if _only_releases(name):
        return _RELEASES
    if job.get("continue-on-error") is True:
        return NOT_REQUIRED
    return _WINDOWS if _text(job, "runs-on").startswith("windows") else ""


def _steps(files: ProjectFiles, steps: list[Any], depth: int) -> Iterator[dict[str, Any]]:
    """With the repository's own actions spelled out."""
    for step in map(table, steps):
        action = _text(step, "uses")
        own = files.find("action.yml action.yaml", join(".", action)) if action[:2] == "./" else []
        if own and depth < 2:
            inner = table(files.document(own[0]), "runs").get("steps")
            yield from _steps(files, listed(inner), depth + 1)
        else:
            yield step


def _offer(step: dict[str, Any], variables: dict[str, Any]) -> Offer | None:
    action, inputs = _text(step, "uses").partition("@")[0], table(step, "with")
    script = _text(step, "run") or re.sub(
        r"\{(\w+)=(.*?)\}", lambda use: _text(inputs, use[1]) or use[2], _ACTIONS.get(action, "")
    )
    if not script.strip():
        is_telling = action and not _PREPARES.search(action)
        return Offer(action, ".", "ci", _ACTION) if is_telling else None
    folder = _text(inputs if action else step, "working-directory")
    folder = re.sub(r"^\$\{\{ *github\.workspace *\}\}", ".", folder)
    if "${{" in folder:
        return Offer(script, ".", "ci", UNRESOLVED)
    if step.get("continue-on-error") is True:
        return Offer(script, ".", "ci", NOT_REQUIRED)
    if re.search(r"(?i)== *'windows", _text(step, "if")) or step.get("shell") == "cmd":
        return Offer(script, ".", "ci", _WINDOWS)
    if re.search("-D ?warnings", _text(variables, "RUSTFLAGS")):
        script = re.sub(r"(?m)^(?!.* -- ).*cargo clippy[\w ,=-]*$", r"\g<0> -- -D warnings", script)
    return Offer(_exports(variables) + script, join(".", folder), "ci")


# GitLab


def _gitlab(files: ProjectFiles) -> Iterator[Offer]:
    pipeline = files.document(".gitlab-ci.yml")
    for entry in listed(pipeline.get("include")):
        included = entry if isinstance(entry, str) else _text(table(entry), "local")
        for path in files.find(included.lstrip("/")):
            pipeline = files.document(path) | pipeline
    after: tuple[str, ...] = ()
    for name, job, script in gitlab_jobs(pipeline):
        script = _exports(table(pipeline, "variables") | table(job, "variables")) + script
        objection, is_variant = _gitlab_objection(name, job), bool(_VARIANT.search(name))
        yield Offer(script, ".", "ci", objection, is_variant=is_variant, job=name, after=after)
        after += (name,) if "artifacts" in job else ()


def gitlab_jobs(pipeline: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each job's name, its settings with what it inherits, and all that it runs."""
    common = {"before_script": pipeline.get("before_script")} | table(pipeline, "default")
    for name in pipeline:
        job = common | _extended(pipeline, name, 0)
        if "script" in job and not name.startswith(".") and name not in _GITLAB_KEYWORDS:
            parts = [job.get("before_script"), job["script"]]
            yield name, job, "\n".join(_lines(pipeline, parts, 0))


def _extended(pipeline: dict[str, Any], name: str, depth: int) -> dict[str, Any]:
    job, inherited = table(pipeline, name), dict[str, Any]()
    for parent in listed(job.get("extends"))[:_DEEPEST]:
        if isinstance(parent, str) and depth < _DEEPEST:
            inherited |= _extended(pipeline, parent, depth + 1)
    return inherited | job


def _lines(pipeline: dict[str, Any], script: object, depth: int) -> list[str]:
    """An anchor nests one list in another, and `!reference` names a job and one of its keys."""
    if not isinstance(script, list) or depth > _DEEPEST:
        return [script] if isinstance(script, str) else []
    if depth > 0 and len(script) == 2 and re.fullmatch(r"\w*script", str(script[1])):
        script = [table(pipeline, str(script[0])).get(script[1])]
    return [line for each in script for line in _lines(pipeline, each, depth + 1)]


def _gitlab_objection(name: str, job: dict[str, Any]) -> str:
    if "environment" in job or name == "pages" or _only_releases(f"{name} {_text(job, 'stage')}"):
        return _RELEASES
    if job.get("allow_failure") is True:
        return NOT_REQUIRED
    rules = [table(rule) for rule in listed(job.get("rules"))]
    are_rare = bool(rules) and all(
        rule.get("when") in ("manual", "never") or re.search("TAG|schedule", _text(rule, "if"))
        for rule in rules
    )
    is_rare = (
        are_rare or job.get("when") == "manual" or job.get("only") in (["tags"], ["schedules"])
    )
    return _NOT_EVERY_CHANGE if is_rare else ""
