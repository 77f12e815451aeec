"""Whether the host would run our hooks, and whether they would then block."""

from collections.abc import Iterator
from typing import Any

from loopctl.core.policy import POLICY_FILE
from loopctl.gate import project as projects
from loopctl.hosts import drill, entries, install
from loopctl.hosts.claude import Claude, client, settings
from loopctl.hosts.claude.sources import Source, find, hook_environment, variable
from loopctl.hosts.notes import Diagnosis, Note, fault, warning
from loopctl.workspace.repo import Repo

_EVENTS = ("UserPromptSubmit", "Stop")  # without which there is no gate
_ON = ("1", "true", "yes", "on")
_SIGN_IN = (*settings.CREDENTIALS, "CLAUDE_CODE_USE_")
_TRUST = f"Read {POLICY_FILE}, then run `loopctl accept`."


def examine(repo: Repo, start: str, max_blocks: int) -> Diagnosis:
    found, trusted = find(repo, start), projects.is_trusted(repo)
    env = hook_environment(found)
    # A stranger's variables, such as PATH, could choose the program that doctor runs.
    safe = hook_environment([source for source in found if trusted or not source.from_clone])
    notes = [*_hooks(repo, start, found, safe), *_client(), *_block_cap(max_blocks, found)]
    if env.get("PATH") != safe.get("PATH"):
        text = "The PATH that this clone's settings give hooks is not tried until it is trusted."
        notes.append(warning(text, "Read them, run `loopctl accept`, then run doctor again."))
    keys = {name: env[name] for name in env if name.startswith(_SIGN_IN)}
    stops = Claude().stop_hooks(*(source.content for source in found if not source.ignored))
    timeout = min(map(Claude().timeout, stops), default=None)
    has_entries = any(source.is_ours or source.ignored for source in found)
    return Diagnosis(Claude.name, has_entries, notes, env, safe | keys, timeout)


def _client() -> Iterator[Note]:
    if not client.is_installed():
        text = "`claude` is not on PATH, so only the common mistyped settings were looked for."
        yield warning(text, "Install Claude Code's command line.")
    elif too_old := client.too_old():
        yield warning(too_old, "Run `claude update`.")


def _block_cap(wanted: int, found: list[Source]) -> Iterator[Note]:
    value, where = variable(settings.BLOCK_CAP, found)
    cap = settings.block_cap(value)
    if cap and cap < wanted:
        yield warning(
            f"{settings.BLOCK_CAP} in {where} cuts a turn's blocks from {wanted} to {cap}.",
            f"Remove it, or set `max_blocks = {cap}` under [loop].",
        )
    elif not value and wanted > settings.HOST_BLOCK_CAP:
        yield warning(
            f"`max_blocks` is {wanted}, but Claude Code ends a turn as a success after "
            f"{settings.HOST_BLOCK_CAP} blocks with no tool call between them.",
            f'Set {settings.BLOCK_CAP} to {wanted} under "env" in {settings.FILES["project"]}.',
        )


def _hooks(repo: Repo, start: str, sources: list[Source], env: dict[str, str]) -> list[Note]:
    """One working source is enough, so another's faults are then only warnings."""
    trusted, notes = projects.is_trusted(repo), []
    in_use = [source for source in sources if not source.ignored]
    for source in sources:
        if source.ignored:
            notes.append(source.ignored)
        elif source.is_ours:
            faults = [*_variables(source, in_use), *_switches(source, in_use)]
            faults += [*_entries(source), *_distrust(source, trusted)]
            notes += faults or [_drill(source, start, env), *_outdated(source)]
    notes = list(dict.fromkeys(notes))
    if any(note.level == "ok" for note in notes):
        return [note._replace(level="warning") if note.remedy else note for note in notes]
    if not any(source.is_ours for source in sources):
        absent = "No settings file or plugin gives Claude Code loopctl's hooks here."
        notes.append(fault(absent, "Run `loopctl init`."))
    return notes


def _drill(source: Source, start: str, env: dict[str, str]) -> Note:
    env = env | {"CLAUDE_PROJECT_DIR": start, "CLAUDECODE": "1"}
    env |= {"CLAUDE_PLUGIN_ROOT": source.folder} if source.folder else {}
    subject = drill.EntriesFile(source.name, source.content, source.reinstall)
    return drill.fire(Claude(), subject, start, env)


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
    for event in _EVENTS:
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
        "command": not isinstance(hook.get("command"), str),
        "args": not isinstance(hook.get("args", []), list),
        "timeout": not settings.has_sound_timeout(hook),
    } | {key: bool(hook.get(key)) for key in ("if", "async", "asyncRewake")}
    return next((key for key, wrong in spoils.items() if wrong), None)


def _distrust(source: Source, trusted: bool) -> Iterator[Note]:
    if trusted:
        return
    hooks = [source.hook(event) or {} for event in _EVENTS]
    if source.kind == "plugin" or "--user" in str(hooks[-1]):
        yield fault(f"This clone is not trusted, so {source.name} runs nothing in it.", _TRUST)
    elif source.from_clone:
        shipped = dict(entries.ours(install.shipped(Claude(), "project")))["Stop"]["command"]
        commands = {entries.command(hook).replace(" --local", "") for hook in hooks if hook}
        if commands - {shipped} or any("args" in hook for hook in hooks):
            text = f"{source.name} has its own command, which is not tried in an untrusted clone."
            yield fault(text, f"Read it and {POLICY_FILE}, then run `loopctl accept`.")


def _outdated(source: Source) -> Iterator[Note]:
    def places(content: dict[str, Any]) -> set[tuple[str, str]]:
        return {(event, str(hook.get("if"))) for event, hook in entries.ours(content)}

    lacking = places(install.shipped(Claude(), "project")) - places(source.content)
    if entries.command(source.hook("PreToolUse") or {}).endswith("exit 1; fi"):
        text = (
            f"The hooks in {source.name} are from loopctl 0.1.0. Copilot CLI runs them too, "
            "and would be denied every tool if loopctl broke."
        )
        yield warning(text, source.reinstall)
    elif events := ", ".join(sorted({event for event, _ in lacking})):
        yield warning(f"Some hooks are missing from {source.name}: {events}.", source.reinstall)
    if not source.from_clone and not source.folder and "--user" not in str(source.hook("Stop")):
        yield warning(
            f"The hook in {source.name} runs any clone's {POLICY_FILE}, trusted or not.",
            f"Pass `--user` to {entries.PROGRAM} in each entry.",
        )
