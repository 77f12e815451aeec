"""What loopctl needs of an agent's client. A host states its facts, and overrides the rest."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Literal

from loopctl.core.events import Answer, Call, Record, Stop
from loopctl.hosts import entries
from loopctl.hosts.entries import Json, Scope
from loopctl.hosts.notes import Note, Source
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
    provisional: bool = False  # an end that background agents outlive
    identity: str = ""  # the same for each entry that delivers it, where `sent` is not


class Host:
    name: str  # as in `init --host`, and the name of its program
    title: str
    shipped: str  # its entries, in hooks/
    events: Mapping[str, Occasion]
    files: Mapping[Scope, str]  # where its entries go; "~/FOLDER" stands for `home`
    switch_files: tuple[str, ...] = ()  # others that can turn hooks off
    borrows: tuple[str, ...] = ()  # another host's files, whose entries it runs too
    home_variable = ""
    allows_comments = False
    signs: tuple[str, ...] = ()  # paths that show that a project uses it
    first_step = ""  # what the person must do before it runs our entries
    default_timeout = 600.0  # seconds, for an entry that gives none
    block_cap: int | None = None
    cap_variable = ""  # sets another cap
    off_variables: tuple[str, ...] = ()  # each turns hooks off
    withheld: tuple[str, ...] = ()  # variables that it keeps from its hooks
    process_variable = ""  # for entries that do not pass its process id
    shares_process = False  # one daemon runs the sessions of every terminal

    shell_variable = ""  # set in the agent's shell

    def recognises(self, sent: Json) -> bool:
        """For entries that do not name their host, which may be another host's."""
        raise NotImplementedError

    def event(self, sent: Json) -> Event:
        return Event(
            self.events.get(str(sent.get("hook_event_name")), "other"),
            str(sent.get("session_id")),
            str(sent.get("cwd") or os.getcwd()),
            sent,
            prompt=str(sent.get("prompt") or ""),
            origin=str(sent.get("source") or ""),
        )

    def record(self, event: Event, root: str) -> Record:
        raise NotImplementedError

    def stop(self, event: Event, stop: Stop) -> Stop:
        """Adds what only this host knows of a stop."""
        return stop._replace(
            last_message=str(event.sent.get("last_assistant_message") or ""),
            plan_mode=event.sent.get("permission_mode") == "plan",
        )

    def call(self, event: Event, root: str) -> Call | None:
        """The tool call that the event is about, if the host can put one to the person."""
        return None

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

    def drops_context(self, event: Event) -> bool:
        """Whether what a start tells the agent must wait for the next prompt."""
        return False

    def is_attended(self) -> bool | None:
        """Whether a person is at its terminal. None if it does not say."""
        return None

    def starting_directory(self) -> str | None:
        return None

    def path(self, root: str, name: str) -> str:
        if not name.startswith("~/"):
            return os.path.join(root, name)
        _, folder, rest = name.split("/", 2)
        return os.path.join(self.home(folder), rest)

    def home(self, folder: str) -> str:
        return os.environ.get(self.home_variable) or os.path.expanduser(f"~/{folder}")

    def load(self, root: str, name: str) -> Json:
        return entries.lenient(entries.read(self.path(root, name)), comments=self.allows_comments)

    def switches(self, content: Json) -> Json:
        """The settings that bear on whether our entries run."""
        return {}

    def digest(self, name: str, data: bytes) -> str | None:
        content = entries.lenient(data, comments=self.allows_comments)
        return entries.digest(content, self.switches(content))

    def turned_off(self, name: str, data: bytes) -> list[str]:
        """The keys in one of its files that keep it from running our entries."""
        return list(self.switches(entries.lenient(data, comments=self.allows_comments)))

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

    def checks_environment(self, event: Event, root: str) -> dict[str, str]:
        return self.evened(os.environ, root)

    def evened(self, variables: Mapping[str, str], root: str) -> dict[str, str]:
        """The checks' variables, from a hook's or the agent's shell's."""
        # Checks have come to rely on this name, and most hosts give it to their hooks.
        return {**variables, "CLAUDE_PROJECT_DIR": root}

    def status_line(self, root: str, scope: Scope) -> tuple[Scope, Json] | None:
        """A setting to offer beside entries in this scope, and where it would go."""
        return None

    def without_extras(self, content: Json) -> Json:
        """Settings without what `status_line` added."""
        return content

    def sources(self, root: str, start: str, files: list[Source]) -> list[Source]:
        """Where a session in `start` takes hooks from, given its settings files."""
        return files

    def obstacles(self, root: str, start: str) -> Iterator[Note]:
        """What else would keep that session from running our entries."""
        raise NotImplementedError


def positive(value: object) -> float | None:
    return value if isinstance(value, int | float) and value > 0 else None
