"""The policy that `init` writes, and what it learns from running it once."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence

from loopctl.checks.detect import Detected, Detection, Setup, detect, given
from loopctl.checks.detect.harm import Objection
from loopctl.core.evidence import Report, Result
from loopctl.core.policy import POLICY_FILE, Policy
from loopctl.gate import authorship, turns
from loopctl.gate.project import Project
from loopctl.report.notices import duration, some
from loopctl.shell import disk
from loopctl.system import files
from loopctl.system.text import one_line
from loopctl.workspace import history
from loopctl.workspace.repo import Repo

TRIAL_SECONDS = 900
SLOW_SECONDS = 120  # from here on, a check is better left to CI
_HEADROOM = 4  # for a busy machine, and a growing suite
_LEAST_TIMEOUT = 120
_LEAST_TIMEOUT_TO_COMPILE = 300  # the measured run may have found everything built

HEADER = "# After a change, a turn ends only when these checks pass, or you are told why not."

_LOOP = """\
# A pass may come with caveats, such as changed lines that no test ran. To block on them:
# [loop]
# block_on = ["unrun"]"""

_REVIEW = """\
# Once the checks pass, a fresh model call reviews the diff. Remove this table to turn that off.
[review]
request = true  # it is also sent your prompts, to see whether they were carried out
criteria = []  # such as "Public functions keep their signatures."
{}prove = true  # a model also runs the change in a sandbox; it costs many times a review"""

Timeouts = Mapping[str, int | None]  # by a check's name; None leaves it to the default
_Key = tuple[str, str | int | tuple[str, ...] | None, str]  # with its value and a note


def find(repo: Repo, commands: Sequence[str]) -> Detection:
    read = disk.reader(repo.root)
    return given(commands, read) if commands else detect(history.files(repo), read)


def policy_text(found: Detection, *, review: bool, prove: bool, timeouts: Timeouts) -> str:
    tables = [HEADER, *([_setup(found.setup)] if found.setup else [])]
    for check in found.tables:
        tables.append(_check(check, timeouts.get(check.name, _least_timeout(check))))
    tables += [_LOOP, *([_REVIEW.format("" if prove else "# ")] if review else [])]
    return "\n\n".join(tables) + "\n"


def _setup(setup: Setup) -> str:
    note = "before the checks, in a new worktree and when these change"
    return _table(
        "setup", [("run", setup.run, ""), ("inputs", setup.inputs, note)], setup.objection
    )


def _check(check: Detected, timeout: int | None) -> str:
    name = check.name if re.fullmatch(r"[A-Za-z0-9_-]+", check.name) else _toml(check.name)
    keys: list[_Key] = [
        ("run", check.run, ""),
        ("cwd", check.cwd if check.cwd != "." else None, ""),
        ("fix", check.fix, "runs before the checks, and may change files"),
        ("focus", check.focus, "after a red, reruns the failing tests first"),
        ("junit", check.junit, ""),
        ("coverage", check.coverage, "shows which changed lines ran"),
        ("timeout", None if check.objection else timeout, ""),
    ]
    if check.cwd != "." and not check.objection:
        keys.append(("# paths", (f"/{check.cwd}/",), "skips other changes; list all that it reads"))
    text = _table(f"checks.{name}", keys, check.objection)
    if timeout and timeout >= _HEADROOM * SLOW_SECONDS:
        text += "\n# ci_only = true  # it takes minutes: leave it to CI and `loopctl check --all`"
    return text


def _table(title: str, keys: list[_Key], objection: Objection | None) -> str:
    lines = [f"[{title}]"]
    lines += [f"{k} = {_toml(value)}{note and f'  # {note}'}" for k, value, note in keys if value]
    if objection:
        reason = f"Not taken: {one_line(str(objection), 200)}. If you want it run, uncomment this:"
        lines = [f"# {line}" for line in (reason, *lines)]
    return "\n".join(lines)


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


def retime(project: Project, text: str, timeouts: Timeouts, *, by_agent: bool) -> list[str]:
    """Puts a policy in force that differs only in its timeouts, keeping what was seen of it."""
    with project.transaction():
        if by_agent or turns.agent_at_work(project):  # the edit would wait for a person's `accept`
            return []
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
    return [
        f'check "{name}" now has `timeout = {seconds}`, from the time that it took.'
        if seconds
        else f'check "{name}" could not be timed, so it has the default timeout.'
        for name, seconds in timeouts.items()
    ]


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
