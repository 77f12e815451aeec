"""`loopctl doctor`: proves that the gate is on, or says what keeps it off. It changes nothing."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from loopctl import hosts
from loopctl.core.policy import Loop
from loopctl.core.version import VERSION
from loopctl.doctor import pitfalls, policy, workflows
from loopctl.hosts.notes import Diagnosis, Note, ok
from loopctl.review import backends
from loopctl.workspace.repo import Repo

__all__ = ["Note", "examine"]


def examine(repo: Repo, start: str) -> Iterator[Note]:
    """For a session started in `start` with this process's environment."""
    start = os.path.realpath(start)
    yield ok(f"This is loopctl {VERSION}.")
    in_force = yield from policy.in_force(repo)

    max_blocks = (in_force[0].loop if in_force else Loop()).max_blocks
    found = hosts.diagnose(repo, start, max_blocks)
    gated = [each for each in found if each.has_entries] or found[:1]
    yield from _notes(gated)

    if in_force:
        in_use, text, memory = in_force
        yield from pitfalls.warnings(repo, in_use, text)
        path, setup = gated[0].env.get("PATH", os.defpath), in_use.setup
        for check in filter(None, (setup, *in_use.checks)):
            yield from policy.programs(repo, check, memory, path, is_set_up=bool(setup))
        if timeouts := [each.stop_timeout for each in gated if each.stop_timeout]:
            yield from policy.timing(in_use, memory, min(timeouts))
        if in_use.review:
            reviewers = {backends.choose(in_use.review, each.host): each for each in gated[::-1]}
            for reviewer, each in reviewers.items():
                yield policy.sign_in(reviewer, each.reviewers_env, repo.root)
        yield policy.prover(in_use.review, gated[0].env)
    yield from workflows.warnings(Path(repo.root))


def _notes(gated: list[Diagnosis]) -> Iterator[Note]:
    """If one host works, the faults of a client that is not installed here are a teammate's."""
    one_works = any(all(note.level != "fault" for note in each.notes) for each in gated)
    for each in gated:
        excused = one_works and not shutil.which(each.host)
        for note in each.notes:
            yield note._replace(level="warning") if excused and note.remedy else note
