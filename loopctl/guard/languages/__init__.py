"""One reader per language, each turning a file into the same `Suite`."""
