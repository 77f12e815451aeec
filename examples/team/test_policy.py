from loopctl.testing import bash

ADD = bash("echo 'ALTER TABLE customers ADD email TEXT;' > migrations/999_email.sql")
APPLY = bash("python migrate.py")


def test_a_migration_must_be_applied(loopctl_copy):
    turn = loopctl_copy.turn("Add an email column.", ADD, "I applied it.", APPLY, "Now I have.")
    assert len(turn.blocks) == 1 and "rules.migrations" in turn.blocks[0]
    assert loopctl_copy.verdict == "passed"
