"""Playing one policy's episodes in a build, and summing their rewards as the trainer does."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from hubruns.core.evaluation import AgentReturn
from hubruns.play.messages import EpisodesReport, StartEpisodes
from hubruns.play.worker.client import Team
from hubruns.play.worker.policy import Policy, PolicyError, PolicyLoader
from hubruns.play.worker.steps import Action, Report
from hubruns.play.worker.unity import Build

_REPORT_SECONDS = 0.5


class EpisodeRunner:
    """Plays a batch of episodes.

    The policy controls every team of its behavior, and its run's other policies control their own.
    """

    def __init__(self, build: Build, request: StartEpisodes, policy: Policy, loader: PolicyLoader) -> None:
        self._build = build
        self._request = request
        self._loader = loader
        self._limit = loader.limits.episode_decisions
        self._policies = {request.behavior.name: policy}
        self._returns = {team: TeamReturns(team, request.count) for team in request.behavior.teams}
        self._step = 0

    def play(self) -> EpisodesReport:
        """Step the build for half a second or until the episodes have ended, and report progress."""
        deadline = time.monotonic() + _REPORT_SECONDS
        while True:
            teams = [team for _, team in sorted(self._build.teams.items())]
            actions = {agent: action for team in teams for agent, action in self._decide(team).items()}
            self._count(teams)
            ended = min(team.ended for team in self._returns.values())
            # Only its agent's next decision shows whether the last ending was a true one.
            if ended == self._request.count and any(team.deciding for team in teams):
                returns = [each for team in self._returns.values() for each in team.returns]
                return EpisodesReport(
                    ended, tuple(sorted(returns, key=lambda each: (each.episode, each.team)))
                )
            self._check_limit()
            self._build.step(actions)
            self._step += 1
            if time.monotonic() > deadline:
                return EpisodesReport(ended, None)

    def _decide(self, team: Team) -> dict[int, Action]:
        """Compute a team's actions in this step, if there is a policy for it."""
        if not (content := self._request.policies.get(team.behavior)):
            return {}
        if team.behavior not in self._policies:
            behavior = next(each for each in self._build.behaviors() if each.name == team.behavior)
            self._policies[team.behavior] = self._loader.load(content, behavior)
        self._policies[team.behavior].forget(team.ended)
        return self._policies[team.behavior].decide(team.deciding)

    def _count(self, teams: list[Team]) -> None:
        """Add this step's rewards to the returns, and tell those which agents decide as other behaviors."""
        name = self._request.behavior.name
        elsewhere = [agent for team in teams if team.behavior != name for agent in team.deciding]
        for team in teams:
            if team.behavior == name and (returns := self._returns.get(team.number)):
                returns.add(team.deciding, team.ended, self._step)
                returns.seen_elsewhere(elsewhere)

    def _check_limit(self) -> None:
        """Raise PolicyError if an episode has run, or stalled, for longer than the decision limit."""
        if any(team.longest_wait(self._step) > self._limit for team in self._returns.values()):
            raise PolicyError(
                self._policies[self._request.behavior.name].sha256,
                "endless-episodes",
                f"played an episode that did not end within the limit of {self._limit:,} decisions.",
                "Use a build whose agents have a Max Step, so that every episode ends.",
            )


@dataclass
class _AgentEpisode:
    """One agent's running sums."""

    episode: int
    group: int
    last_step: int
    decisions: int = 1
    reward: float = 0.0
    group_reward: float = 0.0


