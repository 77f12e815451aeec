"""Written out, since the package's metadata costs more to read than an idle stop may add."""

VERSION = "0.3.0"
