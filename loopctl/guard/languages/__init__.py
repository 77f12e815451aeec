"""Reads test files into one model: a generic reader, and a pack for each language."""
