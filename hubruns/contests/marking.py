"""Marking one assignment of a contest: late days, league places, decisions and points."""

from __future__ import annotations

import time
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

from hubruns.analyze.board import Admission
from hubruns.analyze.metric import RATING
from hubruns.contests.contest_file import AssignmentRules
from hubruns.contests.decisions import Decision, Decisions, Subject
from hubruns.contests.grade import build_gradebook
from hubruns.contests.last_update import mark_key
from hubruns.contests.model import ContestStudent, Marks, Passed, Student
from hubruns.contests.roster_entries import read_roster_entries
from hubruns.contests.rules import PointRules, format_points, reaches
from hubruns.core.board import Board, Row, Unranked
from hubruns.core.codes import FLAGS, look_up
from hubruns.core.errors import UsageError
from hubruns.core.wording import counted, iso_time
from hubruns.sources.workspace import Workspace

# The reasons for having no place that are not the entrant's doing, or that the organiser must judge.
_UNDECIDED = (
    *("not-read", "no-matches", "other-setup", "policy-unknown", "unavailable"),
    *("backdated", "other-owner", "late-row", "same-policy", "not-authors-best"),
)


@dataclass(frozen=True)
class MarkedAssignment:
    """One assignment's `students`, in the order of its roster.

    Attributes:
        gradebook: Its marks at the deadline, before points and decisions. A league has none.
        reports: Sentences on the decisions that could not be applied, by entrant.
        subjects: The submission that each decision is about, by the decision's id.
    """

    rules: AssignmentRules
    students: tuple[ContestStudent, ...] = field(repr=False)
    gradebook: Marks | None = field(default=None, repr=False)
    complete: bool = True
    reports: Mapping[str, str] = field(default_factory=dict)
    subjects: Mapping[str, Subject] = field(default_factory=dict, repr=False)

    def board(self, hidden: Collection[str], copies: Mapping[str, Unranked]) -> tuple[Board, list[Unranked]]:
        """Rank the scores behind the marks under their repos' names, but for `hidden` repos and `copies`."""
        assert self.gradebook
        graded = self.gradebook.assignments[0]
        rows = {
            each.repo: Row(
                each.repo,
                each.score,
                low=each.low,
                high=each.high,
                revision=each.commit,
                repo=each.repo,
                steps=each.steps,
                source=each.source,
                episodes=each.episodes,
                provisional=each.provisional,
                flags=tuple(flag for flag in each.flags if flag in FLAGS),
            )
            for each in self.students
            if each.repo and each.repo not in hidden and each.score is not None
            if not each.is_superseded and each.decision not in ("withdraw", "reject")
        }
        admission = Admission(self.rules.env, self.gradebook.rules)
        board = admission.board([row for repo, row in rows.items() if repo not in copies], graded.graded_by)
        unranked = [*self.gradebook.unranked, *(copies[repo] for repo in rows if repo in copies)]
        return replace(board, measured=graded.measured), [*unranked, *admission.unranked]


class LeagueResult(NamedTuple):
    """An entrant's best row on a league's board, or why it has none, and the submission behind that."""

    outcome: Row | Unranked
    repo: str | None = None
    commit: str | None = None
    policy: str | None = None
    late: bool = False


class _Candidate(NamedTuple):
    """An entrant's mark at one deadline, with the points that it has earned unless they are in doubt.

    `worth` is None if the score or place is not known, so that it may yet earn the most.
    """

    student: ContestStudent
    worth: float | None


def mark_assignment(
    workspace: Workspace, assignment: AssignmentRules, decisions: Decisions
) -> MarkedAssignment:
    """Grade an assignment's roster on time and for each late day, and give each entrant the best result."""
    is_void = partial(decisions.voids_link, assignment.name, ledger=workspace.ledger)
    gradebooks = [build_gradebook(workspace, grading, is_void) for grading in assignment.gradings()]
    if len(gradebooks[0].assignments) > 1:
        raise UsageError(
            f"{assignment.where}: {assignment.name} has several columns of repos.", "Name one with `column`."
        )
    return mark_gradebooks(assignment, list(_with_earlier_links(gradebooks, is_void)), decisions)


