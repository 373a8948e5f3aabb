"""Decoding an event file's records into scalars, reward histograms and the settings text."""

from __future__ import annotations

import operator
import os
import re
import struct
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from google.protobuf.message import DecodeError

from hubruns.core import limits
from hubruns.core.errors import BadFileError, OverLimitError
from hubruns.core.protobuf import message_class
from hubruns.core.run import GROUP_REWARD, LATEST_TIME, REWARD
from hubruns.core.wording import counted
from hubruns.parse.tensorboard.records import read_records

_HISTOGRAMS = {f"{tag}_hist".encode(): tag for tag in (REWARD, GROUP_REWARD)}
# The fast path of `_Decoder.decode` takes tags up to this length in bytes.
_LONGEST_SHORT_TAG = 100
_TIME_KEY = 0x09
# The key of the step, and a number below 2**63 in groups of seven bits, lowest first.
_STEP_FIELD = re.compile(rb"\x10[\x80-\xff]{0,8}[\x00-\x7f]")
# Past this many, steps that go back are taken for disorder and sorted, not for further launches.
_MOST_PARTS = 100
_LAST_BYTES = 32
_BUFFER_BYTES = 1 << 16


@dataclass(slots=True)
class TagSeries:
    """The points of one tag: their steps, and columns of floats beside them.

    If it is `shared`, another series has the same arrays, and they are copied before a change. The steps of
    its first `checked` points are known to rise.
    """

    steps: array[int]
    columns: tuple[array[float], ...]
    shared: bool = field(default=False, compare=False)
    checked: int = field(default=0, compare=False)

    @classmethod
    def empty(cls, width: int) -> TagSeries:
        """Create a series with `width` columns and no points."""
        return cls(array("q"), tuple(array("d") for _ in range(width)))

    def share(self) -> TagSeries:
        """Return a series of the same points, without copying them until either series changes."""
        self.shared = True
        self._rises()
        return TagSeries(self.steps, self.columns, True, self.checked)

    def unshare(self) -> None:
        """Copy the arrays if they are shared, so that they may be changed."""
        if self.shared:
            self.steps, self.columns = self.steps[:], tuple(column[:] for column in self.columns)
            self.shared = False

    def extend(self, other: TagSeries, skip: int = 0) -> None:
        """Append the points of `other`, except its first `skip`."""
        self.unshare()
        self.steps.extend(other.steps[skip:])
        for column, more in zip(self.columns, other.columns, strict=True):
            column.extend(more[skip:])

    def drop_from(self, step: int) -> None:
        """Remove the points at `step` and after. The series must be ordered."""
        self.unshare()
        end = bisect_left(self.steps, step)
        del self.steps[end:]
        self.checked = min(self.checked, end)
        for column in self.columns:
            del column[end:]

    def ordered(self) -> TagSeries:
        """Return the series sorted by step, keeping the last point written for each step."""
        if self._rises():
            return self
        positions = {step: position for position, step in enumerate(self.steps)}
        steps = array("q", sorted(positions))
        return TagSeries(
            steps, tuple(array("d", (column[positions[step]] for step in steps)) for column in self.columns)
        )

    def _rises(self) -> bool:
        """Check whether the steps rise, looking only at those that were added since the last check."""
        new = self.steps[max(0, self.checked - 1) :]
        if rises := all(map(operator.lt, new, islice(new, 1, None))):
            self.checked = len(self.steps)
        return rises


@dataclass
class LaunchLog:
    """What one launch logged, by tag. Times are Unix seconds.

    A scalar's columns are its value and its time. A tally's are the number of episodes, the sum of
    their returns, and the sum of the squares.
    """

    started: float = 0.0
    scalars: dict[str, TagSeries] = field(default_factory=dict)
    tallies: dict[str, TagSeries] = field(default_factory=dict)
    settings_text: str = ""

    def share(self) -> LaunchLog:
        """Return a log of the same points, which later changes to this one leave as it is."""
        scalars = {tag: series.share() for tag, series in self.scalars.items()}
        tallies = {tag: series.share() for tag, series in self.tallies.items()}
        return LaunchLog(self.started, scalars, tallies, self.settings_text)


