"""Gradebooks, against marks that were worked out beforehand."""

import csv
import hashlib
import io
import json
from datetime import date

import pytest

import hubruns
from hubruns.results.episode_file import EPISODE_COLUMNS
from tests import public_class
from tests.logs import EVENTS, STATUS, needs_shared, run_files

DAY = 86_400
# The loopback Hub's clock starts on the evening of this day, and it ends 6,400 seconds later.
DUE, END_OF_DUE = "2023-11-14", 1_700_006_399


def submission(score, seed, **keywords):
    behavior = keywords.get("behavior", "Toy")
    return {**run_files(score, seed=seed, **keywords), f"{behavior}.onnx": f"policy {seed}".encode()}


@pytest.fixture
def roster(tmp_path):
    def write(*lines, encoding="utf-8"):
        (tmp_path / "class.csv").write_bytes("".join(f"{line}\r\n" for line in lines).encode(encoding))
        return tmp_path / "class.csv"

    return write


@pytest.fixture
def grade(cli):
    """Runs `grade`. `.students` holds its JSON rows, and `.passed` their marks."""

    def run(*arguments, **keywords):
        result = cli("grade", *arguments, "--format", "json", **keywords)
        result.students = result.data["students"]
        result.passed = [student["passed"] for student in result.students]
        return result

    return run


TOY = ("--env", "Toy", "--pass", "15")


@needs_shared
def test_a_class_of_60_gets_the_marks_that_were_written_down(hub, cli, grade, tmp_path):
    course = public_class.PublicClass(hub)
    (tmp_path / "class.csv").write_text(course.csv(), encoding="utf-8")
    cli("fetch", *course.earlier_repos)
    result = grade(tmp_path / "class.csv", *public_class.OPTIONS)
    assert [tuple(student["cells"].values()) for student in result.students] == course.rows
    assert len(course.rows) == 60
    for student, expected in zip(result.students, course.expected, strict=True):
        score = expected.run and pytest.approx(float(public_class.reference(expected.run)["mean"]))
        found = student["passed"], student["score"], tuple(student["flags"]), student["late"]
        assert found == (expected.passed, score, expected.flags, expected.late), student
        assert student["note"] or student["passed"] == "yes"
    count = {mark: sum(each.passed == mark for each in course.expected) for mark in ("yes", "no", "review")}
    assert (
        f"60 rows: {count['yes']} passed, {count['no']} did not, {count['review']} to review; 3 late."
        in result.said
    )

    hub.log.clear()
    assert grade(tmp_path / "class.csv", *public_class.OPTIONS).stdout == result.stdout
    assert hub.downloads() == []


def test_a_row_has_its_score_times_and_commit(hub, roster, grade):
    repo = hub.add("ann/toy", submission(16.0, 7))
    (student,) = grade(roster("Id,Repo", "007,ann/toy"), *TOY, "--due", DUE).students
    # Three windows of 20 episodes, each 1 from their mean.
    half_width = 1.96 / 60**0.5
    assert student == {
        "line": 2,
        "cells": {"Id": "007", "Repo": "ann/toy"},
        "env": "Toy",
        "column": "Repo",
        "passed": "yes",
        "repo": "ann/toy",
        "score": 16,
        "source": "events",
        "episodes": 60,
        "steps": 10_000,
        "low": pytest.approx(16 - half_width),
        "high": pytest.approx(16 + half_width),
        "provisional": False,
        "late": False,
        "due": "2023-11-14T23:59:59Z",
        "submitted": "2023-11-14T22:15:00Z",
        "trained": "2023-11-14T22:13:27Z",
        "commit": repo.head.sha,
        "flags": [],
        "note": "",
        "entrant": "007",
        "policy": hashlib.sha256(b"policy 7").hexdigest(),
    }


def test_the_pass_mark_itself_passes_and_a_near_miss_shows_its_digits(hub, roster, grade):
    for seed, (name, score) in enumerate({"a/toy": 0.7, "b/toy": 0.699}.items()):
        hub.add(name, submission(score, seed))
    result = grade(roster("a/toy", "b/toy"), "--env", "Toy", "--pass", "0.7")
    assert result.passed == ["yes", "no"]
    assert "reward of 0.699 is below the pass mark of 0.7" in result.students[1]["note"]