def _with_earlier_links(gradebooks: Sequence[Marks], is_void: Callable[[str, str], bool]) -> Iterator[Marks]:
    """Send a late day's pass to review if its repo counted for another entrant on an earlier day."""
    earlier: dict[str | None, set[str]] = {}

    def checked(student: Student) -> Student:
        if student.passed != "yes" or earlier.get(student.repo, set()) <= {student.entrant}:
            return student
        note = f"{look_up('shared-link').meaning} {student.note}".strip()
        return replace(student, passed="review", flags=(*student.flags, "shared-link"), note=note)

    for gradebook in gradebooks:
        yield replace(gradebook, students=tuple(map(checked, gradebook.students)))
        for each in gradebook.students:
            if each.repo and each.commit and not is_void(each.entrant, each.repo):
                earlier.setdefault(each.repo, set()).add(each.entrant)


def mark_gradebooks(
    assignment: AssignmentRules, gradebooks: Sequence[Marks], decisions: Decisions
) -> MarkedAssignment:
    """Turn the gradebooks of the deadline and of each late day, in order, into an assignment's marks."""
    points, pass_mark = assignment.points, assignment.grading().pass_marks.given(0, assignment.env)
    due = {student.line: student.due for student in gradebooks[0].students}
    candidates = []
    for day, gradebook in enumerate(gradebooks):
        # A gradebook prefers a sure pass to a doubted better run, which matters if that would earn more.
        earned = {each.line: points.earned(each.score) for each in gradebook.students}
        better = (each for each in gradebook.doubted if points.earned(each.score) > earned[each.line])
        for each in (*gradebook.students, *better):
            student = _in_contest(each, assignment, days_late=day, due=due[each.line])
            candidates.append(_candidate(student, points))
    marked = _settle(assignment, candidates, decisions, all(each.complete for each in gradebooks))
    students = (_held_to(pass_mark, each, points) for each in marked.students)
    return replace(marked, students=tuple(students), gradebook=gradebooks[0])


def _candidate(student: ContestStudent, points: PointRules) -> _Candidate:
    """Value a gradebook's mark. If an outage may hide a better submission, it is for review."""
    worth = None if student.score is None else points.earned(student.score)
    if student.passed == "no":
        worth = 0.0
    if student.late is None and (student.passed == "no" or (worth or 0) < (points.most or 0)):
        return _Candidate(replace(student, passed="review"), None)
    return _Candidate(student, worth)


def mark_league(
    workspace: Workspace,
    assignment: AssignmentRules,
    decisions: Decisions,
    results: Mapping[str, LeagueResult],
    complete: bool,
) -> MarkedAssignment:
    """Give each entrant on a league's roster its place and points. `results` are by entrant.

    Unless the league is `complete`, any place may change, so no new one earns points.
    """
    _, by_task = read_roster_entries(workspace, assignment.grading())
    # Entrants who give one link share its row, which takes one place.
    rows = {each.outcome.name: each.outcome for each in results.values() if isinstance(each.outcome, Row)}
    ranks, groups = sorted(row.rank for row in rows.values()), {row.group for row in rows.values()}
    doubt = "" if complete else "The league is not complete, so its places may change."
    if len(groups) > 1:
        doubt = "Some players of the league have not met, so its places are not known."
    candidates = []
    for entry in next(iter(by_task.values())):
        student, result = _in_contest(entry.student(), assignment), results.get(entry.entrant)
        if result and not student.is_superseded:
            student = replace(student, repo=result.repo, commit=result.commit, policy=result.policy)
            student = _placed(replace(student, late=result.late), result.outcome, ranks, doubt)
        elif not entry.no_score:
            student = replace(student, passed="review", note="It has not played in the league.")
        is_unknown = student.place is None and student.passed == "review"
        candidates.append(
            _Candidate(student, None if is_unknown else assignment.points.earned(student.place))
        )
    marked = _settle(assignment, candidates, decisions, complete)
    fell_back = {
        entrant
        for entrant, result in results.items()
        if _precedes_rejected(workspace, result, decisions.of(assignment.name, entrant))
    }
    return replace(
        marked, reports={key: each for key, each in marked.reports.items() if key not in fell_back}
    )


