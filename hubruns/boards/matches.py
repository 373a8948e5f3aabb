"""The board of a league: its players rated, and joined to the selection's runs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from hubruns.analyze.board import Admission, Flagger
from hubruns.analyze.metric import RATING, Metric, metric_named
from hubruns.boards.entries import Entries
from hubruns.boards.lineup import Lineup, check_in_time, line_up
from hubruns.boards.players import (
    Field,
    env_of_players,
    join_players,
    present_names,
    require_no_due,
    selected_field,
)
from hubruns.core import limits
from hubruns.core.board import Board, Entry, Row, Rules, Unranked
from hubruns.core.errors import HubrunsError
from hubruns.core.match import LeagueConfig, Matches, NamedMatchFile, Player, Rating
from hubruns.core.play import side_behaviors
from hubruns.core.wording import counted
from hubruns.results.match_rows import name_key, written_name
from hubruns.results.ratings.merge import merge
from hubruns.results.ratings.methods import bradley_terry, running_elo
from hubruns.sources.workspace import Workspace

# Past both of these, a field has a core whose dense matrix takes long enough to be announced.
_SLOW_PLAYERS, _SLOW_MATCHES_A_PLAYER = 6000, 3

_NO_MATCHES = ("no-matches", "It has played no match.", "Enter it in the next round of matches.")


@dataclass(frozen=True)
class League:
    """The board of some matches, what it left `unranked`, and the `name_key` of each of its `players`.

    The `players` also include those that `unranked` accounts for.
    In `matches`, a player that has a row has the row's name.
    """

    board: Board
    unranked: list[Unranked]
    players: set[str]
    matches: Matches


def rate_policies(
    games: NamedMatchFile,
    conditions: LeagueConfig,
    players: Sequence[Player],
    rules: Rules,
    notice: Callable[[str], None],
) -> League:
    """Rate the games of these conditions, and give rows to `players` alone, whose names must differ.

    No name in the file is shown: any other policy is called as in `policy 0d0fe21f`, and its games count for
    its opponents. Of several players with one policy, the first gets the row.
    """
    env = conditions.behavior
    lineup = line_up([games], env, players, lambda _: "", conditions=conditions)
    seated = [player for player in lineup.players if player.name]
    labels = {player.sha256: player.name for player in seated if player.sha256}
    matches, unlabelled = merge([games], lambda _: "", labels, conditions=conditions)
    ratings = [each for each in _ratings(matches, rules, notice) if each.player not in unlabelled]
    board, unranked = _match_board(env, (), ratings, rules, seated)
    unranked += (each for name, each in lineup.unranked.items() if name)
    return League(replace(board, matches=matches), unranked, {name_key(p.name) for p in players}, matches)


def rank_league(
    workspace: Workspace,
    files: Sequence[NamedMatchFile],
    groups: Mapping[str, Sequence[Entry]],
    rules: Rules,
    collected: Entries,
    unnamed: Collection[str],
) -> League:
    """Rate the players, and join them to the entries of the one environment in `groups` that is theirs.

    `collected` is what the entries came from. `unnamed` is as for `rank_players`.
    """
    if workspace.selection.empty:
        require_no_due(workspace)
    field = Field([], present_names(workspace, collected, files))
    names = (field.renames.get(name, name) for file in files for name in file.matches.players)
    played = _played_behavior(files)
    if played and len(sides := side_behaviors(played)) > 1:
        env, entries = played, groups.get(sides[0], [])
    else:
        env = env_of_players(names, groups) or _env_without_runs(workspace.selection.envs, played)
        entries = groups.get(env, [])
    if any(file.matches.details for file in files):
        own = {entry.name for entry in entries}
        runs = {name: run for name, run in collected.runs.items() if name in own or not run.behaviors}
        field = selected_field(workspace, replace(collected, runs=runs), played or env, files, field.renames)
    return rank_players(workspace, files, env, entries, rules, field, unnamed)


def rank_players(
    workspace: Workspace,
    files: Sequence[NamedMatchFile],
    env: str,
    entries: Sequence[Entry],
    rules: Rules,
    field: Field,
    unnamed: Collection[str] = (),
) -> League:
    """Rate the players of one environment, and build its board.

    A player that is not selected keeps its row, unless the selection is a closed list or has a due date.

    Args:
        workspace: The selection, with its deadlines and its unranked repos.
        files: The match files.
        env: The board's name.
        entries: The runs with logs to which players are joined.
        rules: The organiser's rules.
        field: The selected runs' policies.
        unnamed: Players whose games count for their opponents, but that are not even listed as unranked.
    """
    selection = workspace.selection
    left_out = [each for each in workspace.problems.unranked if each.env in (None, env)]
    with_logs = {entry.name for entry in entries}
    selected = [p if p.name in with_logs else p._replace(name=written_name(p.name)) for p in field.players]
    joined, notes = join_players(workspace, files, field._replace(players=selected), entries, left_out)
    rename = joined.__getitem__
    lineup = line_up(files, env, selected, rename, selection.before, check_in_time(workspace, files))
    labels = {player.sha256: player.name for player in lineup.players if player.sha256}
    matches, unlabelled = merge(files, rename, labels, selection.before, lineup.conditions)
    ratings = _ratings(matches, rules, selection.notice)

    entered = with_logs | {player.name for player in selected}
    # A repo that could not be read is on the list, but no policy of it is known to have been in time.
    listed = {name_key(each.name) for each in left_out if not rules.due or each.code == "no-logs"}
    listed |= {name.partition("/")[0].casefold() for name in entered | listed if "/" in name}
    is_closed = bool(selection.from_file or rules.due)

    def is_shown(name: str) -> bool:
        return name not in unnamed and (not is_closed or name in entered or name_key(name) in listed)

    shown = [rating for rating in ratings if is_shown(unlabelled.get(rating.player, rating.player))]
    present = [r for r in shown if r.player not in unlabelled and r.player not in lineup.benched]
    board, unranked = _match_board(
        env,
        [entry for entry in entries if entry.name not in lineup.benched],
        present,
        rules,
        [player for player in lineup.players if player.name in entered],
    )
    unranked = list(_with_other_setups(unranked, files, lineup))
    unranked += (each for name, each in lineup.unranked.items() if is_shown(name))
    # A run that is out altogether is listed once, with the reason for that.
    earlier = [r for r in shown if r.player in unlabelled and unlabelled[r.player] not in lineup.unranked]
    unranked += (_replaced(env, rating, rules) for rating in earlier)
    if outsiders := {r.player for r in ratings if not is_shown(r.player)} - {*unlabelled, *unnamed}:
        notes.append(
            f"No row is given to {counted(len(outsiders), 'player')} that did not enter"
            f"{' in time' if rules.due else ''}. Their games count for their opponents."
        )
    accounted_for = {rating.player for rating in present} | {each.name for each in unranked}
    # A repo may have been typed in any letter case, but a folder `PPO` is not the player `ppo`.
    folders = {each.name for each in left_out if each.name.casefold() in workspace.visibility.local}
    players = set(map(name_key, accounted_for)) - set(map(name_key, folders - accounted_for))
    matches = replace(matches, notes=(*matches.notes, *notes))
    names = {each.name for each in unranked} | {row.name for row in board.rows}
    owners = {r.player: unlabelled[r.player] for r in earlier if unlabelled[r.player] in names}
    return League(replace(board, matches=matches, replaced=owners), unranked, players, matches)


def _with_other_setups(
    unranked: Sequence[Unranked], files: Sequence[NamedMatchFile], lineup: Lineup
) -> Iterator[Unranked]:
    """Correct the reason of each run whose policy has played, but only under conditions that do not count."""
    others = {
        policy: game.conditions
        for file in files
        for game in file.matches.details or ()
        if game and game.conditions != lineup.conditions
        for policy in (game.first_policy, game.second_policy)
    }
    played_as = {player.name: others[player.sha256] for player in lineup.players if player.sha256 in others}
    for each in unranked:
        if each.code == "no-matches" and each.name in played_as:
            reason = f"It played as {played_as[each.name]}, but the others as {lineup.conditions}."
            fix = "Play it in the same build and with the same options as the others."
            each = replace(each, code="other-setup", reason=reason, fix=fix)
        yield each


def _ratings(matches: Matches, rules: Rules, notice: Callable[[str], None]) -> list[Rating]:
    """Rate the players by the running Elo if the rules ask for it, and else by Bradley-Terry."""
    players = len(matches.players)
    if players > limits.PLAYERS:
        raise HubrunsError(
            f"The matches have more than the limit of {limits.PLAYERS:,} players, earlier policies included.",
            "Check that they are the right files, or leave out the oldest games.",
        )
    if rules.before and not matches.results:
        notice(f"No match was played before {rules.before}.")
    if rules.start is not None and rules.k is not None:
        return running_elo(matches, rules.start, rules.k)
    if players > _SLOW_PLAYERS and len(matches.results) > _SLOW_MATCHES_A_PLAYER * players:
        notice(f"The intervals of {players:,} players with this many matches can take a minute.")
    return bradley_terry(matches)


def _played_behavior(files: Sequence[NamedMatchFile]) -> str | None:
    """Return the behavior of the files' games, if they name exactly one."""
    games = (game for file in files for game in file.matches.details or () if game)
    played = {game.conditions.behavior for game in games if game.conditions.behavior}
    return played.pop() if len(played) == 1 else None


