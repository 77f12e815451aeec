"""What is particular to Python: which environment a tool is in, and how tests are found."""

import re
import shlex
import shutil
from posixpath import dirname, relpath

from loopctl.checks.detect.harm import ruff_fixes
from loopctl.checks.detect.layout import Package, Usual
from loopctl.shell import tools
from loopctl.shell.taskfiles import join, upwards
from loopctl.system.documents import table

_SETTINGS = "pyproject.toml setup.cfg tox.ini pytest.ini pytest.toml mypy.ini .mypy.ini"
_REQUIREMENTS = "setup.py Pipfile *requirements*.txt requirements/*.txt"
_TEST_FILES = "test*.py *_test.py **/tests.py **/test*/**/test*.py **/test*/**/*_test.py"
_RUFF = "ruff.toml .ruff.toml"
_MOST_TEST_FILES = 200
_ENVIRONMENTS = (".venv", "venv", "env")


def usual(package: Package) -> Usual:
    no_fix = " --no-fix" if ruff_fixes(package.files, package.folder) else ""
    has_flake8 = package.find(".flake8") or package.says("setup.cfg tox.ini", r"\[flake8]")
    yield "ruff format --check .", package.says(f"pyproject.toml {_RUFF}", r"\[(.*ruff\.)?format]")
    yield "black --check .", package.says("pyproject.toml", r"\[tool\.black]")
    yield "isort --check .", False
    yield f"ruff check{no_fix} .", package.find(_RUFF) or _uses(package, "ruff")
    yield f"flake8{flake8_exclusion(package)}", has_flake8
    yield "pylint --recursive=y .", False
    yield _mypy(package), package.find("mypy.ini .mypy.ini") or _uses(package, "mypy")
    yield "pyright", package.find("pyrightconfig.json") or _uses(package, "pyright")
    yield _pytest(package), _has_pytest(package)
    yield "python manage.py test --noinput", package.find("manage.py")
    example = _test_file_with(package, "unittest|TestCase")
    yield _unittest(package, relpath(example or "test.py", package.folder)), example


def _uses(package: Package, tool: str) -> bool:
    """It has settings for the tool, or depends on it."""
    return package.says(_SETTINGS, rf"^\[(?:tool[.:])?{tool}\b") or _depends_on(package, tool)


def _depends_on(package: Package, tool: str) -> bool:
    requirement = rf"""(?:^[ \t]*|["']){tool}(?:[ <>=~!\[;"']|$)"""
    return package.says(f"{_SETTINGS} {_REQUIREMENTS}", requirement)


def launch(package: Package, command: str) -> str:
    """The command, started in the project's environment."""
    program, *rest = command.split()
    tool = rest[1] if program == "python" and rest[:1] == ["-m"] else program
    settings = package.text("pyproject.toml")
    if package.nearest("uv.lock") or "[tool.uv" in settings:
        return f"uv run {_uv_option(package, tool)}{command}"
    if package.find("poetry.lock") or "[tool.poetry" in settings:
        return f"poetry run {command}"
    for lock, manager in (("pdm.lock", "pdm"), ("Pipfile.lock", "pipenv")):
        if package.find(lock):
            return f"{manager} run {command}"
    needed = "python" if tool in ("unittest", "manage") else tool
    if found := _installed(package, needed) or _beside_the_tests(package, tool):
        return f"{relpath(dirname(found), package.folder)}/{command}"
    return re.sub("^python ", "python3 ", command)


def _installed(package: Package, program: str) -> str | None:
    return package.nearest(" ".join(f"{folder}/bin/{program}" for folder in _ENVIRONMENTS))


def _beside_the_tests(package: Package, tool: str) -> str | None:
    """A tool that is not installed yet will be, in the environment that the tests use."""
    known = tools.named(tool)
    if not known or known.language != "python" or shutil.which(tool):
        return None
    tests_use_path = shutil.which("pytest") and _has_pytest(package)
    python = None if tests_use_path else _installed(package, "python")
    return _installed(package, "pytest") or python


def _uv_option(package: Package, tool: str) -> str:
    """uv installs only the default groups unless it is told otherwise."""
    pyproject = package.document("pyproject.toml")
    defaults = str(table(pyproject, "tool", "uv").get("default-groups", ["dev"]))
    groups = _holders(table(pyproject, "dependency-groups"), tool)
    extras = _holders(table(pyproject, "project", "optional-dependencies"), tool)
    if any(f"'{name}'" in defaults for name in groups):
        return ""
    if groups or extras:
        return f"--group {groups[0]} " if groups else f"--extra {extras[0]} "
    lock = package.files.read(package.nearest("uv.lock") or "uv.lock")
    is_absent = lock and f'name = "{tool}"' not in lock and tool not in ("python", "unittest")
    return f"--with {tool} " if is_absent else ""


