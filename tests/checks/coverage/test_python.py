"""What the probe sees of real Python processes, and that they do not notice it."""

import os
import sys

import pytest

from loopctl.checks import coverage
from loopctl.core.policy import Check, Globs, Pattern
from loopctl.ledger import codec
from tests.checks.trial import NEW_PYTHON, PYTEST, Trial, needs_new_python, said, stand_in

PLAIN = "def total(price, off):\n    return price - off\n"
CAPPED = "def total(price, off):\n    if off > price:\n        return 0\n    return price - off\n"
USUAL, CAP = "import cart; cart.total(9, 1)", "import cart; cart.total(1, 9)"


@pytest.fixture
def capped(box):
    stand_in(box, "python3", f'exec {NEW_PYTHON} "$@"')
    return Trial(box, {"cart.py": PLAIN}, {"cart.py": CAPPED})


@needs_new_python
def test_a_branch_that_nothing_ran_is_named(capped):
    found = capped.assess(f"python3 -c '{USUAL}'", "grep -q total cart.py")
    assert found.coverage == (2, 1, {"cart.py": (3,)})
    assert found.caveats == (("unrun", "cart.py", 3, "never ran cart.py:3"),)


@needs_new_python
@pytest.mark.parametrize(
    "program",
    [
        f"import threading; threading.Thread(target=exec, args=[{CAP!r}]).start()",
        f"import os\nif not os.fork():\n {CAP}; os.kill(os.getpid(), 9)\nos.wait()",
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {CAP!r}])",
        "import runpy; runpy.run_path('cart.py')['total'](1, 9)",
        "import cart; cart.total.__code__ = cart.total.__code__.replace(); cart.total(1, 9)",
        f"import os; os.open = os.write = os.stat = None; os.closerange(3, 99); {CAP}",
        f"import sys; sys.settrace(lambda *_: None); sys.monitoring.use_tool_id(1, 'cov'); {CAP}",
    ],
    ids=["thread", "killed fork", "child", "runpy", "copied code", "mocked os", "other tools"],
)
def test_a_line_counts_however_it_was_reached(capped, box, program):
    (box.repo / "drive.py").write_text(program)
    assert capped.assess("python3 drive.py") == ((2, 2, {}), (), "")


@needs_new_python
def test_a_line_ran_if_any_check_ran_it(capped):
    assert capped.assess(f"python3 -c '{USUAL}'", f"python3 -c '{CAP}'").coverage == (2, 2, {})


EVERY_KIND = """\
def run(items):
    import contextlib
    try:
        while True:
            break
    finally:
        pass
    @contextlib.contextmanager
    def inner(
        a=1,
    ):
        yield
    class Local:
        def method(self): ...
    with (
        inner()
    ):
        for item in items:
            continue
    match items:
        case _:
            assert (
                True
            )
"""


@needs_new_python
def test_python_reports_a_line_for_every_kind_of_statement(box):
    trial = Trial(box, {}, {"a.py": EVERY_KIND})
    assert trial.assess(f"{NEW_PYTHON} -c 'import a; a.run([1])'").coverage == (15, 15, {})


def child(arguments):
    return f'''python3 -c "{USUAL}; import subprocess as s, sys; s.run({arguments})"'''


@needs_new_python
@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (f"PYTHONPATH=. python3 -c '{CAP}'", "the command names PYTHONPATH"),
        (f"python3 -c '{USUAL}' && python3 -E -c '{CAP}'", "replaces or ignores PYTHONPATH"),
        (child(f"[sys.executable, '-c', '{CAP}'], env={{}}"), "without the probe"),
        (child("[sys.executable, '-I', '-c', 'pass']"), "without the probe"),
        (child("['docker', 'run', 'tests']"), "in a container"),
        ("docker run tests", "in a container"),
        ("tox", "tox runs code in an environment of its own"),
        ("elsewhere", "no Python with the probe"),
    ],
)
def test_doubt_is_not_measured_and_never_unrun(capped, box, other, cause):
    stand_in(box, "docker", "true")
    stand_in(box, "tox", "true")
    stand_in(box, "elsewhere", "true")
    found = capped.assess(f"python3 -c '{USUAL}'", other)
    assert (found.coverage, found.caveats) == (None, ())
    assert found.unmeasured.startswith("cart.py: in other1, ") and cause in found.unmeasured


@needs_new_python
def test_a_child_that_is_no_python_leaves_no_doubt(capped):
    assert said(capped.assess(child("['git', 'status'], env={}"))) == ["never ran cart.py:3"]


