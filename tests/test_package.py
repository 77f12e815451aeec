"""What a user gets."""

import json
import re
import shutil
import sys
import sysconfig
import zipfile
from collections import Counter
from pathlib import Path

from loopctl.hosts import entries
from loopctl.hosts.claude import settings
from tests.driver import BUG_A, FIND_BUGS, GOOD, Session

ROOT = Path(__file__).parent.parent


def test_the_wheel_runs_the_loop_outside_the_checkout(box):
    built = box.run(
        sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(box.home), cwd=ROOT
    )
    assert built.code == 0, built.err
    with zipfile.ZipFile(next(box.home.glob("*.whl"))) as wheel:
        wheel.extractall(box.home / "site")
    # It keeps the scanner's rules, which take seconds to derive, with its bytecode.
    source, copy = (root / "loopctl/system" for root in (ROOT, box.home / "site"))
    shutil.copystat(source / "secret_rules.py", copy / "secret_rules.py")
    shutil.copytree(source / "__pycache__", copy / "__pycache__")
    # Without `site`, the editable install of the checkout cannot be found.
    env = {"PYTHONPATH": f"{box.home / 'site'}:{sysconfig.get_path('purelib')}"}

    def run(module, *args, **options):
        return box.run(
            sys.executable,
            "-S",
            "-c",
            f"from {module} import main; main()",
            *args,
            env=env,
            **options,
        )

    box.commit(GOOD)
    assert run("loopctl.cli", "init", "--check", FIND_BUGS).code == 0
    box.write(BUG_A)
    assert run("loopctl.hook", stdin=Session(box).stop_event()).json["decision"] == "block"
    assert "BUG a" in run("loopctl.cli", "review", "--dry-run", "--base", "HEAD").out


def test_the_plugins_deadline_is_the_shipped_timeout():
    hooks = json.loads((ROOT / "hooks/hooks.json").read_text())
    assert [hook["timeout"] for event, hook in entries.ours(hooks) if event == "Stop"] == [
        settings.PLUGIN_TIMEOUT
    ]


def test_no_two_types_share_a_name():
    sources = "\n".join(path.read_text() for path in (ROOT / "loopctl").rglob("*.py"))
    names = Counter(map("".join, re.findall(r"(?m)^class (\w+)|^([A-Z][a-z]\w+) = ", sources)))
    assert {name for name, count in names.items() if count > 1} == set()
