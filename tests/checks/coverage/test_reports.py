"""Coverage files, for any language."""

import os

import pytest

from loopctl.checks import coverage
from loopctl.checks.coverage import reports
from loopctl.core.policy import Check
from loopctl.workspace import repo as repos
from loopctl.workspace import store, trees
from tests.checks.trial import Trial, said, stand_in

PATH = "app/src/shop/cart.x"
BEFORE = "one()\n\n\n\n\nsix()\n"
AFTER = "one()\ntwo()\nthree()\n// A comment.\nfive()\nsix()\nseven()\n"
HITS = {1: 1, 2: 4, 3: 0, 5: 0, 6: 0, 7: 0}


def lcov(name="src/shop/cart.x"):
    rows = "".join(f"DA:{line},{count}\n" for line, count in HITS.items())
    return f"TN:\nSF:{name}\nFN:1,f\n{rows}end_of_record\n"


COBERTURA = (
    '<?xml version="1.0" ?><!DOCTYPE coverage SYSTEM "coverage-04.dtd"><coverage>'
    "<sources><source>src</source></sources><packages><package><classes>"
    '<class filename="shop/cart.x"><lines>{}</lines></class></classes></package></packages>'
    "</coverage>"
).format("".join(f'<line number="{line}" hits="{count}"/>' for line, count in HITS.items()))
JACOCO = '<report name="a"><package name="shop"><sourcefile name="cart.x">{}</sourcefile></package></report>'.format(  # noqa: E501
    "".join(f'<line nr="{line}" mi="1" ci="{count}"/>' for line, count in HITS.items())
)
GO = "mode: set\n" + "".join(
    f"example.com/m/src/shop/cart.x:{block}\n"
    for block in ("1.1,2.9 2 0", "3.1,7.9 4 0", "1.1,2.9 2 1")
)


def reading(box, changed, cwd=".", others=()):
    """For a tree that has these files, of which only the names matter."""
    repo = repos.at(str(box.repo))
    empty = trees.Entry("100644", store.put(repo, b""))
    tree = trees.overlay(repo, None, dict.fromkeys([*changed, *others], empty))
    return reports.Reports(repo, tree, os.path.normpath(repo.path(cwd)), changed)


def test_a_run_that_was_measured_against_another_base_shows_nothing(box):
    (box.home / "report").write_text(lcov(PATH))
    trial = Trial(box, {PATH: BEFORE, ".gitignore": "out"}, {PATH: AFTER})
    check = Check("tests", "cp ~/report out", coverage="out")
    result = trial.run(check.run, coverage=check.coverage)
    stale = result._replace(measured=result.measured._replace(base="another"))

    now, then = (
        coverage.assess(trial.repo, trial.base, trial.tree, [check], [each])
        for each in (result, stale)
    )
    assert now.coverage and now.caveats
    assert (then.coverage, then.caveats) == (None, ())


@pytest.mark.parametrize(
    "report",
    [
        lcov(),
        "\ufeff" + lcov().replace("\n", "\r\n"),
        lcov(PATH),
        lcov("/in/a/container/src/shop/cart.x"),
        lcov() + lcov().replace("DA:2,4", "DA:2,0"),
        COBERTURA,
        "\ufeff" + COBERTURA,
        JACOCO,
        JACOCO.replace(' ci="0"', ""),
        GO,
    ],
    ids=range(10),
)
def test_every_format_gives_the_same_lines(box, report):
    box.write({PATH: AFTER, "app/out/a": report})
    found = reading(box, [PATH], "app")
    assert found.read(f"{box.repo}/app/out/a") is None
    assert found.hits[PATH].ran == {1, 2} and found.hits[PATH].listed >= set(HITS)


def test_a_file_that_a_glob_finds_names_the_stretches_that_never_ran(box):
    (box.home / "report").write_text(lcov())
    trial = Trial(box, {PATH: BEFORE, ".gitignore": "out/"}, {PATH: AFTER})
    found = trial.assess("mkdir out; cp ~/report out/a", cwd="app", coverage="**/a")
    assert found.coverage == (4, 1, {PATH: (3, 5, 7)})
    assert said(found) == [f"never ran {PATH}:3-5", f"never ran {PATH}:7"]


def jacoco(*names):
    package = (
        '<package name="{}"><sourcefile name="{}"><line nr="1" mi="1"/></sourcefile></package>'
    )
    return f"<report>{''.join(package.format(*name.rsplit('/', 1)) for name in names)}</report>"


def cobertura(*roots):
    sources = "".join(f"<source>{root}</source>" for root in roots)
    return COBERTURA.replace("<source>src</source>", sources).replace("shop/cart.x", "util.py")


def profile(name):
    return f"mode: set\n{name}:1.1,1.4 1 0\n"


A, B, TOP = (f"{module}src/main/java/shop/Cart.java" for module in ("a/", "b/", ""))
CART = jacoco("shop/Cart.java")
WEB = "packages/a/src/cart.js"


