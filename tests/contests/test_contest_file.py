"""Reading contest.yaml, and the one that `contest init` writes."""

import re

import pytest

from hubruns import UsageError
from hubruns.contests.contest_file import read_contest_file
from hubruns.contests.rules import LatePolicy

TWO = """\
from: class.csv
id-column: Email
timezone: Europe/Paris
due: 2027-01-15
publish: org/board
assignments:
  - name: HW1
    env: snowballtarget
    build: builds/a.x86_64
    points: {10: 5, 15: 10}
    late: {per-day: 10%, days: 3}
    grade-column: 007
  - name: The Cup
    env: SoccerTwos
    from: teams.csv
    due: 2027-07-01T12:00
    build: builds/b.x86_64
    games: 12
    entries: 2
"""


def read(folder, text):
    (folder / "contest.yaml").write_text(text)
    return read_contest_file(folder)


def test_an_assignment_takes_over_the_keys_above_it_and_may_override_them(tmp_path):
    contest = read(tmp_path, TWO)
    homework, cup = contest.assignments
    assert (contest.publish, contest.site) == ("org/board", None)
    assert (homework.env, homework.roster, homework.grade_column) == (
        "SnowballTarget",
        tmp_path / "class.csv",
        "007",
    )
    assert (homework.points.tiers, homework.points.late) == (
        ((10, 5), (15, 10)),
        LatePolicy(3, 10, percent=True),
    )
    assert (homework.is_league, homework.results) == (False, tmp_path / "episodes-HW1.csv")
    assert (cup.is_league, cup.results, cup.entries) == (True, tmp_path / "games-The-Cup.csv", 2)
    assert (cup.roster, cup.options["id_column"], cup.options["games"]) == (
        tmp_path / "teams.csv",
        "Email",
        12,
    )
    assert cup.options["jobs"] is None
    # These are `date -d "2027-01-15 23:59:59 +0100" +%s` and `date -d "2027-07-01 12:00 +0200" +%s`.
    assert (homework.due, cup.due) == (1800053999, 1814436000)


def test_a_leagues_rules_file_is_a_contest_that_keeps_its_games(tmp_path):
    text = "env: SoccerTwos\nbuild: b\ngames: 30\nout: all.csv\nmatches: all.csv\nbest-per-author: true\n"
    (league,) = read(tmp_path, text).assignments
    assert (league.name, league.is_league, league.results) == ("SoccerTwos", True, tmp_path / "all.csv")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("    games: 12", "    gmes: 12", "unknown key gmes on line 18. Did you mean games?"),
        ("games: 12", "games: 0", "games on line 18. Give a number from 1"),
        ("due: 2027-01-15", "due: soon", "due on line 4. soon is not a date."),
        ("Europe/Paris", "Europe/Pariss", "timezone on line 3"),
        ("    env: SoccerTwos\n", "", "no env for the assignment on line 13"),
        ("    build: builds/b.x86_64\n", "", "games on line 17, but no build"),
        ("    games: 12\n", "", "entries on line 18, but no games"),
        ("The Cup", "hw1", "two assignments called hw1"),
        ("due: 2027-01-15", "before: 2027-01-15", "before on line 4, which a contest does not take"),
        ("{10: 5, 15: 10}", "{10: 5, 10: 10}", "a key twice on line 10"),
        ("    entries: 2", "    publish: a/b", "unknown key publish on line 19"),
        ("publish: org/board", "out: all.csv", "HW1 and The Cup one file of results"),
        ("    entries: 2", "    out: marks.csv", "out on line 19"),
        ("from: class.csv", "author: someone", "points on line 10, but no from"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, said):
    with pytest.raises(UsageError, match=re.escape(said)):
        read(tmp_path, TWO.replace(old, new))


@pytest.mark.parametrize("flags", [(), ("--league",)])
def test_the_first_file_is_valid_with_and_without_its_commented_keys(cli, tmp_path, flags):
    folder = tmp_path / "new/contest"
    cli("contest", "init", folder, *flags)
    text = (folder / "contest.yaml").read_text()
    assert read_contest_file(folder).assignments[0].is_league == bool(flags)
    assert read(
        folder, re.sub(r"# (?=[a-z-]+: )(?<!\S # )(?<!\S  # )", "", text.replace("# the roster:", "#"))
    ).site
    assert "exists already" in cli("contest", "init", folder, code=2).said
