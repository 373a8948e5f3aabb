"""`contest update` and `explain` where policies are played, in the stand-in builds."""

import csv
import re
import shlex
import shutil

import pytest

from examples.standin import Soccer, Walk, launches, write_build, write_player, write_policy
from tests.contests.test_contest import add
from tests.contests.test_grade import DAY, END_OF_DUE, submission
from tests.logs import files_of, run_files

pytestmark = pytest.mark.play

GAME, WALK = Soccer(observations=((4,),)), Walk()
DECISIONS = "entrant,assignment,decision,points,reason\n"


class Season:
    def __init__(self, hub, cli, tmp_path):
        self.hub, self.cli, self.folder = hub, cli, tmp_path / "league"
        self.build = write_build(tmp_path / "build", GAME)
        self.folder.mkdir()
        add(self.folder / "contest.yaml", "env: SoccerTwos\nbuild: ../build\ngames: 12\n")

    def policy(self, skill):
        """A repo's files, with a policy of this skill. None gives one that cannot be played."""
        import onnx

        if skill is None:
            return {"SoccerTwos.onnx": b"broken"}
        model = onnx.load(write_player(self.folder.parent / "policy.onnx", skill, game=GAME))
        # The stand-in's own weights are too few to be told from another's.
        model.graph.initializer.append(
            onnx.helper.make_tensor("w", onnx.TensorProto.FLOAT, [300], [skill] * 300)
        )
        model.graph.node.append(onnx.helper.make_node("Identity", ["w"], ["unused"]))
        return {"SoccerTwos.onnx": model.SerializeToString()}

    def enter(self, repo, skill, **settings):
        return self.hub.add(repo, self.policy(skill), env="SoccerTwos", **settings)

    def update(self, *arguments, **keywords):
        result = self.cli("contest", "update", self.folder, *arguments, "--format", "json", **keywords)
        result.rows = {row["name"]: row for row in result.data["boards"][0]["rows"]}
        result.unranked = {each["name"]: each["code"] for each in result.data["unranked"]}
        return result

    def games(self):
        return list(csv.DictReader((self.folder / "games.csv").read_text().splitlines()))

    def check_idle(self, store, **keywords):
        """Update with the store, and then without it and without the build."""
        before, launched = files_of(self.folder), len(launches(self.build))
        self.update(**keywords)
        assert len(launches(self.build)) == launched
        shutil.rmtree(store)
        away = self.build.parent.rename(self.build.parent.with_name("away"))
        self.update(**keywords)
        away.rename(self.build.parent)
        assert files_of(self.folder) == before


@pytest.fixture
def season(hub, cli, tmp_path):
    hub.users |= {"hf_bob": "bob", "hf_cy": "cy"}
    return Season(hub, cli, tmp_path)


def test_a_season_with_a_rename_a_broken_policy_copies_and_a_withdrawal(season, hub, store):
    ada, bob, _ = (season.enter(*each) for each in (("ada/a", 0.9), ("bob/b", 0.1), ("cy/c", 0.5)))
    assert set(season.update().rows) == {"ada/a", "bob/b", "cy/c"}
    games, played = season.games(), bob.head.sha
    season.check_idle(store)

    hub.rename("ada/a", "ada/new")
    broken = bob.commit(season.policy(None)).sha
    season.enter("dee/copy", 0.9, created=1_600_000_000)
    hub.add("eve/padded", {"SoccerTwos.onnx": ada.files["SoccerTwos.onnx"] + b"\x32\x01x"}, env="SoccerTwos")
    result = season.update()
    assert set(result.rows) == {"ada/new", "bob/b", "cy/c"} and result.rows["bob/b"]["revision"] == played
    assert result.unranked.keys() == {f"bob/b@{broken[:7]}", "dee/copy", "eve/padded"}
    assert result.unranked["dee/copy"] == result.unranked["eve/padded"] == "same-policy"
    assert season.games() == games
    season.check_idle(store)

    add(season.folder / "decisions.csv", DECISIONS + "cy,,withdraw,,Left\n")
    del hub.repos["bob/b"]
    season.enter("fay/f", 0.7)
    result = season.update()
    assert set(result.rows) == {"ada/new", "bob/b", "fay/f"} and result.unranked["cy/c"] == "withdrawn"
    assert [{game["model1"], game["model2"]} for game in season.games()[len(games) :]] == [
        {"ada/new", "fay/f"}
    ] * 12
    season.check_idle(store)


