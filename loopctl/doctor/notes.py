from loopctl.hosts.notes import Note, fault, ok, warning

__all__ = ["Note", "fault", "ok", "warning"]
