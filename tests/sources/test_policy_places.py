"""Policies that come without logs are found once each, under names of their own."""

from hubruns.sources.lone_policies import separate_policies
from tests.logs import run_files, save


def test_loose_policies_are_told_from_runs_and_their_checkpoints(tmp_path):
    loose = ("ann/Toy.onnx", "ann/Toy/Toy-100.onnx", "bob/Toy.onnx", ".git/Toy.onnx", "._Toy.onnx")
    save(tmp_path / "class", dict.fromkeys(loose, b""))
    save(tmp_path / "class/cat", {**run_files(), "Toy.onnx": b"", "Toy/Toy-100.onnx": b""})
    paths, places = separate_policies([tmp_path / "class", tmp_path / "class/bob/Toy.onnx"], events=True)
    assert paths == [tmp_path / "class"]
    assert [(place.name, place.exported("Any")) for place in places] == [
        ("ann/Toy.onnx", "Toy.onnx"),
        ("bob/Toy.onnx", "Toy.onnx"),
    ]


def test_files_of_one_name_are_named_apart_in_any_letter_case(tmp_path):
    names = ("x/a/Toy.onnx", "y/a/toy.onnx", "b/Toy.onnx", "b/Other.onnx")
    save(tmp_path, dict.fromkeys(names, b""))
    paths, places = separate_policies([tmp_path / name for name in names], events=True)
    assert not paths and [place.name for place in places] == [*names[:3], "Other.onnx"]


def test_paths_that_differ_only_in_letter_case_are_named_by_no_further_folder(tmp_path):
    names = ("ppo/Toy.onnx", "PPO/Toy.onnx", "b/sac.onnx", "b/SAC.onnx")
    save(tmp_path, dict.fromkeys(names, b""))
    _, places = separate_policies([tmp_path / name for name in names], events=True)
    assert [place.name for place in places] == [*names[:2], "sac.onnx", "SAC.onnx"]