def test_a_run_that_was_trained_at_another_time_scale_is_named(season, hub):
    logs = run_files(behavior="SoccerTwos", top={"engine_settings": {"time_scale": 1}})
    hub.add("ada/a", {**logs, **season.policy(0.9)}, env="SoccerTwos")
    season.enter("bob/b", 0.1)
    assert "for all entrants alike, but training had another: ada/a at 1." in season.update().said


def test_a_withdrawal_outlasts_a_rename_of_the_account(season, hub):
    for each in (("ada/a", 0.9), ("bob/b", 0.1), ("cy/c", 0.5)):
        season.enter(*each)
    add(season.folder / "decisions.csv", DECISIONS + "cy,,withdraw,,Left\n")
    season.update()
    hub.rename("cy/c", "cyril/c")
    result = season.update()
    assert set(result.rows) == {"ada/a", "bob/b"} and result.unranked == {"cyril/c": "withdrawn"}


def test_entries_are_an_entrants_latest_policies(season):
    add(season.folder / "contest.yaml", "entries: 2\n")
    old = season.enter("ada/old", 0.2)
    new = season.enter("ada/new", 0.4)
    season.enter("bob/b", 0.5)
    assert set(season.update().rows) == {"ada/old", "ada/new", "bob/b"}
    first = new.head.sha
    new.commit(season.policy(0.6))
    old.commit({"README.md": b"Only words"}, time=END_OF_DUE)
    assert set(season.update().rows) == {"ada/new", f"ada/new@{first[:7]}", "bob/b"}


def test_a_final_takes_what_was_in_time_and_a_backdated_entry_once_accepted(season, store):
    add(
        season.folder / "contest.yaml",
        "due: 2023-11-14\nfrom: teams.csv\nplaces: {1: 10, 3: 4}\nsite: site\n",
    )
    add(
        season.folder / "teams.csv",
        "Email,Repo\na@example.org,ada/a\nb@example.org,bob/b\nc@example.org,cy/c\n",
    )
    ada = season.enter("ada/a", 0.95)
    in_time = ada.head.sha
    ada.commit(season.policy(0.1), time=END_OF_DUE + DAY)
    season.enter("bob/b", 0.05, private=True)
    season.enter("outsider/o", 0.7)
    season.enter("cy/c", 0.2, created=END_OF_DUE + DAY).commit({"README.md": b"Hello"}, time=END_OF_DUE)
    result = season.update(token="bob")
    assert list(result.rows) == ["ada/a", "bob/b"] and result.rows["ada/a"]["revision"] == in_time
    assert [each["points"] for each in result.data["students"]] == [10, 4, None]
    assert result.unranked == {"cy/c": "backdated"}
    site = b"".join(files_of(season.folder / "site").values())
    assert b"ada/a" in site and b"bob/b" not in site and b"example.org" not in site

    add(season.folder / "decisions.csv", DECISIONS + "c@example.org,,accept,,Moved the repo\n")
    result = season.update(token="bob")
    assert [each["points"] for each in result.data["students"]] == [10, 4, 4] and "cy/c" in result.rows
    season.check_idle(store, token="bob")


def test_another_build_or_name_plays_nothing(season):
    season.enter("ada/a", 0.9), season.enter("bob/b", 0.1)
    rows, games = season.update().rows, season.games()
    season.enter("cy/c", 0.5)
    write_build(season.build.parent, GAME, start_seconds=0.01)
    result = season.update(code=1)
    assert "games.csv was played in" in result.said and result.rows == rows and season.games() == games
    add(season.folder / "contest.yaml", "assignments:\n- name: Cup\n")
    assert "`out: games.csv`" in season.cli("contest", "update", season.folder, code=2).said


def test_policies_that_a_wrong_build_refused_play_in_the_right_one(season):
    season.enter("ada/a", 0.9), season.enter("bob/b", 0.1)
    write_build(season.build.parent, Soccer(observations=((5,),)))
    assert not season.update().rows
    write_build(season.build.parent, GAME)
    assert list(season.update().rows) == ["ada/a", "bob/b"]


