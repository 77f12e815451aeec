"""All that knows Claude Code: the hook's wire format, settings, transcripts and `claude -p`."""
