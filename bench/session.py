"""The gate on a test suite: a first red, a failed fix, and a whole session beside the peers."""

import statistics
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from bench import rig
from loopctl.testing import Sandbox

RUN = "python -m pytest -q"
POLICY = f'[checks.t]\nrun = "{RUN}"\nfocus = "{RUN} {{ids}}"\npaths = ["**", "!*.md"]\n'

# Q a question, D a doc edit, C a sound code edit, F a bug, two failed fixes and the fix.
TURNS = "QCQDFQCQDQFCQDQCFQDC"
SELF_CHECKING = "loopctl, after the agent's own check"


class Project(NamedTuple):
    path: Path | None
    source: str
    old: str
    new: str


def prepare(box: Sandbox, project: Project | None, seconds: float) -> Project:
    """Without a real project, 100 tests that only sleep for `seconds` in all stand in."""
    box.env["PYTHONPATH"] = "src"
    if project and project.path:
        box.copy(project.path)
    else:
        slow = f"def test_slow(n):\n    time.sleep({seconds / 100})\n"
        tests = f"import app, pytest, time\n@pytest.mark.parametrize('n', range(100))\n{slow}"
        box.write(
            {
                "app.py": "ONE = 1\n",
                "test_app.py": f"{tests}def test_one():\n    assert app.ONE == 1\n",
            }
        )
        box.write({".gitignore": "__pycache__\n"})
    box.write(rig.peer_files(RUN))
    rig.install(box, POLICY)
    return project or Project(None, "app.py", "ONE = 1", "ONE = 2")


def edit(box: Sandbox, project: Project, *, broken: bool) -> None:
    """Each edit also makes the file longer, so that Python's bytecode cannot miss it."""
    old, new = (project.old, project.new) if broken else (project.new, project.old)
    box.write({project.source: box.read(project.source).replace(old, new) + "# edited\n"})


def focus(project: Project | None) -> None:
    with rig.repository() as box:
        project = prepare(box, project, seconds=20)
        rig.send(box, "loopctl", "UserPromptSubmit")
        reds = []
        for _ in range(4):
            edit(box, project, broken=True)
            reds.append(rig.send(box, "loopctl", "Stop"))
        assert all(reply.blocked for reply in reds)
        edit(box, project, broken=False)
        assert not rig.send(box, "loopctl", "Stop").blocked

        rig.send(box, "loopctl", "UserPromptSubmit")
        edit(box, project, broken=False)
        green = rig.send(box, "loopctl", "Stop").seconds
        suite = box.loopctl("status", "--json").json["checks"][0]["seconds"]
    print(f"\nA suite of {suite:.1f} s")
    for name, seconds in {
        "the first red": reds[0].seconds,
        "a fix that still fails": statistics.median(reply.seconds for reply in reds[1:]),
        "a green stop, less the suite": green - suite,
    }.items():
        print(f"  {name:30} {seconds:6.2f} s  {seconds / suite:.3f} x")


def session(project: Project | None, peers: list[str]) -> None:
    """Only the hooks are timed: an agent that runs the checks does so under any gate."""
    with ExitStack() as stack:
        boxes = {
            g: stack.enter_context(rig.repository()) for g in ("loopctl", SELF_CHECKING, *peers)
        }
        for box in boxes.values():
            ready = prepare(box, project, seconds=2)
        boxes[SELF_CHECKING].env["CLAUDECODE"] = "1"
        rig.record(boxes[SELF_CHECKING], "system", "")
        replies = {gate: [send(box, gate, "SessionStart")] for gate, box in boxes.items()}
        for kind in TURNS:
            for gate, box in boxes.items():
                replies[gate] += play(box, gate, ready, kind)
                box.commit()
    print(f"\n{len(TURNS)} turns, with a commit after each")
    totals = {gate: sum(reply.seconds for reply in got) for gate, got in replies.items()}
    fastest = min(totals[peer] for peer in peers)
    for gate, got in replies.items():
        blocks, sent = sum(reply.blocked for reply in got), sum(reply.sent for reply in got)
        print(
            f"  {gate:38} {totals[gate]:6.1f} s  {blocks} blocks  {sent:7,} bytes  "
            f"{totals[gate] / fastest:.2f} x the fastest peer"
        )


def send(box: Sandbox, gate: str, event: str, *, edited: bool = False) -> rig.Reply:
    if gate != SELF_CHECKING:
        return rig.send(box, gate, event)
    if edited:
        rig.agent_runs(box, "loopctl check")
    if event == "Stop":
        rig.record(box, "assistant", "Done.")
    reply = rig.send(box, "loopctl", event)
    if event == "UserPromptSubmit":
        rig.record(box, "user", "Go on.")
    return reply


def play(box: Sandbox, gate: str, project: Project, kind: str) -> Iterator[rig.Reply]:
    yield send(box, gate, "UserPromptSubmit")
    if kind == "D":
        with (box.repo / "README.md").open("a") as readme:
            readme.write("More.\n")
    for _ in range(3 if kind == "F" else 0):
        edit(box, project, broken=True)
        yield send(box, gate, "Stop", edited=True)
    if kind in "CF":
        edit(box, project, broken=False)
    yield send(box, gate, "Stop", edited=kind != "Q")
