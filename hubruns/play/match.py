"""`hubruns.match`, which runs a league: it finds the policies, plays the missing games, and ranks them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from hubruns.boards.copies import mark_copies
from hubruns.boards.entries import Entries
from hubruns.boards.leaderboard import Leaderboard
from hubruns.boards.lineup import check_in_time, line_up
from hubruns.boards.matches import rank_players
from hubruns.boards.players import Field, join_players, selected_field
from hubruns.boards.standings import assemble_standings
from hubruns.core.board import Rules
from hubruns.core.errors import UsageError
from hubruns.core.match import LeagueConfig, NamedMatchFile, Player
from hubruns.core.options import MatchOptions
from hubruns.core.play import PolicyFile, side_behaviors
from hubruns.core.wording import counted, iso_time
from hubruns.play.checkpoint_league import check_plot, checkpoint_players, rate_by_step
from hubruns.play.league import play_missing_games, two_team_behavior
from hubruns.play.pool import WorkerPool, open_pool
from hubruns.play.run_policies import choose_time_scale, find_run_policies
from hubruns.play.settings import checked_settings
from hubruns.results.games_file import GamesFile
from hubruns.results.local_names import record_local_names
from hubruns.results.match_rows import name_key, written_name
from hubruns.results.refusals import conditions_of
from hubruns.sources.public import takes_options
from hubruns.sources.selection import Source, select
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_options(MatchOptions)
def match(*sources: Source, **options: Unpack[MatchOptions]) -> Leaderboard:
    """Have the runs' policies play each other in a Unity build, and rate them. Needs the extra `play`.

    Args:
        sources: As for `load`, and also `.onnx` files, folders of them, and repos without logs.

    Returns:
        The board of all games in `out`, and every selected run that has no row, with the reason.
    """
    check_plot(options["plot"])
    settings, jobs = checked_settings(options), options.pop("jobs")
    with Workspace(selection := select(sources, options)) as workspace:
        with (
            GamesFile.open(options["out"], selection.notice) as file,
            open_pool(settings, jobs, options["cluster"], selection.notice) as pool,
        ):
            env = two_team_behavior(pool, options["behavior"])
            found = find_run_policies(workspace, pool, env, options["checkpoints"])
            runs = checkpoint_players(found.runs) if options["checkpoints"] else found.runs
            choose_time_scale(pool, runs, file.results().setups())
            conditions = conditions_of(env, pool.setup)
            file.check_conditions(conditions)
            policies = [run.policy for run in runs]
            if not policies:
                workspace.problems.raise_errors()
            _check_names_differ(policies)
            record_local_names(workspace, file.path)
            file.forget_missing_files({policy.name for policy in policies})
            found.refuse_unusable(file, pool.setup)
            field = _field(workspace, found.selected, env, file, policies)
            added = _play_field(workspace, options, pool, conditions, field, policies, file)
            games = file.results()
        selection.notice(f"Played {counted(added, 'game')}. {file.path} has {len(games.matches.results):,}.")
        board = _board(workspace, found.selected, env, field, games)
        return rate_by_step(board, runs, options["plot"]) if options["checkpoints"] else board


def _board(
    workspace: Workspace, collected: Entries, env: str, field: Field, games: NamedMatchFile
) -> Leaderboard:
    """Rank the field by all its games, each run beside its entry for the behavior that it plays."""
    selection, problems = workspace.selection, workspace.problems
    rules = Rules(
        events=selection.events,
        matches=games.name,
        due=None if selection.due is None else iso_time(selection.due),
    )
    behavior, names = side_behaviors(env)[0].casefold(), {player.name for player in field.players}
    entries = [
        each
        for each in collected.entries
        if each.name in names
        and (
            len(collected.runs[each.name].behaviors) == 1
            or (each.summary.behavior or "").casefold() == behavior
        )
    ]
    entries = mark_copies(workspace, replace(collected, entries=entries))
    league = rank_players(workspace, [games], env, entries, rules, field)
    unranked = [each for each in problems.unranked if name_key(each.name) not in league.players]
    return assemble_standings(
        workspace, Leaderboard, rules, entries, [league.board], unranked + league.unranked, league.matches
    )


def _field(
    workspace: Workspace, collected: Entries, env: str, file: GamesFile, policies: Sequence[PolicyFile]
) -> Field:
    """Make the players: the `policies` that were read, and the runs whose own file is of no use."""
    hashes = {policy.name: policy.sha256 for policy in policies}
    names = {each.name for each in workspace.problems.unranked if each.env == env}
    field = selected_field(workspace, collected, env, [file.results()], hashes=hashes)
    # A run that is listed for one bad checkpoint is no player beside its other files.
    read = set(hashes.values())
    players = {
        each.name: each
        for each in field.players
        if each.name in hashes or (each.name in names and each.sha256 not in read)
    }
    # A run's checkpoints play under names of their own.
    further = [Player(name, sha256) for name, sha256 in hashes.items() if name not in players]
    return field._replace(players=[*players.values(), *further])


def _play_field(
    workspace: Workspace,
    options: MatchOptions,
    pool: WorkerPool,
    conditions: LeagueConfig,
    field: Field,
    policies: Sequence[PolicyFile],
    file: GamesFile,
) -> int:
    """Play the field's missing games, and return their number.

    A run whose policy is refused plays on with its earlier one, if the store has that file.
    """
    selection, env = workspace.selection, conditions.behavior
    at_hand = {policy.sha256: policy for policy in policies}
    names = {player.name for player in field.players}
    added = 0
    while True:
        refusals = file.refusals
        files = [file.results()]
        joined, _ = join_players(workspace, files, field)
        may_keep = check_in_time(workspace, files)
        lineup = line_up(files, env, field.players, joined.__getitem__, None, may_keep, conditions)
        playing = []
        for player in (each for each in lineup.players if each.name in names):
            if policy := at_hand.get(player.sha256 or ""):
                playing.append(replace(policy, name=player.name))
            elif player.repo and player.sha256 and (path := workspace.store.policy(player.sha256)):
                playing.append(PolicyFile(player.name, f"{env}.onnx", path, player.sha256))
        count, failures = play_missing_games(
            pool, conditions, playing, file, options["games"], options["seed"], selection.progress
        )
        added += count
        workspace.problems.unranked += failures
        if file.refusals == refusals:
            break
    if len(playing) - len(failures) < 2:
        selection.notice("A game takes two policies that can be played, and there were fewer.")
    return added


def _check_names_differ(policies: Sequence[PolicyFile]) -> None:
    """Raise UsageError if two policies' names would be read back from the games file as one player."""
    first_named: dict[str, PolicyFile] = {}
    for policy in policies:
        if (other := first_named.setdefault(written_name(policy.name), policy)) is not policy:
            raise UsageError(
                f"{other.name} and {policy.name} would be one player, since a match file ignores spacing.",
                "Rename one of them.",
            )
