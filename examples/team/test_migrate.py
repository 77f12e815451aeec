import sqlite3
from contextlib import closing

from migrate import migrate


def test_migrating_again_keeps_the_rows():
    with closing(sqlite3.connect(":memory:")) as database:
        migrate(database)
        database.execute("INSERT INTO customers (name) VALUES ('first')")
        migrate(database)
        assert database.execute("SELECT name FROM customers").fetchall() == [("first",)]
