"""The real mlagents 1.1.0 reads what we push, and follows our cards. Run on request: pytest -m trainer."""

import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import yaml

import hubruns
from examples.standin import Walk, write_build
from hubruns.report.trainer_configuration import ChangedSetting, trainer_configuration
from tests.logs import SHARED, files_of

pytestmark = pytest.mark.trainer

STEPS = 1000
CONFIGURATION = {
    "behaviors": {
        "Walk": {
            "trainer_type": "ppo",
            "hyperparameters": {"batch_size": 64, "buffer_size": 128},
            "network_settings": {"hidden_units": 8, "num_layers": 1},
            "max_steps": STEPS,
            "summary_freq": 200,
            "checkpoint_interval": 500,
        }
    },
    "environment_parameters": {"scale": 2.0},
}
# The trainer's loader keeps a file's defaults in a class, so they are cleared before each file.
LOADER = """
import json, sys
from mlagents.trainers.learn import parse_command_line
from mlagents.trainers.settings import TrainerSettings
loaded = {}
for path in sys.argv[2:]:
    TrainerSettings.default_override = None
    try:
        loaded[path] = parse_command_line([path]).as_dict()
    except Exception:
        loaded[path] = None
with open(sys.argv[1], "w") as file:
    json.dump(loaded, file)
"""


