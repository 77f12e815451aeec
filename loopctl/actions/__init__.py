"""What each command does, one file for each, with no typer."""
