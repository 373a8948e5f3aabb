"""Building boards from a selection and an organiser's rules, with the movement since an earlier board."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from hubruns.analyze.board import by_env, log_board
from hubruns.analyze.metric import BUILT_IN, find_curve
from hubruns.analyze.movement import as_earlier, comparable, with_movement
from hubruns.boards.arguments import BoardSpec
from hubruns.boards.copies import mark_copies
from hubruns.boards.entries import Entries, collect_entries
from hubruns.core import limits
from hubruns.core.board import Board, EarlierBoard, Entry, Rules, Standings, Unranked, View
from hubruns.core.errors import BadFileError, Message, UsageError
from hubruns.core.redaction import publishable
from hubruns.core.wording import iso_time, name_order
from hubruns.parse import text
from hubruns.parse.board_document import parse_board_document
from hubruns.sources.summaries import RunPages
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from hubruns.core.match import Matches

AnyStandings = TypeVar("AnyStandings", bound=Standings)

# If one of these rules was different then, a row may have moved for that reason alone.
_RULES_THAT_MOVE_ROWS = ("at_step", "min_steps", "best_per_author", "events", "start", "k")


def build_standings(
    workspace: Workspace, spec: BoardSpec, result_type: type[AnyStandings], pages: RunPages | None = None
) -> AnyStandings:
    """Build a board for each environment, as a `result_type`. If `pages` are given, fill them too."""
    if spec.since is None:
        return current_standings(workspace, spec, result_type, pages)
    if isinstance(spec.since, Path):
        earlier = _saved_boards(workspace, spec, spec.since)
        return _add_movement(workspace, current_standings(workspace, spec, result_type, pages), earlier)
    standings = current_standings(workspace, spec, result_type, pages)
    return _add_movement(workspace, standings, _boards_at(workspace, spec, spec.since, standings))


def current_standings(
    workspace: Workspace,
    spec: BoardSpec,
    result_type: type[AnyStandings],
    pages: RunPages | None = None,
    may_be_empty: bool = False,
    files_from: Workspace | None = None,
) -> AnyStandings:
    """Build the boards without movement. Raise if sources failed and nothing is left, unless `may_be_empty`.

    Match and episode files are read through `files_from`, if that is given, so they may be URLs while the
    runs come from the store alone.
    """
    rules, problems = spec.rules, workspace.problems
    match_files, matches = [], None
    if spec.matches:
        # This and the next three imports take 10 to 100 ms each, and a plain board needs none of them.
        from hubruns.results.named_files import read_match_files

        match_files = read_match_files(
            files_from or workspace, spec.matches.sources, spec.matches.columns, rules
        )
    played = None
    if spec.evaluations:
        from hubruns.boards.evaluations import EvaluationBoards

        played = EvaluationBoards(workspace, spec.evaluations, files_from)
    collected = Entries()
    if not ((match_files or played) and workspace.selection.empty):
        with_policies = played is not None or any(file.matches.details for file in match_files)
        collected = collect_entries(workspace, view_of(rules), pages, with_policies)
    without_logs = played.entries_without_logs(collected) if played else []
    unnamed: Collection[str] = ()
    if workspace.selection.for_site:
        from hubruns.boards.privacy import BoardInputs, remove_private_repos

        inputs = BoardInputs(collected, without_logs, match_files)
        collected, without_logs, match_files, unnamed = remove_private_repos(workspace, spec, inputs)
    entries = mark_copies(workspace, collected, without_logs)
    if not entries and not match_files and problems.complete and not may_be_empty:
        problems.raise_errors()
    entries, rules = with_curve_found(entries, rules)

    groups = by_env(entries)
    boards: list[Board] = []
    unranked = list(map(_publishable, problems.unranked))
    if match_files:
        from hubruns.boards.matches import rank_league

        league = rank_league(workspace, match_files, groups, rules, collected, unnamed)
        groups.pop(league.board.env, None)
        boards.append(league.board)
        unranked = [each for each in unranked if each.name.casefold() not in league.players] + league.unranked
        matches = league.matches
    for env, group in groups.items():
        rank = played.board if played else log_board
        board, left_out = rank(env, group, replace(rules, metric=None) if matches else rules)
        boards.append(board)
        unranked += left_out
    return assemble_standings(workspace, result_type, rules, entries, boards, unranked, matches)


def assemble_standings(
    workspace: Workspace,
    result_type: type[AnyStandings],
    rules: Rules,
    entries: Sequence[Entry],
    boards: Sequence[Board],
    unranked: Sequence[Unranked],
    matches: Matches | None,
) -> AnyStandings:
    """Put finished boards into a `result_type`, with the workspace's errors and the entries' latest date."""
    problems = workspace.problems
    newest = max((entry.modified or 0 for entry in entries), default=0)
    return result_type(
        boards=tuple(boards),
        unranked=tuple(
            sorted(unranked, key=lambda each: ((each.env or "").casefold(), name_order(each.name)))
        ),
        rules=rules,
        complete=problems.complete,
        errors=problems.messages,
        as_of=iso_time(newest) if newest else None,
        skipped_matches=tuple(matches.skipped) if matches else (),
        sharing=tuple(sorted((each for entry in entries for each in entry.sharing), key=astuple)),
        matches=matches,
    )


def view_of(rules: Rules) -> View:
    """Return the view in which runs must be summarized for these rules."""
    is_built_in = rules.metric in (None, *(metric.name for metric in BUILT_IN))
    return View(rules.at_step, None if is_built_in else rules.metric)


def with_curve_found(entries: list[Entry], rules: Rules) -> tuple[list[Entry], Rules]:
    """Resolve the curve that the rules name, if any, to its whole tag. Only runs with it keep a value."""
    if not entries or (curve := view_of(rules).curve) is None:
        return entries, rules
    tag = find_curve(curve, (tag for entry in entries for tag in entry.summary.tags))
    return [_only_with_curve(entry, tag) for entry in entries], replace(rules, metric=tag)


def _only_with_curve(entry: Entry, tag: str) -> Entry:
    """Clear an entry's value unless it is of the curve `tag`. The typed name may have matched another."""
    return (
        entry if entry.summary.tags == (tag,) else entry._replace(summary=entry.summary._replace(value=None))
    )


