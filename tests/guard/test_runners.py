"""The ids that real runners print lead the guard to the right test."""

import shutil
import subprocess
import sys

import pytest

from loopctl.checks.readers import read_log

PYTHON = """import unittest
class TestCart(unittest.TestCase):
    def test_red(self):
        self.assertEqual(sum([100, 10]), 90)
    def test_green(self):
        self.assertEqual(abs(-7), 7)
"""
NODE = """import { describe, it } from "node:test";
import assert from "node:assert";
describe("cart", () => {
  it("is red", () => { assert.equal(Number(110), 90); });
  it("is green", () => { assert.equal(Math.abs(-7), 7); });
});
"""


@pytest.mark.parametrize(
    ("command", "path", "source"),
    [
        ([sys.executable, "-m", "pytest", "--disable-plugin-autoload"], "test_cart.py", PYTHON),
        ([sys.executable, "-m", "unittest"], "test_cart.py", PYTHON),
        (["node", "--test"], "cart.test.mjs", NODE),
    ],
    ids=["pytest", "unittest", "node"],
)
def test_only_the_test_that_failed_has_its_values_guarded(kinds, tmp_path, command, path, source):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    (tmp_path / path).write_text(source)
    with open(log := tmp_path / "log", "w") as output:
        subprocess.run(command, cwd=tmp_path, stdout=output, stderr=output)
    root = str(tmp_path)
    red = read_log(str(log), check="tests", root=root, cwd=root, failed=True).failures

    assert kinds(path, source, "90", "110", red=red) == "expectation"
    assert kinds(path, source, "-7), 7", "-8), 8", red=red) == ""
