def mcp() -> None:
    """Serve status, check, diff, log, review and handoff to an agent, over MCP on stdio."""
    from loopctl.mcp.server import serve

    serve()
