"""What an unattended client is started with: isolation, permissions and instructions."""

import json
import os
import re
import shlex
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from loopctl.core.errors import UsageError
from loopctl.core.policy import Policy
from loopctl.hosts import entries
from loopctl.hosts.claude import settings
from loopctl.review import backends
from loopctl.shell import steps
from loopctl.system.documents import listed, table
from loopctl.workspace import repo as repos
from loopctl.workspace.repo import Repo

MAX_INSTRUCTION_BYTES = 2**20

_OWN_COMMANDS = ("loopctl check", "loopctl status", "loopctl diff")
# These would take the work out of the worktree, or past the end of the run.
_ESCAPES = ("EnterWorktree", "CronCreate", "ScheduleWakeup", "RemoteTrigger")

# The client keeps only the last of each of these options, and we give them too.
_MERGED = ("--settings", "--append-system-prompt", "--append-system-prompt-file")
_RESERVED = {
    "Use loopctl's --max-turns or --max-cost, before the `--`.": "--max-turns --max-budget-usd",
    "loopctl starts and resumes the sessions.": (
        "-c --continue -r --resume --session-id --fork-session --from-pr --no-session-persistence"
    ),
    "loopctl reads the client's output; see --format.": "--output-format --input-format",
    "The work must be done in this worktree, now.": "-w --worktree --bg --background --cloud",
    "The repository's settings could run its own commands.": "--setting-sources",
}

_UNATTENDED = """\
You are working unattended, so nobody can approve a tool call. You may read and edit the files of
this repository; Edit with an empty old_string creates one. You may run read-only commands, and:
{commands}
Other calls are denied, unless the person has allowed them."""


def arguments(repo: Repo, policy: Policy, extra: Sequence[str], scratch: Path) -> list[str]:
    """The person's `extra` come last. The files that ours name are written in `scratch`."""
    theirs, extra = _parse(extra)
    commands = list(dict.fromkeys([*_commands(policy), *_OWN_COMMANDS]))
    is_bare = bool(os.environ.get("ANTHROPIC_API_KEY"))
    prompt = [
        _UNATTENDED.format(commands="\n".join(f"- {command}" for command in commands)),
        *_instructions(Path(repo.root), is_bare),
        *theirs.append_system_prompt,
        *map(_read, theirs.append_system_prompt_file),
    ]
    merged = json.dumps(_settings(repo, commands, theirs.settings))
    return [
        # Without the last, the calls of a subagent's own subagents are left out.
        *("-p", "--output-format", "stream-json", "--verbose", "--forward-subagent-text"),
        # `--bare` cannot use a login. `--safe-mode` can, but runs the repository's
        # `apiKeyHelper` and drops the person's `--mcp-config`.
        *(["--bare"] if is_bare else []),
        *("--setting-sources", "user", "--strict-mcp-config"),
        *("--settings", _written(scratch / "settings", merged)),
        *("--append-system-prompt-file", _written(scratch / "prompt", "\n\n".join(prompt))),
        # As options, since only there does a leading "/" mean the repository's root.
        *("--allowedTools", "Edit(/**)"),
        *("--disallowedTools", *_ESCAPES, *_restrictions(repo.root)),
        *("--permission-mode", "dontAsk"),
        *extra,
    ]


