"""What is wrong with a policy's commands, as far as can be seen without a run. `init` asks too."""

import re
from collections.abc import Iterator

from loopctl.actions.init import HEADER
from loopctl.checks.detect import harm
from loopctl.checks.detect.layout import ProjectFiles
from loopctl.core.policy import POLICY_FILE, Check, Policy
from loopctl.hosts.notes import Note, warning
from loopctl.policy_file import OLD_HEADER, guessed_paths
from loopctl.report.notices import some
from loopctl.shell import disk, steps
from loopctl.shell.steps import Step
from loopctl.shell.taskfiles import UNKNOWN, join
from loopctl.workspace import history
from loopctl.workspace.repo import Repo

TAKE_THE_RUNNER = "Unless you want that, give the check the runner's own command as its `run`."
_RUNNERS_SETTINGS = (
    "package.json jest.config.* vite*.config.* .mocharc* pyproject.toml pytest.* tox.ini setup.cfg"
)


def warnings(repo: Repo, policy: Policy, text: str) -> Iterator[Note]:
    files = ProjectFiles(history.files(repo), disk.reader(repo.root))
    for check in policy.checks:
        found = files.everything(check.run, check.cwd)
        if piped := steps.piped_test(found):
            yield warning(
                f'In check "{check.name}", a pipe hides the exit code of `{piped.text}`.',
                "Remove the pipe: loopctl shortens the output itself.",
            )
        for report in _report_files(check):
            if not history.is_ignored(repo, report):
                yield warning(f'Check "{check.name}" writes {report}.', "Add it to .gitignore.")
        yield from _other_worktrees(check, found, files)
        # Today's `init` takes no such task, so there it is the person's choice.
        if HEADER not in text:
            unseen = [step for step in found if step.trail or OLD_HEADER in text]
            yield from _doubts(check, unseen, files)
    for line in guessed_paths(text):
        yield warning(
            f"An earlier `init` guessed `{line}`, which can miss a file that the check reads. "
            "So it is ignored, and the check runs for every change.",
            f"Delete that line of {POLICY_FILE}. To keep it, end it with a comment of your own.",
        )


def _report_files(check: Check) -> list[str]:
    """Those in the repository that it names outright."""
    paths = [join(check.cwd, name) for name in (check.coverage, check.junit) if name]
    return [path for path in paths if "*" not in path and not path.startswith(("/", "../"))]


def _other_worktrees(check: Check, found: list[Step], files: ProjectFiles) -> Iterator[Note]:
    for step in found:
        if step.tool and step.tool.strays and step.cwd == "." and not step.followed:
            known = " ".join([*step.arguments, f"\n{files.text(_RUNNERS_SETTINGS)}"])
            if re.match(step.tool.strays, known, re.DOTALL):
                yield warning(
                    f'Check "{check.name}" can collect other sessions\' tests from '
                    ".claude/worktrees/.",
                    f"To keep them out, {step.tool.worktrees}.",
                )


def _doubts(check: Check, found: list[Step], files: ProjectFiles) -> Iterator[Note]:
    doubts: dict[str, list[str]] = {}
    for step in found:
        if step.program != UNKNOWN and (why := harm.doubt(step, files)):
            doubts.setdefault(why, []).append(f"`{step.source}`")
    for why, sources in doubts.items():
        yield warning(
            f'At each stop, check "{check.name}" runs what {why}: {", ".join(sources)}.',
            TAKE_THE_RUNNER,
        )
    if idle := [f"`{step.text}`" for step in found if step.tool and harm.is_idle(step)]:
        yield warning(f'In check "{check.name}", {some(idle)} cannot fail.', "Correct its `run`.")
