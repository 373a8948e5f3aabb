"""Finding and identifying a build, and checking the options for it. None of this needs the extra."""

import shutil
from importlib import metadata

import pytest

from hubruns.core.errors import HubrunsError, UsageError
from hubruns.core.play import Setup
from hubruns.play.builds import find_executable, identify_build, require_extras
from hubruns.play.settings import checked_settings
from tests.logs import FIXTURES, save


def lay_out(folder, *names):
    save(folder, dict.fromkeys(names, b"player"))
    for name in names:
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize(
    ("files", "given", "found"),
    [
        (["Huggy.x86_64"], "Huggy", "Huggy.x86_64"),
        (["Huggy.x86_64", "UnityPlayer.so"], ".", "Huggy.x86_64"),
        (["linux/Huggy/Huggy.x86_64"], "linux", "linux/Huggy/Huggy.x86_64"),
        (["Pyramids", "Pyramids_Data/level0"], ".", "Pyramids"),
        (["Game.app/Contents/MacOS/Soccer"], "Game.app", "Game.app/Contents/MacOS/Soccer"),
        (["Game.app/Contents/MacOS/Soccer"], "Game", "Game.app/Contents/MacOS/Soccer"),
        (["3DBall/Unity.exe", "3DBall/UnityCrashHandler64.exe"], "3DBall", "3DBall/Unity.exe"),
    ],
)
def test_the_executable_is_found_as_each_system_lays_it_out(tmp_path, files, given, found):
    assert find_executable(lay_out(tmp_path, *files) / given) == tmp_path / found


def test_what_cannot_be_launched_says_why(tmp_path):
    lay_out(tmp_path, "a.x86_64", "b.x86_64", "Huggy.zip")
    (tmp_path / "a.x86_64").chmod(0o644)
    for given, said in {"c": "no Unity build", ".": "several", "a": "chmod", "Huggy.zip": "Unpack"}.items():
        with pytest.raises(HubrunsError, match=said):
            find_executable(tmp_path / given)


def test_a_build_is_known_by_its_data_and_not_by_its_place_or_its_timers(tmp_path):
    first = lay_out(tmp_path / "first", "Huggy.x86_64", "Huggy_Data/level0")
    second = shutil.copytree(first, tmp_path / "second")
    save(second, {"Huggy_Data/ML-Agents/Timers/Huggy_timers.json": b"{}", "Huggy_Data/.DS_Store": b""})
    assert identify_build(first) == identify_build(second / "Huggy.x86_64")
    (second / "Huggy_Data/level0").write_bytes(b"another scene")
    assert identify_build(first) != identify_build(second) and identify_build(first).startswith("Huggy@")


def test_a_build_has_the_hash_that_0_2_0_wrote_into_results_files(tmp_path):
    lay_out(tmp_path, "Huggy.x86_64", "Huggy_Data/level0", "GameAssembly.so")
    assert identify_build(tmp_path) == "Huggy@971b5cd331cf"


def test_equal_settings_have_equal_words():
    same = {"build": "b", "deterministic": True}
    typed = checked_settings(
        {**same, "env_param": ["width=2.50", " height = 4", "height=4e0"], "time_scale": 5}
    )
    given = checked_settings({**same, "env_param": {"height": 4, "width": 2.5}, "time_scale": 5.0})
    expected = "deterministic, time scale 5, no graphics, height=4, width=2.5"
    assert Setup.of("b", typed).settings == Setup.of("b", given).settings == expected


@pytest.mark.parametrize(
    "options",
    [
        *({"env_param": bad} for bad in ("height", "=4", "a=high", "a=nan", "a=1e39", "é=1", ["a=1", "a=2"])),
        *({"time_scale": bad} for bad in (0, 1001, float("nan"))),
        {"build": None},
    ],
)
def test_a_bad_setting_is_a_usage_error(options):
    with pytest.raises(UsageError):
        checked_settings({"build": "b", **options})


def test_without_the_extra_one_line_says_how_to_get_it(cli, monkeypatch):
    def not_installed(package):
        raise metadata.PackageNotFoundError(package)

    monkeypatch.setattr(metadata, "version", not_installed)
    result = cli("evaluate", FIXTURES, "--build", "Huggy.x86_64", code=1)
    assert result.stderr.count("\n") == 1 and '".[play]"' in result.said
    with pytest.raises(HubrunsError, match=r"\[cluster\]"):
        require_extras(cluster=True)


def test_a_python_build_is_known_by_the_modules_beside_it_that_it_imports(tmp_path):
    code = {"game.py": b"import os, rules\n", "rules.py": b"from scene.goal import WIDTH\n"}
    save(tmp_path, {**code, "scene/goal.py": b"WIDTH = 1\n", "notes.py": b""})
    first = identify_build(tmp_path / "game.py")
    save(tmp_path, {"notes.py": b"# unrelated", "scene/__pycache__/goal.pyc": b""})
    assert identify_build(tmp_path / "game.py") == first
    save(tmp_path, {"scene/goal.py": b"WIDTH = 2\n"})
    assert identify_build(tmp_path / "game.py") != first
