"""A policy that is a copy of an earlier checkpoint, and the way from a better checkpoint to publishing it."""

import json
import re
import shlex

import pytest
import yaml
from huggingface_hub import ModelCard

import hubruns
from examples.standin import Walk, write_build, write_policy
from hubruns.analyze.checkpoints import best_checkpoint, checkpoint_score
from hubruns.core.files import policy_name
from hubruns.report.charts.drawing import draw_charts
from hubruns.report.charts.learning_curve import learning_curve
from tests.logs import EVENTS, SHARED, STATUS, files_of, needs_shared, run_files, save, status_file
from tests.publish.test_played import episode_file, scores
from tests.sweeps import drawn

REPO = "student/toy"
# Reward is 10 from step 11,000 to 25,000, and 3 from then on. Episodes lie 1 above and 1 below that.
CURVE = [*range(10), *[10] * 15, *[3] * 15]
STEPS = (5000, 20000, 39990, 40000)


def files(policy=20000, resume=40000, **keywords):
    saved = {f"Toy/Toy-{s}.{end}": f"{end} {s:05}".encode() for s in STEPS for end in ("onnx", "pt")}
    return {
        **run_files(CURVE, **keywords),
        STATUS: status_file("Toy", [(steps, None) for steps in STEPS], keywords.get("elo")),
        **saved,
        "Toy.onnx": saved[f"Toy/Toy-{policy}.onnx"],
        "Toy/checkpoint.pt": saved[f"Toy/Toy-{resume}.pt"],
    }


def written(folder):
    hubruns.card(folder).write(folder)
    return ModelCard((folder / "README.md").read_text())


def commands(result):
    return [shlex.split(line) for line in result.stdout.splitlines() if re.match("  (hubruns|hf) ", line)]


@pytest.mark.parametrize(
    ("weights", "policy"),
    [
        ({"Toy.onnx", "toy.onnx", "Toy.nn"}, "Toy.onnx"),
        ({"toy.onnx", "Toy.nn"}, "toy.onnx"),
        ({"Toy.nn"}, "Toy.nn"),
        ({"Other.onnx", "Toy/Toy-5.onnx"}, None),
    ],
)
def test_which_file_is_the_policy(weights, policy):
    assert policy_name("Toy", weights) == policy


def test_the_logs_score_a_checkpoint_and_pick_the_best(parsed):
    run = parsed(files(40000))
    (toy,) = run.behaviors
    score = checkpoint_score(toy, 20000)
    assert (score.mean, score.std, score.episodes, score.from_step, score.to_step) == (
        10,
        1,
        100,
        18000,
        22000,
    )
    assert checkpoint_score(toy, 50000) is None
    assert best_checkpoint(toy, run.weights).steps == 20000
    assert best_checkpoint(toy, run.weights - {"Toy/Toy-20000.onnx"}).steps == 40000
    assert best_checkpoint(parsed(files(20000)).behaviors[0], run.weights).steps == 20000
    assert best_checkpoint(parsed(files(elo=1300)).behaviors[0], run.weights) is None


def test_the_card_is_of_the_checkpoint(tmp_path):
    card = written(save(tmp_path / "run", files()))
    assert [result.metric_value for result in card.data.eval_results] == ["10.00 +/- 1.00"]
    assert "**Mean reward 10.00 +/- 1.00** over 100 training episodes at steps 18k to 22k" in card.text
    assert "Toy.onnx is the checkpoint of step 20,000, not the final policy." in card.text
    assert (
        "| Steps of the policy | 20,000 |" in card.text and "| Steps of the whole run | 40,000 " in card.text
    )
    assert "| 20,000 | Toy-20000.onnx (the policy) |" in card.text and "did better" not in card.text


def test_the_picture_rings_the_checkpoint(parsed):
    chart = learning_curve(parsed(files()).behaviors[0])
    assert drawn(draw_charts([chart]).axes[0], "_policy") == [[(20000, 10)]] and "ring" in chart.caption[0]
    assert "ring" not in " ".join(learning_curve(parsed(files(40000)).behaviors[0]).caption)


@pytest.mark.parametrize(
    ("resume", "words"),
    [(20000, "the policy's checkpoint"), (40000, "the last checkpoint, not from the policy's")],
)
def test_the_card_says_where_resuming_goes_on(tmp_path, resume, words):
    text = written(save(tmp_path / "run", files(resume=resume))).text
    assert f"To continue training from {words} (step 20,000), save" in text


