"""Whether a host would run our entries, and whether they would then block."""

import os
from collections.abc import Iterator

from loopctl import hosts
from loopctl.core.errors import UsageError
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import project as projects
from loopctl.hosts import drill, entries, install, trust
from loopctl.hosts.claude import settings
from loopctl.hosts.claude.sources import with_other_sources
from loopctl.hosts.entries import Json
from loopctl.hosts.host import Host
from loopctl.hosts.notes import Diagnosis, Note, Source, fault, warning
from loopctl.workspace.repo import Repo, environment

_ON = ("1", "true", "yes", "on")
_SIGN_IN = (*settings.CREDENTIALS, "CLAUDE_CODE_USE_")


def diagnose(repo: Repo, start: str, max_blocks: int) -> list[Diagnosis]:
    """Each host's, for a session started in `start`. The default host's is first."""
    return [_examine(host, repo, start, max_blocks) for host in hosts.BY_NAME.values()]


def _examine(host: Host, repo: Repo, start: str, max_blocks: int) -> Diagnosis:
    sources = list(_files(host, repo.root))
    if host is hosts.DEFAULT:
        sources = with_other_sources(repo.root, start, sources)
    trusted, env = projects.is_trusted(repo), _environment(host, sources)
    # A stranger's variables, such as PATH, could choose the program that doctor runs.
    safe = _environment(host, [source for source in sources if trusted or not source.from_clone])
    switches = [*_switches(host, repo.root, sources)]
    notes = []
    for source in sources:
        if source.ignored:
            notes.append(source.ignored)
        elif source.is_ours:
            faults = [*(() if source.managed else switches), *_faults(host, source, trusted)]
            notes += faults or [drill.fire(host, source, start, safe), *_outdated(host, source)]
    notes, has_entries = list(dict.fromkeys(notes)), bool(notes)
    if any(note.level == "ok" for note in notes):  # one working source is enough
        notes = [note._replace(level="warning") if note.remedy else note for note in notes]
    if not any(source.is_ours for source in sources):
        notes.append(fault(f"{host.title} has none of loopctl's hooks here.", _init(host)))
    if has_entries:
        notes += trust.obstacles(host, repo.root, start)
    notes += _block_cap(host, max_blocks, env)
    if env.get("PATH") != safe.get("PATH"):
        text = "The PATH that this clone's settings give hooks is not tried until it is trusted."
        notes.append(warning(text, "Read them, run `loopctl accept`, then run doctor again."))
    keys = {name: env[name] for name in env if name.startswith(_SIGN_IN)}
    stops = host.stop_hooks(*(source.content for source in sources if not source.ignored))
    timeout = min(map(host.timeout, stops), default=None)
    return Diagnosis(host.name, has_entries, notes, env, safe | keys, timeout)


def _files(host: Host, root: str) -> Iterator[Source]:
    for scope in sorted(host.files, key=("user", "project", "local").index):  # the last one wins
        name = host.files[scope]
        data = entries.read(host.path(root, name)) or b""
        try:
            content = entries.parse(data, name, comments=host.allows_comments)
            yield Source(scope, name, content, _init(host, scope))
        except UsageError as error:
            cause = f"{str(error).removesuffix(entries.UNTOUCHED)} {host.title} ignores it."
            if b"loopctl" in data:
                yield Source(scope, name, {}, "", fault(cause, "Correct the file."))


def _init(host: Host, scope: str = "project") -> str:
    return f"Run `{install.command(host, scope)}`."


def _environment(host: Host, sources: list[Source]) -> dict[str, str]:
    env = environment() | {name: value for each in sources for name, value in each.env.items()}
    return {name: value for name, value in env.items() if name not in host.withheld}


def _switches(host: Host, root: str, sources: list[Source]) -> Iterator[Note]:
    """The settings and variables that turn the gate off, wherever its entries are."""
    ignored = {source.name for source in sources if source.ignored}
    for name in (*host.files.values(), *host.switch_files, *host.borrows):
        data = name not in ignored and entries.read(host.path(root, name))
        for key in host.turned_off(name, data) if data else ():
            yield fault(f'"{key}" in {name} turns hooks off.', "Remove that setting.")
    for name in (*host.off_variables, "LOOPCTL_ROLE"):
        value, where = os.environ.get(name, ""), "the environment"
        for source in sources:
            if name in source.env and not (source.from_clone and name in host.off_variables):
                value, where = source.env[name], f'"env" in {source.name}'
        if value.strip().lower() in (_ON if name in host.off_variables else ("reviewer",)):
            text = f"{name}={value} in {where} turns the gate off."
            yield fault(text, f"Remove it from {where}.")


def _faults(host: Host, source: Source, trusted: bool) -> Iterator[Note]:
    hooks, shipped = dict(entries.ours(source.content)), install.shipped(host, "project")
    standard = {entries.command(hook) for _, hook in entries.ours(shipped)}
    for event in (e for e in shipped["hooks"] if host.events[e] in ("prompt", "stop")):
        hook = hooks.get(event, {})
        is_own = "args" in hook or entries.command(hook).replace(" --local", "") not in standard
        remedy = f"Read {POLICY_FILE}, then run `loopctl accept`."
        if not hook:
            text = f"There is no {event} hook of loopctl's in {source.name}."
            yield fault(text, source.reinstall)
        elif key := _spoiler(hook):
            text = f'"{key}" on the {event} hook in {source.name} keeps it from working.'
            yield fault(text, source.reinstall)
        elif not trusted and (source.kind == "plugin" or "--user" in str(hook)):
            yield fault(f"This clone is not trusted, so {source.name} runs nothing in it.", remedy)
        elif not trusted and source.from_clone and is_own:
            text = f"{source.name} has its own command, which is not tried in an untrusted clone."
            yield fault(text, remedy.replace("Read", "Read it and"))


def _spoiler(hook: Json) -> str | None:
    spoils = {
        "type": hook.get("type") != "command",
        "args": not isinstance(hook.get("args", []), list),
        "timeout": not settings.has_sound_timeout(hook),
    } | {key: bool(hook.get(key)) for key in ("if", "async", "asyncRewake")}
    return next((key for key, wrong in spoils.items() if wrong), None)


def _outdated(host: Host, source: Source) -> Iterator[Note]:
    def places(content: Json) -> set[tuple[str, str]]:
        return {(event, str(hook.get("if"))) for event, hook in entries.ours(content)}

    lacking = places(install.shipped(host, "project")) - places(source.content)
    if events := ", ".join(sorted({event for event, _ in lacking})):
        yield warning(f"Some hooks are missing from {source.name}: {events}.", source.reinstall)
    if source.kind in ("user", "managed") and "--user" not in str(host.stop_hooks(source.content)):
        yield warning(
            f"The hook in {source.name} runs any clone's {POLICY_FILE}, trusted or not.",
            f"Pass `--user` to {entries.PROGRAM} in each entry.",
        )


def _block_cap(host: Host, wanted: int, env: dict[str, str]) -> Iterator[Note]:
    given = env.get(host.cap_variable)
    cap = settings.block_cap(given) if given else host.block_cap
    if cap and cap < wanted:
        other = f" Set {host.cap_variable} to {wanted} to lift the cap." * bool(host.cap_variable)
        yield warning(
            f"{host.title} can cut a turn's blocks from {wanted} to {cap}, and call it a success.",
            f"Set `max_blocks = {cap}` under [loop], to be told when that happens.{other}",
        )
