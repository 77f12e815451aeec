"""`loopctl run`: the gate driven from outside the agent, whichever host that is."""
