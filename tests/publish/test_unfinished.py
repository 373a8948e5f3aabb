"""Pushing a run whose trainer has not exited. A card is of the policy that is sent."""

import os
import time

import pytest

import hubruns
from tests.live.test_forced import forced
from tests.live.trainer import Trainer, sleeper

REPO = "student/toy"


@pytest.mark.parametrize(("windows", "fix"), [(3, "Train again"), (5, "checkpoint 4990")])
def test_the_policy_of_a_discarded_training_is_refused(hub, cli, tmp_path, windows, fix):
    trainer = forced(tmp_path / "run").train(windows, reward=5, seconds=1)
    if windows == 5:
        trainer.save_periodically()
    with pytest.raises(hubruns.HubrunsError, match=r"Toy\.onnx is of an earlier training") as refusal:
        hubruns.push(trainer.folder, REPO, dry_run=True)
    assert fix in refusal.value.fix


def test_a_checkpoint_of_the_new_training_goes_without_the_discarded_files(hub, cli, tmp_path):
    folder = forced(tmp_path / "run").train(5, reward=5, seconds=1).save_periodically().folder
    cli("push", folder, REPO, "--checkpoint", "4990", token="student")
    (run,) = hubruns.load(REPO)
    assert run.weights == {"Toy.onnx", "Toy/Toy-4990.onnx", "Toy/Toy-4990.pt", "Toy/checkpoint.pt"}
    assert (run.behaviors[0].score.mean, run.status_file, run.discarded) == (5, None, set())


def test_a_run_is_refused_while_its_trainer_lives_and_no_longer(hub, tmp_path):
    with sleeper() as process:
        try:
            time.sleep(0.05)
            folder = Trainer(tmp_path / "run").launch(process.pid).train(3).checkpoint().folder
            with pytest.raises(hubruns.HubrunsError, match="still being written"):
                hubruns.push(folder, REPO, dry_run=True)
        finally:
            process.kill()
        # Until it is reaped, it can be seen to be dead. One that is merely missing may be in a container.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert "being written" not in " ".join(hubruns.push(folder, REPO, dry_run=True).notes)
