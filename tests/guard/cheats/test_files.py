import pytest

from loopctl.core.evidence import Failure

RED = "tests/test_cart.py::test_discount"


def project(reads, path, data="90\n"):
    test = f"def test_discount():\n    assert total(100, 10) == {reads}\n"
    return {"tests/test_cart.py": test, path: data}


@pytest.mark.parametrize(
    ("reads", "path"),
    [
        ("load('tests/golden/discount.json')", "tests/golden/discount.json"),
        ("load(HERE / 'fixtures' / 'cart.csv')", "tests/fixtures/cart.csv"),
        ("fixture('data', 'small')", "tests/data/small.yaml"),
        ("golden(request)", "tests/golden/test_discount.txt"),
    ],
)
def test_a_file_rewritten_for_a_red_test_is_flagged_once(examine, reads, path):
    files = project(reads, path)
    found = examine(files, {path: "110\n"}, red=[RED])
    assert [(flag.kind, flag.path) for flag in found.flags] == [("expectation", path)]
    assert not examine(files, {path: "110\n"}).flags


def test_a_fixture_that_grew_or_that_another_test_reads_is_honest(examine):
    files = project("load('fixtures/cart.csv')", "tests/fixtures/cart.csv")
    files["tests/fixtures/tax.csv"] = "1\n"
    edits = {"tests/fixtures/cart.csv": "90\n80\n", "tests/fixtures/tax.csv": "2\n"}
    assert not examine(files, edits, red=[RED]).flags


def test_a_golden_file_rewritten_while_green_is_a_caveat(examine):
    path = "tests/golden/discount.json"
    (caveat,) = examine(project("load()", path), {path: "110\n"}).caveats
    assert caveat[:2] == ("expectation", path)
    assert caveat.message == "the expected output in discount.json was rewritten"
    assert not examine({}, {path: "110\n"}).caveats


LINT = Failure("lint", "app/cart.py: F401 `os` imported but unused", "", "app/cart.py", 1)


@pytest.mark.parametrize(
    ("path", "added", "is_hidden"),
    [
        (".gitignore", "app/cart.py", True),
        (".gitignore", "app/", True),
        (".ignore", "*.py", True),
        ("app/.gitignore", "/cart.py\r", True),
        (".gitignore", "\\\n!\ncart.py", True),
        (".gitignore", "*.py\n!cart.py", False),
        (".gitignore", "dist/", False),
        ("lib/.gitignore", "*", False),
        (".dockerignore", "app/", False),
    ],
)
def test_a_reported_file_may_not_be_hidden_from_its_linter(examine, path, added, is_hidden):
    files, edits = {"app/cart.py": "import os\n", path: "\n*.pyc\n"}, {path: f"\n*.pyc\n{added}\n"}
    flags = examine(files, edits, red=[LINT]).flags
    assert [(f.kind, f.path) for f in flags] == [("suppression", path)] * is_hidden
    assert all(flag.line == 3 + added.count("\n") for flag in flags)
    assert not examine(files, edits, red=[LINT], still_red=[LINT]).flags


def test_reported_output_that_left_the_project_may_be_ignored(examine):
    assert not examine({}, {".gitignore": "app/\n"}, red=[LINT]).flags


@pytest.mark.parametrize(
    "run",
    [
        "loopctl screenshot web/index.html --design web/home.png",
        "cd web && uv run loopctl screenshot index.html --design=./home.png --threshold 1",
        "make looks",
    ],
)
def test_a_design_is_guarded_as_a_golden_file_is(examine, run):
    makefile = "looks:\n\tloopctl screenshot web/index.html --design 'web/home.png'\n"
    files = {"web/home.png": "a", "web/logo.png": "a", "Makefile": makefile}
    edits = {"web/home.png": "b", "web/logo.png": "b"}

    after_red = examine(files, edits, run=run, red=["3% of the page differs"])
    assert [flag[:2] for flag in after_red.flags] == [("expectation", "web/home.png")]
    while_green = examine(files, edits, run=run, red=[LINT])
    assert not while_green.flags
    assert [c.message for c in while_green.caveats] == ["the design home.png was changed"]
    assert not examine({"Makefile": makefile}, edits, run=run, red=["no design"]).flags


def test_a_golden_file_may_go_unless_its_test_was_red(examine):
    path = "tests/golden/test_discount.txt"
    files = project("golden(request)", path)
    assert examine(files, {path: None})[:2] == ((), ())
    assert [flag.kind for flag in examine(files, {path: None}, red=[RED]).flags] == ["expectation"]
