"""The command that installs a project's dependencies, where it can do so inside the worktree.

It also runs where the person works, so it must leave what they installed by hand.
"""

import re
import shlex
from posixpath import basename
from typing import NamedTuple

from loopctl.checks.detect import harm
from loopctl.checks.detect.ecosystems import node_manager
from loopctl.checks.detect.layout import Package, ProjectFiles
from loopctl.checks.detect.offers import Offer
from loopctl.checks.detect.work import Candidate
from loopctl.shell.taskfiles import join, package_json, upwards

_NODE_LOCKS = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock"
_NODE_HOOKS = ("preinstall", "install", "postinstall", "prepare")
_REQUIREMENTS = "requirements.txt requirements-dev.txt requirements-test.txt dev-requirements.txt"


class Setup(NamedTuple):
    run: str
    inputs: tuple[str, ...]
    objection: harm.Objection | None = None  # with one, it is only shown as a comment


def find(chosen: list[Candidate], offers: list[Offer], files: ProjectFiles) -> Setup | None:
    """For the packages that have a check in or below them."""
    plain = [offer for offer in offers if not (offer.objection or offer.is_variant)]
    plain.sort(key=lambda offer: "test" not in offer.job)
    steps = [step for offer in plain for step in files.walk(offer.script, offer.folder)]
    works = (work for check in chosen for work in check.works)
    checked = {(work.language, folder) for work in works for folder in upwards(work.folder)}
    installers = {"python": _python, "javascript": _node, "ruby": _ruby}
    runs: list[str] = []
    inputs: list[str] = []
    objection = None
    for package in files.packages:
        folder, installer = package.folder, installers.get(package.ecosystem.language)
        in_ci = [f"{step.text} " for step in steps if step.job == "install" and step.cwd == folder]
        is_needed = (package.ecosystem.language, folder) in checked
        if installer and is_needed and (own := installer(package, in_ci, chosen)):
            runs.append(own.run if folder == "." else f"(cd {shlex.quote(folder)} && {own.run})")
            escaped = re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", folder)
            inputs += (f"/{join(escaped, name)}" for name in own.inputs)
            objection = objection or own.objection
    return Setup(" && ".join(runs), tuple(inputs), objection) if runs else None


def _python(package: Package, in_ci: list[str], chosen: list[Candidate]) -> Setup | None:
    launcher = package.launch("python").split()[0]
    if launcher == "uv" and package.find("uv.lock"):
        options = _options(in_ci, "uv sync", r"--(?:locked|all-\w+|(?:extra|group)[= ][\w.-]+)")
        run = f"uv sync --inexact{options}"  # or it would remove what the person has added
        return Setup(run, (_manifests(package, "pyproject.toml"), "uv.lock"))
    is_inside = re.search(r"in-project *= *true", package.read("poetry.toml"))
    if launcher == "poetry" and (is_inside or package.read(".venv/pyvenv.cfg")):
        # Poetry would install into an active environment, wherever that is.
        run = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
        wanted = r"--(?:no-root|all-\w+)|(?:--with|--extras|-E)[= ][\w.,-]+"
        return Setup(run + _options(in_ci, "poetry ", wanted), ("pyproject.toml", "poetry.lock"))
    venv = re.fullmatch(r"(\.?venv)/bin/python", launcher)
    return _pip(package, venv[1], in_ci, chosen) if venv else None


def _pip(package: Package, venv: str, in_ci: list[str], chosen: list[Candidate]) -> Setup | None:
    installs = " ".join(text for text in in_ci if "pip" in text)
    named = re.findall(r" (?:-r|--requirement)[= ]?([\w./-]+)", installs)
    files = [name for name in dict.fromkeys(named or _REQUIREMENTS.split()) if package.find(name)]
    wanted = [f"-r {name}" for name in files]
    own = re.search(r" (\.(?:\[[\w,-]+\])?) ", installs)
    is_package = package.find("setup.py") or "[project]" in package.read("pyproject.toml")
    if own or (is_package and not files):
        # Editable even where CI's is not, or the tests would load a stale copy.
        wanted.append(f"-e {shlex.quote(own[1] if own else '.')}")
        files += map(basename, package.find("pyproject.toml setup.py setup.cfg"))
    checks = " ".join(check.run for check in chosen)
    tools = re.findall(rf"{re.escape(venv)}/bin/(?:python -m )?(?!python|unittest)(\w+)", checks)
    maker, pip = "python3 -m", f"{venv}/bin/python -m pip install"
    if "\nuv = " in package.read(f"{venv}/pyvenv.cfg"):  # which puts no pip in it
        maker, pip = "uv", f"uv pip install -p {venv}"
    words = [f"(test -d {venv} || {maker} venv {venv}) &&", pip, *wanted, *sorted(set(tools))]
    return Setup(" ".join(words), tuple(files)) if wanted else None


def _node(package: Package, in_ci: list[str], chosen: list[Candidate]) -> Setup | None:
    locks, manager = [basename(path) for path in package.find(_NODE_LOCKS)], node_manager(package)
    is_unlocked = manager == "npm" and package.folder == "." and in_ci
    if manager == "bun" or not (locks or is_unlocked):
        return None
    options = _options(in_ci, f"{manager} ", "--(?:legacy-peer-deps|ignore-scripts|ignore-engines)")
    manifests = _manifests(package, "package.json")
    hooks = [
        step
        for folder in [package.folder, *(package.inner if "*" in manifests else ())]
        for hook in _NODE_HOOKS
        if hook in package_json(package.files.read, folder).tasks and "-scripts" not in options
        for step in package.files.everything(f"npm run {hook}", folder)
    ]
    is_berry = package.find(".yarnrc.yml") or "__metadata:" in package.read("yarn.lock")
    how = "no-save" if manager == "npm" else "immutable" if is_berry else "frozen-lockfile"
    run = f"{manager} install --{how}{options}"
    if any(step.program == "husky" for step in hooks):  # which would change git's settings
        run = f"HUSKY=0 {run}"
    if manager == "npm":  # any install of its removes what was linked or added by hand
        is_newer = f"test node_modules/.package-lock.json -nt {[*locks, 'package.json'][0]}"
        run = f"({is_newer} && npm ls >/dev/null 2>&1 || {run})"
    return Setup(run, (manifests, *locks), harm.objection(hooks, package.files))


def _ruby(package: Package, in_ci: list[str], chosen: list[Candidate]) -> Setup | None:
    """A new worktree lacks the setting, which git ignores."""
    inside = r"""(?m)^BUNDLE_PATH: ["']?((?:\./)?\.?\w[\w/-]*)["']?$"""
    if not (path := re.search(inside, package.read(".bundle/config"))):
        return None
    inputs = tuple(map(basename, package.find("Gemfile Gemfile.lock *.gemspec")))
    return Setup(f"bundle config set --local path {path[1]} && bundle install", inputs)


def _manifests(package: Package, name: str) -> str:
    """A workspace installs its members too."""
    is_workspace = re.search(r'"workspaces"|\[tool\.uv\.workspace', package.read(name))
    return f"**/{name}" if is_workspace or package.find("pnpm-workspace.yaml") else name


def _options(in_ci: list[str], start: str, wanted: str) -> str:
    """Those that CI's first such step has."""
    text = next((text for text in in_ci if text.startswith(start)), "")
    return "".join(re.findall(f" (?:{wanted})(?= )", text))
