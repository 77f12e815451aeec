"""The agents' clients. Other packages ask here, and so need know no host by name."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from loopctl.hosts.claude import Claude, settings
from loopctl.hosts.codex import Codex
from loopctl.hosts.copilot import Copilot
from loopctl.hosts.cursor import Cursor
from loopctl.hosts.gemini import Gemini
from loopctl.hosts.host import Host

if TYPE_CHECKING:
    from loopctl.hosts.notes import Diagnosis
    from loopctl.workspace.repo import Repo

DEFAULT = Claude()
# The default is last, since the others can run its entries and set its variables.
HOSTS: tuple[Host, ...] = (Codex(), Gemini(), Copilot(), Cursor(), DEFAULT)

# Not the other makers' keys, which a project's own tests may need.
CREDENTIALS = settings.CREDENTIALS


def wiring(root: str) -> dict[str, str]:
    """A digest of each file that decides whether our hooks run, or what the checks see."""
    return {name: digest for host in HOSTS for name, digest in host.wiring(root).items()}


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


def runs_as_plugin() -> bool:
    """Whether this hook came with a plugin, which applies in any clone."""
    return settings.is_plugin()


def by_agent() -> bool:
    """Whether this process was started from an agent's shell."""
    return _shells_host() is not None


def shell_environment(root: str) -> dict[str, str]:
    """The checks' variables for a command. From an agent's untouched shell, they are a stop's."""
    host = _shells_host()
    return host.evened(os.environ, root) if host else dict(os.environ)


def server_environment(root: str, session: str | None) -> dict[str, str]:
    """The checks' variables for a server that a host started. `session` has the open turn."""
    if _shells_host() is not DEFAULT:  # the others give a server fewer variables than a hook
        return dict(os.environ)
    from loopctl.hosts.claude.environment import with_exports

    return DEFAULT.evened(with_exports(root, session or ""), root)


def diagnose(repo: "Repo", start: str, max_blocks: int) -> "list[Diagnosis]":
    """Each host's, for a session started in `start`. The default host's is first."""
    from loopctl.hosts import diagnosis
    from loopctl.hosts.claude.diagnosis import examine

    others = (host for host in HOSTS if host is not DEFAULT)
    found = (diagnosis.examine(host, repo, start, max_blocks) for host in others)
    return [examine(repo, start, max_blocks), *found]


def _shells_host() -> Host | None:
    return next((host for host in HOSTS if os.environ.get(host.shell_variable)), None)
