"""Verdicts after runs were moved, copied or left unplayed, and the words that go with doubtful verdicts."""

import shutil

import pytest

import hubruns
from tests.logs import ROOT
from tests.sweeps import save_run, save_seeds, windows

SWEEP = ROOT / "examples/sweep"


def compared(*sources, **options):
    (behavior,) = hubruns.compare(*sources, **options).behaviors
    return behavior


def verdicts_on(key, behavior):
    tests = [test.verdict for test in behavior.differences if key in " ".join(test.settings)]
    return {*tests, *(effect.verdict for effect in behavior.effects if key in effect.setting)}


@pytest.mark.parametrize("is_sweep", [False, True])
@pytest.mark.parametrize("fate", ["moved", "no configuration", "in no group"])
def test_lost_runs_count_against_the_groups_that_they_could_belong_to(tmp_path, fate, is_sweep):
    for n in range(1 + is_sweep):
        save_seeds(tmp_path, f"high{n}", [8.3, 8.4, 8.2], beta=1, n=n)
        save_seeds(tmp_path, f"low{n}", [6.9, 7.1, 7.0], beta=0, n=n)
    groups = [f"{name}{n}={name}{n}*" for name in ("high", "low") for n in range(1 + is_sweep)]
    options = {"group": groups, "group_by": ["beta", "n"][: 1 + is_sweep]} if fate == "in no group" else {}
    assert verdicts_on("beta", compared(tmp_path, **options)) & {"worse", "matters"}
    for i in range(3):
        run = save_run(tmp_path / ("failed" if fate == "moved" else "") / f"x{i}", [0] * 5, beta=1, n=0)
        if fate == "no configuration":
            (run / "configuration.yaml").unlink()
    found = compared(tmp_path, **options)
    assert all(effect.verdict == "unclear" for effect in found.effects if "beta" in effect.setting)
    hit = next(run.group for run in found.runs if run.name == "high00")
    assert hit not in {test.winner for test in found.differences if "folder" not in test.settings}
    assert any("x2 ended early and could belong" in warning for warning in found.warnings)


def test_a_lost_run_of_other_settings_costs_no_verdict(tmp_path):
    save_seeds(tmp_path, "high", [8.3, 8.4, 8.2], beta=1)
    save_seeds(tmp_path, "low", [6.9, 7.1, 7.0], beta=0)
    save_run(tmp_path / "other", [0] * 5, beta=2)
    found = compared(tmp_path)
    assert (verdicts_on("beta", found), found.warnings) == ({"worse"}, ())


def test_of_copies_the_one_in_the_baseline_or_the_larger_group_counts(tmp_path):
    save_seeds(tmp_path / "rays", "a", [9, 8, 7], beta=1)
    save_seeds(tmp_path / "norays", "b", [4, 3, 5], beta=1)
    shutil.copytree(tmp_path / "rays/a0", tmp_path / "best/a0")
    assert {g.name: g.mean for g in compared(tmp_path).groups} == {"best": None, "norays": 4, "rays": 8}
    shutil.copytree(tmp_path / "rays", tmp_path / "backup")
    assert [(t.against, t.difference) for t in compared(tmp_path, baseline="rays").differences] == [
        ("rays", -4)
    ]


def test_runs_short_of_the_target_leave_an_effect_unbounded(cli):
    said = cli("compare", SWEEP, "--stat", "steps-to-target", "--target", "9.5").said
    assert "may still change the score: learning_rate and hidden_units." in said
    assert "2.16k" not in said


@pytest.mark.play
def test_unplayed_runs_are_the_reason_and_a_pairs_verdict_is_told_from_the_sweeps(cli, tmp_path):
    runs, out = tmp_path / "runs", tmp_path / "episodes.csv"
    shutil.copytree(SWEEP, runs)
    hubruns.evaluate(*runs.glob("*units16*"), build=ROOT / "examples/penalties.py", out=out)
    shutil.copytree(runs / "lr0.001-units16-seed1", runs / "best/copy")
    shutil.copytree(runs / "lr0.001-units16-seed2", runs / "best/copy2")
    assert {"best/copy", "best/copy2"} == {r.name for r in compared(runs, evaluations=out).runs if r.copy_of}
    assert len(compared(runs, evaluations=out).counted) == 6
    said = cli("compare", SWEEP, "--evaluations", out).said
    assert "how the runs without a result play" in said and "ended early" not in said
    assert "run `hubruns evaluate` again" in said and "0.00 to" not in said
    (rate,) = (e for e in compared(SWEEP, evaluations=out).effects if e.reason == "unplayed")
    assert rate.gain > 2 and (rate.low, rate.high, rate.p) == (None, None, None)
    assert 'By their own runs alone, "learning_rate=0.001, hidden_units=16" is better' in said


@pytest.mark.parametrize("form", ["table", "latex", "csv"])
def test_the_direction_taken_for_a_logged_curve_is_said(cli, form):
    command = ("compare", SWEEP, "--metric", "Value Loss", "--format", form)
    assert "Higher Value Loss is taken for better; --lower-is-better" in cli(*command).said
    assert "taken for better" not in cli(*command, "--lower-is-better").said


