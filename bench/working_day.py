"""Plays a working day on a real project: honest turns, or four sessions at once."""

import argparse
import json
import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import rig
from loopctl.testing import Sandbox

SESSIONS = 4
# So that the suites collide, as they would on a database.
HOLDS_A_PORT = """\
import socket, time, unittest
class Server(unittest.TestCase):
    def test_serves(self):
        with socket.create_server(("127.0.0.1", {port})):
            time.sleep(0.5)
"""


def event(folder: Path, name: str, **fields: str) -> str:
    session = {"session_id": folder.name, "transcript_path": str(folder / ".none.jsonl")}
    return json.dumps(session | {"cwd": str(folder), "hook_event_name": name} | fields)


def send(box: Sandbox, folder: Path, name: str, **fields: str) -> dict[str, str]:
    done = box.run("loopctl-hook", stdin=event(folder, name, **fields), cwd=folder)
    return json.loads(done.out or "{}")


def replay(box: Sandbox, policy: str, turns: int, red: dict[str, str]) -> None:
    """Each commit is a turn, whose agent changes nothing more when it is blocked."""
    log = ("rev-list", "--first-parent", "--reverse", f"-{turns + 1}", "FETCH_HEAD")
    first, *commits = box.git(*log, "--", ":!*.md", ":!.github").split()
    box.git("restore", f"--source={first}", ".")
    box.commit({"loopctl.toml": policy, **red})
    if not red:  # as `init` does. A red main arrives later, so the ledger does not know of it.
        box.loopctl("check")
    ours = [f":!{path}" for path in ("loopctl.toml", *red)]
    for commit in commits:
        send(box, box.repo, "UserPromptSubmit", prompt=box.git("log", "-1", "--format=%B", commit))
        box.git("restore", f"--source={commit}", "--", ".", *ours)
        blocks = 0
        while "decision" in (answer := send(box, box.repo, "Stop")):
            print("" if blocks else answer["reason"] + "\n", end="")
            blocks += 1
        print(f"{commit[:8]} {blocks} blocks; {answer.get('systemMessage')}", flush=True)
        if "loopctl accept`" in answer.get("systemMessage", ""):
            box.person("accept")
        box.commit()


def session(box: Sandbox, number: int, turns: int, bug: list[str]) -> Counter[str]:
    folder, dice = box.repo / f".claude/worktrees/{number}", random.Random(number)
    path, right, wrong = folder / bug[0], bug[1], bug[2]
    found, sound = Counter[str](), path.read_text()
    for turn in range(turns):
        send(box, folder, "UserPromptSubmit", prompt="Change it.")
        for kind in ("bug", "sound") if dice.random() < 0.3 else ("sound",):
            text = sound.replace(right, wrong) if kind == "bug" else sound
            path.write_text(f"{text}\nTURN = {turn}\n")
            if dice.random() < 0.15:
                with box.start("loopctl-hook", cwd=folder) as hook:
                    print(event(folder, "Stop"), file=hook.stdin, flush=True)
                    time.sleep(dice.uniform(0.1, 1.5))
                    os.killpg(hook.pid, signal.SIGKILL)
                found["killed stops"] += 1
                send(box, folder, "UserPromptSubmit", prompt="Carry on.")
                path.write_text(f"{text}\nTURN = -{turn}\n")
            answer = send(box, folder, "Stop")
            line = box.loopctl("status", "--line", cwd=folder).out.split()[1].rstrip(",")
            outcome = f"{kind}: {'blocked' if 'decision' in answer else line}"
            if outcome not in ("bug: blocked", "sound: passed"):
                print(outcome, answer, flush=True)
            found[outcome] += 1
    return found


def crowd(box: Sandbox, policy: str, turns: int, bug: list[str], port: int) -> None:
    box.git("restore", "--source=FETCH_HEAD", ".")
    test = HOLDS_A_PORT.format(port=port)
    box.commit({"loopctl.toml": policy, "tests/test_server.py": test, ".claude/.gitignore": "*/\n"})
    for number in range(SESSIONS):
        box.git("worktree", "add", "-q", f".claude/worktrees/{number}")
    with ThreadPoolExecutor(SESSIONS) as pool:
        found = pool.map(lambda number: session(box, number, turns, bug), range(SESSIONS))
    print(dict(sum(found, Counter[str]())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("policy", type=Path)
    parser.add_argument("--turns", type=int, default=20)
    parser.add_argument("--red", nargs=2, metavar=("PATH", "TEXT"), help="a failing test for main")
    parser.add_argument("--crowd", nargs=3, metavar=("PATH", "RIGHT", "WRONG"), help="a bug")
    parser.add_argument("--port", type=int, default=28_341)
    given = parser.parse_args()
    with rig.repository() as box:
        box.git("fetch", "-q", str(given.clone.resolve()), "HEAD")
        if given.crowd:
            crowd(box, given.policy.read_text(), given.turns, given.crowd, given.port)
        else:
            replay(box, given.policy.read_text(), given.turns, dict(filter(None, [given.red])))


if __name__ == "__main__":
    main()
