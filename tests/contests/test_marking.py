"""Points, decisions and uploads, from gradebooks that are given rather than fetched."""

import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubruns import HubrunsError
from hubruns.boards.arguments import parse_board_options
from hubruns.contests.contest_file import read_contest_file
from hubruns.contests.decisions import read_decisions
from hubruns.contests.marking import LeagueResult, mark_gradebooks, mark_league
from hubruns.contests.model import Marks, Student
from hubruns.contests.rules import LatePolicy
from hubruns.contests.upload import collect_marks
from hubruns.core.board import Row, Rules, Unranked
from hubruns.sources.workspace import Workspace

TIERS = "points: {10: 5, 15: 10}\nlate: {per-day: 10%, days: 3}\n"
ADA = "ada@example.org"
GRADEBOOK = f"Email,Toy (1)\n{ADA},\n".encode()


def pushed(score, commit="a", passed=None, **more):
    passed = passed or ("yes" if score and score >= 10 else "no")
    more = {"policy": commit and f"policy-{commit}", "entrant": ADA, **more}
    return Student(2, {}, "Toy", "Repo", passed, score=score and float(score), commit=commit, **more)


NOTHING = pushed(None, None)


@pytest.fixture
def update(tmp_path):
    """Marks one entrant, given as at the deadline and after each late day, and writes the files."""
    (tmp_path / "class.csv").write_text(f"Email,Repo\n{ADA},ada/toy\n")

    def run(*days, rules=TIERS, decide=None, export=GRADEBOOK, complete=True):
        (tmp_path / "export.csv").write_bytes(export)
        rules += "gradebook: export.csv\n"
        if decide is not None:
            (tmp_path / "decisions.csv").write_text(f"entrant,assignment,decision,points,reason\n{decide}\n")
        (tmp_path / "contest.yaml").write_text(f"from: class.csv\nenv: Toy\ndue: 2023-11-20\n{rules}")
        (assignment,) = read_contest_file(tmp_path).assignments
        decisions = read_decisions(tmp_path, None, print)
        gradebooks = [Marks((each,), (), (), Rules(), complete=complete) for each in days]
        marking = collect_marks(
            tmp_path, [mark_gradebooks(assignment, gradebooks, decisions)], decisions, print
        )
        for path, data in marking.files.items():
            path.write_bytes(data)
        (run.student,) = marking.students
        run.reports, run.upload = " ".join(marking.reports), marking.files.get(tmp_path / "upload.csv")
        return run.student.passed, run.student.points

    return run


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ([pushed(9.99)], ("no", 0)),
        ([pushed(14.9999999)], ("yes", 10)),
        ([pushed(14.99)], ("yes", 5)),
        ([NOTHING, NOTHING, NOTHING, pushed(12)], ("yes", 3.5)),
        ([pushed(12), pushed(16, "b"), pushed(16, "b")], ("yes", 9)),
        ([pushed(16), pushed(30, "b")], ("yes", 10)),
        # A doubt holds the mark back only if it could change the points.
        ([pushed(16), pushed(30, "b", "review")], ("yes", 10)),
        ([pushed(12), pushed(30, "b", "review")], ("review", None)),
        ([pushed(12, passed="review"), pushed(30, "b")], ("yes", 9)),
        ([pushed(3), pushed(None, None, "review")], ("review", None)),
        ([pushed(12, late=None)], ("review", None)),
        ([pushed(16, late=None)], ("yes", 10)),
        ([pushed(None, None, due="2999-01-01T00:00:00Z")], ("no", None)),
    ],
)
def test_the_best_of_on_time_and_late_counts(update, days, expected):
    assert update(*days) == expected


def test_other_kinds_of_points(update):
    assert update(pushed(12), rules="pass: 15\npoints: {10: 5, 15: 10}\n") == ("no", 5)
    assert update(pushed(2, passed="yes"), rules="lower-is-better: true\npoints: {3: 5, 1: 9}\n") == (
        "yes",
        5,
    )
    assert update(NOTHING, pushed(12), rules="pass: 10\nlate: {per-day: 0, days: 1}\n") == ("yes", None)
    assert LatePolicy(9, 15, percent=True).deduct(2.5, 1) == 2.13
    assert LatePolicy(9, 4).deduct(10, 3) == 0


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("points: {10: 10, 15: 5}", "gives less for 15 than for 10"),
        ("points: ten", "has ten in place of a number"),
        ("points: -1", "less than none"),
        ("points: 5\nlate: {per-day: 10, days: 3}", "neither a percentage nor points"),
        ("points: 5\nlate: {per-day: 10%}", "needs both"),
        ("late: {per-day: 10%, days: 3}", "late needs points"),
        ("grade-column: HW1", "grade-column needs points"),
        ("build: b\ngames: 3\npoints: {1: 10}", "by place, not by score"),
        ("build: b\ngames: 3\nplaces: {1: 3, 2: 10}", "gives less for 1 than for 2"),
    ],
)
def test_unclear_points_are_refused(tmp_path, rules, cause):
    (tmp_path / "contest.yaml").write_text(f"from: class.csv\nenv: Toy\ndue: 2023-11-20\n{rules}\n")
    with pytest.raises(HubrunsError, match=f"contest.yaml: .*{cause}"):
        read_contest_file(tmp_path)


