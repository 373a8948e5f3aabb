"""The score, on numbers that can be checked by hand or with scipy."""

import numpy as np
import pytest
from scipy import stats

from hubruns.analyze.score import as_of
from tests.logs import EVENTS, REWARD, STATUS, event_file, run_files, status_file


def test_the_last_tenth_is_pooled_and_batched(parsed):
    curve = [0.0] * 63 + [1, 5, 2, 8, 3, 9, 7]
    score = parsed(run_files(curve, noise=0.5)).behaviors[0].score
    batches = [part.mean() for part in np.array_split(np.array(curve[-7:]), 5)]
    assert (score.mean, score.episodes, score.from_step, score.to_step) == (5, 140, 64_000, 70_000)
    assert score.std == pytest.approx(np.sqrt(np.var(curve[-7:]) + 0.25))
    assert score.high - 5 == pytest.approx(stats.t.ppf(0.975, 4) * stats.sem(batches))


def test_a_flat_curve_has_the_interval_of_its_episodes(parsed):
    score = parsed(run_files(3.0, noise=2)).behaviors[0].score
    assert score.low == pytest.approx(3 - 1.96 * 2 / 60**0.5)


def test_windows_without_histograms_are_averaged_and_nan_is_left_out(parsed):
    points = [(step, REWARD, value) for step, value in enumerate([9, 1, 2, 6, float("nan")], 1)]
    score = parsed({EVENTS: event_file(points)}).behaviors[0].score
    assert (score.mean, score.std, score.episodes, score.to_step) == (3, None, None, 4)


def test_a_group_reward_that_was_ever_paid_is_the_signal(parsed):
    def signal(values):
        more = [(1000 * i, "Environment/Group Cumulative Reward", [v]) for i, v in enumerate(values, 8)]
        return parsed(run_files(more=more)).behaviors[0].score.signal

    assert (signal([0, 0, 0]), signal([1, 0, 0])) == ("reward", "group_reward")


def test_events_that_stop_early_yield_to_late_checkpoints(parsed):
    checkpoints = [(50_000, 100), (80_000, 1), (90_000, 2), (99_000, 9), (99_001, 9), (100_000, None)]
    score = parsed({**run_files(), STATUS: status_file(checkpoints=checkpoints)}).behaviors[0].score
    assert (score.source, score.mean, score.low) == ("checkpoints", 2, None)


def test_a_run_as_it_stood_earlier(parsed):
    (behavior,) = parsed(run_files(range(1, 11), elo=1300)).behaviors
    then = as_of(behavior, 5500)
    assert (then.score.mean, then.elo, then.steps) == (4, 1250, 5500)
    assert as_of(behavior, 500).score is None


def test_the_trainers_overshoot_is_within_the_budget(parsed):
    (behavior,) = parsed({STATUS: status_file(checkpoints=[(2_000_062, 3)], elo=1500)}).behaviors
    assert (as_of(behavior, 2_000_000).elo, as_of(behavior, 1_000_000).elo) == (1500, None)
