import os
from json import dumps
from typing import Annotated

import typer

from loopctl.cli import common
from loopctl.core.version import VERSION
from loopctl.report.notices import count
from loopctl.system.text import one_line

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}
MAX_NOTE = 4000


def doctor(json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Prove that the gate is on for a session started here. Exits 1 if it is not."""
    from loopctl.doctor import Note, examine

    notes = [
        Note(level, one_line(text, MAX_NOTE), one_line(remedy, MAX_NOTE))
        for level, text, remedy in examine(common.this_repo(), os.getcwd())
    ]
    faults = sum(note.level == "fault" for note in notes)
    if json:
        typer.echo(
            dumps({"on": not faults, "version": VERSION, "notes": [n._asdict() for n in notes]})
        )
    else:
        for level, text, remedy in notes:
            typer.echo(f"{typer.style(f'{level:8}', _COLOURS[level])} {text}")
            if remedy:
                typer.echo(f"{'':8} {remedy}")
        typer.echo(
            f"\nThe gate is not working: {count(faults, 'fault')}."
            if faults
            else "\nThe gate is on."
        )
    raise typer.Exit(1 if faults else 0)