@pytest.mark.parametrize(("decision", "points"), [("reject", 0), ("withdraw", None)])
def test_a_link_that_two_entrants_give_earns_nothing_until_one_is_ruled_out(season, decision, points):
    add(season.folder / "contest.yaml", "from: teams.csv\nplaces: {1: 5, 2: 3}\n")
    add(
        season.folder / "teams.csv",
        "Email,Repo\ne@example.org,ada/a\na@example.org,ada/a\nb@example.org,bob/b\n",
    )
    ada, _ = season.enter("ada/a", 0.9), season.enter("bob/b", 0.1)

    def marks():
        result = season.update()
        assert list(result.rows) == ["ada/a", "bob/b"] and not result.unranked
        return [(each["place"], each["points"], each["flags"]) for each in result.data["students"]]

    assert marks() == [(1, None, ["shared-link"]), (1, None, ["shared-link"]), (2, 3, [])]
    add(season.folder / "decisions.csv", DECISIONS + f"e@example.org,,{decision},,Not hers\n")
    assert marks() == [(None, points, []), (1, 5, []), (2, 3, [])]
    said = [season.cli("contest", "explain", season.folder, f"{each}@example.org").said for each in "ae"]
    assert ["Its rank is 1" in each for each in said] == [True, False]
    ada.commit(season.policy(0.95))
    assert [each["points"] for each in season.update().data["students"]] == [None, 5, 3]


def test_an_asymmetric_league_and_an_open_board_of_played_scores(hub, cli, tmp_path):
    game = Soccer("Striker", opponent="Goalie", goal_rate=0.2)
    duel, walk = write_build(tmp_path / "duel", game), write_build(tmp_path / "walk", WALK)
    add(tmp_path / "contest.yaml", "assignments:\n- {env: Walk, build: walk, episodes: 40}\n")
    add(tmp_path / "contest.yaml", "- {env: Duel, build: duel, games: 8, behavior: Striker vs Goalie}\n")
    for owner, skill in (("weak", 0), ("strong", 1)):
        for env, games in (("Duel", (game, Soccer("Goalie"))), ("Walk", (WALK,))):
            files = {
                f"{g.behavior}.onnx": write_policy(tmp_path / "p.onnx", g, skill).read_bytes() for g in games
            }
            hub.add(f"{owner}/{env}", files, env=env)
    boards = cli("contest", "update", tmp_path, "--format", "json").data["boards"]
    assert [[row["name"] for row in board["rows"]] for board in boards] == [
        ["strong/Walk", "weak/Walk"],
        ["strong/Duel", "weak/Duel"],
    ]
    launched = launches(duel) + launches(walk)
    assert cli("contest", "update", tmp_path, "--offline", "--format", "json").data["boards"] == boards
    assert launches(duel) + launches(walk) == launched


def command_in(page):
    return shlex.split(re.search(r"^  hubruns (.*)", page, re.MULTILINE)[1])


def test_explain_lists_the_games_and_a_command_that_plays_them(season, cli, tmp_path, monkeypatch):
    season.enter("ada/a", 0.9), season.enter("bob/b", 0.1), season.enter("cy/secret", 0.5, private=True)
    row = season.update(token="cy").rows["ada/a"]
    page = cli("contest", "explain", season.folder, "ada").stdout
    own = [game["id"] for game in season.games() if "ada/a" in game.values()]
    assert all(each in page for each in own) and "cy/secret" not in page
    assert len(re.findall(" won$", page, re.MULTILINE)) == row["wins"] > row["losses"]
    assert f"Its rank is {row['rank']} of 3," in page
    monkeypatch.chdir(tmp_path)
    replayed = cli(*command_in(page), "--format", "json").data["boards"][0]["rows"]
    assert [each["name"] for each in replayed] == ["ada/a", "bob/b"]


