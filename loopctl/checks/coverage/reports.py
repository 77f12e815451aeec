"""Coverage files (LCOV, Cobertura, JaCoCo and Go's), and which file each name in one means."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from xml.etree import ElementTree

from loopctl.checks.coverage.sources import Hits, is_code
from loopctl.shell import disk
from loopctl.workspace import trees
from loopctl.workspace.repo import Repo

MAX_REPORT_BYTES = 64 * 2**20
_LONGEST_BLOCK = 100_000  # lines
_GO_BLOCK = re.compile(r"(.+):(\d+)\.\d+,(\d+)\.\d+ (\d+) (\d+)")
_GO_MODULE = r'(?m)^\s*module\s+"?([^\s"]+)'
_DEPENDENCY = r"(?:^|/)(?:\.cargo/registry|site-packages|node_modules)/"

Count = tuple[str, int, bool]  # a file as the report names it, a line, and whether that ran
Locate = Callable[[str], list[str]]  # the paths in the repository that a name may mean


class Reports:
    """What some reports say of the changed files. A line ran if any of them says so."""

    def __init__(self, repo: Repo, tree: str, cwd: str, paths: Sequence[str]) -> None:
        self.go_packages: set[str] = set()
        self._repo, self._tree, self._cwd, self._paths = repo, tree, cwd, paths
        self._here = f"{os.path.relpath(cwd, repo.root)}/".removeprefix("./")
        self._lines: dict[str, dict[int, bool]] = defaultdict(dict)

    @property
    def hits(self) -> dict[str, Hits]:
        return {
            path: Hits(frozenset(line for line in lines if lines[line]), frozenset(lines))
            for path, lines in self._lines.items()
        }

    def read(self, report: str) -> str | None:
        """Gives what is wrong with it, as a clause that follows its name."""
        if os.path.getsize(report) > MAX_REPORT_BYTES:
            return f"is larger than {MAX_REPORT_BYTES >> 20} MiB"
        try:
            data = Path(report).read_bytes()
            text = data.decode("utf-8-sig", errors="surrogateescape").strip()
            xml = ElementTree.fromstring(data.lstrip() if text.startswith("<") else "<text/>")
            if text.startswith(("TN:", "SF:")):
                self._add(_lcov(text), partial(self._by_path, report))
            elif text.startswith("mode: "):
                self.go_packages |= {os.path.dirname(name) for name, _, _ in _go(text)}
                self._add(_go(text), partial(self._by_import, report))
            elif xml.tag == "report":
                self._add(_jacoco(xml), partial(self._by_package, report))
            elif xml.tag == "coverage" and xml.find("packages") is not None:
                roots = [source.text.strip() for source in xml.iter("source") if source.text]
                self._add(_cobertura(xml), partial(self._by_roots, report, roots or [""]))
            else:
                return "is not LCOV, Cobertura, JaCoCo or a Go profile"
        except (ValueError, LookupError, ElementTree.ParseError):
            return "is malformed"
        return None

    def _add(self, counts: Iterator[Count], locate: Locate) -> None:
        names = {os.path.basename(path) for path in self._paths}

        @cache
        def changed_path(name: str) -> str | None:
            """A name that may mean several files means none."""
            found = set(locate(name) if os.path.basename(name) in names else ())
            return found.pop() if len(found) == 1 and found.issubset(self._paths) else None

        for name, line, ran in counts:
            if path := changed_path(name.replace("\\", "/")):
                self._lines[path][line] = ran or self._lines[path].get(line, False)

    def _by_path(self, report: str, name: str) -> list[str]:
        """Names start from the project that wrote the report, as in web/reports/coverage/."""
        if re.search(_DEPENDENCY, name.removeprefix(f"{self._repo.root}/")):
            return []
        above = [str(each) for each in Path(report).parents if each.is_relative_to(self._cwd)]
        # A container's directory may come before the path.
        parts = name.split("/")
        for tail in ("/".join(parts[start:]) for start in range(len(parts))):
            for base in (*above, self._cwd, self._repo.root):
                if os.path.isfile(file := os.path.join(base, tail)):
                    return [os.path.relpath(os.path.realpath(file), self._repo.root)]
        return []

    def _by_roots(self, report: str, roots: Sequence[str], name: str) -> list[str]:
        """Cobertura names a file from one of several roots, and does not say which."""
        return [path for root in roots for path in self._by_path(report, os.path.join(root, name))]

    def _by_import(self, report: str, name: str) -> list[str]:
        """Go names a file by its module, and then by its path from that module's go.mod."""
        if not self._go_modules or os.path.isabs(name):
            return self._by_path(report, name)
        found = [
            path
            for folder, module in self._go_modules.items()
            if name.startswith(f"{module}/")
            if (path := os.path.join(folder, name.removeprefix(f"{module}/"))) in self._files
        ]
        return [path for path in found if path.startswith(self._here)] or found

    def _by_package(self, report: str, name: str) -> list[str]:
        """JaCoCo names a file by its package. The narrowest folder that has one is meant."""
        namesakes = [p for p in self._files if f"/{p}".endswith(f"/{name}") and is_code(p)]
        path = os.path.relpath(report, self._repo.root)
        module = re.match(r"(.*/|)(?:target|build)/", path)
        # These are Maven's and Gradle's names for a report on several modules.
        if not module or re.search("aggregate|CodeCoverageReport", path[module.end() :]):
            narrow, wide = self._here, ""
        else:
            narrow, wide = f"{module[1]}src/", module[1]
        namesakes = [path for path in namesakes if path.startswith(wide)]
        return [path for path in namesakes if path.startswith(narrow)] or namesakes

    @cached_property
    def _files(self) -> dict[str, trees.Entry]:
        return trees.files(self._repo, self._tree)

    @cached_property
    def _go_modules(self) -> dict[str, str]:
        """Their names, by folder."""
        read = disk.reader(self._repo.root)
        paths = (path for path in self._files if os.path.basename(path) == "go.mod")
        named = ((path, re.search(_GO_MODULE, read(path) or "")) for path in paths)
        return {os.path.dirname(path): module[1] for path, module in named if module}