def _env_without_runs(wanted: Sequence[str], played: str | None) -> str:
    """Name a board that has no runs: after the one `--env`, or else the behavior that was `played`."""
    if wanted:
        return wanted[0] if len(wanted) == 1 else "Matches"
    return played or "Matches"


def _replaced(env: str, rating: Rating, rules: Rules) -> Unranked:
    """Build the unranked entry of a policy that is not the one with which its run takes part."""
    games = counted(rating.wins + rating.draws + rating.losses, "game")
    why = ", but is not the submission that counts" if rules.due else " and has since been replaced"
    return Unranked(
        rating.player,
        env,
        "replaced-policy",
        f"This policy played {games}{why}. Its opponents keep their results.",
        f"The {'one that counts' if rules.due else 'new policy'} is rated by its own games, which "
        "`hubruns match` plays.",
    )


def _match_board(
    env: str,
    entries: Sequence[Entry],
    ratings: Sequence[Rating],
    rules: Rules,
    players: Sequence[Player],
) -> tuple[Board, list[Unranked]]:
    """Rank the rated players, each beside the entry of its name.

    `players` give a row without logs its facts. An entry or a player that has not played is unranked.
    """
    metric = metric_named(rules.metric) if rules.metric else RATING
    admission = Admission(env, rules)
    joined = _entries_by_player(entries, ratings, admission)
    admitted = {id(entry) for entry in admission.admitted(list(joined.values()))}
    flagger = Flagger(list(joined.values()), rules, metric)
    rows = []
    by_name = {player.name: player for player in players}
    seen = {each.name for each in entries} | {rating.player for rating in ratings}
    admission.unranked += (
        Unranked(p.name, env, *_NO_MATCHES) for p in players if p.sha256 and p.name not in seen
    )
    for rating in ratings:
        row, entry = _row(rating, metric), joined.get(rating.player)
        if player := by_name.get(rating.player):
            row = replace(
                row, repo=player.repo, revision=player.revision, steps=player.steps, flags=player.flags
            )
        if entry is None and rules.min_steps and (row.steps or 0) < rules.min_steps:
            reason = "Without logs, its steps are unknown."
            if row.steps is not None:
                reason = f"It trained for {row.steps:,} steps; the rules ask for {rules.min_steps:,}."
            admission.leave_out(row, "too-few-steps", reason, "Upload the logs of a long enough run.")
        elif entry is None:
            rows.append(row)
        elif id(entry) in admitted:
            # A run that has gone back to an earlier policy has the logs of another.
            is_earlier = player is not None and player.revision != entry.revision
            rows.append(row if is_earlier else _with_logs(row, entry, flagger.flags(entry)))
    return admission.board(rows, metric), admission.unranked


