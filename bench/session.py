"""The gate on a test suite: one failed fix, and a whole session beside the peers."""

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
        replies = []
        for _ in range(4):
            edit(box, project, broken=True)
            replies.append(rig.send(box, "loopctl", "Stop"))
        assert all(reply.blocked for reply in replies)
        suite = rig.timed(box, "sh", "-c", RUN)[0]
    block = statistics.median(reply.seconds for reply in replies[1:])
    print(
        f"\nA fix that still fails: suite {suite:.1f} s, block {block:.2f} s, {block / suite:.3f} x"
    )


def session(project: Project | None) -> None:
    for commit_every in (5, 1):
        with ExitStack() as stack:
            gates = ["loopctl", *rig.installed_peers()]
            boxes = {gate: stack.enter_context(rig.repository()) for gate in gates}
            for box in boxes.values():
                ready = prepare(box, project, seconds=2)
            replies = {gate: [rig.send(box, gate, "SessionStart")] for gate, box in boxes.items()}
            for number, kind in enumerate(TURNS, start=1):
                for gate, box in boxes.items():
                    replies[gate] += play(box, gate, ready, kind)
                    if number % commit_every == 0:
                        box.commit()
        print(f"\n{len(TURNS)} turns, with a commit after every {commit_every}")
        totals = {gate: sum(reply.seconds for reply in got) for gate, got in replies.items()}
        for gate, got in replies.items():
            blocks, sent = sum(reply.blocked for reply in got), sum(reply.sent for reply in got)
            ratio = totals["loopctl"] / totals[gate]
            print(
                f"  {gate:9} {totals[gate]:6.1f} s  {blocks} blocks  {sent:7,} bytes  "
                f"loopctl takes {ratio:.2f} x"
            )


def play(box: Sandbox, gate: str, project: Project, kind: str) -> Iterator[rig.Reply]:
    yield rig.send(box, gate, "UserPromptSubmit")
    if kind == "D":
        with (box.repo / "README.md").open("a") as readme:
            readme.write("More.\n")
    for _ in range(3 if kind == "F" else 0):
        edit(box, project, broken=True)
        yield rig.send(box, gate, "Stop")
    if kind in "CF":
        edit(box, project, broken=False)
    yield rig.send(box, gate, "Stop")
