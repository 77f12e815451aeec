"""The agents' clients: each one's wire format, settings and record."""
