"""How often intervals hold the truth."""

import math
from collections import Counter
from unittest.mock import patch

import hubruns
from benchmarks import SMALL, has_shared
from hubruns.analyze.levels import Levels
from hubruns.analyze.score import last_windows, pool, reward_tag
from hubruns.analyze.windows import windows
from tests.leagues import league_against_random
from tests.logs import SHARED
from tests.seasons import coverage

SEEDS = range(1000, 1001 if SMALL else 1030)
DESIGNS = {
    "random": {},
    "random, spread 100": {"spread": 100},
    "random, spread 400": {"spread": 400},
    "random, up to 30% draws": {"draws": 0.3},
    "random, 20 games": {"games": 20},
    "nearest 10": {"neighbours": 10},
    "nearest 10, spread 100": {"neighbours": 10, "spread": 100},
    "nearest 10, spread 400": {"neighbours": 10, "spread": 400},
    "nearest 2": {"neighbours": 2},
}
LEAGUES = {
    "spread 200": {},
    "spread 100": {"spread": 100},
    "spread 400": {"spread": 400},
    "up to 30% draws": {"draws": 0.3},
    "one side worth 100 points": {"advantage": 100},
    "both": {"advantage": 100, "draws": 0.3},
}


def leagues():
    """200 players with 30 games each, paired by `hubruns match` and at random."""
    for name, design in LEAGUES.items():
        ours, random = league_against_random(SEEDS, 4 if SMALL else 30, **design)
        print(
            f"league, {name}: {ours.ordered:.1%} of pairs in order, {ours.covered:.1%} covered; "
            f"at random: {random.ordered:.1%}, {random.covered:.1%}"
        )


def score_intervals(runs):
    """On curves without a trend in their last third, does the last stretch agree with the one before?"""
    agreed = Counter()
    for behavior in (behavior for run in runs for behavior in run.behaviors):
        points = windows(behavior, reward_tag(behavior))
        if len(points) < max(20, 2 * len(last_windows(points)) if points else 0):
            continue
        late = Levels(points).change(points.steps[-1] - points.steps[-1 - len(points) // 3])
        if abs(late.value) > 2 * late.error:
            continue
        width = len(last_windows(points))
        a, b = pool(points[-width:]), pool(points[-2 * width : -width])
        if a.episodes and b.episodes:
            gap = abs(a.mean - b.mean)
            agreed["curves"] += 1
            agreed["ours"] += gap <= math.hypot(a.high - a.mean, b.high - b.mean)
            agreed["std / sqrt(n) alone"] += gap <= 1.96 * math.sqrt(
                a.std**2 / a.episodes + b.std**2 / b.episodes
            )
    return dict(agreed)


def main():
    for name, design in DESIGNS.items():
        with patch("hubruns.results.ratings.methods._PLAYERS_FOR_SPREAD", math.inf):
            plain = coverage(SEEDS, **design)
        print(f"{name}: {coverage(SEEDS, **design):.1%}; with the fixed prior: {plain:.1%}")
    leagues()
    if has_shared("the public runs"):
        print("score intervals:", score_intervals(hubruns.load(SHARED / "corpus/runs")))


if __name__ == "__main__":
    main()
