"""Puts the probe on a check's PYTHONPATH, and reads what it noted."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from loopctl.checks.coverage.sources import NEVER_LOADED, Hits, Sight

MAX_TRACE_BYTES = 64 * 2**20


def prepare(folder: str, root: str, paths: Sequence[str], env: Mapping[str, str]) -> dict[str, str]:
    """Sets the probe up in `folder` for these changed files, and gives the variable for it."""
    with open(os.path.join(os.path.dirname(__file__), "probe.py"), "rb") as probe:
        job = b"".join(os.fsencode(os.path.join(root, path)) + b"\0" for path in paths)
        files = {"sitecustomize.py": probe.read(), "job": job, "trace": b""}
    for name, content in files.items():
        with open(os.path.join(folder, name), "wb") as file:
            file.write(content)
    return {"PYTHONPATH": os.pathsep.join(filter(None, (folder, env.get("PYTHONPATH"))))}


class Trace:
    """What all the Python processes of one run noted."""

    def __init__(self, folder: str) -> None:
        self.notes: dict[str, list[list[str]]] = defaultdict(list)  # by kind
        with open(os.path.join(folder, "trace"), "rb") as file:
            records = os.fsdecode(file.read(MAX_TRACE_BYTES)).split("\0")[:-1]
            self.whole = not file.read(1)
        for record in dict.fromkeys(records):
            kind, *fields = record.split("\t")
            self.notes[kind].append(fields)
        self.loaded = {os.path.realpath("\t".join(file)) for file in self.notes["load"]}

    def sight(self, root: str, paths: Sequence[str]) -> Sight:
        """`paths` are those that `prepare` was given."""
        hits: dict[int, set[int]] = {}
        for changed, line in self.notes["line"]:
            hits.setdefault(int(changed), set()).add(int(line))
        coarse = next((python for sees, python in self.notes["start"] if sees != "lines"), None)
        sight: Sight = {}
        for number, path in enumerate(paths):
            file = os.path.realpath(os.path.join(root, path))
            if copy := self._copy(root, file):
                sight[path] = f"it loaded a copy, {copy}"
            elif file not in self.loaded:
                sight[path] = NEVER_LOADED
            elif coarse:
                sight[path] = f"Python {coarse} shows only which files were loaded"
            else:
                sight[path] = Hits(frozenset(hits.get(number, ())))
        return sight

    def doubt(self, root: str, runners: Sequence[str]) -> str | None:
        """Why some Python may have run unseen. `runners` are those whose output the log holds."""
        if not self.whole:
            return f"the probe wrote more than {MAX_TRACE_BYTES >> 20} MiB"
        if old := [python for sees, python in self.notes["start"] if sees == "nothing"]:
            return f"Python {old[0]} is too old to measure"
        seen = {runner for (runner,) in self.notes["runner"]}
        if unseen := {"pytest", "unittest"}.intersection(runners) - seen:
            return f"{min(unseen)} ran without the probe on its PYTHONPATH"
        if not any(file.startswith(root + "/") for file in self.loaded):
            return "no Python with the probe on its PYTHONPATH loaded this project"
        return None

    def in_progress(self, root: str) -> str | None:
        """The test that was running when the processes were asked, and where it had got to."""
        tests = [re.sub(r" \(call\)$", "", " ".join(test)) for test in self.notes["test"]]
        frames = [
            (name, file.removeprefix(root + "/"), line)
            for name, line, file, *_ in self.notes["frame"]
            if file.startswith(root + "/") and "/bin/" not in file.removeprefix(root)
        ]
        functions = (f"{name} in {path}" for name, path, _ in frames if name.startswith("test"))
        test = ", ".join(list(filter(None, tests))[:3]) or next(functions, "")
        place = ":".join(frames[0][1:]) if frames else ""
        return f"{test}, at {place}" if test and place else test or place or None

    def _copy(self, root: str, file: str) -> str | None:
        """An installed, built or compiled copy of the file, which may have run in its place."""
        folder, name = os.path.split(file)
        in_package = os.path.exists(os.path.join(folder, "__init__.py"))
        tail = f"/{os.path.basename(folder)}/{name}" if in_package else f"/{name}"
        for other in sorted(self.loaded):
            if other != file and other.endswith(tail) and _is_copy(root, other, tail):
                return other.removeprefix(root + "/")
        if file in self.loaded:
            return None
        compiled = rf"{re.escape(name[:-3])}\.(.*\.)?so"
        return next((each for each in os.listdir(folder) if re.fullmatch(compiled, each)), None)


def _is_copy(root: str, file: str, tail: str) -> bool:
    """Whether a file that ends like a changed one is the same module, and no mere namesake."""
    home = file.removesuffix(tail)
    in_another_package = os.path.exists(os.path.join(home, "__init__.py"))
    if in_another_package or re.search(r"/python[\d.t]+(/(?![\w-]+-packages)[^/]+)*$", home):
        return False  # the second is the standard library
    if not file.startswith(root + "/"):
        return True
    return bool(re.search(r"-packages/|/build/", file.removeprefix(root)))
