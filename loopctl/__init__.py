"""A verification loop for coding agents."""
