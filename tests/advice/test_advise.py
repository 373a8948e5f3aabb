"""Where a run stands, whether it should train longer, and its next configuration."""

import random
import shutil

import pytest
import yaml

import hubruns
from tests.logs import FIXTURES, STATUS, run_files, save, status_file
from tests.sweeps import save_run

CURIOSITY = {"extrinsic": {"gamma": 0.99}, "curiosity": {"strength": 0.02, "gamma": 0.99}}


def student(i, offset=0.0, behavior="Toy", **settings):
    return run_files(offset + random.Random(i).gauss(0, 0.3), behavior, seed=i, settings=settings)


@pytest.fixture
def community(hub):
    """Seven authors near 1 with the usual learning rate, and six near 5 with a higher one."""
    for i in range(13):
        higher = {"hyperparameters": {"learning_rate": 0.001}} if i > 6 else {}
        hub.add(f"author{i}/toy", student(i, 5 if higher else 1, **higher))
    return hub


def test_a_local_run_is_advised_against_the_hub(community, cli, board, tmp_path):
    mine = save(tmp_path / "mine", run_files(3.0, seed=99))
    data = cli("advise", mine, "--format", "json", "--write", tmp_path / "next.yaml").data
    (advice,) = data["advice"]
    (suggestion,) = advice["suggestions"]
    assert (data["schema"], data["complete"], data["unranked"]) == (1, True, [])
    assert [advice[key] for key in ("name", "behavior", "rank", "of", "target", "meets_target")] == [
        "mine",
        "Toy",
        7,
        14,
        None,
        None,
    ]
    assert [suggestion[key] for key in ("setting", "current", "suggested", "authors")] == [
        "hyperparameters.learning_rate",
        0.0003,
        0.001,
        6,
    ]
    noise = [random.Random(i).gauss(0, 0.3) for i in range(13)]
    assert suggestion["gain"] == pytest.approx(4 + sum(noise[7:]) / 6 - sum(noise[:7]) / 7, abs=1e-5)
    assert advice["leaders"]["names"] == list(board("--env", "Toy").rows)[:5]

    text = (tmp_path / "next.yaml").read_text()
    assert yaml.safe_load(text)["behaviors"]["Toy"] == {
        "trainer_type": "ppo",
        "hyperparameters": {"learning_rate": 0.001},
        "max_steps": 10_000,
        "summary_freq": 1000,
    }
    assert "learning_rate: 0.001  # Changed from 0.0003. 6 authors" in text
    said = cli("advise", mine, "--offline").said
    assert "Rank 7 of 14" in said and "learning_rate 0.0003 0.001" in said and "associations" in said


def test_a_hub_run_and_its_local_original_have_their_rank_on_the_board(community, board, tmp_path):
    rank = board("--env", "Toy").rows["author3/toy"]["rank"]
    for source in ("author3/toy", save(tmp_path / "mine", student(3, 1))):
        (advice,) = hubruns.advise(source).advice
        assert (advice.rank, advice.of, advice.authors) == (rank, 13, 12)


def test_the_leaders_of_a_run_in_second_place_are_ahead_of_it(hub, cli, tmp_path):
    for i, reward in enumerate((1, 2, 5)):
        hub.add(f"author{i}/toy", run_files(reward, seed=i))
    said = cli("advise", save(tmp_path / "mine", run_files(4.0, seed=9))).said
    assert "Rank 2 of 4" in said and "(the best other author), so this run is 1.00 behind" in said


def test_the_best_settings_get_no_change(community, cli, tmp_path):
    said = cli("advise", "author12/toy", "--write", tmp_path / "next.yaml").said
    assert "The data supports no change" in said and "Changed" not in (tmp_path / "next.yaml").read_text()