@pytest.mark.parametrize(
    ("where", "report", "files", "meant"),
    [
        ("a/target/site/jacoco/r", CART, [A, B], A),
        ("b/build/reports/jacoco/r", CART, [A, B, TOP], B),
        ("build/r", CART, [A, TOP], TOP),
        ("a/target/r", CART, [B], None),
        ("all/target/site/jacoco-aggregate/r", CART, [B], B),
        ("all/target/site/jacoco-aggregate/r", CART, [A, B], None),
        ("a/build/r", jacoco("com/shop/Cart.kt"), ["a/src/main/kotlin/Cart.kt"], None),
        ("r", profile("example.com/shop/a.go"), ["a.go", "shop/a.go"], "a.go"),
        ("r", profile("example.com/shop/shop/a.go"), ["a.go", "shop/a.go"], "shop/a.go"),
        ("r", profile("example.com/other/a.go"), ["a.go"], None),
        ("r", profile("example.com/api/v2/a.go"), ["a.go", "api/a.go"], "api/a.go"),
        ("packages/a/reports/coverage/r", lcov("src/cart.js"), [WEB, "src/cart.js"], WEB),
        ("packages/a/r", lcov("src/cart.js"), [WEB, "src/cart.js"], WEB),
        ("r", cobertura("a", "b"), ["a/util.py", "b/util.py"], None),
        ("r", cobertura("/in/docker/a", "/in/docker/b"), ["a/util.py", "b/util.py"], None),
        ("r", cobertura("a", "b"), ["b/util.py", "c/util.py"], "b/util.py"),
        ("r", cobertura("/in/docker/a"), ["a/util.py", "util.py"], "a/util.py"),
        ("r", lcov("/c/.cargo/registry/src/x/y-1.0/src/lib.rs"), ["src/lib.rs"], None),
        ("r", lcov("/c/lib/site-packages/x/util.py"), ["util.py"], None),
        ("r", lcov("/c/node_modules/x/src/cart.js"), ["src/cart.js"], None),
    ],
    ids=range(20),
)
def test_a_name_is_never_credited_to_a_namesake(box, where, report, files, meant):
    modules = {"go.mod": "module example.com/shop\r\n", "api/go.mod": 'module "example.com/api/v2"'}
    box.write({**modules, **dict.fromkeys(files, "x()\n"), where: report})
    for changed in (files, *([file] for file in files)):
        found = reading(box, changed, others=[*modules, *files])
        found.read(f"{box.repo}/{where}")
        assert list(found.hits) == [file for file in changed if file == meant]


def go_source(box, report, run):
    stand_in(box, "go", "mkdir -p out; cp ~/report out/a")
    (box.home / "report").write_text(report)
    return Trial(box, {}, {"a/a.go": "x()\n"}).assess(run, coverage="out/a")


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ("", "is not LCOV, Cobertura, JaCoCo or a Go profile"),
        ("<html/>", "is not LCOV, Cobertura, JaCoCo or a Go profile"),
        (lcov("a/a.go")[:-15], "is malformed"),
        ("SF:a/a.go\nDA:x\nend_of_record", "is malformed"),
        (COBERTURA[:-9], "is malformed"),
        ("mode: set\nm/a/a.go:1.1,999999999.1 1 0", "is malformed"),
        ("TN:\n" * 300_000, "is larger than 1 MiB"),
    ],
    ids=range(7),
)
def test_a_bad_file_says_why(box, monkeypatch, report, cause):
    monkeypatch.setattr(reports, "MAX_REPORT_BYTES", 2**20)
    box.write({"report": report})
    assert reading(box, ["a/a.go"]).read(f"{box.repo}/report") == cause


@pytest.mark.parametrize(
    ("report", "cause"),
    [(lcov("a/a.go")[:-15], "is malformed"), (lcov("b/a.go"), "does not list it under a name")],
    ids=["bad", "silent"],
)
def test_what_a_report_does_not_vouch_for_is_not_measured(box, report, cause):
    found = go_source(box, report, "go test")
    assert found[:2] == (None, ()) and f"a/a.go: in tests, out/a {cause}" in found.unmeasured


def test_a_file_that_this_run_did_not_write_is_not_measured(box):
    trial = Trial(box, {}, {"a.rb": "x()\n"})
    assert trial.assess("true", coverage="a.info").unmeasured == "a.rb: in tests, a.info is missing"
    box.write({"a.info": lcov("a.rb")})
    assert "a.info is from an earlier run" in trial.assess("true", coverage="a.info").unmeasured


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        ("go test ./...", "needs -coverpkg"),
        ("go test -coverpkg=./... ./a && go test -coverpkg=./... ./b", "a second `go test`"),
        ("go test -coverpkg=./... ./...", ""),
    ],
)
def test_go_is_trusted_only_where_it_counts_across_packages(box, run, cause):
    found = go_source(box, "mode: set\nm/a/a.go:1.1,1.4 1 0\nm/b/b.go:1.1,1.4 1 1\n", run)
    assert cause in found.unmeasured and bool(found.caveats) == (not cause)


def test_go_is_not_trusted_where_only_another_package_has_tests(box):
    found = go_source(box, "mode: set\nm/a/a.go:1.1,1.4 1 0\n", "go test ./... && echo 'ok  m/b'")
    assert not found.caveats and "needs -coverpkg" in found.unmeasured
