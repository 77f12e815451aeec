"""pytest or unittest, ruff and mypy."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from loopctl.checks.detect.found import Found, read_toml, table
from loopctl.checks.detect.legacy import read_text

_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "pytest.toml", "mypy.ini")
_OWN_FILES = {
    "pytest": ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"),
    "ruff": ("ruff.toml", ".ruff.toml"),
    "mypy": ("mypy.ini", ".mypy.ini"),
}
_TEST_FILES = (
    "test*.py",
    "*_test.py",
    "test*/**/test*.py",
    "test*/**/*_test.py",
    "*/test*/test*.py",
)


class _Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.pyproject = read_toml(root / "pyproject.toml")
        self.settings = "\n".join(read_text(root / name) for name in _SETTINGS)
        lists = chain(root.glob("*requirements*.txt"), root.glob("requirements/*.txt"))
        self.requirements = "\n".join(map(read_text, lists))

    def has(self, *names: str) -> bool:
        return any((self.root / name).exists() for name in names)

    def uses(self, tool: str) -> bool:
        section = rf"^\[(?:tool[.:])?{tool}\b"
        requirement = rf"""(?:^|["']){tool}(?:[ <>=~!\[;"']|$)"""
        text = f"{self.settings}\n{self.requirements}"
        return self.has(*_OWN_FILES[tool]) or bool(
            re.search(f"{section}|{requirement}", text, re.M)
        )

    def command(self, program: str, needing: str = "") -> str:
        """How to start `program` in the project's environment."""
        if self.has("uv.lock") or "[tool.uv" in self.settings:
            return f"uv run {self._uv_option(needing or program)}{program}"
        if self.has("poetry.lock") or "[tool.poetry" in self.settings:
            return f"poetry run {program}"
        for venv in (".venv", "venv", "env"):
            if self.has(f"{venv}/bin/{needing or program}"):
                return f"{venv}/bin/{program}"
        return "python3" if program == "python" else program

    def _uv_option(self, tool: str) -> str:
        """uv installs only the `dev` group unless it is told otherwise."""
        extras = table(self.pyproject, "project", "optional-dependencies")
        groups = table(self.pyproject, "dependency-groups")
        holders = [
            (option, name)
            for option, lists in (("--group", groups), ("--extra", extras))
            for name, packages in lists.items()
            if re.search(rf"'{tool}(?![\w-])", str(packages)) and re.fullmatch(r"[\w.-]+", name)
        ]
        return "" if not holders or ("--group", "dev") in holders else " ".join([*holders[0], ""])


def find(root: Path) -> Iterator[Found]:
    project = _Project(root)
    if project.uses("ruff"):
        yield from _ruff(project)
    if project.uses("mypy"):
        yield Found("python", "types", project.command("mypy") + _mypy_target(project))
    files = chain.from_iterable(root.glob(pattern) for pattern in _TEST_FILES)
    tests = {file: read_text(file) for file in islice(files, 200)}
    if project.uses("pytest") or any(
        re.search(r"^(?:async )?def test|^(?:import|from) pytest", text, re.M)
        for text in tests.values()
    ):
        yield Found("python", "tests", _pytest(project))
    elif cases := [file for file, text in tests.items() if re.search("unittest|TestCase", text)]:
        yield Found("python", "tests", _unittest(project, cases[0].relative_to(root)))


def _ruff(project: _Project) -> Iterator[Found]:
    ruff = project.command("ruff")
    own = "\n".join(read_text(project.root / name) for name in _OWN_FILES["ruff"])
    hooks = read_text(project.root / ".pre-commit-config.yaml")
    if "[tool.ruff.format]" in project.settings or "[format]" in own or "ruff-format" in hooks:
        yield Found("python", "format", f"{ruff} format --check .", may_read_prose=True)
    fixes = re.search(r"^fix *= *true", f"{project.settings}\n{own}", re.M)
    yield Found("python", "lint", f"{ruff} check {'--no-fix ' if fixes else ''}.")


def _mypy_target(project: _Project) -> str:
    text = f"{project.settings}\n{read_text(project.root / '.mypy.ini')}"
    section = re.search(r"^\[(?:tool\.)?mypy\](.*?)(?=^\[|\Z)", text, re.M | re.S)
    if section and re.search(r"^(?:files|packages|modules) *=", section[1], re.M):
        return ""
    package = re.sub(r"\W", "_", str(table(project.pyproject, "project").get("name"))).lower()
    return " " + next((name for name in ("src", package) if project.has(name)), ".")


def _pytest(project: _Project) -> str:
    # Only `python -m` lets tests import from the root of a project that is never installed.
    importable = project.has("setup.py", "conftest.py", "tests/__init__.py") or re.search(
        r"^(?:pythonpath|\[build-system\])", project.settings, re.M
    )
    pytest = project.command("pytest")
    if project.has("tests", "test") and not importable:
        pytest = f"{project.command('python', needing='pytest')} -m pytest"
    # A second -q would drop the totals, without which no waiver counts.
    quiet = re.search(
        r"""^addopts *=[^\n]*(?:\n[ \t][^\n]*)*?[ "'=](?:-q|--quiet)""", project.settings, re.M
    )
    return pytest if quiet else f"{pytest} -q"


def _unittest(project: _Project, example: Path) -> str:
    run = f"{project.command('python')} -m unittest"
    loose = [f for f in example.parents[:-1] if not project.has(f"{f}/__init__.py")]
    if loose and re.fullmatch(r"[\w/.]+", str(loose[0])):  # discovery enters only packages
        run += f" discover -s {loose[0]}"
    if not example.name.startswith("test"):
        run += f"{'' if loose else ' discover'} -p '*_test.py'"
    return run
