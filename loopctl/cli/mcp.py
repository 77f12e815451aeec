from importlib.util import find_spec

from loopctl.core.errors import UsageError


def mcp() -> None:
    """Serve status, check, diff, log, review and handoff to an agent, over MCP on stdio."""
    if not find_spec("mcp"):
        raise UsageError(
            "`loopctl mcp` needs the extra loopctl[mcp]. Reinstall from a clone or git URL "
            '(not PyPI), as in: pipx install --force "./loopctl[mcp]"'
        )
    from loopctl.mcp.server import server

    server().run()
