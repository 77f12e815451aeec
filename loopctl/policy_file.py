"""Reads `loopctl.toml`. Importing this costs pydantic, so the hook does it only for a new text."""

import difflib
import posixpath
import re
import tomllib
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import bracex
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from loopctl import VERSION
from loopctl.core.errors import UsageError, VersionError
from loopctl.core.evidence import CaveatKind
from loopctl.core.policy import (
    MAX_POLICY_BYTES,
    POLICY_FILE,
    PROVER_NEEDS,
    PROVING_BACKENDS,
    BackendName,
    Check,
    Globs,
    Loop,
    Pattern,
    Policy,
    Reviewer,
    Rule,
)
from loopctl.rules import parse_call

# The first line that `init` wrote, up to 0.2.0.
OLD_HEADER = "# A turn that changes files ends only when these checks pass, or you are told why"


def globs(patterns: Sequence[str]) -> Globs:
    """Gitignore patterns, with `{a,b}` as well. A list that starts by excluding starts from all."""
    lines = [
        line for pattern in patterns for line in bracex.expand(pattern.strip(), keep_escapes=True)
    ]
    if lines and lines[0].startswith("!"):
        lines.insert(0, "**")
    spec = GitIgnoreSpec.from_lines(re.sub(r"^(!?)\./", r"\1/", line) for line in lines)
    usable = [(pattern.regex, pattern.include) for pattern in spec.patterns]
    return Globs(tuple(Pattern(regex.pattern, bool(include)) for regex, include in usable if regex))


def _not_blank(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("must not be blank or hold a NUL")
    return text


def _glob(pattern: str) -> str:
    if re.search(r"^\s*#|\\[\w*]|(^|/)\.\.(/|$)", pattern) or pattern.strip() in (".", "./"):
        raise ValueError(f'has "{pattern}", which can match nothing: write it like "src/**"')
    try:
        globs([pattern])
    except (ValueError, bracex.ExpansionLimitException) as error:
        raise ValueError(f'has "{pattern}", which is not a usable pattern') from error
    return pattern


def _inside(path: str) -> str:
    path = posixpath.normpath(path)
    if path.startswith("/") or path.split("/")[0] == "..":
        raise ValueError("must be a relative path inside the repository")
    return path


def _call(pattern: str) -> str:
    parse_call(pattern)
    return pattern


Text = Annotated[str, AfterValidator(_not_blank)]
Patterns = list[Annotated[Text, AfterValidator(_glob)]]
CallPatterns = list[Annotated[Text, AfterValidator(_call)]]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
_CHECK, _LOOP, _REVIEW = Check("", ""), Loop(), Reviewer()


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    def settings(self) -> dict[str, Any]:
        """As a `Policy` holds them, with patterns translated and tuples for lists."""
        found = self.model_dump(exclude_none=True)
        for key, value in found.items():
            if key in ("paths", "ignore", "when"):
                found[key] = globs(value)
            elif isinstance(value, list | dict):
                found[key] = tuple(value.items() if isinstance(value, dict) else value)
        return found


class CheckTable(Table):
    run: Text
    """A shell command. Its exit code decides."""
    paths: Annotated[Patterns, Field(min_length=1)] | None = None
    """Run only if the agent's unchecked work touches one of these gitignore-style patterns."""
    timeout: Seconds = _CHECK.timeout
    """Seconds, after which the check has failed."""
    known_failures: list[Text] = []
    """Ids of the failures that a person has waived."""
    cwd: Annotated[Text, AfterValidator(_inside)] = _CHECK.cwd
    """Where to run, from the repository root."""
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], str] = {}
    """Extra environment variables."""
    fix: Text | None = None
    """A formatter to run before the checks."""
    junit: Text | None = None
    """The JUnit XML reports that the command writes: a path or a glob, from `cwd`."""
    reruns: int = Field(default=_CHECK.reruns, ge=0, le=10)
    """How many times to rerun a red check, to tell a flake from a fault."""
    focus: Text | None = None
    """A command that reruns only the failing tests, such as `pytest -q {ids}`."""
    needs: Text | None = None
    """A command that runs first. If it fails, the check is unverified and blocks nothing."""
    coverage: Text | Literal[False] | None = None
    """The coverage file that the command writes, from `cwd`; or false, to measure nothing."""
    ci_only: bool = _CHECK.ci_only
    """Leave it to `check --base`, `check --all` and `run`."""
    exclusive: bool = _CHECK.exclusive
    """Never run it beside another check, in this worktree or another."""


