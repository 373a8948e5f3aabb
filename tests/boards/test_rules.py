"""Boards with claims, duplicates, organisers' rules and matches."""

import csv
import io

import pytest
import yaml

import hubruns
from tests.logs import FIXTURES, STATUS, run_files, save

DAY = 86_400
DEADLINE, AT = "2024-01-01", 1_704_067_200


def claiming(value):
    result = {"dataset": {"name": "ML-Agents-Toy"}, "metrics": [{"type": "mean_reward", "value": value}]}
    return {"README.md": f"---\n{yaml.safe_dump({'model-index': [{'results': [result]}]})}---\n".encode()}


@pytest.mark.parametrize(
    ("claim", "flagged"),
    [
        ("12.3+/-4.5", False),
        ("12.3 ± 4.5", False),
        (12.3, False),
        ("nan", False),
        ("n/a", False),
        ([1], False),
        ("99 +/- 1", True),
        (-5, True),
    ],
)
def test_claims_are_shown_and_never_ranked(hub, board, claim, flagged):
    hub.add("a/toy", {**run_files(12.0), **claiming(claim)})
    hub.add("b/words", claiming(1000))
    hub.add("c/odd", {"README.md": b"---\nmodel-index: [5, {results: 7}]\n---\n"})
    result = board("--env", "Toy")
    row = result.rows["a/toy"]
    assert (row["value"], row["claimed"], "claim-differs" in row["flags"]) == (12, str(claim), flagged)
    assert result.unranked["b/words"]["claimed"] == "1000" and len(hub.requests("api")) == 1


def test_of_duplicates_the_first_upload_is_ranked(hub, board, cli):
    copy = hub.add("a/older-repo", {"README.md": b""})
    original = hub.add("z/original", run_files())
    copy.commit(run_files(), time=hub.now + DAY)
    original.commit({"README.md": b"edited"}, time=hub.now + 2 * DAY)
    hub.add("m/other", run_files(seed=1))
    result = board("--env", "Toy")
    assert set(result.rows) == {"z/original", "m/other"}
    assert result.unranked["a/older-repo"]["reason"] == "It has the same logs as z/original."
    # Only the two that share their logs are asked about, for their histories and upload times, and only once.
    asked = [request.path for request in hub.requests("api")]
    assert len(asked) == 1 + 2 * 4 and not any("m/other" in path for path in asked)
    assert board("--env", "Toy").stdout == board("--env", "Toy", "--offline").stdout == result.stdout
    assert len(hub.requests("api")) == len(asked) + 1
    assert "same logs as z/original" in cli("show", "a/older-repo").said


def test_of_local_duplicates_the_first_name_is_ranked(board, tmp_path):
    for name in "ba":
        save(tmp_path / name, run_files())
    assert list(board(tmp_path).rows) == ["a"]


def test_other_environment_parameters_are_flagged(board, tmp_path):
    for seed, gravity in enumerate([9.8, 9.8, 1.6]):
        sampler = {"sampler_parameters": {"value": gravity, "seed": seed}}
        save(
            tmp_path / f"r{seed}", run_files(seed=seed, top={"environment_parameters": {"gravity": sampler}})
        )
    assert [row["flags"] for row in board(tmp_path).rows.values()] == [[], [], ["parameters-differ"]]


def test_elo_is_moved_to_a_start_of_1200(board, tmp_path):
    save(tmp_path / "r", run_files(elo=2100, settings={"self_play": {"initial_elo": 2000}}))
    assert board(tmp_path).rows["r"]["value"] == 1300


def test_step_and_author_rules(hub, board, cli):
    hub.add("ann/slow", {**run_files(range(1, 21), seed=1), "Toy.onnx": b"1"})
    hub.add("ann/fast", {**run_files([12.0] * 20, seed=2), "Toy.onnx": b"2"})
    hub.add("bob/short", {**run_files([15.0] * 5, seed=3), "Toy.onnx": b"3"})

    def values(*rules):
        result = board("--env", "Toy", *rules)
        assert len(result.rows) + len(result.unranked) == 3
        return [(name, row["value"], *row["flags"]) for name, row in result.rows.items()]

    assert values() == [("ann/slow", 19), ("bob/short", 15), ("ann/fast", 12)]
    assert values("--min-steps", "10k") == [("ann/slow", 19), ("ann/fast", 12)]
    assert values("--at-step", "10k") == [
        ("bob/short", 15, "short-of-budget"),
        ("ann/fast", 12),
        ("ann/slow", 9),
    ]
    assert values("--best-per-author") == [("ann/slow", 19), ("bob/short", 15)]
    assert values("--top", "1") == [("ann/slow", 19)]
    for form in ("table", "markdown", "csv", "json"):
        text = cli("leaderboard", "--env", "Toy", "--min-steps", "1234", "--format", form).stdout
        assert "1234" in text and hub.repos["ann/slow"].head.sha[:7] in text


