"""Ways to turn a red check green that touch no assertion, and new tests that show nothing."""
