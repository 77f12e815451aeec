"""Plain JavaScript under the real Node."""

import pytest

from tests.checks.trial import Trial, said, stand_in
from tests.tools import needs

pytestmark = needs("node")

PLAIN = "exports.total = function (price, off) {\n  return price - off;\n};\n"
CAPPED = """\
// \U0001f6d2\U0001f6d2\U0001f6d2\U0001f6d2\U0001f6d2\U0001f6d2\U0001f6d2\U0001f6d2
exports.total = function (price, off) {
  if (off > price) {
    return 0;
  } else if (off < 0) {
    throw new Error('negative');
  }
  return price - off;
};
"""
TEST = "require('node:test')('a', () => { require('./my cart.js').total(9, 1); MORE });\n"


def assess(box, more="", others=(), run="node a.test.js"):
    before = {"my cart.js": PLAIN, "crlf.js": PLAIN, "a.test.js": TEST.replace("MORE", more)}
    return Trial(box, before, {"my cart.js": CAPPED, **dict(others)}).assess(run)


def test_branches_that_nothing_ran_and_a_file_that_nothing_loaded_are_named(box):
    others = {"crlf.js": "\ufeff" + CAPPED.replace("\n", "\r\n"), "refund.mjs": "pay();\n"}
    found = assess(box, "require('./crlf.js').total(9, 1)", others, "node --test")
    assert found.coverage[:2] == (9, 4)
    assert said(found) == [
        *(f"never ran {file}:{line}" for file in ("crlf.js", "my cart.js") for line in (4, 6)),
        "never loaded refund.mjs",
    ]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("require('child_process').spawn('node').kill()", "it killed a process"),
        ("require('vm').runInThisContext('1', __dirname + '/my cart.js')", "transformed code"),
        (
            "require('fs').writeFileSync(process.env['NODE_V8_'+'COVERAGE'] + '/coverage-0', '{')",
            "was ended while it wrote",
        ),
        ("require('./dist/bundle.js')", "it ran built code"),
    ],
)
def test_doubt_is_not_measured(box, more, cause):
    found = assess(box, more, others={"dist/bundle.js": "1;"})
    assert (found.coverage, found.caveats) == (None, ()) and cause in found.unmeasured


def test_a_runner_that_node_cannot_see_into_is_given_the_remedy(box):
    stand_in(box, "launcher", "true")
    found = Trial(box, {}, {"cart.js": PLAIN}).assess("launcher")
    assert "Node does not show. Set `coverage`" in found.unmeasured


def test_a_project_that_names_nodes_variable_does_not_get_it(box):
    found = assess(box, "require('assert')(!process.env.NODE_V8_COVERAGE)")
    assert "a.test.js names NODE_V8_COVERAGE" in found.unmeasured


def test_too_much_coverage_is_not_read(box, monkeypatch):
    monkeypatch.setattr("loopctl.checks.coverage.node.MAX_DATA_BYTES", 1)
    found = assess(box)
    assert not found.caveats and "Node wrote more than" in found.unmeasured


def test_a_file_that_the_run_removed_is_not_called_unrun(box):
    found = assess(box, "require('fs').rmSync('my cart.js')")
    assert not found.caveats and found.unmeasured.startswith("my cart.js: ")
