"""Finds tests that a change removed, silenced or weakened."""
