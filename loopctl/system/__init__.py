"""Processes, files, packaged data and safe text. It knows nothing of the gate."""
