"""Advice that starts from the run's own diagnosis, and advice on a game that the Hub does not know."""

import random

import pytest
import yaml

import hubruns
from tests.logs import SHARED, STATUS, needs_shared, run_files, save, status_file
from tests.sweeps import save_run

RISE = [1 + 8 * min(1, i / 15) for i in range(30)]
COLLAPSE = RISE + [2] * 10
CASES = SHARED / "cases"


def trained(folder, curve, rate=0.0003, seed=0, behavior="Toy"):
    settings = {"hyperparameters": {"learning_rate": rate}}
    return save(folder, run_files(curve, behavior, seed=seed, settings=settings))


def written(result):
    (settings,) = yaml.safe_load(result.configuration())["behaviors"].values()
    return settings["hyperparameters"]["learning_rate"], settings["max_steps"]


@pytest.mark.parametrize(("rate", "lower"), [(0.0003, 0.0001), (0.5, 0.001)])
def test_a_collapse_comes_first_and_gets_a_lower_rate_and_no_more_steps(cli, tmp_path, rate, lower):
    for i in range(5):
        trained(tmp_path / f"runs/long{i}", [2] * 40 + [10 + i] * 60, rate * 2, i + 1)
    mine = trained(tmp_path / "mine", COLLAPSE, rate)
    result = hubruns.advise(mine, against=tmp_path / "runs")
    (advice,) = result.advice
    assert (advice.verdict, advice.leaders.longer_training) == ("collapsed", "no")
    assert written(result) == (lower, 40_000) and advice.leaders.departures == ()
    said = cli("advise", mine, "--against", tmp_path / "runs").said
    assert "after 40k steps. It collapsed" in said[:90] and "Longer training explains" not in said


@pytest.mark.parametrize(("curve", "rate"), [(COLLAPSE, 0.0001), (RISE, 0.001)])
def test_a_higher_rate_that_helps_others_is_not_suggested_after_a_collapse(tmp_path, curve, rate):
    for i in range(12):
        level = 5 * (i % 2) + random.Random(i).gauss(0, 0.3)
        trained(tmp_path / f"runs/r{i}", [level] * 30, 0.001 if i % 2 else 0.0003, i + 1)
    assert written(hubruns.advise(trained(tmp_path / "mine", curve), against=tmp_path / "runs"))[0] == rate


@pytest.mark.parametrize(("then", "steps"), [(2, 90_000), (6, 30_000)])
def test_a_run_that_has_not_learned_trains_longer_only_if_the_leaders_needed_that(tmp_path, then, steps):
    for i in range(3):
        trained(tmp_path / f"runs/r{i}", [then] * 30 + [10 + i / 100] * 60, seed=i + 1)
    result = hubruns.advise(trained(tmp_path / "mine", [2] * 30), against=tmp_path / "runs")
    assert (result.advice[0].verdict, written(result)[1]) == ("no-learning", steps)


@needs_shared
def test_a_rate_that_was_raised_on_a_resume_goes_back():
    result = hubruns.advise(CASES / "collapsed-run", against=CASES / "random-search")
    rate, steps = written(result)
    assert rate <= 0.01 and steps == 106_000 and "collapsed" in result.configuration()


@needs_shared
def test_a_run_without_a_policy_update_is_no_leader(cli):
    folder = CASES / "untrained-leader"
    (advice,) = hubruns.advise(folder / "long2", against=folder).advice
    assert (advice.rank, advice.leaders.names) == (2, ("long3",))
    said = cli("advise", folder / "aborted", "--against", folder).said
    assert "provisionally. It stopped before its first policy update" in said
    assert "aborted 10k 24.81 untrained" in cli("show", folder).said


@pytest.fixture
def results(tmp_path):
    """Three runs of one game, one of another, and a better run that lies deeper and is not beside them."""
    for i, name in enumerate(("first", "second", "third")):
        trained(tmp_path / "results" / name, [value + i for value in RISE], seed=i)
    trained(tmp_path / "results/other-game", RISE, behavior="Maze")
    trained(tmp_path / "results/archive/old/best", [50] * 30, seed=9)
    return tmp_path / "results"


