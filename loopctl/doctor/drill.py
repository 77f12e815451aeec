"""Fires the installed commands at a failure in a scratch repository, as the host would."""

import json
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from loopctl.core.events import BLOCKED
from loopctl.core.policy import POLICY_FILE
from loopctl.doctor.notes import Note, fault, ok
from loopctl.doctor.sources import Source
from loopctl.gate import project as projects
from loopctl.hosts.claude import settings
from loopctl.system.processes import end_group
from loopctl.workspace import repo as repos

EVENTS = ("UserPromptSubmit", "Stop")
TIMEOUT = 60

_BREAKAGE = "loopctl-doctor-broke-this"


def fire(source: Source, start: str, env: dict[str, str]) -> Note:
    """The commands run in `start`, where their paths hold. Only the events name the scratch."""
    env = env | {"CLAUDE_PROJECT_DIR": start, "CLAUDECODE": "1"}
    env |= {"CLAUDE_PLUGIN_ROOT": source.folder} if source.folder else {}
    with tempfile.TemporaryDirectory(prefix="loopctl-doctor-", ignore_cleanup_errors=True) as path:
        scratch = repos.create(os.path.realpath(path))
        Path(path, POLICY_FILE).write_text(f'[checks.drill]\nrun = "test ! -e {_BREAKAGE}"\n')
        projects.set_trust(scratch, True)

        def send(name: str, **fields: object) -> subprocess.CompletedProcess[str]:
            event = {"hook_event_name": name, "session_id": "doctor", "cwd": scratch.root}
            return _run(source.hook(name) or {}, event | fields, start, env)

        try:
            send("UserPromptSubmit", prompt="Break the check.")
            Path(path, _BREAKAGE).touch()
            return _judge(source, send("Stop", last_assistant_message="Done."), env)
        except subprocess.TimeoutExpired as late:
            cause = f"gave no answer in {late.timeout:g} s, or left a child holding its output"
            return _failed(source, cause)
        except (OSError, ValueError) as error:
            return _failed(source, f"could not be started ({error})")


def _run(
    hook: dict[str, Any], event: dict[str, object], start: str, env: dict[str, str]
) -> subprocess.CompletedProcess[str]:
    argv = ["/bin/sh", "-c", hook["command"]]
    if "args" in hook:  # the form without a shell
        argv = [str(w).replace("${CLAUDE_PROJECT_DIR}", start) for w in (argv[2], *hook["args"])]
    with subprocess.Popen(
        argv,
        cwd=start,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            timeout = min(hook.get("timeout", TIMEOUT), TIMEOUT)
            out, err = process.communicate(json.dumps(event), timeout)
        finally:
            end_group(process)
    return subprocess.CompletedProcess(argv, process.returncode, out, err)


def _judge(source: Source, done: subprocess.CompletedProcess[str], env: dict[str, str]) -> Note:
    answer = {}
    with suppress(ValueError, TypeError):
        answer = dict(json.loads(done.stdout))
    if answer.get("decision") == "block" and BLOCKED in str(answer.get("reason")):
        return ok(f"The hook in {source.name} blocked a scratch failure.")
    if BLOCKED in done.stdout and not answer:
        return _failed(source, "prints other text beside its answer, so Claude Code drops it")
    if done.returncode == 127 or not (done.returncode or done.stdout or _is_found(done.args, env)):
        return fault(
            f"The hook in {source.name} cannot find {settings.PROGRAM}, so it does nothing.",
            "Install loopctl on PATH (`pipx install` a clone or git URL, not PyPI), "
            "or run `loopctl init --scope local`, which records the program's full path.",
        )
    said = answer.get("systemMessage") or done.stderr.strip()[-300:] or done.stdout or "no output"
    return _failed(source, f"let a scratch failure through (exit {done.returncode}: {said})")


def _is_found(argv: list[str], env: dict[str, str]) -> bool:
    """Whether the program that the command looks for is there, if it looks for one."""
    _, looks, rest = argv[-1].partition("if command -v ")
    lookup = ["/bin/sh", "-c", f"command -v {rest.partition(' >/dev/null')[0]}"]
    return not looks or not subprocess.run(lookup, env=env, capture_output=True).returncode


def _failed(source: Source, cause: str) -> Note:
    return fault(f"The hook in {source.name} {cause}.", source.reinstall)
