"""A verification loop for coding agents.

What is public keeps working from one release to the next: the `loopctl` and `loopctl-hook`
commands with their options, exit codes and JSON, the policy's keys, the installed hook entries,
failure ids, the MCP tools, the pytest plugin, and the names that `loopctl.testing` exports.
Every other module is internal, and may move or change.
"""

VERSION = "0.3.0"  # the package's metadata costs more to read than an idle stop may add
