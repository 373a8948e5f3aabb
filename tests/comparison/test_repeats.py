"""Trainings that were repeated with one seed, and trainings that were resumed with other settings."""

from dataclasses import replace

import pytest

import hubruns
from hubruns.core.run import SettingChange
from tests.sweeps import save_run, save_seeds, windows

RISING = [1, 2, 3, 4, 5, 6, 7, 9, 9, 9]
BETA = "hyperparameters.beta"


def compared(*sources, **options):
    (behavior,) = hubruns.compare(*sources, **options).behaviors
    return behavior


def seeded(seed, **others):
    return {"env_settings": {"seed": seed, **others}}


def groups(behavior):
    return {group.name: group.runs for group in behavior.groups}


@pytest.mark.parametrize("seed", [4, -1])
@pytest.mark.parametrize(
    "options",
    [{}, {"at_step": 4000}, {"at_time": 50}, {"stat": "whole"}, {"stat": "steps-to-target", "target": 8}],
)
def test_a_repeated_training_counts_once_as_its_longest_run(tmp_path, seed, options):
    save_run(tmp_path / "crashed", RISING[:4], top=seeded(seed), beta=1)
    save_run(tmp_path / "first", RISING, top=seeded(4), beta=1)
    save_run(tmp_path / "second", RISING, top=seeded(seed, timeout_wait=9), speed=120, beta=1)
    save_seeds(tmp_path, "b", [1, 2, 3], beta=2)
    toy = compared(tmp_path, **options)
    assert groups(toy) == {"beta=1": ("first",), "beta=2": ("b0", "b1", "b2")}
    assert {run.left_out for run in toy.runs} == {None, "same curves as first, as when a seed is repeated"}
    assert not toy.differences and not any(run.lost for run in toy.runs)


@pytest.mark.parametrize(
    ("curve", "seeds"), [(RISING, (1, 2, 3)), ([0] * 10, (-1, -1, -1)), ([1, 2], (-1, -1, -1))]
)
def test_other_seeds_and_curves_that_could_agree_by_chance_all_count(tmp_path, curve, seeds):
    for i, seed in enumerate(seeds):
        save_run(tmp_path / f"a{i}", curve, top=seeded(seed))
    assert len(compared(tmp_path).counted) == 3


def test_equal_rewards_with_other_losses_are_other_trainings(tmp_path):
    for i in range(3):
        curves = {"Environment/Cumulative Reward": windows(RISING), "Losses/Value Loss": windows([i] * 10)}
        save_run(tmp_path / f"a{i}", curves, top=seeded(-1))
    assert len(compared(tmp_path).counted) == 3


def test_a_run_is_lost_though_a_fork_went_on_under_other_settings(tmp_path):
    save_run(tmp_path / "stopped", RISING[:5], top=seeded(4), beta=1)
    save_run(tmp_path / "fork", RISING, top=seeded(4), beta=2)
    save_run(tmp_path / "other-fork", [*RISING[:5], 0, 0, 0, 0, 0], top=seeded(4), beta=3)
    found = {run.name: (run.value, run.lost) for run in compared(tmp_path).counted}
    assert found == {"stopped": (4, True), "fork": (9, False), "other-fork": (0, False)}


def test_a_shared_seed_is_warned_of_in_each_group_whatever_the_bookkeeping(tmp_path):
    for beta in (1, 2):
        for i in range(3):
            save_run(tmp_path / f"{beta}-{i}", [beta + i / 8] * 10, top=seeded(4, timeout_wait=i), beta=beta)
    assert 'Runs of "beta=1" and "beta=2" share a seed' in compared(tmp_path).warnings[0]


def with_resumed_run(folder, schedule="constant"):
    """Load two groups, and a run that went from beta 1 to beta 2, and to more steps, at step 12,100."""
    for beta in (1, 2):
        save_seeds(folder, f"{beta}-", [1, 2, 3], beta=beta, beta_schedule=schedule, max_steps=10_000)
    save_run(folder / "mixed", [5] * 20, beta=2, beta_schedule=schedule, max_steps=10_000)
    *others, mixed = hubruns.load(folder)
    changes = (SettingChange(12_100, BETA, 1, 2), SettingChange(12_100, "max_steps", 5000, 10_000))
    return [*others, replace(mixed, behaviors=(replace(mixed.behaviors[0], setting_changes=changes),))]


@pytest.mark.parametrize("end", [{}, {"at_step": 4000}, {"at_step": 12_500}, {"at_time": 50}])
def test_a_resumed_run_has_the_settings_in_force_when_it_is_scored(tmp_path, end):
    runs = with_resumed_run(tmp_path)
    in_first = [run.name for run in compared(runs, **end).runs if run.group == "beta=1"]
    assert in_first == ["1-0", "1-1", "1-2", "mixed"]
    notices = []
    assert compared(runs, where="beta=1", notice=notices.append, **end).runs[-1].name == "mixed"
    assert not notices
    assert compared(runs, where="beta=2", **end).runs[-1].name == "2-2"


def test_after_the_change_it_has_the_new_settings_and_where_says_so(tmp_path):
    runs, notices = with_resumed_run(tmp_path), []
    assert "mixed" in groups(compared(runs, at_step=15_000))["beta=2"]
    compared(runs, at_step=15_000, where="beta=1", notice=notices.append)
    assert notices == ["--where leaves out mixed, resumed with another beta before being scored."]


def test_an_earlier_max_steps_sets_a_run_apart_under_a_schedule(tmp_path):
    assert groups(compared(with_resumed_run(tmp_path, "linear")))["beta=1, max_steps=5000"] == ("mixed",)