@dataclass
class EventFile:
    """The launches in one file, oldest first, and what was wrong with the file.

    A file holds one launch, unless its steps start again. `last_write` is the time of its last event.
    """

    launches: list[LaunchLog] = field(default_factory=list)
    problems: list[BadFileError] = field(default_factory=list)
    last_write: float = 0.0

    @property
    def has_curves(self) -> bool:
        """Whether it holds any scalar."""
        return any(launch.scalars for launch in self.launches)


class EventReader:
    """Parses one event file as it grows, and decodes each of its records once.

    A bad event is skipped, and reading stops only where the framing is lost.
    """

    def __init__(self) -> None:
        self._start_again()

    def _start_again(self) -> None:
        self._decoder = _Decoder()
        self._fatal: BadFileError | None = None
        self._stamp = (0, 0, 0)
        self._read, self._last_bytes = 0, b""

    def read(self, path: Path) -> EventFile:
        """Parse what was added to the file, or all of it if it was replaced, and return the whole."""
        with path.open("rb", buffering=_BUFFER_BYTES) as stream:
            status = os.fstat(stream.fileno())
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns)
            # A record ends with its checksum, so these bytes tell a file that grew from another file.
            stream.seek(self._read - len(self._last_bytes))
            continues = stream.read(len(self._last_bytes)) == self._last_bytes
            grew = stamp[0] == self._stamp[0] and stamp[1] > self._stamp[1]
            if not continues or (stamp != self._stamp and (self._fatal or not grew)):
                self._start_again()
                stream.seek(0)
            try:
                file = self.parse(stream)
                self._stamp, self._read = stamp, stream.tell()
                stream.seek(max(0, self._read - _LAST_BYTES))
                self._last_bytes = stream.read(min(self._read, _LAST_BYTES))
            except OSError:
                self._start_again()
                raise
        return file

    def parse(self, stream: BinaryIO) -> EventFile:
        """Parse the bytes that follow those of the last call, and return all that the file has held."""
        decoder, problem = self._decoder, self._fatal
        if problem is None:
            for part in decoder.parts:
                for series in (*part.scalars.values(), *part.tallies.values()):
                    series.unshare()
            try:
                decoder.decode(read_records(stream))
            except BadFileError as error:
                problem = error.with_traceback(None)
                self._fatal = None if error.code == "truncated-events" else problem
        problems = [problem] if problem else []
        if decoder.skipped:
            cause = f"holds {counted(decoder.skipped, 'damaged record')}; the other records are used."
            problems.append(BadFileError(cause, "Copy or upload the file again.", "damaged-events"))
        return EventFile(_launches([part.share() for part in decoder.parts]), problems, decoder.last_write)


