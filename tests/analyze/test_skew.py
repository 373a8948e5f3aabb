"""A score that a resume or an inference launch moved keeps its value, and its row says so."""

import json
import random

import pytest

import hubruns
from hubruns.analyze.metric import REWARD as BY_REWARD
from hubruns.analyze.summary import summarize
from hubruns.core.board import View
from tests.logs import EVENTS, REWARD, STATUS, event_file, noisy, run_files, save, status_file

LENGTH = "Environment/Episode Length"


def launched(curve, *launches, **options):
    """A run of windows with 20 episodes, then launches of (learns, [(mean, episodes), ...])."""
    files, step = run_files(curve, **options), 1000 * len(curve)
    for number, (learns, later) in enumerate(launches, 1):
        points = []
        for mean, episodes in later:
            step += 1000
            points += [(step, REWARD, [mean - 1, mean + 1] * (episodes // 2)), (step, "Policy/Entropy", 1)]
            points += [(step, "Losses/Value Loss", 0.1)] * learns
        files[f"{EVENTS}{number}"] = event_file(points, 1_700_000_000 + 9000 * number)
    return files


def skew_of(run, **view):
    (summary,) = summarize(run, View(**view))
    return summary.skew, summary.value, summary.steady_value


LEVEL, EVEN = [5, 5.25, 4.75] * 12 + [5, 5, 5, 5], (5, 20)


@pytest.mark.parametrize(
    ("curve", "launches", "expected"),
    [
        # Steps 38k to 42k are scored: 80 episodes at 5, and 80 at 1.
        (LEVEL, [(True, [(1, 80), EVEN])], ("resume-dip", 3, 5)),
        (LEVEL, [(True, [(10, 20), EVEN])], ("resume-dip", 6, 5)),
        ([5, 5, 5, 5], [(True, [(2, 20)])], ("resume-dip", 4, 5)),
        (LEVEL, [(True, [(0, 20)])] * 5, ("resume-dip", 0, 5)),
        # Within the curve's noise, but with nine tenths of the episodes.
        (LEVEL, [(True, [(4.5, 720), EVEN])], ("resume-dip", 4.55, 5)),
        (LEVEL, [(False, [(9, 20)] * 10)], ("inference-score", 9, 5)),
        (LEVEL, [(False, [EVEN, (0, 20)])], ("inference-score", 4, 5)),
        (LEVEL, [(False, [EVEN, (0, 20)]), (True, [EVEN, EVEN])], ("inference-score", 4, 5)),
        # These barely move it, or are not scored.
        (LEVEL, [(True, [EVEN, EVEN])], (None, 5, None)),
        (LEVEL, [(True, [(0.9, 2), EVEN])], (None, 4.9, None)),
        (LEVEL, [(True, [(1, 80), *[EVEN] * 7])], (None, 5, None)),
        (LEVEL, [(False, [(5.1, 20)] * 10)], (None, 5.1, None)),
        # A fall that lasts is the policy's own.
        (LEVEL, [(True, [(1, 20)] * 8)], (None, 1, None)),
    ],
)
def test_the_score_is_kept_and_the_one_without_those_windows_is_known(parsed, curve, launches, expected):
    run = parsed(launched(curve, *launches))
    assert skew_of(run) == pytest.approx(expected)
    assert {"resume-dip", "inference-score"} & {each.code for each in run.findings} == {expected[0]} - {None}


def test_the_row_is_provisional_and_says_why(tmp_path):
    save(tmp_path / "steady", launched([4] * 40, (True, [(4, 20)] * 2), seed=1))
    save(tmp_path / "played", launched(LEVEL, (False, [(9, 20)] * 10), seed=2))
    save(tmp_path / "dipped", launched(LEVEL, (True, [(1, 80), EVEN]), seed=3))
    rows = hubruns.leaderboard(tmp_path).boards[0].rows
    assert [(row.name, row.value, row.provisional, row.flags[-1:]) for row in rows] == [
        ("steady", 4, False, ("stale-status",)),
        ("played", 9, True, ("inference-score",)),
        ("dipped", 3, True, ("resume-dip",)),
    ]
    assert "--inference" in BY_REWARD.why_provisional(rows[1])
    assert "a fifth more steps" in BY_REWARD.provisional_cause(rows[2]).fix


def test_only_the_value_that_was_moved_is_flagged(tmp_path):
    files = launched(LEVEL, (True, [(1, 80), *[EVEN] * 7]), elo=1500)
    (run,) = hubruns.load(save(tmp_path, files))
    assert [skew_of(run, at_step=step)[0] for step in (40_000, 42_000, None)] == [None, "resume-dip", None]
    for metric, flagged in (("reward", True), ("elo", False)):
        (row,) = hubruns.leaderboard(tmp_path, metric=metric, at_step=42_000).boards[0].rows
        assert ("resume-dip" in row.flags) == flagged


def test_a_board_by_another_curve_is_flagged_by_that_curve(tmp_path):
    files = run_files(LEVEL, more=[(1000 * i, LENGTH, 100) for i in range(1, 41)])
    points = [(41_000, REWARD, [4, 6] * 10), (41_000, LENGTH, 10), (41_000, "Losses/Value Loss", 0.1)]
    save(tmp_path, files | {f"{EVENTS}1": event_file(points, 1_700_009_000)})
    (row,) = hubruns.leaderboard(tmp_path, metric="Episode Length").boards[0].rows
    assert (row.value, row.provisional, "resume-dip" in row.flags) == (82, True, True)
    assert not hubruns.leaderboard(tmp_path).boards[0].rows[0].provisional


@pytest.mark.parametrize(
    ("option", "windows", "last", "saved", "expected"),
    [
        ("--resume", 1, 3.0, 5.0, ("resume-dip", 3, 5)),
        ("--resume", 2, 3.0, 5.0, (None, 3, None)),
        ("--resume", 1, 5.1, 5.0, (None, 5.1, None)),
        ("--resume --inference", 9, 7.0, 5.0, ("inference-score", 7, 5)),
        ("--resume --inference", 9, 7.0, None, ("inference-score", 7, None)),
    ],
)
def test_without_event_files_the_checkpoints_decide(parsed, option, windows, last, saved, expected):
    gauge = {"value": last, "min": last, "max": last, "count": windows}
    timers = {
        "name": "root",
        "total": 1,
        "gauges": {"Toy.Environment.CumulativeReward.mean": gauge},
        "metadata": {"command_line_arguments": f"mlagents-learn toy.yaml {option}"},
    }
    status = status_file(checkpoints=[(step, saved) for step in (1000, 2000, 3000)])
    run = parsed({STATUS: status, "run_logs/timers.json": json.dumps(timers).encode()})
    assert skew_of(run) == expected


@pytest.mark.parametrize("learns", [True, False])
def test_noise_alone_seldom_raises_a_flag(parsed, learns):
    rng, flagged = random.Random(0), 0
    for seed in range(100):
        means = noisy([5] * (40 + rng.randint(1, 4)), rng.choice([0.1, 0.5, 2]), seed)
        run = parsed(launched(means[:40], (learns, [(mean, 20) for mean in means[40:]])))
        flagged += skew_of(run)[0] is not None
    assert flagged <= 5
