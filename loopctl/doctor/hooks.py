"""Whether the host would run our hooks, and whether they would then block."""

from collections.abc import Iterator
from typing import Any

from loopctl.core.policy import POLICY_FILE
from loopctl.doctor import drill
from loopctl.doctor.notes import Note, fault, warning
from loopctl.doctor.sources import Source, variable
from loopctl.gate import project as projects
from loopctl.hosts.claude import install, settings
from loopctl.workspace.repo import Repo

_ON = ("1", "true", "yes", "on")
_TRUST = f"Read {POLICY_FILE}, then run `loopctl accept`."


def examine(repo: Repo, start: str, sources: list[Source], env: dict[str, str]) -> list[Note]:
    """One working source is enough, so another's faults are then only warnings."""
    trusted, notes = projects.is_trusted(repo), []
    in_use = [source for source in sources if not source.ignored]
    for source in sources:
        if source.ignored:
            notes.append(source.ignored)
        elif source.is_ours:
            faults = [*_variables(source, in_use), *_switches(source, in_use)]
            faults += [*_entries(source), *_distrust(source, trusted)]
            notes += faults or [drill.fire(source, start, env), *_outdated(source)]
    notes = list(dict.fromkeys(notes))
    if any(note.level == "ok" for note in notes):
        return [note._replace(level="warning") if note.remedy else note for note in notes]
    if not any(source.is_ours for source in sources):
        absent = "No settings file or plugin gives Claude Code loopctl's hooks here."
        notes.append(fault(absent, "Run `loopctl init`."))
    return notes


def _variables(source: Source, in_use: list[Source]) -> Iterator[Note]:
    outside = [other for other in in_use if not other.from_clone]  # a clone cannot set these two
    for name in () if source.managed else settings.HOOKS_OFF:
        value, where = variable(name, outside)
        if value.strip().lower() in _ON:
            yield fault(f"{name} in {where} turns hooks off.", f"Remove it from {where}.")
    role, where = variable("LOOPCTL_ROLE", in_use)
    if role == "reviewer":
        text = f"LOOPCTL_ROLE=reviewer in {where} exempts a session from the gate."
        yield fault(text, f"Remove it from {where}, and set it for a reviewer's session alone.")


def _switches(source: Source, in_use: list[Source]) -> Iterator[Note]:
    for other in in_use:
        if other.content.get("disableAllHooks") is True and (other.managed or not source.managed):
            text = f'"disableAllHooks" in {other.name} turns hooks off.'
            yield fault(text, "Remove that setting.")
        if other.kind != "managed" or source.managed:
            continue
        locked = other.content.get("strictPluginOnlyCustomization")
        if other.content.get("allowManagedHooksOnly") is True:
            text = f'"allowManagedHooksOnly" in {other.name} shuts out {source.name}.'
            yield fault(text, "Ask your administrator to roll loopctl out in managed settings.")
        elif source.kind != "plugin" and (locked is True or "hooks" in str(locked)):
            text = f'"strictPluginOnlyCustomization" in {other.name} shuts out {source.name}.'
            yield fault(text, "Install the loopctl plugin.")


def _entries(source: Source) -> Iterator[Note]:
    for event in drill.EVENTS:
        if not (hook := source.hook(event)):
            yield fault(
                f"There is no {event} hook of loopctl's in {source.name}.", source.reinstall
            )
        elif key := _spoiler(hook):
            text = f'"{key}" on the {event} hook in {source.name} keeps it from working.'
            yield fault(text, source.reinstall)


def _spoiler(hook: dict[str, Any]) -> str | None:
    spoils = {
        "type": hook.get("type") != "command",
        "command": not isinstance(hook["command"], str),
        "args": not isinstance(hook.get("args", []), list),
        "timeout": not settings.has_sound_timeout(hook),
    } | {key: bool(hook.get(key)) for key in ("if", "async", "asyncRewake")}
    return next((key for key, wrong in spoils.items() if wrong), None)


def _distrust(source: Source, trusted: bool) -> Iterator[Note]:
    if trusted:
        return
    hooks = [source.hook(event) or {} for event in drill.EVENTS]
    if source.kind == "plugin" or "--user" in str(hooks[-1]):
        yield fault(f"This clone is not trusted, so {source.name} runs nothing in it.", _TRUST)
    elif source.from_clone:
        shipped = install.shipped_hooks("project")["Stop"][0]["hooks"][0]["command"]
        if any(hook and (hook["command"] != shipped or "args" in hook) for hook in hooks):
            text = f"{source.name} has its own command, which is not tried in an untrusted clone."
            yield fault(text, f"Read it and {POLICY_FILE}, then run `loopctl accept`.")


def _outdated(source: Source) -> Iterator[Note]:
    def places(content: dict[str, Any]) -> set[tuple[str, str]]:
        return {(event, str(hook.get("if"))) for event, hook in settings.entries(content)}

    lacking = places({"hooks": install.shipped_hooks("project")}) - places(source.content)
    if events := ", ".join(sorted({event for event, _ in lacking})):
        yield warning(f"Some hooks are missing from {source.name}: {events}.", source.reinstall)
    if not source.from_clone and not source.folder and "--user" not in str(source.hook("Stop")):
        yield warning(
            f"The hook in {source.name} runs any clone's {POLICY_FILE}, trusted or not.",
            f"Pass `--user` to {settings.PROGRAM} in each entry.",
        )
