"""The policy that `init` writes, and what it learns from running it once."""

import json
import math
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence

from loopctl.checks.detect import Detected, Detection, detect, given
from loopctl.checks.detect.harm import Objection
from loopctl.core.errors import UsageError
from loopctl.core.evidence import Report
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

Timeouts = Mapping[str, int]  # by a check's name
_Key = tuple[str, str | int | tuple[str, ...] | None, str]  # with its value and a note


def find(repo: Repo, commands: Sequence[str], tell: Callable[[str], None]) -> Detection:
    """At least one check. It tells of what it did not take."""
    read = disk.reader(repo.root)
    found = given(commands, read) if commands else detect(history.files(repo), read)
    for path in found.broken:
        tell(f"Skipped {one_line(path, 200)}, which does not parse.")
    if found.unexamined:
        tell(f"Too many packages. Did not look for checks in {some(found.unexamined)}.")
    if found.left_out:
        tell("Left out these steps of CI:\n")
    for reason in dict.fromkeys(reason for _, reason in found.left_out):
        steps = (f"    {one_line(step, 94)}\n" for step, why in found.left_out if why == reason)
        tell(f"  It {reason}:\n{''.join(steps)}")
    if found.checks:
        return found
    for task in found.tables:
        tell(one_line(f"Did not take `{task.run}`: {task.objection}.", 400))
    example = next((task.run for task in found.tables if task.cwd == "."), "make test")
    safe = " that is known to be harmless" if found.tables else " in this project"
    raise UsageError(f"found no check{safe}. Name one: loopctl init --check {shlex.quote(example)}")


def policy_text(found: Detection, *, review: bool, prove: bool, timeouts: Timeouts) -> str:
    tables = [HEADER]
    if found.setup:
        run, inputs, objection = found.setup
        note = "it runs in a new worktree, and when these change"
        tables.append(_table("setup", [("run", run, ""), ("inputs", inputs, note)], objection))
    tables += [_check(check, timeouts.get(check.name)) for check in found.tables]
    tables += [_LOOP, *([_REVIEW.format("" if prove else "# ")] if review else [])]
    return "\n\n".join(tables) + "\n"


def _check(check: Detected, timeout: int | None) -> str:
    name = check.name if re.fullmatch(r"[A-Za-z0-9_-]+", check.name) else _toml(check.name)
    keys: list[_Key] = [
        ("run", check.run, ""),
        ("cwd", check.cwd if check.cwd != "." else None, ""),
        ("fix", check.fix, "runs before the checks, and may change files"),
        ("focus", check.focus, "after a red, reruns the failing tests first"),
        ("junit", check.junit, ""),
        ("coverage", check.coverage, "shows which changed lines ran"),
        ("timeout", timeout, ""),
    ]
    if check.cwd != "." and not check.objection:
        keys.append(("# paths", (f"/{check.cwd}/",), "skips other changes; list all that it reads"))
    return _table(f"checks.{name}", keys, check.objection)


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


def timeouts_after(policy: Policy, report: Report) -> Timeouts:
    """For the checks whose trial run came near their timeout."""
    wanted = {r.check: 30 * math.ceil(_HEADROOM * r.seconds / 30) for r in report.results}
    short = (check.name for check in policy.checks if wanted.get(check.name, 0) > check.timeout)
    return {name: min(wanted[name], 2 * TRIAL_SECONDS) for name in short}


def retime(project: Project, text: str, timeouts: Timeouts, *, by_agent: bool) -> list[str]:
    """Puts a policy in force that differs only in its timeouts, keeping what was seen of it."""
    with project.transaction():
        if by_agent or turns.agent_at_work(project):  # the edit would wait for a person's `accept`
            return []
    files.write(project.repo.path(POLICY_FILE), text.encode())
    with project.transaction():
        project.save(authorship.view(project).checkout)
        memory = project.memory()
        latest = dict(memory.latest)
        for name in timeouts.keys() & latest.keys():
            retimed = latest[name].check._replace(timeout=timeouts[name])
            latest[name] = latest[name]._replace(check=retimed)
        project.remember(memory._replace(latest=latest))
    return [f'check "{name}" is slow, so it has `timeout = {n}`.' for name, n in timeouts.items()]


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
            "what fails now will block each session once. "
            "Fix it, or waive it: `loopctl accept --failures`."
        )