def test_a_later_push_neither_helps_nor_disqualifies(hub, board):
    hub.page_size = 3
    hub.add("a/still", run_files(1.0, seed=1))
    early = (improved := hub.add("b/improved", run_files(2.0, seed=2))).head
    for day in range(4):
        improved.commit(run_files(9.0, seed=2), time=AT + day * DAY)
    hub.add("c/wiped", files := run_files(3.0, seed=3)).commit(dict.fromkeys(files), time=AT + DAY)
    hub.add("d/late", run_files(8.0, seed=4), created=AT + DAY)
    latest = board("--env", "Toy")
    hub.log.clear()

    result = board("--env", "Toy", "--before", DEADLINE)
    assert {name: row["value"] for name, row in result.rows.items()} == {
        "a/still": 1,
        "b/improved": 2,
        "c/wiped": 3,
    }
    assert (
        result.rows["b/improved"]["revision"] == early.sha
        and "no commit before" in result.unranked["d/late"]["reason"]
    )
    assert {
        request.path.split("/")[3] for request in hub.requests("api") if request.path != "/api/models"
    } == {"b", "c"}
    hub.log.clear()
    assert board("--env", "Toy", "--before", DEADLINE).stdout == result.stdout
    assert {request.path for request in hub.log} == {"/api/models"}
    assert board("--env", "Toy", "--before", DEADLINE, "--offline").stdout == result.stdout
    assert board("--env", "Toy", "--offline").stdout == latest.stdout


def test_where_is_my_model(hub, cli):
    for i in range(5):
        hub.add(f"u{i}/toy", run_files(float(i), seed=i))
    hub.add("u9/untagged", run_files(), env=None)
    hub.add("student/private", run_files(), private=True)
    assert "only stored Toy run" in cli("show", "u3/toy").said
    cli("fetch", "--env", "Toy")
    assert "Rank 2 of 5 stored Toy runs by reward, ahead of 75% of the others" in cli("show", "u3/toy").said
    assert "lacks the tag ML-Agents-Toy" in cli("show", "u9/untagged").said
    assert "It is private" in cli("show", "student/private", token="student").said


def test_matches_join_the_logs_by_repo(hub, board, cli):
    for i, elo in enumerate([1300, 1500, 1700]):
        hub.add(f"u{i}/toy", run_files(elo=elo, seed=i))
    rows = [
        "model1,model2,timestamp,result",
        *["U0/toy,u1/toy,1,1"] * 30,
        f"u1/toy,x/gone,{AT},0.5",
        "u1/toy,,1,1",
    ]
    hub.add("org/data", {"history.csv": "\n".join(rows).encode()}, env=None)
    url = f"{hub.url}/datasets/org/data/blob/main/history.csv"
    result = board("--env", "Toy", "--matches", url)
    assert [
        (n, r["training_elo"], r["wins"], r["draws"], r["losses"], r["provisional"])
        for n, r in result.rows.items()
    ] == [
        *(
            ("u0/toy", 1300, 30, 0, 0, False),
            ("u1/toy", 1500, 0, 1, 30, False),
            ("x/gone", None, 0, 1, 0, True),
        )
    ]
    assert (
        result.unranked["u2/toy"]["code"] == "no-matches" and result.data["rules"]["matches"] == "history.csv"
    )
    assert result.data["skipped_matches"] == [{"line": 33, "reason": "an empty name"}]
    assert "x/gone" not in board("--matches", url, "--before", DEADLINE).rows
    assert (
        "Training ELO" in cli("leaderboard", "--env", "Toy", "--matches", url, "--format", "markdown").stdout
    )


def test_csv_has_the_unranked_too(cli):
    rows = {
        row["name"]: row
        for row in csv.DictReader(io.StringIO(cli("leaderboard", FIXTURES, "--format", "csv").stdout))
    }
    assert (
        rows["snowballtarget"]["rank"] == rows["snowballtarget"]["value"] == ""
        and rows["snowballtarget"]["fix"]
    )
    assert (rows["huggy"]["provisional"], rows["toy-complete"]["rank_high"]) == ("true", "4")


@pytest.mark.parametrize(
    "arguments",
    [
        *(["--at-step", "two"], ["--at-step", "2.000"], ["--min-steps", "0"], ["--before", "01/02/2026"]),
        *(
            ["--before", DEADLINE],
            ["--metric", "rating"],
            ["--k", "4"],
            ["--matches", STATUS, "--metric", "elo"],
        ),
    ],
)
def test_wrong_usage_exits_with_2(cli, arguments):
    assert cli("leaderboard", FIXTURES, *arguments, code=2).stderr.startswith("Error:")


def test_a_match_url_on_another_host_gets_no_token(hub, cli):
    assert (
        "answered 404"
        in cli("leaderboard", "--matches", f"{hub.storage_url}/m.csv", token="student", code=1).stderr
    )
    hub.fail("m.csv", "drop")
    assert (
        "m.csv: It cannot be downloaded"
        in cli("leaderboard", "--matches", f"{hub.storage_url}/m.csv", code=1).stderr
    )
    assert {request.token for request in hub.log} == {None}


def test_a_loaded_run_takes_no_claim_that_may_be_of_another_run_in_its_repo(hub):
    files = {
        f"{env}/{path}": data for env in ("Toy", "Other") for path, data in run_files(behavior=env).items()
    }
    hub.add("a/two", {**files, **claiming(7)})
    for source in ("a/two", hubruns.load("a/two")):
        claims = {board.env: board.rows[0].claimed for board in hubruns.leaderboard(source).boards}
        assert claims == {"Toy": "7", "Other": None}