def test_a_pass_that_is_provisional_or_flagged_is_for_review(hub, roster, grade):
    hub.add("few/toy", submission(20.0, 1, episodes=2))
    hub.add("rough/toy", {name: data for name, data in submission(20.0, 2).items() if name != EVENTS})
    hub.add("borrowed/toy", submission(20.0, 3, top={"checkpoint_settings": {"initialize_from": "other"}}))
    hub.add("few-and-low/toy", submission(1.0, 4, episodes=2))
    result = grade(roster("few/toy", "rough/toy", "borrowed/toy", "few-and-low/toy"), *TOY)
    assert result.passed == ["review", "review", "review", "no"]
    notes = [student["note"] for student in result.students]
    assert "rests on 6 episodes" in notes[0] and "Upload the event files" in notes[1]
    assert result.students[2]["flags"] == ["initialized-from"]


@pytest.mark.parametrize("failing", ["/b/toy/resolve/", "b/toy/(paths-info|tree|revision)"])
def test_a_repo_that_the_hub_cannot_be_asked_about_is_for_review(hub, roster, grade, failing):
    hub.add("a/toy", submission(20.0, 1))
    hub.add("b/toy", submission(1.0, 2))
    hub.fail(failing, 503)
    result = grade(roster("a/toy", "b/toy"), *TOY, code=1)
    assert (result.passed, result.data["complete"]) == (["yes", "review"], False)
    hub.clear_faults()
    assert grade(roster("a/toy", "b/toy"), *TOY).passed == ["yes", "no"]


def test_in_an_outage_marks_stay_and_nobody_fails_by_an_unknown_name(hub, roster, grade):
    repo = hub.add("a/toy", submission(1.0, 1))
    hub.add("b/toy", submission(20.0, 2))
    hub.add("e/toy", submission(20.0, 4))
    assert grade(roster("a/toy", "e/toy"), *TOY).passed == ["no", "yes"]
    repo.commit(submission(20.0, 3))
    hub.fail("/resolve/", 503)
    result = grade(roster("a/toy", "e/toy"), *TOY, code=1)
    assert result.passed == ["no", "yes"] and "for a newer commit" in result.students[0]["note"]
    hub.fail(".", 503)
    result = grade(roster("Repo,Name", "a/toy,A", "b,B", "c/toy,C", ",D", "e/toy,E"), *TOY, code=1)
    assert result.passed == ["no", "review", "review", "no", "yes"]
    hub.clear_faults()
    assert grade(roster("a/toy"), *TOY).passed == ["yes"]


def test_offline_the_store_gives_the_same_marks(hub, roster, grade):
    hub.add("a/toy", submission(1.0, 1)).commit(submission(20.0, 2), time=END_OF_DUE + 1)
    hub.add("b/toy", submission(20.0, 3))
    arguments = roster("a/toy", "b"), *TOY, "--due", DUE
    online = grade(*arguments)
    assert grade(*arguments, "--offline").stdout == online.stdout and online.passed == ["no", "yes"]
    assert grade(roster("a/toy", "c/toy", "d"), *TOY, "--offline", code=1).passed == ["review"] * 3
    assert grade(roster("b/toy", "c/toy"), *TOY, "--offline", code=1).passed == ["yes", "review"]


def test_late_marks_a_push_that_changed_the_logs_or_the_policy(hub, roster, grade):
    later = {
        "card/toy": {"README.md": b"Words."},
        "policy/toy": {"Toy.onnx": b"a better policy"},
        "logs/toy": submission(30.0, 9),
        "deleted/toy": dict.fromkeys((EVENTS, STATUS, "configuration.yaml")),
    }
    on_time = []
    for seed, (name, change) in enumerate(later.items()):
        repo = hub.add(name, submission(20.0, seed))
        on_time.append(repo.head.sha)
        repo.commit(change, time=END_OF_DUE + 1)
    result = grade(roster(*later), *TOY, "--due", DUE)
    assert [(s["passed"], s["score"], s["late"]) for s in result.students] == [
        ("yes", 20, late) for late in (False, True, True, True)
    ]
    assert [student["commit"] for student in result.students] == on_time
    assert "A later push changed it, and would score 30.00." in result.students[2]["note"]