DOUBTED = pushed(16, "b", "review")


@pytest.mark.parametrize(
    ("days", "decision", "expected"),
    [
        ([DOUBTED], "Toy,accept,", ("yes", 10)),
        ([DOUBTED], ",reject,", ("no", 0)),
        ([DOUBTED], "Toy,withdraw,", ("no", None)),
        ([DOUBTED], 'Toy,Accept,"7,5"', ("yes", 7.5)),
        ([pushed(12), DOUBTED], "Toy,accept,", ("yes", 9)),
        ([pushed(12), DOUBTED], "Toy,reject,", ("yes", 5)),
        ([pushed(12), DOUBTED], "Toy,reject,0", ("no", 0)),
        ([NOTHING, pushed(16)], "Toy,accept,10", ("yes", 10)),
        ([NOTHING], "Toy,accept,4", ("yes", 4)),
    ],
)
def test_a_decision_settles_the_submission_that_was_shown(update, days, decision, expected):
    update(*days)
    for _ in range(2):
        assert (update(*days, decide=f"{ADA},{decision},why"), update.reports) == (expected, "")


@pytest.mark.parametrize("decision", ["accept,", "accept,10", "reject,"])
@pytest.mark.parametrize("was_applied", [True, False])
def test_a_decision_is_not_applied_to_a_later_submission(update, decision, was_applied):
    line, later = f"{ADA},Toy,{decision},", pushed(16, "c", "review")
    update(DOUBTED)
    if was_applied:
        assert update(DOUBTED, decide=line)[0] != "review"
    for _ in range(2):
        assert update(later, decide=f"{line}reworded") == ("review", None)
        assert "line 2 is not applied to ada@example.org's Toy: a later submission" in update.reports
    assert update(later, decide=f"{line}\n{line}")[0] != "review" and not update.reports


def test_a_decision_outlasts_a_changed_readme_an_outage_and_a_lost_marks_file(update, tmp_path):
    update(DOUBTED, decide=f"{ADA},Toy,accept,,")
    assert update(pushed(16, "c", "review", policy="policy-b")) == ("yes", 10)
    marks = (tmp_path / "marks.csv").read_bytes()
    assert (update(pushed(None, None, "review"), complete=False), update.reports) == (("yes", 10), "")
    assert (tmp_path / "marks.csv").read_bytes() == marks
    (tmp_path / "marks.csv").unlink()
    assert update(pushed(16, "d", "review")) == ("review", None)


@pytest.mark.parametrize(
    ("line", "report"),
    [
        ("ada@example.com,Toy,accept,5,", "is no entrant of Toy. Did you mean ada@example.org?"),
        (f"{ADA},Toys,accept,5,", "there is no assignment Toys. Did you mean Toy?"),
        (f"{ADA},,accept,,", "no score that earns points"),
    ],
)
def test_a_decision_that_cannot_be_applied_is_reported(update, line, report):
    assert update(pushed(3), decide=line) == ("no", 0)
    assert report in update.reports


@pytest.mark.parametrize("cells", ["Toy,acept,,", "Toy,accept,they were a team", "Toy,withdraw,3,", "accept"])
def test_an_unclear_decision_is_an_error_with_its_line(update, cells):
    with pytest.raises(HubrunsError, match=r"decisions\.csv .* on line 2"):
        update(DOUBTED, decide=f"{ADA},{cells}")


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-8"])
def test_blackboards_export_keeps_its_bytes(update, codec):
    export = (
        '\ufeff"Last Name"\t"Username"\t"Toy [Total Pts: 45 Score] |4095"\t"Quiz |4096"\n'
        f'"\u014ctani"\t"{ADA}"\t"{{}}"\t""'
    )
    update(NOTHING, pushed(12), export=export.format("Needs Grading").encode(codec))
    assert update.upload == export.format("4.5").encode(codec)
    assert update.reports == "Toy gives up to 10 points, but export.csv has it out of 45."


@pytest.mark.parametrize(
    ("row", "filled", "report"),
    [
        ("Zoé;{};;1,25", "Zoé;{};4,5;1,25", ""),
        ("Zoé;{}", "Zoé;{};4,5", ""),
        ("Zoé;{};4,50;-", "Zoé;{};4,50;-", ""),
        ("Zoé;{};EX;-2", "Zoé;{};EX;-2", "Excused from Toy"),
        ("Zoé;{};9,00;", "Zoé;{};4,5;", "lowers grades for Toy that export.csv already has"),
        ('=1+1;{};;"@A1;""x"""', '\'=1+1;{};4,5;"\'@A1;""x"""', ""),
    ],
)
def test_only_the_grade_and_formulas_change_in_a_row(update, row, filled, report):
    def export(line):
        return f"Student;Login; Toy (1) ;Quiz (2)\r\n\r\n{line.format(ADA)}\r\n".encode("cp1252")

    update(NOTHING, pushed(12), export=export(row))
    assert update.upload == export(filled)
    assert report in update.reports and bool(report) == bool(update.reports)


