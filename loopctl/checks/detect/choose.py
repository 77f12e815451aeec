"""Takes from what a project offers one command for each piece of work.

A script or task is taken whole where all of it is fit. Otherwise its steps are tried one by one.
Each method that tries returns why it took nothing, or "".
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loopctl.checks.detect import ci, harm, packages, python, wording, work
from loopctl.checks.detect.layout import Package, ProjectFiles, is_aside
from loopctl.checks.detect.offers import Offer
from loopctl.checks.detect.packages import Unit
from loopctl.checks.detect.work import JOBS, Candidate, ChosenWork
from loopctl.shell.launchers import ASSIGNMENT
from loopctl.shell.steps import Step, walk
from loopctl.shell.taskfiles import upwards

_PREPARES = "only prepares or reports"
_BUILDS = "only builds"
_REPEATS = "does work that a chosen check does"
_UNKNOWN = "is not known as a test, a linter or a formatter"
_CONTAINER = "needs a container"
_ELSEWHERE = "runs in a folder that is not one of the project's packages"
_SECOND_BEST = "is passed over for a plainer way to do its job"
_HOOKS = "runs pre-commit, whose linters and formatters are taken one by one"

_FOR_CHECKING = re.compile(
    r"test|spec|lint|check|type|fmt|format|style|verify|analy|stan|\b(ci|cs|qa)\b"
)
# Arguments that choose some of the tests, or another way to build them.
_NARROWS = re.compile(
    r" (?:--projects?|--group|--filter|--grep|--shard|-pl|-run|-bench|-Dtest|RUSTFLAGS)[ =]"
    r"| pytest .*(?<= )-[km] (?!not )|gradlew? .*--tests "
    r"| cargo .*(?<= )(?:-p|--package|--lib|--doc|--test|--target|--manifest-path|-Z\S*|\+nightly"
    r"|--no-default-features)[ =]"
)
_TAKEN_APART = ("tox", "nox", "rake")  # they set up afresh each time, or hide the test runner
_USUAL_ONLY = ("ctest", "gofmt", "gotestsum")  # their own step is not enough to be a check


class Branch(NamedTuple):
    """A step, and those that it starts."""

    step: Step
    below: list[Step]
    variables: list[str]  # NAME=value, from the steps before and above it


class Chooser:
    def __init__(self, files: ProjectFiles, units: list[Unit]) -> None:
        self.selection = ChosenWork(units)
        self.reasons: dict[str, str] = {}  # for each of CI's steps
        self.files, self.units = files, units
        self._workspace = [unit.folder for unit in units if unit.ecosystem.name == "node"]
        self._mended: list[tuple[Candidate, Offer]] = []  # behind the rest of their source
        self._last_resorts: list[Candidate] = []  # behind everything
        self._waiting: dict[str, Candidate] = {}  # those, by their step in CI

    def walk(self, script: str, folder: str) -> list[Step]:
        return walk(script, folder, self.files.read, self._workspace)

    def consider(self, offers: Iterable[Offer]) -> None:
        """The offers of one source, best first."""
        for offer in sorted(offers, key=lambda offer: bool(offer.objection)):
            if offer.objection:
                self._note_objection(offer)
            elif offer.source == "usual":
                self._add(self._candidate(offer.script, offer.folder), offer)
            else:
                for branch in _branches(self.walk(offer.script, offer.folder), []):
                    self._note(branch.step, self._try(branch, offer), offer)
        while self._mended:
            self._add(*self._mended.pop(0))

    def finish(self) -> None:
        for candidate in self._last_resorts:
            self.selection.add(candidate, is_required=False)
        for text, candidate in self._waiting.items():
            if candidate in self.selection.chosen:
                self.reasons[text] = ""

    def _note(self, step: Step, reason: str, offer: Offer) -> None:
        text = step.command.node.source
        if offer.source == "ci" and not _is_trivial(step) and not (reason and text in self.reasons):
            self.reasons[text] = reason
            if reason == _SECOND_BEST:
                self._waiting[text] = self._last_resorts[-1]

    def _note_objection(self, offer: Offer) -> None:
        """`${{ }}` is not the shell's, so a step with one is named by its own lines."""
        if "${{" not in offer.script:
            for step, _, _ in _branches(self.walk(offer.script, "."), []):
                self._note(step, harm.harm(step) or offer.objection, offer)
            return
        lines = [line.strip() for line in offer.script.replace("\\\n", "").splitlines()]
        telling = [line for line in lines if line and not line.startswith(("#", "echo "))]
        if telling:
            self.reasons.setdefault(telling[0] + " …" * (len(telling) > 1), offer.objection)

    def _try(self, branch: Branch, offer: Offer) -> str:
        step = branch.step
        name = step.tool.name if step.tool else ""
        if _may_fail(step):
            return ci.NOT_REQUIRED
        if name != "ctest" and (is_aside(step.cwd) or not self.files.has_folder(step.cwd)):
            return _ELSEWHERE
        if name == "pre-commit":
            return _HOOKS
        if step.job in JOBS and not step.followed:
            return self._try_tool(branch, offer)
        return harm.harm(step) or self._try_script(branch, offer)

    def _try_script(self, branch: Branch, offer: Offer) -> str:
        step, reasons = branch.step, []
        is_fit = _is_fit_whole(branch) and not any(map(self._fixes_by_its_settings, branch.below))
        if is_fit and (works := work.of([step, *branch.below], self.units)):
            unit = packages.around(self.units, step.cwd, "python")
            run = wording.as_written(step, branch.below, branch.variables, unit)
            reasons.append(self._add(Candidate(run, step.cwd, works), offer))
        if "" not in reasons:
            inner = _branches(branch.below, branch.variables)
            offer = offer._replace(names_tool=False)
            reasons += [self._try(each, offer) for each in inner if not _is_trivial(each.step)]
        telling = [reason for reason in reasons if reason not in (_PREPARES, _BUILDS, _UNKNOWN)]
        return "" if "" in reasons else next(iter(telling), _why_no_check(step))

    def _try_tool(self, branch: Branch, offer: Offer) -> str:
        step, why = branch.step, harm.harm(branch.step)
        assert step.tool
        if offer.names_tool or _has_variables(step) or step.tool.name in _USUAL_ONLY:
            reasons = [self._add(each, offer) for each in self._usual(step, offer)]
            return "" if "" in reasons else next(iter(reasons), ci.UNRESOLVED)
        if step.tool.name == "tsc" and self._emits(step):
            return _BUILDS
        own = work.of([step], self.units)[-1]
        unit = packages.around(self.units, step.cwd, own.language) if own.language else None
        arguments = harm.only_looking(step) + ["--no-fix"] * self._fixes_by_its_settings(step)
        run = wording.alone(step, arguments, branch.variables, unit)
        if still := next(filter(None, map(harm.harm, self.walk(run, step.cwd))), ""):
            return still
        if why in (harm.REWRITES, harm.WATCHES):
            self._mended.append((self._candidate(run, step.cwd), offer))
            return f"{why} as it stands"
        return self._add(self._candidate(run, step.cwd), offer)

    def _emits(self, tsc: Step) -> bool:
        return "noEmit" not in tsc.text + self.files.text("tsconfig.json", tsc.cwd)

    def _fixes_by_its_settings(self, step: Step) -> bool:
        is_ruff_check = step.program == "ruff" and step.job == "lint"
        if not is_ruff_check or "--no-fix" in step.arguments:
            return False
        return any(python.ruff_fixes(Package(self.files, folder)) for folder in upwards(step.cwd))

    def _usual(self, step: Step, offer: Offer) -> Iterator[Candidate]:
        """The ecosystem's command for a step's tool, in its package or else in each."""
        wanted = work.of([step], self.units)[-1]
        tool = "go" if wanted.tool == "gotestsum" else wanted.tool
        nearest = packages.around(self.units, step.cwd, wanted.language)
        kin = [unit for unit in self.units if unit.ecosystem.language == wanted.language]
        given = harm.only_looking(step) if offer.names_tool else []
        # Such as `--line-length 100` among a hook's arguments.
        settings = re.findall(r" -[\w-]+[= ][\w,]+(?= |$)", " ".join(["", *given]))
        for unit in [nearest] if nearest else kin:
            for run, _ in unit.usual():
                usual = self._candidate(run + "".join(settings), unit.folder)
                if any((each.job, each.tool) == (wanted.job, tool) for each in usual.works):
                    yield usual
                    break

    def _candidate(self, run: str, folder: str) -> Candidate:
        return Candidate(run, folder, work.of(self.walk(run, folder), self.units))

    def _add(self, new: Candidate, offer: Offer) -> str:
        if not new.works or not new.run.isprintable():
            return _UNKNOWN
        # `make test` may only build a demo, and tests in a browser are slow beside the others.
        is_make = new.run.startswith("make ") or offer.source == "tasks"
        is_doubtful = any((w.is_vague and is_make) or w.tool == "playwright" for w in new.works)
        if is_doubtful or (new.job == "test" and self._is_variant(new, offer)):
            self._last_resorts.append(new)
            return _SECOND_BEST
        is_added = self.selection.add(new, is_required=offer.source in ("ci", "hooks"))
        return "" if is_added else _REPEATS

    def _is_variant(self, new: Candidate, offer: Offer) -> bool:
        """CI often runs a part of the tests again, or runs them in some special way."""
        found = self.walk(new.run, new.folder) if offer.source == "ci" else []
        telling = [step.text for step in found if step.job == "test" or step.program == "export"]
        return offer.is_variant or any(_NARROWS.search(f" {text} ") for text in telling)