def test_a_better_group_whose_runs_collapsed_is_warned_of(tmp_path):
    for i in range(3):
        save_run(tmp_path / f"fast{i}", [v + i / 10 for v in [1, 3, 5, 7] + [9] * 20 + [1] * 10], beta=1)
        save_run(tmp_path / f"slow{i}", [(step + i) / 10 for step in range(34)], beta=0)
    (warning,) = compared(tmp_path, stat="whole").warnings
    assert warning.endswith('collapsed during training in 3 of the 3 runs of "beta=1".')
    assert not compared(tmp_path).warnings


def test_a_target_shows_in_a_sweep_and_says_that_it_decides_nothing(cli):
    said = cli("compare", SWEEP, "--target", "8").said
    assert "Steps to 8" in said and "without --stat steps-to-target" in said


def test_labelled_groups_that_differ_in_one_setting_say_so(cli):
    said = cli("compare", SWEEP, "--group", "slow=lr0.0003-units16*", "--group", "fast=lr0.001-units16*").said
    assert "no other difference than learning_rate" in said and "no one cause" not in said


def test_a_groups_runs_add_up_to_the_total_beside_its_losses(cli, tmp_path):
    save_seeds(tmp_path, "a", [1, 2, 3], beta=1)
    save_run(tmp_path / "dead", {"Policy/Entropy": {1000: 1, 2000: 1}}, beta=1)
    assert "#1-3 (+1 unscored) 1 of 4" in cli("compare", tmp_path).said
    assert "3 (+1 unscored) & 1 of 4" in hubruns.compare(tmp_path).to_latex()


@pytest.mark.play
@pytest.mark.parametrize("baseline", [None, "a_copy.onnx"])
def test_of_equal_policies_the_baseline_or_else_the_one_that_played_counts(tmp_path, baseline):
    policies, games = shutil.copytree(ROOT / "fixtures/demo", tmp_path / "policies"), tmp_path / "games.csv"
    hubruns.match(policies, build=ROOT / "examples/demo.py", games=4, out=games)
    before = {run.name: run.value for run in compared(policies, matches=games).counted}
    shutil.copy(policies / "champion.onnx", policies / "a_copy.onnx")
    before[baseline or "champion.onnx"] = before.pop("champion.onnx")
    after = compared(policies, matches=games, baseline=baseline, group_by="run")
    assert {run.name: run.value for run in after.counted} == pytest.approx(before)


@pytest.mark.parametrize("is_sweep", [False, True])
@pytest.mark.parametrize(("rewards", "stays"), [([0] * 5, False), ([0] * 10, True)])
def test_where_keeps_counting_a_lost_run_whose_value_is_unknown(tmp_path, is_sweep, rewards, stays):
    for n in range(1 + is_sweep):
        save_seeds(tmp_path, f"high{n}", [8.3, 8.4, 8.2], beta=1, n=n, epsilon=1)
        save_seeds(tmp_path, f"low{n}", [6.9, 7.1, 7.0], beta=0, n=n, epsilon=1)
    for i in range(3):
        save_run(tmp_path / f"other{i}", [0] * 5, beta=1, n=0, epsilon=2)
    assert verdicts_on("beta", compared(tmp_path, where="epsilon=1")) & {"worse", "matters"}
    for i in range(3):
        (save_run(tmp_path / f"x{i}", rewards) / "configuration.yaml").unlink()
    found = compared(tmp_path, where="epsilon=1")
    assert bool(verdicts_on("beta", found) & {"worse", "matters"}) == stays
    assert any("x0, x1 and x2 ended early" in warning for warning in found.warnings) != stays
    assert [group.mean for group in found.groups][:: 1 + is_sweep] == pytest.approx([8.3, 7.0])
    assert len(found.runs) == 6 * (1 + is_sweep)


@pytest.mark.parametrize(
    ("options", "flags"), [({}, ("resume-dip",)), ({"at_step": 20_000}, ()), ({"stat": "whole"}, ())]
)
def test_a_resumes_dip_is_flagged_only_where_it_moves_the_compared_score(tmp_path, options, flags):
    save_run(tmp_path / "resumed", [5, 5.1] * 15, windows([0, 5], after=30_000))
    assert compared(tmp_path, **options).runs[0].flags == flags


def test_runs_short_of_the_target_are_not_said_to_have_a_score_or_a_bound(cli, tmp_path):
    save_seeds(tmp_path, "a", [9.1, 9.2, 9.3], beta=1)
    save_run(tmp_path / "crashed", [1] * 4, beta=1)
    save_seeds(tmp_path, "b", [1, 2, 3], beta=2)
    for form in ("table", "latex"):
        said = cli("compare", tmp_path, "--stat", "steps-to-target", "--target", "9", "--format", form).said
        assert "counts as not reaching the target" in said and "last score" not in said
        assert "both 2 and 1 have runs that did not reach the target" in said and "may be" not in said


def test_the_run_id_tells_an_original_from_its_copy(cli, tmp_path):
    for name in ("backup", "lr0.001-units16-seed1"):
        shutil.copytree(SWEEP / "lr0.001-units16-seed1", tmp_path / name)
    assert [run.name for run in compared(tmp_path).counted] == ["lr0.001-units16-seed1"]
    (tmp_path / "lr0.001-units16-seed1").rename(tmp_path / "other")
    said = cli("compare", tmp_path).said
    assert "backup and other have the same logs, and are taken as one run" in said
    assert "Not counted" not in said
