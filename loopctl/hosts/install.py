"""Merges our hook entries into a host's file and takes them out again, keeping all else."""

import copy
import json
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from loopctl import hosts
from loopctl.core.errors import UsageError
from loopctl.hosts import entries
from loopctl.hosts.entries import PROGRAM, UNTOUCHED, Json, Scope
from loopctl.hosts.host import Host, positive
from loopctl.system import files
from loopctl.system.documents import table
from loopctl.workspace import history
from loopctl.workspace.repo import Repo

# The two forms that `init` writes, whichever path and options it gave the program.
_GENERATED = (
    r"(if )?command -v (.+?) >/dev/null(; then| && call=.* \|) \2( --\S+| \$PPID| \w+)* \|\| "
    r"(true|exit 1;( elif \[ -f loopctl\.toml \]; then echo '.*';)? fi)"
)
_OURS_TO_SET = ("type", "command", "bash", "args", "if", "matcher", "async", "asyncRewake")
_STATUS_LINE = "status --line || true"


class SettingsFile:
    """A host's file for one scope. An edit changes `new`, and is then written or given up."""

    def __init__(self, repo: Repo, host: Host, scope: Scope) -> None:
        self.repo, self.host, self.scope, self.name = repo, host, scope, host.files[scope]
        self.path = Path(host.path(repo.root, self.name)).resolve()
        self.old = self.new = self.path.read_bytes() if self.path.exists() else None
        self._marker = marker(repo, host, scope)
        self._backup = self._marker.with_suffix(".json")

    @property
    def kept(self) -> list[str]:
        """The events whose entry has a command of the person's."""
        return list(dict(entries.ours(_without(_is_generated, self.host.parse(self.new)))))

    def add_hooks(self) -> None:
        """Renews the entries that `init` wrote. A person's own command or timeout stays."""
        before, ours = self._content(), shipped(self.host, self.scope)
        after, earlier = _without(_is_generated, before), dict(entries.ours(before))
        hooks = after.setdefault("hooks", {})
        for event, groups in ours.pop("hooks").items():
            if not isinstance(hooks, dict) or not isinstance(hooks.setdefault(event, []), list):
                raise UsageError(f'"hooks" in {self.name} is not a table of lists.{UNTOUCHED}')
            for hook in (hook for group in groups for hook in group.get("hooks", [group])):
                hook |= _own_settings(earlier.get(event, {}))
            hooks[event] += [] if event in self.kept else groups
        if entries.digest(before, {}) != entries.digest(after, {}):
            self._set(ours | after)

    def add_status_line(self) -> None:
        command = f"{_findable('loopctl')} {_STATUS_LINE}"
        line = {"type": "command", "command": command, "refreshInterval": 2}
        self._set(self._content() | {"statusLine": line})

    def remove_ours(self) -> None:
        """Gives back the file's earlier bytes, if nothing else in it has changed since."""
        after = _without(entries.is_only_ours, self._content())
        command = entries.command(table(after, "statusLine"))
        if re.fullmatch(rf"('[^']*/|\S*/)?loopctl'? {re.escape(_STATUS_LINE)}", command):
            del after["statusLine"]
        if after == self._content():
            return
        self._set(after)
        for earlier in (None, entries.read(str(self._backup))):
            if self._essence(earlier) == self._essence(self.new):
                self.new = earlier

    def install(self) -> None:
        Path(self.repo.home).mkdir(parents=True, exist_ok=True)
        if not any(entries.ours(self.host.parse(self.old))):
            self._marker.touch()
            if self.old is not None:
                files.write(self._backup, self.old, mode=0o600)  # settings can hold secrets
        self.write()

    def uninstall(self) -> None:
        self.write()
        self._backup.unlink(missing_ok=True)
        self._marker.unlink(missing_ok=True)

    def write(self) -> None:
        if self.new == self.old:
            return
        if self.new is None:
            self.path.unlink()
            with suppress(OSError):  # unless it holds something else
                self.path.parent.rmdir()
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        files.write(self.path, self.new)
        # A personal file that loopctl has created is not for the next `git add`.
        is_new_and_personal = self.old is None and self.scope == "local"
        if is_new_and_personal and not history.is_ignored(self.repo, self.name):
            exclude = Path(self.repo.common_dir, "info", "exclude")
            exclude.parent.mkdir(exist_ok=True)
            rules = exclude.read_bytes() if exclude.exists() else b""
            rules += b"\n" if rules and not rules.endswith(b"\n") else b""
            files.write(exclude, rules + f"/{self.name}\n".encode())

    def _content(self) -> Json:
        return entries.parse(self.old or b"", self.name, comments=self.host.allows_comments)

    def _set(self, content: Json) -> None:
        """With the old file's indentation and line endings, to keep the diff small."""
        old = (self.old or b"").decode(errors="replace")
        if entries.without_comments(old) != old:
            cause = f"{self.name} has comments, which an edit would lose.{UNTOUCHED}"
            raise UsageError(f"{cause} Take them out and try again.")
        indent = re.search(r'\n([ \t]+)"', old)
        text = json.dumps(content, indent=indent[1] if indent else 2, ensure_ascii=False)
        ending = "\r\n" if "\r\n" in old else "\n"
        self.new = f"{text}\n".replace("\n", ending).encode(errors="backslashreplace")

    def _essence(self, data: bytes | None) -> Json:
        """Less the empty events, and what came with our entries, such as a version."""
        content, header = entries.lenient(data), shipped(self.host, self.scope).items()
        hooks = {name: groups for name, groups in table(content, "hooks").items() if groups}
        return dict(item for item in content.items() if item not in header) | {"hooks": hooks}


