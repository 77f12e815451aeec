"""Reads what Node wrote to NODE_V8_COVERAGE: for each process, counts on ranges of each script."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from loopctl.checks.coverage.sources import NEVER_LOADED, Hits, Sight, inside

MAX_DATA_BYTES = 256 * 2**20
_PLAIN = (".js", ".mjs", ".cjs")
_KILLERS = ("ChildProcess.kill", "kill")  # functions of Node's own modules
_BUILT = r"/(dist|build|out)/"

Range = tuple[int, int, int]  # start, end and count; V8 counts in UTF-16 units


class Profile:
    """What all the Node processes of one run wrote as they ended."""

    def __init__(self, folder: str, root: str) -> None:
        self.loaded: set[str] = set()
        self._root = root
        self._runs: dict[str, list[list[Range]]] = {}  # by file, one for each time it was loaded
        self._trouble: str | None = None
        files = [entry for entry in os.scandir(folder) if entry.name.startswith("coverage-")]
        if sum(file.stat().st_size for file in files) > MAX_DATA_BYTES:
            self._trouble = f"Node wrote more than {MAX_DATA_BYTES >> 20} MiB of coverage"
            return
        for file in files:
            try:
                with open(file.path, "rb") as data:
                    for script in json.load(data)["result"]:
                        self._add(script["url"], script["functions"])
            except (ValueError, LookupError, TypeError):
                self._trouble = "a Node process was ended while it wrote its coverage"

    def _add(self, url: str, functions: list[Any]) -> None:
        if url.startswith("node:"):
            if any(f["functionName"] in _KILLERS and f["ranges"][0]["count"] for f in functions):
                self._trouble = "it killed a process, which then writes no coverage"
            return
        path = unquote(urlsplit(url).path) if url.startswith("file:") else url
        if path.startswith("/") and "/node_modules/" not in path:
            ranges = (each for function in functions for each in function["ranges"])
            run = [(each["startOffset"], each["endOffset"], each["count"]) for each in ranges]
            self.loaded.add(file := os.path.realpath(path))
            self._runs.setdefault(file, []).append(run)

    def doubt(self) -> str | None:
        """Why some JavaScript may have run unseen."""
        own = inside(self._root, self.loaded)
        if built := [path for path in own if re.search(_BUILT, f"/{path}")]:
            return f"it ran built code, {built[0]}"
        return self._trouble or (None if own else "Node wrote no coverage of this project")

    def sight(self, paths: Sequence[str]) -> Sight:
        return {path: self._hits(os.path.realpath(f"{self._root}/{path}")) for path in paths}

    def _hits(self, file: str) -> Hits | str:
        transformed = "Node ran transformed code. Set `coverage` to a file that the runner writes"
        if file not in self._runs:
            plain = all(each.endswith(_PLAIN) for each in (file, *inside(self._root, self.loaded)))
            return NEVER_LOADED if plain else transformed
        ran: set[int] = set()
        for run in self._runs[file]:
            text = _as_run(file, max((end for _, end, _ in run), default=0))
            if text is None:
                return transformed
            ran |= _lines(text, run)
        return Hits(frozenset(ran))


def _as_run(file: str, length: int) -> str | None:
    """The text, one character for each UTF-16 unit, if a script of this length can be it."""
    with open(file, encoding="utf-8", errors="replace", newline="") as source:
        text = re.sub(r"[^\0-\uffff]", "??", source.read())
    return next((t for t in (text, text.removeprefix("\ufeff")) if len(t) == length), None)


def _lines(text: str, run: Sequence[Range]) -> set[int]:
    """The lines with a word that ran. An inner range overrules those around it."""
    ran = bytearray(len(text))
    for start, end, count in sorted(run, key=lambda each: (each[0], -each[1])):
        ran[start:end] = (b"\1" if count else b"\0") * (end - start)
    found, line = set(), 1
    for token in re.finditer(r"\n|\w+", text):
        if token[0] == "\n":
            line += 1
        elif ran[token.start()]:
            found.add(line)
    return found
