"""Made-up submissions the size of a median public run: four logs, with a 28 kB event file."""

import random
from functools import cache
from pathlib import Path

from hubruns.model.repo import Record, Snapshot
from hubruns.store.logs import Store
from tests.logs import EVENTS, FIXTURES, STATUS, files_of, noisy, run_files, save, status_file

_TAGS = ("Policy/Entropy", "Losses/Policy Loss", "Policy/Learning Rate", "Policy/Epsilon", "Policy/Beta")
_MORE = ("Environment/Episode Length", "Policy/Extrinsic Reward", "Policy/Extrinsic Value Estimate")


@cache
def _logs(variant: int) -> dict[str, bytes]:
    rng = random.Random(variant)
    top = rng.gauss(3, 0.5)
    curve = noisy([top * (1 - 0.85**i) for i in range(40)], 0.1, variant)
    more = [(1000 * i, tag, rng.random()) for i in range(1, 41) for tag in _TAGS + _MORE]
    real = {
        name: data for name, data in files_of(FIXTURES / "toy-complete").items() if "tfevents" not in name
    }
    return {**real, EVENTS: run_files(curve, more=more)[EVENTS]}


def submission(i: int) -> tuple[str, dict[str, bytes]]:
    checkpoints = [(8000 * n, 1.0) for n in range(1, 6)]
    return f"student-{i:05}/ppo-Toy", {
        **_logs(i % 500),
        STATUS: status_file(checkpoints=checkpoints, created=i),
    }


def fill_store(root: Path, count: int) -> Path:
    store = Store(root)
    for i in range(count):
        repo, files = submission(i)
        commit = f"{random.Random(i).getrandbits(160):040x}"
        save(store.folder(repo, commit), files)
        weights = (
            "Toy.onnx",
            *(f"Toy/Toy-{8000 * n}.{kind}" for n in range(1, 6) for kind in ("onnx", "pt")),
        )
        snapshot = Snapshot({path: len(data) for path, data in files.items()}, weights, modified=1.7e9)
        tags = ("ml-agents", "ML-Agents-Toy")
        store.save(Record(repo, tags, head=commit, latest=commit, commits={commit: snapshot}))
    return root
