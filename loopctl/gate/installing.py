"""Keeps the dependencies installed with `[setup]`, or notices that nothing has installed them."""

import os
import re
from collections.abc import Iterator

from loopctl.checks.coverage.reach import steps_of
from loopctl.checks.schedule import Results, Schedule
from loopctl.core.evidence import Caveat, Result
from loopctl.gate.job import Files, Job
from loopctl.system.text import one_line
from loopctl.system.tuples import NamedTuple
from loopctl.workspace import store, trees

# The files that name dependencies, and the commands that install them. The toolchains of Go, Rust,
# Java, .NET and Ruby fetch what is missing or refuse to run.
_INSTALLERS = {
    r"package\.json": r"\b(?:npm|pnpm|yarn|bun) (?:ci|i|install|add|remove|rm|un\w*|up\w*)\b|yarn$",
    r"pyproject\.toml|requirements[\w.-]*\.txt": r"\b(?:pip3?|uv|poetry|pdm|pipenv) "
    r"(?:install|sync|add|remove|update)\b|\buv run\b|\b(?:tox|nox|hatch)\b",
    r"composer\.json": r"\bcomposer (?:install|update|require|remove)\b",
}

_LOCK_FILE = r"[.-]lock(?:b|\.json|\.yaml)?$"
_ANY_INSTALL = (
    r"\b(pip3?|uv|poetry|pdm|npm|pnpm|yarn|bun|bundle|gem|composer|maturin|make|setup\.py)\b"
    r"[^;&|\n]* (install|i|ci|add|remove|uninstall|sync|update|upgrade|develop|link)\b"
)


class Installed(NamedTuple):
    """The last `[setup]` that succeeded in this worktree."""

    run: str = ""
    tree: str = ""  # has the inputs that it installed


def set_up(job: Job, files: Files, schedule: Schedule) -> Result | None:
    """None if there is nothing to install."""
    if not (setup := job.policy.setup):
        return None
    run, tree = job.project.ledger.load("installed", Installed) or Installed()
    is_known = run == setup.run and (tree == files.base or store.intact(files.repo, tree))
    if is_known and not files.since(tree, setup.paths):
        record(job, files.tree)  # a newer tree is kept for longer
        return None
    record(job, None)  # an install that fails may leave half of itself
    result = schedule.run([setup])[setup.name]
    if result.status != "failed" or (files.since(files.base, setup.paths) and not result.machine):
        return result
    said = one_line(result.failures[0].message, 300)
    note = f"`{one_line(setup.run, 100)}` failed ({said}). Mend that, or correct [setup]."
    return Result(setup.name, "unverified", note=note, log=result.log, machine=True)


def may_be_gone(job: Job, results: Results) -> bool:
    """Whether a check has newly lost its program, as when someone removes `node_modules`."""
    latest = job.memory.latest
    lost = (name for name, result in results.items() if "a program is missing" in result.note)
    newly = any(name not in latest or not latest[name].result.machine for name in lost)
    return bool(job.policy.setup and job.policy.setup.name not in results and newly)


def record(job: Job, tree: str | None) -> None:
    """After None, `[setup]` runs again before the next checks."""
    if setup := job.policy.setup:
        job.project.ledger.save("installed", Installed(setup.run, tree) if tree else Installed())


def uninstalled(job: Job, files: Files) -> Iterator[Caveat]:
    """Only at a stop: elsewhere there is no record of what was installed."""
    for path, installer in _changed(files) if job.session and not job.policy.setup else ():
        edited = os.path.getmtime(files.repo.path(path))
        calls = (c for c in job.calls() or () if c.succeeded and (c.ended or edited) >= edited)
        ran = [str(call.arguments.get("command")) for call in calls]
        for check in job.policy.checks:
            ran += [step.command.node.source for step in steps_of(files.repo.root, check)]
        if not any(re.search(installer, command) for command in ran):
            message = f"nothing installed the changed dependencies in {one_line(path, 80)}"
            yield Caveat("uninstalled", path, None, message)


def may_have_installed(job: Job, files: Files) -> bool:
    """Whether the installed packages could now be other than the base's."""
    commands = (str(call.arguments.get("command")) for call in job.calls() or ())
    return bool(
        any(_changed(files))
        or any(re.search(_LOCK_FILE, path) for path in files.since(files.base))
        or (job.policy.setup and files.since(files.base, job.policy.setup.paths))
        or any(re.search(_ANY_INSTALL, command) for command in commands)
    )


def _changed(files: Files) -> Iterator[tuple[str, str]]:
    """Each file whose dependencies have changed, with what would install them."""
    for path in sorted(files.since(files.base)):
        name = os.path.basename(path)
        installer = next((i for names, i in _INSTALLERS.items() if re.fullmatch(names, name)), None)
        if not installer or not os.path.isfile(files.repo.path(path)):
            continue
        if _dependencies(files, files.base, path) != _dependencies(files, files.tree, path):
            yield path, installer


def _dependencies(files: Files, tree: str, path: str) -> list[object]:
    from loopctl.system import documents

    def within(table: object) -> Iterator[object]:
        for key, value in documents.table(table).items():
            if re.search(r"(?i)dependenc|^require(?:-dev)?$", key):
                yield value
            else:
                yield from within(value)

    text = (trees.read_path(files.repo, tree, path) or b"").decode("utf-8-sig", errors="replace")
    if path.endswith(".txt"):
        return [*sorted(re.sub(r"#.*", "", text).split())]
    return list(filter(None, within(documents.load(path, text))))