def test_a_link_to_a_later_commit_does_not_escape_the_deadline(hub, roster, grade):
    late = hub.add("a/toy", submission(1.0, 1)).commit(submission(20.0, 2), time=END_OF_DUE + DAY)
    (student,) = grade(roster(f"{hub.url}/a/toy/commit/{late.sha}"), *TOY, "--due", DUE).students
    assert (student["passed"], student["score"], student["late"]) == ("no", 1, True)


@pytest.mark.parametrize(
    ("due", "moment"),
    [
        ("2023-11-14", "2023-11-14T23:59:59Z"),
        (date(2023, 11, 14), "2023-11-14T23:59:59Z"),
        ("2023-11-15T00:00", "2023-11-15T00:00:00Z"),
        ("2023-11-14 23:59+01:00", "2023-11-14T22:59:00Z"),
    ],
)
def test_the_exact_deadline_is_stated(hub, roster, cli, due, moment):
    hub.add("a/toy", submission(20.0, 1))
    assert hubruns.grade(roster("a/toy"), env="Toy", pass_mark=15, due=due).due == moment
    for form in ("table", "markdown", "csv"):
        assert moment in cli("grade", roster("a/toy"), *TOY, "--due", due, "--format", form).stdout


def test_personal_deadlines(hub, roster, grade):
    cells = {
        "a": "",
        "b": "20/11/2023",
        "c": "01/12/2023 12:00",
        "d": "15 Nov 2023",
        "e": "one week",
        "f": "3",
    }
    for seed, name in enumerate(cells):
        hub.add(f"{name}/toy", submission(1.0, seed)).commit(
            submission(20.0, seed + 10), time=END_OF_DUE + 3 * DAY
        )
    path = roster("Repo,Until", *(f"{name}/toy,{cell}" for name, cell in cells.items()))
    result = grade(path, *TOY, "--due", DUE, "--due-column", "until", code=1)
    assert result.passed == ["no", "yes", "yes", "no", "review", "review"]
    assert [student["due"][:16] for student in result.students[:4]] == [
        *("2023-11-14T23:59", "2023-11-20T23:59", "2023-12-01T12:00", "2023-11-15T23:59")
    ]
    assert (
        "The deadline on line 6 of class.csv is not a date" in result.said and "one week" not in result.stderr
    )

    result = grade(
        roster("Repo,Until", "a/toy,01/12/2023"), *TOY, "--due", DUE, "--due-column", "Until", code=1
    )
    assert result.passed == ["review"] and "day and month cannot be told apart" in result.said


@pytest.mark.parametrize("cell", ["ambiguous", "20231399"])
def test_a_deadline_that_is_no_date_is_not_called_ambiguous(hub, roster, grade, cell):
    hub.add("a/toy", submission(20.0, 0))
    result = grade(roster("Repo,Until", f"a/toy,{cell}"), *TOY, "--due-column", "Until", code=1)
    assert "The deadline on line 2 of class.csv is not a date" in result.said


def test_training_from_before_the_course_is_flagged(hub, roster, grade):
    hub.add("old/toy", submission(20.0, 0))
    hub.add("new/toy", submission(20.0, 2 * DAY))
    result = grade(roster("old/toy", "new/toy"), *TOY, "--trained-after", "2023-11-15")
    assert [(s["passed"], s["flags"]) for s in result.students] == [
        ("review", ["trained-early"]),
        ("yes", []),
    ]


