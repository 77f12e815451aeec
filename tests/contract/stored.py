"""What a user of a release has on disk: hook entries, waivers and a ledger."""

import base64
import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

RELEASES = FIRST, LATEST = [Path(__file__).parent / version for version in ("0.1.0", "0.2.0")]
HOOKS = (FIRST / "hooks.json").read_text()
AGENT = {"CLAUDECODE": "1"}

# Prints a runner's captured output under that runner's name, which a waiver asks for.
_REPLAY = """#!/bin/sh
case $SAMPLE in *.xml) exec >"$LOOPCTL_CHECK.xml" ;; esac
sed "s#/repo#$PWD#g" "$SAMPLE"
exit 1
"""
_RUNNERS = {
    "cargo": "cargo test --no-fail-fast",
    "go": "go test ./...",
    "go-failfast": "go test -failfast ./...",
    "node": "node --test",
    "ruff": "ruff check .",
    "unittest": "python3 -m unittest",
    "unittest-f": "python3 -m unittest -f",
}


def released(path):
    return json.loads(path.read_text(encoding="utf-8"))


def send(box, event, *, user=False, **fields):
    """Runs the first release's hook entry for one event, and returns its answer."""
    command = json.loads(HOOKS)["hooks"][event][0]["hooks"][0]["command"]
    if user:  # as `init --scope user` wrote it
        command = command.replace(" || ", " --user || ")
    common = {"session_id": "one", "transcript_path": str(box.home / "one.jsonl")}
    stdin = json.dumps(common | {"cwd": str(box.repo), "hook_event_name": event} | fields)
    done = box.run("sh", "-c", command, stdin=stdin, env=AGENT)
    assert done.code == 0, done.err
    return done.json if done.out.strip() else {}


def stop(box, edits):
    box.write(edits)
    return send(box, "Stop", last_assistant_message="Done.")


def samples():
    """The readers' captured outputs, and ours with awkward titles."""
    [outputs] = FIRST.parents[1].glob("**/readers/outputs")
    found = {f"{path.parent.name}-series": path for path in outputs.glob("series/*/a.txt")}
    files = (*outputs.glob("styles/*"), *FIRST.glob("samples/*"))
    return found | {path.stem.replace(".", "_"): path for path in files}


def check_samples(box, waivers):
    """The report of one `loopctl check`, with a check for each sample named in `waivers`."""
    paths, policy = samples(), ""
    for name, ids in waivers.items():
        tool = name.split("-")[0]
        command = _RUNNERS.get(name) or _RUNNERS.get(tool, tool)
        program = box.home / "replay" / command.split()[0]
        program.parent.mkdir(exist_ok=True)
        program.write_text(_REPLAY)
        program.chmod(0o755)
        env = f'SAMPLE = "{paths[name]}", PATH = "{program.parent}:{box.env["PATH"]}"'
        policy += f'[checks.{name}]\nrun = "{command}"\nenv = {{ {env} }}\n'
        policy += f"known_failures = {json.dumps(ids, ensure_ascii=False)}\n"
        if paths[name].suffix == ".xml":
            policy += f'junit = "{name}.xml"\n'
    box.commit({"loopctl.toml": policy, ".gitignore": "*.xml\n"})
    return box.loopctl("check", "--base", "HEAD", "--all", "--format", "json").json


def unpack_ledger(box, release):
    """Lays out the release's repository, working files, ledger and object store."""
    clone, git = released(release / "clone.json"), box.repo / ".git"
    box.write({f".git/{path}": base64.b64decode(data) for path, data in clone["git"].items()})
    box.git("read-tree", "HEAD")
    box.write(clone["files"])
    dump = (release / "ledger.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(git / "loopctl/ledger.sqlite")) as db:
        db.executescript(
            "PRAGMA synchronous = OFF;" + dump.replace("/SANDBOX", str(box.repo.parent))
        )
        with db:  # or the open turn would have expired since it was recorded
            db.execute("UPDATE sessions SET json = json_set(json, '$.active', ?)", (time.time(),))
    return clone


def status(box):
    """What `status` says, less its wording and its tree ids."""
    done = box.loopctl("status", "--json")
    kept = ("verdict", "paused", "policy_pending", "goals", "changed", "blocks", "failed_fixes")
    return {key: done.json[key] for key in kept} | {
        "exit": done.code,
        "failures": [[each["check"], each["path"]] for each in done.json["failures"]],
        "waived": {each["check"]: len(each["waived"]) for each in done.json["checks"]},
    }
