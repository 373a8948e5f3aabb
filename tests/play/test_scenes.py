"""Exports and scenes as people really have them."""

import json
import shutil
from types import SimpleNamespace

import pytest

import hubruns
from examples.standin import Soccer, Walk, journal, launches, write_build, write_policy
from examples.standin.policies import split_weights
from tests.logs import SHARED, STATUS, files_of, needs_shared, run_files, save, status_file

pytestmark = pytest.mark.play

TOY = Walk("Toy", fields=4, lengths=(5,))


def trained(folder, game=TOY, skill=1, time_scale=None):
    """Write a run of one behavior, with its policy."""
    save(folder, run_files([skill] * 10, behavior=game.behavior))
    if time_scale:
        configuration = f"behaviors: {{{game.behavior}: {{}}}}\nengine_settings: {{time_scale: {time_scale}}}"
        (folder / "configuration.yaml").write_text(configuration)
    write_policy(folder / f"{game.behavior}.onnx", game, skill, note=folder.name)
    return folder


def means(result):
    return [each.mean for each in result.evaluations]


@needs_shared
@pytest.mark.parametrize(
    ("case", "observations"),
    [("empty-sensor", ((4,), (0,))), ("dangling-outputs", ((4,),)), ("onnx-data-sidecar", ((4,),))],
)
def test_a_real_export_plays(tmp_path, case, observations):
    build = write_build(tmp_path / "build", Walk("Toy", observations=observations))
    result = hubruns.evaluate(SHARED / "cases" / case, build=build, episodes=10)

    assert not result.unranked
    assert [each.episodes for each in result.evaluations] == [10]


def test_external_weights_play_from_a_folder_and_from_the_hub_under_one_hash(tmp_path, hub):
    run = trained(tmp_path / "run")
    split_weights(run / "Toy.onnx", run / "Toy/Toy-40000.onnx.data")
    hub.add("ada/toy", files_of(run))
    build, out = write_build(tmp_path / "build", TOY), tmp_path / "episodes.csv"
    local = hubruns.evaluate(run, build=build, episodes=4, out=out)
    board = hubruns.leaderboard("ada/toy", evaluations=out)
    on_hub = hubruns.evaluate("ada/toy", build=build, episodes=4, offline=True)

    assert means(local) == means(on_hub) == [row.value for row in board.boards[0].rows] == [5]
    assert local.evaluations[0].sha256 == on_hub.evaluations[0].sha256


