"""`hubruns.grade`: read a roster's entries, fetch their repos, score each run, and mark every row."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from hubruns.analyze.metric import metric_of
from hubruns.boards.arguments import parse_board_options
from hubruns.boards.entries import collect_entries
from hubruns.boards.notebook import with_short_tables
from hubruns.boards.standings import view_of
from hubruns.contests.contest_boards import rank_policies
from hubruns.contests.entered import HandIn, SubmittedPolicy, read_hand_ins
from hubruns.contests.integrity import Remark, remarks_on_rows, remarks_on_runs
from hubruns.contests.marks import Attempt, Grader
from hubruns.contests.model import Assignment, Marks, Student, optional_time
from hubruns.contests.roster_entries import NoScore, RosterEntry, column_names, read_roster_entries
from hubruns.contests.rules import GradingRules, check_pass_mark, published_pass_mark
from hubruns.contests.text import gradebook_blocks, sheet_columns, sheet_rows, summary
from hubruns.core.board import Board, Rules, Unranked, View
from hubruns.core.errors import UsageError
from hubruns.core.options import BoardOptions, GradeOptions, PathLike
from hubruns.report.blocks import as_html
from hubruns.report.records import frame
from hubruns.results.episode_scores import NOT_PLAYED_YET, EpisodeIndex
from hubruns.results.named_files import read_episodes
from hubruns.sources.public import takes_options
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hubruns.report.records import DataFrame

_WAIT = "The instructor has yet to play it. There is nothing for you to do."


@dataclass(frozen=True, repr=False)
class Gradebook(Marks):
    """The roster's rows as `students`, each marked for every one of the `assignments`."""

    def to_pandas(self) -> DataFrame:
        """Return the roster as a pandas frame: its own cells as text, then the columns of the marks."""
        own = tuple(self.students[0].cells) if self.students else self.headers
        return frame(sheet_columns(self, own), sheet_rows(self))

    def __repr__(self) -> str:
        return f"<Gradebook: {' '.join(summary(self, each) for each in self.assignments)}>"

    def _repr_html_(self) -> str:
        return as_html(with_short_tables(gradebook_blocks(self, wide=True)))


@takes_options(GradeOptions)
def grade(roster: PathLike | None = None, **options: Unpack[GradeOptions]) -> Gradebook:
    """Mark every row of a roster by the repo that it names.

    Args:
        roster: A CSV or a list, whose cells hold ids, URLs or user names. `from_file` may stand for it.
            The repos of `author` and `tag` are not graded, but fetched so that copies of them are found.

    Returns:
        Each row in order, with its own cells, its score, whether it passed, and a note.
    """
    selection, spec = parse_board_options((), cast(BoardOptions, options))
    path = selection.from_file if roster is None else Path(roster).expanduser()
    if path is None:
        raise UsageError("There is no roster to grade.", "Give a CSV or a list with each student's repo.")
    grading = GradingRules.from_options(path, options, spec)
    with Workspace(selection) as workspace:
        return build_gradebook(workspace, grading)


def build_gradebook(
    workspace: Workspace, grading: GradingRules, is_void: Callable[[str, str], bool] = lambda *_: False
) -> Gradebook:
    """Grade every row for each assignment. `is_void` tells whether an entrant's link to a repo is void."""
    notice, files = workspace.selection.notice, grading.evaluations
    # A bad file of episodes should fail before anything is fetched.
    episodes = read_episodes(files, notice, workspace) if files else None
    roster, by_task = read_roster_entries(workspace, grading)
    grading.pass_marks.check([task.env for task in by_task])
    entries = [entry for own in by_task.values() for entry in own]
    has_unknown_repos = not _fetch_for_comparison(workspace)
    has_unknown_repos |= any(each.no_score and each.no_score.code == "not-read" for each in entries)
    hand_ins = read_hand_ins(workspace, entries, view_of(grading.rules), with_policies=bool(files))
    remarks = remarks_on_runs(workspace, hand_ins, grading.trained_after, has_unknown_repos)
    void = {entry for entry, hand_in in hand_ins.items() if is_void(entry.entrant, hand_in.repo)}
    row_remarks = remarks_on_rows(hand_ins, void)

    assignments, by_assignment, unranked, doubted = [], [], [], list[Student]()
    for position, (task, own) in enumerate(by_task.items()):
        handed_in = {entry: hand_ins[entry] for entry in own if entry in hand_ins}
        board, attempts = _attempts(workspace, task.env, handed_in, remarks, grading.rules, episodes)
        metric = metric_of(board)
        given = grading.pass_marks.given(position, task.env)
        fitting = list(_fit_their_name(handed_in.values()))
        pass_mark = published_pass_mark(task.env, metric, fitting, notice) if given is None else given
        scores = [row.value for row in board.rows]
        check_pass_mark(pass_mark, task.env, metric, scores, chosen=grading.rules.metric is not None)
        grader, students = Grader(workspace, metric, pass_mark, given is None, row_remarks), {}
        for entry in own:
            student, no_score = entry.student(), entry.no_score
            if hand_in := handed_in.get(entry):
                student, no_score, others = grader.mark(entry, hand_in, attempts[entry])
                doubted += others
            if entry.late_rival and student.passed == "no" and not entry.sent_late:
                # Had the entrant sent only the late row, the organiser would be asked too.
                flags, note = (*student.flags, "late-row"), f"{student.note} {entry.late_rival}"
                student = replace(student, passed="review", flags=flags, note=note)
            students[entry.row.line] = student
            if no_score and not entry.superseded_by:
                unranked.append(Unranked(entry.place, task.env, no_score.code, no_score.reason, no_score.fix))
        # A superseded row gets the mark of the row that counts, so that a lookup by email finds no false no.
        by_assignment.append(
            [
                replace(students[e.row.line], passed=students[e.superseded_by or e.row.line].passed)
                for e in own
            ]
        )
        _warn_if_nobody_trained(workspace, task.env, list(handed_in.values()))
        assignments.append(
            Assignment(
                env=task.env,
                column=column_names(roster)[task.column],
                metric=metric.name,
                pass_mark=pass_mark,
                lower_is_better=board.lower_is_better,
                evaluated=board.evaluated,
                measured=board.measured,
            )
        )
    return Gradebook(
        students=tuple(student for of_row in zip(*by_assignment, strict=True) for student in of_row),
        assignments=tuple(assignments),
        unranked=tuple(unranked),
        rules=grading.rules,
        due=optional_time(grading.due),
        trained_after=optional_time(grading.trained_after),
        complete=workspace.problems.complete,
        errors=workspace.problems.messages,
        headers=roster.headers,
        style=roster.style,
        extra_rows=roster.extra_rows,
        doubted=tuple(doubted),
    )


