"""A sweep's effects: equal to SciPy's where it has them, and right about sweeps whose truth is known."""

import itertools
import math
import random

import numpy as np
import pytest
from scipy import stats

import hubruns
from hubruns.analyze.student_t import scheffe_critical_value, scheffe_p
from hubruns.comparison import verdicts
from hubruns.comparison.model import ComparedBehavior
from hubruns.comparison.phrases import ScoreFormatter, conclusions, effect_table
from hubruns.comparison.text import comparison_blocks
from tests.groups import grid, sample, search, sweep_rates
from tests.stopping import KEY, run_of


def judged(trials, lower_is_better=False):
    """The effects by setting, from (settings, scores, and perhaps the scores of runs that ended early)."""
    samples = [sample(str(i), scores, settings, *rest) for i, (settings, scores, *rest) in enumerate(trials)]
    return {effect.setting: effect for effect in verdicts.judge(samples, None, lower_is_better)[1]}


def cells(score, seeds=3, noise=0.3, **axes):
    rng = random.Random(0)
    every = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    return [(cell, [rng.gauss(score(**cell), noise) for _ in range(seeds)]) for cell in every]


def drawn(score, count, seed=0, **draws):
    rng = random.Random(seed)
    every = [{key: draw(rng) for key, draw in draws.items()} for _ in range(count)]
    return [(each, [rng.gauss(score(**each), 0.3)]) for each in every]


def log_uniform(rng):
    return 10 ** rng.uniform(-5, -1)


def sweep_of(effects):
    return ComparedBehavior("Toy", "reward", None, None, None, (), (), effects=tuple(effects.values()))


def said(effects):
    return " ".join(conclusions(sweep_of(effects)))


@pytest.mark.parametrize(("dimensions", "freedom"), [(1, 4), (2, 9), (5, 900)])
def test_scheffes_correction_is_scipys_f_distribution(dimensions, freedom):
    assert scheffe_p(3, dimensions, freedom) == pytest.approx(stats.f.sf(9 / dimensions, dimensions, freedom))
    expected = math.sqrt(dimensions * stats.f.isf(0.002, dimensions, freedom))
    assert scheffe_critical_value(0.002, dimensions, freedom) == pytest.approx(expected)


def test_an_unbalanced_grid_has_the_gain_and_interval_of_least_squares():
    trials = cells(lambda a, b, c: 2 * a - b, a=(0, 1), b=(0, 1), c=(0, 1))
    trials[0][1].extend([0.2, -0.1, 0.4])
    x = np.array([[1, *cell.values()] for cell, scores in trials for _ in scores])
    fit, (squares,), *_ = np.linalg.lstsq(x, [y for _, scores in trials for y in scores], rcond=None)
    errors = np.sqrt(np.diag(np.linalg.inv(x.T @ x)) * squares / 23)
    found = judged(trials)
    for i, key in enumerate("abc", 1):
        expected = stats.t.interval(1 - 0.05 / 3, 23, abs(fit[i]), errors[i])
        assert (found[key].low, found[key].high) == pytest.approx(expected)
    assert [(e.verdict, e.best) for e in (found["a"], found["b"])] == [("matters", 1), ("matters", 0)]
    assert found["c"].verdict == "unclear"
    assert "Unclear, so these may still change the score: c (by up to" in said(found)


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_a_best_value_in_the_middle_of_a_logarithmic_range_is_found(lower_is_better):
    sign = -1 if lower_is_better else 1
    trials = drawn(
        lambda rate, beta: -sign * (math.log10(rate) + 3) ** 2, 60, rate=log_uniform, beta=log_uniform
    )
    found = judged(trials, lower_is_better)
    rate = found["rate"]
    assert (rate.verdict, rate.scale, found["beta"].verdict) == ("matters", "log", "unclear")
    assert 1e-4 < rate.as_good[0] < 1e-3 < rate.as_good[1] < 1e-2
    assert rate.low < 4 < rate.high
    assert [level.mean for level in rate.levels] == pytest.approx(
        [-sign * (math.log10(level.value) + 3) ** 2 for level in rate.levels], abs=0.4
    )


def test_categories_that_cannot_be_told_apart_are_both_named():
    trials = cells(
        lambda encoder, n: 5 * (encoder != "simple"), encoder=("simple", "resnet", "cnn"), n=(1, 2, 3)
    )
    encoder = judged(trials)["encoder"]
    assert (encoder.worst, set(encoder.as_good)) == ("simple", {"resnet", "cnn"})


