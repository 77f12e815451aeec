"""What a shell command runs, as far as its text can tell.

`syntax` parses, `flow` works out whose failure counts, and `steps` follows scripts and targets.
`tools` and `launchers` are the tables. Only `disk` touches a file: the rest is given `read`.
"""
