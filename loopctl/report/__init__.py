"""Words for the agent, the person and CI."""
