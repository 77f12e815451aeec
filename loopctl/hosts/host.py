"""What loopctl needs of an agent's client. A host states its facts, and overrides the rest.

The other hosts follow Claude Code's events and answers, so those are the default.
"""

import os
from collections.abc import Callable, Mapping
from typing import Literal

from loopctl.core.events import Answer
from loopctl.hosts import entries
from loopctl.hosts.entries import Json, Scope
from loopctl.hosts.record import Journal
from loopctl.system.tuples import NamedTuple

Occasion = Literal["start", "prompt", "stop", "end", "tool", "settings", "other"]


class Event(NamedTuple):
    """One call of the hook, in no host's terms but for `sent`."""

    occasion: Occasion
    session: str
    directory: str
    sent: Json
    prompt: str = ""
    origin: str = ""  # of a session: "startup", "resume", "fork", "clear" or "compact"
    automatic: bool = False  # a prompt that no person wrote
    plan_mode: bool = False
    block_cap: int | None = None
    scheduled: tuple[str, ...] = ()  # prompts that the agent has arranged for later
    provisional: bool = False  # an end that background agents outlive
    identity: str = ""  # the same for each entry that delivers it, where `sent` is not
    start: str | None = None  # the session's first directory
    attended: bool | None = None  # whether a person is at the terminal, if the host says


class Host:
    name: str  # as in `init --host`, and the name of its program
    title: str
    shipped: str  # its entries, in hooks/
    journal: type[Journal]
    events: Mapping[str, Occasion]
    files: Mapping[Scope, str]  # where its entries go
    switch_files: tuple[str, ...] = ()  # others that can turn hooks off
    borrows: tuple[str, ...] = ()  # another host's files, whose entries it runs too
    home: tuple[str, str]  # the start of its paths under "~", and the variable that replaces it
    allows_comments = False
    signs: tuple[str, ...] = ()  # paths that show that a project uses it
    first_step: str  # what the person must do before it runs our entries
    default_timeout = 600.0  # seconds, for an entry that gives none
    block_cap: int | None = None
    cap_variable = ""  # sets another cap
    off_variables: tuple[str, ...] = ()  # each turns hooks off
    withheld: tuple[str, ...] = ()  # variables that it keeps from its hooks
    shell_variable: str  # set in the agent's shell
    process_variable = ""  # for entries that do not pass its process id
    shares_process = False  # one daemon runs the sessions of every terminal
    automatic_prompts: tuple[str, ...] = ()  # how those start that no person wrote
    subagent_fields: tuple[str, ...] = ()  # mark the prompts and stops that are a subagent's
    unheard_starts: tuple[str, ...] = ()  # origins at which it drops what we tell the agent

    def recognises(self, sent: Json) -> bool:
        """For entries that do not name their host, which may be another host's."""
        return True

    def event(self, sent: Json) -> Event:
        occasion = self.events.get(str(sent.get("hook_event_name")), "other")
        is_a_subagents = occasion != "tool" and any(map(sent.get, self.subagent_fields))
        prompt = str(sent.get("prompt") or "")
        return Event(
            "other" if is_a_subagents else occasion,
            str(sent.get("session_id")),
            str(sent.get("cwd") or os.getcwd()),
            sent,
            prompt,
            origin=str(sent.get("source") or ""),
            automatic=prompt.lstrip().startswith(self.automatic_prompts),
            plan_mode=sent.get("permission_mode") == "plan",
            block_cap=self.block_cap,
        )

    def answer(self, event: Event, answer: Answer) -> Json:
        """Leaves out what is empty, since one null makes a host drop the whole answer."""
        output: Json = {"systemMessage": answer.notice} if answer.notice else {}
        if answer.reason:
            output |= {"decision": "block", "reason": answer.reason}
        if answer.context:
            name = event.sent.get("hook_event_name")
            specific = {"hookEventName": name, "additionalContext": answer.context}
            output["hookSpecificOutput"] = specific
        return output

    def asides(self, answer: Answer) -> list[Json]:
        """Lines to print before the answer."""
        return []

    def environment(self, root: str, session: str | None = None) -> dict[str, str]:
        """The checks' variables. With no `session`, this process is in the agent's shell."""
        # Checks have come to rely on this name, and most hosts give it to their hooks.
        return {**os.environ, "CLAUDE_PROJECT_DIR": root}

    def path(self, root: str, name: str) -> str:
        folder, variable = self.home
        if name.startswith(folder) and (moved := os.environ.get(variable)):
            return os.path.join(moved, name.removeprefix(folder))
        return os.path.join(root, os.path.expanduser(name))

    def parse(self, data: bytes | None) -> Json:
        return entries.lenient(data, comments=self.allows_comments)

    def load(self, root: str, name: str) -> Json:
        return self.parse(entries.read(self.path(root, name)))

    def switches(self, content: Json) -> Json:
        """The settings that bear on whether our entries run."""
        return {"disableAllHooks": True} if content.get("disableAllHooks") else {}

    def turned_off(self, name: str, data: bytes) -> list[str]:
        """The keys in one of its files that keep it from running our entries."""
        return list(self.switches(self.parse(data)))

    def digest(self, name: str, data: bytes) -> str | None:
        content = self.parse(data)
        return entries.digest(content, self.switches(content))

    def digests(self, read: Callable[[str], bytes | None]) -> dict[str, str]:
        files = ((name, read(name)) for name in (*self.files.values(), *self.switch_files))
        return {name: found for name, data in files if data and (found := self.digest(name, data))}

    def wiring(self, root: str) -> dict[str, str]:
        return self.digests(lambda name: entries.read(self.path(root, name)))

    def timeout(self, hook: Json) -> float:
        """The seconds after which the host will end this entry."""
        return positive(hook.get("timeout")) or self.default_timeout

    def stop_timeout(self, root: str) -> float:
        """Its own entries run before those that it borrows, and so do the work."""
        own, borrowed = (
            self.stop_hooks(*(self.load(root, name) for name in names))
            for names in (self.files.values(), self.borrows)
        )
        return min(map(self.timeout, own or borrowed), default=self.default_timeout)

    def stop_hooks(self, *contents: Json) -> list[Json]:
        found = (entry for content in contents for entry in entries.ours(content))
        return [hook for event, hook in found if self.events.get(event) == "stop"]


def positive(value: object) -> float | None:
    return value if isinstance(value, int | float) and value > 0 else None
