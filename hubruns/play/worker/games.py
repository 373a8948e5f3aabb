"""Playing games in a running build, with a different pair of policies in each training area.

A build does not report which teams share an area. But the two teams of a game end in the same step, so teams
that have always ended together form an `AreaGroup` of whole areas. A launch begins as one group, and each
ending splits off the areas that ended. One pair of policies plays in a group, chosen before its games begin,
so no game is played by more than one pair.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from hubruns.core.play import BuildBehavior, game_name
from hubruns.play.messages import BuildError, GameOutcome, GamesReport, PlayGames, PolicyFault, ScheduledGame
from hubruns.play.worker.client import Team
from hubruns.play.worker.policy import Policy, PolicyError, PolicyLoader
from hubruns.play.worker.steps import Action, Report
from hubruns.play.worker.unity import Build

_REPORT_SECONDS = 0.5
# Loading a policy costs as much as 30 calls to it, so this many stay loaded beside those that are in play.
_CACHED_POLICIES = 16


class TeamKey(NamedTuple):
    """Identifies one team in one area: its side, and the id of its agent group, or else of its only agent."""

    side: int
    is_group: bool
    id: int


@dataclass(eq=False)
class AreaGroup:
    """Training areas whose episodes have always ended together, so that they cannot be told apart.

    `policies` are the hashes for sides 0 and 1, or None until chosen. `scheduled_games` counts the scheduled
    games that were assigned to its areas.
    """

    policies: tuple[str, str] | None = None
    scheduled_games: int = 0


@dataclass(eq=False)
class AreaTeam:
    """One side of one training area, during one game.

    Attributes:
        agents: The ids of its agents whose episodes have not ended.
        last_step: The step in which it last requested a decision.
        scheduled: The game that it is playing, held by side 0 only. Without one, the result is discarded.
        last_reward: The sum of reward and group reward over the agents that ended last.
    """

    key: TeamKey
    area_group: AreaGroup
    agents: set[int] = field(default_factory=set)
    decisions: int = 0
    last_step: int = 0
    scheduled: ScheduledGame | None = None
    last_reward: float = 0.0
    interrupted: bool = False


class AreaTracker:
    """Tracks the teams of a running build's `game`, and the area group of each."""

    def __init__(self, game: str) -> None:
        self._game = game
        # The teams that are in a game, and the same teams by agent id.
        self.playing: dict[TeamKey, AreaTeam] = {}
        self.by_agent: dict[int, AreaTeam] = {}
        # The area group of each team that is between two games, and that of teams not seen yet.
        self._between_games: dict[TeamKey, AreaGroup] = {}
        self._unseen = AreaGroup()

    def end(self, agents: Sequence[Report]) -> list[GameOutcome]:
        """Process the agents that end in one step, and return the scheduled games' outcomes."""
        endings: dict[AreaTeam, list[Report]] = {}
        for agent in agents:
            # An ending that follows no decision is ignored, as it is in training.
            if area_team := self.by_agent.pop(agent.id, None):
                area_team.agents.remove(agent.id)
                endings.setdefault(area_team, []).append(agent)
        finished: dict[AreaGroup, list[AreaTeam]] = {}
        for area_team, last in endings.items():
            if not area_team.agents:
                area_team.last_reward = sum(agent.reward + agent.group_reward for agent in last)
                area_team.interrupted = any(agent.max_step_reached for agent in last)
                finished.setdefault(area_team.area_group, []).append(self.playing.pop(area_team.key))
        return [
            outcome
            for area_group, area_teams in finished.items()
            for outcome in self._split_off(area_group, area_teams)
        ]

    def begin(self, side: int, deciding: Sequence[Report], step: int) -> list[AreaTeam]:
        """Process one side's requests for decisions, and return the teams whose game begins with them."""
        begun = []
        for agent in deciding:
            area_team = self.by_agent.get(agent.id)
            if area_team is None:
                key = TeamKey(side, bool(agent.group_id), agent.group_id or agent.id)
                if key not in self.playing:
                    self.playing[key] = AreaTeam(
                        key, self._between_games.pop(key, self._unseen), last_step=-1
                    )
                    begun.append(self.playing[key])
                area_team = self.by_agent[agent.id] = self.playing[key]
                area_team.agents.add(agent.id)
            if area_team.last_step != step:
                area_team.last_step = step
                area_team.decisions += 1
        return begun

    def _split_off(self, area_group: AreaGroup, area_teams: list[AreaTeam]) -> list[GameOutcome]:
        """Move teams that ended together into a new area group, and return their scheduled games' outcomes.

        Raises BuildError if they do not pair up as opponents.
        """
        if area_group is self._unseen:
            self._unseen = AreaGroup()
        self._between_games.update(dict.fromkeys((area_team.key for area_team in area_teams), AreaGroup()))
        # If several games end at once, those that side 0 has won are the ones that side 1 has lost.
        ours = sorted(
            (s for s in area_teams if s.key.side == 0), key=lambda s: (s.interrupted, -s.last_reward)
        )
        theirs = sorted(
            (s for s in area_teams if s.key.side == 1), key=lambda s: (s.interrupted, s.last_reward)
        )
        if not ours or not theirs or (all(s.key.is_group for s in area_teams) and len(ours) != len(theirs)):
            raise BuildError(
                f"One team of {self._game} ended an episode while its opponent played on.",
                "A match needs a build that ends both teams' episodes in the same step.",
            )
        return [
            _outcome(area_team.scheduled, area_team, theirs[min(place, len(theirs) - 1)])
            for place, area_team in enumerate(ours)
            if area_team.scheduled
        ]