@dataclass
class TeamReturns:
    """The returns in the first `wanted` episodes of a team to start.

    Counting the first episodes to end would favour short ones. The agents of a group share an episode.

    A scene that gives an agent another model or behavior ends its episode, typically after the first
    decision. So an episode of one decision is none if the agent goes on as another behavior. Nor
    is it one if it began with the launch, unless the scene later shows that its episodes can be so short.
    """

    team: int
    wanted: int
    _returns: list[AgentReturn] = field(default_factory=list)
    _started: int = 0
    _active: dict[int, _AgentEpisode] = field(default_factory=dict)
    # The episode that a group's agents join as they start, until one of them has ended.
    _joinable: dict[int, int] = field(default_factory=dict)
    _last_step: int = 0
    # By agent, the episodes of one decision whose agents have not been seen since.
    _short: dict[int, int] = field(default_factory=dict)
    _short_at_launch: set[int] = field(default_factory=set)
    _can_be_short: bool = False
    _switched: set[int] = field(default_factory=set)

    @property
    def returns(self) -> list[AgentReturn]:
        """The returns in the counted episodes, which are numbered from 1 as they started."""
        numbers = self._counted()
        return [
            replace(each, episode=numbers[each.episode]) for each in self._returns if each.episode in numbers
        ]

    @property
    def ended(self) -> int:
        """The number of counted episodes that are over."""
        return len(self._counted().keys() - {active.episode for active in self._active.values()})

    def longest_wait(self, step: int) -> int:
        """Return the most decisions made in a running counted episode, or the most steps without one."""
        numbers = self._counted()
        if counted := [active for active in self._active.values() if active.episode in numbers]:
            return max(max(active.decisions, step - active.last_step) for active in counted)
        if len(numbers) == self.wanted:
            return 0
        # No episode starts if the team's agents are gone.
        return step - self._last_step

    def seen_elsewhere(self, agents: Iterable[Report]) -> None:
        """Note agents that request a decision as another behavior."""
        self._switched.update(self._short.pop(agent.id) for agent in agents if agent.id in self._short)

    def _counted(self) -> dict[int, int]:
        """Map the episodes that count so far to their numbers."""
        false = self._switched if self._can_be_short else self._switched | self._short_at_launch
        real = (episode for episode in range(1, self._started + 1) if episode not in false)
        return dict(zip(real, range(1, self.wanted + 1), strict=False))

    def add(self, deciding: Sequence[Report], ended: Sequence[Report], step: int) -> None:
        """Process one step's reports.

        The endings come first, since an agent may end and start again in one step.
        """
        if ended:
            self._end(ended)
        for agent in sorted(deciding, key=lambda agent: (agent.group_id, agent.id)):
            self._last_step = step
            if active := self._active.get(agent.id):
                active.reward += agent.reward
                active.group_reward += agent.group_reward
                active.decisions += 1
                active.last_step = step
            else:
                # What is pending at an episode's first decision belongs to no episode.
                self._active[agent.id] = _AgentEpisode(
                    self._episode_for(agent.group_id), agent.group_id, step
                )
                if (short := self._short.pop(agent.id, None)) and short not in self._short_at_launch:
                    self._can_be_short = True

    def _episode_for(self, group: int) -> int:
        """Return a starting agent's episode: its group's, or a new one."""
        if group in self._joinable:
            return self._joinable[group]
        episode = self._started = self._started + 1
        if group:
            self._joinable[group] = episode
        return episode

    def _end(self, agents: Sequence[Report]) -> None:
        """Add the last rewards of the agents that have ended, and record their returns."""
        ended = []
        for agent in agents:
            # The trainer ignores an ending that follows no decision.
            if active := self._active.pop(agent.id, None):
                active.reward += agent.reward
                active.group_reward += agent.group_reward
                self._joinable.pop(active.group, None)
                ended.append((agent.id, active, agent.max_step_reached))
        agents_left = Counter(active.group for active in self._active.values())
        for agent_id, active, interrupted in ended:
            stayed_to_end = active.group and not agents_left[active.group]
            if active.decisions == 1 and not interrupted and (stayed_to_end or not active.group):
                self._short[agent_id] = active.episode
                if not active.last_step:
                    self._short_at_launch.add(active.episode)
            self._returns.append(
                AgentReturn(
                    episode=active.episode,
                    team=self.team,
                    reward=active.reward,
                    group_reward=active.group_reward if stayed_to_end else None,
                    decisions=active.decisions,
                    interrupted=interrupted,
                )
            )