def _fetch_for_comparison(workspace: Workspace) -> bool:
    """Fetch the repos of `--author` and `--tag`, so that copies of them are found. Say if all were read."""
    selection = workspace.selection
    if not (selection.authors or selection.tags):
        return True
    with workspace.with_selection(replace(selection, from_file=None, due=None)) as part:
        collect_entries(part, View())
    for error in part.problems.errors:
        workspace.problems.add_error(error)
    workspace.problems.complete &= part.problems.complete
    workspace.index.records()
    return part.problems.complete


def _attempts(
    workspace: Workspace,
    env: str,
    hand_ins: Mapping[RosterEntry, HandIn],
    remarks: Mapping[SubmittedPolicy, Sequence[Remark]],
    rules: Rules,
    episodes: EpisodeIndex | None,
) -> tuple[Board, dict[RosterEntry, list[Attempt]]]:
    """Score all runs of one task on one board, and return that with each roster entry's runs.

    A policy without episodes is left undecided, because it is the instructor who must play it, unless
    the build has refused it.
    """
    # Named by their line, runs are told apart where rows share a repo, and each row has one vote.
    names = {
        policy: f"{entry.row.line}/{i}"
        for entry, hand_in in hand_ins.items()
        for i, policy in enumerate(hand_in.policies)
    }
    # The rules that shorten a board are about what it shows, and must cost nobody a mark.
    uncut = replace(rules, top=None, best_per_author=False)
    board, left_out, disagreements = rank_policies(workspace, env, names, uncut, episodes)
    rows, no_scores = {row.name: row for row in board.rows}, {}
    for each in left_out:
        waits = each.code in (*NOT_PLAYED_YET, "policy-unknown")
        no_scores[each.name] = NoScore(each.code, each.reason, _WAIT if waits else each.fix, waits)

    def attempt(policy: SubmittedPolicy) -> Attempt:
        name, own = names[policy], list(remarks[policy])
        if name in disagreements:
            own.append(Remark("play-disagrees", disagreements[name]))
        return Attempt(policy, rows.get(name), no_scores.get(name), own)

    return board, {entry: list(map(attempt, hand_in.policies)) for entry, hand_in in hand_ins.items()}


def _fit_their_name(hand_ins: Iterable[HandIn]) -> Iterator[bool]:
    """Tell of each entry with logs whether any of its runs may be of the environment that has its name."""
    for hand_in in hand_ins:
        if summaries := [each.run.summary for each in hand_in.policies if each.run.has_logs]:
            yield not all(each.other_game for each in summaries)


def _warn_if_nobody_trained(workspace: Workspace, env: str, hand_ins: Sequence[HandIn]) -> None:
    """Warn if no submission has a run of `env`, which suggests that its name is mistyped."""
    names = Counter(name for hand_in in hand_ins for name in hand_in.behaviors)
    if names and not any(hand_in.policies or hand_in.later for hand_in in hand_ins):
        workspace.selection.notice(
            f"No row has a run of {env}, so none can pass. The commonest behavior in their logs is "
            f"{names.most_common(1)[0][0]}. Check --env."
        )
