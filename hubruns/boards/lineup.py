"""Deciding which policy stands for which name on a league's board."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from hubruns.core.board import Unranked
from hubruns.core.match import LeagueConfig, NamedMatchFile, Player, Refusal
from hubruns.core.redaction import publishable
from hubruns.results.ratings.merge import league_conditions, policy_label
from hubruns.sources.deadlines import choose
from hubruns.sources.submissions import policy_sha256_of
from hubruns.sources.workspace import Workspace


@dataclass
class Lineup:
    """The `players` of a league, of which no two have one policy or one name.

    Attributes:
        conditions: The behavior, build and settings whose games and refusals count.
        unranked: The refused policies and the copies, by the names of their runs.
        benched: The name of each run that has no row because of those.
    """

    conditions: LeagueConfig | None
    players: list[Player] = field(default_factory=list)
    unranked: dict[str, Unranked] = field(default_factory=dict)
    benched: set[str] = field(default_factory=set)


@dataclass
class _Past:
    """What was played and refused under one name. `policies` has the time of each one's last game."""

    policies: dict[str, tuple[float, int]] = field(default_factory=dict)
    refusal: Refusal | None = None

    def latest_first(self) -> list[str]:
        """List the policies that have played, the latest first."""
        return sorted(self.policies, key=self.policies.__getitem__, reverse=True)

    @property
    def last_game(self) -> tuple[float, int]:
        """The time and the position of its last game."""
        return max(self.policies.values(), default=(0, 0))


def line_up(
    files: Sequence[NamedMatchFile],
    env: str,
    selected: Sequence[Player],
    rename: Callable[[str], str],
    before: float | None = None,
    may_keep: Callable[[Player, str], bool] = lambda *_: True,
    conditions: LeagueConfig | None = None,
) -> Lineup:
    """Give each policy to the first of `selected` that has it, or else to the name that last played it.

    A run whose policy is not known has the last one that was tried under its name. One whose policy was
    refused keeps the last that played.

    Args:
        rename: Gives the present name for a name in the files.
        before: What was played or refused from then on is ignored.
        may_keep: Says whether a run may have the policy with this hash, which played under its name.
        conditions: By default those that `league_conditions` chooses.
    """
    lineup = Lineup(conditions or league_conditions(files, {each.sha256 or "" for each in selected}))
    refusals = [
        each
        for each in sorted((each for file in files for each in file.refusals), key=lambda each: each.time)
        if (lineup.conditions is None or each.holds_under(lineup.conditions))
        and (before is None or each.time < before)
    ]
    refused = {each.sha256: each for each in refusals if each.sha256}
    pasts = _pasts(files, refusals, rename, before)
    names = {player.name for player in selected}
    others = sorted(pasts.keys() - names, key=lambda name: (pasts[name].last_game, name), reverse=True)
    holders: dict[str, Player] = {}
    for player in (
        *sorted(selected, key=lambda player: player.sha256 is None),
        *(Player(name, None) for name in others if pasts[name].policies),
    ):
        name, past = player.name, pasts[player.name]
        sha256, refusal = player.sha256, None
        if sha256 is None and past.refusal and past.refusal.time >= past.last_game[0]:
            refusal = past.refusal
        elif sha256 := sha256 or next((each for each in past.latest_first() if may_keep(player, each)), None):
            refusal = refused.get(sha256)
        if refusal:
            # The refusals of release 0.2.0 name no build, and meant that the run was out.
            earlier = past.latest_first() if refusal.build else ()
            usable = (each for each in earlier if each not in refused and each not in holders)
            sha256 = next((each for each in usable if may_keep(player, each)), None)
            lineup.unranked[name] = _refused(name, env, refusal, keeps_earlier=sha256 is not None)
            player = player._replace(revision=None)
        if refusal and sha256 is None:
            lineup.benched.add(name)
        elif sha256 in holders:
            lineup.benched.add(name)
            if name in names:
                lineup.unranked[name] = _copy(name, env, holders[sha256].name)
        else:
            lineup.players.append(player._replace(sha256=sha256))
            if sha256:
                holders[sha256] = player
    return lineup


def check_in_time(workspace: Workspace, files: Sequence[NamedMatchFile]) -> Callable[[Player, str], bool]:
    """Make the `may_keep` that admits a repo's policy only if it had played, or was submitted, in time."""
    if (due := workspace.selection.due) is None:
        return lambda *_: True
    played = {
        policy
        for _, file, _ in files
        for game, date in zip(file.details or (), file.dates or (), strict=False)
        if game and date <= due
        for policy in (game.first_policy, game.second_policy)
    }

    def is_in_time(player: Player, sha256: str) -> bool:
        if sha256 in played or player.name.casefold() in workspace.visibility.local:
            return True
        submissions = choose(workspace.ledger.history(player.repo), due).in_time if player.repo else ()
        runs = (run for each in submissions for run in workspace.ledger.runs(each) or ())
        return any(policy_sha256_of(workspace, run) == sha256 for run in runs)

    return is_in_time


def _pasts(
    files: Sequence[NamedMatchFile],
    refusals: Iterable[Refusal],
    rename: Callable[[str], str],
    before: float | None,
) -> defaultdict[str, _Past]:
    """Gather the games that have hashes, and the refusals, by each run's present name."""
    pasts: defaultdict[str, _Past] = defaultdict(_Past)
    position = 0
    for file in (each.matches for each in files if each.matches.details):
        own, dates = [pasts[rename(name)].policies for name in file.players], file.dates
        for index in file.in_order():
            when = dates[index] if dates else 0.0, (position := position + 1)
            if file.details and (game := file.details[index]) and (before is None or when[0] < before):
                first, second = own[file.first[index]], own[file.second[index]]
                first[game.first_policy] = max(when, first.get(game.first_policy, when))
                second[game.second_policy] = max(when, second.get(game.second_policy, when))
    for refusal in refusals:
        pasts[rename(refusal.name)].refusal = refusal
    return pasts


def _refused(name: str, env: str, refusal: Refusal, keeps_earlier: bool) -> Unranked:
    """Build the unranked entry of a refused policy. If its run keeps a row, it gets a name of its own."""
    reason = publishable(refusal.reason)
    if keeps_earlier:
        name = policy_label(name, refusal.sha256 or "missing")
        reason += " The last policy that could be played keeps the row."
    return Unranked(publishable(name), env, refusal.code, reason, publishable(refusal.fix))


def _copy(name: str, env: str, first: str) -> Unranked:
    """Build the unranked entry of a run whose policy file plays under the name `first`."""
    reason = f"It has the same policy file as {first}, under which that policy plays."
    return Unranked(name, env, "same-policy", reason, "Enter a policy of its own.")
