"""A judged run as bytes and back, without loss, so that the index need not parse a commit twice.

The bytes are compressed MessagePack. Curves and tallies go in as the raw memory of their arrays, in this
machine's byte order, and the rest of the run is checked against the model's types when it is read.
"""

import zlib
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from hubruns.core.run import AnyRun, Behavior, Curve, Run, Tallies

# Packed runs of more bytes would take as long to load as their logs take to parse.
MOST_PACKED_BYTES = 64_000_000

# Curves or tallies by tag, each as its columns: the steps, then columns of floats.
_Columns = dict[str, list[bytes]]
# The run without its arrays, and the curves and the tallies of each behavior.
_Packed = tuple[msgspec.Raw, list[tuple[_Columns, _Columns]]]


def pack_run(run: Run) -> bytes:
    """Serialize a run for `unpack_run`.

    Raises `ValueError` if it is too large, or holds what MessagePack cannot, such as a lone surrogate.
    """
    bare = replace(run, behaviors=tuple(replace(b, curves={}, tallies={}) for b in run.behaviors))
    try:
        data = msgspec.msgpack.encode((bare, [(_raw(b.curves), _raw(b.tallies)) for b in run.behaviors]))
    except (OverflowError, TypeError, UnicodeError, msgspec.EncodeError) as error:
        raise ValueError(f"The run cannot be packed: {error}") from error
    if len(data) > MOST_PACKED_BYTES:
        raise ValueError("The run is too large to be packed.")
    return zlib.compress(data, level=1)


def unpack_run(data: bytes, run_type: type[AnyRun]) -> AnyRun:
    """Rebuild the run that `pack_run` serialized, as a `run_type`. Raise `ValueError` if it is damaged."""
    try:
        encoded, columns = msgspec.msgpack.decode(zlib.decompress(data), type=_Packed)
        bare = msgspec.msgpack.decode(encoded, type=run_type)
        pairs = zip(bare.behaviors, columns, strict=True)
        return replace(bare, behaviors=tuple(_with_arrays(behavior, *own) for behavior, own in pairs))
    except (zlib.error, msgspec.DecodeError, RecursionError, TypeError) as error:
        raise ValueError(f"The packed run is damaged: {error}") from error


def _raw(by_tag: Mapping[str, Curve | Tallies]) -> _Columns:
    """Extract the columns of curves or tallies as raw bytes."""
    raw = {}
    for tag, each in by_tag.items():
        steps, *floats = vars(each).values()
        raw[tag] = [array("q", steps).tobytes(), *(array("d", column).tobytes() for column in floats)]
    return raw


def _with_arrays(behavior: Behavior, curves: _Columns, tallies: _Columns) -> Behavior:
    """Put the curves and tallies back into a behavior."""
    return replace(
        behavior,
        curves={tag: Curve(*_arrays(raw)) for tag, raw in curves.items()},
        tallies={tag: Tallies(*_arrays(raw)) for tag, raw in tallies.items()},
    )


def _arrays(raw: Sequence[bytes]) -> list[Any]:
    """Turn raw columns back into arrays: the steps, then the floats."""
    if len(set(map(len, raw))) != 1:
        raise ValueError("The packed run is damaged: the columns of a curve differ in length.")
    return [array("q", raw[0]), *(array("d", column) for column in raw[1:])]