class _Decoder:
    """Decodes records into series.

    Attributes:
        parts: The logs so far. A new one begins wherever the step decreases.
        skipped: The number of damaged records.
        last_write: The wall time of the last event.
    """

    def __init__(self) -> None:
        self.parts: list[LaunchLog] = []
        self.skipped = 0
        self.last_write = 0.0
        self._step = 0
        self._series_count = 0
        self._by_summary: dict[bytes, TagSeries] = {}

    def decode(self, records: Iterable[bytes | None]) -> None:
        """Add each record to the current part.

        Most records are one scalar with the tag of an earlier one. Their bytes differ from known ones
        only in a time, a step and a float, so they are read without protobuf, which is slower.
        """
        step, step_field = 0, b""
        layouts: dict[int, struct.Struct] = {}
        for record in records:
            if record and (layout := layouts.get(len(record))):
                key, time, found, summary, value = layout.unpack(record)
                series = self._by_summary.get(summary)
                if series and key == _TIME_KEY and 0.0 <= time < LATEST_TIME:
                    if found != step_field and (later := _step_in(found)) > step:
                        self._step, step, step_field = later, later, found
                    if found == step_field:
                        values, times = series.columns
                        series.steps.append(step)
                        values.append(value)
                        times.append(time)
                        self.last_write = time
                        continue
            self._decode_event(record)
            if step != self._step or not step_field:
                step = self._step
                step_field = Event(step=step).SerializeToString()
                layouts = _scalar_layouts(len(step_field))

    def _decode_event(self, record: bytes | None) -> None:
        """Decode a record with protobuf and add its values, or count it as skipped if it is damaged."""
        try:
            event = None if record is None else Event.FromString(record)
        except DecodeError:
            event = None
        if event is None or (step := event.step) < 0 or not 0 <= (time := event.wall_time) < LATEST_TIME:
            self.skipped += 1
            return
        self.last_write = time
        if not self.parts:
            self.parts.append(LaunchLog(time))
        elif event.HasField("file_version"):
            self._move_to(0, time)  # Two files were joined.
        for value in event.summary.value[:]:  # A list is quicker to go through than protobuf's own.
            self._add_value(value, step, time)

    def _add_value(self, value: Any, step: int, time: float) -> None:
        """Add a summary value if it is a scalar, a reward histogram or the settings text."""
        tag = value.tag
        if value.HasField("simple_value"):
            self._add_scalar(tag, step, value.simple_value, time)
        elif tag in _HISTOGRAMS:
            histogram = value.histo
            count, total, squares = histogram.num, histogram.sum, histogram.sum_squares
            if 1 <= count < 1e15 and abs(total) < 1e100 and 0 <= squares < 1e200:
                tallies, name = self._move_to(step, time).tallies, _HISTOGRAMS[tag]
                series = tallies.get(name) or tallies.setdefault(name, TagSeries.empty(3))
                counts, totals, sums_of_squares = series.columns
                series.steps.append(step)
                counts.append(count)
                totals.append(total)
                sums_of_squares.append(squares)
        elif tag.startswith(b"Hyperparameters") and value.tensor.string_val:
            text = value.tensor.string_val[0][: limits.YAML_BYTES]
            self._move_to(step, time).settings_text = text.decode(errors="replace")
        elif value.HasField("tensor") and (number := tensor_scalar(value.tensor)) is not None:
            self._add_scalar(tag, step, number, time)

    def _add_scalar(self, tag: bytes, step: int, number: float, time: float) -> None:
        """Append a point to its tag's series, and register a new tag for the fast path of `decode`."""
        scalars, name = self._move_to(step, time).scalars, tag[: limits.NAME_LENGTH].decode(errors="replace")
        if name not in scalars:
            self._series_count += 1
            if self._series_count > limits.EVENT_CURVES:
                raise OverLimitError(f"holds more than the limit of {limits.EVENT_CURVES:,} curves.")
            scalars[name] = TagSeries.empty(2)
            if len(tag) <= _LONGEST_SHORT_TAG:
                self._by_summary[_summary_before_value(tag)] = scalars[name]
        series = scalars[name]
        series.steps.append(step)
        series.columns[0].append(number)
        series.columns[1].append(time)

    def _move_to(self, step: int, time: float) -> LaunchLog:
        """Set the current step and return the current part, starting a new part if the step decreased."""
        if step < self._step and len(self.parts) < _MOST_PARTS:
            self.parts.append(LaunchLog(time))
            self._by_summary.clear()
        self._step = step
        return self.parts[-1]


@cache
def _scalar_layouts(step_bytes: int) -> dict[int, struct.Struct]:
    """Build the layouts, by their size, of an event with one scalar and a step field of this length.

    The parts are the time's key, the time, the step field, what `_summary_before_value` gives, and the value.
    """
    longest = len(_summary_before_value(bytes(_LONGEST_SHORT_TAG)))
    layouts = (struct.Struct(f"<Bd{step_bytes}s{length}sf") for length in range(longest + 1))
    return {layout.size: layout for layout in layouts}


