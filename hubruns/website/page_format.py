"""The format of a run's page.

A page is stored as MessagePack in three parts. A build reads every run's `Outline`, and copies the JSON of
the page and of its long curves' points into the site's files without parsing it. Curves are packed as
little-endian floats, which is exact for what TensorBoard logs and quick to write.
"""

from __future__ import annotations

import msgspec


class Named(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """The base of the structs that the scripts receive, with camelCase keys as in `scripts/types.js`."""


class Axis(Named):
    """The steps of a curve's points. `breaks` are the indices of those that follow a long gap in the logs.

    Where points are means, each covers `counts` logged points, from its step in `firsts` to that in `steps`.
    """

    steps: tuple[int, ...]
    breaks: tuple[int, ...] = ()
    firsts: tuple[int, ...] = ()
    counts: tuple[int, ...] = ()


class PageCurve(Named):
    """One tag's 32-bit `values`, to which `shift` was added. Means have their `spreads`.

    `axis` is the index of its steps among the `axes` beside it, since most curves share theirs.
    """

    tag: str
    axis: int
    values: bytes
    spreads: bytes = b""
    shift: float = 0.0


class Curves(Named):
    """Curves, with the axes that they refer to."""

    axes: list[Axis]
    curves: list[PageCurve]


class CurveSample(Named):
    """Some points of a curve, for the community's band: 64-bit `steps` and 32-bit `values`."""

    steps: bytes
    values: bytes


class Outline(Named, omit_defaults=False):
    """What the board and its community view need of a run.

    Attributes:
        sketches: The sparkline of each built-in metric's curve, by the metric's name.
        samples: Points for the community's band, by tag.
        settings: Left as JSON, so that the many runs with equal settings are decoded once.
    """

    sketches: dict[str, str]
    samples: dict[str, CurveSample]
    settings: bytes


class StoredPage(Named):
    """A run's outline, and as JSON its page and the logged `points` of its long `Curves`, if it has any."""

    outline: Outline
    page: bytes
    points: bytes = b""


decode_stored = msgspec.msgpack.Decoder(StoredPage).decode