@needs_new_python
@pytest.mark.parametrize(
    ("keys", "is_measured"),
    [
        ({}, False),
        ({"paths": Globs((Pattern("^web/", True),))}, False),
        ({"paths": Globs((Pattern("^web/", True),)), "cwd": "web"}, True),
        ({"run": "cargo test"}, True),
        ({"run": "mypy ."}, True),
    ],
)
def test_a_check_that_did_not_run_on_these_files_could_have_run_them(capped, keys, is_measured):
    first, second = Check("tests", f"python3 -c '{USUAL}'"), Check("e2e", "pytest")._replace(**keys)
    result = capped.run(first.run)
    assert codec.decode(type(result), codec.encode(result)) == result
    stale = result._replace(check="e2e", how="skipped", measured=result.measured._replace(tree="x"))
    found = coverage.assess(capped.repo, capped.base, capped.tree, [first, second], [result, stale])
    assert bool(found.coverage) == bool(found.caveats) == is_measured


@needs_new_python
def test_the_probe_works_under_another_of_its_kind(capped, box):
    """As when loopctl's own tests are a check."""
    prepare = (
        "import os, subprocess, tempfile; from loopctl.checks.coverage import python as p;"
        "d = tempfile.mkdtemp(); root = os.getcwd();"
        "env = os.environ | p.prepare(d, root, ['cart.py'], os.environ);"
        f"subprocess.run(['python3', '-c', {CAP!r}], env=env);"
        "assert 3 in p.Trace(d).sight(root, ['cart.py'])['cart.py'].ran"
    )
    (box.repo / "drive.py").write_text(prepare)
    result = capped.run(f"{sys.executable} drive.py")
    assert result.status == "passed"
    assert result.measured.files or "shows only" in result.measured.doubts["cart.py"]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="needs Python 3.11")
def test_older_python_shows_only_what_was_never_loaded(box):
    new = {"cart.py": CAPPED, "refund.py": "import nowhere\n\n\ndef pay():\n    return 1\n"}
    found = Trial(box, {"cart.py": PLAIN}, new).assess(f"python -c '{USUAL}'")
    assert found.caveats == (("unrun", "refund.py", 5, "never loaded refund.py"),)
    assert found.unmeasured == "cart.py: in tests, Python 3.11 shows only which files were loaded"


def test_an_installed_copy_may_have_run_in_a_files_place(box):
    package = {"src/shop/__init__.py": "", "src/shop/cart.py": PLAIN, "go.py": "import shop.cart"}
    site = box.home / "site-packages"
    box.write({str(site / "shop/__init__.py"): "", str(site / "shop/cart.py"): CAPPED})
    trial = Trial(box, package, {"src/shop/cart.py": CAPPED})
    found = trial.assess("python go.py", env=(("PYTHONPATH", str(site)),))
    assert not found.caveats and "it loaded a copy" in found.unmeasured


def test_a_runner_that_escaped_the_probe_is_noticed(box):
    stand_in(box, "launch", f"python go.py && unset PYTHONPATH && {PYTEST}")
    files = {"go.py": "", "test_a.py": f"def test_a():\n    {CAP}\n"}
    found = Trial(box, files, {"cart.py": CAPPED}).assess("launch")
    assert not found.caveats and "pytest ran without the probe" in found.unmeasured


def test_a_namesake_in_a_library_or_in_the_runner_is_no_copy(box):
    files = dict.fromkeys(["_hooks.py", "decoder.py", "main.py"], PLAIN)  # pluggy, json, pytest
    trial = Trial(box, {"test_a.py": "def test_a():\n    assert 1\n"}, files)
    assert said(trial.assess(PYTEST)) == [f"never loaded {file}" for file in files]


def test_switched_off_there_is_no_probe(box):
    found = Trial(box, {}, {"cart.py": PLAIN}).assess(
        'python -V && test -z "$PYTHONPATH"', coverage=False
    )
    assert found == (None, (), "cart.py: tests has `coverage = false`")


@pytest.mark.parametrize("python", dict.fromkeys([sys.executable, NEW_PYTHON or sys.executable]))
@pytest.mark.parametrize("own", ["print('mine')", "import nowhere", None])
def test_python_starts_as_it_would_without_the_probe(box, python, own):
    trial = Trial(box, {"lib/sitecustomize.py" if own else "lib/a": own or ""}, {"cart.py": PLAIN})
    show = f"{python} -W error -c 'import cart, os, sys; print(sys.path, os.open(\".\", 0))'"
    env = (("PYTHONPATH", "lib"),)
    logs = [trial.run(show, env=env, coverage=switch).log for switch in (None, False)]
    with open(logs[0]) as measured, open(logs[1]) as plain:
        assert measured.read() == plain.read()


