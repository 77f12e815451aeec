"""What the commands share: finding the project, and printing."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn, TextIO

import typer
from typer import Option

from loopctl import hosts
from loopctl.core.errors import UsageError
from loopctl.core.evidence import EXIT_CODES, Report, Result
from loopctl.gate.project import Project
from loopctl.report.formats import Format, render
from loopctl.report.story import Story
from loopctl.system.text import one_line, plain
from loopctl.workspace.repo import Repo

FORMAT = Option(Format.text, "--format", help="How to print the report.")
OUTPUT = Option(
    None, "--output", metavar="FORMAT=PATH", help="Also write the report to a file. Repeatable."
)
BASE = Option(
    None,
    "--base",
    metavar="REF",
    help="Take the policy from REF, and the diff from where HEAD left it.",
)
JSON = Option(False, "--json", help="Print JSON.")
YES = Option(False, "--yes", "-y", help="Do not ask.")

_COLOURS = {"passed": "green", "failed": "red", "unverified": "yellow"}
_COLOURS |= {"ok": "green", "fault": "red", "warning": "yellow"}
_VERDICT = r"(?m)(?:(?<=^Verdict: )|(?<=\S  ))(?:passed|failed|unverified)\b"

OutputFiles = Sequence[tuple[Format, Path]]


def this_repo() -> Repo:
    return hosts.repo_at(os.getcwd())


def this_project(*, only_measures: bool = False) -> Project:
    return hosts.project_at(os.getcwd(), only_measures=only_measures)


def say(text: str, *, err: bool = False) -> None:
    typer.echo(plain(text), err=err)


def coloured(word: str) -> str:
    """A verdict or a note's level, in its colour if the output can take that."""
    is_wanted = _takes_escapes(sys.stdout) and not os.environ.get("NO_COLOR")
    return typer.style(word, _COLOURS[word.strip()]) if is_wanted else word


def outputs(given: Sequence[str] | None) -> OutputFiles:
    """Checked before any work, so that a typo costs no run."""
    pairs = [item.partition("=")[::2] for item in given or ()]
    for name, path in pairs:
        if name not in tuple(Format) or Path(path).is_dir() or not Path(path).parent.is_dir():
            raise UsageError(
                f"--output needs one of {', '.join(Format)}, then =, "
                "then a file in an existing directory."
            )
    return [(Format(name), Path(path)) for name, path in pairs]


def wants_page(format: Format, files: OutputFiles) -> bool:
    return Format.html in (format, *dict(files))


def finish(
    report: Report,
    format: Format,
    files: OutputFiles = (),
    extra: Mapping[str, object] | None = None,
    story: Story | None = None,
) -> NoReturn:
    """Prints the report and exits with its verdict."""
    if report.base and wants_page(format, files):
        from loopctl.actions.show import with_diff

        report = with_diff(Project(this_repo(), hosts.wiring), report)
    for other, path in files:
        path.write_text(render(report, other, extra, story), encoding="utf-8")
    document = render(report, format, extra, story)
    if format is Format.text:
        document = re.sub(_VERDICT, lambda word: coloured(word[0]), document)
    sys.stdout.write(document)
    raise typer.Exit(EXIT_CODES[report.verdict])


@contextmanager
def progress() -> Iterator[Callable[[str, Result | None], None]]:
    """A spinner on a terminal, and a line for each check elsewhere. Both go to stderr."""
    if not _takes_escapes(sys.stderr):
        yield _announce
        return
    from rich.console import Console
    from rich.text import Text

    running: dict[str, str] = {}
    with Console(stderr=True).status("Looking at the files") as spinner:

        def show(name: str, result: Result | None) -> None:
            if result:
                running.pop(name, None)
            else:
                running[name.partition(": ")[0]] = name  # a step takes the place of the last one
            doing = f"Running {', '.join(running.values())}" if running else "Judging"
            spinner.update(Text(one_line(doing, 70)))

        yield show


def _announce(name: str, result: Result | None) -> None:
    if not result:
        typer.echo(f"Running {one_line(name, 70)}...", err=True)


def _takes_escapes(stream: TextIO | None) -> bool:
    """A closed stream is None."""
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"
