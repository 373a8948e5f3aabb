"""Boards that rank by play, from episode files that are written here by hand."""

import hashlib

import pytest

from tests.logs import run_files, save

HEADER = (
    "name,behavior,file,steps,purpose,seed,episode,agent,team,reward,group_reward,decisions,interrupted,"
    "build,settings,sha256\n"
)


def rows(name, policy, rewards, seed=1, build="Toy@1", actions="sampled", purpose="policy", group=""):
    sha256 = hashlib.sha256(policy).hexdigest()
    return "".join(
        f"{name},Toy,Toy.onnx,10000,{purpose},{seed},{number},1,0,{reward},{group},5,false,{build},"
        f'"{actions}, time scale 20",{sha256}\n'
        for number, reward in enumerate(rewards, 1)
    )


@pytest.fixture
def episodes(tmp_path):
    def write(*parts, name="episodes.csv"):
        (tmp_path / name).write_text(HEADER + "".join(parts))
        return tmp_path / name

    return write


@pytest.fixture
def runs(tmp_path):
    """The logs put `a` first, and each run's policy is its own name."""
    for seed, (name, logged) in enumerate({"a": 99, "b": 2, "c": 1}.items()):
        save(tmp_path / "runs" / name, {**run_files(logged, seed=seed), "Toy.onnx": name.encode()})
    return tmp_path / "runs"


def values(result):
    return {name: row["value"] for name, row in result.rows.items()}


def codes(result):
    return {name: each["code"] for name, each in result.unranked.items()}


def test_only_the_policy_that_a_run_has_now_counts_under_any_name(board, cli, runs, episodes):
    file = episodes(
        rows("a", b"a", [1, 2] * 20),
        rows("a", b"a", [50] * 40, seed=2, purpose="selection"),
        rows("before-it-was-renamed", b"b", [4, 6] * 20),
        rows("c", b"an earlier policy", [9] * 40),
    )
    result = board(runs, "--evaluations", file)
    assert list(values(result).items()) == [("b", 5), ("a", 1.5)] and codes(result) == {
        "c": "policy-replaced"
    }
    assert {row["source"] for row in result.rows.values()} == {"evaluation"}
    assert "Toy@1, with sampled actions" in result.data["boards"][0]["measured"]
    assert values(board("--evaluations", file)) == {"c": 9, "before-it-was-renamed": 5, "a": 1.5}

    (runs / "a/Toy.onnx").unlink()
    (runs / "b/Toy.onnx").write_bytes(b"garbage")
    assert codes(board(runs, "--evaluations", file)) == {
        "a": "no-policy",
        "b": "not-evaluated",
        "c": "policy-replaced",
    }


def test_builds_and_settings_are_never_pooled_and_a_notice_says_so(board, runs, episodes):
    file = episodes(
        rows("a", b"a", [1, 3]),
        rows("b", b"b", [3, 5]),
        rows("a", b"a", [70, 70], actions="deterministic"),
        rows("c", b"c", [80, 80], build="Toy@2"),
    )
    result = board(runs, "--evaluations", file)
    assert values(result) == {"a": 2, "b": 4} and codes(result) == {"c": "other-setup"}
    assert "Toy@2" in result.stderr and "deterministic" in result.stderr
    assert all(row["provisional"] for row in result.rows.values())


def test_a_policy_that_never_earns_a_group_reward_is_scored_by_it_too(board, runs, episodes):
    file = episodes(rows("a", b"a", [9, 9], group="0"), rows("b", b"b", [-1, -1], group="0.5"))
    assert values(board(runs, "--evaluations", file)) == {"b": 0.5, "a": 0}


def test_joined_sorted_and_resaved_files_count_each_episode_once(board, episodes, tmp_path):
    first, second = rows("a", b"a", [1.5, 2.5]), rows("a", b"a", [5.5, 6.5], seed=2)
    joined = episodes(first, HEADER, *reversed(second.splitlines(True)), first, name="joined.csv")
    european = tmp_path / "european.csv"
    text = (
        (HEADER + first).replace(", time", "| time").replace(",", ";").replace("|", ",").replace(".5", ",5")
    )
    european.write_bytes(text.replace("false", "FALSCH").replace("\n", "\r\n").encode("utf-16"))
    result = board("--evaluations", joined, "--evaluations", european)
    assert (values(result), result.rows["a"]["episodes"], result.stderr) == ({"a": 4}, 4, "")
    assert values(board("--evaluations", european)) == {"a": 2}


