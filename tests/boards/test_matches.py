"""Boards from match files: several files, deadlines, and players joined to their runs."""

import csv
import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import hubruns
from tests.logs import ROOT, files_of, run_files, save

JUNE = 1_780_272_000
HEADER = "model1,model2,timestamp,result"


@pytest.fixture
def csv_file(tmp_path):
    def write(*rows, name="m.csv", header=HEADER):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
        return path

    return write


def records(result):
    return {name: (row["wins"], row["draws"], row["losses"]) for name, row in result.rows.items()}


@pytest.mark.parametrize(
    ("may", "july"), [("1780271999000", "1782864000000"), ("20260531", "20260701"), ("31.5.2026", "1.7.2026")]
)
def test_a_deadline_keeps_the_earlier_matches(board, csv_file, may, july):
    path = csv_file(f"a,b,{may},3-1", f"a,b,{july},0-2")
    assert records(board("--matches", path, "--before", "2026-06-01")) == {"a": (1, 0, 0), "b": (0, 0, 1)}


def test_a_deadline_refuses_times_that_are_no_dates(cli, csv_file):
    said = cli("leaderboard", "--matches", csv_file("a,b,46174,1"), "--before", "2026-06-01", code=1).said
    assert "m.csv has an ambiguous time on line 2: '46174'" in said


def test_a_deadline_before_every_match_is_explained(board, csv_file):
    result = board("--matches", csv_file(f"a,b,{JUNE},1"), "--before", "2026-01-01")
    assert not result.rows and "No match was played before" in result.stderr


def test_several_files_give_the_board_of_all_their_rows(board, csv_file):
    rows = [f"a,b,{JUNE + 2},1", f"b,c,{JUNE + 4},0.5", f"C,a,{JUNE + 1},1", f"a,b,{JUNE + 3},0"]
    spring, autumn = csv_file(*rows[:2], name="1/m.csv"), csv_file(*rows[2:], "a,a,1,1", name="2/m.csv")
    whole = csv_file(*rows[:2], rows[2].lower(), rows[3])
    for metric in ("rating", "match-elo"):
        result = board("--matches", spring, "--matches", autumn, "--metric", metric)
        assert result.rows == board("--matches", whole, "--metric", metric).rows
    assert result.data["rules"]["matches"] == "m.csv, m.csv (2)"
    assert result.data["skipped_matches"] == [{"line": 4, "reason": "a match against itself in m.csv (2)"}]
    assert [row.wins for row in hubruns.leaderboard(matches=[spring, autumn]).boards[0].rows] == [1, 1, 1]


def test_a_file_given_twice_counts_once(board, csv_file):
    path = csv_file("a,b,1,1")
    result = board("--matches", path, "--matches", path)
    assert records(result)["a"] == (1, 0, 0) and "is the same file as m.csv" in result.stderr


def test_urls_and_owners_are_joined_to_their_runs(hub, board, csv_file):
    for seed, repo in enumerate(["Ada/toy", "bob/toy", "cy/one", "cy/two", "di/new"]):
        hub.add(repo, run_files(seed=seed))
    path = csv_file(
        "https://huggingface.co/ada/toy/tree/main,bob,1,1",
        "ada/toy,hf.co/bob/toy,2,0.5",
        "cy,Ada,3,1",
        "di,di/old,4,1",
    )
    result = board("--env", "Toy", "--matches", path)
    assert {name: (result.rows[name]["repo"], *record) for name, record in records(result).items()} == {
        "Ada/toy": ("Ada/toy", 1, 1, 1),
        "bob/toy": ("bob/toy", 0, 1, 1),
        "cy": (None, 1, 0, 0),
        "di": (None, 1, 0, 0),
        "di/old": (None, 0, 0, 1),
    }
    assert set(result.unranked) == {"cy/one", "cy/two", "di/new"}
    assert "joined to none: cy and di." in result.data["match_notes"][0] and "cy and di" in result.stderr


def test_two_revisions_of_a_repo_are_two_players(board, csv_file):
    path = csv_file("https://huggingface.co/a/toy/tree/v1,https://huggingface.co/a/toy,1,1")
    assert records(board("--matches", path)) == {"a/toy@v1": (1, 0, 0), "a/toy": (0, 0, 1)}


def test_a_run_in_a_folder_plays_under_its_repos_id(hub, csv_file):
    hub.add("a/toy", {f"run1/{path}": data for path, data in run_files().items()})
    standings = hubruns.leaderboard(env="Toy", matches=csv_file("a/toy,b/toy,1,1"))
    assert (
        [row.name for row in standings.boards[0].rows] == standings.matches.players == ["a/toy/run1", "b/toy"]
    )