@pytest.mark.parametrize("hub_is", ["empty", "offline", "holding its upload"])
def test_an_own_game_is_advised_from_the_runs_beside_it(hub, cli, results, hub_is):
    if hub_is == "holding its upload":
        hub.add("me/toy", run_files([value + 1 for value in RISE], seed=1))
    arguments = (
        "advise",
        results / "second",
        "--env",
        "Toy",
        *(["--offline"] if hub_is == "offline" else []),
    )
    data = cli(*arguments, "--format", "json").data
    (advice,) = data["advice"]
    assert (advice["rank"], advice["of"], advice["community"], data["complete"]) == (2, 3, "beside", True)
    assert advice["leaders"]["names"] == ["third"] and advice["leaders"]["gap"] == pytest.approx(1)
    said = cli(*arguments).said
    assert "2 of 3 among the runs beside it" in said and "author" not in said and "spelling" not in said


@pytest.mark.parametrize(
    ("behavior", "reward", "build", "env", "same_game"),
    [
        ("My Behavior", 5, None, None, None),
        ("Toy", 5, None, None, "name"),
        ("Walker", 5, None, None, "name"),
        ("Sorter", 5, None, None, "name"),
        ("Huggy", 5, "HuggyOnIce.exe", None, None),
        ("Huggy", 5, "Huggy.exe", None, "logs"),
        ("Walker", 2000, None, None, "logs"),
        ("Walker", 5, None, "Walker", "env"),
    ],
)
def test_the_hub_is_used_only_for_a_reason(hub, cli, tmp_path, behavior, reward, build, env, same_game):
    for i in range(4):
        hub.add(f"stranger{i}/run", run_files(3000 + i, behavior, seed=i), env=behavior)
    top = {"env_settings": {"env_path": build}}
    mine = save_run(tmp_path / "results/mine", [reward] * 10, behavior=behavior, top=top)
    save_run(tmp_path / "results/earlier", [reward - 1] * 10, behavior=behavior, top=top)
    (advice,) = hubruns.advise(mine, env=env).advice
    on_hub = same_game in ("env", "logs")
    expected = ("hub", 5, 5) if on_hub else ("beside", 1, 2)
    assert (advice.community, advice.rank, advice.of, advice.same_game) == (*expected, same_game)
    assert bool(hub.log) == on_hub
    said = cli("advise", mine, *(["--env", env] if env else [])).said
    assert (f"Taken for the Hub's {behavior}" if on_hub else "may be of other games") in said


@pytest.mark.parametrize(
    ("behavior", "tag", "rank"),
    [("Toy", "Toy", 2), ("Toy", None, 2), ("My Behavior", "My Behavior", None)],
)
def test_a_hub_run_is_ranked_there_unless_its_name_tells_no_game(hub, behavior, tag, rank):
    hub.add("stranger/run", run_files(9, behavior, seed=1), env=behavior)
    hub.add("me/run", run_files(5, behavior), env=tag)
    assert hubruns.advise("me/run").advice[0].rank == rank


@pytest.mark.parametrize(("behavior", "rank"), [("Toy", 2), ("Walker", 2), ("My Behavior", None)])
def test_a_lone_run_is_ranked_on_the_hub_by_a_name_of_its_own(hub, cli, tmp_path, behavior, rank):
    hub.add("stranger/run", run_files(9, behavior, seed=1), env=behavior)
    mine = save_run(tmp_path / "results/mine", [5] * 10, behavior=behavior)
    assert hubruns.advise(mine).advice[0].rank == rank
    assert ("by its name alone" in cli("advise", mine).said) == bool(rank)


def test_a_lone_run_of_an_own_game_needs_no_hub(hub, cli, tmp_path):
    hub.fail(".", 503)
    assert "The Hub could not be asked" in cli("advise", trained(tmp_path / "mine", RISE)).said


def test_a_provisional_rank_has_the_cause_that_holds_for_it(cli, tmp_path):
    mine = save(tmp_path / "mine", {STATUS: status_file(checkpoints=[(10, 1.0), (20, 2.0)])})
    trained(tmp_path / "other", RISE)
    assert "provisionally. Its score comes from checkpoints alone." in cli("advise", mine).said


def test_an_outage_is_still_an_error_for_a_game_that_the_hub_has(hub, cli, tmp_path):
    hub.fail(".", 503)
    mine = trained(tmp_path / "mine", RISE, behavior="Huggy")
    data = cli("advise", mine, "--format", "json", code=1).data
    assert (data["complete"], data["advice"][0]["rank"]) == (False, None)


def test_a_lone_run_still_gets_its_diagnosis(hub, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(save_run(tmp_path / "results/mine", COLLAPSE, learning_rate=0.0006))
    said = cli("advise", ".").said
    assert "learning_rate 0.0006 0.0002" in said and "no other run of Toy was found" in said
