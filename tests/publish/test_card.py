"""Cards, printed, written to a file, and pushed through the loopback Hub."""

import os
import re
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from huggingface_hub import ModelCard

import hubruns
from tests.logs import EVENTS, FIXTURES, ROOT, SHARED, STATUS, files_of, run_files, save, status_file

STOCK = b"---\nlibrary_name: ml-agents\ntags:\n- Toy # mine\n---\n\n  # Agent\n  Text\n\n  ## Usage\n  More\n"
DOUBTS = ("sources-disagree", "inconsistent-logs", "episodes-stopped", "resume-dip", "inference-score")
PRIVATE = re.compile("someuser|some user|some-host|some-laptop")


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr("hubruns.hub.writes.pause", lambda *_: None)


@pytest.fixture
def repo(hub):
    return hub.add("student/toy", {**run_files(3.5, noise=2.25), "README.md": STOCK})


def metrics(readme):
    results = ModelCard(readme.decode()).data.eval_results or []
    return [(result.metric_type, result.metric_value) for result in results]


def writes(hub):
    return [request for request in hub.log if "/commit/" in request.path]


def test_printing_and_diffing_write_nothing(hub, repo, cli):
    printed = cli("card", "student/toy").stdout
    assert "**Mean reward 3.50 +/- 2.25** over 60 training episodes" in printed
    assert ("student/toy", "README.md") not in hub.downloads()
    diff = cli("card", "student/toy", "--diff", "--push").stdout.splitlines()
    assert "+<!-- hubruns:start -->" in diff and not [line for line in diff[2:] if line.startswith("-")]
    assert {request.method for request in hub.log} == {"GET"}


def test_a_push_is_one_commit_and_a_second_is_none(hub, repo, cli):
    parent = repo.head
    assert cli("card", "student/toy", "--push", token="student").stderr.count("mlagents-push-to-hf") == 1
    assert repo.head.parent is parent and set(repo.files) - set(parent.files) == {"hubruns-toy.svg"}
    assert metrics(repo.files["README.md"]) == [("mean_reward", "3.50 +/- 2.25")]
    assert b"(https://huggingface.co/student/toy/resolve/main/hubruns-toy.svg)" in repo.files["README.md"]
    assert "already up to date" in cli("card", "student/toy", "--push", token="student").stdout
    assert len(writes(hub)) == 1


def test_a_commit_made_meanwhile_is_kept_and_described(hub, repo, cli):
    hub.fail(
        "POST .*/commit/", lambda: repo.commit({**run_files(7.0), "README.md": STOCK + b"Theirs\n"}), times=1
    )
    cli("card", "student/toy", "--push", token="student")
    assert [request.status for request in writes(hub)] == [412, 200]
    assert (
        repo.files["README.md"].endswith(b"Theirs\n")
        and metrics(repo.files["README.md"])[0][1] == "7.00 +/- 1.00"
    )


@pytest.mark.parametrize("how", ["lost", "drop", 502])
@pytest.mark.parametrize("flag", ["--push", "--pr"])
def test_a_lost_reply_makes_no_duplicate(hub, repo, cli, flag, how):
    hub.fail("POST .*/commit/", how, times=1)
    assert cli("card", "student/toy", flag, "--format", "json", token="student").data["cards"][0]["changed"]
    assert len({commit.sha for tip in repo.refs.values() for commit in tip.history()}) == 2


def test_a_hub_that_never_confirms_is_an_error(hub, repo, cli):
    hub.fail("POST /api/validate-yaml", 503)
    assert "did not confirm" in cli("card", "student/toy", "--push", token="student", code=1).stderr


def test_without_access_a_pull_request_is_suggested_opened_and_updated(hub, repo, cli):
    assert "hf auth login" in cli("card", "student/toy", "--push", code=1).stderr
    assert "--pr" in cli("card", "student/toy", "--push", token="organiser", code=1).stderr
    assert "/discussions/1" in cli("card", "student/toy", "--pr", token="organiser").stdout
    assert "already up to date" in cli("card", "student/toy", "--pr", token="organiser").stdout
    repo.commit(run_files(5.0))
    cli("card", "student/toy", "--pr", token="organiser")
    assert len(repo.pulls) == 1 and repo.files["README.md"] == STOCK
    assert metrics(repo.refs["refs/pr/1"].files["README.md"]) == [("mean_reward", "5.00 +/- 1.00")]


@pytest.mark.parametrize(
    ("readme", "said"),
    [(b"---\nlicense: mine\n---\n", "'license' is not valid"), (b"a\n<!-- hubruns:end -->\n", "line 2")],
)
def test_a_refusal_changes_nothing(hub, repo, cli, readme, said):
    head = repo.commit({"README.md": readme})
    assert said in cli("card", "student/toy", "--push", token="student", code=1).stderr
    assert repo.head is head


