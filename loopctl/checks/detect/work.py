"""A command that may become a check, and the work that it does, so that none is chosen twice."""

import re
from typing import NamedTuple

from loopctl.checks.detect import harm
from loopctl.checks.detect.layout import Package, ProjectFiles
from loopctl.checks.detect.offers import Offer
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
    package: Package | None

    @property
    def folder(self) -> str:
        return self.package.folder if self.package else "."

    @property
    def is_vague(self) -> bool:
        return not self.tool and not self.language

    def is_done(self, chosen: list["Candidate"], is_required: bool) -> bool:
        """A language gets one test runner. It gets a second linter only if that `is_required`."""
        may_have_several = is_required and self.job != "test"
        for done in (each for check in chosen for each in check.works if each.job == self.job):
            is_alike = done.language == self.language or done.is_vague or self.is_vague
            # Two formatters of one style would each undo the other's `fix`.
            is_same = done.tool == self.tool or {done.tool, self.tool} == {"ruff", "black"}
            reaches_down = done.tool and done.package and done.package.covers(self.folder)
            is_here = done.folder == self.folder or reaches_down
            if is_alike and is_here and (is_same or not may_have_several):
                return True
        return False


class Candidate:
    """It is examined as it will be run, and not as the project wrote it."""

    def __init__(self, run: str, folder: str, offer: Offer, files: ProjectFiles) -> None:
        self.run, self.folder, self.offer = run, folder, offer
        self.steps = files.walk(run, folder)
        self.works = works_of(self.steps, files)
        self.job = max((work.job for work in self.works), key=JOBS.index, default="")
        self.objection = harm.objection(files.everything(run, folder), files)
        self.builds: list[Candidate] = []  # that came before its tests


def works_of(found: list[Step], files: ProjectFiles) -> list[Work]:
    """`found` is a command's walk. An unknown program does the job that its task is named for."""
    ends = [step for step in found if step.program and not step.followed and not harm.is_idle(step)]
    works = [
        _work(step, job, step.tool.name, step.tool.language, files)
        for step in ends
        for job in step.jobs
        if step.tool and job in JOBS
    ]
    may_check = (None, "tasks", "container", "text")
    unknown = [step for step in ends if step.job in may_check or step.program in _CONDITIONS]
    name = task_name(found[0]) if unknown else ""
    job = next((job for job, pattern in _NAMES.items() if re.fullmatch(pattern, name)), None)
    if job and not any(work.job == job or name == "check" for work in works):
        programs = (*unknown[-1].via, unknown[-1].program)
        language = next((_LANGUAGES[each] for each in programs if each in _LANGUAGES), "")
        works.append(_work(unknown[-1], job, "", language, files))
    return works


def task_name(step: Step) -> str:
    names_it = step.job == "tasks" or step.program in ("node", "ruby", "sh", "bash")
    words = [word for word in step.arguments if not word.startswith("-")] if names_it else []
    return (words or [step.program])[-1].rpartition("/")[2]


def _work(step: Step, job: str, tool: str, language: str, files: ProjectFiles) -> Work:
    language = "javascript" if tool == "playwright" else language
    named = (join(step.cwd, word) for word in step.arguments if language)  # `pytest api/tests`
    holders = (files.package_around(folder, language) for folder in (step.cwd, *named))
    return Work(job, tool, language, next(filter(None, holders), None))
