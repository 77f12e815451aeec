"""The pytest plugin. Every pytest run loads this, so it imports nothing until it is asked."""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from loopctl.testing import Sandbox

_INSIDE_SANDBOX = "LOOPCTL_SANDBOX"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("loopctl").addoption(
        "--loopctl",
        action="store_true",
        help="Also fail on the guard's flags and on open findings. Runs no check.",
    )


def pytest_configure(config: pytest.Config) -> None:
    # Under xdist the controller reports for all of its workers.
    if config.getoption("loopctl") and not hasattr(config, "workerinput"):
        from loopctl.testing.plugin import Reporter

        config.pluginmanager.register(Reporter(), "loopctl-reporter")


@pytest.fixture
def loopctl_sandbox(tmp_path_factory: pytest.TempPathFactory) -> "Iterator[Sandbox]":
    """An empty scratch repository, with the real Claude Code client and a scripted model."""
    from loopctl.testing import Sandbox

    if _INSIDE_SANDBOX in os.environ:
        pytest.skip("already in a loopctl sandbox, whose checks would start this test without end")
    with closing(Sandbox(tmp_path_factory.mktemp("loopctl"))) as sandbox:
        sandbox.env[_INSIDE_SANDBOX] = "1"
        yield sandbox


@pytest.fixture
def loopctl_copy(loopctl_sandbox: "Sandbox", pytestconfig: pytest.Config) -> "Sandbox":
    """A sandbox that holds a committed copy of this project, its policy and hooks included."""
    from loopctl.core.errors import LoopctlError
    from loopctl.testing.copies import copy_project

    try:
        copy_project(pytestconfig.rootpath, loopctl_sandbox)
    except LoopctlError as error:
        raise pytest.fail.Exception(f"loopctl_copy: {error}", pytrace=False) from None
    return loopctl_sandbox
