import json
import re
import tempfile
from pathlib import Path

from loopctl.checks.detect import detect
from loopctl.shell import disk


def detection(files):
    with tempfile.TemporaryDirectory() as root:
        for name, text in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return detect(list(files), disk.reader(root))


def workflow(*steps, on="pull_request", **job):
    steps = [step if isinstance(step, dict) else {"run": step} for step in steps]
    return {
        ".github/workflows/ci.yml": f"on: {on}\njobs:\n ci: {json.dumps({'steps': steps, **job})}"
    }


def commands(files):
    """Less the options that ask for reports. A byte-order mark and CRLF must change nothing."""
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    checks = detection(saved).checks
    asking = r"(?: --)? --coverage\S*| -cover\S+| --reporter\S+"
    return [re.sub(asking, "", check.run) if check.coverage else check.run for check in checks]


def package(folder=".", **scripts):
    return {str(Path(folder, "package.json")): json.dumps({"scripts": scripts})}
