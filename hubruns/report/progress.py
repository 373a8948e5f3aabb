"""A progress bar on standard error, for a terminal or a notebook.

It is tqdm's, since rich's needs ipywidgets in a notebook.
"""

import sys
import time
from typing import Any

from hubruns.core.options import Progress
from hubruns.core.wording import size

_LAYOUT = "{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} {unit}{postfix}, {remaining} left"


class ProgressBar:
    """A progress callback that draws a tqdm bar, but not before `delay` seconds have passed."""

    def __init__(self, delay: float) -> None:
        self._visible_from = time.monotonic() + delay
        self._bar: Any = None

    def __call__(self, progress: Progress) -> None:
        """Draw the progress. A new unit, or a count that goes back, starts a new bar."""
        if self._bar is not None and (self._bar.unit != progress.unit or progress.done < self._bar.n):
            self.close()
        if progress.done >= progress.total:
            self.close()
        elif self._bar is not None:
            # A league's total is an estimate, and a new bar for each change would forget the pace.
            self._bar.total = progress.total
            self._bar.set_postfix_str(size(progress.bytes) if progress.bytes else "", refresh=False)
            self._bar.update(progress.done - self._bar.n)
        elif time.monotonic() >= self._visible_from:
            from tqdm import tqdm  # It takes 0.01 s to import, and most commands draw no bar.

            self._bar = tqdm(
                total=progress.total,
                initial=progress.done,
                unit=progress.unit,
                postfix=size(progress.bytes) if progress.bytes else None,
                bar_format=_LAYOUT,
                file=sys.stderr,
                leave=False,
                miniters=0,
                smoothing=0.05,
            )

    def clear(self) -> None:
        """Erase the bar so that a line can be printed. The next progress draws it again."""
        if self._bar is not None:
            self._bar.clear()

    def close(self) -> None:
        """Remove the bar, if there is one."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None
