"""The events of `watch`, its lines and its table, and when it ends."""

import io
import itertools
import json
import re
import shlex
import subprocess
import sys
import time

import pytest
from rich.cells import cell_len
from rich.console import Console
from rich.live import Live

import hubruns
from hubruns.live import watch as module
from hubruns.live.events import EventLog, lines
from hubruns.live.follower import Follower
from hubruns.live.table import LiveTable
from tests.live.trainer import Trainer, sleeper
from tests.logs import ROOT, STATUS, save


@pytest.fixture(autouse=True)
def quickly(monkeypatch, tmp_path):
    monkeypatch.setattr(module, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(module, "QUIET_SECONDS", 0.05)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def look(tmp_path):
    """Give the events since the last call."""
    follower, log = Follower([tmp_path / "results"]), EventLog()

    def events():
        return log.add(follower.poll())

    events.log = log
    return events


def old_run(folder, windows=100):
    return Trainer(folder).launch(at=time.time() - 9000).train(windows, seconds=1).exit()


def drawn(log, width, height=24):
    console = Console(file=io.StringIO(), width=width, height=height)
    live = Live(console=console, auto_refresh=False)
    LiveTable(live, log, "Waiting").refresh([], True)
    with console.capture() as capture:
        console.print(live.renderable)
    return capture.get().splitlines()


def test_a_training_is_told_from_its_start_to_its_end(tmp_path, look):
    assert look() == []
    trainer = Trainer(tmp_path / "results/a b", max_steps=12_000).launch(at=time.time() - 20)
    assert list(lines(look())) == ["a b: running, before its first summary"]
    trainer.train(2, reward=1.5, seconds=10, more=[("Environment/Lesson Number/wall", 2)])
    assert list(lines(look())) == [
        "a b: step 2,000 of 12k, reward 1.50, entropy 0.75, wall lesson 2, 1 min 40 s left"
    ]
    assert look() == []
    trainer.train(2, reward=4).exit()
    end = look()[-1]
    assert (end.event, end.state, end.steps) == ("ended", "stopped", 4000)
    assert end.value == hubruns.load(trainer.folder)[0].behaviors[0].score.mean
    assert look() == []


def test_each_end_has_its_next_command(tmp_path, look):
    old_run(tmp_path / "results/done")
    old_run(tmp_path / "results/stopped", windows=30)
    for name in ("killed", "fell"):
        trainer = Trainer(tmp_path / "results" / name).launch(at=time.time() - 9000).train(60, seconds=1)
        trainer.train(30, reward=0 if name == "fell" else None, seconds=1).checkpoint()
    assert {each.name: (each.state, each.command) for each in look() if each.event == "ended"} == {
        "done": ("finished", "hubruns push results/done USER/REPO"),
        "stopped": ("stopped", "mlagents-learn toy.yaml --run-id=stopped --resume"),
        "killed": ("died", "mlagents-learn CONFIG --run-id=killed --resume"),
        "fell": ("died", "hubruns advise results/fell"),
    }


def test_a_finding_is_told_once_and_stays_in_the_table_for_a_while(tmp_path, look):
    trainer, told, shown, found = Trainer(tmp_path / "results/a", max_steps=10**6).launch(), [], "", ""
    trainer.train(60)
    for reward in [*[0] * 20, *[None] * 60, *[0] * 40]:
        trainer.train(1, reward=reward)
        events = look()
        told += [each.code for each in events if each.event == "finding"]
        shown += "01"["collapsed" in look.log.warnings(events[0])]
        found += "01"[any(each.code == "collapsed" for each in events[0].run.findings)]
    assert re.search("10{20,}1", found) and told.count("collapsed") == 1
    assert re.fullmatch("0*1{10,}0{10,}1+", shown)


def test_a_forced_training_is_told_its_findings_anew(tmp_path, look):
    for _ in range(2):
        trainer = Trainer(tmp_path / "results/a").launch().train(60).train(30, reward=0)
        assert "collapsed" in [each.code for each in look()]
        trainer.file.unlink()


def test_python_yields_the_events_and_ends(tmp_path):
    trainer, seen = Trainer(tmp_path / "results/a", max_steps=3000).launch().train(1), []
    for event in hubruns.watch(until_done=True):
        if event.event != "finding":
            seen.append((event.event, event.name, event.behavior, event.steps, event.max_steps, event.state))
        if event.event == "progress":
            trainer.train(1) if trainer.steps < 3000 else trainer.exit()
    assert seen == [
        *(("progress", "a", "Toy", steps, 3000, "running") for steps in (1000, 2000, 3000)),
        ("ended", "a", "Toy", 3000, 3000, "finished"),
    ]


def goes_on(polls, seconds=0.3):
    start = time.monotonic()
    return any(time.monotonic() - start > seconds for _ in polls)


def test_until_done_waits_for_a_folder_without_a_run(tmp_path):
    old_run(tmp_path / "results/old")
    polls = module.polls([tmp_path / "results/old", tmp_path / "results/new"], until_done=True)
    assert goes_on(polls)
    old_run(tmp_path / "results/new")
    assert not goes_on(polls, 20)


def test_until_done_waits_for_a_trainer_that_is_starting_up_for_its_folder(tmp_path):
    old_run(tmp_path / "results/old")
    old_run(tmp_path / "out/old")
    (tmp_path / "mlagents-learn").write_text("print(flush=True); input()")
    command = [
        sys.executable,
        "mlagents-learn",
        "toy.yaml",
        "--run-id",
        "old",
        "--resume",
        "--results-dir=out",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as trainer:
        trainer.stdout.readline()
        polls = module.polls([tmp_path / "out"], until_done=True)
        assert goes_on(polls)
        assert not goes_on(module.polls([tmp_path / "results"], until_done=True), 20)
        trainer.communicate(b"\n")
    assert not goes_on(polls, 20)


def test_until_done_waits_through_the_gap_between_two_launches(tmp_path, monkeypatch):
    folder = old_run(tmp_path / "results/old").folder
    seen = itertools.cycle([[(folder, 0)], [], [], [(folder, 0)], []])
    monkeypatch.setattr(module, "folders_in_training", lambda: next(seen))
    monkeypatch.setattr(module, "QUIET_SECONDS", 0.3)
    assert goes_on(module.polls([folder], until_done=True), 1)


def test_the_command_flushes_json_as_it_goes_and_ends_when_its_reader_leaves(tmp_path):
    command = [sys.executable, "-m", "hubruns", "watch", tmp_path / "results", "--format", "json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with sleeper() as process, subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as watch:
        try:
            assert watch.stderr.readline().startswith("Waiting for a run in ")
            trainer = Trainer(tmp_path / "a").launch(process.pid).train(2, reward=float("nan"))
            (tmp_path / "results").mkdir()
            trainer.folder.rename(tmp_path / "results/a")
            expected = {"event": "progress", "name": "a", "behavior": "Toy", "steps": 2000, "value": None}
            assert expected.items() <= json.loads(watch.stdout.readline()).items()
            process.kill()
            assert next(e for e in map(json.loads, watch.stdout) if e["event"] == "ended")["state"] == "died"
            watch.stdout.close()
            Trainer(tmp_path / "results/b").launch().train(1)
            assert (watch.wait(30), watch.stderr.read()) == (0, "")
        finally:
            process.kill(), watch.kill()


def test_many_runs_that_had_ended_get_a_line_each(tmp_path, cli):
    for name in "abcd":
        old_run(tmp_path / "results" / name, windows=30)
    printed = cli("watch", "--until-done").stdout.splitlines()
    assert [line.partition(", final reward 9.")[0] for line in printed] == [
        f"{name}: stopped at step 30,000 of 100k" for name in "abcd"
    ]


def test_what_cannot_be_watched_is_refused(tmp_path):
    with pytest.raises(hubruns.UsageError, match="not a folder"):
        hubruns.watch("https://huggingface.co/a/b")
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(hubruns.HubrunsError, match="not an ML-Agents log"):
        next(hubruns.watch("notes.txt"))


@pytest.mark.parametrize("width", [80, 120])
def test_the_table_shows_running_runs_first_and_counts_those_without_room(tmp_path, look, width):
    for seed in range(30):
        old_run(tmp_path / f"results/a-long-name-of-an-experiment-with-seed-{seed}", windows=5)
    trainer = Trainer(tmp_path / "results/z").launch(at=time.time() - 400).train(39, seconds=10)
    trainer.train(1, reward=9.75, seconds=10, more=[("Environment/Lesson Number/wall", 2)])
    look()
    header, first, second, *_, last = rows = drawn(look.log, width)
    assert header.split() == ["Run", "State", "Steps", "Reward", "Curve", "Entropy", "Lesson", "Trend"]
    assert re.match(r"z +10 min left +40k/100k +9.75 +▁[▁-█]+[▇█] +0.75 +2 ", first)
    assert re.match(r"a-lon\S*d-29 +stopped +5k/100k ", second)
    assert (len(rows), last) == (18, "and 15 more: 15 stopped") and max(map(cell_len, rows)) <= width


@pytest.mark.parametrize("width", [30, 80])
def test_names_stay_text(tmp_path, look, width):
    for name in ("[red]x[_]:smile:", "a\x1b[2Jb\nc", "訓練" * 30, "$(x)"):
        old_run(tmp_path / "results" / name)
    events, rows = look(), drawn(look.log, width)
    assert len(rows) == 5 and max(map(cell_len, rows)) <= width
    assert all(line.isprintable() for line in (*rows, *lines(events)))
    assert width < 80 or {"[red]x[_]:smile:", r"a\x1b[2Jb\nc"} <= {row.split()[0] for row in rows}
    assert shlex.join(["hubruns", "push", "results/$(x)", "USER/REPO"]) in [each.command for each in events]


@pytest.mark.parametrize(
    ("torch", "fix"), [("2.9.0+cpu", "torch<2.9"), ("2.10.0", "torch<2.9"), ("2.2.2", "error")]
)
def test_a_crashed_export_is_named_in_show_and_push(tmp_path, cli, torch, fix):
    trainer = Trainer(tmp_path / "run").launch(at=time.time() - 900).train(40, seconds=1).checkpoint(["pt"])
    assert "export-failed" not in cli("show", "run").said  # It was killed while it saved.
    status = {"metadata": {"stats_format_version": "0.3.0", "torch_version": torch}}
    files = trainer.exit_files() | {STATUS: json.dumps(status).encode()}
    del files["Toy.onnx"]
    (found,) = (f for f in hubruns.load(save(trainer.folder, files))[0].findings if f.severity != "note")
    assert found.code == "export-failed" and "Toy/Toy-40000.pt" in found.message and fix in found.advice
    with pytest.raises(hubruns.HubrunsError, match=re.escape(found.advice)):
        hubruns.push("run", "a/b", dry_run=True)


def test_a_model_that_was_deleted_or_left_by_an_earlier_training_is_no_crashed_export(tmp_path):
    folder = old_run(tmp_path / "run").folder
    (folder / "Toy/Toy-100000.onnx").unlink()
    save(folder, {"Toy/Toy-500000.pt": b"x", "Toy/Toy-500.pt": b"x"})
    assert "export-failed" not in [each.code for each in hubruns.load(folder)[0].findings]


@pytest.mark.parametrize(
    ("launched", "saved", "now", "expected"),
    [
        ("--run-id i", {}, "results/k", ["--run-id=k"]),
        ("--run-id i", {}, "kept/i", ["--run-id=i", "--results-dir=kept"]),
        ("--results-dir out --run-id=i", {"results_dir": "out"}, "out/i", None),
        (
            "--results-dir out --run-id=i",
            {"results_dir": "out"},
            "results/i",
            ["--run-id=i", "--results-dir=results"],
        ),
        ("--run-id i", {"results_dir": "out"}, "out/i", None),
        ("--run-id sweep/i", {}, "results/sweep/i", None),
        ("--run-id my run", {"run_id": "my run"}, "results/new name", ["--run-id=new name"]),
        ("", {"run_id": "ppo"}, "results/k", ["--run-id=k"]),
    ],
)
def test_the_resume_command_goes_by_the_folder_as_it_is_now(tmp_path, launched, saved, now, expected):
    folder = old_run(tmp_path / now, windows=30).folder
    timers = json.loads((folder / "run_logs/timers.json").read_text())
    command = f"/bin/mlagents-learn toy.yaml {launched} --env-args --run-id game"
    timers["metadata"]["command_line_arguments"] = command
    (folder / "run_logs/timers.json").write_text(json.dumps(timers))
    with (folder / "configuration.yaml").open("a") as file:
        file.write(f"checkpoint_settings: {json.dumps(saved)}\n")
    end = EventLog().add(Follower([folder]).poll())[-1]
    place, build = expected or launched.split(), ["--env-args", "--run-id", "game"]
    assert shlex.split(end.command) == ["mlagents-learn", "toy.yaml", *place, "--resume", *build]
