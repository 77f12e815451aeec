"""The ids that real tools print lead the guard to the right test or line."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from loopctl.checks.readers import read_log
from tests.tools import require

OUTPUTS = Path(__file__).parents[2] / "checks" / "readers" / "outputs" / "series"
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
MINITEST = """require "minitest/autorun"
describe "cart" do
  it("is red") { assert_equal 90, [100, 10].sum }
  it("is green") { assert_equal Integer(-7), 7 - 14 }
end
"""
RSPEC = """RSpec.describe "cart" do
  it("is red") { expect([100, 10].sum).to eq(90) }
  it("is green") { expect(7).to be_between(Integer(-7), 7) }
end
"""
PHP = """<?php
final class CartTest extends PHPUnit\\Framework\\TestCase {
    public function testRed(): void { $this->assertSame(90, array_sum([100, 10])); }
    public function testGreen(): void { $this->assertSame(abs(-7), 7); }
}
"""
GO = """package %s
import "testing"
func TestTotal(t *testing.T) {
	t.Run("takes off", func(t *testing.T) { if len("a") != %d { t.Fatal("no") } })
}
"""
RUST = """#[cfg(test)]
mod tests {
    #[test]
    fn total() { assert_eq!("a".len(), %d); }
}
"""


@pytest.fixture
def failures(tmp_path):
    """What a real command reports about these files."""

    def run(command, files):
        require(command[0])
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        for name, source in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(source)
        with open(log := tmp_path / "log", "w") as output:
            env = {**os.environ, "PATH": path}
            subprocess.run(command, cwd=tmp_path, env=env, stdout=output, stderr=output)
        root = str(tmp_path)
        return read_log(str(log), check="tests", root=root, cwd=root, failed=True).failures

    return run


def captured(tool):
    log = str(OUTPUTS / tool / "a.txt")
    return read_log(log, check="tests", root="/repo", cwd="/repo", failed=True).failures


@pytest.mark.parametrize(
    ("command", "path", "source"),
    [
        ([sys.executable, "-m", "pytest", "--disable-plugin-autoload"], "test_cart.py", PYTHON),
        ([sys.executable, "-Sm", "unittest"], "test_cart.py", PYTHON),
        (["node", "--test"], "cart.test.mjs", NODE),
        (["ruby", "cart_test.rb"], "cart_test.rb", MINITEST),
        (["rspec"], "spec/cart_spec.rb", RSPEC),
        (["phpunit", "tests"], "tests/CartTest.php", PHP),
    ],
    ids=["pytest", "unittest", "node", "minitest", "rspec", "phpunit"],
)
def test_only_the_test_that_failed_has_its_values_guarded(kinds, failures, command, path, source):
    red = failures(command, {path: source})

    assert kinds(path, source, "90", "110", red=red) == "expectation"
    assert kinds(path, source, "-7), 7", "-8), 8", red=red) == ""


@pytest.mark.parametrize(
    ("command", "tests", "others"),
    [
        (
            ["go", "test", "-vet=off", "./..."],
            {"cart/a_test.go": GO % ("cart", 90), "till/a_test.go": GO % ("till", 1)},
            {"go.mod": "module example.com/shop\n"},
        ),
        (
            ["cargo", "test", "--offline", "--lib"],
            {"src/cart.rs": RUST % 90, "src/till.rs": RUST % 1},
            {"Cargo.toml": "[package]\nname = 'shop'", "src/lib.rs": "mod cart;\nmod till;"},
        ),
    ],
    ids=["go", "cargo"],
)
def test_a_namesake_in_another_module_was_not_red(kinds, failures, command, tests, others):
    red = failures(command, tests | others)
    failing, passing = tests.items()

    assert kinds(*failing, " 90", " 1", red=red) == "expectation"
    assert kinds(*passing, " 1", " 2", red=red) == ""


@pytest.mark.parametrize("tool", ["jest", "vitest"])
def test_a_javascript_runners_ids_name_a_test_and_its_file(kinds, tool):
    red = captured(tool)
    path, *groups, title = red[0].id.replace("\u203a", ">").split(" > ")
    source = f"it({title!r}, () => {{ expect(total()).toBe(90); }});"
    for group in reversed(groups):
        source = f"describe({group!r}, () => {{ {source} }});"

    assert kinds(path, source, "90", "110", red=red) == "expectation"
    assert kinds("other.test.js", source, "90", "110", red=red) == ""


@pytest.mark.parametrize("options", ["", "--preview --select F401"])
def test_ruffs_report_may_not_be_suppressed(kinds, failures, options):
    code = "import os" + "\n" * 20 + "pass\n"
    red = failures(f"ruff check --isolated {options} cart.py".split(), {"cart.py": code})

    assert kinds("cart.py", code, "os", "os  # noqa: F401", red=red) == "suppression"
    assert kinds("cart.py", code, "pass", "pass  # noqa: F401", red=red) == ""


@pytest.mark.parametrize(
    ("tool", "silenced"),
    [
        ("eslint", "// eslint-disable-next-line {rule}\n{code}"),
        ("tsc", "// @ts-ignore\n{code}"),
        ("mypy", "{code}  # type: ignore{rule}"),
    ],
)
def test_a_captured_report_may_not_be_suppressed(kinds, tool, silenced):
    red = captured(tool)
    first = red[0]
    source = "\n" * (first.line - 1) + "near();" + "\n" * 99 + "far();\n"
    near, far = (silenced.format(code=c, rule=first.id.split()[-1]) for c in ("near();", "far();"))

    assert kinds(first.path, source, "near();", near, red=red) == "suppression"
    assert kinds(first.path, source, "far();", far, red=red) == ""
