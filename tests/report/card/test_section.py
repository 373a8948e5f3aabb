"""What a card says about a run."""

import json
import re
import shlex

import pytest
import yaml
from huggingface_hub import ModelCard

import hubruns
from tests.logs import EVENTS, FIXTURES, STATUS, files_of, noisy, run_files, save, status_file

CHECKPOINT = {"Toy/checkpoint.pt": b"weights"}


@pytest.fixture
def card(tmp_path):
    """Saves files as the run `my run`, and returns its card's Markdown."""
    return lambda files: hubruns.card(save(tmp_path / "my run", files)).markdown


def blocks(markdown, language):
    return re.findall(rf"```{language}\n(.*?)```", markdown, re.DOTALL)


def model_index(folder):
    hubruns.card(folder).write(folder)
    return ModelCard((folder / "README.md").read_text()).data.eval_results or []


@pytest.mark.parametrize(
    ("behavior", "mean", "sentence"),
    [
        ("SnowballTarget", 13.07, "target of 15 is **not met**: the mean is 1.93 below it."),
        ("SnowballTarget", 14.9, "0.10 below it, though the 95% interval reaches it."),
        ("SnowballTarget", 14.999, "target of 15 is **met**, though"),
        ("Pyramids", 2.5, "Unity's benchmark of 1.75 is **met**."),
        ("Huggy", 3.0, None),
    ],
)
def test_it_says_whether_the_target_is_met(card, behavior, mean, sentence):
    text = card(run_files(mean, behavior))
    assert sentence in text if sentence else "met**" not in text


@pytest.mark.parametrize(
    ("behavior", "policy", "private", "space"),
    [
        ("Pyramids", "Pyramids.onnx", False, "unity/ML-Agents-Pyramids"),
        ("Huggy", "Huggy.onnx", False, "ThomasSimonini/Huggy"),
        ("Huggy", "Huggy.onnx", True, None),
        ("Huggy", "Huggy/checkpoint.pt", False, None),
        ("Toy", "Toy.onnx", False, None),
    ],
)
def test_the_viewer_is_linked_only_where_it_can_play(hub, cli, behavior, policy, private, space):
    hub.add("student/a", {**run_files(behavior=behavior), policy: b"x"}, env=behavior, private=private)
    text = cli("card", "student/a", token="student").stdout
    assert re.findall(r"huggingface.co/spaces/([^)]*)", text) == ([space] if space else [])


def test_the_command_names_the_clean_settings_and_the_folder(card):
    top = {"checkpoint_settings": {"run_id": "renamed since", "inference": True, "force": True}}
    text = card({**run_files(settings={"init_path": "a.pt", "max_steps": 50000}, top=top), **CHECKPOINT})
    (settings,), (command,) = blocks(text, "yaml"), blocks(text, "bash")
    assert shlex.split(command) == ["mlagents-learn", "resume.yaml", "--run-id=my run", "--resume"]
    assert yaml.safe_load(settings) == {
        "behaviors": {
            "Toy": {
                "trainer_type": "ppo",
                "hyperparameters": {"learning_rate": 0.0003},
                "max_steps": 50000,
                "summary_freq": 1000,
            }
        },
        "env_settings": {"seed": 0},
    }


def test_a_finished_run_gets_more_steps_only_where_it_can_use_them(card):
    without = card(run_files())
    assert "max_steps: 10000\n" in without and "mlagents-learn" not in without
    assert "max_steps: 20000  # The run was trained with 10000.\n" in card(CHECKPOINT)


def test_every_behavior_needs_its_checkpoint(card):
    files = {**files_of(FIXTURES / "toy-two-behaviors"), "Big/checkpoint.pt": b"weights"}
    assert not blocks(card(files), "bash") and blocks(card({"Small/checkpoint.pt": b"weights"}), "bash")


def test_the_commands_of_a_subfolder_and_of_an_earlier_revision(hub):
    repo = hub.add(
        "student/a", {f"runs/one/{name}": data for name, data in (run_files() | CHECKPOINT).items()}
    )
    learn = "mlagents-learn resume.yaml --results-dir={0} --run-id=a/runs/one --resume\n"
    main, pinned = "results-student--a", f"results-student--a-{repo.head.sha[:7]}"
    assert blocks(hubruns.card("student/a").markdown, "bash") == [
        f"mkdir {main} && mlagents-load-from-hf --repo-id=student/a --local-dir={main}\n{learn.format(main)}"
    ]
    assert blocks(hubruns.card(f"student/a@{repo.head.sha}").markdown, "bash") == [
        f"mkdir {pinned} && hf download student/a --revision={repo.head.sha} --local-dir={pinned}/a\n"
        + learn.format(pinned)
    ]


@pytest.mark.parametrize(("end", "kept", "named"), [(3, True, True), (3, False, False), (10, True, False)])
def test_the_card_and_show_name_the_same_better_checkpoint(card, cli, tmp_path, end, kept, named):
    files = run_files(noisy([*range(10), *[10] * 15, *[end] * 15], 0.1))
    text = card({**files, "Toy.onnx": b"", **({"Toy/Toy-20000.onnx": b""} if kept else {})})
    findings = cli("show", tmp_path / "my run", "--format", "json").data["runs"][0]["findings"]
    shown = " ".join(f"{finding['message']} {finding['advice']}" for finding in findings)
    assert ("Toy-20000.onnx" in text.partition("<details>")[0]) == ("Toy-20000.onnx" in shown) == named


def test_a_checkpoint_that_was_not_uploaded_is_not_called_deleted(card):
    text = card({**run_files(), "Toy.onnx": b"", "Toy/Toy-10000.onnx": b""})
    assert "| 5,000 | 1.00 | not included |\n| 10,000 | 1.00 | Toy-10000.onnx |" in text


def test_a_score_that_other_logs_contradict_is_no_claim(card, tmp_path):
    files = {
        name: data for name, data in files_of(FIXTURES / "toy-complete").items() if "tfevents" not in name
    }
    assert "**Mean reward" in card(files) and len(model_index(tmp_path / "my run")) == 1
    timers = json.loads(files["run_logs/timers.json"])
    timers["gauges"]["Toy.Environment.CumulativeReward.mean"]["value"] = 99
    text = card({"run_logs/timers.json": json.dumps(timers).encode()})
    assert "a mean reward of 99.00" in text and "**Warning:**" in text and "**Mean reward" not in text
    assert model_index(tmp_path / "my run") == []


def test_a_teams_zero_from_checkpoints_is_not_its_reward(card, tmp_path):
    files = run_files(settings={"trainer_type": "poca"}) | {
        STATUS: status_file(checkpoints=[(9, 0.0)], elo=1250)
    }
    del files[EVENTS]
    text = card(files)
    assert (
        "**Training ELO 1250**" in text
        and not re.search(r"0\.00\b", text)
        and model_index(tmp_path / "my run") == []
    )
