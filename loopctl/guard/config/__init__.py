"""Finds settings, scripts and comments that make a tool check less."""
