"""The TFRecord framing of an event file.

A record is a length and that length's checksum, then that many bytes and their checksum.
"""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

from google_crc32c import value as crc32c

from hubruns.core import limits
from hubruns.core.errors import BadFileError, OverLimitError
from hubruns.core.wording import size
from hubruns.parse import text

HEADER_BYTES = 12

_HEADER = struct.Struct("<QI")
_CHECKSUM = struct.Struct("<I")
_MASK_OFFSET = 0xA282EAD8


def is_event_file(start: bytes) -> bool:
    """Check whether a file's first bytes are a record header with a valid checksum."""
    return len(start) >= HEADER_BYTES and _masked_checksum(start[:8]) == _HEADER.unpack_from(start)[1]


def framed(record: bytes) -> bytes:
    """Wrap a record's data in its length and checksums, ready to be written to an event file."""
    header = _HEADER.pack(len(record), _masked_checksum(len(record).to_bytes(8, "little")))
    return header + record + _CHECKSUM.pack(_masked_checksum(record))


def read_records(stream: BinaryIO) -> Iterator[bytes | None]:
    """Yield the data of each record in a buffered stream, or None for a record that fails its checksum.

    Raises `BadFileError` where the next record cannot be found, because the file is truncated or a length is
    damaged. The stream is left at the start of a truncated record, to go on there when the file has grown.
    """
    layouts: dict[bytes, struct.Struct] = {}  # Most headers recur, and need checking only once.
    while header := stream.read(HEADER_BYTES):
        layout = layouts.get(header) or layouts.setdefault(header, _layout(header, stream))
        body = stream.read(layout.size)
        try:
            record, checksum = layout.unpack(body)
        except struct.error:
            raise _truncated(stream.seek(-len(header + body), os.SEEK_CUR)) from None
        crc = crc32c(record)  # This is `_masked_checksum` again, since a call for each record is slow.
        yield record if ((crc >> 15 | crc << 17) + _MASK_OFFSET) & 0xFFFFFFFF == checksum else None
    if not stream.tell():
        text.reject_placeholder("")


def _layout(header: bytes, stream: BinaryIO) -> struct.Struct:
    """Verify the header that was just read, and return the layout of its record's data and checksum."""
    if is_event_file(header):
        length = _HEADER.unpack(header)[0]
        if length > limits.EVENT_RECORD_BYTES:
            raise OverLimitError(f"has a record larger than the limit of {size(limits.EVENT_RECORD_BYTES)}.")
        return struct.Struct(f"<{length}sI")
    offset = stream.seek(-len(header), os.SEEK_CUR)
    if len(header) < HEADER_BYTES and (offset or header.strip()):
        raise _truncated(offset)
    if offset:
        raise BadFileError(
            f"fails its checksum at byte {offset:,}; the records before that are used.",
            "Copy or upload the file again.",
            "damaged-events",
        )
    text.reject_placeholder(stream.read(1000).decode(errors="replace"))
    raise BadFileError("is not a TensorBoard event file.", "Copy or upload it again, in binary mode.")


def _truncated(offset: int) -> BadFileError:
    return BadFileError(
        f"is cut off after byte {offset:,}; the records before that are used.",
        "If training is over, copy or upload the file again.",
        "truncated-events",
    )


def _masked_checksum(data: bytes) -> int:
    """Compute CRC-32C, rotated and offset as the TFRecord format requires."""
    crc: int = crc32c(data)
    return ((crc >> 15 | crc << 17) + _MASK_OFFSET) & 0xFFFFFFFF
