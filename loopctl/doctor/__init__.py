"""`loopctl doctor`: proves that the gate is on, or says what keeps it off. It changes nothing."""

import os
from collections.abc import Iterator
from pathlib import Path

from loopctl.core.policy import Policy
from loopctl.doctor import client, hooks, policy, sources, workflows
from loopctl.doctor.notes import Note, warning
from loopctl.doctor.sources import Source
from loopctl.gate import project as projects
from loopctl.hosts.claude import settings
from loopctl.workspace.repo import Repo

__all__ = ["Note", "examine"]

_SIGN_IN = (*settings.CREDENTIALS, "CLAUDE_CODE_USE_")


def examine(repo: Repo, start: str) -> Iterator[Note]:
    """For a session started in `start` with this process's environment."""
    start = os.path.realpath(start)
    found = sources.find(repo, start)
    env = sources.hook_environment(found)
    # A stranger's variables, such as PATH, could choose the program that doctor runs.
    trusted = projects.is_trusted(repo)
    safe = sources.hook_environment([s for s in found if trusted or not s.from_clone])

    in_force = yield from policy.in_force(repo)
    yield from hooks.examine(repo, start, found, safe)
    if env.get("PATH") != safe.get("PATH"):
        text = "The PATH that this clone's settings give hooks is not tried until it is trusted."
        yield warning(text, "Read them, run `loopctl accept`, then run doctor again.")
    if not client.is_installed():
        text = "`claude` is not on PATH, so only the common mistyped settings were looked for."
        yield warning(text, "Install Claude Code's command line.")
    if in_force:
        in_use, memory = in_force
        for check in in_use.checks:
            yield from policy.programs(repo, check, memory, env.get("PATH", os.defpath))
        if timeouts := _stop_timeouts(found):
            yield from policy.timing(in_use, memory, min(timeouts))
        yield from _block_cap(in_use, found)
        if in_use.review:
            keys = {name: env[name] for name in env if name.startswith(_SIGN_IN)}
            yield policy.sign_in(in_use.review, safe | keys)
    for trap in workflows.warnings(Path(repo.root)):
        yield warning(f"{trap.path}: {trap.problem}", trap.remedy)


def _stop_timeouts(found: list[Source]) -> list[float]:
    stops = filter(None, (source.hook("Stop") for source in found if not source.ignored))
    sound = filter(settings.has_sound_timeout, stops)
    return [hook.get("timeout", settings.HOST_TIMEOUT) for hook in sound]


def _block_cap(in_use: Policy, found: list[Source]) -> Iterator[Note]:
    value, where = sources.variable(settings.BLOCK_CAP, found)
    cap, wanted = settings.block_cap(value), in_use.loop.max_blocks
    if cap and cap < wanted:
        yield warning(
            f"{settings.BLOCK_CAP} in {where} cuts a turn's blocks from {wanted} to {cap}.",
            f"Remove it, or set `max_blocks = {cap}` under [loop].",
        )
    elif not value and wanted > settings.HOST_BLOCK_CAP:
        yield warning(
            f"`max_blocks` is {wanted}, but Claude Code ends a turn as a success after "
            f"{settings.HOST_BLOCK_CAP} blocks with no tool call between them.",
            f'Set {settings.BLOCK_CAP} to {wanted} under "env" in {settings.name("project")}.',
        )