def test_rows_that_share_an_owner(hub, roster, grade):
    for name in ("ann/one", "ann/two"):
        hub.add(name, submission(20.0, 1))
    for name, seed in {"school/cy": 2, "school/di": 3, "school/ed": 3}.items():
        hub.add(name, submission(20.0, seed))
    result = grade(roster("ann/one", "ann/two", "school/cy", "school/di", "school/ed"), *TOY)
    assert result.passed == ["review", "review", "yes", "yes", "review"]
    assert "same logs as school/di" in result.students[4]["note"]


def test_an_authors_repos_are_fetched_for_comparison_but_not_graded(hub, roster, grade):
    # With another time in its event file's name, the listing of the tag does not reveal the original.
    files = {name.replace("1700000000", "1600000000"): data for name, data in submission(20.0, 1).items()}
    hub.add("teacher/solution", files)
    hub.add("a/toy", submission(20.0, 1))
    assert grade(roster("a/toy"), *TOY).passed == ["yes"]
    (student,) = grade(roster("a/toy"), *TOY, "--author", "teacher").students
    assert student["passed"] == "review" and "same logs as teacher/solution" in student["note"]


def test_of_a_repos_runs_the_best_counts(hub, roster, grade):
    runs = {"low": submission(1.0, 1), "good": submission(16.0, 2), "lucky": submission(99.0, 3, episodes=2)}
    hub.add("a/toy", {f"{run}/{name}": data for run, files in runs.items() for name, data in files.items()})
    (student,) = grade(roster("a/toy"), *TOY).students
    assert (student["passed"], student["score"]) == ("yes", 16) and "a/toy/good counts" in student["note"]


def test_a_link_that_slipped_into_another_column_is_for_review(hub, roster, grade):
    for seed, name in enumerate("abcd"):
        hub.add(f"{name}/toy", submission(20.0, seed))
    result = grade(roster("Name,Repo", "A,a/toy", "B,b/toy", "C,c/toy", "Doe, Jo,d/toy"), *TOY)
    assert result.passed == ["yes", "yes", "yes", "review"] and "under column 3" in result.students[3]["note"]


@pytest.fixture
def two_envs(hub):
    for seed, (user, toy, huggy) in enumerate([("ann", 20.0, 2.0), ("bob", 1.0, 4.0)]):
        hub.add(f"{user}/toy", submission(toy, seed))
        hub.add(f"{user}/dog", submission(huggy, seed + 10, behavior="Huggy"), env="Huggy")


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        (["Name,One,Two", "A,ann/toy,ann/dog", "B,bob/toy,bob/dog"], ""),
        (["Name,One,Two", "A,ann/toy,ann/dog", "B,bob/toy,bob/dog"], "--env huggy --env Toy"),
        (["Name,One,Two", "A,ann,ann", "B,bob,bob"], "--column One --env Toy --column Two --env Huggy"),
        (["Name,Hub user", "A,ann", "B,bob"], "--env Toy --env Huggy"),
    ],
)
def test_several_environments_are_graded_at_once(two_envs, roster, grade, cli, lines, options):
    arguments = roster(*lines), *options.split(), "--pass", "Toy=15", "--pass", "huggy=3"
    assert [(s["line"], s["env"], s["repo"], s["passed"]) for s in grade(*arguments).students] == [
        (2, "Toy", "ann/toy", "yes"),
        (2, "Huggy", "ann/dog", "no"),
        (3, "Toy", "bob/toy", "no"),
        (3, "Huggy", "bob/dog", "yes"),
    ]
    rows = csv.DictReader(io.StringIO(cli("grade", *arguments, "--format", "csv").stdout))
    assert [(r["Name"], r["Toy score"], r["Huggy passed"]) for r in rows] == [
        ("A", "20", "no"),
        ("B", "1", "yes"),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--env Toy", "There is no pass mark for Toy"),
        ("--env Toy --pass 1,5", "1,5 is not a pass mark"),
        ("--env Toy --pass Tyo=1", "--pass names Tyo, which is not graded"),
        ("--env Toy --pass 1 --pass 2", "You gave 2 pass marks for 1 assignment: Toy."),
        ("--env Toy --pass 1 --due Friday", "Friday is not a date"),
        ("--env Toy --env Worm --pass 1", "not clear which environment"),
        ("other.csv --pass 1", "unexpected extra argument (other.csv)"),
    ],
)
def test_terms_that_leave_a_doubt_are_refused_before_any_download(
    hub, two_envs, roster, cli, options, message
):
    path = roster("Name,One,Two", "A,ann/toy,ann/dog")
    assert message in cli("grade", path, *options.split(), code=2).said and hub.downloads() == []


