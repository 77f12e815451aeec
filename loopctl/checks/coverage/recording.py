"""Measures one run of one check."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from loopctl.checks.coverage import python, sources
from loopctl.checks.coverage.reach import Reach
from loopctl.checks.coverage.sources import Hits, Sight
from loopctl.checks.execute import Outputs, Shell, tail
from loopctl.core.coverage import FileRun, Measured
from loopctl.core.policy import Check
from loopctl.shell import disk
from loopctl.system.text import one_line
from loopctl.workspace import trees

if TYPE_CHECKING:
    from loopctl.checks.coverage.node import Profile

MOST_FILES = 500
# All files but prose, and those that only a CI service, an editor or an image's build reads.
_NOT_READ = ("*.md", "*.rst", "*.adoc", ".github/workflows", ".gitlab-ci.yml", ".vscode", ".idea")
_READ_BY_CHECKS = [f":!{pattern}" for pattern in (*_NOT_READ, "*Dockerfile", "loopctl.toml")]


@contextmanager
def record(shell: Shell, check: Check) -> Iterator["Recording | None"]:
    """None where nothing is to be measured, or a probe cannot be set up."""
    with ExitStack() as cleanup:
        recording = None
        if shell.change and check.coverage is not False:
            with suppress(Exception):  # measuring must never keep a check from running
                recording = Recording(shell, check, shell.change, cleanup)
        yield recording


class Recording:
    def __init__(
        self, shell: Shell, check: Check, change: tuple[str, str], cleanup: ExitStack
    ) -> None:
        self.env: dict[str, str] = {}  # what the run needs besides its own variables
        self._shell, self._check, self._change = shell, check, change
        self._root, self._cwd = shell.repo.root, shell.directory(check)
        self._started = time.time()
        self._reach = Reach(self._root, check)
        self._paths = sources.changed(shell.repo, *change)
        self._reports = Outputs(self._cwd, check.coverage or None)
        self._folder = ""
        self._withheld: Sight = {}
        wants_python = self._reach.includes("python") and self._is_unseen("python", "PYTHONPATH")
        wants_node = self._wants_node() and self._is_unseen("javascript", "NODE_V8_COVERAGE")
        if not wants_python and not wants_node:
            return
        from tempfile import TemporaryDirectory

        scratch = TemporaryDirectory(prefix="loopctl-", ignore_cleanup_errors=True)
        self._folder = os.path.realpath(cleanup.enter_context(scratch))
        env = shell.environment(check)
        if wants_python and os.pathsep not in self._folder:
            self.env |= python.prepare(self._folder, self._root, self._in("python"), env)
        if wants_node and "NODE_V8_COVERAGE" not in env:
            self.env["NODE_V8_COVERAGE"] = self._folder

    def _is_unseen(self, language: str, variable: str) -> bool:
        """A project that names the variable may ask whether it is set, as `PYTHONPATH ?= src` does.

        Its checks could then run other code than they do by hand, so they get no probe.
        """
        if self._shell.environment(self._check).get(variable):
            return True
        if namer := next(self._namers(variable), None):
            doubt = f"{one_line(namer, 100)} names {variable}, which measuring would change"
            remedy = "it in the check's `env`" if language == "python" else "`coverage`"
            self._withheld |= dict.fromkeys(self._in(language), f"{doubt}. Set {remedy}")
        return not namer

    def _namers(self, variable: str) -> Iterator[str]:
        if variable in self._check.run:
            yield "the command"
        for folder in (self._cwd, self._root):  # these are in no tree, as git ignores them
            dotenv = (name for name in os.listdir(folder) if name.startswith(".env"))
            yield from (name for name in dotenv if variable in (disk.reader(folder)(name) or ""))
        yield from trees.search(self._shell.repo, self._change[1], [variable], _READ_BY_CHECKS)

    def _wants_node(self) -> bool:
        """Node's coverage is not free, so it is asked for only where it can tell something."""
        if not self._reach.includes("javascript") or self._reach.hides_javascript:
            return False
        changed = trees.changed_paths(self._shell.repo, *self._change)
        return self._shell.repo.linked or "javascript" in map(sources.language, changed)

    def _in(self, language: str) -> list[str]:
        return [path for path in self._paths if sources.language(path) == language][:MOST_FILES]

    @cached_property
    def _trace(self) -> python.Trace | None:
        return python.Trace(self._folder) if "PYTHONPATH" in self.env else None

    @cached_property
    def _profile(self) -> "Profile | None":
        if "NODE_V8_COVERAGE" not in self.env:
            return None
        from loopctl.checks.coverage.node import Profile

        return Profile(self._folder, self._root)

    @property
    def _loaded(self) -> set[str]:
        return {file for data in (self._trace, self._profile) if data for file in data.loaded}

    def other_checkout(self) -> str | None:
        """The cause and the remedy, if the run loaded another checkout's copy of this project."""
        if not self.env and not self._reach.hides_javascript:
            return None
        from loopctl.checks.coverage.loaded import linked_packages, other_checkout

        repo, loaded = self._shell.repo, self._loaded
        if self._reach.hides_javascript:
            loaded |= set(linked_packages(repo, self._in("javascript")))
        return other_checkout(repo, self._change[1], self._cwd, loaded, self._started)

    def test_in_progress(self) -> str | None:
        with suppress(OSError, ValueError):  # the check may have removed or spoilt the trace
            return self._trace.in_progress(self._root) if self._trace else None
        return None

    def measured(self, log: str, tools: Sequence[str]) -> Measured:
        """`tools` are those whose output the log holds."""
        base, tree = self._change
        sight = self._sight(log, tools)
        doubts = {path: seen for path, seen in sight.items() if isinstance(seen, str)}
        hits = {path: seen for path, seen in sight.items() if isinstance(seen, Hits)}
        files: dict[str, FileRun] = {}
        if hits:
            from loopctl.checks.coverage import change

            suffixes = frozenset(os.path.splitext(path)[1] or path for path in hits)
            for path, file in change.read(self._shell.repo, base, tree, suffixes).items():
                if path in hits and isinstance(file, str):
                    doubts[path] = file
                elif path in hits and not isinstance(file, str):
                    files[path] = file.run(hits[path])
        return Measured(tree, base, files, dict(list(doubts.items())[:MOST_FILES]), self._ignored())

    def _ignored(self) -> tuple[str, ...]:
        if not (loaded := self._loaded):
            return ()
        from loopctl.checks.coverage.loaded import ignored

        shell = self._shell
        return ignored(shell.repo, self._change, loaded, shell.work_began, shell.started)

    def _sight(self, log: str, tools: Sequence[str]) -> Sight:
        if len(self._paths) > MOST_FILES:
            return dict.fromkeys(self._paths, f"more than {MOST_FILES} files changed")
        if self._check.coverage:
            return self._reported(log)
        sight = dict(self._withheld)
        if self._trace and (paths := self._in("python")):
            doubt = self._reach.doubt() or self._reach.python_doubt(self._trace.notes["child"])
            doubt = doubt or self._trace.doubt(self._root, tools)
            sight |= dict.fromkeys(paths, doubt) if doubt else self._trace.sight(self._root, paths)
        if self._profile and (paths := self._in("javascript")):
            doubt = self._reach.doubt() or self._reach.node_doubt(tools) or self._profile.doubt()
            sight |= dict.fromkeys(paths, doubt) if doubt else self._profile.sight(paths)
        return sight

    def _reported(self, log: str) -> Sight:
        from loopctl.checks.coverage.reports import Reports

        name, fresh = one_line(self._check.coverage or "", 120), self._reports.fresh()
        reports = Reports(self._shell.repo, self._change[1], self._cwd, self._paths)
        if fresh:
            fault = next(filter(None, map(reports.read, fresh)), None)
        else:
            fault = "is from an earlier run" if self._reports.earlier else "is missing"
        if fault:
            return dict.fromkeys(self._paths, f"{name} {fault}")
        if reports.go_packages and (doubt := self._go_doubt(log, reports.go_packages, len(fresh))):
            return dict.fromkeys(self._paths, doubt)
        unlisted = f"{name} does not list it under a name of its own"
        return {**dict.fromkeys(self._paths, unlisted), **reports.hits}

    def _go_doubt(self, log: str, packages: set[str], profiles: int) -> str | None:
        """By default, Go counts only what a package's own tests run of it."""
        runs = self._reach.go_tests
        if len(runs) > profiles:
            return "a second `go test` overwrites or leaves out the profile"
        output = tail(log, 2**20)
        flags = " ".join((*runs, self._shell.environment(self._check).get("GOFLAGS", "")))
        across_packages = "-coverpkg" in flags or "% of statements in " in output
        if across_packages or len(packages.union(re.findall(r"(?m)^ok\s+(\S+)", output))) == 1:
            return None
        return "`go test` needs -coverpkg=./... to count what other packages' tests run"
