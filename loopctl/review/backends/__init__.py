"""The ways to reach a reviewing model: an agent's client (`clients`), or a maker's SDK (`sdks`)."""

import shutil
from collections.abc import Mapping

from loopctl.core.policy import BackendName, Reviewer
from loopctl.review.backends.claude import CLAUDE
from loopctl.review.backends.clients import Client
from loopctl.review.backends.other_clients import CODEX, COPILOT, GEMINI
from loopctl.review.backends.protocol import Lack
from loopctl.review.backends.sdks import ANTHROPIC, OPENAI, Sdk

BACKENDS: dict[BackendName, Client | Sdk] = {
    "claude": CLAUDE,
    "api": ANTHROPIC,
    "openai": OPENAI,
    "codex": CODEX,
    "gemini": GEMINI,
    "copilot": COPILOT,
}


def choose(reviewer: Reviewer, running: str | None) -> Reviewer:
    """The running host stands in for a missing `claude` that the policy did not choose."""
    if reviewer.backend_is_set or reviewer.backend != "claude" or shutil.which("claude"):
        return reviewer
    for name, backend in BACKENDS.items():
        if name == running != "claude" and isinstance(backend, Client):
            return reviewer._replace(backend=name, model=None)  # that model was one of Claude's
    return reviewer


def credentials(reviewer: Reviewer) -> tuple[str, ...]:
    """The variables that can hold this reviewer's key."""
    return BACKENDS[reviewer.backend].credentials


def lacks(reviewer: Reviewer, env: Mapping[str, str], project: str) -> Lack | None:
    """What this reviewer would lack in that environment. No model is called."""
    backend = BACKENDS[reviewer.backend]
    return backend.absent() or backend.lacks(reviewer, env, project)
