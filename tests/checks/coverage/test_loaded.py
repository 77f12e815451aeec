"""What a check loaded from outside the tree: another checkout, or a file that git ignores."""

import json
import os
import re
import sys
import time

import pytest

from loopctl.checks.execute import Shell
from tests.checks.trial import PYTEST, Trial, said, stand_in
from tests.tools import needs

SHOP = {"src/shop/__init__.py": "ok = True\n", "go.py": "import shop; assert shop.ok\n"}


@pytest.mark.parametrize(
    "copy", ["worktree add -q ../other", "worktree add -q nested/other", "clone -q . ../other"]
)
def test_python_that_loads_another_checkout_is_unverified_until_the_remedy_is_taken(box, copy):
    box.commit(SHOP)
    box.git(*copy.split())
    box.run(sys.executable, "-m", "venv", "--without-pip", str(box.home / "env"))
    site = next((box.home / "env").glob("lib/*/site-packages"))
    (site / "shop.pth").write_text(f"{box.repo}/src\n")  # as `pip install -e .` leaves it
    other = (box.repo / copy.split()[-1]).resolve()
    trial = Trial(box, {}, {"src/shop/__init__.py": "ok = False\n"}, other)

    result = trial.run("~/env/bin/python go.py")
    assert result.status == "unverified"
    assert f"it loaded {box.repo}/src/shop/__init__.py" in result.note
    remedy = re.search(r'env = { (\w+) = "(.+)" }', result.note).groups()
    assert trial.run("~/env/bin/python go.py", env=(remedy,)).status == "failed"


def test_another_project_and_a_copy_that_the_tests_make_are_no_mistake(box):
    box.commit(SHOP)
    box.git("init", "-q", "../library")
    box.write({"../library/go.py": ""})
    command = "python ../library/go.py && git clone -q . ../copy && cd ../copy/src && python -c 'import shop'"  # noqa: E501
    assert Trial(box, {}, {"a.py": ""}).run(command).status == "passed"


def test_a_checkout_that_was_copied_with_its_bytecode_runs_its_own_code(box):
    box.commit({"test_a.py": "def test_a():\n    assert 1\n", ".gitignore": "__pycache__\n"})
    box.git("remote", "add", "origin", "../origin")
    box.run("sh", "-c", f"{PYTEST} && cp -a . ../copy")
    assert Trial(box, {}, {"a.txt": ""}, box.repo.parent / "copy").run(PYTEST).status == "passed"


@needs("node")
@pytest.mark.parametrize("command", ["node go.js", "jest"])
def test_node_that_finds_a_workspace_package_in_the_main_checkout_is_unverified(box, command):
    stand_in(box, "jest", "node go.js")
    box.commit({
        ".gitignore": "node_modules\n",
        "packages/cart/package.json": json.dumps({"name": "cart"}),
        "packages/cart/index.js": "exports.ok = true;\n",
        "go.js": "require('assert')(require('cart').ok);\n",
    })  # fmt: skip

    def install(root):
        (root / "node_modules").mkdir()
        (root / "node_modules/cart").symlink_to("../packages/cart")

    install(box.repo)
    box.git("worktree", "add", "-q", "nested")
    trial = Trial(box, {}, {"packages/cart/index.js": "exports.ok = 0;\n"}, box.repo / "nested")
    assert "Install this checkout's own packages" in trial.run(command).note
    install(box.repo / "nested")
    assert trial.run(command).status == "failed"


def test_only_ignored_source_that_this_work_wrote_is_a_caveat(box):
    names = ("older", "money", "proto", "built", "touched")
    imports = "".join(f"import lib.{name}\n" for name in names)
    box.commit({"lib/touched.py": ""})
    before = {".gitignore": "lib/\n", "lib/older.py": ""}
    after = {"cart.py": imports, "lib/money.py": "", "lib/proto.py": "# @generated\n"}
    trial = Trial(box, before, after)
    os.utime(box.repo / "lib/older.py", (0, 0))
    build_and_test = "test -e lib/built.py || { sleep 0.02; touch lib/built.py; }; python cart.py"
    for _ in range(2):  # the second run finds the built file up to date
        trial.shell = Shell(trial.repo, float("inf"), given=box.env)
        trial.shell.measure(trial.base, trial.tree, since=time.time() - 600)
        assert said(trial.assess(build_and_test)) == ["loaded lib/money.py, which git ignores"]


def test_the_remedy_for_a_namespace_package_is_its_src_folder(box):
    box.commit({"src/shop/cart.py": ""})
    box.git("worktree", "add", "-q", "../other")
    trial = Trial(box, {}, {"src/shop/cart.py": "a = 1"}, box.repo.parent / "other")
    assert 'PYTHONPATH = "src"' in trial.run(f"python {box.repo}/src/shop/cart.py").note


def test_javascript_outside_any_workspace_package_is_no_other_checkouts(box):
    stand_in(box, "jest", "true")
    result = Trial(box, {}, {"cart.js": "a();"}).run("jest")
    assert result.status == "passed" and result.measured
