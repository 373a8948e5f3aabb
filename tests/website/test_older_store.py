"""What an older store knows never puts a repo back on a site, and a Space says what it still names."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import hubruns
from tests.logs import files_of
from tests.website.test_site_guard import ranks
from tests.website.test_site_names import (
    PUBLIC,
    SECRET,
    add_repos,
    files_for,
    holding,
    ranked,
    write_episodes,
    write_games,
)

TOY = ("leaderboard", "--env", "Toy")
SITE = ("--site", "site")
PUBLISH = ("--publish", "organiser/board")
OLD = ("--store", "old", "--offline")


@pytest.fixture
def secret(hub, cli, tmp_path, monkeypatch):
    """A repo that is public for now, as the store `old` knows."""
    monkeypatch.chdir(tmp_path)
    repo = add_repos(hub, private=False)
    cli("fetch", "--env", "Toy", "--store", "old")
    write_games(tmp_path / "games.csv", [*PUBLIC, SECRET])
    write_episodes(tmp_path / "episodes.csv", [*PUBLIC, SECRET])
    return repo


@pytest.mark.parametrize(
    "board",
    [
        TOY,
        ("leaderboard", "--matches", "games.csv"),
        ("leaderboard", "--evaluations", "episodes.csv"),
    ],
)
@pytest.mark.parametrize(
    ("was_on_site", "learns"),
    [(True, "online"), (True, "by fetch"), (False, "with a token"), (False, "by fetch")],
)
def test_an_older_store_does_not_bring_a_private_repo_back(cli, secret, tmp_path, board, was_on_site, learns):
    cli(*TOY, *(board[1:] + SITE if was_on_site else ()), "--store", "store")
    secret.private = True
    if learns == "by fetch":
        cli("fetch", "--env", "Toy")
    how = ["--offline"] if learns == "by fetch" else []
    cli(*board, *SITE, *how, "--replace", token="organiser" if learns == "with a token" else None)
    assert holding(files_of(tmp_path / "site")) == []
    for _ in range(2):
        said = cli(*board, *SITE, *OLD).said
        assert holding(files_of(tmp_path / "site")) == []
        assert set(PUBLIC) <= set(ranked(tmp_path / "site"))
        assert f"newer than what the store knows of them: {SECRET}." in said


def test_the_site_is_the_same_whichever_repo_it_left_off(hub, cli, tmp_path):
    """So nothing in it, not even a hash, lets a guess at the name be confirmed."""
    for seed, name in enumerate(PUBLIC):
        hub.add(name, files_for(name, float(seed), seed))
    sites, now = [], hub.now
    for name in (SECRET, "someone/else"):
        hub.now = now
        repo, site = hub.add(name, files_for(name, 9.0, 9)), tmp_path / str(len(sites))
        cli(*TOY, "--site", site)
        repo.private = True
        cli(*TOY, "--site", site)
        files = files_of(site)
        manifest = json.loads(files.pop("hubruns-site.json"))
        assert manifest["repos"].pop("as_of") > 0
        sites.append((files, manifest))
    assert sites[0] == sites[1] and sites[0][1]["repos"]["public"] == PUBLIC


def test_a_store_that_has_seen_a_repo_since_adds_it_offline(hub, cli, secret, tmp_path):
    secret.private = True
    cli(*TOY, *SITE)
    hub.add("new/toy", files_for("new/toy", 4.0, 4))
    cli("fetch", "new/toy", "--store", "old")
    cli(*TOY, *SITE, *OLD)
    assert "new/toy" in ranked(tmp_path / "site") and holding(files_of(tmp_path / "site")) == []
    secret.private = False
    cli("fetch", "--env", "Toy", "--store", "old")
    assert "Left off" not in cli(*TOY, *SITE, *OLD).said and SECRET in ranked(tmp_path / "site")


@pytest.mark.parametrize("sightings", [None, b"{", b'{"organiser/zq7hush": "soon"}'])
def test_a_store_without_times_counts_as_older(cli, secret, tmp_path, sightings):
    secret.private = True
    cli(*TOY, *SITE)
    before, file = files_of(tmp_path / "site"), tmp_path / "old/public.json"
    file.write_bytes(sightings) if sightings else file.unlink()
    cli(*TOY, *SITE, *OLD)
    assert holding(files_of(tmp_path / "site")) == []
    assert files_of(tmp_path / "site")["leaderboard.csv"] == before["leaderboard.csv"]


def test_an_older_store_does_not_erase_the_history_of_a_repo_that_it_lacks(hub, cli, secret, tmp_path):
    hub.add("new/toy", files_for("new/toy", 20.0, 4))
    cli(*TOY, *SITE)
    cli(*TOY, *SITE, *OLD)
    assert ranks(files_of(tmp_path / "site"))["toy reward"]["new/toy"] == {1: 1, 2: None}


def test_a_note_on_a_copy_does_not_name_the_original_again(hub, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original = add_repos(hub, private=False, copied=True)
    cli(*TOY, "--store", "old")
    cli("leaderboard", *PUBLIC, *SITE, "--store", "old")
    before = files_of(tmp_path / "site")
    cli("leaderboard", *PUBLIC, *SITE, *OLD)
    assert holding(before) and files_of(tmp_path / "site") == before
    shutil.copytree("old", "store")
    original.private = True
    cli("leaderboard", *PUBLIC, *SITE)
    cli("leaderboard", *PUBLIC, *SITE, *OLD)
    assert holding(files_of(tmp_path / "site")) == []


@pytest.mark.parametrize(("place", "later"), [(SITE, ()), (SITE, ("--offline",)), (PUBLISH, ())])
def test_a_typed_name_stays_off_when_a_new_store_cannot_tell_that_it_is_a_repo(
    hub, cli, tmp_path, monkeypatch, place, later
):
    monkeypatch.chdir(tmp_path)
    student = hub.add("student/zq7hush", files_for("student", 1.0, 1))
    (tmp_path / "typed.csv").write_text(f"model1,model2,result\nAC/DC,{student.id},1\nChad,AC/DC,1\n")
    league = ("leaderboard", "--matches", "typed.csv", *place)

    def files():
        return files_of(tmp_path / "site") if place == SITE else hub.spaces["organiser/board"].files

    cli(*league, token="organiser")
    assert holding(files())
    student.private = True
    for store, more in (("second", ()), ("third", later)):
        cli(*league, "--store", store, *more, token="organiser")
        assert holding(files()) == [] and b"AC/DC" in files()["leaderboard.csv"]


@pytest.mark.parametrize("down", [".*", "/api/models\\?", f"/api/models/{SECRET}"])
@pytest.mark.parametrize("board", [TOY, (*TOY, "--matches", "games.csv"), ("leaderboard", SECRET, *PUBLIC)])
def test_an_outage_does_not_fall_back_on_the_older_store(
    hub, cli, secret, tmp_path, monkeypatch, board, down
):
    monkeypatch.setattr("hubruns.hub.connection.FIRST_PAUSE", 0)
    secret.private = True
    cli(*TOY, *board[3:] * (board[1] == "--env"), *SITE)
    before = files_of(tmp_path / "site")
    hub.fail(down, 503)
    cli(*board, *SITE, "--store", "old", code=1)
    assert files_of(tmp_path / "site") == before


@pytest.mark.parametrize("site_is_kept", [True, False])
def test_a_contest_goes_by_its_site_and_its_ledger_and_not_by_an_older_store(
    cli, secret, tmp_path, site_is_kept
):
    (tmp_path / "class.csv").write_text("\n".join(["Repo", *PUBLIC, SECRET]))
    (tmp_path / "contest.yaml").write_text("from: class.csv\nenv: Toy\npass-mark: 1\nsite: site\n")
    for results in ("games.csv", "episodes.csv"):
        (tmp_path / results).unlink()
    cli("contest", "update", ".", "--store", "old")
    assert SECRET in ranked(tmp_path / "site")
    ledger = (tmp_path / "submissions.csv").read_bytes()
    secret.private = True
    cli("contest", "update", ".", token="organiser")
    if site_is_kept:
        (tmp_path / "submissions.csv").write_bytes(ledger)
    else:
        shutil.rmtree("site")
    cli("contest", "update", ".", *OLD)
    assert holding(files_of(tmp_path / "site")) == [] and set(ranked(tmp_path / "site")) == set(PUBLIC)


def test_a_slow_build_does_not_undo_a_newer_one(hub, secret, tmp_path):
    hubruns.site(env="Toy", folder="site")

    def overtake(_):
        if not secret.private:
            secret.private = True
            hubruns.site(env="Toy", folder="site", store="other")

    with pytest.raises(hubruns.HubrunsError, match=f"A newer build may have left {SECRET} off"):
        hubruns.site(env="Toy", folder="site", progress=overtake)
    assert holding(files_of(tmp_path / "site")) == []


@pytest.mark.parametrize("shown", ["ranked", "unranked", "included"])
@pytest.mark.parametrize("store", ["store", "another"])
def test_the_publish_that_takes_a_repo_off_gives_a_command_that_erases_it(hub, cli, tmp_path, shown, store):
    repo = add_repos(hub, private=shown == "included")
    if shown == "unranked":
        repo.commit(dict.fromkeys(repo.files) | {"README.md": b""})
    first = cli(*TOY, *PUBLISH, *["--include-private"] * (shown == "included"), token="organiser")
    repo.private, space = True, hub.spaces["organiser/board"]
    again = (*TOY, *PUBLISH, "--store", tmp_path / store)
    said = cli(*again, token="organiser").said
    assert f"earlier commits of organiser/board still name what is now private or deleted: {SECRET}." in said
    assert holding(space.files) == [] and holding(space.head.parent.files)
    files = space.files
    _, *arguments = shlex.split(re.search("`(python .*)`", said)[1])
    if store == "store":
        subprocess.run(
            [sys.executable, *arguments], env={**os.environ, "HF_TOKEN": "hf_organiser"}, check=True
        )
        assert [commit.files for commit in space.head.history()] == [files]
    last = cli(*again, token="organiser").said
    assert "Already up to date" in last and "earlier commits" not in first.said + last
