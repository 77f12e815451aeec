"""A validated policy. `policy_file` makes one from text, and the ledger keeps it."""

import re
from collections.abc import Iterable
from typing import Literal

from loopctl.core.evidence import CaveatKind
from loopctl.system.tuples import NamedTuple

POLICY_FILE = "loopctl.toml"
MAX_POLICY_BYTES = 1_000_000

BackendName = Literal["claude", "api", "openai", "codex", "gemini", "copilot"]
PROVING_BACKENDS = ("claude", "api", "openai")
PROVER_NEEDS = 'the prover needs backend = "claude", "api" or "openai" in [review].'


class Pattern(NamedTuple):
    regex: str
    include: bool


class Globs(NamedTuple):
    """Path patterns, already translated so that a stop needs only `re`. The last match wins."""

    patterns: tuple[Pattern, ...] = ()

    def matches(self, path: str) -> bool:
        found = (p.include for p in reversed(self.patterns) if re.search(p.regex, path, re.DOTALL))
        return next(found, False)

    def select(self, paths: Iterable[str]) -> set[str]:
        return {path for path in paths if self.matches(path)}


class Check(NamedTuple):
    name: str
    run: str
    paths: Globs | None = None
    timeout: float = 300
    known_failures: tuple[str, ...] = ()
    cwd: str = "."
    env: tuple[tuple[str, str], ...] = ()
    fix: str | None = None
    junit: str | None = None
    reruns: int = 0
    focus: str | None = None
    needs: str | None = None
    coverage: str | Literal[False] | None = None  # a file, off, or whatever needs no set-up
    ci_only: bool = False
    exclusive: bool = False


class Loop(NamedTuple):
    max_blocks: int = 8
    fresh_after: int = 2
    jobs: int = 1
    ask_first: bool = True
    block_on: tuple[CaveatKind, ...] = ()
    ignore: Globs = Globs()


class Reviewer(NamedTuple):
    """The policy's `[review]` table."""

    backend: BackendName = "claude"
    provider: Literal["anthropic", "bedrock", "vertex", "foundry"] = "anthropic"
    model: str | None = None
    criteria: tuple[str, ...] = ()
    timeout: float = 300
    ignore: Globs = Globs()
    refute: bool = True
    max_rounds: int = 2
    request: bool = False
    criteria_files: tuple[str, ...] = ()
    prove: bool = False
    prove_steps: int = 30
    prove_timeout: float = 600
    prove_reads: tuple[str, ...] = ()
    backend_is_set: bool = False  # if not, another client may stand in for a missing `claude`


class Rule(NamedTuple):
    name: str
    when: Globs | None = None
    require: tuple[str, ...] = ()
    forbid: tuple[str, ...] = ()


class Policy(NamedTuple):
    checks: tuple[Check, ...] = ()
    loop: Loop = Loop()
    review: Reviewer | None = None
    rules: tuple[Rule, ...] = ()
    setup: Check | None = None  # named "setup"; its `paths` are the table's `inputs`
