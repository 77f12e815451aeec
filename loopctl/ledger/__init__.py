"""The worktree's SQLite file: named JSON documents, sessions, checkpoints and paid-for reviews."""

import _sqlite3 as sqlite3  # the package adds `datetime`, which is a thirtieth of an idle stop
import json
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from typing import Any, TypeVar

from loopctl.core.errors import LoopctlError
from loopctl.core.evidence import Report
from loopctl.core.state import Session
from loopctl.ledger import codec
from loopctl.system.tuples import NamedTuple

T = TypeVar("T")

VERSION = 1
FILE, DAMAGED = "ledger.sqlite", "ledger.damaged"
KEPT_SESSIONS = KEPT_REVIEWS = 200

_SCHEMA = f"""
CREATE TABLE documents (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE sessions (id TEXT PRIMARY KEY, open INTEGER NOT NULL, json TEXT NOT NULL);
CREATE INDEX open_sessions ON sessions (open);
CREATE TABLE checkpoints (number INTEGER PRIMARY KEY AUTOINCREMENT, json TEXT NOT NULL);
CREATE TABLE reviews (key TEXT PRIMARY KEY, answer TEXT NOT NULL);
PRAGMA user_version = {VERSION};
"""


class Checkpoint(NamedTuple):
    kind: str  # prompt, attempt, check, accept, interrupted or rewind
    tree: str
    summary: str
    verdict: str | None = None
    session: str | None = None
    base: str = ""
    time: float = 0.0
    number: int = 0
    permissions: dict[str, int] = {}  # noqa: RUF012  # a tree holds only the executable bit
    judged_from: str = ""  # the base of its receipt's report, if it has one


class Receipt(NamedTuple):
    """The evidence behind a checkpoint's verdict, for `show`."""

    report: Report
    line: str = ""  # what the person was told
    requests: tuple[str, ...] = ()
    accepted: tuple[str, ...] = ()


class Ledger:
    def __init__(self, home: str) -> None:
        self.path = os.path.join(home, FILE)
        with self._explained():
            if not os.path.exists(self.path):
                self._create(home)
            self._db = sqlite3.connect(self.path, timeout=20, isolation_level=None)
            # Safe against a killed process. Only a power cut can tear it, and that is reported.
            self._db.execute("PRAGMA synchronous = OFF")
            [(version,)] = self._db.execute("PRAGMA user_version")
            if version < 1:
                raise sqlite3.DatabaseError("it is empty")
        if version > VERSION:
            raise LoopctlError(f"{self.path} was written by a newer loopctl. Upgrade loopctl.")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Also the worktree's lock, so it is never held while a check runs."""
        self._query("BEGIN IMMEDIATE")
        try:
            yield
        except BaseException:
            self._db.rollback()
            raise
        self._query("COMMIT")

    def load(self, name: str, kind: type[T]) -> T | None:
        return next(
            iter(self._decode(kind, "SELECT json FROM documents WHERE name = ?", name)), None
        )

    def save(self, name: str, value: object) -> None:
        self._query("REPLACE INTO documents VALUES (?, ?)", name, _encode(value))

    def session(self, id: str) -> Session | None:
        return next(iter(self._decode(Session, "SELECT json FROM sessions WHERE id = ?", id)), None)

    def sessions(self) -> list[Session]:
        """Latest first."""
        return self._decode(Session, "SELECT json FROM sessions ORDER BY rowid DESC")

    def open_sessions(self) -> list[Session]:
        return self._decode(Session, "SELECT json FROM sessions WHERE open = 1")

    def save_session(self, session: Session) -> None:
        row = (session.id, session.turn.open, _encode(session._replace(active=time.time())))
        self._query("REPLACE INTO sessions VALUES (?, ?, ?)", *row)

    def add(self, checkpoint: Checkpoint, receipt: Receipt | None = None) -> int:
        judged_from = receipt.report.base if receipt else ""
        stamped = checkpoint._replace(time=time.time(), judged_from=judged_from)
        self._query("INSERT INTO checkpoints (json) VALUES (?)", _encode(stamped))
        number = int(self._query("SELECT last_insert_rowid()")[0][0])
        if receipt:
            self.save(f"receipt {number}", receipt)
        return number

    def receipt(self, checkpoint: int) -> Receipt | None:
        return self.load(f"receipt {checkpoint}", Receipt)

    def checkpoints(self) -> list[Checkpoint]:
        """Oldest first."""
        numbered = "SELECT json_set(json, '$.number', number) FROM checkpoints ORDER BY number"
        return self._decode(Checkpoint, numbered)

    def trim(self, checkpoints: int) -> None:
        """Keeps only the latest rows of each table."""
        kept = {"checkpoints": checkpoints, "sessions": KEPT_SESSIONS, "reviews": KEPT_REVIEWS}
        for table, count in kept.items():
            latest = f"SELECT rowid FROM {table} ORDER BY rowid DESC LIMIT ?"
            self._query(f"DELETE FROM {table} WHERE rowid NOT IN ({latest})", count)
        wanted = "SELECT 'receipt ' || number FROM checkpoints"
        self._query(f"DELETE FROM documents WHERE name LIKE 'receipt %' AND name NOT IN ({wanted})")

    def get(self, key: str) -> str | None:
        """A reviewer's answer that has already been paid for."""
        rows = self._query("SELECT answer FROM reviews WHERE key = ?", key)
        return str(rows[0][0]) if rows else None

    def put(self, key: str, value: str) -> None:
        self._query("REPLACE INTO reviews VALUES (?, ?)", key, value)

    def _create(self, home: str) -> None:
        """Appears whole or not at all, so that an empty ledger is known to be a damaged one."""
        os.makedirs(home, exist_ok=True)
        draft = f"{self.path}.{os.getpid()}"
        db = sqlite3.connect(draft)
        db.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
        db.close()
        # A lock and a rename, since some file systems have no hard links.
        with closing(sqlite3.connect(f"{self.path}.lock", timeout=20)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            if os.path.exists(self.path):  # another hook got there first
                os.unlink(draft)
            else:
                os.rename(draft, self.path)

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._explained():
            return self._db.execute(sql, values).fetchall()

    def _decode(self, kind: type[T], sql: str, *values: object) -> list[T]:
        rows = self._query(sql, *values)
        try:
            return [_parsed(kind, text) for (text,) in rows]  # type: ignore[arg-type]
        except (ValueError, TypeError, IndexError) as error:
            raise self._set_aside(error) from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            if type(error) is sqlite3.DatabaseError or "no such" in str(error):
                raise self._set_aside(error) from None
            remedy = "Check its permissions and the free space."
            raise LoopctlError(f"cannot use the ledger {self.path} ({error}). {remedy}") from None

    def _set_aside(self, error: Exception) -> LoopctlError:
        aside = os.path.join(os.path.dirname(self.path), DAMAGED)
        with suppress(FileNotFoundError):  # another hook got there first
            os.replace(self.path, aside)
        return LoopctlError(
            f"the ledger was damaged ({error}) and has been set aside as {aside}. "
            "A new one starts from the last commit."
        )


@lru_cache(maxsize=16)  # a stop reads the same few rows several times
def _parsed(kind: type, text: str) -> Any:
    return codec.decode(kind, json.loads(text))


def _encode(value: object) -> str:
    return json.dumps(codec.encode(value))