def _holders(lists: dict[str, object], tool: str) -> list[str]:
    names = (name for name in lists if re.fullmatch(r"[\w.-]+", name))
    return [name for name in names if re.search(rf"'{re.escape(tool)}(?![\w-])", str(lists[name]))]


def flake8_exclusion(package: Package) -> str:
    """Flake8 does not read .gitignore, and so would lint every installed package."""
    section = re.sub("#.*", "", _section(package.text(".flake8 setup.cfg tox.ini"), "flake8"))
    named = re.split(r"[\s,=/]+", section)
    folders = [
        folder
        for folder in _ENVIRONMENTS
        if package.nearest(f"{folder}/pyvenv.cfg {folder}/bin/python {folder}/bin/pytest")
        and folder not in named
    ]
    # The option replaces the setting of the same name.
    own = "".join(re.findall(r"^extend[-_]exclude *[=:](.*(?:\n[ \t].*)*)", section, re.M))
    excluded = ",".join([*own.replace(",", " ").split(), *folders])
    return f" --extend-exclude={shlex.quote(excluded)}" if folders else ""


def _section(settings: str, tool: str) -> str:
    return "".join(re.findall(rf"(?ms)^\[(?:tool\.)?{tool}\](.*?)(?=^\[|\Z)", settings))


def _mypy(package: Package) -> str:
    if re.search(r"(?m)^(?:files|packages|modules) *=", _section(package.text(_SETTINGS), "mypy")):
        return "mypy"
    name = table(package.document("pyproject.toml"), "project").get("name")
    folders = ("src", re.sub(r"\W", "_", str(name)).lower())
    there = (each for each in folders if package.files.has_folder(join(package.folder, each)))
    return f"mypy {next(there, '.')}"


def _pytest(package: Package) -> str:
    # Only `python -m` lets tests import from the root of a project that is never installed.
    is_set_up = package.says(_SETTINGS, r"^(?:pythonpath|\[build-system\])")
    is_importable = is_set_up or package.find("setup.py conftest.py tests/__init__.py")
    needs_root = package.find("tests/**/*.py test/**/*.py") and not is_importable
    # A second -q would drop the totals, without which no waiver counts.
    is_quiet = package.says(_SETTINGS, r"""^addopts *=.*(?:\n[ \t].*)*?[ "'=](?:-q|--quiet)""")
    return f"{'python -m ' if needs_root else ''}pytest{'' if is_quiet else ' -q'}"


def _has_pytest(package: Package) -> bool:
    if package.find("manage.py"):  # its tests need the settings that only this plugin loads
        return _depends_on(package, "pytest.django") or package.says(_SETTINGS, "DJANGO_SETTINGS")
    is_set_up = package.find("pytest.ini .pytest.ini pytest.toml conftest.py tests/conftest.py")
    is_used = _uses(package, r"pytest[\w-]*") and (_test_files(package) or not package.inner)
    own_style = r"^(?:async )?def test|^(?:import|from) pytest"
    return bool(is_set_up or is_used or _test_file_with(package, own_style))


def _unittest(package: Package, example: str) -> str:
    command = "python -m unittest"
    *folders, _ = upwards(dirname(example))
    loose = [folder for folder in folders if not package.find(f"{folder}/__init__.py")]
    if loose:  # discovery enters only packages
        command += f" discover -s {shlex.quote(loose[0])}"
    if not example.rpartition("/")[2].startswith("test"):
        command += f"{'' if loose else ' discover'} -p '*_test.py'"
    return command


def _test_files(package: Package) -> list[str]:
    theirs = re.compile(r"(?:^|/)(?:vendor|third[-_]?party|node_modules|examples?|site-packages)/")
    has_manifest = package.find(f"{_SETTINGS} {_REQUIREMENTS} manage.py")
    globs = _TEST_FILES if has_manifest else "test*.py *_test.py test*/*.py */test*/*.py"
    return [path for path in package.find(globs) if not theirs.search(path)]


def _test_file_with(package: Package, pattern: str) -> str | None:
    paths = _test_files(package)[:_MOST_TEST_FILES]
    return next((p for p in paths if re.search(pattern, package.files.read(p) or "", re.M)), None)
