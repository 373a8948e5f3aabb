"""Marking one roster entry yes, no or review, with a note that tells the student why and what to do."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from hubruns.analyze.metric import Metric
from hubruns.contests.entered import HandIn, SubmittedPolicy
from hubruns.contests.integrity import Remark
from hubruns.contests.model import Passed, Student, optional_time
from hubruns.contests.roster_entries import NoScore, RosterEntry
from hubruns.contests.rules import reaches
from hubruns.core.board import Row
from hubruns.core.codes import look_up
from hubruns.core.wording import iso_time
from hubruns.sources.submissions import policy_sha256_of
from hubruns.sources.workspace import Workspace

_BEST_FIRST: tuple[Passed, ...] = ("yes", "review", "no")

_NOT_REFRESHED = "The Hub could not be asked for a newer commit, so the last one that was seen is graded."
_OTHER_GAME = (
    "Its logs do not fit the environment that the pass mark is published for. Train with the environment as "
    "it was given."
)


class Attempt(NamedTuple):
    """One run of a repo: its `row` on the class's board or the reason that it has none, and remarks on it."""

    policy: SubmittedPolicy
    row: Row | None
    no_score: NoScore | None
    remarks: Sequence[Remark]

    @property
    def is_skewed(self) -> bool:
        """Whether windows that say nothing of the policy, as the first after a resume, moved its score."""
        return self.row is not None and any(look_up(flag).skews_score for flag in self.row.flags)

    @property
    def steady(self) -> float | None:
        """A skewed score without those windows, if the logs can tell it."""
        return self.policy.run.summary.steady_value if self.is_skewed else None


class Mark(NamedTuple):
    """An entry's mark, why it has no score if so, and the other scores that would be for review."""

    student: Student
    no_score: NoScore | None
    doubted: Sequence[Student] = ()