def test_rows_of_one_launch_under_two_names_all_count(board, runs, episodes):
    file = episodes(rows("a", b"a", [1, 2, 6]).replace("a,", "edited,", 1).replace(",10000,", ',"10,000",'))
    row = board(runs, "--evaluations", file).rows["a"]
    assert (row["value"], row["episodes"]) == (3, 3)


def test_rows_that_cannot_be_used_are_named(board, cli, episodes, tmp_path):
    result = board("--evaluations", episodes(rows("a", b"a", [1, "nan", 3, '"1,234"', 9])[:-10]))
    assert values(result) == {"a": 2}
    assert "2 rows of episodes.csv for a reward that is not a finite number: lines 3, 5." in result.said
    assert "1 row of episodes.csv for a sha256 that is not a hash: line 6." in result.said

    (tmp_path / "games.csv").write_text("model1,model2,timestamp,result\na,b,1,1\n")
    assert "not an episode file" in cli("leaderboard", "--evaluations", tmp_path / "games.csv", code=1).said
    assert "no usable episode" in cli("leaderboard", "--evaluations", episodes(), code=1).said


@pytest.mark.parametrize("options", [("--metric", "elo"), ("--at-step", "5k"), ("--matches", "games.csv")])
def test_options_that_rank_by_something_else_are_refused(cli, episodes, options):
    assert options[0] in cli("leaderboard", "--evaluations", episodes(), *options, code=2).said


def test_a_hub_run_stands_by_play_and_no_weights_are_fetched(board, cli, hub, episodes):
    for seed, (name, logged) in enumerate({"a": 99, "b": 2}.items()):
        hub.add(f"{name}/toy", {**run_files(logged, seed=seed), "Toy.onnx": name.encode()})
    file = episodes(rows("a/toy", b"a", [1, 2] * 20), rows("b/toy", b"b", [4, 6] * 20))
    assert list(board("--env", "Toy", "--evaluations", file).rows) == ["b/toy", "a/toy"]
    (shown,) = cli("show", "a/toy", "--evaluations", file, "--format", "json").data["runs"]
    assert [(each["rank"], each["of"]) for each in shown["standings"]] == [(2, 2)]
    assert not [path for _, path in hub.downloads() if path.endswith(".onnx")]


def test_show_reads_episodes_from_a_url(cli, hub, episodes):
    hub.add("a/toy", {**run_files(), "Toy.onnx": b"a"})
    hub.add("org/results", {"episodes.csv": episodes(rows("a/toy", b"a", [1, 2] * 20)).read_bytes()}, tags=())
    url = f"{hub.url}/org/results/resolve/main/episodes.csv"
    (shown,) = cli("show", "a/toy", "--evaluations", url, "--format", "json").data["runs"]
    assert [(each["rank"], each["value"]) for each in shown["standings"]] == [(1, 1.5)]


def in_other_game(text):
    return text.replace(",Toy,Toy.onnx,", ",Other,Toy.onnx,").replace("Toy@1", "Other@1")


def test_episodes_of_another_game_never_count_for_a_runs_own(board, cli, runs, episodes):
    other = in_other_game(rows("a", b"a", [70] * 40) + rows("b", b"b", [80] * 40))
    file = episodes(rows("a", b"a", [1, 2] * 20), other)
    result = board(runs, "--env", "Toy", "--evaluations", file)
    assert values(result) == {"a": 1.5} and codes(result) == {"b": "other-setup", "c": "not-evaluated"}
    alone = board("--evaluations", file).data["boards"]
    assert {each["env"]: [row["value"] for row in each["rows"]] for each in alone} == {
        "Other": [80, 70],
        "Toy": [1.5],
    }
    assert "**Mean reward 1.50 " in cli("card", runs / "a", "--evaluations", file).said
    assert "but never as Toy" in cli("card", runs / "b", "--evaluations", file, code=1).said


def test_a_short_try_does_not_displace_a_full_evaluation_and_alone_is_provisional(cli, runs, episodes):
    short = rows("a", b"a", [9, 9], actions="deterministic")
    said = cli("card", runs / "a", "--evaluations", episodes(rows("a", b"a", [1, 2] * 20), short)).said
    assert "**Mean reward 1.50 " in said and "provisional" not in said
    assert "this score is provisional" in cli("card", runs / "a", "--evaluations", episodes(short)).said


def test_a_policy_that_gave_way_to_a_namesake_is_told_of(board, episodes):
    file = episodes(rows("Toy.onnx", b"a", [5, 5]), rows("Toy.onnx", b"b", [1, 1]))
    result = board("--evaluations", file)
    assert values(result) == {"Toy.onnx": 1} and "leaves out 1 policy" in result.said


def test_local_runs_stand_by_play(cli, runs, episodes):
    file = episodes(rows("a", b"a", [1, 2] * 20), rows("b", b"b", [4, 6] * 20))
    shown = cli("show", runs / "a", runs / "b", "--evaluations", file, "--format", "json").data["runs"]
    standings = [(each["rank"], each["of"], each["value"]) for run in shown for each in run["standings"]]
    assert standings == [(2, 2, 1.5), (1, 2, 5)]


def test_the_task_that_a_run_trained_on_is_no_flag_on_a_played_score(board, runs, episodes):
    for name, wall in {"a": 1, "b": 1, "c": 2}.items():
        text = f"behaviors: {{Toy: {{}}}}\nenvironment_parameters: {{wall: {wall}}}"
        (runs / name / "configuration.yaml").write_text(text)
    file = episodes(*(rows(name, name.encode(), [1, 2] * 20) for name in "abc"))
    assert board(runs).rows["c"]["flags"] == ["parameters-differ"]
    assert board(runs, "--evaluations", file).rows["c"]["flags"] == []


def test_a_run_and_its_upload_count_once_in_a_standing(hub, cli, runs, episodes):
    hub.add("you/a", {**run_files(99, seed=0), "Toy.onnx": b"a"})
    hub.add("you/b", {**run_files(2, seed=1), "Toy.onnx": b"b"})
    cli("fetch", "--env", "Toy")
    alone = episodes(rows("a", b"a", [4, 6] * 10), name="alone.csv")
    assert "alone on the Toy board" in cli("show", runs / "a", "--evaluations", alone).said
    both = episodes(rows("a", b"a", [4, 6] * 10), rows("b", b"b", [7, 9] * 10))
    shown = cli("show", runs / "a", runs / "b", "you/a", "--evaluations", both, "--format", "json").data
    places = {run["name"]: [(each["rank"], each["of"]) for each in run["standings"]] for run in shown["runs"]}
    assert places == {"a": [(2, 2)], "b": [(1, 2)], "you/a": [(2, 2)]}


def test_a_run_has_the_league_standing_of_its_upload(hub, cli, runs, tmp_path):
    hub.add("you/a", {**run_files(99, seed=0), "Toy.onnx": b"a"})
    cli("fetch", "--env", "Toy")
    hashes = ",".join(hashlib.sha256(policy).hexdigest() for policy in (b"a", b"b"))
    header = "model1,model2,timestamp,result,side,timed_out,decisions,seed,behavior,build,settings"
    games = (
        f'you/a,b,{1.7e9 + i:.0f},1.0,{i % 2},0,3,1,Toy,Toy@1,"sampled, time scale 20"' for i in range(30)
    )
    lines = [f"{header},sha256_1,sha256_2,id", *(f"{game},{hashes},{i:016x}" for i, game in enumerate(games))]
    (tmp_path / "games.csv").write_text("\n".join(lines) + "\n")
    shown = cli("show", runs / "a", "you/a", "--matches", tmp_path / "games.csv", "--format", "json").data
    assert [[(s["rank"], s["of"]) for s in run["standings"]] for run in shown["runs"]] == [[(1, 2)]] * 2