def _precedes_rejected(workspace: Workspace, result: LeagueResult, decision: Decision | None) -> bool:
    """Tell whether an entrant plays an earlier submission, because a later one was rejected."""
    if not (decision and decision.decision == "reject" and decision.subject and result.repo):
        return False
    commits: list[str | None] = [each.commit for each in workspace.ledger.history(result.repo).submissions]
    return result.commit in commits and decision.subject.commit in commits[commits.index(result.commit) + 1 :]


def _placed(
    student: ContestStudent, outcome: Row | Unranked, ranks: Sequence[int], doubt: str
) -> ContestStudent:
    """Add a league's outcome to a mark. `ranks` are all entrants', and `doubt` says why no place is sure."""
    if isinstance(outcome, Unranked):
        passed: Passed = "review" if outcome.code in _UNDECIDED else "no"
        return replace(student, passed=passed, note=f"{outcome.reason} {outcome.fix}")
    notes = [doubt, *(look_up(flag).meaning for flag in outcome.flags if look_up(flag).review)]
    if outcome.provisional:
        notes.append(RATING.why_provisional(outcome))
    return replace(
        student.with_score(outcome),
        passed="review" if any(notes) else "yes",
        place=bisect_left(ranks, outcome.rank) + 1,
        flags=outcome.flags,
        note=" ".join(filter(None, notes)),
    )


def _settle(
    assignment: AssignmentRules,
    candidates: Sequence[_Candidate],
    decisions: Decisions,
    complete: bool,
) -> MarkedAssignment:
    """Choose each entrant's mark among the `candidates`: the roster's rows, deadline after deadline.

    If they are not `complete`, an entrant whose mark is hidden by that keeps the last one.
    """

    def is_hidden(student: ContestStudent) -> bool:
        is_unknown = assignment.is_league or student.score is None or student.late is None
        is_unknown |= "not-compared" in student.flags
        return not complete and student.passed == "review" and is_unknown

    rows = {each.student.line: each.student for each in candidates if not each.student.days_late}
    by_entrant: dict[object, list[_Candidate]] = {}
    # Rows that link to one repo may share an entrant and yet be two people's, so each keeps its own mark.
    resent = {rows[each.student.line].entrant for each in candidates if each.student.is_superseded}
    for each in candidates:
        row = rows[each.student.line]
        if not each.student.is_superseded:
            by_entrant.setdefault(row.entrant if row.entrant in resent else row.line, []).append(each)
    points, chosen, reports, subjects = assignment.points, {}, {}, {}
    for own in by_entrant.values():
        entrant = own[0].student.entrant
        student = _best(own, points)
        last = decisions.last.get(mark_key(assignment.name, entrant))
        if decision := decisions.of(assignment.name, entrant):
            subjects[decision.id] = decision.subject or Subject.of(student)
            student, report = _decide(own, replace(decision, subject=subjects[decision.id]), points)
            if report and not is_hidden(student):
                reports[entrant] = (
                    f"{decision.place} is not applied to {entrant}'s {assignment.name}: {report}"
                )
        if is_hidden(student) and last and last.passed != "review":
            student = replace(last, line=student.line, cells=student.cells, entrant=entrant)
        chosen[student.line] = student
    passed = {each.entrant: each.passed for each in chosen.values()}
    students = (
        chosen.get(line) or replace(_superseded(row), passed=passed.get(row.entrant, row.passed))
        for line, row in rows.items()
    )
    return MarkedAssignment(assignment, tuple(students), None, complete, reports, subjects)