@pytest.mark.parametrize(
    ("theirs", "verdict", "then"),
    [
        ([2] * 10 + [10] * 20, "yes", 2),
        ([6] * 10 + [10] * 20, "partly", 6),
        ([10] * 30, "no", 10),
        ([10] * 10, "no", 10),
    ],
)
def test_whether_longer_training_separates_it_from_the_leaders(tmp_path, theirs, verdict, then):
    for i in range(5):
        save_run(tmp_path / f"others/author{i}", theirs)
    result = hubruns.advise(
        save_run(tmp_path / "mine", [-6, -4, -2, 0] + [2] * 6, max_steps=10_000), against=tmp_path / "others"
    )
    leaders = result.advice[0].leaders
    assert (leaders.gap, leaders.value_then, leaders.longer_training) == (8, then, verdict)
    written = yaml.safe_load(result.configuration())["behaviors"]["Toy"]["max_steps"]
    assert written == (10_000 if verdict == "no" else 30_000) and result.advice[0].suggestions == ()


def test_the_gap_to_the_target_is_given(cli, tmp_path):
    save(tmp_path / "mine", run_files(13.07, "SnowballTarget"))
    save(tmp_path / "other", run_files(12.0, "SnowballTarget", seed=1))
    arguments = ("advise", tmp_path / "mine", "--against", tmp_path)
    (advice,) = cli(*arguments, "--format", "json").data["advice"]
    assert (advice["rank"], advice["of"], advice["target"], advice["meets_target"]) == (1, 2, 15, False)
    said = cli(*arguments).said
    assert "Target 15, and its training score is 1.93 short" in said and "1.07 ahead" in said


def test_the_target_of_one_of_unitys_examples_is_given_with_its_condition(cli, tmp_path):
    save(tmp_path / "mine", run_files(2000.0, "Crawler"))
    said = cli("advise", tmp_path / "mine", "--against", tmp_path).said
    assert "3000 if this is Unity's example unchanged, and its training score is 1000.00 short" in said


@pytest.mark.parametrize("helps", [True, False])
def test_a_section_is_switched_on_or_off_whole(tmp_path, helps):
    signals = {True: CURIOSITY, False: {"extrinsic": {"gamma": 0.99}}}
    for i in range(12):
        curious = i < 6
        save(tmp_path / f"others/a{i}", student(i, 5 * (curious == helps), reward_signals=signals[curious]))
    mine = save(tmp_path / "mine", student(99, reward_signals=signals[not helps]))
    result = hubruns.advise(mine, against=tmp_path / "others")
    assert result.to_pandas()["setting"].tolist() == ["reward_signals.curiosity"]
    assert yaml.safe_load(result.configuration())["behaviors"]["Toy"]["reward_signals"] == signals[helps]
    assert "Changed: " in result.configuration()


def test_what_cannot_be_done_gets_its_fix(hub, cli, tmp_path):
    shutil.copytree(FIXTURES / "toy-complete", tmp_path / "toy")
    save(tmp_path / "bare", {STATUS: status_file()})
    save(tmp_path / "unscored", {STATUS: status_file(checkpoints=[(10, None)])})
    against = ("--against", FIXTURES)
    assert "No run is named" in cli("advise", "--env", "Toy", code=2).stderr
    assert "absent" in cli("advise", tmp_path / "toy", "--against", tmp_path / "absent", code=1).stderr
    assert "cannot be advised" in cli("advise", tmp_path / "unscored", *against, code=1).stderr
    assert "Name one" in cli("advise", tmp_path, *against, "--write", tmp_path / "a.yaml", code=2).stderr
    assert (
        "hold no settings"
        in cli("advise", tmp_path / "bare", *against, "--write", tmp_path / "a.yaml", code=1).stderr
    )
    record = tmp_path / "toy/configuration.yaml"
    assert "record of a run" in cli("advise", tmp_path / "toy", *against, "--write", record, code=1).stderr
    assert record.read_bytes() == (FIXTURES / "toy-complete/configuration.yaml").read_bytes()
    assert not (tmp_path / "a.yaml").exists()


def test_only_its_own_unedited_file_is_replaced(cli, tmp_path):
    save_run(tmp_path / "runs/mine", [5] * 10)
    save_run(tmp_path / "runs/other", [2] * 10, max_steps=777)
    target = tmp_path / "next.yaml"
    options = ("--against", tmp_path / "runs", "--write", target)
    cli("advise", tmp_path / "runs/mine", *options)
    cli("advise", tmp_path / "runs/other", *options)
    own = target.read_text()
    assert yaml.safe_load(own)["behaviors"]["Toy"]["max_steps"] == 777
    for text in ("behaviors: {}\n", own.replace("777", "778"), f"{own}debug: true\n"):
        target.write_text(text)
        assert "did not write it" in cli("advise", tmp_path / "runs/mine", *options, code=1).said
        assert target.read_text() == text


