"""Cargo and Go."""

from collections.abc import Iterator
from pathlib import Path

from loopctl.checks.detect.found import Found
from loopctl.checks.detect.legacy import read_text


def cargo(root: Path) -> Iterator[Found]:
    if not (manifest := read_text(root / "Cargo.toml")):
        return
    workspace = " --workspace" if "[workspace" in manifest else ""
    workflows = "\n".join(map(read_text, root.glob(".github/workflows/*.y*ml")))
    if "cargo fmt" in workflows or any(root.glob("*rustfmt.toml")):
        yield Found("cargo", "format", "cargo fmt --all --check")
    if "cargo clippy" in workflows or "lints.clippy" in manifest or any(root.glob("*clippy.toml")):
        strict = (
            " -- -D warnings" if "-D warnings" in workflows or "-Dwarnings" in workflows else ""
        )
        yield Found("cargo", "lint", f"cargo clippy{workspace}{strict}")
    # Without --no-fail-fast, one failing test binary hides the later ones.
    yield Found("cargo", "tests", f"cargo test{workspace} --no-fail-fast")


def go(root: Path) -> Iterator[Found]:
    if (root / "go.mod").is_file():
        yield Found("go", "lint", "go vet ./...")
        yield Found("go", "tests", "go test ./...")
