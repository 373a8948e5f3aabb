"""Simulated groups of seeds and sweeps, for how often intervals hold and how often verdicts are right."""

import itertools
import math
import random

from hubruns.comparison import verdicts
from hubruns.comparison.model import Trial
from hubruns.comparison.verdicts import Sample

# Each gives a run's score, and has its mean and deviation beside it.
SCORES = {
    "normal": (lambda rng: rng.gauss(5, 1), 5, 1),
    "skewed": (lambda rng: rng.lognormvariate(0, 0.5), math.exp(0.125), 0.604),
    "very skewed": (lambda rng: rng.expovariate(1), 1, 1),
    "two peaks": (lambda rng: rng.gauss(9 if rng.random() < 0.5 else 1, 0.5), 5, 4.03),
    "one in five fails": (lambda rng: rng.gauss(9 if rng.random() < 0.8 else 1, 0.5), 7.4, 3.24),
}
RATE, BATCH, BETA, UNITS, SCHEDULE = "learning_rate", "batch_size", "beta", "hidden_units", "schedule"
# A learning rate is between 10 to the power of these.
_LOWEST, _HIGHEST = -5, -3
# Each gives the effect, from 0 to 1, at a share of the learning rate's range.
SHAPES = {
    "steady": lambda x: x,
    "step": lambda x: float(x > 0.5),
    "best in the middle": lambda x: 4 * x * (1 - x),
}


def sample(name, values, settings=None, ended_early=()):
    """A group, of which the last runs have the scores in `ended_early`."""
    scores = enumerate([*values, *ended_early])
    trials = [Trial(f"{name}-{i}", score, ended_early=i >= len(values)) for i, score in scores]
    return Sample(name, trials, settings or {"setting": name})


def coverage(seeds, scores="normal", trials=2000, seed=0):
    """The share of groups whose interval holds the true mean."""
    rng, (draw, mean, _) = random.Random(seed), SCORES[scores]
    groups = (
        verdicts.summarized(sample("a", [draw(rng) for _ in range(seeds)]), None, None) for _ in range(trials)
    )
    return sum(group.low <= mean <= group.high for group in groups) / trials


def any_verdict(differences, effects):
    return any(each.verdict != "unclear" for each in (*differences, *effects))


def verdict_rate(sizes, scores="normal", shift=0.0, baseline=True, trials=2000, seed=0):
    """The share of comparisons with any verdict, when the last group's scores are moved by `shift`."""
    rng, draw = random.Random(seed), SCORES[scores][0]
    found = 0
    for _ in range(trials):
        values = [[draw(rng) for _ in range(size)] for size in sizes]
        values[-1] = [value + shift for value in values[-1]]
        samples = [sample(str(i), each) for i, each in enumerate(values)]
        found += any_verdict(*verdicts.judge(samples, samples[0] if baseline else None, False))
    return found / trials


def grid(rates, *others, seeds):
    """A design with every combination of `rates` learning rates and as many values of other settings."""
    powers = [_LOWEST + (_HIGHEST - _LOWEST) * i / (rates - 1) for i in range(rates)]
    axes = [[10**power for power in powers], *([64 * 2**i for i in range(count)] for count in others)]
    cells = [dict(zip((RATE, BATCH, UNITS), values, strict=False)) for values in itertools.product(*axes)]
    return lambda rng: [(cell, seeds) for cell in cells]


def search(trials, settings=3, rates=None, seeds=1):
    """A design that draws its first `settings` settings, the learning rate from `rates` values if given."""

    def drawn(rng):
        share = rng.randrange(rates) / (rates - 1) if rates else rng.random()
        every = {
            RATE: 10 ** (_LOWEST + (_HIGHEST - _LOWEST) * share),
            BATCH: rng.choice([128, 256, 512]),
            BETA: 10 ** rng.uniform(-4, -2),
            SCHEDULE: rng.choice(["linear", "constant"]),
            "gamma": 1 - 10 ** rng.uniform(-3, -1),
            "epsilon": rng.uniform(0.1, 0.3),
        }
        return dict(list(every.items())[:settings])

    return lambda rng: [(drawn(rng), seeds) for _ in range(trials)]


def sweep(design, rng, scores="normal", effect=0.0, shape="steady"):
    """The groups of one sweep, in which the learning rate has an `effect` of that many deviations."""
    draw, _, deviation = SCORES[scores]
    cells = {}
    for settings, seeds in design(rng):
        share = (math.log10(settings[RATE]) - _LOWEST) / (_HIGHEST - _LOWEST)
        shift = effect * deviation * SHAPES[shape](share)
        cells.setdefault(tuple(settings.items()), []).extend(draw(rng) + shift for _ in range(seeds))
    return [sample(str(i), values, dict(cell)) for i, (cell, values) in enumerate(cells.items())]


def sweep_rates(design, trials, seed=0, baseline=False, **keywords):
    """The shares of sweeps with any verdict, one on the learning rate, and one on another setting."""
    rng, counts = random.Random(seed), {"any": 0, "found": 0, "other": 0}
    for _ in range(trials):
        samples = sweep(design, rng, **keywords)
        differences, effects = verdicts.judge(samples, samples[0] if baseline else None, False)
        clear = [(each.setting, *each.together_with) for each in effects if each.verdict == "matters"]
        clear += [each.settings for each in differences if each.verdict != "unclear"]
        counts["any"] += bool(clear)
        counts["found"] += any(RATE in keys for keys in clear)
        counts["other"] += any(RATE not in keys for keys in clear)
    return {name: count / trials for name, count in counts.items()}