@pytest.mark.parametrize("batches", [[64, 256, 1024] * 8, [round(32 * 1.2**i) for i in range(24)]])
def test_settings_that_change_together_are_never_credited_alone(batches):
    rng = random.Random(0)
    found = judged(
        ({"batch": n, "buffer": 10 * n, "rate": log_uniform(rng)}, [rng.gauss(math.log(n), 0.2)])
        for n in batches
    )
    assert (found["batch"].together_with, found["buffer"].together_with) == (("buffer",), ("batch",))
    assert found["buffer"].best == 10 * found["batch"].best
    assert "batch and buffer change together in these runs, and at least one of them matters" in said(found)
    assert [row[0] for row in effect_table(ScoreFormatter(sweep_of(found))).rows] == [
        "batch + buffer",
        "rate",
    ]


def test_a_setting_that_only_tends_to_follow_the_cause_is_not_credited():
    rng = random.Random(0)
    causes = [rng.random() for _ in range(60)]
    found = judged(({"a": a, "b": a + rng.gauss(0, 0.2)}, [rng.gauss(5 * a, 0.3)]) for a in causes)
    assert (found["a"].verdict, found["b"].verdict) == ("matters", "unclear")


def test_a_setting_that_varies_inside_the_users_groups_is_allowed_for():
    rng = random.Random(0)
    runs = [
        run_of(f"{i}-{seed}", [rng.gauss(i, 0.1)] * 20, {KEY: 10.0**-i, "hyperparameters.beta": i / 100}, rng)
        for i in range(1, 7)
        for seed in range(3)
    ]
    (found,) = hubruns.compare(runs, group_by="learning_rate").behaviors
    assert {e.setting: e.together_with for e in found.effects}[KEY] == ("hyperparameters.beta",)


def test_too_few_runs_for_the_settings_give_no_estimate():
    found = judged(drawn(lambda a, **_: 100 * a, 8, **dict.fromkeys("abcdefg", random.Random.random)))
    assert {(effect.verdict, effect.reason, effect.p) for effect in found.values()} == {
        ("unclear", "too-few-runs", None)
    }


def test_switching_a_setting_on_is_an_effect_and_not_knowing_it_is_none():
    trials = cells(lambda strength, n: 5 * (strength is None), strength=(None, 0.01, 0.1), n=(1, 2, 3))
    samples = [sample(str(i), scores, cell) for i, (cell, scores) in enumerate(trials)]
    clear = [effect for effect in verdicts.judge(samples, None, False)[1] if effect.verdict == "matters"]
    assert [(effect.setting, effect.best, effect.worst) for effect in clear] == [("strength", None, "set")]
    unknown = judged(({k: v for k, v in cell.items() if v is not None}, scores) for cell, scores in trials)
    assert unknown["strength"].best in (0.01, 0.1)


def test_many_seeds_of_a_search_do_not_turn_an_interaction_into_an_effect():
    def is_credited(seed):
        rng = random.Random(seed)
        every = [dict(zip("abc", (rng.uniform(-1, 1) for _ in range(3)), strict=True)) for _ in range(16)]
        trials = [(e, [rng.gauss(10 * e["a"] * e["b"], 0.3) for _ in range(4)]) for e in every]
        return judged(trials)["c"].verdict == "matters"

    assert sum(map(is_credited, range(60))) <= 3


def test_trials_that_were_stopped_neither_drop_out_nor_decide():
    trials = cells(lambda rate, n: 7 + 2 * rate, rate=(0, 1), n=range(5))
    assert judged(trials)["rate"].best == 1
    stopped = judged((cell, scores, [0.0] * 9 * cell["rate"]) for cell, scores in trials)["rate"]
    assert (stopped.verdict, stopped.best, stopped.reason) == ("unclear", 0, "ended-early")
    agreeing = judged((cell, scores, [0.0] * (1 - cell["rate"])) for cell, scores in trials)["rate"]
    assert (agreeing.verdict, agreeing.best) == ("matters", 1)


def test_equal_scores_have_no_effect():
    found = judged(cells(lambda a, b: 3.0, noise=0, a=(1, 2, 3), b=(1, 2, 3)))
    assert [(effect.verdict, effect.p) for effect in found.values()] == [("unclear", 1)] * 2


@pytest.mark.parametrize("scores", ["normal", "very skewed", "two peaks"])
@pytest.mark.parametrize("design", [grid(2, 2, seeds=3), search(30)])
def test_without_an_effect_few_sweeps_get_any_verdict(design, scores):
    assert sweep_rates(design, 150, scores=scores)["any"] <= 0.08


def test_two_deviations_are_found_in_thirty_trials():
    assert sweep_rates(grid(3, 2, seeds=5), 100, effect=2)["found"] >= 0.9


@pytest.mark.parametrize(("windows", "is_named"), [(20, False), (18, True)])
def test_the_run_that_sets_the_step_is_named_only_if_others_went_on(windows, is_named):
    rng = random.Random(0)
    runs = [run_of(f"r{i}", [i] * length, {}, rng) for i, length in enumerate((windows, 20, 20))]
    (found,) = hubruns.compare(runs).behaviors
    assert any('"r0" stops there' in str(block) for block in comparison_blocks(found)) == is_named
