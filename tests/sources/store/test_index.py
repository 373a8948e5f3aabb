"""The index: each commit is parsed once, and the records stay the truth."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.logs import ROOT, run_files

OFFLINE = ("--env", "Toy", "--offline")


@pytest.fixture
def released(store):
    return shutil.copytree(ROOT / "tests/data/store-format-1", store)


@pytest.fixture
def forbid_parsing(monkeypatch):
    return lambda: monkeypatch.setattr("hubruns.sources.summaries.read_run", pytest.fail)


def execute(path, statement):
    with sqlite3.connect(path) as db:
        db.executescript(statement)
    db.close()


def test_one_parse_serves_budgets_deadlines_and_sites(hub, board, forbid_parsing, tmp_path):
    hub.add("a/toy", run_files([1.0] * 20 + [5.0] * 20))
    first = board("--env", "Toy").stdout
    forbid_parsing()
    assert board("--env", "Toy").stdout == board(*OFFLINE).stdout == first
    assert board(*OFFLINE, "--at-step", "20k").rows["a/toy"]["value"] == 1
    assert board("--env", "Toy", "--before", "2100-01-01").rows["a/toy"]["value"] == 5
    assert board(*OFFLINE, "--site", tmp_path / "site").stdout == first


def test_a_process_keeps_its_index_when_the_source_changes_beneath_it(
    released, board, forbid_parsing, monkeypatch, tmp_path
):
    first = board(*OFFLINE).stdout
    forbid_parsing()
    monkeypatch.setattr("hubruns.sources.store.index.__file__", str(tmp_path / "upgraded/a/b/index.py"))
    assert board(*OFFLINE).stdout == first


def test_a_warm_board_opens_no_record_and_no_log(released, board):
    board(*OFFLINE)
    script = (
        "import sys, hubruns\n"
        "sys.addaudithook(lambda event, arguments: event == 'open' and print(arguments[0]))\n"
        "print(len(hubruns.leaderboard(env='Toy', offline=True).boards[0].rows))"
    )
    *opened, rows = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.split()
    # Only the two repos that are left off the board are looked up again.
    in_store = {path.partition("/repos/")[2] for path in opened if "/repos/" in path}
    assert rows == "2" and in_store <= {"cy--gated/repo.json", "di--bare/repo.json"}


def test_a_record_that_another_process_changes_is_noticed(released, board):
    assert list(board(*OFFLINE).rows) == ["ann/Toy", "bob/renamed"]
    path = released / "repos/ann--toy/repo.json"
    # The edit keeps the file's size and its inode.
    path.write_text(path.read_text().replace("5.1 +/- 1", "9.9 +/- 1"))
    assert board(*OFFLINE).rows["ann/Toy"]["claimed"] == "9.9 +/- 1"
    path.write_text(json.dumps({**json.loads(path.read_text()), "gone": True}))
    shutil.rmtree(released / "repos/bob--renamed")
    assert list(board(*OFFLINE).rows) == ["abe/copy"]


def test_a_new_commit_takes_the_old_ones_place(hub, board, store):
    repo = hub.add("a/toy", run_files([1.0] * 40))
    assert board("--env", "Toy").rows["a/toy"]["value"] == 1
    repo.commit(run_files([2.0] * 40))
    assert board("--env", "Toy").rows["a/toy"]["value"] == 2
    with sqlite3.connect(store / "index.sqlite") as db:
        assert db.execute("SELECT count(*) FROM summaries").fetchone() == (1,)
        assert db.execute("SELECT count(*) FROM packed_runs").fetchone() == (1,)
    db.close()


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b"not a database" * 500),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: execute(path, "UPDATE summaries SET data = (SELECT max(data) FROM summaries)"),
        lambda path: execute(path, "UPDATE summaries SET data = '['; UPDATE packed_runs SET data = x'90'"),
        lambda path: execute(path, "UPDATE records SET record = x'80'"),
        lambda path: execute(path, "DROP TABLE summaries"),
        # This is what release 0.1.0 does to an index that it did not write.
        lambda path: execute(
            path,
            "DROP TABLE summaries; CREATE TABLE summaries (repo, view, data); PRAGMA user_version = 7",
        ),
    ],
)
def test_the_index_rebuilds_itself_offline(released, board, forbid_parsing, harm):
    expected = board(*OFFLINE).stdout
    harm(released / "index.sqlite")
    assert board(*OFFLINE).stdout == expected
    forbid_parsing()
    assert board(*OFFLINE).stdout == expected


def test_a_site_is_whole_though_the_index_has_lost_its_pages(released, board, tmp_path):
    def site(name):
        board(*OFFLINE, "--site", tmp_path / name)
        return {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*") if path.is_file()}

    expected = site("first")
    execute(released / "index.sqlite", "UPDATE pages SET data = x'00'")
    assert site("second") == expected


@pytest.fixture
def workers_only(monkeypatch):
    """Sends every item to a worker process."""
    monkeypatch.setattr("hubruns.core.parallel._Workers.are_ready", lambda _: True)
    monkeypatch.setattr("hubruns.core.parallel.can_fork", lambda: False)


def test_worker_processes_give_the_same_board(released, board, forbid_parsing, request):
    expected = board(*OFFLINE).stdout
    (released / "index.sqlite").unlink()
    request.getfixturevalue("workers_only")
    forbid_parsing()
    assert board(*OFFLINE).stdout == expected


@pytest.mark.parametrize("command", ["show", "leaderboard"])
def test_verbose_shows_the_traceback_of_a_failure_in_a_worker(
    hub, cli, workers_only, tmp_path, monkeypatch, command
):
    (tmp_path / "sitecustomize.py").write_text(
        "from hubruns.analyze import diagnosis\n"
        "diagnosis.judged = lambda run, now: {}['broken in a worker']\n"
    )
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(ROOT)]))
    hub.add("a/toy", run_files())
    quiet = cli(command, "a/toy")
    assert "unexpected KeyError" in quiet.said and "Traceback" not in quiet.said
    logged = cli(command, "a/toy", "--verbose").stderr
    assert "Reading a/toy failed.\nTraceback" in logged and "KeyError: 'broken in a worker'" in logged


def test_a_change_anywhere_in_the_package_outdates_the_index(released, tmp_path):
    package = shutil.copytree(ROOT / "hubruns", tmp_path / "copy/hubruns")

    def version():
        command = [sys.executable, "-m", "hubruns", "leaderboard", *OFFLINE]
        subprocess.run(command, cwd=package.parent, check=True, capture_output=True, timeout=120)
        with closing(sqlite3.connect(released / "index.sqlite")) as db:
            return db.execute("PRAGMA user_version").fetchone()

    before = version()
    with (package / "analyze/__init__.py").open("a") as file:
        file.write("# changed\n")
    assert version() != before
