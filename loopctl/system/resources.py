"""Finds `hooks/` and `reviewer/`: beside the package in a checkout, inside it in a wheel."""

from pathlib import Path


def read(name: str) -> str:
    package = Path(__file__).parents[1]
    home = package.parent if (package.parent / "pyproject.toml").is_file() else package / "_data"
    return (home / name).read_text(encoding="utf-8")
