"""Scratch repositories, each wired to one gate, and the clock that times their hooks."""

import json
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from loopctl.hosts import entries
from loopctl.testing import Run, Sandbox

FLOOR = "import json, sqlite3, subprocess; subprocess.run(['git', 'status'], capture_output=True)"
CHANGED = "git ls-files --modified --others --exclude-standard"

# Each peer as a Stop hook that blocks on failure, and skips prose where it can be told to.
PEERS = {
    "shell": 'test -z "$(git status --porcelain)" || sh check.sh >&2 || exit 2',
    "prek": f'f=$({CHANGED}); test -z "$f" || prek run --files $f >&2 || exit 2',
    "lefthook": "lefthook run stop --no-auto-install >&2 || exit 2",
    "dunnit": "dunnit verify --quiet >&2 || exit 2",
}


@dataclass(frozen=True)
class Reply:
    seconds: float
    blocked: bool = False
    sent: int = 0  # bytes that reach the model


def peer_files(check: str) -> dict[str, str]:
    prek = {"id": "t", "name": "t", "entry": check, "language": "system", "pass_filenames": False}
    lefthook = {"run": check, "files": CHANGED, "exclude": ["*.md"]}
    documents = {  # JSON is YAML
        ".pre-commit-config.yaml": {
            "repos": [{"repo": "local", "hooks": [prek | {"exclude": r"\.md$"}]}]
        },
        "lefthook.yml": {
            "output": ["failure", "execution_out"],
            "stop": {"commands": {"t": lefthook}},
        },
        "dod.yaml": {"version": 1, "checks": [{"name": "t", "run": check}]},
    }
    return {name: json.dumps(document) for name, document in documents.items()} | {
        "check.sh": check
    }


def installed_peers() -> list[str]:
    beside = str(Path(sys.executable).parent)
    return [name for name in PEERS if name == "shell" or shutil.which(name, path=beside)]


@contextmanager
def repository(files: int = 0) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory() as directory, closing(Sandbox(Path(directory))) as box:
        box.git("config", "gc.auto", "0")
        box.write({f"src/{n // 100}/m{n}.py": f"x = {n}\n" for n in range(files)})
        yield box


def settle(box: Sandbox) -> None:
    """Commits, and waits until git can trust the times in its index."""
    box.commit()
    time.sleep(1.1)
    box.git("status")


def install(box: Sandbox, policy: str) -> None:
    box.commit({"loopctl.toml": policy})
    done = box.loopctl("init")
    assert done.code == 0, done.err
    settle(box)


def timed(box: Sandbox, *argv: str, stdin: str = "") -> tuple[float, Run]:
    started = time.perf_counter()
    done = box.run(*argv, stdin=stdin)
    return time.perf_counter() - started, done


def floor(box: Sandbox) -> float:
    return timed(box, sys.executable, "-c", FLOOR)[0]


def event(box: Sandbox, name: str) -> str:
    fields = {"session_id": "bench", "cwd": str(box.repo), "prompt": "Go on."}
    if (record := box.home / "record.jsonl").exists():
        fields |= {"transcript_path": str(record), "last_assistant_message": "Done."}
    return json.dumps(fields | {"hook_event_name": name})


def record(box: Sandbox, role: str, content: object) -> None:
    """One line of the host's record of the session."""
    line = {
        "type": role,
        "message": {"content": content},
        "timestamp": datetime.now(UTC).isoformat(),
    }
    with (box.home / "record.jsonl").open("a") as file:
        print(json.dumps(line), file=file)


def agent_runs(box: Sandbox, command: str) -> None:
    call = {
        "type": "tool_use",
        "id": str(time.time_ns()),
        "name": "Bash",
        "input": {"command": command},
    }
    record(box, "assistant", [call])
    box.run("sh", "-c", command, env={"CLAUDECODE": "1"})
    record(box, "user", [{"type": "tool_result", "tool_use_id": call["id"]}])


def send(box: Sandbox, gate: str, name: str) -> Reply:
    """One event, through the shell as the host sends it."""
    if gate != "loopctl":
        if name != "Stop":
            return Reply(0)
        seconds, done = timed(box, "sh", "-c", PEERS[gate], stdin=event(box, name))
        return Reply(seconds, done.code == 2, len(done.err.encode()) if done.code == 2 else 0)
    command = dict(entries.ours(json.loads(box.read(".claude/settings.json"))))[name]["command"]
    seconds, done = timed(box, "sh", "-c", command, stdin=event(box, name))
    answer = json.loads(done.out or "{}")
    assert "unverified" not in answer.get("systemMessage", ""), answer
    context = answer.get("hookSpecificOutput", {}).get("additionalContext", "")
    sent = 2 * answer.get("reason", "") + context  # the host shows the model a reason twice
    return Reply(seconds, "decision" in answer, len(sent.encode()))


def interleaved(cases: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median of each case. They take turns, so that all see the same load."""
    samples = [{name: case() for name, case in cases.items()} for _ in range(rounds + 1)][1:]
    return {name: statistics.median(sample[name] for sample in samples) for name in cases}
