"""Games between policies, compared with the stand-in's journal of who really played whom."""

from collections import Counter
from itertools import combinations

import psutil
import pytest

import hubruns
from examples.standin import (
    Soccer,
    Walk,
    journal,
    launches,
    running,
    wait_until,
    write_build,
    write_player,
    write_policy,
)
from hubruns.core import limits
from hubruns.core.hashes import sha256
from hubruns.core.play import Game, GameResult, PlaySettings, PolicyFile
from hubruns.play.league import GameScheduler, two_team_behavior
from hubruns.play.messages import PolicyFault
from hubruns.play.pool import open_pool
from hubruns.play.settings import fresh_seeds

pytestmark = pytest.mark.play

SMALL = {"observations": ((4,), (2,))}


def players(folder, game, *faults):
    """Three sound policies and some faulty ones. Each is named by the badge that it signs its moves with."""
    paths = [
        write_player(folder / f"{badge}.onnx", 0.2 * badge % 1, badge, game, fault=fault)
        for badge, fault in enumerate([None, None, None, *faults], 1)
    ]
    return {sha256(path): PolicyFile(path.stem, path.name, path, sha256(path)) for path in paths}


def round_robin(policies, rounds):
    return [Game(a, b, side) for _ in range(rounds) for a, b in combinations(policies, 2) for side in (0, 1)]


def play(build, policies, games, on_event=lambda events: None, **machines):
    waiting, events = list(games), []
    with open_pool(PlaySettings(build), **machines) as pool:
        scheduler = GameScheduler(
            pool,
            two_team_behavior(pool),
            policies,
            lambda _: [waiting.pop()] if waiting else [],
            fresh_seeds(0),
        )
        for event in scheduler.run():
            events.append(event)
            on_event(events)
    return events


def check_against_journal(build, policies, games, results):
    """Each game has one result, and each result is a game of the build that only its two policies played."""
    assert Counter(result.game for result in results) == Counter(games)
    seeds = {note["pid"]: note["seed"] for note in journal(build, "handshake")}
    played = Counter(
        (seeds[note["pid"]], str(note["badges"]), note["winner"], note["decisions"])
        for note in journal(build, "game")
    )
    reported = Counter()
    for result in results:
        game, side = result.game, result.game.first_side
        badges = [[int(policies[game.first].name)], [int(policies[game.second].name)]]
        winner = {1: side, 0: 1 - side, 0.5: None}[result.result]
        assert result.timed_out == (winner is None)
        reported[result.seed, str(badges[::-1] if side else badges), winner, result.decisions] += 1
    assert not reported - played


@pytest.mark.parametrize("grouped", [True, False])
def test_every_result_is_a_whole_game_of_its_own_two_policies(tmp_path, grouped):
    game = Soccer(limit=8, goal_rate=0.15, grouped=grouped, **SMALL)
    build, policies = write_build(tmp_path / "build", game), players(tmp_path, game)
    games = round_robin(policies, 40)
    results = play(build, policies, games, jobs=2)

    check_against_journal(build, policies, games, results)
    assert {result.result for result in results} == {0, 0.5, 1}
    assert len(launches(build)) == 1 + 2 and len(journal(build, "game")) < 1.3 * len(games)
    assert not running(build)


def test_the_games_of_others_survive_bad_policies_and_a_crashed_build(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "POLICY_MEMORY_BYTES", 200_000_000)
    game = Soccer(**SMALL)
    build = write_build(tmp_path / "build", game, crash_after=25, crashes=1)
    policies = players(tmp_path, game, "nan", "memory", "custom-operator")
    events = play(build, policies, round_robin(policies, 3))

    failures = [(policies[e.sha256].name, e.code) for e in events if isinstance(e, PolicyFault)]
    assert sorted(failures) == [("4", "bad-actions"), ("5", "policy-memory"), ("6", "custom-operator")]
    results = [event for event in events if isinstance(event, GameResult)]
    check_against_journal(build, policies, round_robin(list(policies)[:3], 3), results)
    assert sum(isinstance(event, Game) for event in events) == 3 * 2 * (15 - 3)
    assert journal(build, "crashing")


def test_games_that_never_end_are_draws_until_the_build_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EPISODE_DECISIONS", 20)
    game, seen = Soccer(goal_rate=0, limit=1_000_000, **SMALL), []
    build, policies = write_build(tmp_path / "build", game), players(tmp_path, game)
    with pytest.raises(hubruns.HubrunsError, match="limit of 20 decisions"):
        play(build, policies, round_robin(policies, 10), lambda events: seen.append(events[-1]))
    assert [(each.result, each.timed_out) for each in seen] == [(0.5, True)] * 3 and not running(build)


def test_a_match_needs_two_teams(tmp_path):
    with pytest.raises(hubruns.HubrunsError, match="two teams, but Walk has 1"):
        play(write_build(tmp_path, Walk()), {}, [])


def test_a_lost_worker_of_a_cluster_loses_no_game_and_doubles_none(tmp_path, cluster):
    game, notices = Soccer(**SMALL), []
    build, policies = write_build(tmp_path / "build", game), players(tmp_path, game)
    games = round_robin(policies, 20)

    def kill_a_worker_midway(events):
        if len(events) == 60:
            # On a busy machine, the second build may still be starting.
            wait_until(lambda: len(running(build)) == 2)
            busy = {psutil.Process(process.ppid()).ppid() for process in running(build)}
            assert busy == {worker.pid for worker in cluster.workers}
            cluster.workers[0].kill()

    results = play(
        build, policies, games, kill_a_worker_midway, cluster=cluster.address, notice=notices.append
    )
    check_against_journal(build, policies, games, results)
    assert len(notices) == 1 and "was lost" in notices[0]
    wait_until(lambda: not running(build))


def test_a_cluster_plays_the_same_episodes_and_ends_the_builds_of_a_killed_command(
    tmp_path, cluster, start_process
):
    build, policy = write_build(tmp_path / "build", Walk()), write_policy(tmp_path / "p.onnx", Walk(), 0.8)
    here = hubruns.evaluate(policy, build=build)
    assert hubruns.evaluate(policy, build=build, cluster=cluster.address) == here
    with pytest.raises(
        hubruns.HubrunsError, match=r"No worker of the cluster can play.* There is no Unity build"
    ):
        hubruns.evaluate(policy, build=tmp_path / "elsewhere", cluster=cluster.address)

    options = ("--build", build, "--episodes", 100_000, "--cluster", cluster.address)
    before = len(launches(build))
    command = start_process("-m", "hubruns", "evaluate", policy, *options)
    wait_until(lambda: len(launches(build)) >= before + 3)
    command.kill()
    wait_until(lambda: not any(psutil.Process(worker.pid).children() for worker in cluster.workers))
    assert not running(build)
