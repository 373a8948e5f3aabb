"""`contest update` and `explain` on a course that is scored by its logs."""

import json
import shutil

import pytest
from filelock import FileLock

import hubruns
from tests.contests.test_grade import DAY, END_OF_DUE, submission
from tests.logs import files_of

RULES = """\
from: class.csv
id-column: Email
env: Toy
due: 2023-11-14
points: {10: 5, 15: 10}
"""
ROSTER = """\
Name,Email,Repo
Ada Quill,ada@example.org,ada/toy
Bob Stone,bob@example.org,bob/toy
Cy Marsh,cy@example.org,cy/hidden
Dee Frost,dee@example.org,dee/mistyped
"""


@pytest.fixture
def course(hub, tmp_path):
    hub.users["hf_cy"] = "cy"
    hub.add("ada/toy", submission(20, 1))
    hub.add("bob/toy", submission(12, 2)).commit(submission(30, 3), time=END_OF_DUE + DAY)
    hub.add("cy/hidden", submission(16, 4), private=True)
    (folder := tmp_path / "course").mkdir()
    (folder / "contest.yaml").write_text(RULES)
    (folder / "class.csv").write_text(ROSTER)
    return folder


@pytest.fixture
def update(cli, course):
    """Updates the course. `.points` are by first name, and `.ranked` the names on its first board."""

    def run(*arguments, folder=course, token="cy", **keywords):
        result = cli("contest", "update", folder, *arguments, "--format", "json", token=token, **keywords)
        if result.data:
            result.points = {
                each["entrant"].partition("@")[0]: each["points"] for each in result.data["students"]
            }
            result.ranked = [row["name"] for row in result.data["boards"][0]["rows"]]
        return result

    return run


def add(path, text):
    path.write_text((path.read_text() if path.exists() else "") + text)


POINTS = {"ada": 10, "bob": 5, "cy": 10, "dee": 0}


def test_an_update_with_nothing_new_changes_no_byte_here_or_on_a_new_machine(hub, course, update, tmp_path):
    add(course / "contest.yaml", "site: site\n")
    assert update().points == POINTS
    before = files_of(course)
    assert {name for name in before if "/" not in name} == {
        *("contest.yaml", "class.csv", "submissions.csv", "marks.csv", "standings.csv")
    }
    hub.log.clear()
    assert "Nothing has changed." in update().said
    assert files_of(course) == before and not hub.downloads()
    clone = shutil.copytree(course, tmp_path / "clone")
    assert update("--store", tmp_path / "other", folder=clone).points == POINTS
    assert files_of(clone) == before


def test_marks_outlast_the_repos_and_the_store(hub, course, update, store):
    update()
    del hub.repos["ada/toy"]
    hub.rename("bob/toy", "bob/renamed")
    shutil.rmtree(store)
    later = update(token=None)
    assert later.points == POINTS and later.ranked == ["ada/toy", "cy/hidden", "bob/renamed"]
    assert later.data["changes"][:2] == [
        "Renamed: bob/toy to bob/renamed.",
        "Deleted or hidden: ada/toy.",
    ]
    assert not any("board" in each for each in later.data["changes"])


def test_it_says_what_changed_and_what_waits(hub, course, update):
    update()
    hub.add("dee/mistyped", submission(17, 5), created=END_OF_DUE + DAY).commit({"a": b"a"}, time=END_OF_DUE)
    waiting = update()
    assert "New submissions: dee/mistyped." in waiting.said
    assert "Toy: dee@example.org went from no (points: 0) to review." in waiting.said
    assert waiting.data["waiting"] == [{"assignment": "Toy", "entrant": "dee@example.org"}]
    add(course / "decisions.csv", "entrant,assignment,decision,points,reason\ndee@example.org,,accept,,Ill\n")
    add(course / "decisions.csv", "ada@example.org,,withdraw,,\n")
    decided = update()
    assert decided.points == POINTS | {"dee": 10, "ada": None} and not decided.data["waiting"]
    assert "ada/toy left the board" in decided.said and "dee/mistyped took the lead" in decided.said


@pytest.mark.parametrize("has_store", [True, False])
def test_an_outage_changes_no_file(hub, course, update, store, has_store):
    add(course / "contest.yaml", "publish: cy/board\n")
    update()
    before, edition = files_of(course), hub.spaces["cy/board"].head
    if not has_store:
        shutil.rmtree(store)
    hub.fail(".", 503)
    result = update(code=1)
    assert not result.data["complete"] and result.points == POINTS
    assert files_of(course) == before and hub.spaces["cy/board"].head is edition


