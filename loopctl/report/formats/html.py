"""For a person: one file, with no script and no request to anywhere."""

import base64
import mimetypes
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from loopctl.core.evidence import FileDiff, Report
from loopctl.report.formats import listing, words
from loopctl.report.formats.listing import TableRow
from loopctl.report.formats.problems import Problem, at_most, problems, ranked
from loopctl.report.notices import count
from loopctl.report.story import Story
from loopctl.system.text import plain

MAX_PROBLEMS = 200
FOLDED_ROWS = 400  # a longer file starts folded, unless something was found in it
COLOURED_ROWS = 6_000
MAX_PICTURE_BYTES = 6 * 2**20  # for all of them


class ShownFile(NamedTuple):
    file: FileDiff
    rows: list[TableRow]
    added: int
    deleted: int
    unrun: frozenset[int]
    notes: Mapping[int | None, list[int]]  # problems' numbers, by line; None is the whole file

    @property
    def folded(self) -> bool:
        return len(self.rows) > FOLDED_ROWS and not (self.notes or self.unrun)


class Picture(NamedTuple):
    check: str
    name: str
    address: str  # empty if it was pruned, or does not fit


def render(report: Report, story: Story, run_cost: str) -> str:
    found = ranked(at_most(MAX_PROBLEMS, problems(report)))
    listings = list(_listings(report, found))
    page = _TEMPLATES.get_template("page.html").render(
        report=report,
        story=story,
        words=words,
        problems=found,
        proofs={f.key: f for f in report.findings if f.proof},
        listings=listings,
        places={n: i for i, each in enumerate(listings) for ns in each.notes.values() for n in ns},
        pictures=[list(same) for _, same in groupby(_pictures(report), lambda each: each.check)],
        usage=story.usage or (report.review.usage if report.review else ()),
        run_cost=run_cost,
    )
    return words.inert(plain(page)) + "\n"


def _listings(report: Report, found: Sequence[Problem]) -> Iterator[ShownFile]:
    unrun, coloured = report.coverage.unrun if report.coverage else {}, 0
    for file in report.diff:
        coloured += sum(hunk.count("\n") for hunk in file.hunks)
        lexer = listing.lexer_for(file.path) if file.hunks and coloured <= COLOURED_ROWS else None
        rows = [row for hunk in file.hunks for row in listing.rows(hunk, lexer)]
        shown, marks = {row.new for row in rows}, [row.mark for row in rows]
        notes = defaultdict(list)
        for number, problem in enumerate(found):
            if problem.path == file.path:
                notes[problem.line if problem.line in shown else None].append(number)
        missed = frozenset(unrun.get(file.path, ())) & {row.new or 0 for row in rows if not row.old}
        yield ShownFile(file, rows, marks.count("+"), marks.count("-"), missed, dict(notes))


def _pictures(report: Report) -> Iterator[Picture]:
    room = MAX_PICTURE_BYTES
    for result in report.results:
        for path in result.pictures:
            address = ""
            with suppress(OSError):
                if (size := os.path.getsize(path)) <= room:
                    data, room = base64.b64encode(Path(path).read_bytes()).decode(), room - size
                    address = f"data:{mimetypes.guess_type(path)[0] or 'image/png'};base64,{data}"
            yield Picture(result.check, os.path.basename(path), address)


def _clock(seconds: float, form: str = "%H:%M:%S") -> str:
    return time.strftime(form, time.localtime(seconds))


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"count": count, "clock": _clock, "excerpt": words.excerpt}