def shell(command, folder, stop_at=None):
    """Run a command beside the real trainer, and return all that it prints. Ctrl-C follows `stop_at`."""
    folder.mkdir(exist_ok=True)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    process = subprocess.Popen(
        ["bash", "-c", f"exec {command}"],
        cwd=folder,
        env={**environment, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    deadline = threading.Timer(300, os.killpg, (process.pid, signal.SIGKILL))
    deadline.start()
    printed = ""
    for line in process.stdout:
        printed += line
        if stop_at and stop_at in line:
            process.send_signal(signal.SIGINT)
    deadline.cancel()
    assert process.wait() == 0, printed
    return printed


def on(build):
    """The options that point the trainer at a build, on a port that is free."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"--env={build} --base-port={probe.getsockname()[1]}"


def learn(folder, build, options, steps=STEPS, stop_at=None):
    settings = {**CONFIGURATION["behaviors"]["Walk"], "max_steps": steps}
    (folder / "walk.yaml").write_text(yaml.safe_dump({**CONFIGURATION, "behaviors": {"Walk": settings}}))
    shell(f"mlagents-learn walk.yaml --results-dir={folder}/out {options} {on(build)}", folder, stop_at)


def saved_step(run):
    """The step inside the checkpoint that --resume loads, read by PyTorch."""
    import torch

    (step,) = torch.load(run / "Walk/checkpoint.pt")["global_step"].values()
    return int(step)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return write_build(tmp_path_factory.mktemp("build"), Walk())


@pytest.fixture(scope="module")
def trained(build, tmp_path_factory):
    """The runs `plain`, `borrowed`, which began with its weights, and `watched`, last used for inference."""
    folder = tmp_path_factory.mktemp("author")
    learn(folder, build, "--run-id=plain --force")
    learn(folder, build, "--run-id=borrowed --initialize-from=plain", steps=600)
    shutil.copytree(folder / "out/plain", folder / "out/watched")
    # An inference launch does not end at max_steps.
    learn(folder, build, "--run-id=watched --resume --inference --deterministic", stop_at="Step: 1600.")
    return folder / "out"


@pytest.mark.parametrize("name", ["plain", "borrowed", "watched"])
def test_a_reader_of_the_card_continues_the_run(hub, cli, build, trained, tmp_path, name):
    cli("push", trained / name, "student/walk", token="student")
    card = hub.repos["student/walk"].files["README.md"].decode()
    (settings,) = re.findall(r"```yaml\n(.*?)```", card, re.DOTALL)
    download, resume = re.search(r"```bash\n(.*)\n(.*)\n```", card).groups()
    reader, run = tmp_path / "reader", tmp_path / "reader/results-student--walk/walk"
    own = files_of(shutil.copytree(trained / "borrowed", reader / "results/walk"))

    shell(f"bash -c {shlex.quote(download)}", reader)
    assert files_of(run)["Walk/checkpoint.pt"] == files_of(trained / name)["Walk/checkpoint.pt"]
    for path, content in files_of(run).items():
        assert socket.gethostname() not in path and str(trained.parent).encode() not in content, path
    (reader / "resume.yaml").write_text(settings)
    step = saved_step(trained / name)
    printed = shell(f"{resume} {on(build)}", reader)
    assert f"Resuming training from step {step}." in printed and "Initializing from" not in printed
    assert saved_step(run) >= yaml.safe_load(settings)["behaviors"]["Walk"]["max_steps"] > step + 300
    further = files_of(run)
    shell(f"bash -c {shlex.quote(f'{download} || true')}", reader)
    assert (files_of(run), files_of(reader / "results/walk")) == (further, own)
    after = hubruns.load(run)[0]
    assert after.behaviors[0].curves["Losses/Value Loss"].steps[-1] > step + 300
    assert after.settings["behaviors.Walk.network_settings.deterministic"] is False
    assert after.settings["environment_parameters.scale.curriculum.0.value.sampler_parameters.value"] == 2


def test_a_reader_continues_from_the_checkpoint_that_was_published(hub, cli, build, trained, tmp_path):
    step = hubruns.load(trained / "plain")[0].behaviors[0].checkpoints[0].steps
    assert step < saved_step(trained / "plain") - 300
    cli("push", trained / "plain", "student/walk", "--checkpoint", step, token="student")
    card = hub.repos["student/walk"].files["README.md"].decode()
    (settings,) = re.findall(r"```yaml\n(.*?)```", card, re.DOTALL)
    download, resume = re.search(r"```bash\n(.*)\n(.*)\n```", card).groups()
    shell(f"bash -c {shlex.quote(download)}", tmp_path)
    (tmp_path / "resume.yaml").write_text(settings)
    assert f"Resuming training from step {step}." in shell(f"{resume} {on(build)}", tmp_path)


def test_the_repo_is_like_the_stock_tools(hub, cli, trained, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_student")
    shutil.copytree(trained / "plain", tmp_path / "plain")
    shell("mlagents-push-to-hf --local-dir=plain --repo-id=student/stock", tmp_path)
    cli("push", trained / "plain", "student/ours", "--as-is", "--include", "run_logs/*", token="student")
    stock, ours = hub.repos["student/stock"].head, hub.repos["student/ours"].head
    assert {**ours.files, "README.md": b""} == {
        **stock.files,
        "README.md": b"",
        "hubruns-walk.svg": ours.files["hubruns-walk.svg"],
    }
    assert stock.card.items() <= ours.card.items()


def test_the_trainer_takes_a_configuration_with_changes(build, trained, tmp_path):
    changes = [
        ChangedSetting("Walk", "hyperparameters.learning_rate", 1e-5, "Was 0.0003."),
        ChangedSetting("Walk", "max_steps", 200, "Was 600."),
    ]
    run = hubruns.load(trained / "borrowed")[0]
    (tmp_path / "next.yaml").write_text(trainer_configuration(run, changes, public=False))
    shell(f"mlagents-learn next.yaml --run-id=next {on(build)}", tmp_path)
    assert (
        hubruns.load(tmp_path / "results")[0].behaviors[0].settings["hyperparameters.learning_rate"] == 1e-5
    )


def test_the_loader_reads_the_same_training_from_every_public_configuration(corpus, tmp_path):
    pairs = {}
    for name, run in corpus.items():
        if (saved := SHARED / "corpus/runs" / name / "configuration.yaml").exists() and not run.discarded:
            pairs[str(saved)] = str(clean := tmp_path / f"{name}.yaml")
            clean.write_text(trainer_configuration(run))
    subprocess.run([sys.executable, "-c", LOADER, tmp_path / "out.json", *pairs, *pairs.values()], check=True)
    loaded = json.loads((tmp_path / "out.json").read_text())
    accepted = [saved for saved in pairs if loaded[saved]]
    assert len(accepted) > 140 and [saved for saved in pairs if not loaded[pairs[saved]]] == []
    for saved in accepted:
        # The clean file also has the behaviors that only an earlier launch's event files tell of.
        behaviors = list(loaded[saved]["behaviors"])
        assert training(loaded[pairs[saved]], behaviors) == training(loaded[saved], behaviors), saved


def training(options, behaviors):
    """What loaded options say about training, less what a clean configuration leaves out on purpose."""
    for settings in options["behaviors"].values():
        del settings["init_path"]
        settings["reward_signals"].get("extrinsic", {}).pop("network_settings", None)
    curricula = {name: each["curriculum"] for name, each in (options["environment_parameters"] or {}).items()}
    for lessons in curricula.values():
        for lesson in lessons:
            del lesson["value"]["sampler_parameters"]["seed"]
            if len(lessons) == 1:
                del lesson["name"], lesson["completion_criteria"]
    return [options["behaviors"][name] for name in behaviors], curricula, options["env_settings"]["num_areas"]