def test_the_pass_mark_is_by_default_the_published_one(hub, roster, grade):
    hub.add("a/snow", submission(14.0, 1, behavior="SnowballTarget"), env="SnowballTarget")
    result = grade(roster("a/snow"))
    assert result.passed == ["no"] and "The pass mark for SnowballTarget is 15" in result.said


def test_other_metrics_and_budgets(hub, roster, grade):
    misses = [(1000 * i, "Game/Misses", 2.0) for i in range(1, 21)]
    hub.add("a/toy", submission(range(1, 21), 1, more=misses))
    path = roster("a/toy")
    assert grade(path, *TOY).students[0]["score"] == 19
    assert grade(path, *TOY, "--at-step", "10k").students[0]["score"] == 9
    assert "the rules ask for 30,000" in grade(path, *TOY, "--min-steps", "30k").students[0]["note"]
    assert grade(path, *TOY, "--metric", "misses", "--lower-is-better").passed == ["yes"]
    assert grade(path, *TOY, "--metric", "misses").passed == ["no"]


def test_a_rules_file_gives_the_terms_and_flags_override_it(hub, roster, grade, tmp_path):
    hub.add("a/toy", submission(16.0, 1))
    roster("a/toy")
    (tmp_path / "rules.yaml").write_text(f"from: class.csv\nenv: Toy\npass: 15\ndue: {DUE}\n")
    result = grade("--rules", tmp_path / "rules.yaml")
    assert (result.passed, result.data["due"]) == (["yes"], "2023-11-14T23:59:59Z")
    assert grade("--rules", tmp_path / "rules.yaml", "--pass", "17").passed == ["no"]


def test_with_evaluations_the_played_score_counts(hub, roster, grade, tmp_path):
    hub.add("boast/toy", submission(99.0, 1))
    hub.add("modest/toy", submission(1.0, 2))
    hub.add("unplayed/toy", submission(99.0, 3))
    hub.add("bare/toy", {"Toy.onnx": b"policy 4"})
    hub.add("none/toy", run_files(99.0, seed=5))
    lines = [",".join(EPISODE_COLUMNS)]
    for seed, reward in {1: 3, 2: 18, 4: 16}.items():
        policy = hashlib.sha256(b"policy %d" % seed).hexdigest()
        lines += (
            f"run{seed},Toy,Toy.onnx,,policy,0,{i},1,0,{reward},0,9,false,Toy,sampled,{policy}"
            for i in range(1, 41)
        )
    (tmp_path / "episodes.csv").write_text("\n".join(lines))
    path = roster("boast/toy", "modest/toy", "unplayed/toy", "bare/toy", "none/toy")
    result = grade(path, *TOY, "--evaluations", tmp_path / "episodes.csv")
    assert [(s["passed"], s["score"]) for s in result.students] == [
        *(("no", 3), ("review", 18), ("review", None), ("yes", 16), ("no", None))
    ]
    assert result.students[1]["flags"] == ["play-disagrees"]
    assert "The instructor has yet to play it." in result.students[2]["note"]
    assert "Evaluated reward must be at least 15" in result.said