def _lcov(text: str) -> Iterator[Count]:
    if not text.endswith("end_of_record"):
        raise ValueError("cut short")
    file = ""
    for row in io.StringIO(text):
        key, _, value = row.strip().partition(":")
        if key == "SF":
            file = value
        elif key == "DA":
            line, count = value.split(",")[:2]
            yield file, int(line), float(count) != 0


def _go(text: str) -> Iterator[Count]:
    for row in map(str.strip, io.StringIO(text)):
        if not row or row.startswith("mode: "):
            continue
        block = _GO_BLOCK.fullmatch(row)
        if not block or int(block[3]) - int(block[2]) > _LONGEST_BLOCK:
            raise ValueError("not a block")
        first, last, statements, count = map(int, block.groups()[1:])
        if statements:
            yield from ((block[1], line, count > 0) for line in range(first, last + 1))


def _jacoco(report: ElementTree.Element) -> Iterator[Count]:
    for package in report.iter("package"):
        for source in package.iter("sourcefile"):
            file = os.path.join(package.attrib["name"], source.attrib["name"])
            for line in source.iter("line"):
                # Each count of instructions, covered and missed, may be left out.
                covered, missed = int(line.get("ci", 0)), int(line.get("mi", 0))
                if covered or missed:
                    yield file, int(line.attrib["nr"]), covered > 0


def _cobertura(report: ElementTree.Element) -> Iterator[Count]:
    for owner in report.iter("class"):
        for line in owner.iterfind("lines/line"):
            file, hits = owner.attrib["filename"], float(line.attrib["hits"])
            yield file, int(line.attrib["number"]), hits > 0
