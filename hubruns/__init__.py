"""Scores, model cards and leaderboards from Unity ML-Agents training logs.

The names in `__all__` are the whole public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

# Each name is imported from its module when it is first used, so that a command loads only what it needs.
_MODULES = {
    "advice.advise": ("Advice", "advise"),
    "publish.card": ("Card", "card", "cards"),
    "comparison.compare": ("Comparison", "compare"),
    "contests.contest": ("Contest", "contest"),
    "play.evaluate": ("Evaluations", "evaluate"),
    "boards.export": ("export",),
    "boards.fetch": ("Fetched", "fetch"),
    "contests.grade": ("Gradebook", "grade"),
    "boards.leaderboard": ("Leaderboard", "leaderboard"),
    "play.match": ("match",),
    "publish.push": ("push",),
    "publish.written": ("Pushed",),
    "boards.load": ("Run", "Runs", "load"),
    "website.site": ("site",),
    "boards.upkeep": ("upkeep",),
    "live.events": ("Event",),
    "live.watch": ("watch",),
    "core.errors": ("HubrunsError", "UsageError"),
    "core.board": ("Board", "Row", "Unranked"),
    "core.evaluation": ("Evaluation",),
    "core.run": ("Behavior", "Checkpoint", "Curve", "Finding", "Score"),
}

if TYPE_CHECKING:
    from hubruns.advice.advise import Advice, advise
    from hubruns.boards.export import export
    from hubruns.boards.fetch import Fetched, fetch
    from hubruns.boards.leaderboard import Leaderboard, leaderboard
    from hubruns.boards.load import Run, Runs, load
    from hubruns.boards.upkeep import upkeep
    from hubruns.comparison.compare import Comparison, compare
    from hubruns.contests.contest import Contest, contest
    from hubruns.contests.grade import Gradebook, grade
    from hubruns.core.board import Board, Row, Unranked
    from hubruns.core.errors import HubrunsError, UsageError
    from hubruns.core.evaluation import Evaluation
    from hubruns.core.run import Behavior, Checkpoint, Curve, Finding, Score
    from hubruns.live.events import Event
    from hubruns.live.watch import watch
    from hubruns.play.evaluate import Evaluations, evaluate
    from hubruns.play.match import match
    from hubruns.publish.card import Card, card, cards
    from hubruns.publish.push import push
    from hubruns.publish.written import Pushed
    from hubruns.website.site import site
else:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"hubruns.{module}"), name)
        raise AttributeError(f"module 'hubruns' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Advice",
    "Behavior",
    "Board",
    "Card",
    "Checkpoint",
    "Comparison",
    "Contest",
    "Curve",
    "Evaluation",
    "Evaluations",
    "Event",
    "Fetched",
    "Finding",
    "Gradebook",
    "HubrunsError",
    "Leaderboard",
    "Pushed",
    "Row",
    "Run",
    "Runs",
    "Score",
    "Unranked",
    "UsageError",
    "advise",
    "card",
    "cards",
    "compare",
    "contest",
    "evaluate",
    "export",
    "fetch",
    "grade",
    "leaderboard",
    "load",
    "match",
    "push",
    "site",
    "upkeep",
    "watch",
]