class SetupTable(Table):
    run: Text
    """A shell command that installs the dependencies, run from the repository root."""
    inputs: Annotated[Patterns, Field(min_length=1)]
    """It runs again when a file that matches one of these patterns has changed."""
    timeout: Seconds = 600
    """Seconds, after which it has failed."""

    def value(self) -> Check:
        return Check("setup", self.run, globs(self.inputs), self.timeout, coverage=False)


class LoopTable(Table):
    max_blocks: int = Field(default=_LOOP.max_blocks, ge=1)
    """Blocks in one turn, after which it is handed back."""
    fresh_after: int = Field(default=_LOOP.fresh_after, ge=1)
    """Failed fixes, after which a fresh session is suggested."""
    jobs: int = Field(default=_LOOP.jobs, ge=1)
    """Checks to run at once."""
    ask_first: bool = _LOOP.ask_first
    """Ask the person before an agent edits the policy or the hook entries."""
    block_on: list[CaveatKind] = []
    """Kinds of caveat that count as flags."""
    ignore: Patterns = []
    """Untracked files that are nobody's work."""


class ReviewTable(Table):
    backend: BackendName = _REVIEW.backend
    """A client with its own login; or `api` or `openai`, which use the makers' SDKs."""
    provider: Literal["anthropic", "bedrock", "vertex", "foundry"] = _REVIEW.provider
    """Whom the `api` backend calls."""
    model: Text | None = None
    """The model to ask."""
    criteria: list[Text] = []
    """Requirements that every change must meet."""
    timeout: Seconds = _REVIEW.timeout
    """Seconds for the whole review, retries included."""
    ignore: Patterns = []
    """Files that the reviewer is not shown."""
    refute: bool = _REVIEW.refute
    """Have a second call try to refute each finding."""
    max_rounds: int = Field(default=_REVIEW.max_rounds, ge=1)
    """Blocks for findings on one base, after which they are handed back."""
    request: bool = _REVIEW.request
    """Show the reviewer the person's own prompts, as one more criterion."""
    criteria_files: list[Annotated[Text, AfterValidator(_inside)]] = []
    """Markdown files of more criteria, which are read from the base."""
    prove: bool = _REVIEW.prove
    """After a clear review, have the prover run the change in a sandbox."""
    prove_steps: int = Field(default=_REVIEW.prove_steps, ge=1)
    """Scripts that the prover may run."""
    prove_timeout: Seconds = _REVIEW.prove_timeout
    """Seconds for the prover's search."""
    prove_reads: list[Text] = []
    """More paths that the prover's scripts may read."""

    def value(self) -> Reviewer:
        if self.prove and self.backend not in PROVING_BACKENDS:
            raise UsageError(f"{POLICY_FILE}: {PROVER_NEEDS} Change it, or remove prove = true.")
        if self.backend == "openai" and not self.model:
            raise UsageError(
                f'{POLICY_FILE}: backend = "openai" in [review] needs a model. '
                'Add model = "NAME", as the server calls it.'
            )
        if self.provider != "anthropic" and self.backend not in ("api", "claude"):
            raise UsageError(
                f'{POLICY_FILE}: "provider" in [review] goes only with backend = "api".'
            )
        return Reviewer(**self.settings(), backend_is_set="backend" in self.model_fields_set)


class RuleTable(Table):
    when: Annotated[Patterns, Field(min_length=1)] | None = None
    """Apply only if the agent's work touches one of these patterns."""
    require: CallPatterns = []
    """Tool calls that must have succeeded, in this order."""
    forbid: CallPatterns = []
    """Tool calls that must not have been made."""

    def value(self, name: str) -> Rule:
        if not self.require and not self.forbid:
            raise UsageError(f'{POLICY_FILE}: rule "{name}" needs "require" or "forbid".')
        return Rule(name, **self.settings())


class PolicyFile(Table):
    """loopctl's policy."""

    requires: Text | None = None
    """The versions of loopctl that can read this policy, such as ">=0.2"."""
    setup: SetupTable | None = None
    checks: dict[Text, CheckTable] = {}
    loop: LoopTable = LoopTable()
    review: ReviewTable | None = None
    rules: dict[Text, RuleTable] = {}


