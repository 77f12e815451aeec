"""The test files that a change most likely broke, among those that a check's `run` selects.

A runner takes a file that is named to it even where its settings would leave that file out. So in
doubt there are no likely files, and only the full run speaks.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from loopctl.checks import focus
from loopctl.checks.select import Files
from loopctl.core.policy import Check
from loopctl.guard.languages.packs import python_settings
from loopctl.shell import disk
from loopctl.shell.names import Read
from loopctl.shell.steps import Step, steps
from loopctl.shell.taskfiles import join, upwards
from loopctl.workspace import trees


class Discovery(NamedTuple):
    """How a runner finds its tests."""

    names: tuple[str, ...]
    roots: tuple[str, ...] = (".",)  # where its arguments name none
    excluded: tuple[str, ...] = ()  # patterns of folders' names, or of paths
    doubts: tuple[tuple[str, str], ...] = ()  # a file above a test, and what in it could select


_SCRIPTS = Discovery(("*.test.*", "*.spec.*"))  # these apply their settings to a named file too
_NOT_ENTERED = ("*.egg", ".*", "build", "dist", "node_modules", "venv")
_RUNNERS = {
    "pytest": Discovery(
        ("test_*.py", "*_test.py"),
        excluded=_NOT_ENTERED,
        doubts=(("conftest.py", "collect_ignore|ignore_collect"),),
    ),
    "unittest": Discovery(("test*.py",), doubts=(("__init__.py", "load_tests"),)),
    "jest": _SCRIPTS,
    "vitest": _SCRIPTS,
    "playwright": _SCRIPTS,
    "go": Discovery(("*_test.go",), roots=(), excluded=("testdata", "vendor", "[._]*")),
    "rspec": Discovery(("*_spec.rb",), ("spec",), doubts=((".rspec", "pattern|path|-P"),)),
}
_AFFIXES = r"^test_?|[._-](?:test|spec)$"
# Arguments that choose no tests, so `focus` need not repeat them.
_NEUTRAL = r"-[qvxs]+|-r\w+|-n\S*|--(?:tb|color|cov|junit|dur|quiet|verbose|ignore)\S*"
_TAKE_A_VALUE = r"-[nkmpc]|--(?:tb|color|cov|cov-report|junit-?xml|durations|ignore|ignore-glob)"
_OTHER_SETTINGS = ("-c=", "-o", "--override-ini", "--config-file", "--rootdir")
_VERBS = ("test", "run")


def command(check: Check, files: Files) -> str | None:
    read = disk.reader(files.repo.root)
    whole, part = (_runner(text, check.cwd, read) for text in (check.run, check.focus or ""))
    if not (whole and whole.tool and part and part.tool == whole.tool and part.cwd == whole.cwd):
        return None
    paths = list(trees.files(files.repo, files.tree))
    if not (discovery := _discovery(whole, part, paths, read)):
        return None
    changed = files.since(files.base, check.paths)
    subjects = set(map(_subject, changed)) - {""}
    near = (path for path in paths if path in changed or _topics(path) & subjects)
    likely = [path for path in near if _is_found(path, discovery, whole, read)]
    return focus.for_files(check.focus or "", whole.tool.name, likely, cwd=whole.cwd)


def _runner(text: str, cwd: str, read: Read) -> Step | None:
    tests = [step for step in steps(text, cwd, read) if step.job == "test"]
    return tests[0] if len(tests) == 1 else None


def _discovery(whole: Step, part: Step, paths: Sequence[str], read: Read) -> Discovery | None:
    """None if `run` chooses its tests in a way that `focus` does not, other than by folder."""
    name, implied = whole.tool.name if whole.tool else "", list[str]()
    if not whole.certain or not (found := _RUNNERS.get(name)):
        return None
    if name == "pytest":
        found, implied = _with_pytest_settings(found, whole.cwd, read)
    given, roots = _joined(whole.arguments), []
    ignored = (w.partition("=")[2] for w in (*given, *_joined(implied)) if w.startswith("--ignore"))
    excluded = (*found.excluded, *(join(whole.cwd, path) for path in ignored))
    for word in given:
        place = join(whole.cwd, word.removesuffix("..."))
        is_whole_folder = name != "go" or word.endswith("...")
        if (
            _is_inside(paths, place)
            and is_whole_folder
            and (name == "pytest" or word not in _VERBS)
        ):
            roots.append(place)
        elif word.startswith(_OTHER_SETTINGS) or _chooses_tests(word, part):
            return None
    roots = roots or [join(whole.cwd, root) for root in found.roots]
    return found._replace(roots=tuple(roots), excluded=excluded)


def _chooses_tests(word: str, part: Step) -> bool:
    return word not in _joined(part.arguments) and not re.fullmatch(_NEUTRAL, word)


def _joined(words: Sequence[str]) -> list[str]:
    """With `--cov src` as `--cov=src`, so that the value is not taken for a folder of tests."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(_TAKE_A_VALUE, joined[-1]) and not word.startswith("-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _with_pytest_settings(found: Discovery, cwd: str, read: Read) -> tuple[Discovery, list[str]]:
    """Also the arguments that the settings add."""
    _, given = python_settings.find(read, upwards(cwd))
    found = found._replace(
        names=tuple(given.get("python_files", found.names)),
        roots=tuple(given.get("testpaths", found.roots)),
        excluded=tuple(given.get("norecursedirs", found.excluded)),
    )
    return found, given.get("addopts", [])


def _is_found(path: str, discovery: Discovery, step: Step, read: Read) -> bool:
    *folders, name = path.split("/")
    above = list(upwards(posixpath.dirname(path)))
    if not any(fnmatchcase(name, pattern) for pattern in discovery.names):
        return False
    if not any(_is_inside([path], root) for root in discovery.roots):
        return False
    if any(
        fnmatchcase(each, p) for each in (path, *above[:-1], *folders) for p in discovery.excluded
    ):
        return False
    for file, selects in discovery.doubts:
        if any(re.search(selects, read(join(folder, file)) or "") for folder in above):
            return False
    if step.tool and step.tool.name == "unittest":  # it looks only inside packages
        inner = above[: above.index(step.cwd)]
        return all(read(f"{folder}/__init__.py") is not None for folder in inner)
    return True


def _subject(path: str) -> str:
    """What a file is about: "cart" for cart.py, test_cart.py and cart.spec.ts."""
    folder, name = posixpath.split(path)
    stem = name.rpartition(".")[0]
    stem = posixpath.basename(folder) if stem in ("__init__", "index") else stem
    return re.sub(_AFFIXES, "", stem).strip("_").lower()


def _topics(path: str) -> set[str]:
    """What a test file is about: its own subject, and "cart" if it lies in test_cart/ or cart/."""
    folder = posixpath.basename(posixpath.dirname(path))
    return {_subject(path), re.sub(_AFFIXES, "", folder).lower()}


def _is_inside(paths: Iterable[str], place: str) -> bool:
    return place == "." or any(f"{path}/".startswith(f"{place}/") for path in paths)