def _publishable(left_out: Unranked) -> Unranked:
    """Remove home folders and host names from an unranked entry."""
    name, reason, fix = map(publishable, (left_out.name, left_out.reason, left_out.fix))
    return replace(left_out, name=name, reason=reason, fix=fix)


def _saved_boards(workspace: Workspace, spec: BoardSpec, path: Path) -> dict[str, EarlierBoard]:
    """Read the boards in a saved JSON document, with a notice if comparing with them may mislead."""
    try:
        document = parse_board_document(text.read(path, limits.BOARD_BYTES))
    except BadFileError as error:
        raise error.about(path.name) from None
    notice, now = workspace.selection.notice, asdict(spec.rules)
    if not document.complete:
        notice(f"The board in {path.name} was incomplete, so a run that it was missing is shown as new.")
    if changed := [name for name in _RULES_THAT_MOVE_ROWS if document.rules.get(name) != now[name]]:
        flags = ", ".join(
            "--no-events" if name == "events" else f"--{name.replace('_', '-')}" for name in changed
        )
        notice(f"The board in {path.name} had other rules ({flags}), which may be why rows have moved.")
    return document.earlier_boards()


def _boards_at(
    workspace: Workspace, spec: BoardSpec, moment: float, now: Standings
) -> dict[str, EarlierBoard]:
    """Build the boards that the same selection and rules give with `moment` as their deadline."""
    selection = replace(workspace.selection, before=moment, notice=lambda _: None)
    if any(row.repo is None and row.source != "matches" for board in now.boards for row in board.rows):
        raise UsageError(
            Message("--since with a date goes by commits, which local runs lack."),
            "Give the JSON of an earlier board.",
        )
    if not any(row.repo for board in now.boards for row in board.rows):
        # Players whose logs are local, or who have none, have only their matches to go back in.
        selection = replace(selection, sources=(), envs=(), authors=(), tags=(), from_file=None)
    if selection.empty and not spec.matches:
        return {}
    rules = replace(spec.rules, before=iso_time(moment), top=None)
    with Workspace(selection) as earlier_workspace:
        earlier_workspace.visibility = workspace.visibility
        then = current_standings(earlier_workspace, replace(spec, rules=rules), Standings, may_be_empty=True)
    if not then.complete:
        error = earlier_workspace.problems.errors[0]
        raise type(error)(*error.within(f"The board as of {rules.before} cannot be rebuilt. "))
    if selection.empty:
        then = replace(then, boards=(replace(then.boards[0], env=now.boards[0].env),))
    return as_earlier(then)


def _add_movement(
    workspace: Workspace, standings: AnyStandings, earlier: dict[str, EarlierBoard]
) -> AnyStandings:
    """Add each row's movement since the `earlier` boards. A renamed repo is followed from its old name."""
    for board in standings.boards:
        if (then := earlier.get(board.env.casefold())) and not comparable(board, then):
            workspace.selection.notice(
                f"The earlier {board.env} board was ranked by another metric, so this one shows no movement."
            )
    from_hub = any(row.repo for board in standings.boards for row in board.rows)
    return with_movement(standings, earlier, workspace.former_names() if from_hub else {})