def _best(candidates: Sequence[_Candidate], points: PointRules) -> ContestStudent:
    """Choose the candidate with the most points after its penalty, and give it those unless in review.

    One in review is chosen if it could earn more than all that are settled. Of equals, the earliest counts.
    """

    def after_penalty(candidate: _Candidate) -> float:
        worth = (points.most or 0) if candidate.worth is None else candidate.worth
        return points.late.deduct(worth, candidate.student.days_late)

    def merit(candidate: _Candidate) -> tuple[float, int, bool]:
        student = candidate.student
        return after_penalty(candidate), ("no", "review", "yes").index(student.passed), bool(student.commit)

    best = max(candidates, key=merit)
    student = best.student
    if student.days_late:
        cost = ""
        if best.worth and after_penalty(best) < best.worth:
            cost = f", so {format_points(best.worth)} points become {format_points(after_penalty(best))}"
        student = _noted(
            replace(student, late=None if student.late is None else True),
            f"It is {counted(student.days_late, 'day')} late{cost}.",
        )
    if student.passed == "review" or points.most is None:
        return student
    if (
        student.passed == "no"
        and student.score is None
        and student.due
        and student.due > iso_time(time.time())
    ):
        return _noted(student, "The deadline is still to come.")
    return replace(student, points=after_penalty(best))


def _decide(
    candidates: Sequence[_Candidate], decision: Decision, points: PointRules
) -> tuple[ContestStudent, str | None]:
    """Choose an entrant's mark under a decision. Also return why that was not applied, if it was not."""
    plain = _best(candidates, points)
    if decision.decision == "withdraw":
        return _with_decision(plain, decision), None
    about = [decision.is_about(*Subject.of(each.student)) for each in candidates]
    overtaken = "a later submission has overtaken it. To decide on that one, add another line."
    if not any(about):
        return plain, overtaken
    subject = min(compress(candidates, about), key=lambda each: (each.student.days_late, -(each.worth or 0)))
    others = [each for each, is_about in zip(candidates, about, strict=True) if not is_about]
    if decision.points is not None:
        # The organiser's points are final, until a later submission could earn more.
        student = replace(_with_decision(subject.student, decision), points=decision.points)
        later = [each for each in others if each.student.days_late > subject.student.days_late]
        settled = _Candidate(replace(student, days_late=0), decision.points)
        best = _best([settled, *later], points)
        return (best, overtaken) if best.decision is None else (student, None)
    if decision.decision == "accept" and points.most is not None and not subject.worth:
        return plain, "its submission has no score that earns points. Give the points in that line."
    worth = subject.worth if decision.decision == "accept" else 0.0
    decided = _Candidate(_with_decision(subject.student, decision), worth)
    best = _best([decided, *others], points)
    if best.decision is None and best.days_late > subject.student.days_late:
        return best, overtaken
    if best.decision is None:
        return _noted(best, f"An earlier submission counts. The later one was {_told(decision)}"), None
    return best, None


def _with_decision(student: ContestStudent, decision: Decision) -> ContestStudent:
    """Give a mark the outcome that the organiser decided, as yet without points."""
    passed: Passed = "yes" if decision.decision == "accept" else "no"
    student = replace(student, passed=passed, points=None, decision=decision.decision)
    return _noted(student, f"It was {_told(decision)}")


def _told(decision: Decision) -> str:
    """Word a decision as the end of a sentence, such as "accepted by the organiser: they were a team."."""
    done = {"accept": "accepted", "reject": "rejected", "withdraw": "withdrawn"}[decision.decision]
    sentence = f"{done} by the organiser{': ' if decision.reason else ''}{decision.reason}"
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."


def _noted(student: ContestStudent, sentence: str) -> ContestStudent:
    """Put a sentence at the start of a mark's note."""
    return replace(student, note=f"{sentence} {student.note}".strip())


def _superseded(student: ContestStudent) -> ContestStudent:
    """Return the mark of a row that does not count, because another of its entrant's does."""
    if student.is_superseded:
        return student
    note = "Another row of this entrant counts."
    return replace(student, flags=(*student.flags, "superseded"), note=note)


def _held_to(pass_mark: float | None, student: ContestStudent, points: PointRules) -> ContestStudent:
    """Mark as not passed a score that earns a tier's points, but misses the organiser's own pass mark."""
    if pass_mark is None or student.score is None or student.passed != "yes" or student.decision:
        return student
    if reaches(student.score, pass_mark, points.lower_is_better):
        return student
    return _noted(replace(student, passed="no"), f"It misses the pass mark of {pass_mark:.10g}.")


def _in_contest(student: Student, assignment: AssignmentRules, **changes: Any) -> ContestStudent:
    return ContestStudent(**(vars(student) | changes), assignment=assignment.name)