def test_all_of_an_authors_repos(hub, repo, cli):
    hub.add("student/broken", {**run_files(seed=1), "README.md": b"---\na: [\n---\n"})
    second = hub.add(
        "student/zoo", {**run_files(elo=1300), **{f"more/{k}": v for k, v in run_files(2.0).items()}}
    )
    hub.add("student/lander", {"README.md": b"x"}, env=None)
    result = cli("card", "--author", "student", "--push", token="student", code=1)
    assert [line.split(": ")[:2] for line in result.stdout.splitlines()] == [
        ["student/toy", "pushed"],
        ["student/zoo", "pushed"],
    ]
    assert "student/broken" in result.stderr and result.stderr.count("mlagents-push-to-hf") == 1
    assert [kind for kind, _ in metrics(second.files["README.md"])] == ["mean_reward", "elo", "mean_reward"]
    assert len([name for name in second.files if name.endswith(".svg")]) == 2


def test_a_local_run_needs_a_repo(hub, repo, cli):
    assert "--repo" in cli("card", FIXTURES / "toy-self-play", "--push", token="student", code=2).stderr
    cli("card", "student/toy", "--push", token="student")
    repo.commit({**dict.fromkeys(run_files()), **files_of(FIXTURES / "toy-self-play")})
    cli("card", FIXTURES / "toy-self-play", "--push", "--repo", "student/toy", token="student")
    assert [name for name in repo.files if name.endswith(".svg")] == ["hubruns-duel.svg"]


def test_writing_a_local_readme(cli, tmp_path):
    readme = tmp_path / "README.md"
    cli("card", FIXTURES / "toy-two-behaviors", "--diff", "--write", readme)
    assert not readme.exists()
    cli("card", FIXTURES / "toy-two-behaviors", "--write", readme)
    written = files_of(tmp_path)
    assert (
        set(written) == {"README.md", "hubruns-big.svg", "hubruns-small.svg"}
        and len(metrics(written["README.md"])) == 2
    )
    assert "already up to date" in cli("card", FIXTURES / "toy-two-behaviors", "--write", readme).stdout
    cli("card", FIXTURES / "snowballtarget", "--write", readme)
    assert list(files_of(tmp_path)) == ["README.md"] and metrics(readme.read_bytes()) == []


def test_a_repo_uploaded_by_hand_gains_its_tags_and_a_title(hub, cli):
    repo = hub.add("student/toy", run_files(), env=None)
    cli("card", "student/toy", "--push", token="student")
    card = ModelCard(repo.files["README.md"].decode())
    assert "ML-Agents-Toy" in card.data.tags and card.data.library_name == "ml-agents"
    assert card.text.lstrip().startswith("# ML-Agents policy for Toy\n")
    assert [row.name for row in hubruns.leaderboard(env="Toy").boards[0].rows] == ["student/toy"]


def test_the_commands_of_a_local_run_need_its_checkpoint_in_the_repo(hub, repo, cli, tmp_path):
    folder = save(tmp_path / "run", {**run_files(), "Toy/checkpoint.pt": b"weights"})
    for uploaded in (False, True):
        cli("card", folder, "--push", "--repo", "student/toy", token="student")
        assert (b"--resume" in repo.files["README.md"]) == uploaded
        repo.commit({"Toy/checkpoint.pt": b"weights"})


def test_a_pull_requests_picture_shows_before_and_after_it_is_merged(hub, repo, cli):
    cli("card", "student/toy", "--pr", token="organiser")
    proposed = repo.refs["refs/pr/1"].files
    (link,) = re.findall(r"!\[.*\]\((.*)\)", proposed["README.md"].decode())
    assert link in proposed and link not in repo.files
    assert "up to date" in cli("card", "student/toy", "--pr", "--diff", token="organiser").stdout
    repo.commit(proposed)
    repo.pulls[0]["status"] = "merged"
    assert "already up to date" in cli("card", "student/toy", "--pr", token="organiser").stdout
    assert "already up to date" in cli("card", "student/toy", "--push", token="student").stdout


@pytest.mark.parametrize("flag", ["--push", "--pr"])
def test_a_read_only_token_is_told_so(hub, repo, cli, flag):
    said = cli("card", "student/toy", flag, token="organiser_read", code=1).said
    assert "read-only" in said and "--pr" not in said


def test_a_limit_on_commits_is_named_and_not_waited_for(hub, repo, cli):
    hub.limits["commits"] = 0
    said = cli("card", "student/toy", "--push", token="student", code=1).said
    assert "repository commits" in said and "about 1 hour" in said and "quota" not in said
    assert len(writes(hub)) == 1


