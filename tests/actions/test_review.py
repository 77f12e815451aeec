"""What `review` and `prove` take from the policy."""

from tests.driver import BUG_A, POLICY, gated


def test_the_prompts_are_sent_for_the_sessions_change_and_not_for_a_branch(box):
    session = gated(box, POLICY + "[review]\nrequest = true\n")
    session.prompt("Round the total.")
    session.stop(BUG_A)
    assert "Round the total." in box.loopctl("review", "--dry-run").out
    branch = box.loopctl("review", "--dry-run", "--base", "HEAD").out
    assert "BUG a" in branch and "Round the total." not in branch


def test_a_backend_that_cannot_prove_is_a_usage_error(box):
    box.commit({"loopctl.toml": '[review]\nbackend = "codex"\n'})
    box.write(BUG_A)
    done = box.loopctl("prove")
    assert done.code == 2 and 'the prover needs backend = "claude"' in done.err
