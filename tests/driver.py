"""Plays the host for the hook, with real git and real checks. A scenario reads like a session."""

import json
import os
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from unittest import mock

from loopctl import hosts
from loopctl.actions import status as standing
from loopctl.gate import project
from loopctl.hosts import dispatch
from tests.box import forget_like_a_process

# Reports each line that starts with BUG as a compiler would, and notes that it ran.
FIND_BUGS = (
    "echo $LOOPCTL_CHECK >> ~/runs; "
    """! grep -Hn '^BUG' *.src | sed -E 's/:([0-9]+):/:\\1:1: error: /' | grep ."""
)
POLICY = f"[checks.tests]\nrun = '''{FIND_BUGS}'''\n"
WITH_PATHS = POLICY + 'paths = ["*.src"]\n'

GOOD, BUG_A, BUG_B, BUG_C = (
    {"app.src": text} for text in ("ok\n", "BUG a\n", "BUG b\n", "BUG c\n")
)


def bug_a(attempt):
    """The same failure on another line."""
    return {"app.src": "\n" * attempt + "BUG a\n"}


@dataclass
class Reply:
    output: dict
    checks_run: list

    @property
    def blocked(self):
        return self.output.get("decision") == "block"

    @property
    def reason(self):
        return self.output.get("reason", "")

    @property
    def told(self):
        return self.output.get("systemMessage", "")

    @property
    def context(self):
        return self.output.get("hookSpecificOutput", {}).get("additionalContext", "")


class Session:
    expects_a_bug = False

    def __init__(self, box, id="one", pid=None):
        self.box, self.id, self.cwd = box, id, box.repo
        self.env = {"CLAUDE_PID": str(pid or os.getpid()), "CLAUDECODE": "1"}
        self.transcript = box.home / f"{id}.jsonl"

    def event(self, name, **fields):
        common = {
            "session_id": self.id,
            "transcript_path": str(self.transcript),
            "cwd": str(self.cwd),
        }
        return json.dumps(common | {"hook_event_name": name} | fields)

    def send(self, name, **fields):
        runs = self.box.home / "runs"
        runs.write_text("")
        with mock.patch.dict(os.environ, self.box.env | self.env, clear=True):
            output = dispatch.respond(json.loads(self.event(name, **fields)), [])
        forget_like_a_process()
        assert self.expects_a_bug or "loopctl broke" not in str(output), output
        return Reply(output, runs.read_text().split())

    def stop_event(self):
        """For a real hook process, which would wait for a record that had not caught up."""
        self.used("Edit")
        self.record("assistant", "Done.")
        return self.event("Stop", last_assistant_message="Done.")

    def spawn_stop(self):
        """A real hook process, which is left running."""
        event = self.box.home / f"event-{os.urandom(4).hex()}"
        event.write_text(self.stop_event())
        with event.open() as stdin:
            return self.box.start("loopctl-hook", env=self.env, stdin=stdin.fileno())

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text="Make the change."):
        reply = self.send("UserPromptSubmit", prompt=text)
        self.record("user", text)
        return reply

    def stop(self, edits=None, say="Done.", **fields):
        self.box.write(edits or {})
        return self.send("Stop", last_assistant_message=say, **fields)

    def turn(self, edits=None, **fields):
        self.prompt()
        return self.stop(edits, **fields)

    def give_up(self, edits=None):
        """A turn that is blocked once and then handed back."""
        assert self.turn(edits).blocked
        return self.stop(say="NEEDS INPUT: help?")

    def clear(self):
        """Returns the new session's start."""
        self.id += "+"
        self.transcript = self.box.home / f"{self.id}.jsonl"
        return self.start("clear")

    def record(self, role, content, **fields):
        fields |= {"timestamp": datetime.now(UTC).isoformat()}
        with self.transcript.open("a") as file:
            print(json.dumps({"type": role, "message": {"content": content}} | fields), file=file)

    def used(self, tool, *, error=False, **arguments):
        id = os.urandom(4).hex()
        self.record("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": arguments}])
        self.record("user", [{"type": "tool_result", "tool_use_id": id, "is_error": error}])

    def shell(self, command, env=None):
        """The agent runs a command, and the host records it."""
        done = self.box.run("sh", "-c", command, env=self.env | (env or {}))
        self.used("Bash", command=command, error=bool(done.code))
        return done

    def finish(self, say="Done."):
        """A stop that the record has caught up with."""
        self.record("assistant", say)
        return self.stop(say=say)

    def ask(self, question, *arguments, **options):
        """Calls a function of `loopctl.actions.status`, or another that takes the project."""
        with mock.patch.dict(os.environ, self.box.env, clear=True):
            opened = project.Project(project.find(str(self.cwd)), hosts.wiring)
            return question(opened, *arguments, **options)

    @property
    def status(self):
        return self.ask(standing.status, by_agent=False)

    @property
    def verdict(self):
        return self.status.report.verdict


def gated(box, policy=POLICY, files=GOOD):
    """A session in a repository that has committed this policy."""
    box.commit_quickly({"loopctl.toml": policy, "README.md": "Hello.\n", **files})
    session = Session(box)
    session.start()
    return session


def dead_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid
