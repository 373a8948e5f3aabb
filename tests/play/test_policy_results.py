"""Results follow the policy: renames, copies, closed lists, deadlines, joined files and refusals."""

# ruff: noqa: F811 (the fixtures are imported)

import json
import os
import shlex
import subprocess
import sys

import pytest

import hubruns
from examples.standin import Soccer, launches, write_build, write_player
from hubruns.boards.matches import rate_policies
from hubruns.core.board import Rules
from hubruns.core.match import Player
from hubruns.core.play import PlaySettings
from hubruns.core.wording import iso_time
from hubruns.play.builds import identify_build
from hubruns.play.league import lacks_games
from hubruns.play.settings import replay_command
from hubruns.results.episode_file import episodes_so_far
from hubruns.results.games_file import GamesFile, read_games
from hubruns.results.refusals import conditions_of, expected_setup
from tests.logs import STATUS, run_files, save, status_file
from tests.play.test_match import GAME, build, games_of, match, out, players, rows_of  # noqa: F401

pytestmark = pytest.mark.play

LEAGUE = ("--env", "SoccerTwos")


@pytest.fixture
def policy(tmp_path):
    """Makes the bytes of a policy that differs from those with other badges."""
    return lambda badge, **how: write_player(tmp_path / "made.onnx", 0.5, badge, GAME, **how).read_bytes()


@pytest.fixture
def enter(hub, policy):
    """Adds a repo with this badge's policy. Those with even badges have logs."""

    def add(name, badge, logs=None):
        has_logs = badge % 2 == 0 if logs is None else logs
        files = run_files(behavior="SoccerTwos", seed=len(hub.repos)) if has_logs else {}
        return hub.add(name, {**files, "SoccerTwos.onnx": policy(badge)}, env="SoccerTwos")

    return add


def records(result):
    return {name: (row["value"], games_of(row)) for name, row in result.rows.items()}


def codes(result):
    return {name: each["code"] for name, each in result.unranked.items()}


def test_a_renamed_repo_stays_one_player_and_replays_nothing(hub, enter, policy, match, board, out):
    repos = [enter(name, badge) for badge, name in enumerate(["a/old", "b/old", "c/x"])]
    before, written = records(match(*LEAGUE, "--games", 4)), out.read_bytes()
    hub.rename("a/old", "a/new"), hub.rename("b/old", "b/new")
    expected = {name.replace("old", "new"): record for name, record in before.items()}
    assert records(match(*LEAGUE, "--games", 4)) == expected and out.read_bytes() == written
    best = board(*LEAGUE, "--matches", out, "--best-per-author")
    assert records(best) == expected and not best.unranked

    board("a/old", "--matches", out)
    repos[0].commit({"SoccerTwos.onnx": policy(7)})
    later = board(*LEAGUE, "--matches", out)
    assert set(later.rows) == {"b/new", "c/x"}
    assert [(name[:14], code) for name, code in codes(later).items()] == [
        ("a/new", "no-matches"),
        ("a/new (policy ", "replaced-policy"),
    ]


def test_a_third_local_run_that_renames_the_others_doubles_none(match, board, tmp_path, out):
    paths = ["one/a/SoccerTwos.onnx", "one/b/SoccerTwos.onnx", "two/a/SoccerTwos.onnx"]
    files = [write_player(tmp_path / path, 0.5, badge, GAME) for badge, path in enumerate(paths)]
    earlier = match(*files[:2], "--games", 4).rows
    result = match(*files, "--games", 4)
    assert earlier.keys() - result.rows.keys() and len(result.rows) == 3 and not result.unranked
    assert len(rows_of(out)) == 8 and len(board("--matches", out).rows) == 3


@pytest.mark.parametrize("logs", [True, False])
def test_one_file_in_several_repos_plays_once_under_the_first(hub, enter, match, board, out, logs):
    enter("z/first", 0, logs), enter("m/other", 1)
    for name in ("a/copy", "b/copy"):
        enter(name, 0, logs)
    for result in (match(*LEAGUE, "--games", 4), board(*LEAGUE, "--matches", out)):
        assert set(result.rows) == {"z/first", "m/other"} and len(rows_of(out)) == 4
        assert codes(result) == {"a/copy": "same-policy", "b/copy": "same-policy"}
        assert "z/first" in result.unranked["a/copy"]["reason"]
    hub.now -= 10_000
    enter("c/backdated", 0, logs)
    assert set(board(*LEAGUE, "--matches", out).rows) == {"z/first", "m/other"}