@needs_shared
def test_a_real_collapse_is_published_with_the_settings_from_before_it(tmp_path):
    own = files_of(SHARED / "cases/collapsed-run")
    card = written(save(tmp_path / "run", {**own, "Ladder.onnx": own["Ladder/Ladder-89982.onnx"]}))
    assert "checkpoint of step 89,982" in card.text and "**Mean reward 8.02 " in card.text
    settings = yaml.safe_load(card.text.split("```")[1].removeprefix("yaml"))["behaviors"]["Ladder"]
    assert (settings["hyperparameters"]["learning_rate"], settings["max_steps"]) == (0.01, 212000)


def test_show_says_so_and_its_advice_fits(cli, tmp_path):
    folder = save(tmp_path / "run", files())
    (folder / "Toy.onnx").unlink()
    (folder / "Toy.onnx").symlink_to(folder / "Toy/Toy-20000.onnx")
    said = cli("show", folder).said
    assert "checkpoint of step 20,000, not the final policy. Its mean reward is 10.00 +/- 1.00" in said
    assert "Toy.onnx is already the checkpoint of step 20,000, from near the peak." in said
    assert "better-checkpoint" not in said
    (toy,) = cli("show", folder, "--format", "json").data["runs"][0]["behaviors"]
    assert (toy["score"]["mean"], toy["earlier_policy"]["score"]["mean"]) == (3, 10)


def test_a_poor_checkpoint_is_told_of_a_better_one(parsed):
    (finding,) = (each for each in parsed(files(5000)).findings if each.code == "better-checkpoint")
    assert "around Toy-20000.onnx, reward was 10.00, against 4.00 around the policy's." in finding.message


def test_the_last_two_checkpoints_are_the_final_policy(parsed):
    twice = {**files(39990), "Toy/Toy-40000.onnx": b"onnx 39990"}
    assert parsed(twice).behaviors[0].earlier_policy is None
    del twice["Toy/Toy-40000.onnx"]
    assert parsed(twice).behaviors[0].earlier_policy is None
    assert parsed(files(39990)).behaviors[0].earlier_policy.checkpoint.steps == 39990


@pytest.mark.parametrize("lacks", ["events", "entry"])
def test_a_checkpoint_that_the_logs_cannot_score_gets_no_score(tmp_path, lacks):
    own = files()
    own[STATUS] = status_file("Toy", [(s, 3.0) for s in STEPS if s != 20000 or lacks == "events"])
    if lacks == "events":
        del own[EVENTS]
    card = written(save(tmp_path / "run", own))
    assert not card.data.eval_results and "**Mean" not in card.text
    what = "step 20,000, not the final policy" if lacks == "events" else "no checkpoint of this training"
    assert f"{what}. The logs hold no score of it." in card.text


def test_under_self_play_the_card_gives_the_checkpoints_elo(tmp_path):
    card = written(save(tmp_path / "run", files(elo=1600)))
    assert "**Training ELO 1400**" in card.text and card.data.eval_results[1].metric_value == "1400.00"


@pytest.mark.parametrize(("policy", "figure"), [(20000, "10.00 +/- 1.00"), (5000, "4.00 +/- 1.73")])
def test_a_repos_hashes_tell_the_same(hub, cli, board, policy, figure):
    repo = hub.add(REPO, files(policy, policy))
    cli("card", REPO, "--push", token="student")
    assert scores(repo) == [("train", figure)] and b"from the policy's checkpoint" in repo.files["README.md"]
    assert not [path for _, path in hub.downloads() if path.endswith((".onnx", ".pt"))]
    assert f"checkpoint of step {policy:,}" in cli("show", REPO, "--offline").said
    row = board(REPO).rows[REPO]
    assert (f"{row['value']:.2f}", row["steps"], row["flags"]) == (
        figure.split()[0],
        policy,
        ["earlier-policy"],
    )


def test_a_mark_goes_by_the_published_checkpoint(hub, tmp_path):
    hub.add("ada/peak", files(20000))
    hub.add("bob/early", files(5000, noise=2.0))
    (tmp_path / "class.csv").write_text("Repo\nada/peak\nbob/early\n")

    def marks(**options):
        students = hubruns.grade(tmp_path / "class.csv", env="Toy", pass_mark=6, **options).students
        return [(each.passed, each.score) for each in students]

    assert marks() == [("yes", 10), ("no", 4)]
    assert marks(at_step=40000) == [("yes", 10), ("no", 4)]
    assert marks(at_step=5000)[0][0] == "no"


