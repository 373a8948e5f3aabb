"""Playing the games that a league's policies lack, on a pool of workers. A player is a policy's hash."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, count

from hubruns.core import limits
from hubruns.core.board import Unranked
from hubruns.core.errors import HubrunsError, Message, UsageError
from hubruns.core.match import LeagueConfig, MatchFile, NamedMatchFile
from hubruns.core.options import Progress
from hubruns.core.play import Game, GameResult, PolicyFile, game_name, side_behaviors
from hubruns.parse.onnx_external import PolicyBytes
from hubruns.play.messages import (
    BuildFailure,
    GamesReport,
    PlayGames,
    PolicyFault,
    Reply,
    ScheduledGame,
    Worker,
)
from hubruns.play.pairing import Pairing, Played
from hubruns.play.pool import BUILD_TRIES, RELAUNCHING, WorkerPool, read_for_worker
from hubruns.play.settings import derived_seed, fresh_seeds
from hubruns.results.games_file import GamesFile
from hubruns.results.refusals import refused_hashes

# A `Game` is one that was cancelled, because one of its policies has failed.
GameEvent = GameResult | Game | PolicyFault


def lacks_games(
    results: NamedMatchFile, conditions: LeagueConfig, policies: Iterable[str], games: int
) -> bool:
    """Tell whether `play_missing_games` would play anything for these hashes. It needs no build."""
    playable = set(policies) - refused_hashes(results.refusals, conditions).keys()
    return bool(Pairing(sorted(playable), games, _history(results.matches, conditions), 0).next_games(1))


def play_missing_games(
    pool: WorkerPool,
    conditions: LeagueConfig,
    policies: Sequence[PolicyFile],
    file: GamesFile,
    games: int,
    seed: int,
    progress: Callable[[Progress], None],
) -> tuple[int, list[Unranked]]:
    """Play until each policy has `games` games under `conditions` in `file`, or is refused there.

    Copies of one file play as one, under the name of the first. Returns the number of games that were added,
    and the policies that failed now.
    """
    refused = refused_hashes(file.refusals, conditions)
    players = {policy.sha256: policy for policy in reversed(policies) if policy.sha256 not in refused}
    history = _history(file.games(), conditions)
    pairing = Pairing(sorted(players), games, history, derived_seed(seed, "pairing", len(history)))
    seeds = fresh_seeds(seed, file.used_seeds())
    added, failures = 0, []
    progress(Progress("games", 0, pairing.games_left()))
    for event in GameScheduler(pool, conditions.behavior, players, pairing.next_games, seeds).run():
        if isinstance(event, PolicyFault):
            failures.append(event.about(players[event.sha256], conditions.behavior))
            file.refuse(failures[-1], event.sha256, conditions)
            pairing.withdraw(event.sha256)
        elif isinstance(event, GameResult):
            file.add(event, (players[event.game.first].name, players[event.game.second].name), conditions)
            pairing.record(Played(event.game, event.result))
            added += 1
        else:
            pairing.cancel(event)
        progress(Progress("games", added, added + pairing.games_left()))
    return added, failures


def _history(file: MatchFile, conditions: LeagueConfig) -> list[Played]:
    """List the games between two policies under these conditions, each once."""
    games = {
        game.id: Played(Game(game.first_policy, game.second_policy, game.first_side), result)
        for game, result in zip(file.details or (), file.results, strict=True)
        if game and game.conditions == conditions and game.first_policy != game.second_policy
    }
    return list(games.values())


def two_team_behavior(pool: WorkerPool, wanted: str | None = None) -> str:
    """Name the game to play: the build's only one, or that of the behavior `wanted`.

    A game is a behavior with two teams, or two behaviors that oppose each other, as in "Goalie vs Striker".
    """
    named = {pool.behavior(name).name for name in side_behaviors(wanted)} if wanted else set()
    behaviors = sorted(pool.behaviors().values(), key=lambda behavior: behavior.teams)
    games = [[behavior.name] for behavior in behaviors if len(behavior.teams) == 2]
    if not any(named.issubset(game) for game in games):
        games = [[one.name, other.name] for one, other in combinations(behaviors, 2) if one.opposes(other)]
    names = [game_name(game) for game in games if named.issubset(game)]
    if len(names) > 1:
        raise UsageError(
            f"The build has games of {' and '.join(names)}.", Message("Choose one with --behavior.")
        )
    if not names:
        teams = ", ".join(f"{b.name} has {len(b.teams)}" for b in behaviors if not named or b.name in named)
        raise HubrunsError(
            f"A match needs a behavior with two teams, but {teams}.",
            "Use `hubruns evaluate` to score policies that play alone.",
        )
    return names[0]


@dataclass
class _Launch:
    """A running build.

    Attributes:
        games: The unfinished games that it was sent, by `ScheduledGame.number`.
        free_areas: As in its last `GamesReport`, and so is `loaded`.
    """

    seed: int
    games: dict[int, Game] = field(default_factory=dict)
    free_areas: tuple[int, ...] = ()
    loaded: frozenset[str] = frozenset()


class GameScheduler:
    """Plays the games that `next_games` gives, until it gives none and none is under way.

    `next_games` is called with the number of games that could start now, and may return more or fewer.
    `players` are the policies by hash. Each launch of a build takes one of `seeds`. A game is either waiting
    here or with one launch, and one that is lost with a build or a worker is played again.
    """

    def __init__(
        self,
        pool: WorkerPool,
        game: str,
        players: Mapping[str, PolicyFile],
        next_games: Callable[[int], Sequence[Game]],
        seeds: Iterator[int],
    ) -> None:
        self._pool = pool
        self._behaviors = tuple(map(pool.behavior, side_behaviors(game)))
        self._players = players
        self._next_games = next_games
        self._seeds = seeds
        self._waiting: list[Game] = []
        self._launches: dict[Worker, _Launch] = {}
        self._game_numbers = count()
        self._faults: dict[str, PolicyFault] = {}
        self._reported: set[str] = set()
        self._failed_launches = 0

    def run(self) -> Iterator[GameEvent]:
        """Yield each game's `GameResult`, or else the `PolicyFault` that cancels it, and then the game."""
        while True:
            for worker in self._pool.idle_workers():
                yield from self._send_games(worker)
            if not self._pool.is_busy:
                return
            yield from self._handle_reply(*self._pool.receive())

    def _send_games(self, worker: Worker) -> Iterator[GameEvent]:
        """Launch a worker's build, or send it games for its free areas and have it continue.

        Yields the events of games that are cancelled because one of their policies has failed.
        """
        launch = self._launches.get(worker)
        if launch is None:
            # A build is launched without games, since only then is it known how many areas it has.
            self._fill_queue(1)
            if self._waiting:
                launch = self._launches[worker] = _Launch(next(self._seeds))
                self._pool.send(worker, PlayGames(launch.seed, self._behaviors, self._pool.settings))
            return
        scheduled_games: list[ScheduledGame] = []
        contents: dict[str, tuple[PolicyBytes, ...]] = {}
        sizes = list(launch.free_areas if launch.free_areas or launch.games else [1])
        while sizes and (games := self._take_games(sizes[-1])):
            for sha256 in (games[0].first, games[0].second):
                if any(sha256 in known for known in (launch.loaded, contents, self._faults)):
                    continue
                if isinstance(read := read_for_worker(self._players[sha256]), PolicyFault):
                    self._faults[sha256] = read
                else:
                    contents[sha256] = read
            if self._has_failed_policy(games[0]):
                for game in games:
                    yield from self._cancel(game)
                continue
            sizes.pop()
            for game in games:
                scheduled_games.append(ScheduledGame(next(self._game_numbers), game.by_side))
                launch.games[scheduled_games[-1].number] = game
        if launch.games:
            settings, failed = self._pool.settings, frozenset(self._faults)
            request = PlayGames(None, self._behaviors, settings, tuple(scheduled_games), contents, failed)
            self._pool.send(worker, request)

    def _fill_queue(self, size: int) -> None:
        """Ask the caller for more games if fewer than `size` are waiting."""
        if len(self._waiting) < size:
            self._waiting += self._next_games(size - len(self._waiting))

    def _take_games(self, size: int) -> list[Game]:
        """Take up to `size` waiting games with the same policies on the same sides, and their return games.

        Those wait for the next free areas of the same build, where one call to a policy can serve both games.
        """
        self._fill_queue(size)
        pairs = Counter(game.by_side for game in self._waiting)
        if not pairs:
            return []
        pair = max(pairs, key=lambda pair: min(size, pairs[pair]))
        places = [place for place, game in enumerate(self._waiting) if game.by_side == pair][:size]
        returns = [place for place, game in enumerate(self._waiting) if game.by_side == pair[::-1]][:size]
        return [self._waiting.pop(place) for place in sorted(places + returns, reverse=True)][::-1]

    def _handle_reply(self, worker: Worker, reply: Reply) -> Iterator[GameEvent]:
        """Yield the events in a worker's reply. If its build has ended, requeue its unfinished games."""
        launch = self._launches[worker]
        if isinstance(reply, GamesReport):
            launch.free_areas, launch.loaded = reply.free_areas, reply.loaded
            yield from self._results(launch, reply)
            self._faults.update((fault.sha256, fault) for fault in reply.faults)
        elif isinstance(reply, PolicyFault):
            self._faults[reply.sha256] = reply
        for each in self._launches.values():
            for number, game in list(each.games.items()):
                if self._has_failed_policy(game):
                    yield from self._cancel(each.games.pop(number))
        if isinstance(reply, GamesReport) and not reply.stuck:
            return
        del self._launches[worker]
        self._waiting.extend(launch.games.values())
        if isinstance(reply, GamesReport):
            limit = limits.EPISODE_DECISIONS
            cause = f"A game did not end within the limit of {limit:,} decisions, and is a draw."
            self._count_failed_launch(cause, "Use a build whose games have a time limit.")
        elif isinstance(reply, BuildFailure):
            self._count_failed_launch(reply.cause, reply.fix)

    def _results(self, launch: _Launch, report: GamesReport) -> Iterator[GameResult]:
        """Yield a report's results from the first policy's point of view, and remove their games."""
        for outcome in report.outcomes:
            if outcome.decisions < limits.EPISODE_DECISIONS:
                self._failed_launches = 0
            # The game is gone if one of its policies has failed in another build meanwhile.
            if game := launch.games.pop(outcome.number, None):
                result = 1 - outcome.result if game.first_side else outcome.result
                yield GameResult(game, result, outcome.timed_out, outcome.decisions, launch.seed)

    def _count_failed_launch(self, cause: str, fix: str) -> None:
        """Announce a relaunch, or raise HubrunsError after too many failures with no game ending between."""
        self._failed_launches += 1
        # Builds that run side by side may all be killed at once, which does not show a broken build.
        if self._failed_launches >= BUILD_TRIES + len(self._launches):
            raise HubrunsError(f"{cause} That has happened {self._failed_launches} times in a row.", fix)
        self._pool.notice(f"{cause} {RELAUNCHING}")

    def _has_failed_policy(self, game: Game) -> bool:
        return game.first in self._faults or game.second in self._faults

    def _cancel(self, game: Game) -> Iterator[GameEvent]:
        """Yield any failure of a game's policies that is not yet reported, then its cancellation."""
        for policy in (game.first, game.second):
            if policy in self._faults and policy not in self._reported:
                self._reported.add(policy)
                yield self._faults[policy]
        yield game
