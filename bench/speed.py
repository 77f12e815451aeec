"""What the gate costs, beside the floor and its peers. Whole processes, interleaved."""

import argparse
import itertools
import os
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench import rig
from bench.session import Project, focus, session
from loopctl.testing import Sandbox

TRUE = '[checks.t]\nrun = "true"\n'
serial = itertools.count()


def idle(box: Sandbox, gate: str) -> float:
    rig.send(box, gate, "UserPromptSubmit")
    return rig.send(box, gate, "Stop").seconds


def after_edit(box: Sandbox, gate: str, files: int = 1) -> float:
    rig.send(box, gate, "UserPromptSubmit")
    box.write({f"src/{n // 100}/m{n}.py": f"x = {next(serial)}  # edited\n" for n in range(files)})
    return rig.send(box, gate, "Stop").seconds


def overhead(rounds: int, peers: list[str]) -> None:
    for files in (100, 50_000):
        with rig.repository(files) as box:
            box.write(rig.peer_files("true"))
            rig.install(box, TRUE)
            gates = ["loopctl", *peers]
            cases = {
                "floor": partial(rig.floor, box),
                "prompt, loopctl": lambda box=box: (
                    rig.send(box, "loopctl", "UserPromptSubmit").seconds
                ),
                **{f"idle stop, {gate}": partial(idle, box, gate) for gate in gates},
                "status --line": lambda box=box: rig.timed(box, "loopctl", "status", "--line")[0],
            }
            report(f"{files:,} files, clean", rig.interleaved(cases, rounds))
            cases = {"floor": cases["floor"]}
            cases |= {f"stop after one edit, {g}": partial(after_edit, box, g) for g in gates}
            report(f"{files:,} files, one edited", rig.interleaved(cases, rounds))


def report(title: str, medians: dict[str, float]) -> None:
    print(f"\n{title}")
    for name, seconds in medians.items():
        print(f"  {name:34} {seconds * 1000:7.0f} ms  {seconds / medians['floor']:5.2f} x floor")


def limits(rounds: int) -> None:
    print("\nLarge input")
    with rig.repository(100) as box:
        noise = "yes 'all is well here' | head -c 250000000"
        rig.install(
            box, f'[checks.t]\nrun = """{noise}; echo; echo a.c:1:1: error: x; {noise}; false"""'
        )
        rig.send(box, "loopctl", "UserPromptSubmit")
        box.write({"a.c": ""})
        # A child's peak starts from its parent's, so the parent must be small.
        peak = (
            "import os; print(os.wait4(os.spawnlp(os.P_NOWAIT, 'loopctl-hook', 'x'), "
            "0)[2].ru_maxrss)"
        )
        seconds, done = rig.timed(
            box, sys.executable, "-S", "-c", peak, stdin=rig.event(box, "Stop")
        )
        assert "a.c:1" in done.out, done
        megabytes = int(done.out.split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"  a check that prints 500 MB: peak {megabytes:.0f} MB, {seconds:.1f} s")
    with rig.repository(100) as box:
        rig.install(box, TRUE)
        without = rig.interleaved({"": partial(after_edit, box, "loopctl")}, rounds)[""]
        box.write({"huge": os.urandom(2**20) * 500})

        def with_huge() -> float:
            rig.send(box, "loopctl", "UserPromptSubmit")
            with (box.repo / "huge").open("ab") as file:
                file.write(b"more")
            box.write({"src/0/m0.py": f"x = {next(serial)}\n"})
            return rig.send(box, "loopctl", "Stop").seconds

        added = rig.interleaved({"": with_huge}, rounds)[""] - without
        print(f"  a 500 MB untracked file that keeps changing: {added * 1000:+.0f} ms a stop")


def scaling(rounds: int) -> None:
    print("\nTen times the input")
    for name, size in {"files": 5000, "diff": 100, "failures": 100, "history": 20}.items():
        with ExitStack() as stack:
            cases = {}
            for n in (size, 10 * size):
                box = stack.enter_context(rig.repository(n if name == "files" else 1000))
                red = f"seq {n} | sed 's/.*/a.c:&:1: error: bad &/'; false"
                rig.install(box, f'[checks.t]\nrun = "{red}"' if name == "failures" else TRUE)
                for _ in range(n if name == "history" else 0):
                    after_edit(box, "loopctl")
                cases[str(n)] = partial(after_edit, box, "loopctl", n if name == "diff" else 1)
            small, large = rig.interleaved(cases, rounds).values()
        print(
            f"  {name:9} {size:>5} to {10 * size:<6} "
            f"{small * 1000:5.0f} ms to {large * 1000:5.0f} ms  {large / small:.2f} x"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=["overhead", "limits", "scaling", "focus", "session"]
    )
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--peers", nargs="*", default=rig.installed_peers())
    parser.add_argument("--project", type=Path, help="a pytest project, for focus and session")
    parser.add_argument(
        "--bug", nargs=3, metavar=("FILE", "OLD", "NEW"), help="an edit that fails a test"
    )
    given = parser.parse_args()
    if bool(given.project) != bool(given.bug):
        parser.error("--project and --bug go together")
    project = Project(given.project, *given.bug) if given.project else None
    parts = {"overhead": partial(overhead, given.rounds, given.peers)}
    parts |= {part.__name__: partial(part, given.rounds) for part in (limits, scaling)}
    parts |= {"focus": partial(focus, project), "session": partial(session, project, given.peers)}
    if unknown := set(given.parts) - parts.keys():
        parser.error(f"unknown part {unknown.pop()}; choose from {', '.join(parts)}")
    for name in given.parts:
        parts[name]()


if __name__ == "__main__":
    main()
