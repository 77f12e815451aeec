"""Applies the migrations that the development database has not had yet."""

import sqlite3
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).parent


def migrate(database):
    [(applied,)] = database.execute("PRAGMA user_version")
    scripts = sorted(HERE.glob("migrations/*.sql"))
    for number, script in enumerate(scripts[applied:], start=applied + 1):
        database.executescript(f"{script.read_text()}\n; PRAGMA user_version = {number}")
        print("Applied", script.name)


if __name__ == "__main__":
    with closing(sqlite3.connect(HERE / "dev.sqlite")) as database:
        migrate(database)
