"""Every kind of policy plays as it should, and a bad one costs only itself."""

import csv
import os
import shutil
import signal
import threading

import pytest

import hubruns
from examples.standin import (
    Walk,
    journal,
    launches,
    running,
    true_mean,
    wait_until,
    write_build,
    write_policy,
)
from hubruns.core import limits
from hubruns.play.scratch import Heartbeat
from tests.logs import SHARED, needs_shared, run_files, save

pytestmark = pytest.mark.play

MIXED = ((3,), (3, 4, 5), (2, 6), (5,), (3, 6, 4))
# A policy that is always right earns 1 at each decision only if it is fed and read in the right way.
KINDS = {
    "Continuous": {"continuous": 3, "branches": ()},
    "Hybrid": {"continuous": 2, "branches": (2, 3)},
    "Masked": {"branches": (3, 2), "masked": True},
    "Recurrent": {"remember": True},
    "LateVector": {"observations": MIXED, "cue_in": 3},
    "SecondCamera": {"observations": MIXED, "cue_in": 4, "images": "png"},
    "OldBuildsCamera": {"observations": MIXED, "cue_in": 1, "images": "raw-channel-last"},
    "Matrix": {"observations": MIXED, "cue_in": 2},
}
# The observations, continuous actions and branches in ../shared/policies/manifest.tsv.
PUBLIC = {
    "SoccerTwos": (((264,), (72,)), 0, (3, 3, 3)),
    "huggy": (((59,),), 21, ()),
    "pyramids": (((56,), (56,), (56,), (4,)), 0, (5,)),
    "snowballtarget": (((27,), (99,), (99,), (3,), (132,)), 0, (3, 3, 2)),
    "recurrent-hybrid": (((8,),), 2, (2, 3)),
    "recurrent-old": (((46,),), 5, ()),
    "visual-old": (((3, 20, 21), (3, 22, 20), (8,)), 2, ()),
    "hybrid": (((18,),), 3, (2,)),
    "visual": (((4, 40, 40), (3,)), 3, ()),
}


@pytest.mark.parametrize("release", ["0.25", "1.1"])
def test_each_kind_of_policy_gets_its_own_inputs(tmp_path, release):
    games = [Walk(name, fields=3, lengths=(2, 5), **options) for name, options in KINDS.items()]
    # One run with all the behaviors plays them all in each launch, and the build's journal tells how.
    run = save(tmp_path / "run", run_files(behavior="Continuous"))
    for game in games:
        write_policy(run / f"{game.behavior}.onnx", game, 1, release=release)
    build = write_build(tmp_path / "build", *games)
    result = hubruns.evaluate(run, build=build, episodes=30)

    assert not result.unranked
    episodes = [note for note in journal(build, "episode") if note["pid"] == launches(build)[-1]["pid"]]
    assert {note["behavior"] for note in episodes} == set(KINDS)
    assert [note for note in episodes if note["total"] != note["length"]] == []


def test_old_and_new_policies_sample_with_their_own_chances(tmp_path):
    game = Walk(fields=25, lengths=(40,))
    for release in ("0.25", "0.27", "1.1"):
        write_policy(tmp_path / f"policies/{release}.onnx", game, 0.7, release=release)
    build = write_build(tmp_path / "build", game)
    sampled = hubruns.evaluate(tmp_path / "policies", build=build)
    greedy = hubruns.evaluate(tmp_path / "policies", build=build, episodes=5, deterministic=True)

    # A return is binomial, so the mean of 100 has the standard error 0.29.
    assert [each.mean for each in sampled.evaluations] == pytest.approx([true_mean(game, 0.7)] * 3, abs=0.9)
    assert [each.std for each in sampled.evaluations] == pytest.approx(
        [(40 * 0.7 * 0.3) ** 0.5] * 3, rel=0.25
    )
    assert [(each.name, each.mean) for each in greedy.evaluations] == [("0.25.onnx", 40), ("1.1.onnx", 40)]
    assert [(each.name, each.code) for each in greedy.unranked] == [("0.27.onnx", "no-deterministic-actions")]


@needs_shared
def test_each_public_policy_plays_or_is_refused_for_the_right_reason(tmp_path):
    games = [
        Walk(
            name,
            fields=2,
            lengths=(2, 3),
            observations=observations,
            continuous=continuous,
            branches=branches,
        )
        for name, (observations, continuous, branches) in PUBLIC.items()
    ]
    for path in (SHARED / "policies").glob("*.onnx"):
        name = "SoccerTwos" if path.name.startswith("soccertwos") else path.stem
        (tmp_path / "policies" / path.stem).mkdir(parents=True)
        shutil.copy(path, tmp_path / "policies" / path.stem / f"{name}.onnx")
    build = write_build(tmp_path / "build", *games)
    result = hubruns.evaluate(tmp_path / "policies", build=build, episodes=6, jobs=2)

    with (SHARED / "policies/manifest.tsv").open() as stream:
        hashes = {row["file"]: row["sha256"] for row in csv.DictReader(stream, delimiter="\t")}
    del hashes["recurrent-old.onnx"]
    assert {each.sha256: each.episodes for each in result.evaluations} == dict.fromkeys(hashes.values(), 6)
    assert [(each.env, each.code) for each in result.unranked] == [("recurrent-old", "memory-not-returned")]


