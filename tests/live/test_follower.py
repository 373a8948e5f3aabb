"""The follower equals a fresh `load`, reads each byte once, and tells a trainer's state."""

import dataclasses
import os
import platform
import random
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import hubruns
from hubruns.core.run import Run
from hubruns.live import follower as module
from hubruns.live.follower import Follower
from tests.live.trainer import Trainer, sleeper
from tests.logs import FIXTURES, REWARD, files_of, save


def content(run):
    """Every field of a run, without the age that the finding `running` states."""
    fields = {each.name: getattr(run, each.name) for each in dataclasses.fields(Run)}
    return fields | {"findings": [each.code if each.code == "running" else each for each in run.findings]}


def loaded(folder):
    return hubruns.load(folder, processes=1)[0]


def set_clock(monkeypatch, clock, seconds):
    monkeypatch.setattr(time, clock, lambda: seconds)


def alarms(run):
    return [each.code for each in run.findings if each.severity != "note"]


@pytest.fixture
def process():
    with sleeper() as started:
        yield started
        started.kill()


@pytest.mark.parametrize("seed", range(8))
def test_the_run_equals_a_fresh_load_wherever_its_files_are_cut(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    files = files_of(
        FIXTURES / ["toy-resumed", "toy-self-play", "toy-two-behaviors", "toy-curriculum"][seed % 4]
    )
    events = sorted((name for name in files if "tfevents" in name), key=lambda name: Path(name).name)
    if seed >= 4:  # A damaged byte, and two launches in one file.
        data = bytearray(files[events[0]] * 2)
        data[rng.randrange(len(data))] ^= 0xFF
        files[events[0]] = bytes(data)
    follower, earlier = Follower([tmp_path]), []
    for name in [*events, *sorted(files.keys() - events)]:
        size = len(files[name])
        cuts = (
            [0, rng.randrange(40), *rng.sample(range(size), 8)] if name in events else [rng.randrange(size)]
        )
        if name in events:  # It is the moment of the launch, so the run is running.
            set_clock(monkeypatch, "time", int(name.split(".")[3]) + 20.0)
        for cut in [*sorted(cuts), size]:
            save(tmp_path, {name: files[name][:cut]})
            (run,) = follower.poll().runs
            earlier.append((run, content(loaded(tmp_path))))
            assert content(run) == earlier[-1][1], (name, cut)
    assert {"running"} < {run.state for run, _ in earlier}
    assert all(content(run) == then for run, then in earlier)


def test_a_file_that_is_replaced_is_read_from_its_start(tmp_path):
    trainer, follower = Trainer(tmp_path / "a").launch().train(5), Follower([tmp_path])
    follower.poll()
    for windows in (9, 9, 2):
        other = Trainer(tmp_path.with_name(f"{tmp_path.name}-{time.time()}")).launch().train(windows)
        trainer.file.write_bytes(other.file.read_bytes())
        assert content(follower.poll().runs[0]) == content(loaded(tmp_path))


@pytest.mark.skipif(not psutil.LINUX, reason="it counts bytes as Linux does")
def test_only_new_bytes_are_read_and_nothing_is_written(tmp_path):
    trainer, follower = Trainer(tmp_path / "a", max_steps=10**7).launch().train(900), Follower([tmp_path])
    follower.poll()
    assert not follower.poll().changed
    size = trainer.file.stat().st_size
    trainer.train(1)
    before, read = files_of(tmp_path), psutil.Process().io_counters().read_chars
    assert follower.poll().runs[0].behaviors[0].steps == 901_000
    assert (
        psutil.Process().io_counters().read_chars - read
        < trainer.file.stat().st_size - size + 1000
        < size / 50
    )
    assert files_of(tmp_path) == before


def test_a_long_run_shows_each_window_at_once_and_is_judged_soon_after(tmp_path, monkeypatch):
    trainer, follower = Trainer(tmp_path / "a", max_steps=10**7).launch().train(2000), Follower([tmp_path])
    follower.poll()
    trainer.train(1, reward=3)
    (behavior,) = follower.poll().runs[0].behaviors
    assert (behavior.curves[REWARD].values[-1], behavior.score.to_step) == (3, 2_000_000)
    set_clock(monkeypatch, "monotonic", time.monotonic() + 21)
    assert content(follower.poll().runs[0]) == content(loaded(tmp_path))


def test_runs_appear_and_go_in_folders_that_have_long_been_still(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_RECENT_SECONDS", -10)
    follower = Follower([tmp_path / "results"])
    assert follower.poll().runs == ()
    Trainer(tmp_path / "results/a").launch().train(3)
    for folder in (tmp_path / "results", tmp_path / "results/a"):
        os.utime(folder, (1, 1))
    assert follower.poll().changed == {"a"}
    Trainer(tmp_path / "results/a", behavior="Other").launch().train(1)
    assert [each.name for each in follower.poll().runs[0].behaviors] == ["Other", "Toy"]
    (tmp_path / "results/a").rename(tmp_path / "results/b")
    poll = follower.poll()
    assert (poll.changed, poll.removed) == ({"b"}, {"a"})


def test_no_moment_of_a_stop_and_a_resume_raises_an_alarm(tmp_path, process):
    """Every file is cut at several places, and a window's records after each fifth byte."""
    trainer, follower = Trainer(tmp_path, max_steps=40_000), Follower([tmp_path])

    def state():
        run = follower.poll().runs[0]
        assert alarms(run) == alarms(loaded(tmp_path)) == []
        assert all(b.score.episodes and b.steps <= b.settings["max_steps"] for b in run.behaviors if b.score)
        return run.state

    def replay(file, start, data, stride):
        for cut in range(start, len(data), stride):
            save(file.parent, {file.name: data[:cut]})
            assert state() == "running", (file, cut)
        file.write_bytes(data)

    for end in ("stopped", "finished"):
        trainer.launch(process.pid, time.time() - 0.01 if end == "stopped" else None)
        replay(trainer.file, 0, trainer.file.read_bytes(), 30)
        start = trainer.train(29).file.stat().st_size
        replay(trainer.file, start, trainer.train(1).file.read_bytes(), 5)
        trainer.checkpoint(["pt"])
        assert state() == "running"
        trainer.checkpoint().clock = time.time()
        for name, data in trainer.exit_files().items():
            replay(tmp_path / name, 0, data, len(data) // 2)
        assert state() == end
        trainer.max_steps = 60_000
        time.sleep(1 - time.time() % 1)  # No trainer starts within the second of the last exit.


def test_a_resume_has_its_own_settings_and_elo_before_it_learns(tmp_path):
    trainer = Trainer(tmp_path, max_steps=5000).launch(at=time.time() - 100)
    trainer.train(5, seconds=1, more=[("Self-play/ELO", 1210)]).exit(elo=1210)
    trainer.max_steps = 9000
    assert loaded(trainer.launch().folder).behaviors[0].settings["max_steps"] == 9000
    run = loaded(trainer.train(1, more=[("Self-play/ELO", 1250)]).folder)
    assert (run.state, run.behaviors[0].steps, run.behaviors[0].elo, alarms(run)) == (
        "running",
        6000,
        1250,
        [],
    )


def test_a_forced_training_does_not_inherit_the_steps_of_the_old_status_file(tmp_path):
    old = Trainer(tmp_path).launch(at=time.time() - 500).train(100, seconds=1).exit()
    old.file.unlink()
    run = loaded(Trainer(tmp_path).launch().train(3).folder)
    assert (run.state, run.behaviors[0].steps, alarms(run)) == ("running", 3000, [])


def test_a_killed_trainer_has_died_although_it_is_a_zombie(tmp_path, process):
    Trainer(tmp_path).launch(process.pid).train(3)
    follower = Follower([tmp_path])
    assert follower.poll().runs[0].state == "running"
    process.kill()
    while psutil.Process(process.pid).status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.01)
    assert follower.poll().runs[0].state == loaded(tmp_path).state == "died"


@pytest.fixture
def wsl(monkeypatch):
    monkeypatch.setattr(platform, "release", lambda: "5.15.153.1-microsoft-standard-WSL2")


@pytest.mark.parametrize(("system", "state"), [("Darwin", "died"), ("Windows", "running")])
def test_a_kill_shows_at_once_where_no_process_can_be_hidden(tmp_path, process, monkeypatch, system, state):
    monkeypatch.setattr(platform, "system", lambda: system)
    Trainer(tmp_path).launch(process.pid).train(3)
    process.kill(), process.wait()
    assert loaded(tmp_path).state == state


@pytest.mark.skipif(sys.platform != "linux", reason="It compares Linux's namespaces.")
def test_on_linux_a_kill_shows_at_once_outside_containers(tmp_path, process):
    Trainer(tmp_path).launch(process.pid).train(3)
    process.kill(), process.wait()
    # Only outside a container is process 2 the kernel's.
    on_host = psutil.pid_exists(2) and psutil.Process(2).name() == "kthreadd"
    assert loaded(tmp_path).state == ("died" if on_host else "running")


def test_a_trainer_that_was_seen_has_died_as_soon_as_it_is_gone(tmp_path, process, wsl):
    trainer, follower = Trainer(tmp_path).launch(process.pid).train(3), Follower([tmp_path])
    assert follower.poll().runs[0].state == "running"
    trainer.train(1)
    process.kill(), process.wait()
    assert follower.poll().runs[0].state == "died"
    trainer.checkpoint()
    assert follower.poll().runs[0].state == "died"
    # A resume from WSL is not held to what was known of the earlier launch.
    trainer.launch(process.pid, time.time() + 1).train(1, seconds=1)
    assert follower.poll().runs[0].state == "running"


def test_a_living_trainer_may_be_silent_for_long(tmp_path, process, monkeypatch):
    Trainer(tmp_path).launch(process.pid).train(3)
    set_clock(monkeypatch, "time", time.time() + 4000)
    assert loaded(tmp_path).state == "running"


@pytest.mark.parametrize("writer", ["another host", "another program", "a later Python", "no process"])
def test_silence_decides_where_the_process_was_never_seen(tmp_path, monkeypatch, process, wsl, writer):
    with subprocess.Popen(["sleep", "60"]) as other:
        if writer == "no process":  # As in WSL, or in a container that has this machine's name.
            other.kill(), other.wait()
        pid = {"another host": None, "a later Python": process.pid}.get(writer, other.pid)
        now = time.time() - 5
        trainer = Trainer(tmp_path).launch(pid, now - 3).train(3, seconds=1)
        if pid is None:  # Another machine's event file may be all that was copied.
            trainer.checkpoint()
        follower = Follower([tmp_path])
        for later, state in ((5, "running"), (290, "running"), (310, "died")):
            set_clock(monkeypatch, "time", now + later)
            assert follower.poll().runs[0].state == loaded(tmp_path).state == state
        other.kill()


@pytest.mark.parametrize("cause", ["a slow clock", "another Python with its id"])
def test_a_file_that_grows_is_being_written(tmp_path, process, cause):
    trainer, follower = Trainer(tmp_path), Follower([tmp_path])
    trainer.launch(*((None, time.time() - 9000) if cause == "a slow clock" else (process.pid,)))
    trainer.train(3, seconds=0.1).checkpoint()
    follower.poll()
    process.kill(), process.wait()
    assert follower.poll().runs[0].state == "died"
    trainer.train(1, seconds=0.1)
    assert follower.poll().runs[0].state == follower.poll().runs[0].state == "running"
    trainer.exit()
    assert follower.poll().runs[0].state == "stopped"


def test_a_failure_costs_only_its_own_run(tmp_path, monkeypatch):
    for name in ("bad", "good"):
        Trainer(tmp_path / name).launch().train(3)
    real = module.judged
    monkeypatch.setattr(module, "judged", lambda run, now: {"good": real}[run.name](run, now))
    bad, good = Follower([tmp_path]).poll().runs
    assert (alarms(bad), good.behaviors[0].steps) == (["unreadable-file"], 3000)
