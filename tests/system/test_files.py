import os
import tempfile
from pathlib import Path

import pytest

from loopctl.system import files


def test_what_is_no_plain_file_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        files.write(pipe, b"the page")
        assert reader.read() == b"the page" and pipe.is_fifo()


def test_a_move_to_another_file_system_keeps_modes_and_follows_no_link(tmp_path):
    places = (path for path in ("/dev/shm", "/tmp") if os.access(path, os.W_OK))
    other = next((p for p in places if os.stat(p).st_dev != tmp_path.stat().st_dev), None)
    if not other:
        pytest.skip("needs a second file system")
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "script").symlink_to("mine")
    with tempfile.TemporaryDirectory(dir=other) as staged:
        Path(staged, "script").touch(0o700)
        Path(staged, "link").symlink_to("nowhere")
        for name in ("script", "link"):
            files.move(f"{staged}/{name}", str(tmp_path / name))
    assert (tmp_path / "script").lstat().st_mode == 0o100700
    assert (os.readlink(tmp_path / "link"), (tmp_path / "mine").read_text()) == ("nowhere", "mine")
    assert sorted(os.listdir(tmp_path)) == ["link", "mine", "script"]


def test_a_move_that_fails_for_another_reason_names_its_target(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FileNotFoundError) as error:
        files.move(str(tmp_path / "file"), str(tmp_path / "absent/file"))
    assert error.value.filename2 == str(tmp_path / "absent/file")
