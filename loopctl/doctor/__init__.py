"""`loopctl doctor`: proves that the gate is on, or says what keeps it off. It changes nothing."""

import os
import re
import shutil
import subprocess
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from loopctl import VERSION, ledger, sandbox
from loopctl.core.checkout import Checkout, protected_edits
from loopctl.core.errors import LoopctlError, UsageError
from loopctl.core.memory import Memory
from loopctl.core.policy import POLICY_FILE, Check, Loop, Policy, Reviewer
from loopctl.doctor import pitfalls, workflows
from loopctl.gate import project as projects
from loopctl.hosts.diagnosis import diagnose
from loopctl.hosts.notes import Diagnosis, Note, fault, ok, warning
from loopctl.policy_file import parse
from loopctl.report.notices import count
from loopctl.review import backends
from loopctl.shell import steps
from loopctl.workspace.repo import Repo

__all__ = ["Note", "examine"]

_CHANGES_LOOKUP = ("cd", ".", "source", "export", "eval", "set", "if", "for", "while", "case", "{")


def examine(repo: Repo, start: str) -> Iterator[Note]:
    """For a session started in `start` with this process's environment."""
    start = os.path.realpath(start)
    yield ok(f"This is loopctl {VERSION}.")
    in_force = yield from _in_force(repo)

    max_blocks = (in_force[0].loop if in_force else Loop()).max_blocks
    found = diagnose(repo, start, max_blocks)
    gated = [each for each in found if each.has_entries] or found[:1]
    yield from _host_notes(gated)

    if in_force:
        policy, text, memory = in_force
        yield from pitfalls.warnings(repo, policy, text)
        path, setup = gated[0].env.get("PATH", os.defpath), policy.setup
        for check in filter(None, (setup, *policy.checks)):
            yield from programs(repo, check, memory, path, is_set_up=bool(setup))
        if timeouts := [each.stop_timeout for each in gated if each.stop_timeout]:
            yield from _timing(policy, memory, min(timeouts))
        if policy.review:
            reviewers = {backends.choose(policy.review, each.host): each for each in gated[::-1]}
            for reviewer, each in reviewers.items():
                yield _sign_in(reviewer, each.reviewers_env, repo.root)
        yield prover(policy.review, gated[0].env)
    yield from workflows.warnings(Path(repo.root))


def _host_notes(gated: list[Diagnosis]) -> Iterator[Note]:
    """If one host works, the faults of a client that is not installed here are a teammate's."""
    one_works = any(all(note.level != "fault" for note in each.notes) for each in gated)
    for each in gated:
        excused = one_works and not shutil.which(each.host)
        for note in each.notes:
            yield note._replace(level="warning") if excused and note.remedy else note


def _in_force(repo: Repo) -> Generator[Note, None, tuple[Policy, str, Memory] | None]:
    """What the next turn would be held to. The ledger is only read, and none is created."""
    text, memory = projects.read_policy(repo.path(POLICY_FILE)), Memory()
    checkout, mid_turn = None, False
    try:
        if os.path.exists(os.path.join(repo.home, ledger.FILE)):
            with closing(ledger.Ledger(repo.home)) as book:
                checkout, mid_turn = book.load("checkout", Checkout), bool(book.open_sessions())
                memory = book.load("memory", Memory) or memory
    except LoopctlError as error:
        yield fault(f"The gate cannot keep its state: {error}", "Then run `loopctl doctor` again.")
    if checkout and checkout.paused:
        yield fault("The gate is paused in this worktree.", "Run `loopctl resume`.")
    inert = checkout and (mid_turn or POLICY_FILE in protected_edits(checkout, checkout.seen))
    if checkout and inert and text != checkout.adopted:
        text = checkout.adopted
        yield warning(
            f"{POLICY_FILE} was changed during a turn, so the change is not in force.",
            "Read the change, then run `loopctl accept`, or undo it.",
        )
    if text is None:
        yield fault(f"No {POLICY_FILE} is in force in {repo.root}.", "Run `loopctl init`.")
        return None
    try:
        policy = parse(text)
    except UsageError as error:
        yield fault(f"The policy is broken: {error}", f"Correct {POLICY_FILE}.")
        return None
    parts = count(len(policy.checks), "check"), count(len(policy.rules), "rule")
    yield ok(f"The policy has {', '.join(parts)} and {'a' if policy.review else 'no'} review.")
    return policy, text, memory