def environment(policy: Policy, scratch: Path) -> dict[str, str]:
    """The agent's shell runs a script first, which unsets the models' keys."""
    keys = (*settings.CREDENTIALS, *(backends.credentials(policy.review) if policy.review else ()))
    script = f"unset {' '.join(keys)}\n"
    if inherited := os.environ.get("CLAUDE_ENV_FILE"):
        script = f". {shlex.quote(os.path.abspath(inherited))}\n{script}"
    own = os.path.dirname(os.path.abspath(sys.argv[0]))  # so that `loopctl check` is found
    return {
        "CLAUDE_CODE_MAX_RETRIES": "3",  # the default of ten takes three minutes
        "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "600000",  # until each server is up or has failed
        **repos.environment(),
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@path` in a check's output attaches that file
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # or a fresh session inherits the old theories
        "CLAUDE_ENV_FILE": _written(scratch / "shell", script),
        "PATH": os.pathsep.join([*os.get_exec_path(), own]),
    }


def _commands(policy: Policy) -> Iterator[str]:
    """A lone command may take more arguments, as to run one test. A longer line may not."""
    for check in policy.checks:
        for command in filter(None, (check.run.strip(), (check.fix or "").strip())):
            count = len(steps.split(command) or ())
            yield f"{command} *" if count == 1 else command
            # The client judges a line step by step, unless a rule without a `*` is the whole line.
            if len(parts := re.split(r"\s*(?:&&|;|\n)\s*", command)) == count > 1:
                yield from parts
            if check.cwd != ".":
                yield f"cd {shlex.quote(check.cwd)} && {command}"


def _settings(repo: Repo, commands: Sequence[str], theirs: Sequence[str]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for given in theirs:
        text = given if given.lstrip().startswith("{") else _read(given)
        merged |= entries.parse(text.encode(errors="replace"), "--settings")
    if mistyped := next(settings.mistyped(merged), None):
        raise UsageError(f'--settings has the wrong type for "{mistyped}".')
    exact = dict.fromkeys(c for command in commands for c in (command.removesuffix(" *"), command))
    allowed = [f"Bash({_escaped(command, '()')})" for command in exact]
    allowed.append(f"Read(/{_escaped(repo.home, '()[]*?')}/logs/**)")  # outside a linked worktree
    permissions = merged.get("permissions", {})
    permissions["allow"] = [*allowed, *permissions.get("allow", ())]
    # Ours too: the gate would otherwise run a second time, inside the session.
    return merged | {"permissions": permissions, "disableAllHooks": True}


def _restrictions(root: str) -> Iterator[str]:
    """The repository's settings are not loaded, but what they forbid stays forbidden."""
    for scope in ("project", "local"):
        permissions = table(settings.load(root, scope), "permissions")
        for rule in (*listed(permissions.get("deny")), *listed(permissions.get("ask"))):
            if isinstance(rule, str) and rule[:1].isalpha():  # so never an option
                yield rule


def _instructions(root: Path, is_bare: bool) -> Iterator[str]:
    """What a plain `claude -p` would load, and an isolated one does not.

    A rule that is limited to some `paths` says so in its front matter, which the agent sees.
    """
    if is_bare:
        home = Path(settings.home())
        files = [home / "CLAUDE.md", *sorted(home.glob("rules/**/*.md"))]
        # These are often links into the person's dotfiles, so they may lead anywhere.
        yield from _with_imports("The person's own", Path("/"), files)
    main = [root / name for name in ("CLAUDE.md", ".claude/CLAUDE.md")]
    first = main if any(map(Path.exists, main)) else [root / "AGENTS.md"]
    files = [*first, *sorted(root.glob(".claude/rules/**/*.md")), root / "CLAUDE.local.md"]
    yield from _with_imports("The project's", root, files)


def _with_imports(whose: str, root: Path, waiting: list[Path]) -> Iterator[str]:
    """No link or import leads out of `root`."""
    root, seen = root.resolve(), set[Path]()
    while waiting:
        path = Path(os.path.realpath(waiting.pop(0)))
        if path in seen or not path.is_relative_to(root) or not os.path.isfile(path):
            continue
        seen.add(path)
        name = path.relative_to(root)
        if path.stat().st_size > MAX_INSTRUCTION_BYTES:
            raise UsageError(f"{name} is over 1 MiB, too long to give to the agent. Shorten it.")
        text = _read(str(path))
        yield f"{whose} instructions, from {name}:\n\n{text}"
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)
        waiting += [path.parent / name for name in re.findall(r"(?<!\S)@([\w./-]*\w)", prose)]


def _parse(extra: Sequence[str]) -> tuple[Namespace, list[str]]:
    """The person's options that are merged with ours, and those that are passed on."""
    given = {argument.partition("=")[0] for argument in extra}
    for reason, options in _RESERVED.items():
        for option in given.intersection(options.split()):
            raise UsageError(f"{option} cannot be passed to Claude Code. {reason}")
    parser = ArgumentParser("loopctl run", SUPPRESS, add_help=False, allow_abbrev=False)
    for option in _MERGED:
        parser.add_argument(option, action="append", default=[])
    return parser.parse_known_args(extra)


def _read(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f'cannot read "{path}": {error.strerror}.') from None


def _written(path: Path, text: str) -> str:
    path.write_text(text, encoding="utf-8", errors="replace")
    return str(path)


def _escaped(text: str, special: str) -> str:
    return "".join(f"\\{c}" if c in special or c == "\\" else c for c in text)