def test_a_missing_roster_does_not_keep_other_assignments_from_being_recorded(course, update):
    add(course / "contest.yaml", "assignments:\n- {name: Later, from: later.csv}\n- name: Now\n")
    assert "later.csv cannot be read" in update(code=1).said
    assert "ada/toy" in (course / "submissions.csv").read_text() and not (course / "marks.csv").exists()


def test_a_second_update_at_once_is_refused(course, update):
    with FileLock(course / ".update.lock"):
        assert "Another update" in update(code=1).said
        assert not (course / "submissions.csv").exists()


@pytest.mark.parametrize(("more", "shown"), [("", set()), ("include-private: true\n", {"cy/hidden"})])
def test_a_site_has_no_private_repo_and_no_cell(hub, course, update, more, shown):
    add(
        course / "contest.yaml",
        f"publish: cy/board\n{more}assignments:\n- name: Early\n- name: Final\n  due: 2023-12-01\n",
    )
    update()
    files = hub.spaces["cy/board"].files
    boards = json.loads(files["leaderboard.json"])["boards"]
    assert {
        board["env"]: {row["name"]: round(row["value"]) for row in board["rows"]} for board in boards
    } == {
        "Early": {"ada/toy": 20, "bob/toy": 12} | dict.fromkeys(shown, 16),
        "Final": {"ada/toy": 20, "bob/toy": 30} | dict.fromkeys(shown, 16),
    }
    everything = b"".join(files.values()).decode()
    secrets = {"example.org", "Quill", "mistyped", "class.csv", "cy/hidden"}
    assert {each for each in secrets if each in everything} == shown
    pages = "".join(data.decode() for name, data in files.items() if name.startswith("data/runs-"))
    assert pages.count('"name":"bob/toy"') == 2


def test_without_a_roster_every_repo_has_a_row_but_a_copy(hub, course, update):
    (course / "contest.yaml").write_text("env: Toy\n")
    hub.add("eve/toy", submission(20, 1))
    result = update(token=None)
    assert result.ranked == ["bob/toy", "ada/toy"] and not result.data["students"]
    assert [(each["name"], each["code"]) for each in result.data["unranked"]] == [("eve/toy", "duplicate")]
    add(course / "decisions.csv", "entrant,assignment,decision,points,reason\nBob,,withdraw,,\n")
    assert update(token=None).ranked == ["ada/toy"]


def test_explain_needs_only_the_folder_and_shows_one_student(hub, cli, course, update, store):
    add(
        course / "decisions.csv",
        "entrant,assignment,decision,points,reason\nbob@example.org,,accept,7,Appeal\n",
    )
    add(course / "decisions.csv", "ada@example.org,,accept,,Spoke to her\n")
    update()
    before, (late, in_time) = files_of(course), hub.repos["bob/toy"].head.history()
    shutil.rmtree(store)
    hub.log.clear()
    said = cli("contest", "explain", course, "bob/toy").said
    assert "bob@example.org: Toy" in said and "Points 7" in said and "Appeal" in said
    assert f"{in_time.sha[:7]} counts." in said and "12.00, from its logs" in said
    assert late.sha[:7] in said and "30.00 late" in said
    assert not any(each in said for each in ("ada", "Spoke", "cy/", "dee"))
    assert not hub.log and files_of(course) == before
    assert "Points" in repr(hubruns.contest(course).explain("BOB@example.org"))
    assert (
        "Did you mean bob@example.org?" in cli("contest", "explain", course, "bob@example.com", code=2).said
    )


def test_it_reports_an_extension_that_ends_before_the_deadline_and_a_missing_upload(course, update):
    add(course / "contest.yaml", "due-column: Extension\n")
    rows = "Email,Repo,Extension\nada@example.org,ada/toy,2023-11-12\nbob@example.org,bob/toy,2023-11-20\n"
    (course / "class.csv").write_text(rows)
    said = update().said
    assert "and are marked by it: ada@example.org. " in said and "There is no upload.csv" in said


def test_a_board_that_is_cut_short_costs_nobody_a_mark(course, update):
    add(course / "contest.yaml", "top: 1\n")
    result = update()
    assert result.points == POINTS and result.ranked == ["ada/toy"]


