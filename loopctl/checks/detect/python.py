"""What is particular to Python: which environment a tool is in, and how tests are found."""

import re
import shlex
import shutil
from posixpath import dirname, relpath

from loopctl.checks.detect.layout import Package
from loopctl.shell.taskfiles import join, upwards
from loopctl.shell.tools import TOOLS
from loopctl.system.documents import table

_SETTINGS = "pyproject.toml setup.cfg tox.ini pytest.ini pytest.toml mypy.ini .mypy.ini"
_REQUIREMENTS = "setup.py Pipfile *requirements*.txt requirements/*.txt"
_TEST_FILES = "test*.py *_test.py **/tests.py **/test*/**/test*.py **/test*/**/*_test.py"
_MOST_TEST_FILES = 200
_ENVIRONMENTS = (".venv", "venv", "env")


def uses(package: Package, tool: str) -> bool:
    """It has settings for the tool, or depends on it."""
    section = rf"^\[(?:tool[.:])?{tool}\b"
    return bool(re.search(section, package.text(_SETTINGS), re.M)) or _depends_on(package, tool)


def _depends_on(package: Package, tool: str) -> bool:
    requirement = rf"""(?:^[ \t]*|["']){tool}(?:[ <>=~!\[;"']|$)"""
    return bool(re.search(requirement, package.text(f"{_SETTINGS} {_REQUIREMENTS}"), re.M))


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
    is_python = any(each.name == tool and each.language == "python" for each in TOOLS)
    if not is_python or shutil.which(tool):
        return None
    tests_use_path = shutil.which("pytest") and has_pytest(package)
    return _installed(package, "pytest") or (
        None if tests_use_path else _installed(package, "python")
    )


def flake8(package: Package) -> str:
    return f"flake8{flake8_exclusion(package)}"


def flake8_exclusion(package: Package) -> str:
    """Flake8 does not read .gitignore, and so would lint every installed package."""
    settings = package.text(".flake8 setup.cfg tox.ini")
    section = "".join(re.findall(r"^\[flake8\](.*?)(?=^\[|\Z)", settings, re.M | re.S))
    section = re.sub("#.*", "", section)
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


def ruff_check(package: Package) -> str:
    return f"ruff check {'--no-fix ' if ruff_fixes(package) else ''}."


def ruff_fixes(package: Package) -> bool:
    return bool(re.search(r"(?m)^fix *= *true", package.text("pyproject.toml *ruff.toml")))


def mypy(package: Package) -> str:
    section = re.search(
        r"^\[(?:tool\.)?mypy\](.*?)(?=^\[|\Z)", package.text(_SETTINGS), re.M | re.S
    )
    if section and re.search(r"^(?:files|packages|modules) *=", section[1], re.M):
        return "mypy"
    name = table(package.document("pyproject.toml"), "project").get("name")
    folders = ("src", re.sub(r"\W", "_", str(name)).lower())
    there = (each for each in folders if package.files.has_folder(join(package.folder, each)))
    return f"mypy {next(there, '.')}"


def pytest(package: Package) -> str:
    # Only `python -m` lets tests import from the root of a project that is never installed.
    settings = package.text(_SETTINGS)
    is_importable = package.find("setup.py conftest.py tests/__init__.py") or re.search(
        r"^(?:pythonpath|\[build-system\])", settings, re.M
    )
    needs_root = package.find("tests/**/*.py test/**/*.py") and not is_importable
    # A second -q would drop the totals, without which no waiver counts.
    is_quiet = re.search(
        r"""^addopts *=[^\n]*(?:\n[ \t][^\n]*)*?[ "'=](?:-q|--quiet)""", settings, re.M
    )
    return f"{'python -m ' if needs_root else ''}pytest{'' if is_quiet else ' -q'}"


def has_pytest(package: Package) -> bool:
    if package.find("manage.py"):  # its tests need the settings that only this plugin loads
        return _depends_on(package, "pytest.django") or "DJANGO_SETTINGS" in package.text(_SETTINGS)
    is_set_up = package.find("pytest.ini .pytest.ini pytest.toml conftest.py tests/conftest.py")
    is_used = uses(package, r"pytest[\w-]*") and (_test_files(package) or not package.inner)
    own_style = r"^(?:async )?def test|^(?:import|from) pytest"
    return bool(is_set_up or is_used or _test_file_with(package, own_style))


def has_unittest(package: Package) -> bool:
    return bool(_test_file_with(package, "unittest|TestCase"))


def unittest(package: Package) -> str:
    command = "python -m unittest"
    example = relpath(_test_file_with(package, "unittest|TestCase") or "test.py", package.folder)
    *folders, _ = upwards(dirname(example))
    loose = [folder for folder in folders if not package.find(f"{folder}/__init__.py")]
    if loose and re.fullmatch(r"[\w/.]+", loose[0]):  # discovery enters only packages
        command += f" discover -s {loose[0]}"
    if not example.rpartition("/")[2].startswith("test"):
        command += f"{'' if loose else ' discover'} -p '*_test.py'"
    return command


def _test_files(package: Package) -> list[str]:
    theirs = re.compile(r"(?:^|/)(?:vendor|third[-_]?party|node_modules|examples?|site-packages)/")
    has_manifest = package.find(f"{_SETTINGS} {_REQUIREMENTS} manage.py")
    paths = package.find(
        _TEST_FILES if has_manifest else "test*.py *_test.py test*/*.py */test*/*.py"
    )
    return [path for path in paths if not theirs.search(path)]


def _test_file_with(package: Package, pattern: str) -> str | None:
    paths = _test_files(package)[:_MOST_TEST_FILES]
    return next((p for p in paths if re.search(pattern, package.files.read(p) or "", re.M)), None)