def test_a_private_repo_is_named_nowhere_on_a_site(hub, cli, csv_file, tmp_path):
    hub.add("a/toy", run_files())
    hub.add("student/secret", run_files(seed=1), private=True)
    path = csv_file("a/toy,student/secret,1,1", "a/toy,https://huggingface.co/student/secret/tree/v1,2,1")
    site = tmp_path / "site"
    result = cli(
        "leaderboard", "--env", "Toy", "--matches", path, "--site", site, "--format", "json", token="student"
    )
    assert [(row["name"], row["wins"]) for row in result.data["boards"][0]["rows"]] == [("a/toy", 2)]
    assert not [file for file in site.rglob("*") if file.is_file() and b"student/secret" in file.read_bytes()]


def test_the_limit_on_players_holds_across_files(cli, csv_file, monkeypatch):
    monkeypatch.setattr("hubruns.core.limits.PLAYERS", 3)
    one, two = csv_file("a,b,1,1"), csv_file("c,d,1,1", name="two.csv")
    assert "limit of 3 players" in cli("leaderboard", "--matches", one, "--matches", two, code=1).said


def test_a_local_run_with_a_new_policy_does_not_inherit_games(board, csv_file, tmp_path):
    for seed, name in enumerate("ab"):
        save(tmp_path / "runs" / name, {**run_files(seed=seed), "Toy.onnx": name.encode()})
    a, b = (hashlib.sha256(policy).hexdigest() for policy in (b"a", b"b"))
    path = csv_file(f"a,b,{JUNE},1,{a},{b}", header=f"{HEADER},sha256_1,sha256_2")
    assert records(board(tmp_path / "runs", "--matches", path)) == {"a": (1, 0, 0), "b": (0, 0, 1)}
    (tmp_path / "runs/a/Toy.onnx").write_bytes(b"retrained")
    result = board(tmp_path / "runs", "--matches", path)
    assert records(result) == {"b": (0, 0, 1)}
    assert {name: each["code"] for name, each in result.unranked.items()} == {
        "a": "no-matches",
        f"a (policy {a[:8]})": "replaced-policy",
    }


def test_games_of_two_builds_are_never_rated_together(cli, csv_file):
    rows = (f"a,b,{JUNE},1,Toy,{build},sampled,{'a' * 64},{'b' * 64}" for build in ("Toy@1", "Toy@2"))
    path = csv_file(*rows, header=f"{HEADER},behavior,build,settings,sha256_1,sha256_2")
    shown = " ".join(cli("leaderboard", "--matches", path).stdout.split())
    assert "Only the games of Toy in Toy@1 (sampled) are rated. Left out: 1 game of Toy in Toy@2" in shown
    assert [row.wins for row in hubruns.leaderboard(matches=path).boards[0].rows] == [1, 0]


def test_a_run_that_has_not_played_and_one_whose_policy_is_misnamed_get_their_own_reasons(
    board, csv_file, tmp_path
):
    for seed, (name, policy) in enumerate(
        {"a": "Toy", "b": "Toy", "idle": "Toy", "misnamed": "Other"}.items()
    ):
        save(tmp_path / "runs" / name, {**run_files(seed=seed), f"{policy}.onnx": name.encode()})
    unranked = board(tmp_path / "runs", "--matches", csv_file(f"a,b,{JUNE},1")).unranked
    assert {name: each["reason"] for name, each in unranked.items()} == {
        "idle": "It has played no match.",
        "misnamed": "It has no Toy.onnx to play with, only Other.onnx.",
    }


@pytest.mark.parametrize(
    ("results", "record"), [("0 0 1 -1", (1, 2, 1)), ("0 0 1", (1, 0, 2)), ("0 0.5 1 -1", (1, 1, 1))]
)
def test_zero_is_a_draw_beside_minus_one(board, csv_file, results, record):
    path = csv_file(*(f"a,b,{result}" for result in results.split()), header="model1,model2,result")
    assert records(board("--matches", path))["a"] == record


def test_the_encoding_and_the_time_zone_are_the_users(board, tmp_path):
    path, names = tmp_path / "m.csv", ["Иван", "Мария"]
    path.write_bytes(f"player1;player2;result;date\n{';'.join(names)};1;2026-06-01 01:30\n".encode("cp1251"))
    assert "--encoding" in board("--matches", path).stderr
    options = ("--matches", path, "--encoding", "cp1251", "--before", "2026-06-01T00:00:00Z")
    assert not board(*options).rows
    assert list(board(*options, "--timezone", "Europe/Moscow").rows) == names