def parse(text: str) -> Policy:
    """`text` holds a surrogate for each byte of the file that was not UTF-8."""
    if len(text) > MAX_POLICY_BYTES:
        raise UsageError(f"{POLICY_FILE} is larger than the limit of {MAX_POLICY_BYTES:,} bytes.")
    if re.search("[\udc80-\udcff\0]", text):
        raise UsageError(f"{POLICY_FILE} is not UTF-8. Save it as UTF-8.")
    try:
        document = tomllib.loads(without_guessed_paths(text))
        _check_version(document.get("requires"))
        file = PolicyFile.model_validate(document)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{POLICY_FILE} is not valid TOML: {error}.") from None
    except ValidationError as error:
        # A mistyped key is also a missing one, and the typo is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise UsageError(f"{POLICY_FILE}: {_explain(first)}") from None
    if not (file.checks or file.review or file.rules):
        raise UsageError(f'{POLICY_FILE} checks nothing. Add [checks.tests] with run = "COMMAND".')
    if file.setup and "setup" in file.checks:
        raise UsageError(
            f'{POLICY_FILE}: beside [setup], no check can be named "setup". Rename it.'
        )
    return Policy(
        setup=file.setup.value() if file.setup else None,
        checks=tuple(Check(name, **table.settings()) for name, table in file.checks.items()),
        loop=Loop(**file.loop.settings()),
        review=file.review.value() if file.review else None,
        rules=tuple(table.value(name) for name, table in file.rules.items()),
    )


def guessed_paths(text: str) -> list[str]:
    """The lines in which `init` chose `paths`, up to 0.2.0. A check may read files outside them."""
    for_prose = r'paths = \["\*\*", "!/.*\]  # all but prose'
    for_package = r'paths = \["/[^"]+/\*\*"(?:, "/[^"]+")*\]'
    return re.findall(f"(?m)^(?:{for_prose}|{for_package})$", text) if OLD_HEADER in text else []


def without_guessed_paths(text: str) -> str:
    guessed = guessed_paths(text)
    return "\n".join("" if line in guessed else line for line in text.split("\n"))


def _check_version(requires: object) -> None:
    """Before the keys, since a key that only a newer loopctl knows is no typo."""
    if not isinstance(requires, str):
        return
    try:
        wanted = SpecifierSet(requires)
    except InvalidSpecifier:
        raise UsageError(f'{POLICY_FILE}: "requires" should be written like ">=0.2".') from None
    if not wanted.contains(VERSION, prereleases=True):
        raise VersionError(
            f'{POLICY_FILE} requires loopctl "{requires}", and this is {VERSION}. '
            "Upgrade it from its clone or git URL (not PyPI): pipx install --force git+URL."
        )


_TABLES: dict[str, type[Table]] = {"setup": SetupTable, "loop": LoopTable, "review": ReviewTable}
_SHAPES = {
    "model_type": "should be a table",
    "dict_type": "should be a table",
    "list_type": 'should be a list, such as ["..."]',
    "int_type": "should be a whole number, without quotes",
    "float_type": "should be a number, without quotes",
    "too_short": "should not be empty",
}


def _explain(problem: ErrorDetails) -> str:
    table: type[Table]
    match problem["loc"]:
        case ("checks", name, key, *_):
            place, table = f'check "{name}"', CheckTable
        case ("rules", name, key, *_):
            place, table = f'rule "{name}"', RuleTable
        case ("checks" | "rules" as group, name):
            return f'"{name}" in [{group}] should be a table: write [{group}.NAME] above its keys.'
        case (str(name), key, *_) if name in _TABLES:
            place, table = f"[{name}]", _TABLES[name]
        case location:
            place, table, key = "the top level", PolicyFile, location[0]
    if problem["type"] == "extra_forbidden":
        [nearest] = difflib.get_close_matches(str(key).lower(), table.model_fields, n=1, cutoff=0)
        return f'{place} has an unknown key "{key}". Did you mean "{nearest}"?'
    if problem["type"] == "missing":
        return f'{place} needs the key "{key}".'
    message = re.sub("^(Input|String|Value error,) ", "", problem["msg"])
    return f'"{key}" in {place} {_SHAPES.get(problem["type"], message)}.'
