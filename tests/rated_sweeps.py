"""Simulated leagues among a sweep's runs, and how often `hubruns.compare` is wrong about their ratings."""

import itertools
import random

import hubruns
from tests.stopping import KEY, run_of

RATES, SIZES, SEEDS = (0.0001, 0.001), (64, 128, 256), 3
CELLS = list(itertools.product(RATES, SIZES, range(SEEDS)))
PAIRS = list(itertools.combinations(range(len(CELLS)), 2))
# The deviation of equal runs' true ratings.
SPREAD = 60


def round_robin(rng):
    return PAIRS * 4


def sparse(rng):
    """A ring, and as many games again at random."""
    order = rng.sample(range(len(CELLS)), len(CELLS))
    return [*zip(order, order[1:] + order[:1], strict=True), *rng.sample(PAIRS, len(CELLS))] * 3


def ladder(rng):
    """Each run meets only the next one by name."""
    return list(itertools.pairwise(range(len(CELLS)))) * 30


def clusters(between):
    """A league for each learning rate, and so many games between the two."""
    within = [(a, b) for a, b in PAIRS if CELLS[a][0] == CELLS[b][0]]
    return lambda rng: within * 10 + rng.choices([pair for pair in PAIRS if pair not in within], k=between)


PAIRINGS = {
    "Round robin": round_robin,
    "Few random opponents": sparse,
    "A ladder by name": ladder,
    "Two leagues, 6 games between": clusters(6),
    "Two leagues, 40 games between": clusters(40),
    "Two leagues, 150 games between": clusters(150),
}


def compared(folder, pairing, rng, gain=0, **options):
    """One league, in which the higher learning rate is better by `gain` points."""
    runs = [
        run_of(f"r{i}", [1, 2, 3], {KEY: rate, "hyperparameters.batch_size": size}, rng)
        for i, (rate, size, _) in enumerate(CELLS)
    ]
    true = [rng.gauss(gain * (rate == RATES[1]), SPREAD) for rate, _, _ in CELLS]
    lines = [
        f"r{a},r{b},{int(rng.random() < 1 / (1 + 10 ** ((true[b] - true[a]) / 400)))}"
        for a, b in pairing(rng)
    ]
    (games := folder / "games.csv").write_text("\n".join(["a,b,result", *lines]))
    options |= {"matches": games, "player_columns": ["a", "b"], "result_columns": "result", "processes": 1}
    return hubruns.compare(runs, **options).behaviors[0]


def verdict_rates(folder, pairing, trials, seed=0, gain=0, **options):
    """The shares of leagues with any verdict, and of those whose interval for the rate holds its gain."""
    rng, verdicts, held = random.Random(seed), 0, 0
    for _ in range(trials):
        found = compared(folder, pairing, rng, gain, **options)
        verdicts += any(each.verdict != "unclear" for each in (*found.effects, *found.differences))
        own = next((effect for effect in found.effects if effect.setting == KEY), None)
        is_higher = own is None or own.best == RATES[1]
        own = own or found.differences[0]
        held += own.low <= (gain if is_higher else -gain) <= own.high
    return verdicts / trials, held / trials
