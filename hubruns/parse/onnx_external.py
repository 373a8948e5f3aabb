"""Joining an ONNX file and the `.onnx.data` file in which torch 2.9 and later export its larger weights.

The joined bytes are what is played, hashed and published, so they must never change for given files. They
lack the exporter's notes, which quote source paths of the machine that trained.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from hubruns.core import limits
from hubruns.core.errors import BadFileError, OverLimitError

DATA_ENDING = ".onnx.data"
_DATA_FIX = "Put the .onnx.data file that mlagents-learn wrote back beside its checkpoint."

_EXTERNAL = 1
_DATA_NAME = re.compile(r"([^/\\:\0]+?)(?:-\d+)?\.onnx\.data")
_NUMBER = re.compile(rb"\d{1,18}")
# The parts of onnx.proto that are changed. protobuf keeps all other fields as they are.
_MESSAGES = {
    "Model": "Graph graph = 7; repeated Function functions = 25; repeated bytes notes = 14",
    "Function": "repeated Node nodes = 7; repeated Value values = 12; repeated bytes notes = 14",
    "Graph": "repeated Node nodes = 1; repeated Tensor tensors = 5; repeated Value inputs = 11; "
    "repeated Value outputs = 12; repeated Value values = 13; repeated bytes notes = 16",
    "Node": "repeated bytes doc = 6; repeated bytes notes = 9",
    "Value": "repeated bytes notes = 4",
    "Tensor": "bytes raw = 9; repeated Entry external = 13; int32 location = 14; repeated bytes notes = 16",
    "Entry": "bytes key = 1; bytes value = 2",
}


class PolicyBytes(NamedTuple):
    """The joined content of a policy file, and the hash by which the policy is known."""

    sha256: str
    data: bytes

    def __repr__(self) -> str:
        return f"<PolicyBytes {self.sha256}>"


def join_external_data(data: bytes, read: Callable[[str], bytes | None]) -> bytes:
    """Return a policy with its external weights inside it. Any other file is returned as it is.

    `read` is given paths from the policy's own folder, and returns None for a file that the run lacks. A
    policy can name nothing but an `.onnx.data` file in that folder or in its behavior's.

    Raises:
        BadFileError: The weights cannot be had (code `external-data`), or the whole is `over-limit`.
    """
    if DATA_ENDING.encode() not in data:
        return data
    # These take 20 ms to import, a tenth of a small board.
    from google.protobuf.message import DecodeError

    from hubruns.core.protobuf import message_class

    try:
        model = message_class(_MESSAGES, "Model", "proto2").FromString(data)
    except DecodeError:
        return data
    tensors = [tensor for tensor in model.graph.tensors if tensor.location == _EXTERNAL]
    if not tensors:
        return data
    files: dict[str, bytes] = {}
    size = len(data)
    for tensor in tensors:
        entries = {entry.key: entry.value for entry in tensor.external}
        name = entries.get(b"location", b"").decode(errors="replace")
        if name not in files:
            files[name] = _data_file(name, read)
        tensor.raw = _slice(name, files[name], entries.get(b"offset", b"0"), entries.get(b"length"))
        # Tensors may overlap in their file, so they are counted as well as the files.
        size += len(tensor.raw)
        if max(size, sum(map(len, files.values()))) > limits.POLICY_BYTES:
            raise OverLimitError.of_size(limits.POLICY_BYTES)
        tensor.ClearField("external")
        tensor.ClearField("location")
    _drop_notes(model)
    return bytes(model.SerializeToString())


def _data_file(name: str, read: Callable[[str], bytes | None]) -> bytes:
    """Read the data file `name`. The final policy is a copy of a checkpoint, and names that one's file."""
    found = _DATA_NAME.fullmatch(name)
    if not found or not found[1].strip(". "):
        raise _error(f"keeps weights in {name[:80]!r}, which is no data file of its run.")
    for path in (name, f"{found[1]}/{name}"):
        if (content := read(path)) is not None:
            return content
    raise _error(f"keeps weights in {name[:80]}, which is not in its run.")


def _slice(name: str, content: bytes, offset: bytes, length: bytes | None) -> bytes:
    """Cut one tensor out of a data file. Without a `length`, it reaches to the end."""
    if _NUMBER.fullmatch(offset) and (length is None or _NUMBER.fullmatch(length)):
        end = len(content) if length is None else int(offset) + int(length)
        if int(offset) <= end <= len(content):
            return content[int(offset) : end]
    raise _error(f"needs more weights than {name[:80]} holds.")


def _drop_notes(message: Any) -> None:
    """Clear the metadata of a message and of all below it."""
    for field, value in message.ListFields():
        if field.name in ("notes", "doc"):
            message.ClearField(field.name)
        elif field.message_type:
            for part in [value] if field.name == "graph" else value:
                _drop_notes(part)


def _error(cause: str) -> BadFileError:
    return BadFileError(cause, _DATA_FIX, "external-data")
