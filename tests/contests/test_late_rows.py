"""Rows of a form that were sent after the deadline, though their repos were pushed before it."""

import pytest

import hubruns
from tests.contests.test_grade import submission

LATE_DAYS = "late: {per-day: 10%, days: 3}\n"
DUE = "due: 2023-11-14\n"
WEAK = "2023-11-14 12:00,ada/weak"


@pytest.fixture
def mark(hub, tmp_path):
    """Updates a course in which Ada sent these rows, and returns her mark."""
    hub.add("ada/strong", submission(20, 1))
    hub.add("ada/weak", submission(3, 2))

    def run(rules, *rows):
        (tmp_path / "contest.yaml").write_text(f"from: form.csv\nenv: Toy\npoints: {{15: 10}}\n{rules}")
        lines = "".join(f"ada@example.org,{row}\n" for row in rows)
        (tmp_path / "form.csv").write_text(f"Email,Timestamp,Repo\n{lines}")
        (own,) = (each for each in hubruns.contest(tmp_path).update().students if not each.is_superseded)
        run.note = own.note
        return own.passed, own.points

    return run


@pytest.mark.parametrize("earlier", [[], [WEAK], ["2023-11-14 12:00,"]], ids=["alone", "weak", "blank"])
@pytest.mark.parametrize(
    ("rules", "sent", "expected"),
    [
        (LATE_DAYS, "2023-11-14 23:59:59", ("yes", 10)),
        (LATE_DAYS, "2023-11-15 00:00:00", ("yes", 9)),
        (LATE_DAYS, "2023-11-16 08:00", ("yes", 8)),
        (LATE_DAYS, "2023-11-18 08:00", ("review", None)),
        ("", "2023-11-15 08:00", ("review", None)),
    ],
)
def test_a_late_row_earns_the_same_whatever_was_sent_before(mark, earlier, rules, sent, expected):
    assert mark(DUE + rules, *earlier, f"{sent},ada/strong") == expected


@pytest.mark.parametrize(
    ("rules", "sent", "expected"),
    [
        ("due: 2023-11-14T23:59Z\n", "2023-11-15 03:00", ("review", None)),
        ("due: 2023-11-14T23:59Z\n", "2023-11-14 23:00", ("yes", 10)),
        ("due: 2023-11-14T23:59Z\n", "2023-11-15 03:00Z", ("yes", 9)),
        ("due: 2023-11-14T23:59Z\ntimezone: Asia/Tokyo\n", "2023-11-15 03:00", ("yes", 10)),
        ("due: 2023-11-14T23:59Z\ntimezone: Asia/Tokyo\n", "2023-11-15 10:00", ("yes", 9)),
        (DUE, "11/10/2023 9:00", ("yes", 10)),
        (DUE, "12/11/2023 9:00", ("yes", 10)),
        (DUE, "soon", ("yes", 10)),
    ],
)
def test_no_points_are_taken_by_a_guess_at_a_time(mark, rules, sent, expected):
    assert mark(rules + LATE_DAYS, f"{sent},ada/strong") == expected


def test_the_organiser_may_accept_a_late_row(mark, tmp_path):
    row = "2023-11-15 08:00,ada/strong"
    assert mark(DUE, row) == mark(DUE, row) == ("review", None)
    assert "sent at 2023-11-15T08:00:00Z, after the deadline" in mark.note
    (tmp_path / "decisions.csv").write_text(
        "entrant,assignment,decision,points,reason\nada@example.org,,accept,,\n"
    )
    assert mark(DUE, row) == ("yes", 10)


def test_a_row_that_counted_stays_in_time_when_an_edit_dates_it_anew(mark):
    assert mark(DUE, "2023-11-14 08:00,ada/strong") == mark(DUE, "2123-01-01 08:00,ada/strong") == ("yes", 10)


def test_grade_holds_each_row_to_its_own_deadline(hub, tmp_path):
    rows = ["Timestamp,Repo,Until"]
    for seed, (score, sent, until) in enumerate(
        [(20, 14, ""), (20, 15, ""), (3, 15, ""), (20, 15, "2023-11-16")]
    ):
        hub.add(f"user{seed}/toy", submission(score, seed))
        rows.append(f"2023-11-{sent} 08:00,user{seed}/toy,{until}")
    (tmp_path / "form.csv").write_text("\n".join(rows))
    marks = hubruns.grade(
        tmp_path / "form.csv", env="Toy", pass_mark=15, due="2023-11-14", due_column="Until"
    )
    assert [(each.passed, each.flags) for each in marks.students] == [
        *(("yes", ()), ("review", ("late-row",)), ("no", ("late-row",)), ("yes", ()))
    ]
