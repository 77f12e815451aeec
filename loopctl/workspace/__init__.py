"""The files: snapshots, the base, diffs and history. Only this package runs git."""