def test_a_store_that_lacks_the_checkpoints_hashes_gets_them_for_a_card(hub, cli, store):
    hub.add(REPO, files())
    cli("fetch", REPO)
    (path,) = store.rglob("repo.json")
    record = json.loads(path.read_text())
    for snapshot in record["commits"].values():
        del snapshot["equal_weights"], snapshot["played"]
    path.write_text(json.dumps(record))
    assert "**Mean reward 10.00" in cli("card", "--author", "student").stdout


def test_a_folders_card_does_not_go_on_a_repo_with_another_checkpoint(hub, cli, tmp_path):
    repo = hub.add(REPO, files())
    folder = save(tmp_path / "run", files(40000))
    said = cli("card", folder, "--push", "--repo", REPO, token="student", code=1).said
    assert "is the checkpoint of step 20,000" in said and "README.md" not in repo.files


def test_better_checkpoint_ends_with_the_command(hub, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "Ann's results/a run with a name that is longer than a line of the terminal"
    folder = save(tmp_path / name, files(40000))
    assert commands(cli("show", folder)) == [["hubruns", "push", name, "USER/REPO", "--checkpoint", "20000"]]
    (finding,) = (each for each in hubruns.load(folder)[0].findings if each.code == "better-checkpoint")
    assert finding.advice.endswith("`hubruns push FOLDER USER/REPO --checkpoint 20000`.")
    local = f"student--toy-{hub.add(REPO, files(40000)).head.sha[:7]}"
    assert commands(cli("show", REPO)) == [
        ["hf", "download", REPO, "--local-dir", local],
        ["hubruns", "push", local, REPO, "--checkpoint", "20000"],
    ]


@pytest.mark.play
def test_evaluating_checkpoints_ends_with_the_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    game = Walk(behavior="Toy", lengths=(8,))
    folder, build = save(tmp_path / "my run", run_files()), write_build(tmp_path / "build", game)
    write_policy(folder / "Toy.onnx", game, skill=0.2)
    write_policy(folder / "Toy/Toy-5000.onnx", game, skill=0.8)
    evaluate = ("evaluate", folder, "--build", build, "--checkpoints", "--episodes", 16, "--out", "e.csv")
    assert commands(cli(*evaluate)) == [
        ["hubruns", "push", "my run", "USER/REPO", "--checkpoint", "5000", "--evaluations", "e.csv"]
    ]
    (folder / "Toy.onnx").write_bytes((folder / "Toy/Toy-5000.onnx").read_bytes())
    assert commands(cli(*evaluate)) == []
    assert hubruns.evaluate(folder, build=build, episodes=2).evaluations[0].steps == 5000


def test_show_and_advise_give_the_cards_played_score_while_the_policy_stays(hub, cli, tmp_path):
    repo = hub.add(REPO, files())
    episodes = episode_file(tmp_path / "e.csv", 12, b"onnx 20000", "Toy")
    cli("card", REPO, "--evaluations", episodes, "--push", token="student")
    assert scores(repo) == [("test", "12.00 +/- 1.00"), ("train", "10.00 +/- 1.00")]
    played = "Played reward 12.00 +/- 1.00 over 20 evaluation episodes: the author's own measurement"
    assert played in cli("show", REPO).said and played in cli("advise", REPO, "--offline").said
    repo.commit({"Toy.onnx": b"newer"})
    assert "Played" not in cli("show", REPO).said + cli("advise", REPO).said


def test_a_pushed_run_is_no_copy_of_its_folder(hub, cli, board, tmp_path):
    hub.add(REPO, files(40000))
    cli("fetch", REPO)
    folder = save(tmp_path / "class/ann", files(40000))
    episodes = episode_file(tmp_path / "e.csv", 12, b"onnx 40000", "Toy")
    said = cli("show", folder, "--evaluations", episodes).said
    assert "by evaluated reward (12.00)" in said and "a run of its own" not in said
    save(tmp_path / "class/bob", files(40000))
    result = board(tmp_path / "class", REPO)
    assert {name: row["flags"] for name, row in result.rows.items()} == {"ann": [], REPO: []}
    assert result.unranked["bob"]["reason"] == "It has the same logs as ann."