@dataclass(frozen=True)
class Grader:
    """Marks the roster entries of one assignment.

    Attributes:
        is_published: Whether the pass mark is that of the environment's name, since the user gave none.
        remarks: Those on the entries, as that on a shared link.
    """

    workspace: Workspace
    metric: Metric
    pass_mark: float
    is_published: bool
    remarks: Mapping[RosterEntry, Sequence[Remark]]

    def mark(self, entry: RosterEntry, hand_in: HandIn, attempts: Sequence[Attempt]) -> Mark:
        """Mark an entry by the best of its repo's runs."""
        if not attempts:
            return self._mark(entry, hand_in, None)
        marks = [(each, self._mark(entry, hand_in, each)) for each in sorted(attempts, key=self._preference)]
        others = [mark.student for _, mark in marks[1:]]
        others += (
            replace(mark.student, score=each.steady, low=None, high=None)
            for each, mark in marks
            if each.steady is not None
        )
        doubted = [each for each in others if each.passed == "review" and each.score is not None]
        return marks[0][1]._replace(doubted=doubted)

    def _mark(self, entry: RosterEntry, hand_in: HandIn, attempt: Attempt | None) -> Mark:
        """Mark an entry by one run, or by its having none."""
        outcome, row = hand_in.outcome, attempt.row if attempt else None
        late = hand_in.is_late if entry.due is not None else False
        no_score = attempt.no_score if attempt else self._why_nothing(hand_in, entry.task.env, bool(late))
        remarks = [*self.remarks[entry], *(attempt.remarks if attempt else ())]
        flags = _flags(row, remarks)

        passed = self._verdict(attempt, no_score, flags)
        notes = [no_score.note] if no_score else []
        if attempt and row:
            notes += self._score_notes(attempt, row, hand_in.repo, remarks)
            if (runs := sum(each.submission == attempt.policy.submission for each in hand_in.policies)) > 1:
                notes.append(f"Of the repo's {runs:,} runs, {attempt.policy.name} counts.")
        notes += (remark.text for remark in remarks if remark.text)
        if late and attempt:
            notes.append(self._late_note(hand_in, graded_anything=True))
        if outcome.outage and outcome.choice.candidates:
            notes.append(_NOT_REFRESHED)
        elif outcome.problem and outcome.choice.candidates and not outcome.choice.settled:
            notes.append(f"{outcome.problem.cause} The last commit that was seen is graded.")
        if entry.due_problem and (hand_in.later is not None or entry.due is None):
            passed = "review"
            notes.append(entry.due_problem)

        student = replace(
            entry.student(), repo=hand_in.repo, passed=passed, late=late, flags=flags, note=" ".join(notes)
        )
        if graded := attempt.policy.submission if attempt else outcome.choice.submission:
            student = replace(student, commit=graded.commit, submitted=optional_time(graded.committed))
        if attempt:
            run = attempt.policy.run
            policy = None if run.policy.misnamed else policy_sha256_of(self.workspace, run)
            trained = optional_time(run.summary.identity.began)
            student = replace(student, steps=run.summary.steps, trained=trained, policy=policy)
        return Mark(student.with_score(row) if row else student, no_score)

    def _reaches_the_mark(self, score: float) -> bool:
        return reaches(score, self.pass_mark, self.metric.lower_is_better)

    def _is_of_another_game(self, attempt: Attempt) -> bool:
        """Check whether a score comes from logs of which the published pass mark says nothing."""
        return self.is_published and not self.metric.evaluated and attempt.policy.run.summary.other_game

    def _verdict(self, attempt: Attempt | None, no_score: NoScore | None, flags: Sequence[str]) -> Passed:
        """Decide a mark. It is for review if a pass is in doubt, or if only a skew may keep it from one."""
        if attempt is None or (row := attempt.row) is None:
            return no_score.passed if no_score else "no"
        if not self._reaches_the_mark(row.value):
            may_pass = attempt.is_skewed and (
                attempt.steady is None or self._reaches_the_mark(attempt.steady)
            )
            return "review" if may_pass else "no"
        in_doubt = row.provisional or any(look_up(flag).review for flag in flags)
        return "review" if in_doubt or self._is_of_another_game(attempt) else "yes"

    def _preference(self, attempt: Attempt) -> tuple[int, bool, float]:
        """Return a sort key: the best mark first, then a run that is not backdated, then the best score."""
        flags = _flags(attempt.row, attempt.remarks)
        verdict = self._verdict(attempt, attempt.no_score, flags)
        shortfall = -self.metric.merit(attempt.row.value) if attempt.row else math.inf
        return _BEST_FIRST.index(verdict), "backdated" in flags, shortfall

    def _score_notes(self, attempt: Attempt, row: Row, repo: str, remarks: Sequence[Remark]) -> Iterator[str]:
        """Yield the sentences on a score: how it misses the mark, why it is in doubt, and its flags."""
        if not self._reaches_the_mark(row.value):
            yield _shortfall_note(row, self.metric, self.pass_mark, repo)
        if row.provisional and (cause := self.metric.provisional_cause(row)) and not cause.flag:
            yield f"{cause.reason} {cause.fix}"
        if self._is_of_another_game(attempt):
            yield _OTHER_GAME
        explained = {each.flag for each in remarks}
        for flag in (flag for flag in row.flags if flag not in explained):
            code = look_up(flag)
            yield code.meaning
            if code.skews_score and attempt.steady is not None:
                yield f"Without that, it would be {self.metric.format(attempt.steady)}."
            yield code.student_fix or f"`hubruns show {repo}` says more."

    def _why_nothing(self, hand_in: HandIn, env: str, late: bool) -> NoScore:
        """Explain why a repo had no run of the environment. If it still has none, give today's reason."""
        if hand_in.no_score and hand_in.no_score.undecided:
            return hand_in.no_score
        if late:
            note = self._late_note(hand_in, graded_anything=False)
            return NoScore("unavailable", "It had nothing to grade at the deadline.", note)
        if hand_in.no_score:
            return hand_in.no_score
        others = ", ".join(sorted(set(hand_in.behaviors))[:5])
        fix = "Upload the right run, or give the behavior the environment's name."
        return NoScore("other-environment", f"Its logs are of {others or 'no behavior'}, not of {env}.", fix)

    def _late_note(self, hand_in: HandIn, graded_anything: bool) -> str:
        """Write the note on a push after the deadline, with its score unless that would need evaluating."""
        readings = (self.metric.read_summary(each.run.summary) for each in hand_in.later or ())
        best = max((each.value for each in readings if each), key=self.metric.merit, default=None)
        scores = (
            "" if best is None or self.metric.evaluated else f", and would score {self.metric.format(best)}"
        )
        last = hand_in.outcome.newest.committed if hand_in.outcome.newest else None
        when = "" if last is None else f" The repo's last commit was at {iso_time(last)}."
        if graded_anything:
            return f"It is graded as it stood at the deadline. A later push changed it{scores}.{when}"
        return (
            f"The run was pushed after the deadline{scores}.{when} Ask your instructor whether it can count."
        )


def _flags(row: Row | None, remarks: Sequence[Remark]) -> tuple[str, ...]:
    """Collect the flags of the board's row and of the remarks, each once."""
    return tuple(dict.fromkeys([*(row.flags if row else ()), *(each.flag for each in remarks if each.flag)]))


def _shortfall_note(row: Row, metric: Metric, pass_mark: float, repo: str) -> str:
    """Say how a score misses the pass mark, with as many digits as it takes to see that."""
    side = "above" if metric.lower_is_better else "below"
    shown = metric.format(row.value)
    if metric.merit(float(shown)) >= metric.merit(pass_mark):
        shown = f"{row.value:.7g}"
    within = row.low is not None and row.high is not None and row.low <= pass_mark <= row.high
    interval = ", which is still within its 95% interval" if within else ""
    # A policy that was played may have no logs to show.
    more = "" if metric.evaluated else f" `hubruns show {repo}` says how its training went."
    return f"Its {metric.noun} of {shown} is {side} the pass mark of {pass_mark:.10g}{interval}.{more}"
