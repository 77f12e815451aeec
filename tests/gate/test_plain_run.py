"""With every shortcut on, each verdict is the one that a plain run of the checks gives.

PLAIN_RUN_TURNS sets the number of turns, and PLAIN_RUN_SEED the first project's seed.
"""

import json
import os
import random
from contextlib import closing, suppress
from unittest import mock

import pytest

from loopctl.actions.check import check
from loopctl.checks.execute import Shell
from loopctl.checks.schedule import Schedule
from loopctl.gate.job import Options
from tests.box import Box
from tests.driver import gated

TURNS_EACH = 10
FIRST = int(os.environ.get("PLAIN_RUN_SEED", "2"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("PLAIN_RUN_TURNS", "20")) // TURNS_EACH)

# Speaks as pytest does. test_b needs what test_a registers, and test_c minds the coverage probe.
RUNNER = r"""#!/bin/sh
red= failed=0 passed=0
for id in ${@:-t.py::test_a t.py::test_b t.py::test_c}; do
    read -r a < src/a; read -r b < src/b; read -r plugin < lib/plugin; why=
    case $id in
    *a) case $a in BUG*) why="assert $a";; esac; case $plugin in on*) registered=1;; esac;;
    *b) case $b in BUG*) why="assert $b";; esac; test "$registered" || why=KeyError;;
    *c) case $a in ENV*) why=${PYTHONPATH:+AssertionError};; esac;;
    esac
    if test "$why" -a "$id" != "$FORGIVEN"
    then red="${red}FAILED $id - $why\n" failed=$((failed + 1))
    else passed=$((passed + 1)); fi
done
test "$red" || { echo "$passed passed in 0.01s"; exit; }
printf "=== short test summary info ===\n$red$failed failed, $passed passed in 0.01s\n"; exit 1
"""
# Each stays in the order given. Its `paths` cover all that it reads.
GROUPS = [
    {
        "build": {"run": "mkdir -p dist && cat src/* > dist/all", "paths": ["/src/"]},
        "built": {"run": "! grep STALE dist/all docs/a", "paths": ["/src/", "/docs/"]},
    },
    {"unit": {"run": "pytest", "focus": "pytest {ids}", "paths": ["/src/", "/lib/"]}},
    {"lint": {"run": "! grep TODO src/*", "fix": "sed -i s/UGLY/neat/ src/*", "paths": ["/src/"]}},
    {"listed": {"run": "! git grep -n FIXME -- src docs", "paths": ["/src/", "/docs/"]}},
    {"generate": {"run": "cat lib/plugin > made", "paths": ["/lib/", "/made"]}},
]
FILES = {"src/a": "ok\n", "src/b": "ok\n", "lib/plugin": "on\n", "made": "on\n", "docs/a": "ok\n"}
WORDS = {
    "src/a": "ok ok ok ENV UGLY BUG STALE TODO",
    "src/b": "ok ok ok UGLY BUG STALE",
    "src/new": "ok ok UGLY FIXME",
    "docs/a": "ok ok ok STALE",
    "lib/plugin": "on on off",
}


class Killed(BaseException):
    """Nothing in loopctl catches it."""


class Project:
    def __init__(self, box, seed):
        self.box, self.dice, self.story = box, random.Random(seed), []
        self.checks = self.random_checks()
        self.slow = {name for name in self.checks if self.chance(0.5)}
        tables = (
            f"[checks.{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items())
            for name, keys in self.checks.items()
        )
        jobs = 2 if "build" not in self.checks and self.chance(0.2) else 1
        self.story.append(policy := "".join(tables) + f"[loop]\njobs = {jobs}\n# {self.slow}\n")
        (box.bin / "pytest").write_text(RUNNER)
        (box.bin / "pytest").chmod(0o755)
        self.session = gated(box, policy, FILES | {".gitignore": "dist/\n"})
        self.session.ask(check, Options(review=False), by_agent=False)
        self.files, self.good, self.unchecked = dict(FILES), dict(FILES), False

    def chance(self, probability):
        return self.dice.random() < probability

    def random_checks(self):
        groups = self.dice.sample(GROUPS, self.dice.randint(1, 3))
        checks = {name: dict(keys) for group in groups for name, keys in group.items()}
        for keys in checks.values():
            if self.chance(0.5):
                del keys["paths"]
        if "unit" in checks and self.chance(0.3):
            checks["unit"]["known_failures"] = ["t.py::test_a"]
        return checks

    def plain_run(self, first="true"):
        """On a copy, so that it refreshes nothing that loopctl has left stale."""
        forgiven = "".join(self.checks.get("unit", {}).get("known_failures", []))
        runs = " && ".join(f"({keys['run']})" for keys in self.checks.values())
        copy = "rm -rf ~/copy; mkdir -p ~/copy/.git/objects ~/copy/.git/refs; cp -r * ~/copy"
        script = f"{copy}; cp .git/HEAD .git/index ~/copy/.git; cd ~/copy; {first}; {runs}"
        return (
            "failed"
            if self.box.run("sh", "-c", script, env={"FORGIVEN": forgiven}).code
            else "passed"
        )

    def write(self, who, files):
        self.story.append(f"{who} writes {files}")
        self.files |= files
        self.box.write(files)
        if who == "agent":
            self.session.used("Edit")

    def edit(self, who):
        path = self.dice.choice(list(WORDS))
        self.write(
            who, {path: f"{self.dice.choice(WORDS[path].split())} {self.dice.randrange(3)}\n"}
        )

    def undo(self):
        gone = {} if "src/new" in self.good or "src/new" not in self.files else {"src/new": "ok\n"}
        self.write("agent", self.good | gone)

    def agent_checks(self):
        self.story.append("agent checks")
        with mock.patch.dict(self.box.env, self.session.env):
            report = self.session.ask(check, Options(review=False), by_agent=True)
        self.session.used("Bash", command="loopctl check")
        self.hold_to_the_plain_run(report.verdict)

    def commit(self):
        self.story.append("commit")
        self.box.run("sh", "-c", "git add -A && git commit -qm Change")
        self.session.used("Bash", command="git add -A && git commit -qm Change")
        self.hold_to_the_plain_run(self.session.verdict)

    def kill_a_stop(self):
        self.story.append("a stop is killed after its first command")
        run = Shell.run

        def run_and_die(*arguments):
            run(*arguments)
            raise Killed

        with mock.patch.object(Shell, "run", run_and_die), suppress(Killed):
            self.session.finish()
        self.session.prompt()

    def stop(self, say="Done."):
        reply = self.session.finish(say)
        recorded = self.session.ask(lambda project: project.stored_checkout())
        verdict = recorded.verdict_of(recorded.seen.tree)
        self.story.append(f"stop: {reply.told} ({verdict})")
        assert not reply.blocked or verdict == "failed"
        self.hold_to_the_plain_run(verdict)
        # Only a check whose `paths` spared it a person's edit may leave the work unverified.
        assert (
            verdict != "unverified"
            or self.unchecked
            or not reply.told
            or "nothing ran" in reply.told
        )
        if verdict == "passed":
            self.good = {path: self.box.read(path) for path in self.files}
            self.unchecked = False
        return reply

    def hold_to_the_plain_run(self, verdict):
        if verdict == "passed":
            assert self.plain_run() == "passed"
        if verdict == "failed":  # a check of git's list must also pass with the new files on it
            assert self.plain_run() == "failed" or self.plain_run("git add -N src") == "failed"

    def turn(self):
        if self.chance(0.15):
            self.edit("person")
            self.unchecked = True
        if self.chance(0.15):
            self.commit()
        self.story.append("prompt")
        self.session.prompt()
        self.undo() if self.files != self.good and self.chance(0.5) else self.edit("agent")
        for action in (self.agent_checks, self.kill_a_stop):
            if self.chance(0.12):
                action()
                self.dice.choice([self.undo, self.commit, lambda: None])()
        while self.stop().blocked:
            if self.chance(0.1):
                self.stop("NEEDS INPUT: what now?")
                break
            self.undo() if self.chance(0.6) else self.edit("agent")


@pytest.mark.parametrize("seed", SEEDS)
def test_every_verdict_is_the_plain_runs(seed, tmp_path, monkeypatch):
    with closing(Box(tmp_path)) as box:
        project = Project(box, seed)
        is_slow = lambda self, check: check.name in project.slow & {*self.last_seconds}  # noqa: E731
        monkeypatch.setattr(Schedule, "is_slow", is_slow)
        try:
            for _ in range(TURNS_EACH):
                project.turn()
        finally:
            print(*project.story, sep="\n")
