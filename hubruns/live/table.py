"""The table that `hubruns watch` refreshes in a terminal, below the findings and ends that it has told."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from hubruns.analyze.findings.running import last_write
from hubruns.core.wording import number, short_steps
from hubruns.live.events import Event, EventLog, label, value_text
from hubruns.report.escape import plain
from hubruns.report.phrases import scored_windows
from hubruns.report.sparkline import for_encoding, sparkline

_STYLES = {"running": "green", "died": "red", "stopped": "yellow"}
_NUMBERS = ("Steps", "Reward", "ELO", "Reward/ELO", "Entropy", "Lesson")
# The widths that names and warnings give way to in a narrow terminal, and the range of the curve's.
_SHORTEST_TEXT, _SHORTEST_CURVE, _LONGEST_CURVE = 12, 8, 24
# The share of the terminal's height that stays free for what is told above the table.
_FREE_SHARE = 0.25


class LiveTable:
    """Draws a row for each behavior: first those that are running, then those that ended last."""

    def __init__(self, live: Live, log: EventLog, waiting: str) -> None:
        self._live, self._log, self._waiting = live, log, waiting
        self._size: tuple[int, int] | None = None

    def refresh(self, lines: Iterable[str], changed: bool) -> None:
        """Print lines above the table, and draw it again if the runs or the terminal's size changed."""
        console = self._live.console
        if changed or console.size != self._size:
            self._size = console.size
            self._live.update(self._table(*console.size), refresh=True)
        for line in lines:
            console.print(Text(line), soft_wrap=True)

    def _table(self, width: int, height: int) -> RenderableType:
        events = sorted(self._log.latest(), key=_order)
        if not events:
            return Text(self._waiting)
        room = max(1, round(height * (1 - _FREE_SHARE)) - 2)
        shown, hidden = (events, []) if len(events) <= room + 1 else (events[:room], events[room:])
        warnings = [_first_and_count(self._log.warnings(event)) for event in shown]
        elo = {event.metric == "elo" for event in shown if event.metric}
        curve_width = min(_LONGEST_CURVE, max(_SHORTEST_CURVE, (width - 60) // 3))
        columns = {
            "Run": [plain(label(event)) for event in shown],
            "State": [_state(event) for event in shown],
            "Steps": [_steps(event) for event in shown],
            "Reward/ELO" if len(elo) > 1 else "ELO" if True in elo else "Reward": list(
                map(value_text, shown)
            ),
            "Curve": [self._curve(event, curve_width) for event in shown],
            "Entropy": ["" if event.entropy is None else number(event.entropy) for event in shown],
            "Lesson": [",".join(map(str, event.lessons.values()))[:8] for event in shown],
            "Trend": [codes or event.trend or "" for codes, event in zip(warnings, shown, strict=True)],
        }
        columns = {title: cells for title, cells in columns.items() if any(cells)}
        widths = _fitted({title: max(map(cell_len, [title, *c])) for title, c in columns.items()}, width)
        table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 1 if width < 100 else 2))
        for title in widths:
            table.add_column(title, justify="right" if title in _NUMBERS else "left", no_wrap=True)
        for row, event in enumerate(shown):
            styles = {"State": _STYLES.get(event.state, ""), "Trend": "bold red" if warnings[row] else ""}
            cells = ((_cut(columns[title][row], widths[title]), styles.get(title, "")) for title in widths)
            table.add_row(*(Text(text, style) for text, style in cells))
        return Group(table, Text(self._others(hidden), "dim", no_wrap=True)) if hidden else table

    def _curve(self, event: Event, width: int) -> str:
        behavior = next((each for each in event.run.behaviors if each.name == event.behavior), None)
        curve = sparkline(scored_windows(behavior), width) if behavior else ""
        return for_encoding(curve, self._live.console.encoding)

    def _others(self, hidden: Sequence[Event]) -> str:
        """Count the rows that have no room."""
        counts = [f"{count:,} {state}" for state, count in Counter(each.state for each in hidden).items()]
        warned = sum(bool(self._log.warnings(each)) for each in hidden)
        return f"and {len(hidden):,} more: {', '.join(counts)}" + (
            f"; {warned:,} with warnings" if warned else ""
        )


@contextmanager
def live_table(log: EventLog, waiting: str) -> Iterator[LiveTable]:
    """Keep the table at the bottom of the terminal. `waiting` stands in its place until there is a run."""
    with Live(console=Console(highlight=False), auto_refresh=False) as live:
        yield LiveTable(live, log, waiting)


def _order(event: Event) -> tuple[bool, float, list[str]]:
    ended = event.state != "running"
    return ended, -last_write(event.run) if ended else 0, event.name.split("/")


def _state(event: Event) -> str:
    """Give the state or, for a run whose end can be foreseen, its time left."""
    if not event.seconds_left:
        return event.state
    for unit, seconds in (("d", 86400), ("h", 3600), ("min", 60)):
        if event.seconds_left >= 2 * seconds:
            return f"{min(event.seconds_left / seconds, 9999):.0f} {unit} left"
    return f"{event.seconds_left:.0f} s left"


def _first_and_count(codes: Sequence[str]) -> str:
    return f"{codes[0]} +{len(codes) - 1}" if len(codes) > 1 else "".join(codes)


def _steps(event: Event) -> str:
    if event.steps is None:
        return ""
    return short_steps(event.steps) + (f"/{short_steps(event.max_steps)}" if event.max_steps else "")


def _fitted(widths: dict[str, int], total: int) -> dict[str, int]:
    """Narrow the wider of the two text columns, and then drop columns, until the table fits."""
    gap, spare = 1 if total < 100 else 2, ["Steps", "Curve", "Lesson", "Entropy"]
    fitted = dict(widths)
    while (excess := sum(fitted.values()) + gap * (len(fitted) - 1) - total) > 0:
        widest = max(("Run", "Trend"), key=lambda title: fitted.get(title, 0))
        if fitted[widest] > _SHORTEST_TEXT:
            fitted[widest] -= max(1, min(excess, fitted[widest] - total))
        elif spare:
            dropped = spare.pop()
            fitted = {title: widths[title] for title in fitted if title != dropped}
        else:
            break
    return fitted


def _cut(text: str, width: int) -> str:
    """Cut the middle out of a text that is too wide, since names often differ only at their ends."""
    if cell_len(text) <= width:
        return text
    for kept in range(min(len(text), width - 2), 0, -1):
        if cell_len(short := f"{text[: kept // 2]}..{text[len(text) - (kept + 1) // 2 :]}") <= width:
            return short
    return ".."