def test_a_doubted_better_run_of_a_late_day_waits_for_a_decision(hub, course, update):
    add(course / "contest.yaml", "late: {per-day: 10%, days: 1}\n")
    copied = {f"second/{path}": data for path, data in submission(20, 1).items()}
    hub.add("dee/mistyped", {"README.md": b""}).commit(submission(12, 5) | copied, time=END_OF_DUE + 60)
    # Her own run would earn 4.5, and the copy of Ada's 9.
    assert update().data["waiting"] == [{"assignment": "Toy", "entrant": "dee@example.org"}]


def test_explain_shows_the_repo_of_a_row_that_was_sent_before(hub, cli, course, update):
    (course / "contest.yaml").write_text(RULES.replace("2023", "2123"))
    update()
    hub.add("ada/again", submission(11, 6))
    add(course / "class.csv", "Ada Quill,ada@example.org,ada/again\n")
    assert update().points["ada"] == 5
    said = cli("contest", "explain", course, "ada/toy").said
    assert "Submissions of ada/toy" in said and "row on line 6 counts instead" in said
    counting, other = (f"{hub.repos[each].head.sha[:7]} counts." for each in ("ada/again", "ada/toy"))
    assert counting in said and other not in said


def test_two_rows_of_one_owner_with_different_points_are_not_uploaded(hub, course, update):
    hub.add("ada/again", submission(11, 6))
    (course / "class.csv").write_text("Repo\nada/toy\nada/again\nbob/toy\n")
    (course / "export.csv").write_text("Account,Toy (1)\nada,\nbob,\n")
    rules = RULES.replace("id-column: Email", "gradebook: export.csv\ngradebook-id-column: Account")
    (course / "contest.yaml").write_text(rules)
    assert update().data["reports"] == [
        "On several rows of class.csv with different points, so none are uploaded: ada."
    ]
    assert (course / "upload.csv").read_text() == "Account,Toy (1)\nada,\nbob,5\n"
    assert "Nothing has changed." in update().said


def test_canvass_test_student_is_no_student_and_keeps_its_place(cli, course):
    rows = [
        "Student,SIS Login ID,Repo",
        "Points Possible,,",
        '"Quill, Ada",a1,ada/toy',
        '"Student, Test",f0,',
    ]
    (course / "class.csv").write_text("\n".join(rows))
    result = cli("grade", course / "class.csv", "--env", "Toy", "--pass", "15", "--format", "csv")
    assert "1 row: 1 passed, 0 did not" in result.said
    assert all(map(str.startswith, result.stdout.splitlines(), rows)) and result.stdout.count("\n") == 4


def test_a_row_without_a_time_changes_no_settled_mark_until_the_organiser_lets_it(hub, course, update):
    roster = course / "class.csv"
    add(roster, "Eve Lund,eve@example.org,\n")
    for seed, repo in enumerate(("dee/toy", "eve/toy"), 6):
        hub.add(repo, submission(17, seed))
    update()
    add(roster, "Ada Quill,ada@example.org,ada/typo\nBob Stone,bob@example.org,ada/toy\n")
    add(roster, "Dee Frost,dee@example.org,dee/toy\nEve Lund,eve@example.org,eve/toy\n")

    def counting(result):
        return [each["points"] for each in result.data["students"] if "superseded" not in each["flags"]]

    late = update()
    assert counting(late) == [10, 5, 10, 0, 0] and "line 7, line 8, line 9 and line 10" in late.said
    assert "sent in time" not in (course / "marks.csv").read_text()
    # One link is corrected where it stands, and one earlier row is removed.
    mended = roster.read_text().replace("Dee Frost,dee@example.org,dee/toy\n", "").replace("mistyped", "toy")
    roster.write_text(mended.replace("Eve Lund,eve@example.org,\n", ""))
    assert counting(update()) == [10, 5, 10, 10, 10]
    add(roster, "Dee Frost,dee@example.org,dee/typo\n")
    assert counting(update()) == [10, 5, 10, 10, 10]


def test_a_form_that_is_sent_again_counts_for_a_later_assignment_alone(hub, course, update):
    add(course / "contest.yaml", "assignments:\n- name: Past\n- {name: Next, due: 2123-01-01}\n")
    update()
    hub.add("ada/again", submission(11, 6))
    add(course / "class.csv", "Ada Quill,ada@example.org,ada/again\n")
    ada = [each for each in update().data["students"] if each["entrant"] == "ada@example.org"]
    assert [each["points"] for each in ada] == [10, None, None, 5]


