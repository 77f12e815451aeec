"""Whether a host would run our entries in its files, and whether they would then block."""

from collections.abc import Iterator

from loopctl.core.errors import UsageError
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import project as projects
from loopctl.hosts import drill, entries, install
from loopctl.hosts.entries import Json, Scope
from loopctl.hosts.host import Host
from loopctl.hosts.notes import Diagnosis, Note, fault, warning
from loopctl.workspace.repo import Repo, environment


def examine(host: Host, repo: Repo, start: str, max_blocks: int) -> Diagnosis:
    files = {scope: entries.read(host.path(repo.root, n)) for scope, n in host.files.items()}
    ours = {scope: data for scope, data in files.items() if data and b"loopctl-hook" in data}
    notes = [note for s, data in ours.items() for note in _file(host, s, data, repo, start)]
    if not notes:
        return Diagnosis(host.name, False, [], environment(), environment())
    notes += [*_switches(host, repo), *host.obstacles(repo, start)]
    if host.block_cap and host.block_cap < max_blocks:
        text = f"{host.title} cuts a turn's blocks from {max_blocks} to {host.block_cap}."
        notes.append(warning(text, f"Set `max_blocks = {host.block_cap}` under [loop]."))
    env = environment()
    return Diagnosis(host.name, True, notes, env, env, host.stop_timeout(repo.root))


def _file(host: Host, scope: Scope, data: bytes, repo: Repo, start: str) -> Iterator[Note]:
    name, given = host.files[scope], "" if scope == "project" else f" --scope {scope}"
    reinstall = f"Run `loopctl init --host {host.name}{given}`."
    try:
        content = entries.parse(data, name, comments=host.allows_comments)
    except UsageError as error:
        yield fault(str(error).removesuffix(" It was left as it is."), "Correct the file.")
        return
    found, shipped = dict(entries.ours(content)), dict(entries.ours(install.shipped(host, scope)))
    if not found:
        return
    if missing := ", ".join(event for event in shipped if event not in found):
        is_whole = {"prompt", "stop"} <= {host.events.get(event) for event in found}
        text = f"Some hooks are missing from {name}: {missing}."
        yield warning(text, reinstall) if is_whole else fault(text, reinstall)
        if not is_whole:
            return
    if projects.is_trusted(repo) or (scope == "project" and _commands(found) <= _commands(shipped)):
        yield drill.fire(host, drill.EntriesFile(name, content, reinstall), start, environment())
    else:
        why = "runs nothing" if scope == "user" else "has its own command, which is not tried"
        remedy = f"Read {POLICY_FILE} and {name}, then run `loopctl accept`."
        yield fault(f"This clone is not trusted, so {name} {why}.", remedy)


def _switches(host: Host, repo: Repo) -> Iterator[Note]:
    for name in (*host.files.values(), *host.switch_files):
        data = entries.read(host.path(repo.root, name))
        for key in host.turned_off(name, data) if data else ():
            yield fault(f'"{key}" in {name} turns hooks off.', "Remove that setting.")


def _commands(hooks: dict[str, Json]) -> set[str]:
    return {f"{entries.command(hook)} {hook.get('args')}" for hook in hooks.values()}