@pytest.mark.parametrize(
    ("encoding", "separator", "score"),
    [("utf-8", ",", "16.5"), ("utf-8-sig", ",", "16.5"), ("cp1252", ";", "16,5"), ("utf-16", "\t", "16.5")],
)
def test_the_csv_is_written_as_the_roster_was(hub, roster, cli, encoding, separator, score):
    hub.add("a/toy", submission(16.5, 1))
    header = ["Id", "Name", "note", "Sum", "Change", "Repo"]
    cells = ["007", "José", '"two\nlines"', "=1+1", "-5", "a/toy"]
    path = roster(separator.join(header), separator.join(cells), encoding=encoding)
    data = cli("grade", path, *TOY, "--format", "csv").stdout_bytes
    assert data.startswith(separator.join(header).encode(encoding))
    text = data.decode(encoding)
    (row,) = csv.DictReader(io.StringIO(text, newline=""), delimiter=separator)
    assert list(row.values())[:6] == ["007", "José", "two\nlines", "'=1+1", "-5", "a/toy"]
    assert (row["score"], row["passed"], row["note (hubruns)"], text[-2:]) == (score, "yes", "", "\r\n")


def test_every_format_has_every_row_and_keeps_its_text_as_text(hub, roster, cli):
    hub.add("a/toy", submission(16.5, 1))
    path = roster("Id,Name,Remark,,Repo", "007,<b>A|nn</b>,\x1b[2J,extra,a/toy", "008,Bob,,,")
    table, markdown, sheet = (
        cli("grade", path, *TOY, "--format", f).stdout for f in ("table", "markdown", "csv")
    )
    assert (
        "| 2 | 007 | &lt;b&gt;A\\|nn&lt;/b&gt; |" in markdown
        and "| 16.50 | 16.25 to 16.75 | yes |" in markdown
    )
    assert (
        "user/repo. 2 007 <b>A|nn</b> 16.50 yes a/toy" in " ".join(table.split()).partition("3 008 Bob no")[2]
    )
    assert all("\x1b" not in text and "No repo was" in text for text in (table, markdown, sheet))
    assert "extra" in markdown and "extra" in sheet
    assert table.endswith("Toy, 2 rows: 1 passed, 1 did not, 0 to review.\n")
    cells = json.loads(cli("grade", path, *TOY, "--format", "json").stdout)["students"][0]["cells"]
    assert list(cells) == ["Id", "Name", "Remark", "column 4", "Repo"]


def test_in_python_it_is_a_frame_and_a_notebook_table(hub, roster):
    hub.add("a/toy", submission(16.5, 1))
    gradebook = hubruns.grade(roster("Id,Repo", "007,a/toy", "<i>,"), env="Toy", pass_mark={"Toy": 15})
    frame = gradebook.to_pandas()
    assert (list(frame["Id"]), list(frame["passed"]), frame["score"][0]) == (
        ["007", "<i>"],
        ["yes", "no"],
        16.5,
    )
    page = gradebook._repr_html_()
    assert ">16.50<" in page and "&lt;i&gt;" in page and "<i>" not in page
    with pytest.raises(hubruns.UsageError, match="Give pass_mark as 15"):
        hubruns.grade(roster("a/toy"), env="Toy")
    with pytest.raises(hubruns.UsageError, match="no option before"):
        hubruns.grade(roster("a/toy"), env="Toy", pass_mark=1, before=DUE)


def test_a_repos_old_and_new_name_are_one_link(hub, roster, grade):
    hub.add("a/old", submission(20.0, 1))
    hub.rename("a/old", "a/new")
    for options in ([], ["--offline"]):
        result = grade(roster("a/new", "a/old"), *TOY, *options)
        assert [(s["repo"], s["score"], s["flags"]) for s in result.students] == [
            ("a/new", 20, ["shared-link"])
        ] * 2


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["Some words, and more.", "These too!", "And these."], "lists no Hub id"),
        (["Name,Repo", "A,a/toy" + ",x" * 20_000, *["B,b/toy"] * 1_000], "would fill more than"),
    ],
)
def test_a_file_that_is_no_roster_is_refused(roster, cli, lines, message):
    assert message in cli("grade", roster(*lines), *TOY, "--offline", code=1).said


@pytest.mark.parametrize(("header", "cell"), [("Repo link", "{}/toy"), ("Hub user name", "{}")])
def test_a_gradebook_can_be_graded_again_and_ranked(hub, roster, cli, tmp_path, header, cell):
    for seed, (name, score) in enumerate({"a": 20.0, "b": 1.0, "c": 30.0}.items()):
        hub.add(f"{name}/toy", submission(score, seed))
    path = roster(f"Id,{header}", f"1,{cell.format('a')}", f"2,{cell.format('b')}")
    path.write_text(cli("grade", path, *TOY, "--format", "csv").stdout)
    for column in ({}, {"column": "repo"}):
        (board,) = hubruns.leaderboard(from_file=path, **column).boards
        assert [row.name for row in board.rows] == ["a/toy", "b/toy"]

    path.write_text(path.read_text().replace(f"2,{cell.format('b')},", f"2,{cell.format('c')},"))
    for suffix in (" (hubruns)", " (hubruns 2)"):
        path.write_text(cli("grade", path, *TOY, "--format", "csv").stdout)
        rows = list(csv.DictReader(io.StringIO(path.read_text())))
        assert [(row["passed"], row[f"passed{suffix}"]) for row in rows] == [("yes", "yes"), ("no", "yes")]
    assert len(rows[0]) == 2 + 3 * 13


def test_an_id_in_a_sentence_counts_if_it_is_listed(hub, roster, grade):
    for seed, name in enumerate("abc"):
        hub.add(f"{name}/toy", submission(20.0, seed))
    path = roster("Repo,Id", "My model is a/toy!,1", "b/toy and/or c/toy,2", "I had a cold/fever,3")
    result = grade(path, *TOY, "--column", "Repo")
    assert [(s["passed"], s["repo"]) for s in result.students] == [
        ("yes", "a/toy"),
        ("review", None),
        ("no", None),
    ]
    assert not any("cold" in f"{request.path} {request.query}" for request in hub.log)
    offline = grade(path, *TOY, "--column", "Repo", "--offline", code=1)
    assert offline.passed == ["yes", "review", "review"]
    hub.fail(".", 503)
    assert grade(path, *TOY, "--column", "Repo", code=1).passed == ["review"] * 3


def test_user_names_are_found_with_the_environment_in_any_letter_case(hub, roster, grade):
    hub.add("a/toy", submission(20.0, 1))
    hub.add("b/toy", submission(20.0, 2))
    assert grade(roster("a/toy", "b"), "--env", "toy", "--pass", "15").passed == ["yes", "yes"]


def test_a_mistyped_environment_gets_a_notice(hub, roster, grade):
    hub.add("a/toy", submission(20.0, 1))
    said = grade(roster("a/toy"), "--env", "Tyo", "--pass", "15").said
    assert "No row has a run of Tyo, so none can pass. The commonest behavior in their logs is Toy." in said
    assert "No row" not in grade(roster("a/toy"), *TOY).said


def test_a_first_push_that_is_late_has_its_time_and_the_hubs_spelling(hub, roster, grade):
    hub.add("a/toy", None).commit(submission(20.0, 1), time=END_OF_DUE + 30)
    (student,) = grade(roster("A/Toy"), *TOY, "--due", DUE).students
    assert (student["passed"], student["repo"]) == ("no", "a/toy")
    assert "would score 20.00. The repo's last commit was at 2023-11-15T00:00:29Z." in student["note"]


def test_the_table_shows_a_cell_that_gave_no_repo(hub, roster, cli):
    hub.add("a/toy", submission(20.0, 1))
    table = cli("grade", roster("Name,Repo", "Ann,a/toy", "Bob,Ill until Friday"), *TOY).stdout
    assert '3 Bob no "Ill until Friday"' in " ".join(table.split())


@pytest.mark.parametrize("form", ["table", "csv"])
def test_an_incomplete_gradebook_says_why_a_pass_is_for_review(hub, roster, cli, form):
    hub.add("a/toy", submission(20.0, 1))
    hub.add("copy/toy", submission(20.0, 1))
    hub.fail("/a/toy/", 503)
    result = cli("grade", roster("a/toy", "copy/toy"), *TOY, "--format", form, code=1)
    assert "passes that could be copies" in " ".join(f"{result.stdout} {result.stderr}".split())