def _outcome(scheduled: ScheduledGame, ours: AreaTeam, theirs: AreaTeam) -> GameOutcome:
    """Decide a game by the signs of the last step's rewards, as self-play does. An interruption is a draw."""
    if ours.interrupted or theirs.interrupted:
        return GameOutcome(scheduled.number, 0.5, timed_out=True, decisions=ours.decisions)
    lead = _sign(_sign(ours.last_reward) - _sign(theirs.last_reward))
    return GameOutcome(scheduled.number, (1 + lead) / 2, timed_out=False, decisions=ours.decisions)


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)


class GameRunner:
    """Plays the games of one launch. Between calls to `play`, the build waits for a step's actions."""

    def __init__(self, build: Build, behaviors: tuple[BuildBehavior, ...], loader: PolicyLoader) -> None:
        self._build = build
        self._behaviors = behaviors
        teams = [(behavior.name, number) for behavior in behaviors for number in behavior.teams]
        self._sides = {team: side for side, team in enumerate(teams)}
        self._loader = loader
        self._limit = loader.limits.episode_decisions
        self._areas = AreaTracker(game_name([behavior.name for behavior in behaviors]))
        # Each loaded player's policy for each behavior. The most recently chosen players come last.
        self._policies: dict[str, list[Policy]] = {}
        # The games that began with the launch, by number.
        self._first_games: dict[int, ScheduledGame] = {}
        self._waiting: list[ScheduledGame] = []
        self._last_pair: tuple[str, str] | None = None
        self._outcomes: list[GameOutcome] = []
        self._faults: list[PolicyFault] = []
        self._is_stuck = False
        self._step = self._last_start = 0
        # The teams whose game begins in the present step.
        self._beginning: list[AreaTeam] = []
        self._observe()

    def play(self, request: PlayGames) -> GamesReport:
        """Queue the request's games, and play until an area is free or about half a second has passed."""
        self._accept(request)
        deadline = time.monotonic() + _REPORT_SECONDS
        is_due = False
        while not is_due and self._has_games():
            self._start_games()
            self._build.step(self._actions())
            self._step += 1
            self._observe()
            is_due = bool(self._free_areas()) or time.monotonic() > deadline
        self._unload_unused_policies()
        report = GamesReport(
            outcomes=tuple(self._outcomes),
            faults=tuple(self._faults),
            free_areas=self._free_areas(),
            loaded=frozenset(self._policies),
            stuck=self._is_stuck and not self._has_games(),
        )
        self._outcomes, self._faults = [], []
        return report

    def _accept(self, request: PlayGames) -> None:
        """Queue a request's games, load its policies, and drop the policies that have failed."""
        self._waiting += request.scheduled_games
        for sha256, files in request.policies.items():
            try:
                self._policies[sha256] = list(map(self._loader.load, files, self._behaviors))
            except PolicyError as error:
                self._faults.append(error.fault)
        self._drop(request.failed | {fault.sha256 for fault in self._faults})

    def _has_games(self) -> bool:
        """Return whether a scheduled game is under way or can still start."""
        can_start = bool(self._waiting) and not self._is_stuck
        return can_start or any(area_team.scheduled for area_team in self._areas.playing.values())

    def _free_areas(self) -> tuple[int, ...]:
        """Return the sizes of the area groups that begin in this step and that no waiting game will take."""
        if self._is_stuck or not self._beginning:
            return ()
        free = [
            area_team
            for area_team in self._beginning
            if area_team.key.side == 0 and area_team.area_group.policies is None
        ]
        sizes = {area_team.area_group: 1 for area_team in free} | Counter(
            s.area_group for s in free if s.key.is_group
        )
        taken = len({scheduled.policies for scheduled in self._waiting})
        return tuple(sorted(sizes.values(), reverse=True)[taken:])

    def _teams(self) -> list[tuple[int, Team]]:
        """List the build's teams that take part in the game, each after its side."""
        sides = ((self._sides.get((team.behavior, team.number)), team) for team in self._build.teams.values())
        return [(side, team) for side, team in sides if side is not None]

    def _observe(self) -> None:
        """Read the build's current step: first the episodes that ended, and then the decision requests."""
        self._end_games([agent for _, team in self._teams() for agent in team.ended])
        self._beginning = []
        for side, team in self._teams():
            self._beginning += self._areas.begin(side, team.deciding, self._step)
        self._check_limit()

    def _end_games(self, agents: list[Report]) -> None:
        """Reset the recurrent state of the agents that have ended, and collect the outcomes."""
        for policy in chain.from_iterable(self._policies.values()):
            policy.forget(agents)
        for outcome in self._areas.end(agents):
            first = self._first_games.pop(outcome.number, None)
            # A scene that sets its agents up after their first decision ends their episodes, but no game.
            if first and (outcome.decisions, outcome.result, outcome.timed_out) == (1, 0.5, False):
                self._waiting.append(first)
            else:
                self._outcomes.append(outcome)

    def _check_limit(self) -> None:
        """Score a game over the decision limit as a draw, and mark the build for relaunching."""
        for area_team in self._areas.playing.values():
            if area_team.decisions > self._limit or self._step - area_team.last_step > self._limit:
                self._is_stuck = True
                if area_team.scheduled:
                    self._outcomes.append(GameOutcome(area_team.scheduled.number, 0.5, True, self._limit))
                    area_team.scheduled = None
        if not self._areas.playing and self._step - self._last_start > self._limit:
            self._is_stuck = True

    def _start_games(self) -> None:
        """Choose the policies of each area group that begins, and assign it matching games."""
        sizes = Counter(area_team.area_group for area_team in self._beginning if area_team.key.side == 0)
        for area_team in sorted(self._beginning, key=lambda area_team: area_team.key):
            area_group = area_team.area_group
            if area_group.policies is None:
                area_group.policies = self._choose_pair(sizes[area_group])
            # Agents without groups may be teammates, so an area group of them is known to hold only one game.
            may_count = area_team.key.side == 0 and (area_team.key.is_group or not area_group.scheduled_games)
            if may_count and not self._is_stuck:
                self._assign_game(area_team, area_group)
            self._last_start = self._step
        self._beginning = []

    def _choose_pair(self, games: int) -> tuple[str, str]:
        """Choose the pair of policies whose waiting games best fill a group of `games` areas.

        If no game is waiting, the last pair plays again and its results are discarded.
        """
        waiting = Counter(scheduled.policies for scheduled in self._waiting)
        if waiting:
            self._last_pair = max(waiting, key=lambda pair: min(games, waiting[pair]))
        assert self._last_pair
        for sha256 in self._last_pair:
            if sha256 in self._policies:
                self._policies[sha256] = self._policies.pop(sha256)
        return self._last_pair

    def _assign_game(self, area_team: AreaTeam, area_group: AreaGroup) -> None:
        """Give a team the first waiting game between its area group's policies, if there is one."""
        for scheduled in self._waiting:
            if scheduled.policies == area_group.policies:
                self._waiting.remove(scheduled)
                area_team.scheduled = scheduled
                area_group.scheduled_games += 1
                if not self._step:
                    self._first_games[scheduled.number] = scheduled
                return

    def _actions(self) -> dict[int, Action]:
        """Compute the step's actions, with one call to each policy. The agents of a failed one get none."""
        agents: dict[Policy, list[Report]] = {}
        for side, team in self._teams():
            for agent in team.deciding:
                pair = self._areas.by_agent[agent.id].area_group.policies
                assert pair
                if policies := self._policies.get(pair[side]):
                    agents.setdefault(policies[side if len(policies) > 1 else 0], []).append(agent)
        actions: dict[int, Action] = {}
        for policy, own in agents.items():
            try:
                actions |= policy.decide(own)
            except PolicyError as error:
                self._faults.append(error.fault)
                self._drop(frozenset([policy.sha256]))
        return actions

    def _drop(self, failed: frozenset[str]) -> None:
        """Unload the policies with these hashes, and abandon their games."""
        for sha256 in failed & self._policies.keys():
            del self._policies[sha256]
        self._waiting = [scheduled for scheduled in self._waiting if failed.isdisjoint(scheduled.policies)]
        for area_team in self._areas.playing.values():
            if area_team.scheduled and not failed.isdisjoint(area_team.scheduled.policies):
                area_team.scheduled = None

    def _unload_unused_policies(self) -> None:
        """Unload the policies that no game needs, except the `_CACHED_POLICIES` that were chosen last."""
        pairs = [area_team.area_group.policies for area_team in self._areas.playing.values()]
        pairs += [self._last_pair, *(scheduled.policies for scheduled in self._waiting)]
        needed = {sha256 for pair in pairs if pair for sha256 in pair}
        for sha256 in [sha256 for sha256 in self._policies if sha256 not in needed][:-_CACHED_POLICIES]:
            del self._policies[sha256]
