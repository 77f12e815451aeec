import math
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import BinaryIO

import typer
from typer import Argument, Option

from loopctl import hosts
from loopctl.checks.execute import INSIDE_CHECK
from loopctl.cli import common
from loopctl.cli.common import FORMAT, OUTPUT
from loopctl.core.errors import UsageError
from loopctl.report.formats import Format
from loopctl.unattended.account import RunLimits, tell
from loopctl.unattended.loop import Runner

MAX_TASK_BYTES = 100_000

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run(
    words: list[str] | None = Argument(
        None, metavar="[TASK|-] [-- CLAUDE_ARGS]", help="The task, or - to read it from stdin."
    ),
    file: typer.FileBinaryRead | None = Option(
        None, "--file", metavar="PATH", help="Read the task from a file."
    ),
    max_sessions: int = Option(3, min=1, metavar="N", help="Sessions, the first included."),
    max_turns: int = Option(
        100, min=1, metavar="N", help="The model's replies, over all sessions."
    ),
    max_cost: float = Option(10, metavar="USD", help="Cost, over all sessions and reviews."),
    timeout: float = Option(3600, metavar="S", help="Seconds, the final checks included."),
    format: Format = FORMAT,
    output: list[str] | None = OUTPUT,
) -> None:
    """Give Claude Code a task, and gate it until it passes. Unattended."""
    # A run resets the budget and records verdicts, in an environment that its caller chooses.
    if hosts.by_agent() or INSIDE_CHECK in os.environ:
        raise UsageError(
            "`loopctl run` is for a terminal or a pipeline, not for an agent's shell or a check. "
            "`loopctl check` runs the gate once."
        )
    for option, value in (("--max-cost", max_cost), ("--timeout", timeout)):
        if not 0 < value < math.inf:
            raise UsageError(f"{option} needs a number above 0.")
    own, extra = _split(words or [])
    files, project, task = common.outputs(output), common.this_project(), _task(own, file)
    limits = RunLimits(max_sessions, max_turns, max_cost, timeout)
    with tempfile.TemporaryDirectory(prefix="loopctl-run-") as scratch:
        work = Runner(project, limits, extra, Path(scratch))
        for number in _SIGNALS:
            signal.signal(number, _interrupt_once)
        report = work.perform(task)
        _ignore_signals()
    tell(*work.account.summary())
    story = work.story() if common.wants_page(format, files) else None
    common.finish(report, format, files, work.account.extra, story)


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Our arguments and the client's. The parser drops the `--` between them."""
    theirs = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    return words[: len(words) - len(theirs)], theirs


def _task(words: list[str], file: BinaryIO | None) -> str:
    if len(words) + bool(file) != 1:
        raise UsageError("give one task: in quotes, as - to read stdin, or with --file.")
    source = sys.stdin.buffer if words == ["-"] else file
    data = source.read(MAX_TASK_BYTES + 1) if source else os.fsencode(*words)
    if len(data) > MAX_TASK_BYTES:
        raise UsageError(
            f"the task is over {MAX_TASK_BYTES:,} bytes. Put the detail in a file, and name it."
        )
    try:
        task = data.decode("utf-8-sig").replace("\r\n", "\n").strip()
    except UnicodeDecodeError:
        raise UsageError("the task is not UTF-8 text. Save it as UTF-8.") from None
    if not task:
        raise UsageError("the task is empty.")
    return task


def _interrupt_once(*_: object) -> None:
    """A second signal must not cut short the ending of children, or the report."""
    _ignore_signals()
    raise KeyboardInterrupt


def _ignore_signals() -> None:
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)  # children would inherit SIG_IGN