def programs(
    repo: Repo, check: Check, memory: Memory, path: str, *, is_set_up: bool
) -> Iterator[Note]:
    """Looks each program up on the hooks' PATH, and runs none. [setup] may install one by path."""
    directory, name = repo.path(check.cwd), f'Check "{check.name}"'
    if not os.path.isdir(directory):
        remedy = "Restore it, or correct `cwd` in the policy."
        yield fault(f'{name} has no directory "{check.cwd}".', remedy)
        return
    env = {"PATH": dict(check.env).get("PATH", path)}
    wanted = dict.fromkeys([*_programs(check.fix or ""), *_programs(check.run)])
    lookup = ["/bin/sh", "-c", 'command -v -- "$0"']
    missing = [
        program
        for program in wanted
        if not (is_set_up and "/" in program)
        and subprocess.run(
            [*lookup, program], cwd=directory, env=env, capture_output=True
        ).returncode
    ]
    for program in missing:
        remedy = "Install it, or start the agent with the project's environment active."
        yield fault(f"{name} needs `{program}`, which was not found.", remedy)
    if not missing and (last := memory.last(check)) and last.result.status == "unverified":
        text = f"{name} could not judge when it last ran: {last.result.note}"
        yield warning(text, "Run `loopctl check --all` to see whether that still holds.")


def _programs(command: str) -> Iterator[str]:
    """As far as the text can tell. An earlier step may build or uncover a later one's program."""
    first_word = "".join(command.split()[:1])
    for index, step in enumerate(steps.split(command) or steps.split(first_word) or ()):
        word = next((word for word in step.words if not re.match(r"\w+=", word)), "")
        if word in _CHANGES_LOOKUP or any(word.startswith("PATH=") for word in step.words):
            return
        if re.fullmatch(r"[\w.+-]+" if index else r"[\w./+-]+", word):
            yield word


def _timing(policy: Policy, memory: Memory, timeout: float) -> Iterator[Note]:
    def total(seconds: list[float]) -> float:
        return max([sum(seconds) / policy.loop.jobs, *seconds])

    known = (memory.last(check) for check in policy.checks)
    took = total([last.result.seconds for last in known if last])
    allowed = total([check.timeout * (1 + check.reruns) for check in policy.checks])
    allowed += sum(each.timeout for each in (policy.setup, policy.review) if each)
    text = f"The Stop hook's timeout is {timeout:g} s"
    remedy = f'Raise its "timeout" above {allowed:g}, or lower the timeouts in the policy.'
    if took >= timeout:
        yield fault(f"{text}, but the checks last took {took:.0f} s.", remedy)
    elif allowed >= timeout:
        yield warning(f"{text}, but the policy allows {allowed:g} s of work.", remedy)


def prover(reviewer: Reviewer | None, env: dict[str, str]) -> Note:
    """Runs the sandbox's test of itself. Only a policy that proves is at fault without one."""
    if not (problem := sandbox.problem(env)):
        return ok("The sandbox passed its self-test.")
    if reviewer and reviewer.prove:
        return fault(f"The prover cannot run: {problem}", "Or remove `prove` from the policy.")
    return ok(f"The prover is off, and could not run here. {problem}")


def _sign_in(reviewer: Reviewer, env: dict[str, str], root: str) -> Note:
    """Looks for credentials where a hook would. Only a paid call could show that they work."""
    lack = backends.lacks(reviewer, env, root)
    if not lack:
        return ok("The reviewer has credentials. No call was made with them.")
    if lack.certain:
        return fault(lack.text, f"{lack.remedy} Or remove [review] from the policy.")
    return warning(lack.text, lack.remedy)
