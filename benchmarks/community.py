"""Made-up submissions the size of a median public run: four logs, with a 28 kB event file."""

import hashlib
import random
from functools import cache
from pathlib import Path

import google_crc32c
from tensorboard.compat.tensorflow_stub import pywrap_tensorflow

from hubruns.core.repo import FileHash, Record, Snapshot
from hubruns.sources.store.logs import Store
from tests.logs import (
    EVENTS,
    FIXTURES,
    REWARD,
    STATUS,
    event_file,
    files_of,
    framed,
    noisy,
    save,
    scalar_event,
    status_file,
)
from tests.loopback.repos import git_blob_id

pywrap_tensorflow.crc32c = google_crc32c.value  # TensorBoard's own would take most of the time to write.

_TAGS = (
    "Policy/Entropy",
    "Losses/Policy Loss",
    "Losses/Value Loss",
    "Policy/Learning Rate",
    "Policy/Epsilon",
)
_MORE = (
    "Policy/Beta",
    "Environment/Episode Length",
    "Policy/Extrinsic Reward",
    "Policy/Extrinsic Value Estimate",
)
_START = 1_700_000_000
_WEIGHTS = ("Toy.onnx", *(f"Toy/Toy-{8000 * n}.{kind}" for n in range(1, 6) for kind in ("onnx", "pt")))


@cache
def _other_logs() -> dict[str, bytes]:
    return {
        name: data for name, data in files_of(FIXTURES / "toy-complete").items() if "tfevents" not in name
    }


def _configuration(i: int) -> bytes:
    """Each run has an id of its own, and every second one its own hyperparameters, as in public runs."""
    text = _other_logs()["configuration.yaml"].replace(b"run_id: complete", b"run_id: run%d" % i)
    return text.replace(b"beta: 0.005", b"beta: 0.005%05d" % i) if i % 2 else text


@cache
def _training(variant: int) -> tuple[list[float], bytes]:
    """The mean reward of 40 windows, and their event file."""
    rng = random.Random(variant)
    top = rng.gauss(3, 0.5)
    curve = noisy([top * (1 - 0.85**i) for i in range(40)], 0.1, variant)
    points = []
    for i, mean in enumerate(curve, 1):
        points.append((1000 * i, REWARD, [mean - 1, mean + 1] * 10))
        points += [(1000 * i, tag, rng.random()) for tag in _TAGS + _MORE]
    return curve, event_file(points, _START)


def submission(i: int, edition: int = 0) -> tuple[str, dict[str, bytes]]:
    """A repo's id and logs. Curves recur, but an early point of its own keeps each from being a copy."""
    curve, events = _training((i + edition) % 500)
    header = len(event_file([], _START))
    own = framed([scalar_event(500, i + edition / 10, _START + 5, "Policy/Entropy")])
    checkpoints = [(8000 * n, curve[8 * n - 1]) for n in range(1, 6)]
    return f"student-{i:05}/ppo-Toy", {
        **_other_logs(),
        "configuration.yaml": _configuration(i),
        EVENTS: events[:header] + own + events[header:],
        STATUS: status_file(checkpoints=checkpoints, created=_START + i + edition / 10),
    }


def store_submission(store: Store, i: int, edition: int = 0) -> None:
    """Put a submission into a store as a fetch would, in place of any earlier edition."""
    repo, files = submission(i, edition)
    commit = hashlib.sha1(f"{i} {edition}".encode()).hexdigest()
    save(store.folder(repo, commit), files)
    snapshot = Snapshot(
        {path: len(data) for path, data in files.items()},
        _WEIGHTS,
        modified=1.7e9 + edition,
        hashes={path: git_blob_id(data) for path, data in files.items()},
        policies={"Toy.onnx": FileHash(hashlib.sha256(commit.encode()).hexdigest(), 200_000)},
    )
    tags = ("ml-agents", "ML-Agents-Toy")
    store.save(Record(repo, tags, head=commit, latest=commit, commits={commit: snapshot}))


def fill_store(root: Path, count: int) -> Path:
    store = Store(root)
    for i in range(count):
        store_submission(store, i)
    return root