def test_the_hub_is_asked_once_who_we_are(hub, repo, cli):
    other = hub.add("student/other", run_files(seed=1))
    cli("card", "--author", "student", "--pr", token="organiser")
    assert len(repo.pulls) == len(other.pulls) == hub.spent["whoami"] == 1


def test_a_reader_who_leaves_early_stops_no_push(hub):
    repos = [hub.add(f"student/toy{i}", {STATUS: status_file()}) for i in range(4)]
    command = f"{shlex.quote(sys.executable)} -m hubruns card --author student --push 2>&1 | head -1"
    subprocess.run(command, shell=True, env={**os.environ, "HF_TOKEN": "hf_student"}, timeout=120, check=True)
    assert all("README.md" in repo.files for repo in repos)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_a_card_has_its_picture_under_a_memory_limit(tmp_path):
    arguments = [sys.executable, "-m", "hubruns", "card", str(FIXTURES / "toy-complete"), "--write", "."]
    command = f"ulimit -v 2000000; {shlex.join(arguments)}"
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        command, shell=True, cwd=tmp_path, env=environment, capture_output=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, b"")
    written = files_of(tmp_path)
    assert b"(hubruns-toy.svg)" in written["README.md"] and b"Mean reward" in written["hubruns-toy.svg"]


def test_an_option_without_effect_says_so(cli):
    assert "--repo has no effect" in cli("card", FIXTURES / "huggy", "--repo", "student/toy").stderr


def test_a_card_of_the_first_release_is_updated_in_place(hub, cli):
    released = files_of(ROOT / "tests/data/released-card")
    repo = hub.add("student/toy", {**files_of(FIXTURES / "toy-complete"), **released})
    old = released["README.md"].decode()
    repo.commit(dict.fromkeys(files_of(FIXTURES / "toy-complete")) | run_files(3.5, noise=2.25))
    cli("card", "student/toy", "--push", token="student")
    new = repo.files["README.md"].decode()
    (old_figure,) = re.findall(r"value: (.* \+/- .*)", old)
    outside = re.compile("<!-- hubruns:start -->.*<!-- hubruns:end -->", re.DOTALL)
    assert outside.sub("", new) == outside.sub("", old).replace(old_figure, "3.50 +/- 2.25")
    assert new.count("hubruns:start") == 1 and old_figure not in new and "configuration.yaml" not in new
    assert repo.files["hubruns-toy.svg"] != released["hubruns-toy.svg"]


def test_findings_and_settings_name_no_machine(cli, tmp_path):
    paths = {
        "init_path": "C:\\Users\\some user\\a\\b.pt",
        "behavioral_cloning": {"demo_path": "/home/someuser/x.demo"},
    }
    files = run_files(settings=paths, top={"env_settings": {"env_args": ["--user", "someuser"]}})
    files |= {
        f"{EVENTS}1": b"",
        "run_logs/training_status (some-laptop's copy).json": b"{",
        STATUS: status_file(),
    }
    cli("card", save(tmp_path / "run", files), "--write", tmp_path)
    cli("leaderboard", tmp_path / "run", tmp_path / "run" / EVENTS, "--site", tmp_path / "site")
    readme = (tmp_path / "README.md").read_text()
    assert "is empty" in readme and "not valid JSON" in readme and "weights of b.pt" in readme
    assert not PRIVATE.search(
        readme + "".join(data.decode() for data in files_of(tmp_path / "site").values())
    )


def test_every_public_runs_card_loads_and_names_nobody(corpus, tmp_path):
    sources = [*(SHARED / "corpus/runs").iterdir(), *(SHARED / "samples").iterdir()]
    for i, source in enumerate(sources):
        (folder := tmp_path / str(i)).mkdir()
        hubruns.card(source).write(folder)
        written = files_of(folder)
        assert not PRIVATE.search("".join(data.decode() for data in written.values())), source.name
        assert all(
            ElementTree.fromstring(data).tag.endswith("svg")
            for name, data in written.items()
            if name != "README.md"
        )
        if run := corpus.get(source.name):
            # As the course's tools read it.
            means = [
                float(value.split("+/-")[0])
                for kind, value in metrics(written["README.md"])
                if kind == "mean_reward"
            ]
            doubted = {finding.behavior for finding in run.findings if finding.code in DOUBTS}
            claimed = [
                b.score.mean
                for b in run.behaviors
                if b.score
                and b.name not in doubted
                and (b.trainer, b.score.source) != ("poca", "checkpoints")
            ]
            assert sorted(means) == pytest.approx(sorted(claimed), abs=0.0051), source.name
