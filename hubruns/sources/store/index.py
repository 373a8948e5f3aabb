"""The index: a cache of what has been computed from the store, so that no commit is parsed twice.

For each commit it keeps the runs in packed form. Summaries for any step budget or curve, and the pages of a
site, are made from those and kept beside them. It also caches each repo's record, under its file's inode,
size and times, so that a warm board opens no record and still notices another process's change.
All that it holds is derived, so whatever is wrong with it only costs time.
"""

from __future__ import annotations

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from hubruns.core.board import PageKey, Summary, View
from hubruns.core.repo import Record
from hubruns.sources.store.logs import RECORD, Store
from hubruns.sources.store.packing import MOST_PACKED_BYTES

T = TypeVar("T")

_FILE = "index.sqlite"
# With these errors the file is sound but cannot be used now, so it is left as it is. Only their text tells
# them apart, since SQLite's error codes are not available before Python 3.11.
_UNAVAILABLE = ("locked", "full", "readonly", "unable to open")

_KEY = "repo, revision, events, content"
# A `part` is a view or a page's key, as `ascii` spells it, since SQLite cannot hold every text and number.
_COLUMNS = (
    "repo TEXT, revision TEXT, events INTEGER, content INTEGER, part TEXT, checksum INTEGER, data BLOB, "
    f"PRIMARY KEY ({_KEY}, part)"
)
_TABLES = ("packed_runs", "summaries", "pages")
_SCHEMA = [
    "CREATE TABLE records (folder TEXT PRIMARY KEY, stamp INTEGER, record BLOB, checksum INTEGER) "
    "WITHOUT ROWID",
    f"CREATE TABLE packed_runs ({_COLUMNS})",
    f"CREATE TABLE summaries ({_COLUMNS}) WITHOUT ROWID",
    f"CREATE TABLE pages ({_COLUMNS})",
]
# Takes a commit's key, and then the ids of all commits that its repo still has, joined.
_IS_OUTDATED = "repo = ? AND (revision = ? AND events = ? AND content != ? OR NOT instr(?, revision))"
# Writes are batched, since a transaction for each commit would take longer than parsing it.
_BATCH_COMMITS = 200
_BATCH_BYTES = 8_000_000
# For each repo's folder, the `_stamp` of its record's file, and the record unless it is damaged.
_Stamped = dict[str, tuple[int, Record | None]]


class CommitKey(NamedTuple):
    """Which logs were read: a repo's commit, with or without its event files.

    `content` is a checksum of what the record says of its files, which changes if one is fetched again.
    """

    repo: str
    revision: str
    events: bool
    content: int


def commit_key(record: Record, commit: str, events: bool) -> CommitKey:
    """Build the key under which the index keeps what is made of a commit.

    A snapshot's files are in the order of their paths, whether it was just fetched or read from its record.
    """
    snapshot = record.commits[commit]
    content = (
        snapshot.files,
        snapshot.hashes,
        snapshot.skipped,
        snapshot.weights,
        snapshot.events,
        snapshot.equal_weights or (),
    )
    try:
        data = msgspec.msgpack.encode(content)
    except UnicodeError:  # A stranger may give a file a name that is not valid Unicode.
        data = ascii(content).encode()
    return CommitKey(record.id.lower(), commit, events, zlib.crc32(data))


