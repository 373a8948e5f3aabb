"""How often `compare`'s intervals hold and its verdicts are right.

Give the trials for each cell as an argument, and then any of the parts: groups, sweeps, stopping, ratings.
"""

import itertools
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import size
from tests.groups import SCORES, SHAPES, coverage, grid, search, sweep_rates, verdict_rate
from tests.rated_sweeps import PAIRINGS, verdict_rates
from tests.stopping import HABITS, Seeds, after_a_collapse, at_random, winner_rates

SEEDS = (3, 5, 10)
SMALL_SWEEPS = {
    "Grid 2 x 2, 3 seeds": grid(2, 2, seeds=3),
    "Grid 2 x 2 x 2, 1 seed": grid(2, 2, 2, seeds=1),
    "Grid 3 x 2 x 2, 3 seeds": grid(3, 2, 2, seeds=3),
    "Search of 3 settings, 10 trials": search(10),
    "Search of 6 settings, 30 trials": search(30, 6),
}
THIRTY_TRIALS = {
    "Grid 2 x 3, 5 seeds": grid(2, 3, seeds=5),
    "Grid 3 x 2, 5 seeds": grid(3, 2, seeds=5),
    "Grid 3 x 5 x 2, 1 seed": grid(3, 5, 2, seeds=1),
    "Grid 5 x 3 x 2, 1 seed": grid(5, 3, 2, seeds=1),
    "Search of 3 settings, the rate from 3 values": search(30, rates=3),
    "Search of 3 settings": search(30),
    "Search of the rate alone": search(30, 1),
}
KINDS = ("normal", "very skewed", "two peaks")


def row(title, shares):
    print(f"| {title} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)


def groups(trials, seeds):
    def rate(title, sizes, **keywords):
        row(title, (verdict_rate(sizes(n), trials=trials, seed=next(seeds), **keywords) for n in SEEDS))

    print(f"Intervals that hold the true mean, at {SEEDS} seeds")
    for scores in SCORES:
        row(scores, (coverage(n, scores, trials, next(seeds)) for n in SEEDS))
    print("Equal groups with any verdict")
    for scores in KINDS:
        rate(f"two groups, {scores}", lambda n: [n] * 2, scores=scores)
        rate(f"against a group of 12, {scores}", lambda n: [n, 12], scores=scores)
        rate(f"four groups against a baseline, {scores}", lambda n: [n] * 4, scores=scores)
        rate(f"four groups in all pairs, {scores}", lambda n: [n] * 4, scores=scores, baseline=False)
    print("A true difference that is found")
    for count, shift in ((2, 1), (2, 2), (2, 4), (4, 4)):
        rate(f"one of {count} groups, {shift} deviations", lambda n, count=count: [n] * count, shift=shift)


def sweeps(trials, seeds):
    def share(what, design, trials=trials, **keywords):
        return sweep_rates(design, trials, next(seeds), **keywords)[what]

    print(f"Sweeps without an effect that get any verdict, for scores that are {KINDS}")
    for title, design in (SMALL_SWEEPS | THIRTY_TRIALS).items():
        row(title, (share("any", design, scores=scores) for scores in KINDS))
    design = grid(3, 2, 2, seeds=3)
    row("Grid 3 x 2 x 2, with a baseline", (share("any", design, scores=s, baseline=True) for s in KINDS))
    print(f"Two deviations found in 30 trials: {tuple(SHAPES)}, and then steady with {KINDS[1:]}")
    cases = [*({"shape": shape} for shape in SHAPES), *({"scores": scores} for scores in KINDS[1:])]
    for title, design in THIRTY_TRIALS.items():
        row(title, (share("found", design, trials // 4 or 1, effect=2, **case) for case in cases))
    row(
        "Search of 3 settings, 60 trials",
        (share("found", search(60), trials // 4 or 1, effect=2, **c) for c in cases),
    )


def stopping(trials, seeds):
    def rates(side, pair, **keywords):
        yield from (winner_rates(*pair, n, trials, next(seeds), **keywords)[side] for n in SEEDS)
        yield winner_rates(*pair, 3, trials, next(seeds), batches=(64, 128, 256, 512), **keywords)[side]

    print(f"The worse group is called better, at {SEEDS} seeds and in a grid of 2 x 4 with 3 seeds")
    for title, pair in HABITS.items():
        row(title, rates(0, pair))
    row("Survivors lead by 3, and none is stopped", rates(0, (Seeds(7), Seeds(10, collapses=0.4))))
    print("A group that is better by 4 deviations is called better")
    row("The worse group's seeds collapse", rates(1, (Seeds(10), Seeds(6, after_a_collapse, collapses=0.3))))
    row("Both crash at random", rates(1, (Seeds(10, at_random), Seeds(6, at_random))))
    print("The worse group is called better, where seeds collapse and at least one was stopped")
    for title, pair in HABITS.items():
        if pair[1].collapses:
            row(title, rates(0, pair, must_lose=True))


def ratings(trials, seeds):
    print("Ratings of a 2 x 3 grid with 3 seeds. Without an effect, a verdict as a sweep and as two groups;")
    print("with a gain of 150 points, the sweep finds it, and its interval holds it")
    with tempfile.TemporaryDirectory() as folder:
        for title, pairing in PAIRINGS.items():
            rates = partial(
                verdict_rates, Path(folder), pairing, trials // 5 or 1, store=Path(folder, "store")
            )
            false = rates(next(seeds))[0], rates(next(seeds), group_by="learning_rate")[0]
            row(title, (*false, *rates(next(seeds), gain=150)))


def main() -> None:
    trials = size(2_000, 1)
    for start, part in enumerate((groups, sweeps, stopping, ratings), 1):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            # Every cell has a seed of its own, and none is a seed of the tests.
            part(trials, itertools.count(1000 * start))


if __name__ == "__main__":
    main()
