import json

import pytest

from tests.checks.detect.projects import detection, package, workflow
from tests.tools import needs

PYTEST = {"pytest.ini": "", "pyproject.toml": "[project]"}
VENV = {".venv/pyvenv.cfg": "home = /", ".venv/bin/python": "", ".venv/bin/pytest": ""}
MOCHA = package(test="mocha")
NPM = MOCHA | {"package-lock.json": ""}
RSPEC = {"Gemfile": "", "Gemfile.lock": "", ".rspec": ""}
PIP = "(test -d .venv || python3 -m venv .venv) && .venv/bin/python -m pip install"
QUICK = {"npm_config_offline": "true", "npm_config_audit": "false"}


@pytest.mark.parametrize(
    ("files", "ending", "inputs"),
    [
        (
            PYTEST | {"uv.lock": ""} | workflow("uv sync --locked --extra db --python 3.9"),
            "uv sync --inexact --locked --extra db",
            "/pyproject.toml /uv.lock",
        ),
        (
            PYTEST | VENV | {"poetry.lock": ""} | workflow("poetry install --sync --with dev"),
            "IN_PROJECT=true poetry install --with dev",
            "/pyproject.toml /poetry.lock",
        ),
        (
            PYTEST | VENV | {"requirements.txt": ""},
            f"{PIP} -r requirements.txt pytest",
            "/requirements.txt",
        ),
        (
            PYTEST | VENV | {"ci/a.txt": ""} | workflow("pip install -U -r ci/a.txt '.[test]'"),
            f"{PIP} -r ci/a.txt -e '.[test]' pytest",
            "/ci/a.txt /pyproject.toml",
        ),
        (
            PYTEST | VENV | {".venv/pyvenv.cfg": "home = /\nuv = 0.9.0\n"},
            "(test -d .venv || uv venv .venv) && uv pip install -p .venv -e . pytest",
            "/pyproject.toml",
        ),
        (
            NPM | workflow("npm ci --legacy-peer-deps"),
            "|| npm install --no-save --legacy-peer-deps)",
            "/package.json /package-lock.json",
        ),
        (
            package(test="mocha", prepare="husky")
            | {"pnpm-lock.yaml": "", "pnpm-workspace.yaml": ""},
            "HUSKY=0 pnpm install --frozen-lockfile",
            "/**/package.json /pnpm-lock.yaml",
        ),
        (MOCHA | {"yarn.lock": "__metadata:"}, "install --immutable", "/package.json /yarn.lock"),
        (
            package("web", test="mocha") | {"web/yarn.lock": ""},
            "(cd web && yarn install --frozen-lockfile)",
            "/web/package.json /web/yarn.lock",
        ),
        (
            RSPEC | {".bundle/config": 'BUNDLE_PATH: "vendor/bundle"\n'},
            "path vendor/bundle && bundle install",
            "/Gemfile /Gemfile.lock",
        ),
    ],
)
def test_the_install_comes_from_the_lock_file_and_ci(files, ending, inputs):
    setup = detection(files).setup
    assert setup.run.endswith(ending) and not setup.objection
    assert setup.inputs == tuple(inputs.split())


@pytest.mark.parametrize(
    "files",
    [
        PYTEST | {"requirements.txt": ""} | workflow("pip install -r requirements.txt"),
        PYTEST | {"poetry.lock": ""},
        RSPEC,
        RSPEC | {".bundle/config": 'BUNDLE_PATH: "../gems"\n'},
        PYTEST | package() | {"package-lock.json": ""},
    ],
)
def test_there_is_none_that_would_install_outside_the_worktree_or_serve_no_check(files):
    found = detection(files)
    assert found.checks and not found.setup


def test_an_install_whose_hook_could_lose_something_is_only_shown():
    files = NPM | package(test="mocha", postinstall="cp .env.example .env")
    assert "cp .env.example .env" in str(detection(files).setup.objection)


@needs("npm")
def test_npm_installs_what_is_missing_and_leaves_what_was_linked_by_hand(box):
    def manifest(name, **more):
        return json.dumps({"name": name, "version": "1.0.0", **more})

    def run(command):
        return box.run("sh", "-c", command, env=QUICK).code

    setup = detection(MOCHA | workflow("npm install")).setup.run
    box.write({f"{name}/package.json": manifest(name) for name in ("used", "mine")})
    box.write({"package.json": manifest("a", dependencies={"used": "file:used"})})
    assert run(f"{setup} && ln -s ../mine node_modules && {setup}") == 0
    assert run("test -e node_modules/used -a -e node_modules/mine -a ! -e package-lock.json") == 0
    box.write({"package.json": manifest("a", dependencies={"used": "^99.0.0"})})
    assert run(setup) != 0
