"""A training that `--force` began anew and that never exported: nothing of the discarded one counts."""

import json
import shlex
import subprocess
import sys
import time

import pytest

import hubruns
from hubruns.live import watch
from hubruns.live.events import EventLog
from hubruns.live.follower import Follower
from tests.live.trainer import Trainer
from tests.logs import STATUS, save


class Saving(Trainer):
    def settings(self):
        return {**super().settings(), "checkpoint_interval": 5000}

    def save_periodically(self):
        """Save just before the window that has ended, as the trainer does."""
        self.steps -= 10
        self.checkpoint().steps += 10
        return self


def forced(folder, exited=True):
    """Train to a reward of 9 at step 20,000, and launch again from step 0."""
    old = Saving(folder, 20_000).launch(at=time.time() - 9000).train(20, reward=9, seconds=1)
    (old.exit() if exited else old.checkpoint()).file.unlink()
    return Saving(folder, 20_000).launch(at=time.time() - 8000)


def advice(run):
    return " ".join(each.advice for each in run.findings)


def last_event(folder):
    return EventLog().add(Follower([folder]).poll())[-1]


@pytest.mark.parametrize("exited", [True, False])
@pytest.mark.parametrize("windows", [1, 3])
def test_a_killed_training_has_its_own_score_and_nothing_to_resume(tmp_path, exited, windows):
    forced(tmp_path, exited).train(windows, reward=5, seconds=1)
    (run,), end = hubruns.load(tmp_path), last_event(tmp_path)
    (toy,) = run.behaviors
    assert (run.state, toy.steps, toy.score.mean, toy.checkpoints) == ("died", 1000 * windows, 5, ())
    assert (end.state, end.steps, end.value) == ("died", 1000 * windows, 5)
    assert "--resume" not in advice(run) + end.command and "event files" not in advice(run)


def test_a_training_killed_before_its_first_summary_has_no_score(tmp_path):
    end = last_event(forced(tmp_path).folder)
    assert (end.state, end.value) == ("died", None) and "--resume" not in end.command


def test_its_own_checkpoint_can_be_resumed_and_copied_as_the_policy(tmp_path):
    forced(tmp_path).train(5, reward=5, seconds=1).save_periodically().train(2, reward=5, seconds=1)
    (run,) = hubruns.load(tmp_path)
    assert run.weights == {"Toy/Toy-4990.onnx", "Toy/Toy-4990.pt", "Toy/checkpoint.pt"}
    assert "--resume" in last_event(tmp_path).command
    save(tmp_path, {"Toy.onnx": b"4990"})
    assert hubruns.load(tmp_path)[0].behaviors[0].earlier_policy.checkpoint.steps == 4990


def test_a_checkpoint_that_both_trainings_saved_is_the_new_one(tmp_path):
    old = Saving(tmp_path).launch(at=time.time() - 9000).train(5, seconds=1)
    old.steps = 4990
    old.exit().file.unlink()
    Saving(tmp_path).launch(at=time.time() - 8000).train(5, seconds=1).save_periodically()
    (run,) = hubruns.load(tmp_path)
    assert [(each.steps, each.reward) for each in run.behaviors[0].checkpoints] == [(4990, None)]


def test_a_crash_that_wrote_its_logs_but_saved_nothing_has_no_policy(tmp_path):
    new = forced(tmp_path).train(3, reward=5, seconds=1)
    times = {"start_time_seconds": str(int(new.clock) - 5), "end_time_seconds": str(int(new.clock))}
    timers, status = {"name": "root", "total": 5, "metadata": times}, {"stats_format_version": "0.3.0"}
    files = {"run_logs/timers.json": timers, STATUS: {"metadata": status}}
    save(tmp_path, {name: json.dumps(each).encode() for name, each in files.items()})
    (run,) = hubruns.load(tmp_path)
    assert (run.state, run.weights, run.behaviors[0].score.mean) == ("stopped", set(), 5)
    assert "--resume" not in advice(run) + last_event(tmp_path).command


def test_a_resume_within_the_first_window_discards_nothing(tmp_path):
    trainer = Saving(tmp_path).launch(at=time.time() - 9000)
    trainer.steps, trainer.reward, trainer.clock = 300, 1, trainer.clock + 5
    trainer.exit().steps = 0
    trainer.launch(at=time.time() - 8000).train(3, seconds=1)
    (run,) = hubruns.load(tmp_path)
    assert not run.discarded and [each.steps for each in run.behaviors[0].checkpoints] == [300]


def test_a_killed_trainer_is_resumed_as_it_was_started_and_its_workers_are_not_awaited(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(watch, "QUIET_SECONDS", 0.05)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mlagents-learn").write_text("input()")
    arguments = ["toy.yaml", "--env", "my game.py", "--run-id", "a"]
    command = [sys.executable, "mlagents-learn", *arguments, "--force"]
    options = {"stdin": subprocess.PIPE, "cwd": tmp_path}
    with subprocess.Popen(command, **options) as main, subprocess.Popen(command, **options) as worker:
        time.sleep(0.1)
        Trainer(tmp_path / "results/a").launch(main.pid).train(3).checkpoint()
        log, events, deadline = EventLog(), [], time.monotonic() + 20
        for poll in watch.polls([tmp_path / "results/a"], until_done=True):
            events += log.add(poll)
            main.kill()
            assert time.monotonic() < deadline
        assert worker.poll() is None
        worker.kill()
    assert events[-1].state == "died"
    assert shlex.split(events[-1].command) == ["mlagents-learn", *arguments, "--resume"]