def test_a_closed_list_gives_rows_to_its_entrants_only(enter, match, board, out, tmp_path):
    for badge, name in enumerate("abcd"):
        enter(f"{name}/x", badge)
    whole = records(match(*LEAGUE, "--games", 4))
    (roster := tmp_path / "list.csv").write_text("Repo\na/x\nb/x\n")
    for result in (board("--from", roster, "--matches", out), match("--from", roster, "--games", 4)):
        assert records(result) == {name: whole[name] for name in ("a/x", "b/x")} and not result.unranked
    (typed := tmp_path / "typed.csv").write_text("model1,model2,result\na/x,b,1\nb,c/x,1\n")
    assert set(board("--from", roster, "--matches", typed).rows) == {"a/x", "b"}


def test_a_final_rates_the_submissions_in_time_whenever_they_played(
    hub, cli, enter, policy, match, board, out
):
    winner, late = enter("a/x", 0), enter("b/x", 1)
    in_time = winner.commit({"SoccerTwos.onnx": policy(2)}, time=hub.now + 50)
    due = iso_time(hub.now + 60)
    late.commit({"SoccerTwos.onnx": policy(3)}, time=hub.now + 70)
    enter("c/too-late", 4)
    final = match(*LEAGUE, "--due", due, "--games", 4)
    assert {name: games_of(row) for name, row in final.rows.items()} == {"a/x": 4, "b/x": 4}
    assert final.rows["a/x"]["revision"] == in_time.sha and final.data["rules"]["due"] == due

    match(*LEAGUE, "--games", 4)
    again = board(*LEAGUE, "--due", due, "--matches", out)
    assert set(again.rows) == {"a/x", "b/x"} and "c/too-late" in again.unranked
    assert again.rows["b/x"]["revision"] == final.rows["b/x"]["revision"] != late.head.sha
    assert "no repo is selected" in cli("leaderboard", "--due", due, "--matches", out, code=2).said


def test_a_late_policy_does_not_stand_in_for_an_unplayable_one(hub, enter, policy, match, board, out):
    enter("a/x", 0), enter("b/x", 1)
    broken = hub.add("c/x", {"SoccerTwos.onnx": b"garbage"}, env="SoccerTwos")
    due = iso_time(hub.now + 10)
    broken.commit({"SoccerTwos.onnx": policy(2)})
    assert "c/x" in match(*LEAGUE, "--games", 2).rows
    final = match(*LEAGUE, "--due", due, "--games", 2)
    assert set(final.rows) == {"a/x", "b/x"} and codes(final) == {"c/x": "not-onnx"}


def test_games_count_once_in_joined_files_and_when_a_seed_is_played_twice(match, board, players, build, out):
    folder = players(0.9, 0.5)
    alone = records(match(folder, "--games", 40))
    hubruns.match(folder, build=build, games=40, out=(again := out.with_name("again.csv")))
    assert len({row["id"] for row in rows_of(out)}) == 40
    header, *rows = out.read_text().splitlines(True)
    out.write_text(header + "".join(sorted(rows * 2)) + again.read_text())
    assert records(board("--matches", out)) == records(board("--matches", out, "--matches", again)) == alone
    assert {games for _, games in records(match(folder, "--games", 44)).values()} == {44}


def test_a_second_match_with_another_temporary_folder_does_not_write(players, build, out, tmp_path):
    command = [sys.executable, "-m", "hubruns", "match", players(0.9, 0.5), "--build", build, "--out", out]
    (other := tmp_path / "other").mkdir()
    with GamesFile.open(out, print):
        env = {**os.environ, "TMPDIR": str(other), "HOME": str(other)}
        second = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert second.returncode == 1 and "Another command is writing" in second.stderr
    assert not list(tmp_path.glob("*games.csv*"))


def test_a_policy_of_another_build_is_unranked(match, board, players, out, tmp_path):
    folder = players(0.9, 0.5, 0.1)
    alone = records(match(folder, "--games", 4))
    write_player(folder / "3.onnx", 0.5, 3, GAME)
    other = write_build(tmp_path / "other", Soccer(observations=((4,),), limit=5))
    hubruns.match(folder / "0.onnx", folder / "3.onnx", build=other, out=(more := tmp_path / "more.csv"))
    result = board(folder, "--matches", out, "--matches", more)
    assert records(result) == alone and codes(result) == {"3.onnx": "other-setup"}


def test_an_entrant_keeps_its_last_playable_policy_and_is_told(enter, policy, match, board, out):
    repo = enter("a/x", 0)
    enter("b/x", 1)
    match(*LEAGUE, "--games", 2)
    repo.commit({"SoccerTwos.onnx": policy(2, fault="nan")})
    played = match(*LEAGUE, "--games", 6)
    refusals = out.with_name("games.refused.json").read_bytes()
    for result in (played, match(*LEAGUE, "--games", 6), board(*LEAGUE, "--matches", out)):
        assert {name: games_of(row) for name, row in result.rows.items()} == {"a/x": 6, "b/x": 6}
        ((name, told),) = result.unranked.items()
        assert name.startswith("a/x (policy ") and told["code"] == "bad-actions"
        assert "keeps the row" in told["reason"]
    assert out.with_name("games.refused.json").read_bytes() == refusals


