"""The work that a command does, so that none is chosen twice."""

import re
from typing import NamedTuple

from loopctl.checks.detect import harm, packages
from loopctl.checks.detect.packages import Unit
from loopctl.shell.steps import Step
from loopctl.shell.taskfiles import join

JOBS = ("format", "lint", "types", "test")  # cheapest first

_NAMES = {
    "test": r"(?:(?:run|unit)[-_]?)?(?:tests?(?:[:_-](?:unit|ci|all))?|check)(?:\.\w+)?",
    "lint": r"lint(?:\.\w+)?",
}
_CONDITIONS = ("test", "[", "[[")
_LANGUAGES = {"composer": "php", "php": "php", "rake": "ruby", "ruby": "ruby"}
_LANGUAGES |= dict.fromkeys(("python", "tox", "nox"), "python")
_LANGUAGES |= dict.fromkeys(("node", "npm", "pnpm", "yarn", "bun", "turbo", "nx"), "javascript")


class Work(NamedTuple):
    job: str
    tool: str  # "" for a program that only its name shows to be a check
    language: str
    folder: str  # of the package

    @property
    def is_vague(self) -> bool:
        return not self.tool and not self.language


class Candidate(NamedTuple):
    run: str
    folder: str
    works: tuple[Work, ...]
    objection: harm.Objection | None = None  # why `init` may not run it
    origin: str = ""  # the step that it was made from
    builds: tuple["Candidate", ...] = ()  # that came before its tests

    @property
    def job(self) -> str:
        return max((work.job for work in self.works), key=JOBS.index)


def of(found: list[Step], units: list[Unit]) -> tuple[Work, ...]:
    """`found` is a command's walk. An unknown program does the job that its task is named for."""
    ends = [step for step in found if not step.followed]
    works = [
        _work(step, job, step.tool.name, step.tool.language, units)
        for step in ends
        for job in step.jobs
        if step.tool and job in JOBS and not harm.is_idle(step)
    ]
    may_check = (None, "tasks", "container", "text")
    unknown = [step for step in ends if step.job in may_check or step.program in _CONDITIONS]
    unknown = [step for step in unknown if step.program and not harm.is_idle(step)]
    name = task_name(found[0]) if unknown else ""
    job = next((job for job, pattern in _NAMES.items() if re.fullmatch(pattern, name)), None)
    if job and not any(work.job == job or name == "check" for work in works):
        programs = (*unknown[-1].via, unknown[-1].program)
        language = next((_LANGUAGES[each] for each in programs if each in _LANGUAGES), "")
        works.append(_work(unknown[-1], job, "", language, units))
    return tuple(dict.fromkeys(works))


def task_name(step: Step) -> str:
    names_it = step.job == "tasks" or step.program in ("node", "ruby", "sh", "bash")
    words = [word for word in step.arguments if not word.startswith("-")] if names_it else []
    return (words or [step.program])[-1].rpartition("/")[2]


def _work(step: Step, job: str, tool: str, language: str, units: list[Unit]) -> Work:
    language = "javascript" if tool == "playwright" else language
    named = (join(step.cwd, word) for word in step.arguments)  # as in `pytest api/tests`
    holders = (packages.around(units, folder, language) for folder in (step.cwd, *named))
    unit = next(filter(None, holders), None) if language else packages.around(units, step.cwd)
    return Work(job, tool, language, unit.folder if unit else ".")


class ChosenWork:
    def __init__(self, units: list[Unit]) -> None:
        self.chosen: list[Candidate] = []
        self._units = units

    def add(self, new: Candidate, *, is_required: bool) -> bool:
        """It takes the place of those whose work it all does.

        A language gets one test runner. It gets a second linter only if that `is_required`.
        """
        if self.has_done(new, is_required):
            return False
        others = [old for old in self.chosen if not set(old.works) <= set(new.works)]
        if any(self._is_done(work, others, True) for work in new.works):
            return False
        builds = [build for old in self.chosen if old not in others for build in old.builds]
        self.chosen = [*others, new._replace(builds=(*builds, *new.builds))]
        return True

    def has_done(self, new: Candidate, is_required: bool) -> bool:
        return all(self._is_done(work, self.chosen, is_required) for work in new.works)

    def _is_done(self, work: Work, chosen: list[Candidate], is_required: bool) -> bool:
        may_have_several = is_required and work.job != "test"
        for done in (each for check in chosen for each in check.works if each.job == work.job):
            is_alike = done.language == work.language or done.is_vague or work.is_vague
            # Two formatters of one style would each undo the other's `fix`.
            is_same = done.tool == work.tool or {done.tool, work.tool} == {"ruff", "black"}
            if is_alike and (is_same or not may_have_several) and self._covers(done, work.folder):
                return True
        return False

    def _covers(self, done: Work, folder: str) -> bool:
        unit = packages.around(self._units, done.folder, done.language)
        reaches_down = unit and unit.folder == done.folder and done.tool and unit.covers(folder)
        return done.folder == folder or bool(reaches_down)
