"""A stop, step by step, and all that keeps track of turns and of whose change is whose."""