def test_a_refused_evaluation_is_not_tried_again_and_its_mark_is_no(hub, cli, board, policy, build, tmp_path):
    contents = {"a/x": policy(0, fault="nan"), "b/x": b"version https://git-lfs.x"}
    for seed, (name, content) in enumerate(contents.items()):
        files = {**run_files(behavior="SoccerTwos", seed=seed), "SoccerTwos.onnx": content}
        hub.add(name, files, env="SoccerTwos")
    episodes, expected = tmp_path / "episodes.csv", {"a/x": "bad-actions", "b/x": "lfs-pointer"}
    started = []
    for _ in range(2):
        result = hubruns.evaluate(env="SoccerTwos", build=build, episodes=2, out=episodes)
        assert {each.name: each.code for each in result.unranked} == expected
        started.append(len(launches(build)))
    assert started == [2, 3]
    assert codes(board(*LEAGUE, "--evaluations", episodes)) == expected
    assert codes(board("--evaluations", episodes)) == expected
    (roster := tmp_path / "class.csv").write_text("Repo\na/x\nb/x\n")
    graded = cli(
        "grade", "--from", roster, *LEAGUE, "--pass", 0, "--evaluations", episodes, "--format", "json"
    )
    assert [student["passed"] for student in graded.data["students"]] == ["no", "no"]


def test_a_bad_checkpoint_is_no_refusal_of_its_runs_policy(match, policy, build, out, tmp_path):
    files = {"SoccerTwos.onnx": policy(0), "SoccerTwos/SoccerTwos-200.onnx": policy(1)}
    files["SoccerTwos/SoccerTwos-100.onnx"] = b"version https://git-lfs.x"
    files[STATUS] = status_file("SoccerTwos", [(100, 1), (200, 1), (10_000, 1)])
    result = match(
        save(tmp_path / "run", run_files(behavior="SoccerTwos") | files), "--checkpoints", "--games", 2
    )
    assert list(result.rows) == ["run/SoccerTwos-200.onnx", "run/SoccerTwos.onnx"]
    assert codes(result) == {"run": "lfs-pointer"} and not out.with_name("games.refused.json").exists()


def test_a_copy_or_a_new_name_adds_no_episodes_and_the_printed_command_repeats_them(
    cli, board, players, build, tmp_path
):
    folder, episodes = players(0.9), tmp_path / "episodes.csv"
    (first,) = hubruns.evaluate(folder, build=build, episodes=4, seed=3, out=episodes).evaluations
    written = episodes.read_bytes()
    renamed = (folder / "0.onnx").rename(folder / "new name.onnx")
    (second,) = hubruns.evaluate(folder, build=build, episodes=4, out=episodes).evaluations
    assert (second.name, second.mean, episodes.read_bytes()) == ("new name.onnx", first.mean, written)
    assert list(board(folder, "--evaluations", episodes).rows) == ["new name.onnx"]

    index, settings = episodes_so_far(episodes, print), PlaySettings(build)
    setup = expected_setup(identify_build(build), settings, index.setups())
    assert [index.lacks_episodes(first.sha256, "SoccerTwos", setup, n) for n in (4, 5)] == [False, True]
    command = replay_command("evaluate", [str(renamed)], settings, "SoccerTwos", 4, seed=3)
    cli(*shlex.split(command)[1:], "--out", tmp_path / "again.csv")
    returns = [[(r["seed"], r["decisions"]) for r in rows_of(f)] for f in (episodes, tmp_path / "again.csv")]
    assert returns[0] == returns[1]


def test_a_file_is_asked_and_rated_by_hash_without_a_launch(match, players, build, out):
    rows = match(players(0.9, 0.5, 0.1), "--games", 4).rows
    games, started = read_games(out, print), len(launches(build))
    hashes = {row[f"model{n}"]: row[f"sha256_{n}"] for row in rows_of(out) for n in (1, 2)}
    setup = expected_setup(identify_build(build), PlaySettings(build), games.setups())
    conditions = conditions_of("SoccerTwos", setup)
    assert [lacks_games(games, conditions, hashes.values(), n) for n in (4, 7)] == [False, True]
    assert not lacks_games(games, conditions, ["f" * 64], 4)

    entered = [Player("Ada", hashes["0.onnx"]), Player("Bo", hashes["0.onnx"]), Player("Cy", "f" * 64)]
    league = rate_policies(games, conditions, entered, Rules(), print)
    assert [(row.name, row.value) for row in league.board.rows] == [
        ("Ada", pytest.approx(rows["0.onnx"]["value"]))
    ]
    assert {each.name: each.code for each in league.unranked} == {"Bo": "same-policy", "Cy": "no-matches"}
    assert "onnx" not in json.dumps(list(league.matches.players)) and len(launches(build)) == started
