from contextlib import closing

import pytest

from loopctl.testing import Sandbox


@pytest.fixture
def box(tmp_path):
    with closing(Sandbox(tmp_path)) as sandbox:
        yield sandbox
