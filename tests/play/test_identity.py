"""What a result belongs to: which game, which file of a run, and which of two names that look alike."""

# ruff: noqa: F811 (the fixtures are imported)

import shutil
import sys

import pytest

import hubruns
from examples.standin import Soccer, Walk, write_build, write_player, write_policy
from tests.live.test_forced import forced
from tests.logs import ROOT, files_of, run_files, save
from tests.play.test_match import GAME, build, match, out, players, rows_of  # noqa: F401

pytestmark = pytest.mark.play

WRAPPERS = {
    "run.sh": '#!/bin/sh\nexec "{game}" "$@"\n',
    "run.x86_64": '#!/bin/sh\nHERE=$(dirname "$0")\n"$HERE/my build/Toy.x86_64" "$@"\n',
    "moving.sh": '#!/bin/sh\ncd "$(dirname "$0")/my build"\nexec ./Toy.x86_64 "$@"\n',
    "child.py": "import subprocess, sys\nsubprocess.run(['{game}', *sys.argv[1:]])\n",
    "replaced.py": "import os, sys\nos.execv('{game}', ['{game}', *sys.argv[1:]])\n",
    # As with `docker run`, the process that stays is not the game's, and the path is computed.
    "hidden.sh": """#!/bin/sh\nexec sh -c '"$0" "$@"; exit' "{game.parent}"/*.x86_64 "$@"\n""",
}


def wrap(game, name):
    (wrapper := game.parents[1] / name).write_text(WRAPPERS[name].format(game=game))
    wrapper.chmod(0o755)
    return wrapper


def test_a_wrapper_that_hides_its_game_plays_nothing(match, build, players, out):
    result = match(players(0.9, 0.5), "--games", 2, build=wrap(build, "hidden.sh"), code=1)
    assert "a rebuilt game would go unnoticed" in result.said and not out.exists()


def test_a_python_game_behind_a_computed_path_plays_nothing(tmp_path):
    (wrapper := tmp_path / "run.sh").write_text(
        f'#!/bin/sh\nexec {sys.executable} "{ROOT}"/examples/pen*.py "$@"\n'
    )
    wrapper.chmod(0o755)
    with pytest.raises(hubruns.HubrunsError, match="a rebuilt game would go unnoticed"):
        hubruns.evaluate(ROOT / "examples/first", build=wrapper, episodes=2)


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_rebuilt_game_is_noticed_behind_its_wrapper(tmp_path, name):
    game = write_build(tmp_path / "my build", Walk("Toy", lengths=(5,)))
    if name == "hidden.sh":
        (tmp_path / "hidden_Data").symlink_to(game.with_name("Toy_Data"))
    policy = write_policy(tmp_path / "Toy.onnx", Walk("Toy"), 1.0)
    options = {"build": wrap(game, name), "episodes": 2, "out": tmp_path / "episodes.csv"}
    (first,) = hubruns.evaluate(policy, **options).evaluations
    write_build(game.parent, Walk("Toy", lengths=(9,)))
    (second,) = hubruns.evaluate(policy, **options).evaluations
    assert first.build != second.build and second.episodes == 2
    assert [row["decisions"] for row in rows_of(options["out"])] == ["5", "5", "9", "9"]


def discarded_run(folder, game, write):
    """Lay out a run whose second training saved step 4,990 and was killed. The first one's files play."""
    forced(folder).train(5, reward=5, seconds=1).save_periodically()
    for number, file in enumerate(sorted(folder.rglob("*.onnx"))):
        write(file, game, 0.3 + number / 10)
    shutil.copy(folder / "Toy/Toy-20000.onnx", folder / "Toy.onnx")
    return folder


@pytest.mark.parametrize("on_hub", [False, True])
def test_files_that_force_discarded_are_neither_played_nor_ranked(hub, board, tmp_path, on_hub):
    game, episodes = Walk("Toy"), tmp_path / "episodes.csv"
    run = discarded_run(tmp_path / "run", game, write_policy)
    source = hub.add("ada/toy", files_of(run)).id if on_hub else run
    options = {"build": write_build(tmp_path / "build", game), "episodes": 2}
    hubruns.evaluate(run / "Toy.onnx", out=episodes, **options)

    played = hubruns.evaluate(source, **options)
    (why,) = played.unranked
    assert not played.evaluations and (why.code, why.reason) == (
        "no-policy",
        "Toy.onnx is of an earlier training, which --force discarded.",
    )
    assert "Toy/Toy-4990.onnx" in why.fix
    ranked = board(source, "--evaluations", episodes)
    assert not ranked.rows and [each["reason"] for each in ranked.unranked.values()] == [why.reason]
    files = [each.file for each in hubruns.evaluate(source, checkpoints=True, **options).evaluations]
    assert files == ["Toy/Toy-4990.onnx"]


def test_a_discarded_policy_plays_no_game(match, players, tmp_path, out):
    game = Soccer("Toy", observations=((4,),))
    run = discarded_run(tmp_path / "run", game, lambda file, game, skill: write_player(file, skill, 5, game))
    result = match(run, players(0.9, 0.5), "--games", 2, build=write_build(tmp_path / "toy", game))
    assert set(result.rows) == {"0.onnx", "1.onnx"} and result.unranked["run"]["code"] == "no-policy"


def test_a_discarded_policy_earns_no_mark(hub, cli, tmp_path):
    game, episodes = Walk("Toy"), tmp_path / "episodes.csv"
    run = discarded_run(tmp_path / "run", game, write_policy)
    hub.add("ada/toy", files_of(run))
    hubruns.evaluate(run / "Toy.onnx", build=write_build(tmp_path / "build", game), out=episodes)
    (roster := tmp_path / "class.csv").write_text("Repo\nada/toy\n")
    options = ("--env", "Toy", "--pass", "-1000", "--evaluations", episodes, "--format", "json")
    (student,) = cli("grade", roster, *options).data["students"]
    assert student["passed"] == "no"


def test_runs_whose_names_differ_in_letter_case_are_two_players(match, board, build, tmp_path, out):
    for badge, name in enumerate(["ppo", "PPO", "sac"]):
        folder = save(
            tmp_path / "runs" / name, run_files(behavior="SoccerTwos", seed=badge, elo=1300 + badge)
        )
        write_player(folder / "SoccerTwos.onnx", 0.9 - 0.4 * badge, badge, GAME)
    if len(list((tmp_path / "runs").iterdir())) < 3:
        pytest.skip("This file system ignores letter case.")
    played = match(tmp_path / "runs", "--games", 6)
    wins = dict.fromkeys(["ppo", "PPO", "sac"], 0)
    for row in rows_of(out):
        wins[row["model1"]] += float(row["result"]) == 1
        wins[row["model2"]] += float(row["result"]) == 0
    for result in (played, board(tmp_path / "runs", "--matches", out), board("--matches", out)):
        assert {name: row["wins"] for name, row in result.rows.items()} == wins and not result.unranked
    assert [played.rows[name]["training_elo"] for name in wins] == [1300, 1301, 1302]

    episodes = tmp_path / "episodes.csv"
    hubruns.evaluate(tmp_path / "runs", build=build, episodes=2, out=episodes)
    assert board("--evaluations", episodes).rows.keys() == wins.keys()