def shipped(host: Host, scope: Scope) -> Json:
    """The host's file in `hooks/`, as this scope needs it."""
    text = files.packaged(f"hooks/{host.shipped}")
    if scope != "project":
        program = json.dumps(_findable(PROGRAM))[1:-1]
        text = text.replace(PROGRAM, f"{program} --{scope}")
        text = text.replace(f"command -v {program} --{scope}", f"command -v {program}")
    return dict(json.loads(text))


def marker(repo: Repo, host: Host, scope: Scope) -> Path:
    """It exists if these entries were installed from this worktree."""
    owner = "settings" if host is hosts.DEFAULT else host.name
    return Path(repo.home, f"{owner}-{scope}.installed")


def command(host: Host, scope: str) -> str:
    """The one that installs these entries."""
    named = "" if host is hosts.DEFAULT else f" --host {host.name}"
    return f"loopctl init{named}" + ("" if scope == "project" else f" --scope {scope}")


def only_strengthens(host: Host, name: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether an edit only adds entries or leaves just today's, and leaves no off switch."""
    before, after = host.parse(old), host.parse(new)
    had, has, usual = ([*entries.ours(each)] for each in (before, after, shipped(host, "project")))
    has_no_switch = host.digest(name, new or b"") == entries.digest(after, {})
    return has_no_switch and (has == usual or all(entry in has for entry in had))


def _findable(program: str) -> str:
    """For a file that is never committed, which may name a program that is not on PATH."""
    beside = Path(sys.executable).with_name(program)
    return shlex.quote(str(beside)) if not shutil.which(program) and beside.exists() else program


def _is_generated(hook: Json) -> bool:
    return entries.is_ours(hook) and bool(re.fullmatch(_GENERATED, entries.command(hook)))


def _own_settings(hook: Json) -> Json:
    given = ((key, value) for key, value in hook.items() if key not in _OURS_TO_SET)
    return {key: value for key, value in given if "timeout" not in key or positive(value)}


def _without(unwanted: Callable[[Json], bool], original: Json) -> Json:
    """The settings less these hooks of ours, and less whatever that leaves empty."""

    def rest(group: Json) -> list[Json]:
        if not any(map(unwanted, entries.members(group))):
            return [group]
        others = [h for h in group.get("hooks", ()) if not (isinstance(h, dict) and unwanted(h))]
        return [group | {"hooks": others}] if others else []

    result = copy.deepcopy(original)
    for event in dict(entries.ours(original)):
        result["hooks"][event] = [each for group in result["hooks"][event] for each in rest(group)]
        if not result["hooks"][event]:
            del result["hooks"][event]
        if not result["hooks"]:
            del result["hooks"]
    return result
