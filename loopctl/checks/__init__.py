"""Running the policy's commands and reading what they print."""
