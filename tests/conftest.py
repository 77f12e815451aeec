import gc
import os
import signal
from contextlib import closing
from unittest import mock

import pytest

from loopctl.core.errors import LoopctlError
from loopctl.gate import older
from loopctl.hosts import record
from loopctl.system import secrets
from tests.box import Box
from tests.driver import gated

IN_MEMORY = "/dev/shm"  # a thousand scratch repositories are quicker to write and delete there

# A suite that was started in the background would pass an ignored Ctrl-C on to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)


def has_room_for_programs(folder):
    """A container's is often small, or forbids running files."""
    if not os.access(folder, os.W_OK):
        return False
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize > 2**31 and not disk.f_flag & os.ST_NOEXEC


def pytest_configure():
    if "TMPDIR" not in os.environ and has_room_for_programs(IN_MEMORY):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", IN_MEMORY)
    gc.set_threshold(100_000)  # most objects come from imports, which leave no garbage
    secrets.mask("Derives the scanner's rules once, before the workers start.")


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all the imported modules again


@pytest.fixture
def box(tmp_path):
    with closing(Box(tmp_path)) as sandbox:
        yield sandbox


@pytest.fixture(autouse=True, scope="session")
def no_waiting_for_the_record():
    """For a hook called in this process, the transcript is either written already or never is."""
    with mock.patch.multiple(record, WAIT_FOR_IDLE=0, WAIT_FOR_RULES=0):
        yield


@pytest.fixture(autouse=True, scope="session")
def no_copy_of_the_base():
    """So that a red reads the same with a sandbox and without. `test_older.py` has the copy."""

    def unavailable(*_):
        raise LoopctlError("no sandbox")

    with mock.patch.object(older, "_run_on_copy", unavailable):
        yield


@pytest.fixture
def session(box):
    return gated(box)
