"""The loopback Hub answers the unmodified client, so our tests rest on the client's reading of the API."""

from pathlib import Path
from typing import get_args

import pytest
from huggingface_hub import HfApi, errors
from huggingface_hub.hf_api import ExpandModelProperty_T

from hubruns.hub import listing
from hubruns.hub.connection import Connection
from tests.logs import STATUS, files_of, run_files


def test_the_client_downloads_a_snapshot(hub, tmp_path):
    hub.add("student/a", files := run_files())
    folder = HfApi(endpoint=hub.url).snapshot_download("student/a", cache_dir=tmp_path)
    assert files_of(Path(folder)) == files
    assert {request.host for request in hub.log} == {"hub", "storage"}


def test_our_paging_agrees_with_the_clients(hub):
    hub.page_size = 2
    for i in range(5):
        repo = hub.add(f"student/r{i}", run_files())
    for i in range(4):
        repo.commit({"note": bytes([i])})
    api, ours = HfApi(endpoint=hub.url), Connection(print)

    theirs = list(api.list_models(filter="ML-Agents-Toy", expand=["sha", "siblings"]))
    assert len(theirs) == 5
    assert [(r.id, r.commit, r.files) for r in listing.list_repos(ours, ["ML-Agents-Toy"])] == [
        (m.id, m.sha, tuple(s.rfilename for s in m.siblings)) for m in theirs
    ]
    first = api.list_repo_commits(repo.id)[-1]
    assert (
        listing.commit_before(ours, repo.id, repo.head.sha, first.created_at.timestamp() + 1)
        == first.commit_id
    )
    (info,) = api.get_paths_info(repo.id, [STATUS], expand=True)
    assert listing.upload_time(ours, repo.id, repo.head.sha, STATUS) == info.last_commit.date.timestamp()


def test_the_client_recognizes_each_error(hub, tmp_path):
    hub.add("student/gated", run_files(), gated=True)
    hub.add("student/disabled", run_files(), disabled=True)
    api = HfApi(endpoint=hub.url)
    with pytest.raises(errors.RepositoryNotFoundError):
        api.model_info("student/missing")
    with pytest.raises(errors.DisabledRepoError):
        api.model_info("student/disabled")
    with pytest.raises(errors.RevisionNotFoundError):
        api.model_info("student/gated", revision="v9")
    with pytest.raises(errors.GatedRepoError):
        api.hf_hub_download("student/gated", STATUS, cache_dir=tmp_path)


def test_we_expand_only_fields_that_the_client_knows():
    assert set(listing._EXPAND) <= set(get_args(ExpandModelProperty_T))
