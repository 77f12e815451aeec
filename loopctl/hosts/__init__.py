"""The agents' clients. Other packages ask here, and so need know no host by name."""

import os
from collections.abc import Callable

from loopctl.core.errors import UsageError
from loopctl.core.policy import POLICY_FILE
from loopctl.gate import project as projects
from loopctl.hosts.claude import Claude, settings
from loopctl.hosts.codex import Codex
from loopctl.hosts.copilot import Copilot
from loopctl.hosts.gemini import Gemini
from loopctl.hosts.host import Host
from loopctl.workspace.repo import Repo, around

DEFAULT = Claude()
# The default is last, since the others can run its entries and set its variables.
HOSTS: tuple[Host, ...] = (Codex(), Gemini(), Copilot(), DEFAULT)
BY_NAME = {host.name: host for host in (DEFAULT, *HOSTS)}

# Not the other makers' keys, which a project's own tests may need.
CREDENTIALS = settings.CREDENTIALS
MCP_CALL = "LOOPCTL_MCP_CALL"  # set for the commands that our MCP server runs
_OTHER_AGENTS = ("CURSOR_AGENT", MCP_CALL)  # no host, but no person either


def wiring(root: str) -> dict[str, str]:
    """A digest of each file that decides whether our hooks run, or what the checks see."""
    return {name: digest for host in HOSTS for name, digest in host.wiring(root).items()}


def repo_at(directory: str, *, only_measures: bool = False) -> Repo:
    """A command that `only_measures` works even in a sandbox that makes .git read-only."""
    repo = projects.find(directory) or next(around(directory), None)
    if not repo:
        raise UsageError(f"{directory} is in no git repository. Run `git init` first.")
    if only_measures and not os.access(repo.git_dir, os.W_OK):
        from loopctl.actions.check import with_scratch_home

        return with_scratch_home(repo)
    return repo


def project_at(directory: str, *, only_measures: bool = False) -> projects.Project:
    repo = repo_at(directory, only_measures=only_measures)
    if not projects.find(repo.root):
        raise UsageError(f"there is no {POLICY_FILE} in {repo.root}. Run `loopctl init`.")
    return projects.Project(repo, wiring)


def committed_wiring(
    old: Callable[[str], bytes | None], new: Callable[[str], bytes | None]
) -> tuple[dict[str, str], dict[str, str]]:
    """The digests of our hook entries in two trees, less the files that only gain or upgrade."""
    from loopctl.hosts.install import only_strengthens

    before, after = dict[str, str](), dict[str, str]()
    for host in HOSTS:
        was = host.digests(lambda name: None if name.startswith("~") else old(name))
        now = host.digests(lambda name: None if name.startswith("~") else new(name))
        harmless = {name for name in now if only_strengthens(host, name, old(name), new(name))}
        before |= {name: digest for name, digest in was.items() if name not in harmless}
        after |= {name: digest for name, digest in now.items() if name not in harmless}
    return before, after


def by_agent() -> bool:
    """Whether this process was started from an agent's shell."""
    return _shells_host() is not None or any(name in os.environ for name in _OTHER_AGENTS)


def shell_environment(root: str) -> dict[str, str]:
    """The checks' variables for a command. From an agent's untouched shell, they are a stop's."""
    host = _shells_host()
    return host.environment(root) if host else dict(os.environ)


def command_environment(project: projects.Project) -> dict[str, str]:
    """The same, but Claude Code's MCP server lacks the exports that its shell has."""
    if MCP_CALL not in os.environ or _shells_host() is not DEFAULT:
        return shell_environment(project.repo.root)
    sessions = project.ledger.open_sessions()
    found = DEFAULT.environment(project.repo.root, sessions[0].id if len(sessions) == 1 else "")
    return {name: value for name, value in found.items() if name != MCP_CALL}


def _shells_host() -> Host | None:
    return next((host for host in HOSTS if os.environ.get(host.shell_variable)), None)