def test_an_assignment_with_a_build_is_marked_by_play(hub, cli, tmp_path, store):
    build, folder = write_build(tmp_path / "build", WALK), tmp_path / "course"
    folder.mkdir()
    add(
        folder / "contest.yaml",
        "env: Walk\nfrom: class.csv\nbuild: ../build\ndue: 2023-11-14\npass: 5\npoints: 10\n",
    )
    add(folder / "contest.yaml", "late: {per-day: 10%, days: 2}\n")
    add(folder / "class.csv", "Repo\nada/w\nbob/w\ncy/w\n")

    def policy(skill):
        return {"Walk.onnx": write_policy(tmp_path / "policy.onnx", WALK, skill).read_bytes()}

    def update():
        return cli("contest", "update", folder, "--format", "json").data["students"]

    assert [each["passed"] for each in update()] == ["no"] * 3 and not launches(build)
    (folder / "submissions.csv").unlink()
    hub.add("ada/w", policy(0.99), env="Walk")
    hub.add("bob/w", policy(0.2), env="Walk").commit(policy(0.98), time=END_OF_DUE + DAY + 5)
    hub.add("cy/w", {"Walk.onnx": b"broken"}, env="Walk")
    students = update()
    assert [(each["passed"], each["points"]) for each in students] == [("yes", 10), ("yes", 8), ("no", 0)]
    before, launched = files_of(folder), len(launches(build))
    shutil.rmtree(store)
    assert update() == students and files_of(folder) == before and len(launches(build)) == launched

    def replayed():
        page = cli("contest", "explain", folder, "bob").stdout
        return cli(*command_in(page), "--format", "json").data["evaluations"][0]["mean"]

    assert replayed() == pytest.approx(students[1]["score"])
    squashed = hub.repos["bob/w"]
    files, squashed.refs = squashed.files, {}
    squashed.commit({**files, "README.md": b"Squashed"}, time=END_OF_DUE + 9 * DAY)
    assert [each["points"] for each in update()] == [10, 8, 0]
    assert replayed() == pytest.approx(students[1]["score"])
    del hub.repos["bob/w"]
    assert [each["points"] for each in update()] == [10, 8, 0]
    assert replayed() == pytest.approx(students[1]["score"])


def test_a_place_earns_nothing_yet_if_its_run_was_trained_too_early(season, hub):
    add(season.folder / "contest.yaml", "from: teams.csv\nplaces: {1: 10, 2: 4}\ntrained-after: 2024-01-01\n")
    add(season.folder / "teams.csv", "Email,Repo\na@example.org,ada/a\nb@example.org,bob/b\n")
    hub.add("ada/a", submission(1.0, 1, behavior="SoccerTwos") | season.policy(0.95), env="SoccerTwos")
    season.enter("bob/b", 0.05)
    marks = [(each["place"], each["points"], each["flags"]) for each in season.update().data["students"]]
    assert marks == [(1, None, ["trained-early"]), (2, 4, [])]


def test_late_entrants_of_a_league_and_one_without_an_entry(season, cli):
    add(season.folder / "contest.yaml", "due: 2023-11-14\nfrom: teams.csv\nplaces: {1: 10, 3: 4}\n")
    rows = ["14,a,ada/a", "14,b,bob/b", "14,c,cy/c", "15,d,dee/d", "14,e,"]
    add(season.folder / "teams.csv", "Timestamp,ID,Repo\n" + "".join(f"2023-11-{row}\n" for row in rows))
    season.enter("ada/a", 0.95).commit(season.policy(0.3), time=END_OF_DUE + DAY)
    season.enter("bob/b", 0.05).commit({"README.md": b"Only words"}, time=END_OF_DUE + DAY)
    season.hub.add("cy/c", None, env="SoccerTwos", created=END_OF_DUE + DAY).commit(
        season.policy(0.5), time=END_OF_DUE + DAY
    )
    season.enter("dee/d", 0.1)
    students = season.update().data["students"]
    assert [(each["passed"], each["points"], each["late"]) for each in students] == [
        *(("yes", 10, True), ("yes", 4, False), ("no", 0, True), ("review", None, False), ("no", 0, False))
    ]
    assert students[2]["note"].startswith("It had no commit by the deadline of 2023-11-14T23:59:59Z.")
    said = cli("contest", "update", season.folder).said
    assert "; 2 late." in said and "own deadline" not in said
    assert "No repo was handed in." in cli("contest", "explain", season.folder, "e").said
    add(season.folder / "decisions.csv", DECISIONS + "d,,accept,,The form was down\n")
    assert season.update().data["students"][3]["points"] == 4


@pytest.mark.parametrize(
    ("played", "rules", "cause"),
    [
        ("episodes.csv", "", "has no `build`"),
        ("games.csv", "", "has no `build`"),
        ("own.csv", "out: own.csv\n", "has no `build`"),
        ("games.csv", "build: ../build\n", "has no `games`"),
    ],
)
def test_a_forgotten_line_does_not_change_how_an_assignment_is_marked(season, played, rules, cause):
    (season.folder / "contest.yaml").write_text(f"env: SoccerTwos\n{rules}")
    (season.folder / played).touch()
    before = files_of(season.folder)
    assert f"played into {played}, but {cause}" in season.cli("contest", "update", season.folder, code=2).said
    assert files_of(season.folder) == before
    (season.folder / played).unlink()
    season.cli("contest", "update", season.folder)
