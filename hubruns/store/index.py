"""The SQLite index of summaries. It is derived, so whatever is wrong with it only costs a new parse."""

from __future__ import annotations

import json
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

from hubruns.model.board import Summary
from hubruns.model.run import Score

_FILE = "index.sqlite"
_BATCH = 100


class Index:
    """Summaries by repo and view. `version` names the code that made them, and `content` their logs."""

    def __init__(self, root: Path, version: int) -> None:
        self._root = root
        self._version = version
        self._connection: sqlite3.Connection | None = None
        self._pending: list[tuple[str, str, str, bytes]] = []

    def get(self, repo: str, view: str, content: str) -> list[Summary] | None:
        """The summaries kept for exactly this content, if any."""
        query = "SELECT data FROM summaries WHERE repo = ? AND view = ? AND content = ?"
        row = self._use(lambda db: db.execute(query, (repo, view, content)).fetchone())
        try:
            # Decompression checks a checksum, which SQLite's pages do not have.
            return row and [_summary(*fields) for fields in json.loads(zlib.decompress(row[0]))]
        except (zlib.error, ValueError, TypeError):
            return None

    def put(self, repo: str, view: str, content: str, summaries: Sequence[Summary]) -> None:
        """Keep summaries, in place of those of the repo's earlier content."""
        data = zlib.compress(json.dumps([astuple(summary) for summary in summaries]).encode(), 1)
        self._pending.append((repo, view, content, data))
        if len(self._pending) >= _BATCH:
            self._flush()

    def close(self) -> None:
        """Write what is pending."""
        self._flush()
        self._disconnect()

    def _flush(self) -> None:
        def write(db: sqlite3.Connection) -> None:
            with db:
                db.executemany("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?)", self._pending)

        if self._pending:
            self._use(write)
            self._pending = []

    def _use(self, action: Callable[[sqlite3.Connection], Any]) -> Any:
        for _ in range(2):
            try:
                return action(self._connection or self._connect())
            except sqlite3.DatabaseError as error:
                self._disconnect()
                if any(word in str(error) for word in ("locked", "full", "readonly", "unable to open")):
                    break
                remove_index(self._root)
        self._connection = self._prepare(sqlite3.connect(":memory:"))
        return None

    def _connect(self) -> sqlite3.Connection:
        self._connection = sqlite3.connect(self._root / _FILE, timeout=1.5)
        self._connection.execute("PRAGMA journal_mode = WAL")
        self._connection.execute("PRAGMA synchronous = NORMAL")
        return self._prepare(self._connection)

    def _prepare(self, db: sqlite3.Connection) -> sqlite3.Connection:
        if db.execute("PRAGMA user_version").fetchone()[0] != self._version:
            db.executescript(
                "BEGIN IMMEDIATE; DROP TABLE IF EXISTS summaries;"
                "CREATE TABLE summaries (repo, view, content, data, PRIMARY KEY (repo, view));"
                f"PRAGMA user_version = {self._version:d}; COMMIT;"
            )
        return db

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def remove_index(root: Path) -> None:
    """Delete the index. The next board builds it again."""
    for ending in ("", "-wal", "-shm"):
        with suppress(OSError):
            (root / f"{_FILE}{ending}").unlink()


def _summary(*fields: Any) -> Summary:
    values: list[Any] = [tuple(value) if isinstance(value, list) else value for value in fields]
    values[5] = values[5] and Score(*values[5])
    return Summary(*values)
