"""Fires the installed commands at a failure in a scratch repository, as the host would."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from string import Template

from loopctl.core.events import BLOCKED, Answer
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import project as projects
from loopctl.hosts import entries, install
from loopctl.hosts.entries import Json
from loopctl.hosts.host import Host, Occasion
from loopctl.hosts.notes import Note, Source, fault, ok
from loopctl.system.children import contained
from loopctl.workspace import repo as repos

TIMEOUT = 60

_BREAKAGE = "loopctl-doctor-broke-this"


def fire(host: Host, source: Source, start: str, env: dict[str, str]) -> Note:
    """The commands run in `start`, where their paths hold. Only the events name the scratch."""
    env = env | source.variables
    hooks = {host.events.get(name): (name, hook) for name, hook in entries.ours(source.content)}
    with (
        tempfile.TemporaryDirectory(prefix="loopctl-doctor-", ignore_cleanup_errors=True) as path,
        contained() as mark,
    ):
        scratch = repos.create(os.path.realpath(path))
        Path(path, POLICY_FILE).write_text(f'[checks.drill]\nrun = "test ! -e {_BREAKAGE}"\n')
        projects.set_trust(scratch, True)

        def send(occasion: Occasion, **fields: object) -> subprocess.CompletedProcess[str]:
            name, hook = hooks[occasion]
            event = {"hook_event_name": name, "session_id": "doctor", "cwd": scratch.root}
            return subprocess.run(
                _argv(hook, env),
                input=json.dumps(event | fields),
                cwd=start,
                env=env | mark,
                capture_output=True,
                errors="replace",
                timeout=min(host.timeout(hook), TIMEOUT),
                start_new_session=True,
            )

        try:
            send("prompt", prompt="Break the check.")
            Path(path, _BREAKAGE).touch()
            return _judge(host, source, send("stop", last_assistant_message="Done."), env)
        except subprocess.TimeoutExpired as late:
            cause = f"gave no answer in {late.timeout:g} s, or left a child holding its output"
            return _failed(source, cause)
        except (OSError, ValueError) as error:
            return _failed(source, f"could not be started ({error})")


def _argv(hook: Json, env: dict[str, str]) -> list[str]:
    if "args" not in hook:
        return ["/bin/sh", "-c", entries.command(hook)]
    words = (entries.command(hook), *hook["args"])
    return [Template(str(word)).safe_substitute(env) for word in words]


def _judge(
    host: Host, source: Source, done: subprocess.CompletedProcess[str], env: dict[str, str]
) -> Note:
    answer, asides = {}, host.asides(Answer(notice="any"))
    with suppress(ValueError, TypeError):
        answer = dict(json.loads(done.stdout.rstrip().split("\n")[-1] if asides else done.stdout))
    if answer.get("decision") == "block" and BLOCKED in str(answer.get("reason")):
        return ok(f"The hook in {source.name} blocked a scratch failure.")
    if BLOCKED in done.stdout and not answer:
        return _failed(source, f"prints other text beside its answer, so {host.title} drops it")
    is_on_path = shutil.which(entries.PROGRAM, path=env.get("PATH"))
    if done.returncode == 127 or not (done.returncode or done.stdout or is_on_path):
        personal = install.command(host, "local" if "local" in host.files else "user")
        return fault(
            f"The hook in {source.name} cannot find {entries.PROGRAM}, so it does nothing.",
            "Install loopctl on PATH (`pipx install` a clone or git URL, not PyPI), "
            f"or run `{personal}`, which records the program's full path.",
        )
    said = answer.get("systemMessage") or done.stderr.strip()[-300:] or done.stdout or "no output"
    return _failed(source, f"let a scratch failure through (exit {done.returncode}: {said})")


def _failed(source: Source, cause: str) -> Note:
    remedy = f"Correct its command, or remove the entry. {source.reinstall}"
    return fault(f"The hook in {source.name} {cause}.", remedy)
