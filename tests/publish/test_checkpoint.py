"""`push --checkpoint`: which file becomes the policy, and the card that goes with it."""

import csv
import hashlib
import json

import pytest
from huggingface_hub import ModelCard

from examples.standin import Walk, write_build, write_policy
from hubruns.results.episode_file import EPISODE_COLUMNS
from tests.logs import STATUS, files_of, run_files, save, status_file

REPO = "student/toy"
STEPS = (10_000, 20_000, 40_000)
CURVE = [2.0] * 14 + [8.0] * 12 + [4.0] * 14


@pytest.fixture
def folder(tmp_path):
    weights = {f"Toy/Toy-{n}.{kind}": f"{kind} {n}".encode() for n in STEPS for kind in ("onnx", "pt")}
    final = {"Toy.onnx": b"onnx 40000", "Toy/checkpoint.pt": b"pt 40000"}
    status = status_file(checkpoints=[(n, CURVE[n // 1000 - 1]) for n in STEPS])
    return save(tmp_path / "run", {**run_files(CURVE), STATUS: status, **weights, **final})


def first_score(repo):
    result = ModelCard(repo.files["README.md"].decode()).data.eval_results[0]
    return result.dataset_split, result.metric_value


def episode_file(path, *batches):
    """From (steps, purpose, mean): twenty episodes each, half of them 1 above the mean and half 1 below."""
    same = {"name": "run", "behavior": "Toy", "seed": 0, "agent": 1, "team": 0, "decisions": 5}
    same |= {"interrupted": "false", "build": "Toy@3fa9c1d2e4b5", "settings": "sampled, time scale 20"}
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, EPISODE_COLUMNS)
        writer.writeheader()
        for steps, purpose, mean in batches:
            policy = {"file": f"Toy/Toy-{steps}.onnx", "steps": steps, "purpose": purpose}
            policy["sha256"] = hashlib.sha256(f"onnx {steps}".encode()).hexdigest()
            writer.writerows({**same, **policy, "episode": i, "reward": mean + (-1) ** i} for i in range(20))
    return path


@pytest.mark.parametrize("wanted", ["20000", "best", "Toy-20000.onnx", "Toy/Toy-20000.pt", "{}/kept.onnx"])
def test_a_checkpoint_is_published_with_its_own_score(hub, cli, folder, wanted):
    before = files_of(save(folder, {"kept.onnx": b"onnx 20000"}))
    said = cli("push", folder, REPO, "--checkpoint", wanted.format(folder), token="student").said
    repo = hub.repos[REPO]
    assert (repo.files["Toy.onnx"], repo.files["Toy/checkpoint.pt"]) == (b"onnx 20000", b"pt 20000")
    assert first_score(repo) == ("train", "8.00 +/- 1.00") and "mean reward of 8.00 +/- 1.00" in said
    assert repo.files["Toy/Toy-40000.onnx"] == b"onnx 40000" and files_of(folder) == before
    assert "already up to date" in cli("card", REPO, "--push", token="student").said


def test_without_its_pt_file_the_last_one_stays_and_the_author_is_told(hub, cli, folder):
    (folder / "Toy/Toy-20000.pt").unlink()
    assert "has no .pt file" in cli("push", folder, REPO, "--checkpoint", 20000, token="student").said
    assert hub.repos[REPO].files["Toy/checkpoint.pt"] == b"pt 40000"


@pytest.mark.parametrize("wanted", ["19999", "missing.onnx", "configuration.yaml"])
def test_what_is_no_checkpoint_is_refused_with_the_choices(hub, cli, folder, wanted):
    said = cli("push", folder, REPO, "--checkpoint", wanted, token="student", code=2).said
    assert "Toy at steps 10000, 20000 and 40000" in said and not hub.repos


@pytest.mark.parametrize(("fresh", "steps", "score"), [(9, 10000, "9.00"), (5.2, 40000, "5.00")])
def test_best_goes_by_the_episodes_that_did_not_select_it(hub, cli, folder, tmp_path, fresh, steps, score):
    selection = [(10000, "selection", 12), (20000, "selection", 3), (40000, "selection", 5)]
    episodes = episode_file(
        tmp_path / "e.csv", *selection, (10000, "checkpoint", fresh), (40000, "policy", 5)
    )
    cli("push", folder, REPO, "--checkpoint", "best", "--evaluations", episodes, token="student")
    assert hub.repos[REPO].files["Toy.onnx"] == f"onnx {steps}".encode()
    assert first_score(hub.repos[REPO]) == ("test", f"{score} +/- 1.00")


@pytest.mark.parametrize(
    ("wanted", "code", "said"), [("best", 2, "do not compare"), (20000, 1, "No evaluation")]
)
def test_episodes_of_the_final_policy_alone_are_refused(hub, cli, folder, tmp_path, wanted, code, said):
    episodes = episode_file(tmp_path / "e.csv", (40000, "policy", 5))
    result = cli(
        "push", folder, REPO, "--checkpoint", wanted, "--evaluations", episodes, token="student", code=code
    )
    assert said in result.said and not hub.repos


def test_the_logs_cannot_name_the_best_under_self_play(hub, cli, folder):
    save(folder, run_files(CURVE, elo=1400, settings={"self_play": {"window": 10}}))
    assert "do not tell" in cli("push", folder, REPO, "--checkpoint", "best", token="student", code=2).said


@pytest.mark.play
@pytest.mark.parametrize("wanted", ["best", 10000])
def test_with_a_build_the_card_has_the_checkpoints_played_score(hub, cli, folder, tmp_path, wanted):
    game = Walk(behavior="Toy", lengths=(8,))
    for name, skill in (("Toy/Toy-10000", 0.8), ("Toy/Toy-20000", 0.2), ("Toy/Toy-40000", 0.3), ("Toy", 0.3)):
        write_policy(folder / f"{name}.onnx", game, skill=skill)
    playing = ("--build", write_build(tmp_path / "build", game), "--episodes", 16, "--deterministic")
    cli("push", folder, REPO, "--checkpoint", wanted, *playing, token="student")
    assert hub.repos[REPO].files["Toy.onnx"] == (folder / "Toy/Toy-10000.onnx").read_bytes()
    assert first_score(hub.repos[REPO]) == ("test", "8.00 +/- 0.00")


def test_each_behavior_may_have_its_own_checkpoint_and_a_forgotten_one_is_kept_or_named(hub, cli, folder):
    status = {
        **json.loads((folder / STATUS).read_text()),
        **json.loads(status_file("Big", ((5, 1), (900, 1)))),
    }
    big = {"Big/Big-5.onnx": b"early", "Big/Big-900.onnx": b"late", "Big.onnx": b"late"}
    save(folder, {**big, STATUS: json.dumps(status).encode()})
    cli("push", folder, REPO, "--checkpoint", 20000, "--checkpoint", "Big/Big-5.onnx", token="student")
    assert [hub.repos[REPO].files[name] for name in ("Toy.onnx", "Big.onnx")] == [b"onnx 20000", b"early"]
    cli("push", folder, REPO, "--checkpoint", 20000, token="student")
    assert hub.repos[REPO].files["Big.onnx"] == b"early"
    status |= json.loads(status_file("Big", ((5, 1), (900, 1), (950, 1))))
    save(folder, {"Big/Big-950.onnx": b"later", "Big.onnx": b"later", STATUS: json.dumps(status).encode()})
    said = cli("push", folder, REPO, "--checkpoint", 20000, token="student").said
    assert hub.repos[REPO].files["Big.onnx"] == b"later"
    assert "Add --checkpoint Big-5.onnx to keep it" in said and "Toy-20000.onnx to keep" not in said


def test_a_published_checkpoint_stays_until_the_last_one_is_asked_for(hub, cli, folder):
    cli("push", folder, REPO, "--checkpoint", "best", token="student")
    repo, published = hub.repos[REPO], hub.repos[REPO].head.sha
    said = cli("push", folder, REPO, token="student").said
    assert repo.head.sha == published and repo.files["Toy.onnx"] == b"onnx 20000"
    assert "--checkpoint 40000 publishes the last one" in said

    cli("push", folder, REPO, "--checkpoint", 40000, token="student")
    assert (repo.files["Toy.onnx"], repo.files["Toy/checkpoint.pt"]) == (b"onnx 40000", b"pt 40000")
    assert "is kept" not in cli("push", folder, REPO, token="student").said


def test_the_last_checkpoint_of_a_killed_run_does_not_get_the_score_of_later_steps(hub, cli, folder):
    for name in (STATUS, "Toy.onnx", "Toy/Toy-40000.onnx", "Toy/Toy-40000.pt"):
        (folder / name).unlink()
    cli("push", folder, REPO, "--checkpoint", "best", token="student")
    assert first_score(hub.repos[REPO]) == ("train", "8.00 +/- 1.00")