def test_a_policy_that_cannot_be_played_costs_only_itself(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "POLICY_BYTES", 100_000)
    monkeypatch.setattr(limits, "POLICY_MEMORY_BYTES", 200_000_000)
    game, folder = Walk("Toy", branches=(3,), masked=True), tmp_path / "policies"
    good = write_policy(folder / "z-good.onnx", game, 0.8).read_bytes()
    for fault in ("nan", "error", "memory", "external-data", "custom-operator", "ignores-masks"):
        write_policy(folder / f"{fault}.onnx", game, 0.8, fault=fault)
    write_policy(folder / "nan-old.onnx", game, 0.8, fault="nan", release="0.25")
    write_policy(folder / "too-old.onnx", game, 0.8, release="0.22")
    write_policy(folder / "wider.onnx", Walk(observations=((5,),), branches=(3,)), 0.8)
    write_policy(folder / "other-actions.onnx", Walk(continuous=2, branches=(3,)), 0.8)
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 5\n"
    contents = {"empty": b"", "page": b"<html>404</html>", "cut": good[:-40], "pointer": pointer}
    for name, content in {**contents, "huge": bytes(100_001)}.items():
        (folder / f"{name}.onnx").write_bytes(content)
    save(folder / "killed", {**run_files(), "Toy/Toy-5000.onnx": good})
    build = write_build(tmp_path / "build", game)

    result = cli("evaluate", folder, "--build", build, "--episodes", 10, "--format", "json").data
    unranked = {each["name"].removesuffix(".onnx"): each for each in result["unranked"]}
    assert {name: each["code"] for name, each in unranked.items()} == {
        **dict.fromkeys(("empty", "page", "cut"), "not-onnx"),
        **dict.fromkeys(("nan", "nan-old", "ignores-masks"), "bad-actions"),
        **dict.fromkeys(("wider", "other-actions"), "shapes-differ"),
        "pointer": "lfs-pointer",
        "huge": "over-limit",
        "killed": "no-policy",
        "too-old": "policy-too-old",
        "error": "policy-crashed",
        "memory": "policy-memory",
        "external-data": "external-data",
        "custom-operator": "custom-operator",
    }
    assert unranked["wider"]["reason"] == (
        "wider.onnx has observations (5) and actions (discrete branches of 3), "
        "but the build's Toy has observations (4) and actions (discrete branches of 3)."
    )
    assert "not finite" in unranked["nan"]["reason"] and "Toy/Toy-5000.onnx" in unranked["killed"]["fix"]
    assert [each["name"] for each in result["evaluations"]] == ["z-good.onnx"] and result["complete"]
    assert not running(build)


def test_a_policy_that_hangs_or_crashes_its_process_costs_only_itself(tmp_path, scratch, monkeypatch):
    monkeypatch.setattr(limits, "POLICY_CALL_SECONDS", 2.0)
    monkeypatch.setattr(limits, "POLICY_DECISION_SECONDS", 0.001)
    game = Walk(continuous=1, branches=(), fields=2)
    write_policy(tmp_path / "policies/a-crash.onnx", game, 0.7, fault="hang")
    write_policy(tmp_path / "policies/b-hang.onnx", game, 0.8, fault="hang")
    write_policy(tmp_path / "policies/c-nan.onnx", game, 0.8, fault="nan")
    write_policy(tmp_path / "policies/c-slow.onnx", game, 0.8, fault="slow")
    write_policy(tmp_path / "policies/d-good.onnx", game, 0.8)
    build = write_build(tmp_path / "build", game)

    def crash_the_first_policy():
        """No small graph crashes every version of onnxruntime, so a signal stands in for the crash."""
        worker = wait_until(lambda: launches(build)[1:])[0]["parent"]
        heartbeat = Heartbeat(next(scratch.glob("hubruns-play-*/heartbeat")))
        wait_until(lambda: heartbeat.read().policy)
        os.kill(worker, signal.SIGSEGV)

    threading.Thread(target=crash_the_first_policy, daemon=True).start()
    result = hubruns.evaluate(tmp_path / "policies", build=build)
    assert [each.code for each in result.unranked] == [
        "policy-crashed",
        "policy-too-slow",
        "bad-actions",
        "policy-too-slow",
    ]
    assert "limit of 2 s" in result.unranked[1].reason and "1 ms a decision" in result.unranked[3].reason
    assert [each.name for each in result.evaluations] == ["d-good.onnx"] and not result.errors
    assert not running(build)


def test_an_episode_that_never_ends_meets_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EPISODE_DECISIONS", 50)
    game = Walk(lengths=(3, 1_000_000))
    build = write_build(tmp_path / "build", game)
    result = hubruns.evaluate(write_policy(tmp_path / "p.onnx", game, 0.8), build=build)
    assert not result.evaluations and result.unranked[0].code == "endless-episodes"
    assert "limit of 50 decisions" in result.unranked[0].reason