def _step_in(field: bytes) -> int:
    """Decode an event's varint step field, or return -1 if the bytes are anything else."""
    if not _STEP_FIELD.fullmatch(field):
        return -1
    step = 0
    for byte in field[:0:-1]:
        step = step << 7 | byte & 0x7F
    return step


def _summary_before_value(tag: bytes) -> bytes:
    """Encode the summary field of an event with one `simple_value` of this tag, without the value's bytes."""
    return b"\x2a%c\x0a%c\x0a%c%b\x15" % (len(tag) + 9, len(tag) + 7, len(tag), tag)


def _launches(parts: list[LaunchLog]) -> list[LaunchLog]:
    """Join each part that is not a restart to the one before it, and sort every series by step."""
    launches = parts[:1]
    for part in parts[1:]:
        if _is_restart(launches[-1], part):
            launches.append(part)
        else:
            _join(launches[-1], part)
    for launch in launches:
        launch.scalars = {tag: series.ordered() for tag, series in launch.scalars.items()}
        launch.tallies = {tag: series.ordered() for tag, series in launch.tallies.items()}
    return launches


def _is_restart(launch: LaunchLog, part: LaunchLog) -> bool:
    """Check whether `part` is a new launch: it logs its settings, or repeats several points of `launch`."""
    if part.settings_text and launch.scalars:
        return True
    repeated = (
        bisect_right(series.steps, launch.scalars[tag].steps[-1])
        for tag, series in part.scalars.items()
        if tag in launch.scalars
    )
    return sum(repeated) > 1


def _join(launch: LaunchLog, part: LaunchLog) -> None:
    """Append the series of `part` to those of `launch`, in place."""
    launch.settings_text = part.settings_text or launch.settings_text
    for whole, more in ((launch.scalars, part.scalars), (launch.tallies, part.tallies)):
        for tag, series in more.items():
            if tag in whole:
                whole[tag].extend(series)
            else:
                whole[tag] = series


# The fields of TensorBoard's `Event` that are read. Others, such as histogram buckets, are never decoded.
_MESSAGES = {
    "Event": "double wall_time = 1; int64 step = 2; bytes file_version = 3; Summary summary = 5",
    "Summary": "repeated Value value = 1",
    "Value": "bytes tag = 1; float simple_value = 2; Histogram histo = 5; Tensor tensor = 8",
    "Histogram": "double num = 3; double sum = 4; double sum_squares = 5",
    "Tensor": (
        "int32 dtype = 1; Shape tensor_shape = 2; bytes tensor_content = 4; repeated float float_val = 5;"
        "repeated double double_val = 6; repeated int32 int_val = 7; repeated bytes string_val = 8;"
        "repeated int64 int64_val = 10"
    ),
    "Shape": "repeated Dimension dim = 2",
    "Dimension": "int64 size = 1",
}
Event = message_class(_MESSAGES, "Event", "proto2")
# How `tensor_content` holds one number, by TensorFlow's codes for float, double, int32 and int64.
_CONTENT_FORMATS = {1: "<f", 2: "<d", 3: "<i", 9: "<q"}


def tensor_scalar(tensor: Any) -> float | None:
    """Extract the number from a one-element tensor, TensorFlow 2's form of a scalar; else return None."""
    if any(dimension.size != 1 for dimension in tensor.tensor_shape.dim):
        return None
    form = _CONTENT_FORMATS.get(tensor.dtype)
    if form and len(tensor.tensor_content) == struct.calcsize(form):
        return float(struct.unpack(form, tensor.tensor_content)[0])
    listed = tensor.float_val or tensor.double_val or tensor.int_val or tensor.int64_val
    return float(listed[0]) if len(listed) == 1 else None