def _entries_by_player(
    entries: Sequence[Entry], ratings: Sequence[Rating], admission: Admission
) -> dict[str, Entry]:
    """Map each rated player to its entry, and record the other entries as unranked."""
    players = {rating.player for rating in ratings}
    joined: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.name in players and entry.name not in joined:
            joined[entry.name] = entry
        elif entry.misnamed_policy:
            wanted = f"{entry.summary.behavior}.onnx"
            reason = f"It has no {wanted} to play with, only {entry.misnamed_policy}."
            admission.leave_out(entry, "no-matches", reason, f"If that is its policy, rename it to {wanted}.")
        else:
            admission.leave_out(entry, *_NO_MATCHES)
    return joined


def _row(rating: Rating, metric: Metric) -> Row:
    """Build a player's row from its rating alone."""
    row = Row(
        rating.player,
        rating.value,
        low=rating.low,
        high=rating.high,
        source="matches",
        wins=rating.wins,
        draws=rating.draws,
        losses=rating.losses,
        group=rating.group,
    )
    return replace(row, provisional=metric.is_provisional(row, median_steps=0))


def _with_logs(row: Row, entry: Entry, flags: tuple[str, ...]) -> Row:
    """Add what a player's logs and repo say to its row."""
    return replace(
        row,
        name=entry.name,
        repo=entry.repo,
        revision=entry.revision,
        steps=entry.summary.trained_steps,
        training_elo=entry.summary.elo,
        claimed=entry.claim,
        flags=flags,
    )
