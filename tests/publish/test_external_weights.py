"""Exports of torch 2.9, whose weights are in a file of their own."""

import hashlib

import pytest

from examples.standin import Walk, write_policy
from examples.standin.policies import split_weights
from hubruns.core import limits
from hubruns.core.errors import BadFileError
from hubruns.sources.policy_files import read_policy
from tests.logs import STATUS, run_files, save, status_file

# Only the test needs the onnx package, to write the files and as the judge of what is published.
pytestmark = pytest.mark.play


@pytest.fixture
def run(tmp_path):
    folder = save(
        tmp_path / "run", {**run_files([1.0] * 40), STATUS: status_file("Toy", [(20_000, 1), (40_000, 1)])}
    )
    for steps, skill in ((20_000, 0.6), (40_000, 0.9)):
        write_policy(folder / "Toy.onnx", Walk(), skill)
        split_weights(folder / "Toy.onnx", folder / f"Toy/Toy-{steps}.onnx.data")
    return folder


def weights(model):
    return {tensor.name: tensor.raw_data for tensor in model.graph.initializer}


@pytest.mark.parametrize(("chosen", "steps"), [("", 40_000), ("20000", 20_000), ("Toy-20000.onnx", 20_000)])
def test_a_push_publishes_one_file_that_loads(hub, cli, run, chosen, steps):
    import onnx
    import onnxruntime

    cli("push", run, "student/toy", *(["--checkpoint", chosen] if chosen else []), token="student")
    files, source = hub.repos["student/toy"].files, run / f"Toy/Toy-{steps}.onnx"

    onnxruntime.InferenceSession(files["Toy.onnx"])
    assert weights(onnx.load_from_string(files["Toy.onnx"])) == weights(onnx.load(source))
    assert hashlib.sha256(files["Toy.onnx"]).hexdigest() == read_policy(source).sha256
    assert not [name for name in files if name.endswith(".data") or b"/home/ada" in files[name]]


def test_a_policy_without_its_weights_is_not_published_and_a_checkpoint_is_left_out(hub, cli, run):
    (run / "Toy/Toy-20000.onnx.data").unlink()
    assert "not in its run" in cli("push", run, "student/toy", token="student").said
    assert "Toy/Toy-20000.onnx" not in hub.repos["student/toy"].files
    (run / "Toy/Toy-40000.onnx.data").write_bytes(b"cut")
    assert "more weights than" in cli("push", run, "student/other", token="student", code=1).said
    assert "student/other" not in hub.repos


def test_the_hash_and_the_limit_cover_the_weights(run, monkeypatch):
    data, before = run / "Toy/Toy-40000.onnx.data", read_policy(run / "Toy.onnx").sha256
    data.write_bytes(data.read_bytes()[::-1])
    assert read_policy(run / "Toy.onnx").sha256 != before

    monkeypatch.setattr(limits, "POLICY_BYTES", (run / "Toy.onnx").stat().st_size + 1)
    with pytest.raises(BadFileError) as raised:
        read_policy(run / "Toy.onnx")
    assert raised.value.code == "over-limit"


@pytest.mark.parametrize("way", ["link", "../Toy-40000.onnx.data", "{}/Toy-40000.onnx.data"])
def test_weights_outside_the_run_are_not_read(run, way):
    import onnx

    data = run / "Toy/Toy-40000.onnx.data"
    outside = data.rename(run.parent / data.name)
    if way == "link":
        data.symlink_to(outside)
    else:
        model = onnx.load(run / "Toy.onnx", load_external_data=False)
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = way.format(run.parent)
        (run / "Toy.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(BadFileError) as raised:
        read_policy(run / "Toy.onnx")
    assert raised.value.code == "external-data"
