"""The command that installs a project's dependencies, where it can do so inside the worktree.

It also runs where the person works, so it must leave what they installed by hand.
"""

import re
import shlex
from collections.abc import Iterator
from posixpath import basename
from typing import NamedTuple

from loopctl.checks.detect import harm, python
from loopctl.checks.detect.choose import Chooser
from loopctl.checks.detect.ecosystems import node_manager
from loopctl.checks.detect.layout import Package
from loopctl.checks.detect.offers import Offer
from loopctl.shell.taskfiles import join, package_json, upwards

_NODE_LOCKS = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock"
_NODE_HOOKS = ("preinstall", "install", "postinstall", "prepare")
_REQUIREMENTS = "requirements.txt requirements-dev.txt requirements-test.txt dev-requirements.txt"


class Setup(NamedTuple):
    run: str
    inputs: tuple[str, ...]
    objection: harm.Objection | None = None  # with one, it is only shown as a comment


def find(chooser: Chooser, offers: list[Offer]) -> Setup | None:
    """For the packages that have a lock file of their own, and a check in or below them."""
    plain = [offer for offer in offers if not (offer.objection or offer.is_variant)]
    plain.sort(key=lambda offer: "test" not in offer.job)
    steps = [step for offer in plain for step in chooser.walk(offer.script, offer.folder)]
    works = (work for check in chooser.selection.chosen for work in check.works)
    checked = {(work.language, folder) for work in works for folder in upwards(work.folder)}
    installers = {"python": _python, "javascript": _node, "ruby": _ruby}
    runs, inputs, objections = [], list[str](), []
    for unit in chooser.units:
        if (
            unit.ecosystem.language in installers
            and (unit.ecosystem.language, unit.folder) in checked
        ):
            in_ci = [f"{s.text} " for s in steps if s.job == "install" and s.cwd == unit.folder]
            for run, names, objection in installers[unit.ecosystem.language](
                unit.package, in_ci, chooser
            ):
                runs.append(
                    run if unit.folder == "." else f"(cd {shlex.quote(unit.folder)} && {run})"
                )
                folder = re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", unit.folder)
                inputs += [f"/{join(folder, name)}" for name in names]
                objections.append(objection)
    return (
        Setup(" && ".join(runs), tuple(inputs), next(filter(None, objections), None))
        if runs
        else None
    )


def _python(package: Package, in_ci: list[str], chooser: Chooser) -> Iterator[Setup]:
    launcher = python.launch(package, "python").split()[0]
    if launcher == "uv" and package.find("uv.lock"):
        options = _options(in_ci, "uv sync", r"--(?:locked|all-\w+|(?:extra|group)[= ][\w.-]+)")
        # Without --inexact it would remove what the person has added.
        yield Setup(
            f"uv sync --inexact{options}", (_manifests(package, "pyproject.toml"), "uv.lock")
        )
    elif launcher == "poetry" and package.find("poetry.lock"):
        settings = package.files.read(join(package.folder, "poetry.toml")) or ""
        has_venv = package.files.read(join(package.folder, ".venv/pyvenv.cfg")) is not None
        if has_venv or re.search(r"in-project *= *true", settings):
            wanted = r"--(?:no-root|all-\w+)|(?:--with|--extras|-E)[= ][\w.,-]+"
            # Poetry would install into an active environment, wherever that is.
            inside = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true"
            run = f"{inside} poetry install{_options(in_ci, 'poetry ', wanted)}"
            yield Setup(run, ("pyproject.toml", "poetry.lock"))
    elif launcher in (".venv/bin/python", "venv/bin/python"):
        yield from _pip(package, launcher.partition("/")[0], in_ci, chooser)