@pytest.fixture
def runs_alike(tmp_path):
    """A folder with the runs `ppo` and `PPO`."""
    for seed, name in enumerate(["ppo", "PPO"]):
        save(tmp_path / "runs" / name, {**run_files(seed=seed), "Toy.onnx": name.encode()})
    if len(list((tmp_path / "runs").iterdir())) < 2:
        pytest.skip("This file system ignores letter case.")
    return tmp_path / "runs"


def test_typed_names_in_two_letter_cases_are_two_players_if_two_runs_have_them(board, csv_file, runs_alike):
    result = board(runs_alike, "--matches", csv_file("ppo,x,1,1", "PPO,x,2,0"))
    assert records(result) == {"ppo": (1, 0, 0), "PPO": (0, 0, 1), "x": (1, 0, 1)} and not result.unranked
    result = board(runs_alike, "--matches", csv_file("ppo,x,1,1"))
    assert (set(result.rows), result.unranked["PPO"]["code"]) == ({"ppo", "x"}, "no-matches")


def test_typed_names_in_two_letter_cases_are_two_players_if_they_met(board, csv_file):
    path = csv_file("ppo,PPO,PPO", "PPO,x,X", "Ada/toy,ada/toy,left", header="model1,model2,winner")
    result = board("--matches", path)
    assert records(result) == {"ppo": (0, 0, 1), "PPO": (1, 0, 1), "x": (1, 0, 0)}
    assert result.data["skipped_matches"] == [{"line": 4, "reason": "a match against itself"}]


def test_other_typed_names_in_two_letter_cases_are_one_player_with_a_note(board, csv_file):
    result = board("--matches", csv_file("Lyon,x,1,1", "lyon,x,2,0"))
    assert records(result) == {"Lyon": (1, 0, 1), "x": (1, 0, 1)}
    assert "Lyon = lyon" in result.data["match_notes"][0]


def test_played_names_in_two_letter_cases_are_two_players_though_they_never_met(board, csv_file, runs_alike):
    small, large, x = (hashlib.sha256(policy).hexdigest() for policy in (b"ppo", b"PPO", b"x"))
    rows = f"ppo,x,{JUNE},1,{small},{x}", f"PPO,x,{JUNE + 1},0,{large},{x}"
    path = csv_file(*rows, header=f"{HEADER},sha256_1,sha256_2")
    for sources in ((), (runs_alike,), (runs_alike / "ppo",)):
        result = board(*sources, "--matches", path)
        assert records(result) == {"ppo": (1, 0, 0), "PPO": (0, 0, 1), "x": (1, 0, 1)} and not result.unranked


def test_the_text_only_counts_replaced_policies(cli, board, csv_file):
    rows = (f"a,b,{JUNE + number},1,{str(number) * 64},{'b' * 64}" for number in range(8))
    path = csv_file(*rows, header=f"{HEADER},sha256_1,sha256_2")
    said = cli("leaderboard", "--matches", path).said
    assert "7 replaced policies" in said and "Unranked" not in said and "(policy" not in said
    assert [each["code"] for each in board("--matches", path).unranked.values()] == ["replaced-policy"] * 7


@pytest.mark.parametrize(("flag", "stem"), [("--matches", "games"), ("--evaluations", "episodes")])
@pytest.mark.parametrize("on_hub", [True, False])
def test_a_url_gives_the_board_of_the_same_files_on_disk(hub, cli, board, tmp_path, flag, stem, on_hub):
    content = (ROOT / f"tests/data/results-0.2.0/{stem}.csv").read_bytes()
    last = list(csv.DictReader(content.decode().splitlines()))[-1]
    name, policy = last.get("name", last.get("model1")), last.get("sha256", last.get("sha256_1"))
    words = {"code": "bad-actions", "reason": "It failed.", "fix": "Train again."}
    refusal = {"name": name, "sha256": policy, "time": 2**31, "behavior": last["behavior"], **words}
    alone = {f"{stem}.csv": content}
    both = alone | {f"{stem}.refused.json": json.dumps([refusal]).encode()}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for folder, own in {"alone": alone, "both": both}.items():
            hub.add(f"org/{folder}", files_of(save(tmp_path / folder, own)))
            start = (
                f"{hub.url}/org/{folder}/blob/main"
                if on_hub
                else f"http://127.0.0.1:{server.server_port}/{folder}"
            )
            result = board(flag, f"{start}/{stem}.csv")
            assert result.data == board(flag, tmp_path / folder / f"{stem}.csv").data
            assert (name in result.rows, "refused" in result.stderr) == (own is alone, False)
        server.shutdown()
    if on_hub:
        hub.fail("refused", 500)
        assert f"{stem}.refused.json" in cli("leaderboard", flag, f"{start}/{stem}.csv", code=1).said


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass
