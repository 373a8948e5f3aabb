"""Only a training's own files are its checkpoints, and only they get its score on a card."""

import time

import pytest

import hubruns
from examples.standin import Walk, write_build, write_policy
from tests.live.test_forced import Saving, forced
from tests.logs import run_files, save
from tests.publish.test_checkpoint import episode_file, first_score, folder  # noqa: F401
from tests.publish.test_earlier_policy import files

REPO = "student/toy"


@pytest.fixture
def retrained(tmp_path):
    """A finished training of 8,000 steps and reward 5, over one that left Toy-3050 and Toy-20000."""
    trainer = forced(tmp_path / "run").train(8, reward=5, seconds=1).exit()
    return save(trainer.folder, {"Toy/Toy-3050.onnx": b"3050", "Toy/Toy-25000.pt": b"25000"})


def test_leftovers_are_named_and_neither_sent_nor_chosen(hub, cli, retrained):
    named = "leftovers of an earlier training: Toy-3050.onnx and Toy-20000.onnx"
    assert named in cli("show", retrained, "--details").said
    assert named in cli("push", retrained, REPO, "--checkpoint", 20000, token="student", code=2).said
    said = cli("push", retrained, REPO, token="student").said
    assert all(name in said for name in ("Toy-3050.onnx", "Toy-20000.pt", "Toy-25000.pt"))
    assert {name for name in hub.repos[REPO].files if "Toy-" in name} == {
        "Toy/Toy-8000.onnx",
        "Toy/Toy-8000.pt",
    }


@pytest.mark.play
def test_a_better_leftover_is_not_played(hub, cli, retrained, tmp_path):
    game = Walk(behavior="Toy", lengths=(8,))
    for name, skill in (("Toy/Toy-20000", 0.9), ("Toy/Toy-8000", 0.3), ("Toy", 0.3)):
        write_policy(retrained / f"{name}.onnx", game, skill=skill)
    playing = ("--build", write_build(tmp_path / "build", game), "--episodes", 16, "--deterministic")
    played = cli("evaluate", retrained, "--checkpoints", *playing)
    assert "Toy-20000.onnx" in played.stderr and "20000" not in played.stdout
    cli("push", retrained, REPO, "--checkpoint", "best", *playing, token="student")
    assert first_score(hub.repos[REPO]) == ("test", "0.00 +/- 0.00")  # The leftover would earn 8.


@pytest.mark.parametrize(
    ("policy", "why"),
    [
        (b"20000", "no checkpoint of this training"),
        (b"3050", "no checkpoint of this"),
        (b"?", "is none that"),
    ],
)
def test_a_policy_of_another_training_gets_no_training_score(hub, cli, retrained, policy, why):
    assert why in cli("push", save(retrained, {"Toy.onnx": policy}), REPO, token="student").said
    card = hub.repos[REPO].files["README.md"].decode()
    assert why in card and "mean_reward" not in card and "5.00 +/-" not in card
    assert "already up to date" in cli("card", REPO, "--push", token="student").said


def test_a_board_does_not_score_a_leftover_from_beyond_the_training(board, retrained):
    ranked = board(save(retrained, {"Toy.onnx": b"20000"}))
    assert not ranked.rows and "step 20,000" in ranked.unranked["run"]["reason"]


def test_a_resume_that_only_exports_keeps_the_killed_launchs_checkpoints(tmp_path):
    trainer = Saving(tmp_path).launch(at=time.time() - 9000)
    for _ in range(2):
        trainer.train(5, seconds=1).save_periodically()
    trainer.launch(at=time.time() - 8000).steps += 20
    trainer.exit()
    (run,) = hubruns.load(tmp_path)
    assert [each.steps for each in run.behaviors[0].checkpoints] == [4990, 9990, 10020] and not run.discarded


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({**run_files(), "Toy.onnx": b"other"}, files(40000)),
        ({"Toy.onnx": b"other"}, files(40000)),
        ({"runs/a/Toy.onnx": b"other"}, files(40000)),
        ({**files(40000), "Toy.onnx": b"other"}, files(40000)),
        (files(40000), run_files()),
    ],
)
def test_a_card_does_not_go_on_a_repo_with_another_policy(hub, cli, tmp_path, theirs, ours):
    repo = hub.add(REPO, theirs)
    said = cli("card", save(tmp_path / "run", ours), "--push", "--repo", REPO, token="student", code=1).said
    assert "this card is not of it" in said and "README.md" not in repo.files


def test_an_earlier_revisions_card_goes_only_on_the_same_policy(hub, cli, tmp_path):
    first = f"{REPO}@{hub.add(REPO, files(40000)).head.sha}"
    cli("card", first, "--push", "--repo", REPO, token="student")
    cli("push", save(tmp_path / "run", {**run_files(), "Toy.onnx": b"new"}), REPO, token="student")
    assert "another training" in cli("card", first, "--push", "--repo", REPO, token="student", code=1).said


def test_selection_episodes_are_refused_with_the_cause(hub, cli, folder, tmp_path):  # noqa: F811
    episodes = episode_file(tmp_path / "e.csv", (20000, "selection", 8), (40000, "policy", 5))
    cli("push", folder, REPO, "--checkpoint", 20000, token="student")
    for command in (("push", folder, REPO), ("card", REPO)):
        said = cli(*command, "--evaluations", episodes, token="student", code=1).said
        assert "only served to compare checkpoints" in said and "--build PATH" in said
