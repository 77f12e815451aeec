"""What `loopctl stats` adds up: one line of JSON for each thing that happened in the clone.

It lies beside the main worktree's ledger, so that it outlives checkpoints and worktrees.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress

from loopctl.core.decide import Decision
from loopctl.core.evidence import Report
from loopctl.ledger import codec
from loopctl.system import files
from loopctl.system.tuples import NamedTuple
from loopctl.workspace.repo import Repo

MAX_BYTES = 8 * 2**20  # past it, the older half goes


class Happening(NamedTuple):
    time: float = 0.0
    turns: int = 0
    blocks: int = 0
    caught: int = 0
    hand_backs: int = 0
    flags: tuple[str, ...] = ()  # kinds
    findings: int = 0
    caveats: tuple[str, ...] = ()  # kinds
    flaky: tuple[str, ...] = ()  # keys of failures, or names of checks
    spent: dict[str, float] = {}  # noqa: RUF012  # seconds, by check
    saved: dict[str, float] = {}  # noqa: RUF012
    review_costs: tuple[float | None, ...] = ()  # in dollars, for each call; None if unknown


def of_stop(decision: Decision) -> Happening:
    before, report = decision.before, decision.report
    checkout, passed = before.checkout, decision.verdict == "passed"
    known = {*checkout.flagged, *(finding.key for finding in checkout.rounds.findings)}
    flags = report.flags if decision.row == "flags" else ()
    findings = report.findings if decision.row == "findings" else ()
    return Happening(
        blocks=int(decision.action == "block"),
        caught=int(passed and before.session.turn.held),
        hand_backs=int(decision.action == "hand back"),
        flags=tuple(flag.kind for flag in flags if flag.key not in known),
        findings=sum(finding.key not in known for finding in findings),
        caveats=tuple(dict.fromkeys(c.kind for c in report.caveats)) if passed else (),
        review_costs=costs(report),
    )


def costs(report: Report) -> tuple[float | None, ...]:
    return tuple(usage.cost_usd for usage in report.review.usage) if report.review else ()


def add(repo: Repo, happening: Happening) -> None:
    """A full disk must not cost a stop its answer, so this never fails."""
    if not any(happening):
        return
    stamped = codec.encode(happening._replace(time=time.time()))
    line = json.dumps({name: value for name, value in stamped.items() if value})
    with suppress(OSError), open(_path(repo), "ab+") as file:
        file.write(f"\n{line}".encode())  # the break comes first, in case the last write was torn
        if file.tell() > MAX_BYTES:
            file.seek(MAX_BYTES // 2)
            files.write(_path(repo), file.read())


def since(repo: Repo, start: float) -> Iterator[Happening]:
    with suppress(FileNotFoundError), open(_path(repo), "rb") as file:
        for line in file:
            with suppress(ValueError, AttributeError, TypeError):  # a torn line
                if (happening := codec.decode(Happening, json.loads(line))).time >= start:
                    yield happening


def _path(repo: Repo) -> str:
    return os.path.join(repo.scratch or os.path.join(repo.common_dir, "loopctl"), "journal.jsonl")
