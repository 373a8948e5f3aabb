"""Scores, model cards and leaderboards from Unity ML-Agents training logs.

The names in `__all__` are the whole public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hubruns.api.cards import Card
    from hubruns.api.public import card, compare, fetch, leaderboard, load
    from hubruns.api.results import Comparison, Fetched, Leaderboard, Run, Runs
    from hubruns.errors import HubrunsError
    from hubruns.model.run import Behavior, Checkpoint, Curve, Finding, Score
else:

    def __getattr__(name: str) -> object:
        """Import a name when it is first used, so that `hubruns --help` need not."""
        for module in (
            ("errors", "api.results", "model.run", "api.public", "api.cards") if name in __all__ else ()
        ):
            if found := getattr(import_module(f"hubruns.{module}"), name, None):
                return found
        raise AttributeError(f"module 'hubruns' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Behavior",
    "Card",
    "Checkpoint",
    "Comparison",
    "Curve",
    "Fetched",
    "Finding",
    "HubrunsError",
    "Leaderboard",
    "Run",
    "Runs",
    "Score",
    "card",
    "compare",
    "fetch",
    "leaderboard",
    "load",
]
