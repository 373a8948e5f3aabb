"""repo.json, the record of one repo. docs/formats.md describes it; every later release must read it."""

import json
import re
from typing import Any

from hubruns.errors import StoreError
from hubruns.model.repo import Record, Snapshot
from hubruns.store.names import is_safe

FORMAT = 1
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


def encode(record: Record) -> bytes:
    """The bytes of a repo.json."""
    return json.dumps({"format": FORMAT, **vars(record)}, default=vars, sort_keys=True).encode() + b"\n"


def decode(data: bytes) -> Record | None:
    """The record in a repo.json, or None if it is damaged."""
    try:
        raw = json.loads(data)
        if raw["format"] > FORMAT:
            raise StoreError(
                f"The store has format {raw['format']}, which is newer than this hubruns reads.",
                "Upgrade hubruns, or choose another --store.",
            )
        record = Record(
            id=str(raw["id"]),
            tags=tuple(map(str, raw["tags"])),
            created=raw["created"] and float(raw["created"]),
            private=raw["private"],
            gone=raw["gone"],
            head=raw["head"],
            latest=raw["latest"],
            problem=raw["problem"] and (raw["problem"][0], raw["problem"][1]),
            former_ids=tuple(raw["former_ids"]),
            pins=dict(raw["pins"]),
            commits={commit: _snapshot(each) for commit, each in raw["commits"].items()},
        )
        sound = all(map(_COMMIT.fullmatch, record.commits)) and record.latest in (None, *record.commits)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError):
        return None
    return record if sound else None


def _snapshot(raw: dict[str, Any]) -> Snapshot:
    if not all(map(is_safe, raw["files"])):
        raise ValueError
    return Snapshot(
        files=dict(raw["files"]),
        weights=tuple(raw["weights"]),
        claims=tuple((dataset, value) for dataset, value in raw["claims"]),
        modified=raw["modified"] and float(raw["modified"]),
        events=raw["events"],
        pinned=raw["pinned"],
        skipped={path: (code, message, advice) for path, (code, message, advice) in raw["skipped"].items()},
        uploaded=dict(raw["uploaded"]),
    )
