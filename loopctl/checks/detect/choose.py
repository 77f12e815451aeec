"""Takes from what a project offers one command for each piece of work.

A script or task is taken whole where all of it is known to be harmless. Otherwise its steps are
tried one by one.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from loopctl.checks.detect import ci, harm, wording
from loopctl.checks.detect.layout import ProjectFiles, is_aside
from loopctl.checks.detect.offers import Offer
from loopctl.checks.detect.work import JOBS, Candidate, task_name, works_of
from loopctl.shell.launchers import ASSIGNMENT
from loopctl.shell.steps import Step
from loopctl.shell.taskfiles import UNKNOWN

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
_ANY_JOB = ""


class Chooser:
    def __init__(self, files: ProjectFiles, *sources: Iterable[Offer]) -> None:
        """The sources come best first, as do the offers of each."""
        self.files = files
        self.chosen: list[Candidate] = []
        self.doubted: list[Candidate] = []  # tasks for the person to choose
        self._mended: list[Candidate] = []  # they wait for the rest of their source
        self._last_resorts: list[Candidate] = []  # they wait for every source
        self._builds: dict[str, list[Candidate]] = defaultdict(list)  # so far, by the offers' job
        for offers in sources:
            for offer in offers:
                self._consider(offer)
            while self._mended:
                self._add(self._mended.pop(0))
        for candidate in self._last_resorts:
            self._take(candidate, is_required=False)

    def left_out(self, offers: list[Offer]) -> dict[str, str]:
        """Their steps that no check was made from, each with the reason."""
        taken = {each.offer.script for check in self.chosen for each in (check, *check.builds)}
        reasons: dict[str, str] = {}
        for offer in offers:
            for step, _ in _outermost(self.files.everything(offer.script, offer.folder), offer):
                doubt = step.job != "install" and harm.objection([step, *step.below], self.files)
                why = ci.UNRESOLVED if "${{" in step.source else doubt.why if doubt else _NEEDLESS
                is_telling = step.job != "shell" and step.program not in ("", UNKNOWN)
                if is_telling and step.source not in taken:
                    reasons.setdefault(step.source, offer.objection or why)
        return reasons

    def _consider(self, offer: Offer) -> None:
        if offer.source == "usual":
            self._add(Candidate(offer.script, offer.folder, offer, self.files))
        elif not offer.objection:
            for step, own in _outermost(self.files.walk(offer.script, offer.folder), offer):
                self._try(step, own._replace(script=step.source))

    def _try(self, step: Step, offer: Offer) -> None:
        may_fail = re.search(r"`\|\||ignore", step.place.masked) or "--exit-zero" in step.arguments
        is_elsewhere = is_aside(step.cwd) or not self.files.has_folder(step.cwd)
        if may_fail or (is_elsewhere and step.program != "ctest"):
            return
        if "${{" in step.source or (step.followed and step.has_unseen_words):
            if any(each.job == "test" for each in (step, *step.below)):
                self._builds[_ANY_JOB] += self._builds[offer.job]  # for the tests that stand in
        elif self._is_build(step):
            self._builds[offer.job] += self._build(step, offer)
        elif step.followed or step.job not in JOBS:
            self._try_script(step, offer)
        elif not harm.is_idle(step):
            self._try_tool(step, offer)

    def _try_script(self, step: Step, offer: Offer) -> None:
        whole = self._whole(step, offer) if _is_for_checking(step) else None
        if not (whole and (whole.objection or _is_fit(whole)) and self._add(whole)):
            for each, own in _outermost(step.below, offer._replace(names_tool=False)):
                self._try(each, own)

    def _try_tool(self, step: Step, offer: Offer) -> None:
        if offer.names_tool or step.has_unseen_words or step.tool_name in _USUAL_ONLY:
            for each in self._usual(step, offer):
                self._add(each)
            return
        run = wording.alone(step, harm.only_looking(step, self.files), self.files)
        own = Candidate(wording.assignments(offer.variables) + run, step.cwd, offer, self.files)
        if harm.doubt(step, self.files) in (harm.REWRITES, harm.WATCHES):
            self._mended.append(own)
        else:
            self._add(own)

    def _whole(self, step: Step, offer: Offer) -> Candidate:
        run = wording.assignments(offer.variables) + wording.as_written(step, self.files)
        return Candidate(run, step.cwd, offer, self.files)

    def _is_build(self, step: Step) -> bool:
        if step.followed or step.job == "tasks":
            name, jobs = task_name(step), {each.job for each in step.below} & {"build", *JOBS}
            makes_all = name in ("make", "all") and jobs == {"build"}
            return "test" not in jobs and bool(makes_all or _FOR_BUILDING.match(name))
        if step.program == "tsc":
            return "noEmit" not in step.text + self.files.text("tsconfig.json", step.cwd)
        if step.program in ("cp", "mkdir"):
            return not harm.doubt(step, self.files)
        return step.job == "build" if step.tool else bool(re.search(r"\bbuild\.\w+$", step.text))

    def _build(self, step: Step, offer: Offer) -> Iterator[Candidate]:
        """It is a check only once tests turn out to follow it."""
        if step.has_unseen_words:
            return
        if step.job in ("build", "types"):
            run = wording.launched(step, wording.quoted(step, step.arguments), self.files)
            whole = Candidate(run, step.cwd, offer, self.files)
        else:
            whole = self._whole(step, offer)
        yield whole
        for each, own in _outermost(step.below, offer) if whole.objection else ():
            if self._is_build(each):
                yield from (part for part in self._build(each, own) if not part.objection)

    def _usual(self, step: Step, offer: Offer) -> Iterator[Candidate]:
        """The ecosystem's command for a step's tool, in its package or else in each."""
        job, tool, language, _ = works_of([step], self.files)[0]
        tool = "go" if tool == "gotestsum" else tool
        nearest = self.files.package_around(step.cwd, language)
        kin = [each for each in self.files.packages if each.ecosystem.language == language]
        given = harm.only_looking(step, self.files) if offer.names_tool else []
        # Such as `--line-length 100` among a hook's arguments.
        settings = "".join(re.findall(r" -[\w-]+[= ][\w,]+(?= |$)", " ".join(["", *given])))
        variables = wording.assignments(offer.variables)
        for package in [nearest] if nearest else kin:
            for run, _ in package.ecosystem.usual(package):
                given_to_all = f"export {variables}&& " if variables and "&&" in run else variables
                run = given_to_all + package.launch(run) + settings
                usual = Candidate(run, package.folder, offer, self.files)
                if any((each.job, each.tool) == (job, tool) for each in usual.works):
                    yield usual
                    break

    def _add(self, new: Candidate) -> bool:
        """Whether it was taken, for now."""
        if not new.works or not new.run.isprintable():
            return False
        is_required = new.offer.source in ("ci", "hooks")
        if new.job == "test":
            jobs = (_ANY_JOB, *new.offer.after, new.offer.job)
            new.builds = list(dict.fromkeys(build for job in jobs for build in self._builds[job]))
        if new.objection:
            is_no_check = new.objection.why in (harm.REWRITES, harm.WATCHES) or ":fix" in new.run
            if not is_no_check and not self._is_done(new, is_required):
                self.doubted.append(new)
                self._builds[_ANY_JOB] += new.builds
            return False
        if _is_last_resort(new):
            self._last_resorts.append(new)
            return False
        return self._take(new, is_required)

    def _take(self, new: Candidate, is_required: bool) -> bool:
        """It takes the place of those whose work it all does, and may repeat that of no other."""
        replaced = [old for old in self.chosen if set(old.works) <= set(new.works)]
        others = [old for old in self.chosen if old not in replaced]
        repeats = any(work.is_done(others, is_required=True) for work in new.works)
        if repeats or self._is_done(new, is_required):
            return False
        new.builds = [build for each in (*replaced, new) for build in each.builds]
        self.chosen = [*others, new]
        return True

    def _is_done(self, new: Candidate, is_required: bool) -> bool:
        return all(work.is_done(self.chosen, is_required) for work in new.works)


def _outermost(found: list[Step], offer: Offer) -> Iterator[tuple[Step, Offer]]:
    """Each with its variables, as one may keep a task's tests off the real database."""
    exported = list(offer.variables)
    for step in (step for step in found if step.depth == found[0].depth):
        own = filter(ASSIGNMENT.match, step.words[: step.start])
        yield step, offer._replace(variables=(*exported, *own))
        if step.program == "export":
            is_kept = ASSIGNMENT.match if step.depth else ci.KEPT_VARIABLE.match
            exported += filter(is_kept, step.arguments)


