"""Comparing groups by how their policies played, in the stand-in build."""

import csv
import random
import shutil
import statistics

import numpy as np
import pytest
from scipy import stats

import hubruns
from examples.standin import Walk, write_build, write_policy
from tests import rated_sweeps
from tests.logs import ROOT, run_files, save

TOY = Walk("Toy")
SKILLS = {"good": [0.97, 0.93, 0.95], "poor": [0.2, 0.25, 0.15]}
DEMO, GAME = ROOT / "fixtures/demo", ROOT / "examples/demo.py"


def compared(*sources, **options):
    (behavior,) = hubruns.compare(*sources, **options).behaviors
    return behavior


def reasons(behavior):
    return {run.name: (run.left_out, run.lost) for run in behavior.runs if run.left_out}


@pytest.mark.play
def test_groups_are_tested_by_the_episodes_of_their_present_policies(cli, tmp_path):
    results, out = tmp_path / "results", tmp_path / "episodes.csv"
    for group, skills in SKILLS.items():
        for i, skill in enumerate(skills):
            # The logs say the opposite of what the policies do.
            write_policy(save(results / group / f"s{i}", run_files(-skill, seed=i)) / "Toy.onnx", TOY, skill)
    build = write_build(tmp_path / "build", TOY)
    hubruns.evaluate(results, build=build, episodes=10, out=out)
    with out.open(newline="") as stream:
        rows = list(csv.DictReader(stream))
    good, poor = (
        [statistics.mean(float(r["reward"]) for r in rows if r["name"] == f"{group}/s{i}") for i in range(3)]
        for group in SKILLS
    )
    # Results follow the hash, and not the name.
    (results / "good/s0").rename(results / "good/renamed")
    for sources in (results, hubruns.load(results)):
        toy = compared(sources, evaluations=out)
        (test,) = toy.differences
        assert [run.value for run in toy.runs] == pytest.approx(good + poor)
        assert (test.group, test.verdict) == ("poor", "worse")
        assert test.p == pytest.approx(stats.ttest_ind(good, poor, equal_var=False).pvalue)

    shutil.copy(results / "poor/s0/Toy.onnx", save(results / "poor/twin", run_files(7, seed=7)))
    write_policy(save(results / "good/unplayed", run_files(8, seed=8)) / "Toy.onnx", TOY, 0.5)
    write_policy(save(results / "good/apart", run_files(9, seed=9)) / "Toy.onnx", TOY, 0.6)
    hubruns.evaluate(results / "good/apart", build=build, episodes=10, out=out, deterministic=True)
    save(results / "good/unexported", run_files(6, seed=6))
    toy = compared(results, evaluations=out)
    found = reasons(toy)
    assert found.pop("poor/twin") == ("same policy as poor/s0", False)
    assert {name: lost for name, (_, lost) in found.items()} == dict.fromkeys(
        ["good/apart", "good/unexported", "good/unplayed"], True
    )
    assert [group.mean for group in toy.groups] == pytest.approx(
        [statistics.mean(good), statistics.mean(poor)]
    )
    assert toy.differences[0].verdict == "unclear"
    assert '3 of 6 in "good"' in cli("compare", results, "--evaluations", out).said


@pytest.mark.play
def test_the_demos_policies_get_their_leagues_ratings_and_no_test_against_themselves(cli, tmp_path):
    games, episodes, policies = tmp_path / "games.csv", tmp_path / "episodes.csv", tmp_path / "policies"
    shutil.copytree(DEMO, policies)
    hubruns.match(policies, build=GAME, games=4, out=games)
    (board,) = hubruns.leaderboard(policies, matches=games).boards
    toy = compared(policies, matches=games)
    assert {run.name: run.value for run in toy.runs} == {row.name: row.value for row in board.rows}

    hubruns.evaluate(policies, build=GAME, episodes=2, out=episodes)
    assert "Each policy played both teams" in cli("compare", policies, "--evaluations", episodes).said

    (policies / "champion.onnx").write_bytes(b"broken")
    hubruns.match(policies, build=GAME, games=4, out=games)
    assert [(run.name, run.value) for run in compared(policies, matches=games).runs if run.lost] == [
        ("champion.onnx", None)
    ]


def league(folder, between):
    """Two groups of four equals. `between` has the first group's results against the other."""
    lines = [f"{g}{i},{g}{j},{r}" for g in "ab" for i in range(4) for j in range(i) for r in (0, 1) * 20]
    lines += [f"a{i % 4},b{i // 4 % 4},{result}" for i, result in enumerate(between)]
    for seed, name in enumerate(f"{group}{i}" for group in "ab" for i in range(4)):
        save(folder / "runs" / name, run_files(seed, seed=seed))
    (folder / "games.csv").write_text("\n".join(["a,b,result", *lines]))
    return compared(
        folder / "runs",
        matches=folder / "games.csv",
        player_columns=["a", "b"],
        result_columns="result",
        group=["A=a*", "B=b*"],
    )


def test_groups_that_met_often_are_told_apart_by_their_ratings(tmp_path):
    (test,) = league(tmp_path, [1] * 240 + [0] * 80).differences
    # Three wins in four are 400 * log10(3) points.
    assert (test.verdict, test.difference) == ("worse", pytest.approx(-191, abs=3))


def test_two_games_between_groups_are_no_verdict_however_alike_their_runs_are(tmp_path):
    toy = league(tmp_path, [1, 1])
    ratings = [run.value for run in toy.runs]
    assert stats.ttest_ind(ratings[:4], ratings[4:]).pvalue < 0.001
    assert toy.differences[0].verdict == "unclear" and toy.differences[0].high > 0
    assert all(group.low < 1200 < group.high for group in toy.groups)


@pytest.mark.parametrize("pairing", ["A ladder by name", "Two leagues, 6 games between"])
def test_a_sweep_allows_for_errors_that_the_ratings_share(tmp_path, pairing):
    # The runs' spread alone gives verdicts in a quarter to a third of these leagues.
    verdicts, held = rated_sweeps.verdict_rates(tmp_path, rated_sweeps.PAIRINGS[pairing], 25, seed=7)
    assert verdicts <= 0.08 and held >= 0.92


def test_a_round_robin_leaves_a_sweeps_effect_its_plain_interval(tmp_path):
    toy = rated_sweeps.compared(tmp_path, rated_sweeps.round_robin, random.Random(0), gain=300)
    by_name = {run.name: run.value for run in toy.runs}
    cells = np.reshape([by_name[f"r{i}"] for i in range(18)], (2, 3, 3))
    left = cells - cells.mean((1, 2), keepdims=True) - cells.mean((0, 2), keepdims=True) + cells.mean()
    margin = stats.t.isf(0.05 / 2 / 2, 14) * np.sqrt(np.sum(left**2) / 14 * 2 / 9)
    effect = toy.effects[0]
    assert (effect.verdict, effect.gain) == ("matters", pytest.approx(cells[1].mean() - cells[0].mean()))
    assert margin <= effect.high - effect.gain < 1.3 * margin


def test_groups_that_never_met_are_not_compared(tmp_path):
    toy = league(tmp_path, [])
    assert not toy.differences and sorted(group.lost for group in toy.groups) == [0, 4]