def _branches(found: list[Step], inherited: list[str]) -> list[Branch]:
    branches: list[Branch] = []
    for step in found:
        if step.depth > found[0].depth:
            branches[-1].below.append(step)
            continue
        own = list(filter(ASSIGNMENT.match, step.words[: step.start]))
        branches.append(Branch(step, [], inherited + own))
        if step.program == "export":
            inherited = inherited + list(filter(ASSIGNMENT.match, step.arguments))
    return branches


def _is_fit_whole(branch: Branch) -> bool:
    step, below, _ = branch
    ends = [each for each in (step, *below) if not each.followed]
    only_checks = all(each.job in (*JOBS, "shell") for each in ends) and "build" not in step.text
    # Within a script, a program may be on a PATH that only the script has.
    stands_alone = step.depth == 0 or step.job == "tasks" or "/" in step.command.node.source
    is_tool_itself = len(below) == 1 and below[0].trail == step.trail  # `pnpm vitest`
    if not stands_alone or is_tool_itself or _has_variables(step):
        return False
    is_for_checking = only_checks or bool(_FOR_CHECKING.search(step.text))
    return is_for_checking and not any(map(_spoils_its_script, (step, *below)))


def _spoils_its_script(step: Step) -> bool:
    if harm.harm(step) or step.job == "install" or (step.followed and step.program in _TAKEN_APART):
        return True
    needs_earlier_build = "--no-build" in step.words or step.program == "ctest"
    is_unheeded = _may_fail(step) or (step.is_piped and step.job == "test")
    return step.job in JOBS and (needs_earlier_build or is_unheeded)


def _why_no_check(step: Step) -> str:
    if step.job == "container":
        return _CONTAINER
    if step.job == "build" or re.search(r"\bbuild\b", step.text):
        return _BUILDS
    prepares = re.search(r"^coverage | (?:install|add|enable|config|update|--version)\b", step.text)
    return _PREPARES if prepares or step.job == "install" else _UNKNOWN


def _may_fail(step: Step) -> bool:
    return "`||" in step.place.masked or "--exit-zero" in step.arguments


def _is_trivial(step: Step) -> bool:
    is_helper = step.place.substituted and step.job not in JOBS
    return not step.followed and (step.job == "shell" or step.program == "?" or is_helper)


def _has_variables(step: Step) -> bool:
    """Among its arguments, which `xargs` also supplies."""
    return "xargs" in step.via or any(index >= step.start for index in step.command.node.expanded)