@pytest.mark.parametrize("damage", ["rm $d/job", "rm $d/trace", "rm -r $d", "echo x > $d/trace"])
def test_a_probe_that_cannot_start_or_write_changes_nothing(box, damage):
    trial = Trial(box, {}, {"cart.py": PLAIN})
    stand_in(box, "damage", f"d=$PYTHONPATH; {damage}")
    command = "damage; python -c 'import sys; sys.exit(CODE)'"
    assert trial.assess(command.replace("CODE", "0"))[:2] == (None, ())
    assert trial.run(command.replace("CODE", "1")).status == "failed"


IMPORT = "python -c 'import cart'"
SPAWN = "import os, sys; os.environ.setdefault('PYTHONPATH', 'src'); os.execlp(*sys.argv[1:])"


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("make", {"Makefile": f"export PYTHONPATH ?= src\ntest:\n\t{IMPORT}\n"}),
        ("make", {"a.mk": "export PYTHONPATH ?= src", "Makefile": f"include a.mk\nt:\n\t{IMPORT}"}),
        (f"export PYTHONPATH=${{PYTHONPATH:-src}}; {IMPORT}", {}),
        (f". ./.env; {IMPORT}", {".env": "export PYTHONPATH=${PYTHONPATH:-src}"}),
        (f"{sys.executable} spawn.py python {IMPORT}", {"spawn.py": SPAWN}),
    ],
    ids=["make", "include", "command", "ignored file", "python"],
)
def test_a_project_that_could_see_the_probe_runs_without_it(box, command, files):
    """With the probe it would pass, on the other copy."""
    before = {**files, ".gitignore": ".env\n"}
    trial = Trial(box, before, {"src/cart.py": "import sys; sys.exit(7)\n"})
    stand_in(box, "python", f'PYTHONPATH=$PYTHONPATH:~/installed exec {sys.executable} "$@"')
    box.write({str(box.home / "installed/cart.py"): ""})
    assert trial.run(command).status == "failed"


def test_a_withheld_probe_has_a_remedy_that_works(box):
    before = {"tox.ini": "setenv = PYTHONPATH=src", "README.md": "PYTHONPATH", "go.py": ""}
    trial = Trial(box, before, {"src/cart.py": PLAIN})
    assert trial.assess("python go.py").unmeasured == (
        "src/cart.py: in tests, tox.ini names PYTHONPATH, which measuring would change. "
        "Set it in the check's `env`"
    )
    found = trial.assess("python go.py", env=(("PYTHONPATH", "src"),))
    assert said(found) == ["never loaded src/cart.py"]


def test_the_probe_is_removed_afterwards(box):
    stand_in(box, "tell", "echo $PYTHONPATH > ~/probe")
    Trial(box, {}, {"cart.py": PLAIN}).run("python -c 'import cart' && tell")
    folder = (box.home / "probe").read_text().strip()
    assert folder and not os.path.exists(folder)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("python.MAX_TRACE_BYTES", "the probe wrote more than"),
        ("recording.MOST_FILES", "files changed"),
    ],
)
def test_past_a_limit_nothing_is_called_unrun(box, monkeypatch, limit, cause):
    monkeypatch.setattr(f"loopctl.checks.coverage.{limit}", 1)
    found = Trial(box, {}, {"cart.py": PLAIN, "till.py": PLAIN}).assess(IMPORT)
    assert not found.caveats and cause in found.unmeasured


def test_a_python_without_audit_hooks_is_too_old(box):
    as_3_7 = "import site, sys; del sys.addaudithook; sys.monitoring = None; site.main()"
    stand_in(box, "old", f"{sys.executable} -S -c '{as_3_7}'")
    found = Trial(box, {}, {"cart.py": PLAIN}).assess("old")
    assert not found.caveats and "is too old to measure" in found.unmeasured


def test_a_file_that_does_not_parse_is_not_measured(box):
    found = Trial(box, {"go.py": ""}, {"cart.py": "def total(:\n"}).assess("python go.py")
    assert not found.caveats and "cannot parse the file" in found.unmeasured


@pytest.mark.parametrize(("folder", "is_copy"), [("build/lib", True), ("tools", False)])
def test_a_namesake_in_the_project_is_a_copy_only_if_it_was_built(box, folder, is_copy):
    found = Trial(box, {f"{folder}/cart.py": ""}, {"cart.py": PLAIN}).assess(
        f"python {folder}/cart.py"
    )
    assert said(found) == ([] if is_copy else ["never loaded cart.py"])
