"""`loopctl mcp`: the gate as tools for an agent."""
