import subprocess

from loopctl.system import children
from loopctl.system.processes import ancestors, has_terminal, is_alive
from tests.driver import dead_pid


def test_a_process_that_has_ended_has_no_ancestors_and_no_terminal():
    pid = dead_pid()
    assert (is_alive(pid), ancestors(pid), has_terminal(pid)) == (False, set(), False)


def test_another_users_process_is_alive():
    assert is_alive(1)


def test_a_contained_process_may_clean_up_before_it_is_killed(tmp_path):
    script = "trap 'touch cleaned; exit' TERM; echo; while :; do sleep 0.01; done"
    with children.contained():
        server = subprocess.Popen(["sh", "-c", script], cwd=tmp_path, stdout=subprocess.PIPE)
        server.stdout.readline()
    server.communicate()
    assert (tmp_path / "cleaned").exists()