@pytest.mark.parametrize(("decision", "points"), [("reject", 0), ("withdraw", None)])
def test_a_link_that_was_ruled_out_does_not_count_against_its_owner(course, update, decision, points):
    add(course / "class.csv", "Eve Lund,eve@example.org,ada/toy\n")
    assert update().points == POINTS | {"ada": None, "eve": None}
    add(
        course / "decisions.csv",
        f"entrant,assignment,decision,points,reason\neve@example.org,,{decision},,\n",
    )
    assert update().points == POINTS | {"eve": points}


def test_offline_a_lost_store_changes_no_file(course, update, store):
    add(course / "contest.yaml", "site: site\n")
    update()
    before = files_of(course)
    shutil.rmtree(store)
    assert "The site was left as it was" in update("--offline").said and files_of(course) == before


def test_decided_points_above_the_most_are_reported(course, update):
    add(course / "decisions.csv", "entrant,assignment,decision,points,reason\n")
    add(course / "decisions.csv", "bob@example.org,,accept,100,\nada@example.org,,accept,10,\n")
    (report,) = (each for each in update().data["reports"] if "decisions.csv" in each)
    assert "up to 10 points, but decisions.csv gives bob@example.org 100." in report


def test_a_link_that_counted_for_a_classmate_earns_nothing_on_a_late_day(course, update):
    update()
    add(course / "contest.yaml", "late: {per-day: 10%, days: 1}\n")
    add(course / "class.csv", "Ada Quill,ada@example.org,ada/typo\nDee Frost,dee@example.org,ada/toy\n")
    marks = [each for each in update().data["students"] if "superseded" not in each["flags"]]
    assert [(each["line"], each["points"]) for each in marks] == [(2, 10), (3, 9), (4, 10), (7, None)]
    assert marks[-1]["flags"] == ["shared-link"]


def test_explain_says_that_commits_between_its_looks_are_not_listed(hub, cli, course, update):
    between = hub.repos["bob/toy"].head.sha[:7]
    hub.repos["bob/toy"].commit(submission(31, 9), time=END_OF_DUE + 2 * DAY)
    update()
    said = cli("contest", "explain", course, "bob/toy").said
    assert between not in said and "Any others in the repo's history were never looked at." in said


def test_a_site_says_that_it_leaves_repos_out_and_nobody_moves_by_that(hub, course, update):
    add(course / "contest.yaml", "site: site\n")
    hub.repos["cy/hidden"].private = False

    def site():
        update()
        (index,) = (course / "site/data").glob("index-*.js")
        rows = json.loads((course / "site/leaderboard.json").read_text())["boards"][0]["rows"]
        return '"leftOff":true' in index.read_text(), {row["name"]: row["movement"] for row in rows}

    assert site() == (False, dict.fromkeys(["ada/toy", "cy/hidden", "bob/toy"]))
    hub.repos["cy/hidden"].private = True
    assert site() == site() == (True, {"ada/toy": "same", "bob/toy": "same"})


def test_a_classmates_run_has_no_rank_until_it_is_accepted(hub, course, update):
    add(course / "contest.yaml", "site: site\n")
    hub.add("dee/mistyped", submission(20, 1))
    result = update()
    assert result.points["dee"] is None and result.ranked == ["ada/toy", "cy/hidden", "bob/toy"]
    site = json.loads((course / "site/leaderboard.json").read_text())
    assert [(each["name"], each["code"]) for each in site["unranked"]] == [("dee/mistyped", "duplicate")]
    add(course / "decisions.csv", "entrant,assignment,decision,points,reason\ndee@example.org,,accept,,\n")
    assert "dee/mistyped" in update().ranked


@pytest.mark.parametrize("place", ["site: site", "publish: cy/board"])
def test_an_update_that_the_site_refuses_changes_no_mark(course, update, place):
    add(course / "contest.yaml", f"{place}\n")
    update()
    before = [(course / name).read_bytes() for name in ("marks.csv", "standings.csv")]
    add(course / "contest.yaml", "at-step: 500\n")
    assert "No mark was changed." in update(code=1).said
    assert [(course / name).read_bytes() for name in ("marks.csv", "standings.csv")] == before
    update("--replace")
    assert (course / "standings.csv").read_bytes() != before[1]