def test_moodles_feedback_keeps_the_teachers_words_and_does_not_grow(update):
    export = "Identifier,Email,Grade,Maximum Grade,Last modified (grade),Feedback comments\n"
    export += f"P 1,{ADA},,8,-,Neat!\n"
    update(pushed(12, note="Old."), export=export.encode())
    update(pushed(16, note="New, <b>."), export=update.upload)
    assert update.upload.endswith(b',10,8,-,"Neat! Automatic marking: Score 16. New, &lt;b&gt;."\n')
    assert "Moodle skips the points of ada@example.org" in update.reports


@given(
    cells=st.lists(
        st.lists(st.sampled_from(["a", " ", ", ", '"', "\r", "\n"]), max_size=5).map("".join),
        min_size=2,
        max_size=2,
    ),
    quoting=st.sampled_from([0, 1]),
)
def test_whatever_the_other_cells_hold_they_keep_their_bytes(update, cells, quoting):
    def export(grade):
        lines = io.StringIO()
        rows = [("Name", "Email", "Toy (1)"), (cells[0], "x@example.org", ""), (cells[1], ADA, grade)]
        csv.writer(lines, quoting=quoting).writerows(rows)
        return lines.getvalue().encode()

    update(pushed(12), export=export(""))
    assert update.upload == export("5")


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        (f"Email,Quiz (1)\n{ADA},\n", "no one column for Toy"),
        ("Name,ID,Toy (1)\nAda,7,\n", "gradebook-id-column"),
        (f"Name,Email,Toy (1)\nPoints Possible,,(read only)\nAda,{ADA},\n", "read only"),
    ],
)
def test_a_column_of_the_gradebook_is_never_guessed(update, export, cause):
    with pytest.raises(HubrunsError, match=cause):
        update(pushed(12), export=export.encode())


def test_no_cell_of_our_own_files_runs_as_a_formula(update, tmp_path):
    student = pushed(16, passed="review", entrant="=A1", note="@SUM(1)")
    given = {"rules": TIERS + "gradebook-id-column: Id\n", "export": b"Id,Toy (1)\n=A1,\n"}
    update(student, **given)
    assert update(student, decide="=a1,Toy,accept,,", **given) == ("yes", 10)
    for name in ("marks.csv", "decided.csv"):
        cells = [cell for row in csv.reader((tmp_path / name).read_text().splitlines()) for cell in row]
        assert "'=a1" in map(str.lower, cells) and not any(cell.startswith(("=", "@")) for cell in cells)


def test_a_leagues_places_earn_points_only_once_they_are_sure(hub, tmp_path):
    # The second row of the board is another policy of the winner's.
    ranks = {"ada": 1, "bob": 3, "cy": 3, "dee": 5}
    results = {
        name: LeagueResult(Row(name, 1300.0 - rank, rank), commit=name) for name, rank in ranks.items()
    }
    results["eve"] = LeagueResult(Unranked("eve/toy", "Toy", "not-onnx", "It is broken.", "Export it."))
    results["fay"] = LeagueResult(Unranked("fay/toy", "Toy", "not-read", "No answer.", "Try later."))
    for name in results:
        hub.add(f"{name}/toy", {"README.md": b""})
    (tmp_path / "class.csv").write_text("Id,Repo\n" + "".join(f"{name},{name}/toy\n" for name in results))
    rules = "from: class.csv\nenv: Toy\nbuild: b\ngames: 3\npoints: 1\nplaces: {1: 10, 2: 6, 3: 4}\n"
    (tmp_path / "contest.yaml").write_text(rules)
    (assignment,) = read_contest_file(tmp_path).assignments

    def points(complete):
        with Workspace(parse_board_options((), assignment.options)[0]) as workspace:
            marked = mark_league(
                workspace, assignment, read_decisions(tmp_path, None, print), results, complete
            )
        return [each.points for each in marked.students]

    assert points(complete=True) == [10, 6, 6, 1, 0, None]
    assert points(complete=False) == [None, None, None, None, 0, None]


def test_a_workbook_becomes_a_csv_file(update):
    book = openpyxl.Workbook()
    for row in (["Name", "Email", "Toy (1)", "Quiz (2)"], ["@Zoé", ADA, None, 7.5]):
        book.active.append(row)
    book.save(file := io.BytesIO())
    update(pushed(12), export=file.getvalue())
    assert update.upload.decode() == f"\ufeffName,Email,Toy (1),Quiz (2)\r\n'@Zoé,{ADA},5,7.5\r\n"
