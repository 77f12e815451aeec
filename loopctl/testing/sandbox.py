"""A scratch repository and HOME, in which the real client talks to the scripted model."""

import importlib.util
import json
import os
import pty
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import SkipTest

from loopctl.system.processes import end_group
from loopctl.testing import clients
from loopctl.testing.model import ScriptedModel
from loopctl.testing.replies import ScriptStep


def client_binary() -> Path:
    """The client in the `claude-agent-sdk` wheel, never the user's own."""
    spec = importlib.util.find_spec("claude_agent_sdk")
    if not spec or not spec.origin:
        raise RuntimeError("The real client is missing. Install loopctl with its `testing` extra.")
    return Path(spec.origin).parent / "_bundled" / "claude"


@dataclass(frozen=True)
class Run:
    """A finished process."""

    code: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        return json.loads(self.out)


@dataclass(frozen=True)
class Exchange:
    """One prompt to the real client, and all that came of it."""

    code: int
    events: list[dict[str, Any]]

    def answers(self, event: str) -> list[dict[str, Any]]:
        """What the hooks printed for each event of this name."""
        fired = [e for e in self.events if e.get("subtype") == "hook_response"]
        return [json.loads(e["stdout"]) for e in fired if e["hook_event"] == event and e["stdout"]]

    @property
    def blocks(self) -> list[str]:
        """The reason for each block, as the agent was given it."""
        return [a["reason"] for a in self.answers("Stop") if a.get("decision") == "block"]

    @property
    def told(self) -> str:
        """What the hooks said to the person."""
        events = ("SessionStart", "UserPromptSubmit", "ConfigChange", "Stop")
        said = (answer.get("systemMessage") for event in events for answer in self.answers(event))
        return "\n".join(filter(None, said))

    @property
    def overridden(self) -> bool:
        """Whether the host's own block cap ended the turn."""
        return any(event.get("key") == "stop-hook-block-cap" for event in self.events)


class Sandbox:
    """Every process gets only `env`: a temporary HOME, a dummy key and a loopback base URL."""

    def __init__(self, directory: Path) -> None:
        directory = directory.resolve()
        self.repo, self.home, self.bin = (directory / name for name in ("repo", "home", "bin"))
        for path in (self.repo, self.home / ".claude", self.bin, directory / "tmp"):
            path.mkdir(parents=True)
        (self.bin / "claude").symlink_to(client_binary())
        self.model = ScriptedModel()
        self.env = {
            "PATH": os.pathsep.join(
                [str(self.bin), str(Path(sys.executable).parent), os.environ["PATH"]]
            ),
            "HOME": str(self.home),
            "TMPDIR": str(directory / "tmp"),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        (self.home / ".gitconfig").write_text("[user]\nname = Developer\nemail = dev@example.com\n")
        self.create_repository()

    def create_repository(self) -> None:
        self.git("init", "-qb", "main", "--template=")

    def close(self) -> None:
        self.model.close()

    def write(self, files: Mapping[str, str | bytes | None]) -> None:
        """Writes files in the repository. None deletes one."""
        for name, content in files.items():
            path = self.repo / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name: str) -> str:
        return (self.repo / name).read_text(encoding="utf-8")

    def copy(self, project: Path | str) -> None:
        """Commits a copy of a project's files."""
        unwanted = shutil.ignore_patterns(".git", ".venv", "node_modules", "__pycache__")
        shutil.copytree(project, self.repo, ignore=unwanted, symlinks=True, dirs_exist_ok=True)
        self.commit()

    def commit(
        self, files: Mapping[str, str | bytes | None] | None = None, message: str = "Change"
    ) -> None:
        self.write(files or {})
        self.git("add", "-A")
        self.git("-c", "maintenance.auto=false", "commit", "-q", "--allow-empty", "-m", message)

    def git(self, *args: str) -> str:
        done = self.run("git", *args)
        if done.code:
            raise RuntimeError(f"git {' '.join(args)}: {done.err}")
        return done.out.strip()

    def start(
        self,
        *argv: str,
        cwd: str | Path = ".",
        env: Mapping[str, str] | None = None,
        stdin: int = subprocess.PIPE,
    ) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            argv,
            cwd=self.repo / cwd,
            env={**self.env, **(env or {})},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )

    def run(
        self,
        *argv: str,
        stdin: str = "",
        cwd: str | Path = ".",
        env: Mapping[str, str] | None = None,
    ) -> Run:
        return _finish(self.start(*argv, cwd=cwd, env=env), stdin)

    def loopctl(self, *args: str, **options: Any) -> Run:
        return self.run("loopctl", *args, **options)

    def person(self, *args: str, **options: Any) -> Run:
        """Runs loopctl in the scratch repository from a terminal, as a person would."""
        keyboard, terminal = pty.openpty()
        try:
            return _finish(self.start("loopctl", *args, stdin=terminal, **options), None)
        finally:
            os.close(keyboard)
            os.close(terminal)

    def turn(
        self, prompt: str, *steps: ScriptStep, args: tuple[str, ...] = (), **options: Any
    ) -> Exchange:
        """Sends one prompt to the real client, whose model then takes these steps."""
        if steps:
            self.model.writer.script(*steps)
        output = ("--output-format", "stream-json", "--verbose", "--include-hook-events")
        allowed = ("--permission-mode", "acceptEdits", "--allowedTools", "Bash")
        done = self.run("claude", "-p", *output, *allowed, *args, stdin=prompt, **options)
        return Exchange(done.code, [json.loads(line) for line in done.out.split("\n") if line])

    def use(self, host: str) -> tuple[str, ...]:
        """Puts codex, gemini or copilot on PATH, and gives its command for one headless turn.

        It skips the test unless the client is in a folder named by LOOPCTL_TEST_CLIENTS.
        """
        if not clients.find(host):
            raise SkipTest(f"{host} is in no folder named by {clients.FOLDERS}")
        setup = clients.SETUPS[host](str(self.repo), self.model.url)
        if not (self.bin / host).exists():
            for program in filter(None, map(clients.find, (host, "node"))):
                (self.bin / program.name).unlink(missing_ok=True)
                (self.bin / program.name).symlink_to(program)
            self.write({str(self.home / name): text for name, text in setup.files.items()})
            self.env |= setup.env
        return (host, *setup.arguments)

    def turn_on(self, host: str, prompt: str, *steps: ScriptStep, **options: Any) -> Run:
        """As `turn`, in a new conversation with another host's client."""
        if steps:
            self.model.writer.script(*steps)
        return self.run(*self.use(host), stdin=prompt, **options)

    @property
    def verdict(self) -> str:
        return str(self.loopctl("status", "--json").json["verdict"])


def _finish(process: "subprocess.Popen[str]", stdin: str | None) -> Run:
    try:
        out, err = process.communicate(stdin, timeout=180)
    except subprocess.TimeoutExpired:
        end_group(process)
        raise
    return Run(process.returncode, out, err)
