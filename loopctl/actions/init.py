"""The policy that `init` writes, and what it learns from running it once."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence

from loopctl.checks.detect import Detected, Detection, detect, focus_for
from loopctl.core.evidence import Report, Result
from loopctl.core.policy import POLICY_FILE, Check, Policy
from loopctl.gate import authorship
from loopctl.gate.project import Project
from loopctl.report.notices import duration, some
from loopctl.shell import disk, steps
from loopctl.shell.taskfiles import join
from loopctl.system import files
from loopctl.workspace import history
from loopctl.workspace.repo import Repo

TRIAL_SECONDS = 900
SLOW_SECONDS = 120  # from here on, a check is better left to CI
_HEADROOM = 4  # for a busy machine, and a growing suite
_LEAST_TIMEOUT = 120
_LEAST_TIMEOUT_TO_COMPILE = 300  # the measured run may have found everything built

_HEADER = "# A turn that changes files ends only when these checks pass, or you are told why not."

_LOOP = """\
# A pass may come with caveats, such as changed lines that no test ran. To block on them:
# [loop]
# block_on = ["unrun"]"""

_REVIEW = """\
# Once the checks pass, a fresh model call reviews the diff. Remove this table to turn that off.
[review]
request = true  # it is also sent your prompts, to see whether they were carried out
criteria = []  # such as "Public functions keep their signatures.\""""

Timeouts = Mapping[str, int | None]  # by a check's name; None leaves it to the default


def find(repo: Repo, commands: Sequence[str]) -> Detection:
    if commands:
        return Detection(_from_commands(commands))
    return detect(history.files(repo), disk.reader(repo.root))


def _from_commands(commands: Sequence[str]) -> list[Detected]:
    """Checks for the commands that a person gave, named after what they seem to do."""
    hints = {
        "tests": r"test|jest|mocha|rspec|phpunit",
        "types": r"mypy|pyright|tsc|typecheck",
        "lint": r"lint|ruff|clippy|vet|rubocop",
    }
    checks: dict[str, Detected] = {}
    for command in commands:
        kind = next((name for name, hint in hints.items() if re.search(hint, command)), "check")
        name = f"{kind}{len(checks) + 1}" if kind in checks else kind
        checks[name] = Detected(name, command, focus=focus_for(command))
    return list(checks.values())


def policy_text(
    checks: Sequence[Detected], *, review: bool, timeouts: Timeouts | None = None
) -> str:
    timeouts = timeouts or {}
    tables = (_table(check, timeouts.get(check.name, _least_timeout(check))) for check in checks)
    return "\n\n".join([_HEADER, *tables, _LOOP, *([_REVIEW] if review else [])]) + "\n"


def _table(check: Detected, timeout: int | None) -> str:
    name = check.name if re.fullmatch(r"[A-Za-z0-9_-]+", check.name) else _toml(check.name)
    keys = (
        ("run", check.run, ""),
        ("cwd", check.cwd if check.cwd != "." else None, ""),
        ("fix", check.fix, "runs before the checks, and may change files"),
        ("focus", check.focus, "after a red, reruns the failing tests first"),
        ("paths", check.paths, "all but prose" if check.paths[:1] == ("**",) else ""),
        ("junit", check.junit, ""),
        ("coverage", check.coverage, "shows which changed lines ran"),
        ("timeout", timeout, ""),
    )
    lines = [
        f"{key} = {_toml(value)}{f'  # {note}' if note else ''}"
        for key, value, note in keys
        if value
    ]
    if timeout and timeout >= _HEADROOM * SLOW_SECONDS:
        lines.append(
            "# ci_only = true  # it takes minutes: leave it to CI and `loopctl check --all`"
        )
    return "\n".join([f"[checks.{name}]", *lines])


def _toml(value: str | int | tuple[str, ...]) -> str:
    """JSON's strings and lists of them are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _least_timeout(check: Detected) -> int:
    return _LEAST_TIMEOUT_TO_COMPILE if check.compiles else _LEAST_TIMEOUT


def timeouts_after(checks: Sequence[Detected], report: Report) -> Timeouts:
    """Those that the trial run showed should be other than the least."""
    results = {result.check: result for result in report.results}
    found = {
        check: _timeout(check, results[check.name]) for check in checks if check.name in results
    }
    return {check.name: each for check, each in found.items() if each != _least_timeout(check)}


def _timeout(check: Detected, result: Result) -> int | None:
    if result.timed_out:
        return TRIAL_SECONDS
    if result.status == "unverified":  # nothing was measured
        return None
    measured = 30 * math.ceil(_HEADROOM * result.seconds / 30)
    return max(_least_timeout(check), min(measured, 2 * TRIAL_SECONDS))


def write(repo: Repo, text: str) -> None:
    files.write(repo.path(POLICY_FILE), text.encode())


def retime(project: Project, text: str) -> None:
    """Puts a policy in force that differs only in its timeouts, keeping what was seen of it."""
    write(project.repo, text)
    with project.transaction():
        checkout = authorship.view(project).checkout
        project.save(checkout)
        checks = {check.name: check for check in project.policy(checkout).checks}
        memory = project.memory()
        latest = {
            name: known._replace(check=checks[name])
            for name, known in memory.latest.items()
            if name in checks and known.check._replace(timeout=checks[name].timeout) == checks[name]
        }
        project.remember(memory._replace(latest=latest))


def warnings(repo: Repo, policy: Policy) -> Iterator[str]:
    """What can be seen without a run."""
    for check in policy.checks:
        if piped := steps.piped_test(steps.steps(check.run, check.cwd, disk.reader(repo.root))):
            yield (
                f'in check "{check.name}", a pipe hides the exit code of `{piped.text}`. '
                "Remove the pipe: loopctl shortens the output itself."
            )
        for report in _report_files(check):
            if not history.is_ignored(repo, report):
                yield f'check "{check.name}" writes {report}. Add it to .gitignore.'


def _report_files(check: Check) -> list[str]:
    """Those in the repository that it names outright."""
    paths = [join(check.cwd, name) for name in (check.coverage, check.junit) if name]
    return [path for path in paths if "*" not in path and not path.startswith(("/", "../"))]


def advice(policy: Policy, report: Report) -> Iterator[str]:
    red = {result.check for result in report.results if result.status == "failed"}
    if fixers := [check.name for check in policy.checks if check.fix and check.name in red]:
        yield f"the `fix` of {some(fixers)} has not run yet. At the first stop, it will."
    waited_for = {check.name for check in policy.checks if not check.ci_only}
    for result in report.results:
        if result.check in waited_for and result.seconds >= SLOW_SECONDS:
            yield (
                f'check "{result.check}" took {duration(result.seconds)}, and a stop waits '
                "for it. To leave it to CI, set `ci_only = true`."
            )
    if report.failures:
        yield (
            "what fails now will block the agent too. "
            "Fix it, or waive it: `loopctl accept --failures`."
        )