def _is_for_checking(step: Step) -> bool:
    only_checks = all(each.followed or each.job in (*JOBS, "shell") for each in (step, *step.below))
    # Within a script, a program may be on a PATH that only the script has.
    stands_alone = step.depth == 0 or step.job == "tasks" or "/" in step.source
    is_tool_itself = [each.trail for each in step.below] == [step.trail]  # `pnpm vitest`
    if not stands_alone or is_tool_itself or step.has_unseen_words:
        return False
    return only_checks or bool(_FOR_CHECKING.search(step.text))


def _is_fit(whole: Candidate) -> bool:
    """Each of its checks counts, and judges the present files."""
    for step in whole.steps:
        needs_earlier_build = "--no-build" in step.words or step.program == "ctest"
        only_lists = step.tool_name == "gofmt" and step.place.plain  # and then exits 0
        is_unheeded = step.place.masked and (step.job == "test" or not step.is_piped)
        if step.job in JOBS and (needs_earlier_build or only_lists or is_unheeded):
            return False
    return not any(step.followed and step.program in _TAKEN_APART for step in whole.steps)


def _is_last_resort(new: Candidate) -> bool:
    # `make test` may only build a demo, and tests in a browser are slow beside the others.
    is_task = new.run.startswith("make ") or new.offer.source == "tasks"
    if any((work.is_vague and is_task) or work.tool == "playwright" for work in new.works):
        return True
    # CI often runs a part of the tests again, or runs them in some special way.
    telling = [step.text for step in new.steps if step.job == "test" or step.program == "export"]
    is_variant = new.offer.is_variant or any(_NARROWS.search(f" {text} ") for text in telling)
    return is_variant and new.job == "test" and new.offer.source == "ci"
