"""Policy files on demand, and their hashes without a download."""

import hashlib
from contextlib import contextmanager

import pytest

import hubruns
from hubruns.core.errors import BadFileError, OutageError
from hubruns.sources.commits import RepoRequest
from hubruns.sources.policies import policy_file, policy_sha256
from hubruns.sources.repos import fetch_repos
from hubruns.sources.selection import select
from hubruns.sources.workspace import Workspace
from tests.logs import run_files
from tests.loopback.routes import Reply

FINAL, CHECKPOINT = "Toy.onnx", "Toy/Toy-10000.onnx"
WEIGHTS = {FINAL: b"final weights", CHECKPOINT: b"earlier weights"}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@contextmanager
def opened(repo="student/a", **options):
    with Workspace(select([repo], options)) as workspace:
        (commit,) = fetch_repos(workspace, [RepoRequest(repo)])
        yield workspace, commit


def weights_downloaded(hub):
    return [path for _, path in hub.downloads() if path.endswith(".onnx")]


def test_a_board_records_the_policys_hash_with_one_call_and_no_download(hub, board):
    hub.add("student/a", {**run_files(), **WEIGHTS})
    board("--env", "Toy")
    assert len(hub.requests("api")) == 2 and not any(".onnx" in request.path for request in hub.log)
    hub.log.clear()
    board("--env", "Toy")
    with opened(offline=True) as both:
        assert policy_sha256(*both, FINAL) == sha256(WEIGHTS[FINAL])
        assert policy_sha256(*both, CHECKPOINT) is None
    assert [request.path for request in hub.log] == ["/api/models"]


def test_a_policy_is_downloaded_once_and_is_there_offline(hub):
    for name in "ab":
        hub.add(f"student/{name}", {**run_files(seed=ord(name)), **WEIGHTS})
    for repo, offline in (("student/a", False), ("student/b", False), ("student/a", True)):
        with opened(repo, offline=offline) as both:
            for path, data in WEIGHTS.items():
                policy = policy_file(*both, path, limit=100)
                assert (policy.path.read_bytes(), policy.sha256) == (data, sha256(data))
    assert weights_downloaded(hub) == [FINAL, CHECKPOINT]


def test_a_policy_outside_lfs_gets_its_sha256_once_it_is_stored(hub):
    hub.add("student/a", {**run_files(), **WEIGHTS}, outside_lfs={FINAL})
    with opened() as both:
        assert policy_sha256(*both, FINAL) is None
        assert policy_file(*both, FINAL, 100).sha256 == policy_sha256(*both, FINAL) == sha256(WEIGHTS[FINAL])


def test_what_cannot_be_given_says_why(hub):
    hub.add("student/a", {**run_files(), **WEIGHTS})
    with opened() as both:
        for path, limit, code in ((FINAL, 5, "over-limit"), ("Other.onnx", 100, "missing-file")):
            with pytest.raises(BadFileError) as refusal:
                policy_file(*both, path, limit)
            assert refusal.value.code == code
    with opened(offline=True) as both, pytest.raises(OutageError, match="without --offline"):
        policy_file(*both, FINAL, 100)
    assert weights_downloaded(hub) == []


@pytest.mark.parametrize("fault", ["garbled", "cut", Reply(200, b"<html>This site is blocked.</html>")])
def test_a_wrong_download_is_never_kept(hub, store, fault):
    hub.add("student/a", {**run_files(), **WEIGHTS})
    hub.fail("/blobs/.*onnx", fault)
    with opened() as both:
        with pytest.raises(OutageError, match="does not match the Hub's hash"):
            policy_file(*both, FINAL, 20)
        assert list(store.glob("policies/*")) == list(store.glob("incoming/*")) == []
        hub.clear_faults()
        assert policy_file(*both, FINAL, 20).path.read_bytes() == WEIGHTS[FINAL]


def test_a_damaged_policy_is_downloaded_again(hub):
    hub.add("student/a", {**run_files(), **WEIGHTS})
    with opened() as both:
        policy_file(*both, FINAL, 100).path.write_bytes(WEIGHTS[FINAL].upper())
        assert policy_file(*both, FINAL, 100).path.read_bytes() == WEIGHTS[FINAL]


def test_a_failure_to_learn_the_hash_keeps_the_run_and_is_made_up_for(hub, board):
    hub.add("student/a", {**run_files(), **WEIGHTS})
    hub.fail("blobs=true", 503)
    result = board("--env", "Toy")
    assert list(result.rows) == ["student/a"] and "policy of student/a is unknown" in result.said
    hub.clear_faults()
    board("--env", "Toy")
    with opened(offline=True) as both:
        assert policy_sha256(*both, FINAL) == sha256(WEIGHTS[FINAL])
    assert len(hub.downloads()) == 3


def test_a_policy_is_counted_and_goes_with_the_last_commit_that_holds_it(hub, cli):
    repos = [hub.add(f"student/{name}", {**run_files(), FINAL: b"12345"}) for name in "abc"]
    for repo in repos:
        with opened(repo.id) as both:
            policy_file(*both, FINAL, 100)
    repos[2].commit({FINAL: b"1234567"})
    with opened("student/c") as both:
        policy_file(*both, FINAL, 100)
    report = hubruns.upkeep()
    assert (report.policies, report.policy_bytes, report.prunable_bytes) == (2, 12, 0)
    assert "Policies 2, which take 12 B" in cli("store").said
    assert hubruns.upkeep(remove="student/a").policies == 2
    assert hubruns.upkeep(remove="student/b").policy_bytes == 7
    repos[2].commit({FINAL: b"123"})
    hubruns.fetch("student/c")
    assert hubruns.upkeep().prunable_bytes == 7
    assert hubruns.upkeep(prune=True).policies == 0
