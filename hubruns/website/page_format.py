"""The format of a run's page.

A page is stored as MessagePack in three parts. A build reads every run's `Outline`, and copies the JSON of
the `Page` and of its long curves' points into the site's files without parsing it. Curves are packed as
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


class PageMark(Named):
    """Something that happened at a step, such as a resume."""

    x: int
    label: str


class PageScore(Named):
    """The training score, the tag that it comes from, and the steps that it was measured on."""

    label: str
    mean: float
    tag: str
    from_step: int | None
    to_step: int | None


class PageBenchmark(Named):
    """The environment's published reward."""

    y: float
    label: str


class PageFinding(Named):
    """A finding as `show` words it."""

    code: str
    severity: str
    message: str
    advice: str


class PageCheckpoint(Named):
    """A saved policy. `marks` say what sets it apart, such as being the final one."""

    steps: int
    reward: float | None = None
    exists: bool | None = None
    marks: tuple[str, ...] = ()


class PagePhase(Named):
    """A part of the last launch's time."""

    name: str
    share: float
    duration: str


class Page(Named, omit_defaults=False):
    """All that a site shows of one behavior of a run. It names neither the run nor its board.

    `metric_tags` has the curve that shows each built-in metric, by the metric's name. `notes` are caveats,
    and say what did not fit on the page. `if_missing` has the value that another run had if it lacks one of
    these `settings`, where that is known. `behavior_keys` counts the first, which are the behavior's own.
    """

    behavior: str | None
    other_behaviors: list[str]
    facts: list[tuple[str, str]]
    findings: list[PageFinding]
    notes: list[str]
    score: PageScore | None
    benchmark: PageBenchmark | None
    metric_tags: dict[str, str]
    axes: list[Axis]
    curves: list[PageCurve]
    marks: list[PageMark]
    checkpoints: list[PageCheckpoint]
    phases: list[PagePhase]
    settings: dict[str, str]
    if_missing: dict[str, str]
    behavior_keys: int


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
    """A run's outline, and as JSON its `Page` and the logged `points` of its long `Curves`, if it has any."""

    outline: Outline
    page: bytes
    points: bytes = b""


decode_stored = msgspec.msgpack.Decoder(StoredPage).decode
