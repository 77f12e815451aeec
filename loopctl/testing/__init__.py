"""Test a policy against the real Claude Code client, with only the model scripted."""

from loopctl.testing.model import ScriptedModel
from loopctl.testing.replies import (
    HttpError,
    JsonReply,
    Silence,
    Stopped,
    bash,
    excuses,
    findings,
    proofs,
    rulings,
    tool,
)
from loopctl.testing.sandbox import Exchange, Run, Sandbox

__all__ = [
    "Exchange",
    "HttpError",
    "JsonReply",
    "Run",
    "Sandbox",
    "ScriptedModel",
    "Silence",
    "Stopped",
    "bash",
    "excuses",
    "findings",
    "proofs",
    "rulings",
    "tool",
]
