"""The ways to reach a reviewing model."""
