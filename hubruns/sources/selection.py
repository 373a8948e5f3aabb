"""What a user asked for: the sources and options of a call, checked and with their defaults."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from hubruns.analyze.environments import spelled
from hubruns.core.errors import UsageError
from hubruns.core.options import DOWNLOAD_JOBS, DeadlineOptions, PathLike, Progress, SelectionOptions
from hubruns.core.parallel import usable_cores
from hubruns.core.repo import HubWarning
from hubruns.core.run import Run
from hubruns.parse.arguments import names, parse_deadline
from hubruns.report.escape import plain
from hubruns.report.progress import ProgressBar
from hubruns.sources.commits import RepoRequest


@dataclass(frozen=True)
class Selection:
    """The runs to work on, and how to get them. `select` builds it from a call's arguments.

    The fields that are not listed here hold the options of the same name.

    Attributes:
        notice: Takes each sentence for the user that is not part of the result.
        finished: Called when a workspace closes, however the work ended.
        before: A deadline in Unix seconds. Each repo is read as it was then.
        due: The last Unix second in which a submission counts. Each repo gives the one that the ledger chose.
        publishing: Whether to keep host names and home folders out of the runs' names.
        hide_private: Whether `Visibility` withholds repos that are not known to be public.
        for_site: Whether to keep a roster's unconfirmed ids out of the unranked entries.
        requests: Repos that the caller has worked out, as `grade` does.
        draws_bars: Whether progress is shown as a bar, so that the Hub's client may draw its own in an
            upload.
    """

    sources: tuple[PathLike | Run, ...]
    envs: tuple[str, ...]
    authors: tuple[str, ...]
    tags: tuple[str, ...]
    from_file: Path | None
    columns: tuple[str, ...]
    store: Path | None
    offline: bool
    events: bool
    jobs: int
    processes: int
    notice: Callable[[str], None]
    progress: Callable[[Progress], None]
    finished: Callable[[], None]
    before: float | None = None
    due: float | None = None
    timezone: str | None = None
    encoding: str | None = None
    publishing: bool = False
    hide_private: bool = False
    for_site: bool = False
    requests: tuple[RepoRequest, ...] = ()
    draws_bars: bool = False

    @property
    def searches(self) -> bool:
        """Whether repos are to be found by environment, author or tag."""
        if self.from_file or self.requests:
            return bool(self.authors)
        return bool(self.authors or self.tags or (self.envs and not self.sources))

    @property
    def empty(self) -> bool:
        """Whether nothing at all is selected."""
        return not (self.sources or self.from_file or self.requests or self.searches)

    @property
    def store_folder(self) -> Path:
        """The store that was chosen, or the one under the Hub client's assets cache."""
        if self.store:
            return self.store
        # This imports huggingface_hub, which takes 20 ms and is not needed when a store is named.
        from hubruns.hub import assets_folder

        return assets_folder() / "hubruns"

    def wants(self, behavior: str) -> bool:
        """Check whether `--env` leaves this behavior in."""
        return not self.envs or behavior in self.envs or behavior.casefold() in map(str.casefold, self.envs)


Source = PathLike | Run | Iterable[PathLike | Run]

# Past this many workers, the one process that takes in their results is what holds the work up.
_MOST_PROCESSES = 16
# The seconds before a bar appears. A notebook keeps what was drawn, so it waits longer.
_TERMINAL_DELAY, _NOTEBOOK_DELAY = 0.2, 3.0


def select(sources: Iterable[Source], options: SelectionOptions, before: float | None = None) -> Selection:
    """Build the selection that a call's sources and options describe. `before` is in Unix seconds."""
    store = options.get("store") or os.environ.get("HUBRUNS_STORE")
    from_file = options.get("from_file")
    always_offline = os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE")
    listener = _Listener(options.get("progress"), options.get("notice"))
    deadline = cast(DeadlineOptions, options)
    due, timezone = deadline.get("due"), deadline.get("timezone")
    return Selection(
        sources=tuple(flattened(sources)),
        envs=tuple(dict.fromkeys(map(spelled, names(options.get("env"))))),
        authors=names(options.get("author")),
        tags=names(options.get("tag")),
        from_file=Path(from_file).expanduser() if from_file else None,
        columns=names(options.get("column")),
        store=Path(store).expanduser() if store else None,
        offline=options.get("offline", False) or always_offline,
        events=options.get("events", True),
        jobs=options.get("jobs") or DOWNLOAD_JOBS,
        processes=options.get("processes") or min(_MOST_PROCESSES, usable_cores()),
        notice=listener.notice,
        progress=listener.progress,
        finished=listener.finished,
        before=before,
        due=None if due is None else parse_deadline(due, timezone),
        timezone=timezone,
        encoding=options.get("encoding"),
        draws_bars=listener.draws_bars,
    )


def flattened(sources: Iterable[Source]) -> Iterator[PathLike | Run]:
    """Yield the sources one by one, whether they were given singly or in lists."""
    for source in sources:
        if isinstance(source, str | os.PathLike | Run):
            yield source
        elif isinstance(source, Iterable) and not isinstance(source, bytes | Mapping):
            # Otherwise a filter that kept no run, with env=, would turn into a search of the whole Hub.
            if not (listed := list(flattened(source))):
                raise UsageError("The list of sources is empty.", "Give at least one folder, repo or run.")
            yield from listed
        else:
            raise UsageError(
                f"A source cannot be of the type {type(source).__name__}.",
                "Give a path, a Hub id, a run that hubruns.load returned, or a list of those.",
            )


class _Listener:
    """Passes progress and notices to the caller's functions, or shows them itself."""

    def __init__(
        self, progress: bool | Callable[[Progress], None] | None, notice: Callable[[str], None] | None
    ) -> None:
        self._bar = None
        if progress is True:
            self._bar = ProgressBar(_TERMINAL_DELAY)
        elif progress is None and "ipykernel.zmqshell" in sys.modules and _kernel_is_running():
            self._bar = ProgressBar(_NOTEBOOK_DELAY)
        self._progress = progress if callable(progress) else self._bar
        self._notice = notice
        self._warnings: set[str] = set()
        self.draws_bars = self._bar is not None

    def progress(self, progress: Progress) -> None:
        """Pass on one step of progress."""
        if self._progress:
            self._progress(progress)

    def notice(self, message: str) -> None:
        """Pass on a notice. Each of the Hub's warnings is passed on only once."""
        if isinstance(message, HubWarning):
            if message in self._warnings:
                return
            self._warnings.add(message)
        if self._bar:
            self._bar.clear()
        if self._notice:
            self._notice(message)
        elif self._bar:
            # A bar that stands still, as it does while the Hub's quota is used up, needs its explanation.
            sys.stderr.write(plain(message) + "\n")

    def finished(self) -> None:
        """Close the progress bar, if there is one."""
        if self._bar:
            self._bar.close()


def _kernel_is_running() -> bool:
    """Check whether this code runs in a notebook's kernel."""
    return bool(sys.modules["ipykernel.zmqshell"].ZMQInteractiveShell.initialized())