class Index:
    """The index of one store. A lookup returns None for whatever is missing or damaged."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = _Database(store.root)
        self._views: dict[View, dict[tuple[Any, ...], list[Summary]]] = {}
        self._added: list[tuple[Any, ...]] = []  # For each commit, the arguments of `_IS_OUTDATED`.
        self._rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in _TABLES}
        self._added_bytes = 0
        self._records: _Stamped | None = None

    def records(self) -> tuple[list[Record], list[str]]:
        """Return every record as the store has it now, and the folders whose record is damaged."""
        self._records = _all_records(self._store, self._database, self._records)
        return self.last_records(), [folder for folder, (_, record) in self._records.items() if not record]

    def last_records(self) -> list[Record]:
        """Return the records as `records` last gave them, which spares a second look at every file."""
        if self._records is None:
            return self.records()[0]
        return [record for _, record in self._records.values() if record]

    def summaries(self, key: CommitKey, view: View) -> list[Summary] | None:
        """Return a commit's summaries. The first call reads those of the whole store, in one query."""
        if (by_commit := self._views.get(view)) is None:
            by_commit = self._views[view] = self._read_view(view)
        return by_commit.get(key)

    def packed_runs(self, key: CommitKey) -> list[bytes] | None:
        """Return a commit's runs as `pack_run` packed them."""
        data = self._data("packed_runs", key, "")
        return None if data is None else msgspec.msgpack.decode(data, type=list[bytes])

    def has_pages(self, key: CommitKey) -> bool:
        """Check whether the index has a commit's pages. Those added since the first call are not seen."""
        return key in self._with_pages

    def page(self, key: CommitKey, page: PageKey) -> bytes | None:
        """Return one page of a commit. The run is named as in its summary."""
        self._flush()
        return self._data("pages", key, ascii(tuple(page)))

    def add(
        self,
        key: CommitKey,
        commits: Iterable[str],
        packed: Sequence[bytes] | None,
        summaries: Mapping[View, Sequence[Summary]],
        pages: Mapping[PageKey, bytes],
    ) -> bool:
        """Keep what was made of a commit, and forget the repo's commits that are not among `commits`.

        The write waits for a full batch, `page` or `close`. Packed runs over `MOST_PACKED_BYTES` are left
        out. Returns False, and keeps nothing, if a summary has text or a number that cannot be stored.
        """
        try:
            parts = [
                ("summaries", ascii(view), msgspec.msgpack.encode(own)) for view, own in summaries.items()
            ]
        except (UnicodeError, OverflowError):
            return False
        parts += (("pages", ascii(tuple(name)), page) for name, page in pages.items())
        if packed is not None and sum(map(len, packed)) <= MOST_PACKED_BYTES:
            parts.append(("packed_runs", "", msgspec.msgpack.encode(packed)))
        for table, part, data in parts:
            self._rows[table].append((*key, part, zlib.crc32(data), data))
            self._added_bytes += len(data)
        self._added.append((*key, " ".join(commits)))
        if len(self._added) >= _BATCH_COMMITS or self._added_bytes >= _BATCH_BYTES:
            self._flush()
        return True

    def close(self) -> None:
        """Write what is pending, and close the database."""
        self._flush()
        self._database.close()

    @cached_property
    def _with_pages(self) -> set[tuple[Any, ...]]:
        """The keys of the commits that have pages."""
        return self._database.use(lambda db: set(db.execute(f"SELECT {_KEY} FROM pages")))

    def _read_view(self, view: View) -> dict[tuple[Any, ...], list[Summary]]:
        """Read all commits' summaries that pass their checksum."""
        query = f"SELECT {_KEY}, checksum, data FROM summaries WHERE part = ?"
        decode = msgspec.msgpack.Decoder(list[Summary]).decode
        return self._database.use(
            lambda db: {
                (repo, revision, events, content): decode(data)
                for repo, revision, events, content, checksum, data in db.execute(query, [ascii(view)])
                if _is_intact(data, checksum)
            }
        )

    def _data(self, table: str, key: CommitKey, part: str) -> bytes | None:
        """Return the data of one row, if it passes its checksum."""
        query = f"SELECT data, checksum FROM {table} WHERE ({_KEY}, part) = (?, ?, ?, ?, ?)"
        row = self._database.use(lambda db: db.execute(query, (*key, part)).fetchone())
        return row[0] if row and _is_intact(*row) else None

    def _flush(self) -> None:
        """Write the pending rows, and delete those that they outdate, in one transaction."""

        def write(db: sqlite3.Connection) -> None:
            with db:
                for table, rows in self._rows.items():
                    db.executemany(f"DELETE FROM {table} WHERE {_IS_OUTDATED}", self._added)
                    db.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

        if self._added:
            self._database.use(write)
            self._added, self._rows, self._added_bytes = [], {table: [] for table in _TABLES}, 0


def _is_intact(data: object, checksum: int) -> bool:
    """Check a row's data against its checksum. SQLite does not notice a changed byte."""
    return isinstance(data, bytes) and zlib.crc32(data) == checksum


