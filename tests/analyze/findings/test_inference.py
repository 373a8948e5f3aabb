"""A launch with `--inference` adds steps, but no training, and exits without saving a model."""

import json

import pytest

import hubruns
from tests.live.trainer import Trainer
from tests.logs import REWARD, scalar_event


def watched(folder, until, killed_at=None):
    """Train to step 30,000 of 100,000 and stop, perhaps train on and be killed, then watch the policy."""
    trainer = Trainer(folder).launch(at=1.7e9).train(30, seconds=1).exit()
    if killed_at:
        trainer.launch(at=trainer.clock + 60).train((killed_at - 30_000) // 1000, seconds=1)
    trainer.launch(at=trainer.clock + 60)
    trainer.write([scalar_event(s, 9.6, trainer.clock + 1, REWARD) for s in range(31_000, until + 1, 1000)])
    command = "/bin/mlagents-learn toy.yaml --resume --inference"
    metadata = {"end_time_seconds": str(int(trainer.clock + 2)), "command_line_arguments": command}
    (folder / "run_logs/timers.json").write_text(
        json.dumps({"name": "root", "total": 2, "metadata": metadata})
    )
    return folder


def findings(folder):
    return {each.code: each for each in hubruns.load(folder)[0].findings}


@pytest.mark.parametrize(("until", "advice"), [(50_000, "go on with --resume"), (120_000, "Raise max_steps")])
def test_it_is_neither_a_kill_nor_the_end_of_training(tmp_path, board, until, advice):
    folder = watched(tmp_path / "a", until)
    found = findings(folder)
    assert hubruns.load(folder)[0].state == "stopped" and "inference-launch" in found
    assert "stale-status" not in {*found, *board(folder).rows["a"]["flags"]}
    assert "stopped at 30k of the 100k" in found["stopped-early"].message
    assert advice in found["stopped-early"].advice


def test_a_kill_before_it_is_still_told(tmp_path):
    message = findings(watched(tmp_path / "a", 50_000, killed_at=40_000))["stale-status"].message
    assert "ends at step 30,000, but its curves reach step 50,000: a launch was killed" in message


def test_an_export_that_ctrl_c_cut_short_loses_nothing(tmp_path):
    folder = watched(tmp_path / "a", 50_000)
    (folder / "Toy/Toy-50010.pt").write_bytes(b"weights")
    assert "export-failed" not in findings(folder)
    (folder / "Toy.onnx").unlink()
    assert "export-failed" in findings(folder)
