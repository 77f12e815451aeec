import pytest

from loopctl.claude import transcript
from tests.gate.driver import gated


@pytest.fixture(autouse=True)
def no_waiting_for_the_record(monkeypatch):
    """Here the transcript is either written already or never will be."""
    monkeypatch.setattr(transcript, "WAIT_FOR_IDLE", 0)
    monkeypatch.setattr(transcript, "WAIT_FOR_RULES", 0)


@pytest.fixture
def session(box):
    return gated(box)