def _all_records(store: Store, database: _Database, earlier: _Stamped | None) -> _Stamped:
    """Find every record, in the order of the folders. Only files changed since `earlier` are opened."""
    folders = store.folder_names()
    if not folders:
        return {}
    cached = dict(earlier) if earlier else database.use(_cached_records)
    repos = os.fspath(store.folder(""))
    found, changed = {}, []
    for folder in folders:
        stamp = _stamp(f"{repos}/{folder}/{RECORD}")
        known_stamp, record = cached.pop(folder, (None, None))
        if stamp is None:
            continue
        if (stamp != known_stamp or not record) and (record := store.record(folder)):
            with suppress(UnicodeError, OverflowError):
                data = msgspec.msgpack.encode(record)
                changed.append((folder, stamp, data, zlib.crc32(data)))
        found[folder] = stamp, record

    def update(db: sqlite3.Connection) -> None:
        with db:
            db.executemany("DELETE FROM records WHERE folder = ?", [(folder,) for folder in cached])
            db.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", changed)

    if changed or cached:
        database.use(update)
    return found


def _cached_records(db: sqlite3.Connection) -> _Stamped:
    """Read the records that the index has. One that fails its checksum counts as damaged."""
    decode = msgspec.msgpack.Decoder(Record).decode
    return {
        folder: (stamp, decode(data) if _is_intact(data, checksum) else None)
        for folder, stamp, data, checksum in db.execute("SELECT folder, stamp, record, checksum FROM records")
    }


def _stamp(path: str) -> int | None:
    """Return a number that changes with the file, or None if there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib would double the time of a large store's check)
    except FileNotFoundError:
        return None
    except OSError:
        return 0  # No record is cached under this, so the store reads the file and says what is wrong.
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


class _Database:
    """A connection that starts afresh if the file is damaged or was written by other code.

    If the file cannot be used at all, a database in memory takes its place.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._connection: sqlite3.Connection | None = None

    def use(self, action: Callable[[sqlite3.Connection], T]) -> T:
        """Call `action` with the connection and return its result. After an error it is called again."""
        for _ in range(2):
            try:
                return action(self._connection or self._connect())
            except sqlite3.DatabaseError as error:
                self.close()
                if any(words in str(error) for words in _UNAVAILABLE):
                    break
                remove_database(self._root)
        self._connection = sqlite3.connect(":memory:")
        return action(self._with_tables(self._connection))

    def close(self) -> None:
        """Close the connection. The next use opens it again."""
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        """Open the file, with the tables of this version of the code."""
        self._connection = sqlite3.connect(self._root / _FILE, timeout=1.5)
        self._connection.execute("PRAGMA page_size = 8192")  # With less, each record spills into a page more.
        self._connection.execute("PRAGMA journal_mode = WAL")
        self._connection.execute("PRAGMA synchronous = NORMAL")
        return self._with_tables(self._connection)

    def _with_tables(self, db: sqlite3.Connection) -> sqlite3.Connection:
        """Return `db`, after replacing its tables with empty ones if other code wrote them."""
        version = _source_checksum()
        if db.execute("PRAGMA user_version").fetchone()[0] == version:
            return db
        with db:
            db.execute("BEGIN IMMEDIATE")
            # Another process may have made the tables while this one waited for the lock.
            if db.execute("PRAGMA user_version").fetchone()[0] != version:
                for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    db.execute('DROP TABLE "{}"'.format(table.replace('"', '""')))
                for statement in (*_SCHEMA, f"PRAGMA user_version = {version:d}"):
                    db.execute(statement)
        return db


def remove_database(root: Path) -> None:
    """Delete the index's file. The next board builds it again."""
    for ending in ("", "-wal", "-shm"):
        with suppress(OSError):
            (root / f"{_FILE}{ending}").unlink()


@cache
def _source_checksum() -> int:
    """Compute a checksum of the whole package's source, so that no index outlives the code that filled it.

    A process keeps its first answer, as it keeps its code when the package is upgraded beneath it.
    """
    checksum = 0
    for folder, _, names in sorted(os.walk(Path(__file__).parents[2])):
        for name in sorted(name for name in names if name.endswith(".py")):
            checksum = zlib.crc32(Path(folder, name).read_bytes(), checksum)
    return checksum >> 1