def test_too_few_runs_are_not_given_as_evidence(cli, tmp_path):
    save_run(tmp_path / "runs/mine", [5] * 10)
    save_run(tmp_path / "runs/other", [2] * 10)
    done = cli(
        "advise", tmp_path / "runs/mine", "--against", tmp_path / "runs", "--write", tmp_path / "n.yaml"
    )
    said = " ".join(done.stdout.split())
    assert "No change of settings could be tested." in said and "The data supports" not in said
    assert "so this run is 3.00 ahead" in said and "with the run's settings unchanged" in done.stderr


def test_an_elo_from_another_start_is_given_both_ways(cli, tmp_path):
    files = run_files(1.0, settings={"self_play": {"initial_elo": 400}}, elo=700)
    said = " ".join(cli("advise", save(tmp_path / "mine", files), "--against", tmp_path).stdout.split())
    assert "Training ELO 1500" in said and "This run began at 400 and logged 700." in said


def with_earlier_policy(curve, behavior="Toy"):
    """Make the files of a run of 20,000 steps whose policy is the checkpoint of step 5,000."""
    saved = {f"{behavior}/{behavior}-{steps}.onnx": b"%d" % steps for steps in (5000, 20_000)}
    status = status_file(behavior, [(5000, None), (20_000, None)])
    return {**run_files(curve, behavior), **saved, STATUS: status, f"{behavior}.onnx": b"5000"}


@pytest.mark.parametrize(
    ("end", "theirs", "longer", "sentence"),
    [
        (
            6,
            [2] * 10 + [6] * 10 + [10] * 20,
            "yes",
            "20k steps the leaders stood at 6.00, against this run's 6.00",
        ),
        (6, [2] * 10 + [10] * 30, "no", "20k steps the leaders stood at 10.00, against this run's 6.00"),
        (6, [2] * 10 + [10] * 10, "no", "the leaders trained about as long"),
        (11, [2] * 10 + [10] * 30, None, "went on to 11.00 after 20k steps, which is not clearly behind"),
    ],
)
def test_an_earlier_policy_has_its_step_and_longer_training_goes_by_the_end(
    cli, tmp_path, end, theirs, longer, sentence
):
    save_run(tmp_path / "others/a", theirs)
    mine = save(tmp_path / "mine", with_earlier_policy([2] * 10 + [end] * 10))
    (advice,) = hubruns.advise(mine, against=tmp_path / "others").advice
    assert (advice.value, advice.steps, advice.trained_value, advice.trained_steps) == (2, 5000, end, 20_000)
    assert (advice.leaders.gap, advice.leaders.longer_training) == (8, longer)
    said = cli("advise", mine, "--against", tmp_path / "others").said
    assert "Mean reward 2.00 after 5k steps" in said and "2.00 after 20k" not in said and sentence in said


@pytest.mark.parametrize(
    ("first", "last", "words"), [(20, 5, "which its training score meets"), (5, 20, "is 10.00 short")]
)
def test_the_target_is_judged_by_the_earlier_policy(cli, tmp_path, first, last, words):
    mine = save(tmp_path / "mine", with_earlier_policy([first] * 10 + [last] * 10, "SnowballTarget"))
    assert words in cli("advise", mine, "--against", tmp_path).said


def test_the_owners_other_repos_are_ranked_but_are_not_other_authors(hub, tmp_path):
    for seed, (name, reward) in enumerate({"you/a": 2, "you/best": 9, "ann/toy": 5, "bob/toy": 1}.items()):
        hub.add(name, run_files(reward, seed=seed))
    for source in ("you/a", save(tmp_path / "mine", run_files(2, seed=0))):
        (advice,) = hubruns.advise(source).advice
        assert (advice.rank, advice.of, advice.authors) == (3, 4, 2)
        assert (advice.leaders.names, advice.leaders.value) == (("ann/toy",), 5)
