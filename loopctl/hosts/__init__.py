"""The agents' clients. Other packages ask here, and so need know no host by name."""

import os
from collections.abc import Callable

from loopctl.hosts.claude import settings

CREDENTIALS = settings.CREDENTIALS


def wiring(root: str) -> dict[str, str]:
    """A digest of each file that decides whether our hooks run, or what the checks see."""
    from loopctl.hosts.claude import startup

    return startup.wiring(root)


def committed_wiring(read: Callable[[str], bytes | None]) -> dict[str, str]:
    """The digests of our hook entries in the files of a tree."""
    return settings.committed_wiring(read)


def by_agent() -> bool:
    """Whether this process was started from an agent's shell."""
    return bool(os.environ.get("CLAUDECODE"))


def shell_environment(root: str) -> dict[str, str]:
    """The checks' variables for a command. From an agent's untouched shell, they are a stop's."""
    from loopctl.hosts.claude import environment

    return environment.alike(os.environ, root) if by_agent() else dict(os.environ)


def server_environment(root: str, session: str | None) -> dict[str, str]:
    """The checks' variables for a server that a host started. `session` has the open turn."""
    from loopctl.hosts.claude import environment

    return environment.with_exports(root, session or "") if by_agent() else dict(os.environ)
