"""`init` alone leads to a red with the cause, and then to a pass, with each real toolchain."""

import json
from typing import NamedTuple

import pytest

from tests.driver import Session
from tests.tools import require


class Shop(NamedTuple):
    programs: str
    files: dict
    source: str
    cause: str


RUBY = Shop(
    "ruby rake",
    {
        "Rakefile": 'require "rake/testtask"\n'
        'Rake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n'
        "task default: :test\n",
        ".gitlab-ci.yml": "test:\n  script: rake\n",
        "lib/cart.rb": "def total(price, off) = price - off\n",
        "test/cart_test.rb": 'require "minitest/autorun"\nrequire "cart"\n'
        "class CartTest < Minitest::Test\n  def test_off = assert_equal(90, total(100, 10))\nend\n",
    },
    "lib/cart.rb",
    "Actual: 110",
)
CMAKE = Shop(
    "cmake ctest cc",
    {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(cart C)\n"
        "enable_testing()\n"
        "add_executable(check check.c cart.c)\nadd_test(NAME discount COMMAND check)\n",
        "Makefile": "test:\n\t./demo\n",
        "cart.c": "int total(int price, int off) { return price - off; }\n",
        "check.c": "#include <assert.h>\nint total(int, int);\n"
        "int main(void) { assert(total(100, 10) == 90); }\n",
    },
    "cart.c",
    "total(100, 10) == 90",
)
TWO_FOLDERS = Shop(
    "node npm",
    {
        "backend/requirements.txt": "",
        "backend/test_api.py": "import unittest\nclass Api(unittest.TestCase):\n"
        "    def test_api(self): assert 1\n",
        "frontend/package.json": json.dumps({"scripts": {"test": "node --test"}}),
        "frontend/cart.js": "module.exports = (price, off) => price - off\n",
        "frontend/cart.test.js": "require('node:test')('discount', () =>\n"
        "  require('node:assert').strictEqual(require('./cart')(100, 10), 90))\n",
    },
    "frontend/cart.js",
    "110 !== 90",
)


@pytest.mark.parametrize("shop", [RUBY, CMAKE, TWO_FOLDERS], ids=lambda shop: shop.source)
def test_a_planted_bug_is_found_with_its_cause_and_its_fix_passes(box, shop):
    require(*shop.programs.split())
    sound = shop.files[shop.source]
    box.commit(shop.files | {shop.source: sound.replace(" - ", " + ")})
    said = box.loopctl("init", "--no-review").out
    assert "Verdict: failed" in said and shop.cause in said
    session = Session(box)
    assert not session.turn({shop.source: sound}).blocked
    assert session.verdict == "passed"
