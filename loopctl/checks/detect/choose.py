"""Takes from what a project offers one command for each piece of work.

A script or task is taken whole where all of it is known to be harmless. Otherwise its steps are
tried one by one.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loopctl.checks.detect import ci, harm, packages, python, wording, work
from loopctl.checks.detect.layout import Package, ProjectFiles, is_aside
from loopctl.checks.detect.offers import Offer
from loopctl.checks.detect.packages import Unit
from loopctl.checks.detect.work import JOBS, Candidate, ChosenWork
from loopctl.shell import steps
from loopctl.shell.launchers import ASSIGNMENT
from loopctl.shell.steps import Step
from loopctl.shell.taskfiles import UNKNOWN, upwards

_NEEDLESS = "is no check, or does work that a chosen check does"
_FOR_CHECKING = re.compile(
    r"test|spec|lint|check|type|fmt|format|style|verify|analy|stan|\b(ci|cs|qa)\b"
)
_FOR_BUILDING = re.compile(r"(?!.*(?:doc|site|storybook|demo|example))(?:build|compile)\b")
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
        self.files, self.units = files, units
        self.selection = ChosenWork(units)
        self.doubted: list[Candidate] = []  # tasks for the person to choose
        self._mended: list[tuple[Candidate, Offer]] = []  # behind the rest of their source
        self._last_resorts: list[Candidate] = []  # behind everything
        self._builds: dict[str, list[Candidate]] = defaultdict(list)  # so far, by the offers' job

    def walk(self, script: str, folder: str) -> list[Step]:
        workspace = [unit.folder for unit in self.units if unit.ecosystem.name == "node"]
        return steps.walk(script, folder, self.files.read, workspace)

    def everything(self, script: str, folder: str) -> list[Step]:
        return steps.everything(script, folder, self.files.read, self.files.node_packages)

    def consider(self, offers: Iterable[Offer]) -> None:
        """The offers of one source, best first."""
        for offer in offers:
            if offer.source == "usual":
                self._add(self._candidate(offer.script, offer.folder, offer), offer)
            elif not offer.objection:
                for branch in _branches(self.walk(offer.script, offer.folder), []):
                    self._try(branch, offer._replace(script=branch.step.command.node.source))
        while self._mended:
            self._add(*self._mended.pop(0))

    def finish(self) -> None:
        for candidate in self._last_resorts:
            self.selection.add(candidate, is_required=False)

    def left_out(self, offers: list[Offer]) -> dict[str, str]:
        """Their steps that no check was made from, each with the reason."""
        taken = {each.origin for check in self.selection.chosen for each in (check, *check.builds)}
        reasons: dict[str, str] = {}
        for offer in offers:
            for step, below, _ in _branches(self.everything(offer.script, offer.folder), []):
                text = step.command.node.source
                doubt = step.job != "install" and harm.objection([step, *below], self.files)
                why = ci.UNRESOLVED if "${{" in text else doubt.why if doubt else _NEEDLESS
                if text not in taken and step.job != "shell" and step.program not in ("", UNKNOWN):
                    reasons.setdefault(text, offer.objection or why)
        return reasons

    def _try(self, branch: Branch, offer: Offer) -> None:
        step = branch.step
        is_elsewhere = is_aside(step.cwd) or not self.files.has_folder(step.cwd)
        if _may_fail(step) or (is_elsewhere and step.program != "ctest"):
            return
        if "${{" in step.command.node.source or (step.followed and _has_variables(step)):
            if any(each.job == "test" for each in (step, *branch.below)):
                self._builds[""] += self._builds[offer.job]  # for the tests that stand in
        elif self._is_build(branch):
            self._builds[offer.job] += self._build(branch, offer)
        elif step.followed or step.job not in JOBS:
            self._try_script(branch, offer)
        elif not harm.is_idle(step):
            self._try_tool(branch, offer)

    def _try_script(self, branch: Branch, offer: Offer) -> None:
        whole = self._whole(branch, offer) if _is_for_checking(branch) else None
        if not (whole and (whole.objection or self._is_fit(whole)) and self._add(whole, offer)):
            for each in _branches(branch.below, branch.variables):
                self._try(each, offer._replace(names_tool=False))

    def _try_tool(self, branch: Branch, offer: Offer) -> None:
        step = branch.step
        assert step.tool
        if offer.names_tool or _has_variables(step) or step.tool.name in _USUAL_ONLY:
            for each in self._usual(step, offer):
                self._add(each, offer)
            return
        arguments = harm.only_looking(step) + ["--no-fix"] * self._fixes_by_its_settings(step)
        run = wording.alone(step, wording.edited(step, arguments), branch.variables, self.units)
        own = self._candidate(run, step.cwd, offer)
        if harm.doubt(step, self.files) in (harm.REWRITES, harm.WATCHES):
            self._mended.append((own, offer))
        else:
            self._add(own, offer)

    def _whole(self, branch: Branch, offer: Offer) -> Candidate:
        run = wording.as_written(branch.step, branch.below, branch.variables, self.units)
        return self._candidate(run, branch.step.cwd, offer)

    def _is_fit(self, whole: Candidate) -> bool:
        """Each of its checks counts, and judges the present files."""
        for step in self.walk(whole.run, whole.folder):
            needs_earlier_build = "--no-build" in step.words or step.program == "ctest"
            only_lists = step.program == "gofmt" and step.place.plain  # and then exits 0
            is_unheeded = step.place.masked and (step.job == "test" or not step.is_piped)
            is_unfit = needs_earlier_build or only_lists or is_unheeded
            if (step.job in JOBS and is_unfit) or self._fixes_by_its_settings(step):
                return False
            if step.followed and step.program in _TAKEN_APART:
                return False
        return True

    def _is_build(self, branch: Branch) -> bool:
        step, below, _ = branch
        if not step.followed and step.job != "tasks":
            emits = "noEmit" not in step.text + self.files.text("tsconfig.json", step.cwd)
            copies = step.program in ("cp", "mkdir") and not harm.doubt(step, self.files)
            is_own = re.search(r"\bbuild\.\w+$", step.text) and not step.tool
            return bool(
                step.job == "build" or (step.program == "tsc" and emits) or copies or is_own
            )
        if any(each.job == "test" for each in below):
            return False
        only_builds = {each.job for each in below} & {"build", *JOBS} == {"build"}
        name = work.task_name(step)
        return bool(_FOR_BUILDING.match(name) or (only_builds and name in ("make", "all")))

    def _build(self, branch: Branch, offer: Offer) -> Iterator[Candidate]:
        """It is a check only once tests turn out to follow it."""
        step = branch.step
        if _has_variables(step):
            return
        if step.tool and step.job in ("build", "types"):
            run = wording.alone(step, wording.quoted(step, step.arguments), [], self.units)
            whole = self._candidate(run, step.cwd, offer)
        else:
            whole = self._whole(branch, offer)
        yield whole
        for each in _branches(branch.below, branch.variables) if whole.objection else ():
            if self._is_build(each):
                yield from (part for part in self._build(each, offer) if not part.objection)

    def _fixes_by_its_settings(self, step: Step) -> bool:
        is_ruff_check = step.program == "ruff" and step.job == "lint"
        if not is_ruff_check or "--no-fix" in step.arguments:
            return False
        return any(python.ruff_fixes(Package(self.files, folder)) for folder in upwards(step.cwd))

    def _usual(self, step: Step, offer: Offer) -> Iterator[Candidate]:
        """The ecosystem's command for a step's tool, in its package or else in each."""
        wanted = work.of([step], self.units)[0]
        tool = "go" if wanted.tool == "gotestsum" else wanted.tool
        nearest = packages.around(self.units, step.cwd, wanted.language)
        kin = [unit for unit in self.units if unit.ecosystem.language == wanted.language]
        given = harm.only_looking(step) if offer.names_tool else []
        # Such as `--line-length 100` among a hook's arguments.
        settings = re.findall(r" -[\w-]+[= ][\w,]+(?= |$)", " ".join(["", *given]))
        for unit in [nearest] if nearest else kin:
            for run, _ in unit.usual():
                usual = self._candidate(run + "".join(settings), unit.folder, offer)
                if any((each.job, each.tool) == (wanted.job, tool) for each in usual.works):
                    yield usual
                    break

    def _candidate(self, run: str, folder: str, offer: Offer) -> Candidate:
        """Every command that may become a check is made here, and examined as it will be run."""
        works = work.of(self.walk(run, folder), self.units)
        objection = harm.objection(self.everything(run, folder), self.files)
        return Candidate(run, folder, works, objection, offer.script)

    def _add(self, new: Candidate, offer: Offer) -> bool:
        """Whether it was taken, for now."""
        if not new.works or not new.run.isprintable():
            return False
        is_required = offer.source in ("ci", "hooks")
        if new.job == "test":
            jobs = ("", *offer.after, offer.job)
            builds = (build for job in jobs for build in self._builds[job])
            new = new._replace(builds=tuple(dict.fromkeys(builds)))
        if new.objection:
            is_no_check = new.objection.why in (harm.REWRITES, harm.WATCHES) or ":fix" in new.run
            if not is_no_check and not self.selection.has_done(new, is_required):
                self.doubted.append(new)
                self._builds[""] += new.builds
            return False
        # `make test` may only build a demo, and tests in a browser are slow beside the others.
        is_make = new.run.startswith("make ") or offer.source == "tasks"
        is_doubtful = any((w.is_vague and is_make) or w.tool == "playwright" for w in new.works)
        if is_doubtful or (new.job == "test" and self._is_variant(new, offer)):
            self._last_resorts.append(new)
            return False
        return self.selection.add(new, is_required=is_required)

    def _is_variant(self, new: Candidate, offer: Offer) -> bool:
        """CI often runs a part of the tests again, or runs them in some special way."""
        found = self.walk(new.run, new.folder) if offer.source == "ci" else []
        telling = [step.text for step in found if step.job == "test" or step.program == "export"]
        return offer.is_variant or any(_NARROWS.search(f" {text} ") for text in telling)


def _branches(found: list[Step], inherited: list[str]) -> list[Branch]:
    """A task's variables stay, as one may keep its tests off the real database."""
    branches: list[Branch] = []
    for step in found:
        if step.depth > found[0].depth:
            branches[-1].below.append(step)
            continue
        own = list(filter(ASSIGNMENT.match, step.words[: step.start]))
        branches.append(Branch(step, [], inherited + own))
        if step.program == "export":
            is_kept = ASSIGNMENT.match if step.depth else ci.KEPT_VARIABLE.match
            inherited = inherited + list(filter(is_kept, step.arguments))
    return branches


def _is_for_checking(branch: Branch) -> bool:
    step, below, _ = branch
    ends = [each for each in (step, *below) if not each.followed]
    only_checks = all(each.job in (*JOBS, "shell") for each in ends)
    # Within a script, a program may be on a PATH that only the script has.
    stands_alone = step.depth == 0 or step.job == "tasks" or "/" in step.command.node.source
    is_tool_itself = len(below) == 1 and below[0].trail == step.trail  # `pnpm vitest`
    if not stands_alone or is_tool_itself or _has_variables(step):
        return False
    return only_checks or bool(_FOR_CHECKING.search(step.text))


def _may_fail(step: Step) -> bool:
    return bool(re.search(r"`\|\||ignore", step.place.masked)) or "--exit-zero" in step.arguments


def _has_variables(step: Step) -> bool:
    """Among its arguments, which `xargs` also supplies."""
    return "xargs" in step.via or any(index >= step.start for index in step.command.node.expanded)
