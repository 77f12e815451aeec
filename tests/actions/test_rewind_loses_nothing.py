"""Random histories, each ending in rewinds. Set REWIND_SEEDS to try more of them."""

import errno
import os
import random
import shutil
import stat
from unittest import mock

import pytest

from loopctl.actions import rewind
from loopctl.core.errors import LoopctlError
from loopctl.gate import retention
from loopctl.system import files
from loopctl.workspace import store
from tests.driver import gated

PATHS = ("a.txt", "b.nb", "app", "app/c.txt", "app/d.sh", "app/deep/e.nb", "web/f.txt")
SECRETS = ("app/.env", "web/keys/id", "top.key")
IGNORE_RULES = ("/app/.env\n/web/keys/\n*.key\n", "/app/.env\n", "*.key\nf.txt\n", "")
ATTRIBUTES = ("", "* text=auto\n", "*.txt eol=crlf\n", "*.nb filter=strip\n*.sh text\n")


class History:
    """What a person, an agent and their tools might do, and all that must survive it."""

    def __init__(self, box, seed):
        box.git("config", "filter.strip.clean", "sed /^output/d")
        self.box, self.random, self.serial = box, random.Random(seed), 0
        self.session = gated(box, files={".gitignore": IGNORE_RULES[0], "app/c.txt": "c\n"})
        self.checkpoints = {}  # by number: the files that git did not ignore, and which were clean
        self.once_ignored = set()  # contents

    def on_disk(self):
        found = (path for path in self.box.repo.rglob("*") if ".git" not in path.parts)
        return {
            str(path.relative_to(self.box.repo)): (os.readlink(path), None)
            if path.is_symlink()
            else (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
            for path in found
            if path.is_symlink() or path.is_file()
        }

    def clear(self, name):
        path = self.box.repo / name
        for other in (*reversed(path.parents), path):
            if other.is_symlink() or other.is_file():
                other.unlink()
        shutil.rmtree(path, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, names=PATHS):
        self.serial += 1
        path, ending = self.clear(self.random.choice(names)), self.random.choice((b"\n", b"\r\n"))
        path.write_bytes(b"line %d%boutput%b" % (self.serial, ending, ending))
        path.chmod(self.random.choice((0o644, 0o644, 0o600, 0o755, 0o444)))

    def write_secret(self):
        self.write(SECRETS)

    def change_endings(self):
        path = self.box.repo / self.random.choice(PATHS)
        if path.is_file() and not path.is_symlink() and os.access(path, os.W_OK):
            data = path.read_bytes()
            path.write_bytes(data.replace(*((b"\r\n", b"\n")[:: 1 if b"\r" in data else -1])))

    def delete(self):
        self.clear(self.random.choice(PATHS))

    def link(self):
        self.clear(self.random.choice(PATHS)).symlink_to(self.random.choice(("nowhere", "../web")))

    def rename(self):
        self.serial += 1
        source = self.box.repo / self.random.choice(("app", "web", "top.key", "a.txt"))
        if os.path.lexists(source):
            source.rename(self.box.repo / f"moved{self.serial}")

    def change_ignore_rules(self):
        name = self.random.choice((".gitignore", ".gitignore", ".git/info/exclude"))
        self.box.write({name: self.random.choice(IGNORE_RULES)})

    def change_attributes(self):
        self.box.write({".gitattributes": self.random.choice(ATTRIBUTES)})

    def commit(self):
        self.box.commit()

    def prune(self):
        self.box.git("prune")
        self.session.ask(retention.tidy)

    def checkpoint(self):
        self.session.prompt()
        number = self.session.ask(lambda project: project.ledger.checkpoints()[-1].number)
        ignored = self.box.git("ls-files", "-oi", "--exclude-standard").split("\n")
        modified = self.box.git("status", "--porcelain", "-uall")
        present = self.on_disk()
        self.once_ignored |= {present[path][0] for path in ignored if path in SECRETS}
        kept = {path: file for path, file in present.items() if path not in ignored}
        self.checkpoints[number] = kept, {path for path in kept if path not in modified}

    def rewind(self, number, fail_at=None):
        """Returns the error, if any, and the undo, if one was announced."""
        announced, moves, move = [], iter(range(1000)), files.move

        def move_or_fail(source, target):
            if next(moves) == fail_at:
                raise OSError(errno.ENOSPC, "No space left on device", target)
            move(source, target)

        def run(project):
            prepared = rewind.prepare(project, number, by_agent=False)
            rewind.perform(project, prepared, by_agent=False, announce=announced.append)

        try:
            with mock.patch.object(files, "move", move_or_fail):
                self.session.ask(run)
        except LoopctlError as error:
            return str(error), next(iter(announced), None)
        return None, announced[0]

    def assert_restored(self, wanted, committed=()):
        present = self.on_disk()
        for path, (content, mode) in wanted.items():
            assert path in present and present[path][0] == content, path
            if path in committed and mode:  # git keeps only the executable bit of these
                assert present[path][1] & 0o100 == mode & 0o100, path
            else:
                assert present[path][1] == mode, path

    def rewind_and_verify(self):
        self.checkpoint()
        number = self.random.choice(list(self.checkpoints)[:-1])
        wanted, committed = self.checkpoints[number]
        before = self.on_disk()
        error, undo = self.rewind(number, self.random.choice((None, None, 0, 1)))
        if undo is None:
            assert "would be overwritten" in error or "no checkpoint" in error
            assert self.on_disk() == before
            return
        if error:
            assert f"loopctl rewind {undo}" in error
        else:
            self.assert_restored(wanted, committed)
            secrets = {path for path, file in before.items() if file[0] in self.once_ignored}
            assert secrets <= self.on_disk().keys()
        if error or self.random.random() < 0.6:
            self.prune()
            again, _ = self.rewind(undo)
            if again:  # the rules that came back ignore a file that is in the way
                assert "would be overwritten" in again
            else:
                self.assert_restored(before)


@pytest.mark.parametrize("seed", range(int(os.environ.get("REWIND_SEEDS", "1"))))
def test_a_rewind_gives_back_what_was_saved_and_can_be_undone(box, monkeypatch, seed):
    monkeypatch.setattr(retention, "KEPT_CHECKPOINTS", 8)
    monkeypatch.setattr(retention, "TIDY_EVERY", 3)
    monkeypatch.setattr(store, "GRACE_SECONDS", -1)
    history = History(box, seed)
    steps = [
        *[history.write] * 4,
        *(history.write_secret, history.change_endings, history.delete, history.link),
        *(history.rename, history.change_ignore_rules, history.change_attributes, history.commit),
    ]
    history.write_secret()
    for number in range(5):
        for step in history.random.choices(steps, k=6):
            step()
        (history.rewind_and_verify if number > 1 else history.checkpoint)()