@pytest.mark.parametrize(("operator", "sampled", "likeliest"), [("Identity", 1, 1), ("Tanh", 0.9051, 0.9051)])
def test_continuous_actions_keep_to_the_trainers_range(operator, sampled, likeliest):
    import numpy as np
    import onnx.parser

    from hubruns.core.play import BuildBehavior, Shapes
    from hubruns.parse.onnx_external import PolicyBytes
    from hubruns.play.messages import PlayLimits
    from hubruns.play.scratch import Heartbeat, ScratchFolder
    from hubruns.play.worker.policy import PolicyLoader

    model = onnx.parser.parse_model(f"""<ir_version: 6, opset_import: ["" : 9]>
        policy (float[batch,2] obs_0) => (float[1] version_number, float[1] continuous_action_output_shape,
            float[batch,2] continuous_actions, float[batch,2] deterministic_continuous_actions) {{
            version_number = Constant<value = float[1] {{3}}>()
            continuous_action_output_shape = Constant<value = float[1] {{2}}>()
            deterministic_continuous_actions = Relu(obs_0)
            continuous_actions = {operator}(deterministic_continuous_actions)
        }}""")
    behavior = BuildBehavior("Toy", (0,), Shapes(((2,),), 2, ()))
    floats = SimpleNamespace(data=np.array([1.5, 0], "<f4").tobytes())
    observation = SimpleNamespace(compression_type=0, float_data=floats)
    agent = SimpleNamespace(id=7, action_mask=b"", observations=[observation])
    for deterministic, expected in ((False, sampled), (True, likeliest)):
        loader = PolicyLoader(0, deterministic, PlayLimits(), Heartbeat(ScratchFolder.create().heartbeat))
        policy = loader.load(PolicyBytes("0" * 64, model.SerializeToString()), behavior)
        assert policy.decide([agent])[7].continuous == pytest.approx([expected, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("blind", "sensor", "is_drawn"),
    [("logged", "eye", True), ("blank", "eye", True), ("blank", "GridSensor", False), ("", "eye", False)],
)
def test_a_build_with_cameras_is_drawn(tmp_path, monkeypatch, blind, sensor, is_drawn):
    monkeypatch.setenv("DISPLAY", ":99")
    game = Walk("Toy", lengths=(5,), observations=((3, 4, 4),), blind=blind, sensor=sensor)
    build = write_build(tmp_path / "build", game)
    (played,) = hubruns.evaluate(trained(tmp_path / "run", game), build=build, episodes=8).evaluations

    assert ("-nographics" not in launches(build)[-1]["arguments"]) == is_drawn
    assert ("no graphics" not in played.settings) == is_drawn
    assert played.mean == 5 or sensor == "GridSensor"


def test_cameras_without_a_display_give_no_score(tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    game = Walk("Toy", observations=((3, 4, 4),), blind="logged")
    with pytest.raises(hubruns.HubrunsError, match="xvfb-run"):
        hubruns.evaluate(trained(tmp_path / "run", game), build=write_build(tmp_path / "build", game))


@pytest.mark.parametrize("switches_to", ["Toy", "Big"])
def test_false_endings_are_no_episodes(tmp_path, switches_to):
    game = Walk("Toy", lengths=(5,), switches_to=switches_to)
    build = write_build(tmp_path / "build", game)
    (played,) = hubruns.evaluate(trained(tmp_path / "run"), build=build, episodes=20).evaluations

    assert (played.mean, played.std, played.episodes) == (5, 0, 20)


def test_a_false_ending_is_no_drawn_game(tmp_path):
    game = Soccer(goal_rate=0.4, limit=200, false_start=True)
    runs = [trained(tmp_path / str(skill), game, skill) for skill in (0.6, 0.9)]
    build = write_build(tmp_path / "build", game)
    (board,) = hubruns.match(*runs, build=build, games=10, out=tmp_path / "games.csv").boards

    assert [(row.wins + row.losses, row.draws) for row in board.rows] == [(10, 0)] * 2


def test_the_time_scale_is_that_of_training_unless_another_is_needed(tmp_path):
    slow, fast = trained(tmp_path / "slow", time_scale=1), trained(tmp_path / "fast", time_scale=200)
    build, out = write_build(tmp_path / "build", TOY), tmp_path / "episodes.csv"

    def play(*runs, **options):
        said = []
        result = hubruns.evaluate(*runs, build=build, episodes=1, notice=said.append, **options)
        (scale,) = journal(build, "reset")[-1]["engine"]["time_scale"]
        assert all(f"time scale {scale:g}," in each.settings for each in result.evaluations)
        return scale, " ".join(said)

    assert play(slow, out=out) == (1, "")
    assert play(fast) == (200, "")
    for (scale, said), expected, named in (
        (play(slow, time_scale=20), 20, ": slow at 1."),
        (play(slow, fast), 20, ": fast at 200 and slow at 1."),
        (play(fast, out=out), 1, ": fast at 200."),
    ):
        assert (scale, named in said) == (expected, True)


def test_an_asymmetric_game_is_played_between_runs_and_never_within_one(tmp_path, cli):
    game = Soccer("Striker", opponent="Goalie", goal_rate=0.2)
    goalie = Soccer("Goalie")
    for badge, (name, skill) in enumerate({"strong": 1, "weak": 0, "half": 1}.items()):
        save(tmp_path / "runs" / name, run_files([badge] * 10, behavior="Striker"))
        write_policy(tmp_path / f"runs/{name}/Striker.onnx", game, skill, badge=badge)
        if name != "half":
            write_policy(tmp_path / f"runs/{name}/Goalie.onnx", goalie, skill, badge=badge + 4)
    build, out = write_build(tmp_path / "build", game), tmp_path / "games.csv"
    alone = cli("evaluate", tmp_path / "runs/strong", "--build", build, "--format", "json", code=1)
    league = hubruns.match(tmp_path / "runs", build=build, games=20, out=out)

    assert [each["code"] for each in json.loads(alone.stdout)["unranked"]] == ["self-play"]
    (board,) = league.boards
    assert (board.env, [row.name for row in board.rows]) == ("Striker vs Goalie", ["strong", "weak"])
    assert [(each.name, each.code) for each in league.unranked] == [("half", "no-policy")]
    assert {
        str(note["badges"]) for note in journal(build, "game") if note["pid"] == launches(build)[-1]["pid"]
    } == {
        "[[0], [5]]",
        "[[1], [4]]",
    }
    boards = hubruns.leaderboard(tmp_path / "runs", matches=out).boards
    (again,) = (each for each in boards if each.env == board.env)
    assert [(row.name, row.wins) for row in again.rows] == [(row.name, row.wins) for row in board.rows]


@pytest.mark.parametrize("command", ["evaluate", "match"])
def test_a_command_that_could_play_nothing_fails(tmp_path, cli, command):
    broken = save(tmp_path / "broken", {"a.onnx": b"no policy", "b.onnx": b"nor this"})
    build = write_build(tmp_path / "build", Soccer())
    result = cli(command, broken, "--build", build, "--out", tmp_path / "out.csv", code=1)

    assert "not an ONNX file" in result.said


def self_play_run(folder, skills):
    game = Soccer(goal_rate=0.2)
    status = status_file("SoccerTwos", [(10_000 * n, 1) for n in range(1, len(skills) + 1)])
    save(folder, {**run_files([1.0] * 10 * len(skills), "SoccerTwos"), STATUS: status})
    for number, skill in enumerate(skills, 1):
        last = write_policy(folder / f"SoccerTwos/SoccerTwos-{number}0000.onnx", game, skill)
    shutil.copy(last, folder / "SoccerTwos.onnx")
    return write_build(folder.parent / "build", game)


@pytest.mark.parametrize(
    ("skills", "verdict"),
    [
        ((0, 0.1, 0.2, 1), "The last file is the best"),
        ((0, 0.3, 1, 0.1), "not the best: run/SoccerTwos-30000"),
    ],
)
def test_checkpoints_are_rated_by_step(tmp_path, skills, verdict):
    from hubruns.play.checkpoint_league import rating_chart

    build, plot = self_play_run(tmp_path / "run", skills), tmp_path / "ratings.svg"
    league = hubruns.match(
        tmp_path / "run", build=build, checkpoints=True, games=120, plot=plot, out=tmp_path / "g.csv"
    )

    rows = league.boards[0].rows
    assert [row.steps for row in rows] == [10_000, 20_000, 30_000, 40_000]
    assert verdict in league.verdict
    chart = rating_chart("SoccerTwos", rows)
    assert [point[:4] for point in chart.series[0].points] == [
        (r.steps, r.value, r.low, r.high) for r in rows
    ]
    assert chart.markers[-1].x == 10_000 * (1 + skills.index(1))
    assert "checkpoints against each other" in plot.read_text()


def test_a_behaviors_folder_plays_its_files(tmp_path):
    build = self_play_run(tmp_path / "run", (0, 1))
    league = hubruns.match(tmp_path / "run/SoccerTwos", build=build, games=20, out=tmp_path / "games.csv")

    assert not league.unranked
    assert [row.name for row in league.boards[0].rows] == [
        f"run/SoccerTwos/SoccerTwos-{n}0000.onnx" for n in (2, 1)
    ]
