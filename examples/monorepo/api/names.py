import json
from pathlib import Path

LIMITS = json.loads((Path(__file__).parent.parent / "limits.json").read_text())


def is_valid(name):
    return 0 < len(name.strip()) <= LIMITS["longest_name"]
