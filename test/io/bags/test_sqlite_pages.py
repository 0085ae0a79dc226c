import sqlite3
from contextlib import closing

import numpy as np
import pytest

from oftrack_model.io.bags.sqlite_pages import message_rows


@pytest.mark.parametrize("page_size", [512, 4096, 65536])
def test_the_pages_hold_the_rows_that_sqlite_wrote(tmp_path, page_size):
    random, path = np.random.default_rng(0), tmp_path / "a.db3"
    rows = [(index % 3, 7 ** (index % 23), random.bytes(int(2 ** random.uniform(0, 17)))) for index in range(400)]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"PRAGMA page_size = {page_size}")
        database.execute("CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT, format TEXT)")
        database.execute(
            "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB)"
        )
        database.execute("INSERT INTO topics VALUES (7, 'a', 'b', 'c')")
        database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
    assert list(message_rows(path, path.stat().st_size, after_id=2)) == rows[2:]
    start = list(message_rows(path, path.stat().st_size // 2, after_id=0))
    assert len(start) > 120 and all(row in rows for row in start)
