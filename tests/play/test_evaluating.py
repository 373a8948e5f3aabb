"""`hubruns evaluate` in the stand-in build, whose own journal and exact means are the truth."""

import csv
import json
import shutil
import statistics

import pytest

import hubruns
from examples.standin import Soccer, Walk, journal, launches, running, true_mean, write_build, write_policy
from tests.logs import STATUS, run_files, save, status_file

pytestmark = pytest.mark.play

TOY = Walk("Toy")


@pytest.fixture
def build(tmp_path):
    # Unity's own launcher cannot find a build in folders with such names.
    return write_build(tmp_path / "my.apps/x[1]", TOY)


def write_run(folder, skill, checkpoints=()):
    save(folder, run_files(top={"environment_parameters": {"scale": 2, "wall.height": 4}}))
    write_policy(folder / "Toy.onnx", TOY, skill)
    for steps, its_skill in checkpoints:
        write_policy(folder / f"Toy/Toy-{steps}.onnx", TOY, its_skill)
    return folder


def rows_of(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_returns_are_those_of_the_first_episodes_to_start(cli, build, tmp_path, scratch):
    """The stand-in's pending rewards and stray endings would change any sum that counted them."""
    run, out = write_run(tmp_path / "run", 0.8), tmp_path / "episodes.csv"
    options = ("--env-param", "scale=2", "--time-scale", "7", "--out", out, "--format", "json")
    result = cli("evaluate", run, "--build", build, *options, token="secret")

    (played,) = result.data["evaluations"]
    returns = [float(row["reward"]) for row in rows_of(out)]
    ended = [note for note in journal(build, "episode") if note["pid"] == launches(build)[-1]["pid"]]
    by_start = sorted(ended, key=lambda note: note["started"])
    # Of the episodes that start together with the hundredth, any may be among the hundred.
    certain = [note["total"] for note in by_start if note["started"] < by_start[99]["started"]]
    assert len(returns) == played["episodes"] == 100 and len(certain) > 90
    assert sorted(returns[: len(certain)]) == sorted(certain)
    assert sorted(returns) != sorted(note["total"] for note in ended[:100])
    assert played["mean"] == pytest.approx(statistics.mean(returns))
    assert played["std"] == pytest.approx(statistics.pstdev(returns))
    assert played["low"] < 2 * true_mean(TOY, 0.8) < played["high"]
    assert (played["file"], played["signal"], played["deterministic"]) == ("Toy.onnx", "reward", False)
    assert played["training_mean"] == hubruns.load(run)[0].behaviors[0].score.mean
    assert any(row["interrupted"] == "true" for row in rows_of(out))

    assert "keep the build's defaults here: wall.height." in result.said
    reset, launch = journal(build, "reset")[-1], launches(build)[-1]
    assert reset["parameters"] == {"scale": 2}
    assert reset["engine"] == {
        "screen": [84, 84],
        "quality": [5],
        "time_scale": [7],
        "target_frame_rate": [-1],
        "capture_frame_rate": [60],
    }
    assert launch["arguments"][:2] == ["-nographics", "-batchmode"] and "HF_TOKEN" not in launch["variables"]
    assert not running(build) and not list(scratch.glob("hubruns-play-*"))


def test_a_seed_decides_the_episodes_whatever_else_is_played(build, tmp_path):
    runs = [write_run(tmp_path / name, skill) for name, skill in (("a", 0.6), ("b", 0.7))]
    hubruns.evaluate(runs, build=build, episodes=130, seed=5, jobs=2, out=tmp_path / "both.csv")
    hubruns.evaluate(runs[1], build=build, episodes=130, seed=5, out=tmp_path / "alone.csv")
    hubruns.evaluate(runs[1], build=build, episodes=30, seed=6, out=tmp_path / "other.csv")

    alone = rows_of(tmp_path / "alone.csv")
    assert len(alone) == 130 and rows_of(tmp_path / "both.csv")[130:] == alone
    assert [row["reward"] for row in rows_of(tmp_path / "other.csv")] != [row["reward"] for row in alone[:30]]
    assert len({launch["parent"] for launch in launches(build)}) == 2 + 1 + 1


def test_a_rerun_adds_what_is_missing_and_keeps_other_policies_and_settings_apart(
    cli, board, build, tmp_path
):
    run, out = write_run(tmp_path / "run", 0.6), tmp_path / "episodes.csv"
    command = ("evaluate", run, "--build", build, "--out", out, "--format", "json", "--episodes")
    cli(*command, 40)
    first = out.read_bytes()
    out.write_bytes(first + first.splitlines()[-1][:-10])
    again = cli(*command, 60)
    assert "cut short" in again.said and "40 episodes of these policies already" in again.said
    assert out.read_bytes().startswith(first) and len(rows_of(out)) == 60
    assert len({row["seed"] for row in rows_of(out)}) == 2
    assert board(run, "--evaluations", out).rows["run"]["value"] == again.data["evaluations"][0]["mean"]

    write_policy(run / "Toy.onnx", TOY, 0.7)
    assert board(run, "--evaluations", out).unranked["run"]["code"] == "policy-replaced"
    replaced = cli(*command, 20, "--deterministic", "--graphics")
    assert replaced.data["evaluations"][0]["episodes"] == 20 and "not mixed" in replaced.said
    assert all(float(row["reward"]) == int(row["decisions"]) for row in rows_of(out)[60:])
    assert "-nographics" not in launches(build)[-1]["arguments"]


def test_the_best_checkpoint_is_named_by_fresh_episodes(cli, build, tmp_path):
    sank = write_run(tmp_path / "sank", 0.3, [(100, 0.1), (200, 0.95)])
    shutil.copy(sank / "Toy.onnx", sank / "Toy/Toy-300.onnx")
    (sank / "Toy/Toy-50.onnx").write_text("garbage")
    level = write_run(tmp_path / "level", 0.7, [(100, 0.74)])
    for run, saved in ((sank, (50, 100, 200, 300)), (level, (100, 300))):
        save(run, {STATUS: status_file("Toy", [(steps, 1) for steps in saved])})
    out = tmp_path / "episodes.csv"
    command = ("evaluate", sank, level, "--build", build, "--checkpoints", "--out", out, "--jobs", 2)
    result = cli(*command, "--format", "json")

    best = {choice["name"]: choice for choice in result.data["best"]}
    assert (best["sank"]["file"], best["sank"]["compared"]) == ("Toy/Toy-200.onnx", 3)
    assert best["sank"]["low"] < true_mean(TOY, 0.95) - true_mean(TOY, 0.3) < best["sank"]["high"]
    assert best["level"]["file"] == "Toy.onnx"
    assert [each["code"] for each in result.data["unranked"]] == ["not-onnx"]
    (winner,) = (each for each in result.data["evaluations"] if each["file"] == "Toy/Toy-200.onnx")
    own = [row for row in rows_of(out) if row["sha256"] == winner["sha256"]]
    fresh = [row for row in own if row["purpose"] != "selection"]
    assert (len(own), len(fresh), winner["steps"]) == (200, 100, 200)
    assert winner["mean"] == pytest.approx(statistics.mean(float(row["reward"]) for row in fresh))
    assert not {row["seed"] for row in fresh} & {row["seed"] for row in own if row["purpose"] == "selection"}

    said = cli(*command).said
    assert "The best file is Toy/Toy-200.onnx" in said and "No checkpoint is clearly better" in said


def test_a_group_counts_once_and_only_those_who_last_get_its_reward(tmp_path):
    game = Walk("Team", lengths=(3, 4, 9), group_size=3, one_leaves=True)
    build = write_build(tmp_path / "team", game)
    out = tmp_path / "episodes.csv"
    policy = write_policy(tmp_path / "any-name.onnx", game, 0.8)
    result = hubruns.evaluate(policy, build=build, out=out)

    (played,) = result.evaluations
    assert (played.name, played.behavior, played.signal) == ("any-name.onnx", "Team", "group_reward")
    assert played.episodes == 100 and played.low < true_mean(game, 0.8) < played.high
    assert [bool(row["group_reward"]) for row in rows_of(out)] == [False, True, True] * 100
    # With 200 independent returns, the interval would be narrower by the root of two.
    assert played.high - played.mean == pytest.approx(1.984 * played.std / 99**0.5, rel=1e-3)
    assert result.to_pandas()["mean"].tolist() == [played.mean]
    assert f">{played.mean:.2f}<" in result._repr_html_()


def test_a_policy_plays_both_teams_and_is_not_taken_for_strong(cli, board, tmp_path):
    build = write_build(tmp_path / "soccer", Soccer())
    policy, out = write_policy(tmp_path / "p.onnx", Soccer(), 0.9), tmp_path / "episodes.csv"
    said = cli("evaluate", policy, "--build", build, "--episodes", 20, "--out", out).said
    assert "group reward" in said and "does not tell how strong" in said
    assert [row["team"] for row in rows_of(out)] == ["0", "0", "1", "1"] * 20
    assert board("--evaluations", out).rows["p.onnx"]["flags"] == ["self-play"]
    assert "hubruns match" in cli("evaluate", policy, "--build", build, "--checkpoints", code=2).said


def test_each_behavior_of_a_run_plays_its_own_part(cli, tmp_path):
    small, big = Walk("Small", fields=2), Walk("Big", fields=2, observations=((6,),), appears_after=30)
    build = write_build(tmp_path / "two", small, big)
    run = save(
        tmp_path / "run",
        {**run_files(behavior="Small"), "run_logs/training_status.json": _status("Small", "Big")},
    )
    write_policy(run / "Small.onnx", small, 1)
    write_policy(run / "Big.onnx", big, 0)
    lone = write_policy(tmp_path / "lone.onnx", small, 0.9)
    command = ("evaluate", run, lone, "--build", build, "--episodes", 10, "--format", "json")

    result = cli(*command).data
    assert {each["behavior"]: each["mean"] > 0 for each in result["evaluations"]} == {
        "Big": False,
        "Small": True,
    }
    assert [(each["name"], each["fix"]) for each in result["unranked"]] == [
        ("lone.onnx", "Choose one with --behavior.")
    ]
    result = cli(*command, "--behavior", "small").data
    assert not result["unranked"]
    assert [(each["name"], "no policy for Big" in each["settings"]) for each in result["evaluations"]] == [
        ("lone.onnx", True),
        ("run", False),
    ]


def _status(*behaviors):
    entry = {"checkpoints": [{"steps": 1000, "reward": 1.0}]}
    return json.dumps(
        {**dict.fromkeys(behaviors, entry), "metadata": {"stats_format_version": "0.3.0"}}
    ).encode()


def test_a_hub_policy_is_downloaded_once_and_only_to_be_played(cli, board, hub, build, tmp_path):
    def policy(skill):
        return write_policy(tmp_path / "p.onnx", TOY, skill).read_bytes()

    def weights_downloaded():
        return sorted(each for each in hub.downloads() if each[1].endswith(".onnx"))

    repo = hub.add("ann/toy", {**run_files(), "Toy.onnx": policy(0.9), "Toy/Toy-5.onnx": policy(0.2)})
    hub.add("bob/only-policy", {"Toy.onnx": policy(0.4)})
    hub.add("cat/no-policy", run_files(seed=1))
    out = tmp_path / "episodes.csv"
    board("--env", "Toy")
    assert not weights_downloaded()

    command = ("evaluate", "--env", "Toy", "--build", build, "--episodes", 30, "--format", "json")
    result = cli(*command, "--out", out).data
    assert [each["name"] for each in result["evaluations"]] == ["ann/toy", "bob/only-policy"]
    assert [(each["name"], each["code"]) for each in result["unranked"]] == [("cat/no-policy", "no-policy")]
    assert len(downloaded := weights_downloaded()) == 2
    assert cli(*command, "--out", out, "--offline").data == result

    ranked = board("--env", "Toy", "--evaluations", out)
    assert [(name, row["source"], row["repo"]) for name, row in ranked.rows.items()] == [
        ("ann/toy", "evaluation", "ann/toy"),
        ("bob/only-policy", "evaluation", "bob/only-policy"),
    ]
    repo.commit({"Toy.onnx": policy(0.1)})
    assert board("--env", "Toy", "--evaluations", out).unranked["ann/toy"]["code"] == "policy-replaced"
    assert weights_downloaded() == downloaded


def test_a_long_name_stays_on_one_line(cli, build, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    name = "ppo-toy-learning-rate-0003-batch-1024-seed-1"
    assert name in cli("evaluate", write_run(tmp_path / name, 0.8), "--build", build, "--episodes", 2).stdout
