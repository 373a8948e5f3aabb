"""The store's folders: `repos/<repo>/<commit>/` for logs, `policies/`, and `incoming/` for downloads.

Files are downloaded to `incoming/`, moved into place together, and only then named in the repo's record,
which is replaced in one step. So a reader sees a commit whole or not at all. A policy is stored once, under
its hash, however many repos hold it.
"""

from __future__ import annotations

import errno
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from hubruns.core.errors import Message, OutageError, StoreError
from hubruns.core.files import replace_file
from hubruns.core.hashes import has_hash
from hubruns.core.repo import Record, Snapshot
from hubruns.core.wording import duration
from hubruns.sources.store import record as codec
from hubruns.sources.store.record import folder_name

RECORD = "repo.json"
# In seconds: how long a lock is waited for in silence, and how long at all. Its holder may be waiting
# for the Hub's quota, five minutes at a time.
QUIET_LOCK_WAIT = 2.0
LONGEST_LOCK_WAIT = 900.0
_NOTICE_EVERY = 60.0
# These errors concern the whole disk. Any other one, in a repo's own folder, costs only that repo.
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG, errno.EMFILE, errno.ENFILE)


class Store:
    """A folder of downloaded logs and policies, which several processes may share. Writers hold `locked`."""

    def __init__(self, root: Path, notice: Callable[[str], None] = lambda _: None) -> None:
        self.root = root
        self._notice = notice
        self._quiet_until = 0.0
        self._repos = root / "repos"

    @property
    def ignores_case(self) -> bool:
        """Whether its file system ignores letter case. Ask while holding a lock."""
        return (self.root / "LOCKS").exists()

    def record(self, repo: str) -> Record | None:
        """Read a repo's record. Return None if it is not stored, damaged or unreadable."""
        try:
            return self.record_to_change(repo)
        except OutageError:
            return None

    def record_to_change(self, repo: str) -> Record | None:
        """Read a record as `record` does, but raise `OutageError` for an unreadable one, to keep it safe."""
        name = folder_name(repo)
        try:
            # The path is joined as text, because pathlib would take a third of the time on a large store.
            with open(f"{self._repos}/{name}/{RECORD}", "rb") as file:  # noqa: PTH123
                record = codec.decode(file.read())
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._failure(error, f"repos/{name}/{RECORD}") from error
        return record if record and folder_name(record.id) == name else None

    def record_problem(self, repo: str) -> OutageError | None:
        """Explain why a record that exists cannot be used, or return None. `repo` may be a folder's name."""
        try:
            if self.record_to_change(repo) or not (self.folder(repo) / RECORD).exists():
                return None
        except OutageError as error:
            return error
        return OutageError(
            f"The store's record repos/{folder_name(repo)}/{RECORD} is damaged.",
            Message("Run without --offline."),
        )

    def records(self) -> tuple[list[Record], list[str]]:
        """Read every record, and list the folders whose record is damaged or unreadable."""
        records, damaged = [], []
        for name in self.folder_names():
            if record := self.record(name):
                records.append(record)
            elif self.record_problem(name):
                damaged.append(name)
        return records, damaged

    def folder_names(self, area: str = "repos") -> list[str]:
        """List the repo folders in `area`, which is `repos` or `incoming`."""
        with self._guard(), suppress(FileNotFoundError):
            return sorted(entry.name for entry in os.scandir(self.root / area) if entry.is_dir())
        return []

    def folder(self, repo: str, commit: str = "") -> Path:
        """Return the folder of a repo, or of one commit's logs."""
        return self._repos.joinpath(folder_name(repo), commit)

    def incoming(self, repo: str, commit: str = "") -> Path:
        """Return the folder that holds the finished files of an unfinished download."""
        return self.root / "incoming" / folder_name(repo) / commit

    def damaged_files(self, repo: str, commit: str, snapshot: Snapshot, thorough: bool = False) -> list[str]:
        """List the files of a stored commit that are gone, unreadable, or no longer what the Hub sent.

        A file that passes its check gets the commit's time as its modification time. While it has that time
        and its size it is not hashed again, unless the check is `thorough`.
        """
        folder, checked = self.folder(repo, commit), _checked_time(snapshot)
        return [
            path
            for path, size in snapshot.files.items()
            if not _is_intact(f"{folder}/{path}", size, snapshot.hashes.get(path), checked, thorough)
        ]

    @contextmanager
    def locked(self, repo: str) -> Iterator[None]:
        """Keep other writers off a repo. The lock ends with the process, however that ends.

        Raises `OutageError` if the lock stays taken, or if the block fails on one of the repo's files.
        """
        # filelock takes 40 ms to import, and a warm board takes no lock.
        from filelock import FileLock, Timeout

        lock, start = FileLock(self.root / "locks" / f"{folder_name(repo)}.lock"), time.monotonic()
        with self._guard():
            (self.root / "locks").mkdir(parents=True, exist_ok=True)
            while not lock.is_locked:
                try:
                    lock.acquire(QUIET_LOCK_WAIT)
                except Timeout:
                    self._still_locked(repo, time.monotonic() - start)
        try:
            yield
        except OSError as error:
            raise self._failure(error, f"folder of {repo}") from error
        finally:
            lock.release()

    def update(self, repo: str, change: Callable[[Record], Record]) -> Record:
        """Change a repo's record under its lock, which is not taken if there is nothing to change."""
        if (old := self.record(repo)) and change(old) == old:
            return old
        with self.locked(repo):
            old = self.record_to_change(repo)
            new = change(old or Record(repo))
            if new != old:
                self.save(new)
            return new

    def save(self, record: Record) -> None:
        """Replace a record, then remove the commits that it does not name."""
        folder = self.folder(record.id)
        folder.mkdir(parents=True, exist_ok=True)
        replace_file(folder / RECORD, codec.encode(record))
        for entry in os.scandir(folder):
            if entry.is_dir() and entry.name not in (*record.commits, record.head):
                shutil.rmtree(entry.path, ignore_errors=True)

    def finish_download(self, record: Record, commit: str, downloaded: list[str]) -> None:
        """Move a finished download into place, and save the record that names it."""
        source, target = self.incoming(record.id, commit), self.folder(record.id, commit)
        if downloaded and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
        else:
            for path in downloaded:
                (target / path).parent.mkdir(parents=True, exist_ok=True)
                (source / path).replace(target / path)
        snapshot = record.commits[commit]
        for path in downloaded:
            _mark_checked(f"{target}/{path}", _checked_time(snapshot))
        self.save(record)
        if self.incoming(record.id).exists():
            shutil.rmtree(self.incoming(record.id), ignore_errors=True)

    def rename(self, old: str, new: str) -> None:
        """Follow a repo to its new name, keeping its logs. The old name is remembered in any case."""
        if folder_name(old) == folder_name(new):
            return
        first, second = sorted((old, new), key=folder_name)
        with self.locked(first), self.locked(second):
            record, existing = self.record_to_change(old), self.record_to_change(new)
            was_stored, record = record is not None, record or Record(old)
            kept = existing or record
            commits = {**record.commits, **kept.commits}
            self.folder(new).mkdir(parents=True, exist_ok=True)
            for commit in record.commits:
                if self.folder(old, commit).exists() and not self.folder(new, commit).exists():
                    self.folder(old, commit).rename(self.folder(new, commit))
            former = tuple(dict.fromkeys((*record.former_ids, *kept.former_ids, record.id)))
            self.save(
                replace(kept, id=new, former_ids=former, pins={**record.pins, **kept.pins}, commits=commits)
            )
            if was_stored:
                shutil.rmtree(self.folder(old))

    def policy(self, hash: str) -> Path | None:
        """Return the policy file with this hash, if the store has it undamaged."""
        with suppress(OSError):
            if has_hash(path := self._policy_path(hash), hash):
                return path
        return None

    def add_policy(self, hash: str, download: Callable[[Path], object]) -> Path:
        """Have `download` write the policy with this hash, unless another process did so meanwhile."""
        with self.locked(hash):
            if path := self.policy(hash):
                return path
            path, part = self._policy_path(hash), self.incoming(hash) / "part"
            for folder in (path.parent, part.parent):
                folder.mkdir(parents=True, exist_ok=True)
            try:
                download(part)
                part.replace(path)
            finally:
                part.unlink(missing_ok=True)
                part.parent.rmdir()
            return path

    def policies(self) -> list[Path]:
        """List every policy file in the store."""
        return sorted((self.root / "policies").glob("*.onnx"))

    def _policy_path(self, hash: str) -> Path:
        return self.root / "policies" / f"{hash}.onnx"

    def _still_locked(self, repo: str, waited: float) -> None:
        """Tell the user that a lock is taken, once a minute, and raise when the wait has been too long."""
        if waited >= LONGEST_LOCK_WAIT:
            raise OutageError(
                f"Another process has kept {repo} locked in the store for {duration(round(waited))}.",
                "Let that hubruns finish, or stop it, then run again.",
            )
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _NOTICE_EVERY
            self._notice(f"Waiting for another process that is writing {repo} to the store.")

    def _failure(self, error: OSError, what: str) -> OutageError | StoreError:
        """Build the error for one repo's part of the store, or for all of it if the cause is general."""
        if error.errno in _DISK_ERRORS or not (self.root.is_dir() and os.access(self.root, os.R_OK)):
            return self._unusable(error)
        return OutageError(
            f"The store's {what} cannot be used: {error.strerror}.",
            "Run again. If that does not help, correct its permissions or delete it.",
        )

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """Turn an `OSError` in the block into a `StoreError`."""
        try:
            yield
        except OSError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: OSError) -> StoreError:
        """Build the error for a store that cannot be used at all."""
        return StoreError(
            f"The store at {self.root} cannot be used: {error.strerror}.",
            Message(
                "Free some space or choose another --store, then run again; finished downloads are kept."
            ),
        )


def _checked_time(snapshot: Snapshot) -> int:
    """Return the modification time that marks a log as checked. FAT file systems keep only even seconds."""
    return int(snapshot.modified or 0) // 2 * 2


def _mark_checked(path: str, checked: int) -> None:
    """Set a file's modification time to `checked`, if that is allowed."""
    with suppress(OSError):  # In a store that may only be read, the file is hashed each time.
        os.utime(path, (checked, checked))


def _is_intact(path: str, size: int, hash: str | None, checked: int, thorough: bool) -> bool:
    """Check one file as `Store.damaged_files` describes, and set or clear its mark."""
    try:
        status = os.stat(path)  # noqa: PTH116
        if status.st_size != size:
            return False
        if hash is None or (status.st_mtime == checked and not thorough):
            return True
        intact = has_hash(Path(path), hash)
    except OSError:
        intact, status = False, None
    if not intact:
        # The mark is taken off, so that the next quick check finds the fault too.
        _mark_checked(path, checked + 2)
    elif status and status.st_mtime != checked:
        _mark_checked(path, checked)
    return intact
