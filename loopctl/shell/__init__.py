"""What a shell command runs, as far as its text can tell."""