def _pip(package: Package, venv: str, in_ci: list[str], chooser: Chooser) -> Iterator[Setup]:
    installs = " ".join(text for text in in_ci if "pip" in text)
    named = re.findall(r" (?:-r|--requirement)[= ]?([\w./-]+)", installs)
    files = [name for name in dict.fromkeys(named or _REQUIREMENTS.split()) if package.find(name)]
    wanted = [f"-r {name}" for name in files]
    manifests = [basename(path) for path in package.find("pyproject.toml setup.py setup.cfg")]
    own = re.search(r" (\.(?:\[[\w,-]+\])?) ", installs)
    if own or (not files and ("setup.py" in manifests or "[project]" in package.text("*.toml"))):
        # Editable even where CI's is not, or the tests would load a stale copy.
        wanted.append(f"-e {shlex.quote(own[1] if own else '.')}")
        files += manifests
    runs = " ".join(check.run for check in chooser.selection.chosen)
    tools = re.findall(rf"{re.escape(venv)}/bin/(?:python -m )?(?!python|unittest)(\w+)", runs)
    is_uvs = "\nuv = " in (package.files.read(join(package.folder, f"{venv}/pyvenv.cfg")) or "")
    pip = f"uv pip install -p {venv}" if is_uvs else f"{venv}/bin/python -m pip install"
    make = f"{{ test -d {venv} || {'uv' if is_uvs else 'python3 -m'} venv {venv}; }}"
    if wanted:
        yield Setup(" ".join([make, "&&", pip, *wanted, *sorted(set(tools))]), tuple(files))


def _node(package: Package, in_ci: list[str], chooser: Chooser) -> Iterator[Setup]:
    locks, manager = [basename(path) for path in package.find(_NODE_LOCKS)], node_manager(package)
    is_berry = package.find(".yarnrc.yml") or "__metadata:" in package.text("yarn.lock")
    run = {
        "npm": "npm install --no-save",  # `npm ci` would first delete node_modules
        "pnpm": "pnpm install --frozen-lockfile",
        "yarn": f"yarn install --{'immutable' if is_berry else 'frozen-lockfile'}",
    }.get(manager)
    is_unlocked = manager == "npm" and not package.nearest(_NODE_LOCKS) and package.folder == "."
    if not run or not (locks or (is_unlocked and any(t.startswith("npm ") for t in in_ci))):
        return
    run += _options(in_ci, f"{manager} ", "--(?:legacy-peer-deps|ignore-scripts|ignore-engines)")
    members = package.inner if "**" in _manifests(package, "package.json") else []
    hooks = [
        step
        for folder in ([] if "--ignore-scripts" in run else [package.folder, *members])
        for hook in _NODE_HOOKS
        if hook in package_json(package.files.read, folder).tasks
        for step in chooser.everything(f"npm run {hook}", folder)
    ]
    objection = harm.objection(hooks, package.files)
    installed = package.files.read(join(package.folder, "node_modules/.package-lock.json")) or ""
    if re.search(r'"resolved": "\.\./[^"]*",\s*"link": true', installed):
        objection = harm.Objection("an install", "could undo what you linked into node_modules")
    if any(step.program == "husky" for step in hooks):  # which would change git's settings
        run = f"HUSKY=0 {run}"
    yield Setup(run, (_manifests(package, "package.json"), *locks), objection)


def _ruby(package: Package, in_ci: list[str], chooser: Chooser) -> Iterator[Setup]:
    """A new worktree lacks the setting, which git ignores."""
    settings = package.files.read(join(package.folder, ".bundle/config")) or ""
    if path := re.search(r"""(?m)^BUNDLE_PATH: ["']?((?:\./)?\.?\w[\w/-]*)["']?$""", settings):
        names = [basename(each) for each in package.find("Gemfile Gemfile.lock *.gemspec")]
        yield Setup(f"bundle config set --local path {path[1]} && bundle install", tuple(names))


def _manifests(package: Package, name: str) -> str:
    """A workspace installs its members too."""
    is_workspace = re.search(r'"workspaces"|\[tool\.uv\.workspace', package.text(name))
    return f"**/{name}" if is_workspace or package.find("pnpm-workspace.yaml") else name


def _options(in_ci: list[str], start: str, wanted: str) -> str:
    """Those that CI's first such step has."""
    text = next((text for text in in_ci if text.startswith(start)), "")
    return "".join(re.findall(f" (?:{wanted})(?= )", text))
