"""Scoring policies from their episodes, which are looked up by hash and never pooled across setups.

docs/playing.md gives the method.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from hubruns.analyze.metric import MIN_EPISODES
from hubruns.analyze.student_t import critical_value
from hubruns.core.board import Unranked
from hubruns.core.evaluation import Batch, Evaluation
from hubruns.core.match import Refusal
from hubruns.core.play import Setup
from hubruns.core.run import Signal
from hubruns.core.wording import counted
from hubruns.results.refusals import conditions_of

# The reasons for having no score that playing may yet remove. Any other is a refusal to play.
NOT_PLAYED_YET = ("not-evaluated", "policy-replaced", "other-setup")
_EVALUATE = "Run `hubruns evaluate --out` on it, which plays it or says why it cannot."


@dataclass(frozen=True)
class EvalConfig:
    """A behavior, a build and its settings. Only episodes of one config are pooled or compared."""

    behavior: str
    setup: Setup

    def __str__(self) -> str:
        return f"{self.behavior} in {self.setup}"


@dataclass(frozen=True)
class CurrentPolicy:
    """The hash of the policy that a run has now for one of its behaviors."""

    name: str
    behavior: str
    sha256: str


class EpisodeIndex:
    """Batches of episodes and refusals, indexed by policy hash and config.

    An episode is known by those, its launch's seed and its number, and counts once however often it is added.
    Add batches in the order in which they were written. `notice` shows the user a message.
    """

    def __init__(self, notice: Callable[[str], None]) -> None:
        self._notice = notice
        self._by_hash: dict[str, dict[EvalConfig, dict[tuple[bool, int], Batch]]] = {}
        self._with_group_reward: set[EvalConfig] = set()
        self._recency: dict[EvalConfig, int] = {}
        self._latest: dict[tuple[str, str], Batch] = {}
        self._last_names: dict[tuple[str, str], str] = {}
        self._refusals: dict[str, list[Refusal]] = {}
        self._added = 0

    def add(self, batches: Iterable[Batch], refusals: Iterable[Refusal] = ()) -> None:
        """Index batches, and those refusals that name a policy."""
        for batch in batches:
            self._add_batch(batch)
        for refusal in refusals:
            if refusal.sha256:
                self._refusals.setdefault(refusal.sha256, []).append(refusal)

    def _add_batch(self, batch: Batch) -> None:
        """Index a batch, merging it with any other record of the same launch."""
        config = EvalConfig(batch.behavior, batch.setup)
        known = self._by_hash.setdefault(batch.sha256, {}).setdefault(config, {})
        key = batch.purpose == "selection", batch.seed
        known[key] = _merged(known[key], batch) if key in known else batch
        if any(each.group_reward for each in batch.returns):
            self._with_group_reward.add(config)
        self._added += 1
        self._recency[config] = self._added
        if batch.purpose == "policy":
            self._latest[batch.name, batch.behavior.casefold()] = batch
            self._last_names[batch.sha256, batch.behavior] = batch.name

    def refusal(self, sha256: str, behavior: str, setup: Setup | None = None) -> Refusal | None:
        """Return the refusal to play a policy as `behavior` in `setup`, or without one in any setup."""
        for each in reversed(self._refusals.get(sha256, ())):
            if each.behavior.casefold() == behavior.casefold() and (
                setup is None or each.holds_under(conditions_of(each.behavior, setup))
            ):
                return each
        return None

    def played_setups(self) -> list[Setup]:
        """List the setups of all episodes, in the order in which they were first played."""
        return [each.setup for each in self._recency]

    def setups(self) -> list[Setup]:
        """List the setups of all refusals, then the `played_setups`."""
        refusals = (each for own in self._refusals.values() for each in own)
        return [*(Setup.parse(each.build, each.settings) for each in refusals), *self.played_setups()]

    def lacks_episodes(self, sha256: str, behavior: str, setup: Setup, episodes: int) -> bool:
        """Tell whether a policy has neither so many episodes in `setup` nor a refusal. It needs no build."""
        played = (
            sum(batch.episodes for batch in self.batches(sha256, config))
            for config in self._configs(sha256, behavior)
            if config.setup.shared == setup
        )
        return max(played, default=0) < episodes and not self.refusal(sha256, behavior, setup)

    def batches(self, sha256: str, config: EvalConfig, selection: bool = False) -> list[Batch]:
        """Return a policy's batches that count towards its score, or else its `selection` batches."""
        known = self._by_hash.get(sha256, {}).get(config, {})
        return [batch for (is_selection, _), batch in known.items() if is_selection == selection]

    def signal(self, config: EvalConfig) -> Signal:
        """Return the signal that scores all policies of a config: group reward, if any of them earned one."""
        return "group_reward" if config in self._with_group_reward else "reward"

    def latest_policies(self) -> list[CurrentPolicy]:
        """List each run that has episodes or a refusal, with the policy that it had when it was last played.

        A notice counts the earlier policies, since two people's files may have had the same name.
        """
        present = {batch.sha256 for batch in self._latest.values()}
        if earlier := [name for (sha256, _), name in self._last_names.items() if sha256 not in present]:
            self._notice(
                f"The board leaves out {counted(len(earlier), 'policy', 'policies')} after which another was "
                f"played under the same name, as with {earlier[0]}. To rank them all, give them as sources."
            )
        # A policy that went on under another name is listed under that one alone.
        played = [
            CurrentPolicy(batch.name, batch.behavior, batch.sha256)
            for batch in self._latest.values()
            if self._last_names[batch.sha256, batch.behavior] == batch.name
        ]
        refused = {
            (each.name, each.behavior.casefold()): CurrentPolicy(each.name, each.behavior, sha256)
            for sha256, refusals in self._refusals.items()
            for each in refusals
        }
        return played + [policy for key, policy in refused.items() if key not in self._latest]

    def behaviors(self, sha256: str) -> list[str]:
        """List the behaviors as which a policy has been played or refused."""
        tried = (*self._configs(sha256), *self._refusals.get(sha256, ()))
        return sorted({each.behavior for each in tried})

    def evaluation(self, name: str, behavior: str, sha256: str) -> Evaluation | Unranked:
        """Score one policy, or say why it has no score."""
        return self.evaluations([CurrentPolicy(name, behavior, sha256)])[0]

    def evaluations(self, policies: Sequence[CurrentPolicy]) -> list[Evaluation | Unranked]:
        """Score each policy, or say why it has no score.

        All policies of one behavior are scored under one config, which `_choose_config` picks.
        """
        coverage: dict[str, dict[EvalConfig, list[int]]] = {}
        for policy in policies:
            episodes = coverage.setdefault(policy.behavior.casefold(), {})
            for config in self._configs(policy.sha256, policy.behavior):
                played = sum(batch.episodes for batch in self.batches(policy.sha256, config))
                episodes.setdefault(config, []).append(played)
        chosen = {behavior: self._choose_config(configs) for behavior, configs in coverage.items() if configs}
        return [self._score(policy, chosen.get(policy.behavior.casefold())) for policy in policies]

    def _configs(self, sha256: str, behavior: str | None = None) -> list[EvalConfig]:
        """List the configs of a behavior, or of any, under which a policy has episodes that count."""
        return [
            config
            for config in self._by_hash.get(sha256, {})
            if behavior is None or config.behavior.casefold() == behavior.casefold()
            if self.batches(sha256, config)
        ]

    def _choose_config(self, episodes: Mapping[EvalConfig, Sequence[int]]) -> EvalConfig:
        """Pick the config with the most policies, then the most with enough episodes, then the latest.

        `episodes` has each policy's number of episodes under each config. A notice names the other configs.
        """

        def weight(config: EvalConfig) -> tuple[int, int, int]:
            enough = sum(count >= MIN_EPISODES for count in episodes[config])
            return len(episodes[config]), enough, self._recency[config]

        best, *others = sorted(episodes, key=weight, reverse=True)
        if others:
            self._notice(
                f"Only the episodes of {best} count. Those of {'; '.join(map(str, others[:5]))} cannot be "
                "compared with them. To use those, keep them in a file of their own."
            )
        return best

    def _score(self, policy: CurrentPolicy, config: EvalConfig | None) -> Evaluation | Unranked:
        """Score a policy under the chosen config, or say why it has no episodes there."""
        if refusal := self.refusal(policy.sha256, policy.behavior, config.setup if config else None):
            return Unranked(policy.name, policy.behavior, refusal.code, refusal.reason, refusal.fix)
        if config and (batches := self.batches(policy.sha256, config)):
            # The same file may have been played under several names, of which the run's own is preferred.
            batches.sort(key=lambda batch: batch.name == policy.name)
            found = evaluation_of(batches, self.signal(config))
            return replace(found, name=policy.name, behavior=policy.behavior)
        if config and (others := self._configs(policy.sha256, policy.behavior)):
            code, reason = "other-setup", f"It was played as {others[-1]}, but the others as {config}."
            fix = "Evaluate it in the same build and with the same options as the others."
        elif others := self._configs(policy.sha256):
            code, reason = "other-setup", f"It was played as {others[-1]}, but never as {policy.behavior}."
            fix = f"Evaluate it in a build of {policy.behavior}, or rank the episode file without sources."
        elif any(self.batches(policy.sha256, each, True) for each in self._by_hash.get(policy.sha256, ())):
            code, fix = "not-evaluated", _EVALUATE
            reason = (
                "Its episodes only served to compare checkpoints. They give no score, since a checkpoint "
                "that is picked by them may have been lucky in them."
            )
        elif (
            earlier := self._latest.get((policy.name, policy.behavior.casefold()))
        ) and earlier.sha256 != policy.sha256:
            code, reason, fix = "policy-replaced", "Its policy has changed since it was played.", _EVALUATE
        else:
            code, reason, fix = "not-evaluated", "The episode file has no episodes of its policy.", _EVALUATE
        return Unranked(policy.name, policy.behavior, code, reason, fix)


def _merged(earlier: Batch, later: Batch) -> Batch:
    """Merge two records of one launch. Where both have an episode, keep the one with more of its agents."""
    had, has = (Counter(each.episode for each in batch.returns) for batch in (earlier, later))
    returns = [each for each in earlier.returns if had[each.episode] >= has[each.episode]]
    returns += (each for each in later.returns if has[each.episode] > had[each.episode])
    return replace(later, returns=tuple(sorted(returns, key=lambda each: each.episode)))


_OUTSIDE_INTERVAL = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean with its standard `error` and degrees of `freedom`. The error is None after one episode."""

    mean: float
    error: float | None
    freedom: float

    def interval(self) -> tuple[float, float] | tuple[None, None]:
        """Return the bounds of Student's 95% interval for the mean, or two Nones if there is no error."""
        if self.error is None:
            return None, None
        width = critical_value(_OUTSIDE_INTERVAL, self.freedom) * self.error
        return self.mean - width, self.mean + width

    def minus(self, other: Estimate) -> Estimate:
        """Subtract an independent estimate, with Welch's error and degrees of freedom."""
        if self.error is None or other.error is None:
            return Estimate(self.mean - other.mean, None, 0)
        error = math.hypot(self.error, other.error)
        if not error:
            return Estimate(self.mean - other.mean, 0.0, self.freedom + other.freedom)
        spread = (self.error / error) ** 4 / self.freedom + (other.error / error) ** 4 / other.freedom
        return Estimate(self.mean - other.mean, error, 1 / spread)


def estimate(batches: Sequence[Batch], signal: Signal) -> Estimate:
    """Estimate the mean of all agents' returns, which is what the trainer reports.

    The agents of one episode are correlated, so the standard error is clustered by episode.
    """
    return _estimate(_returns_by_episode(batches, signal))


def evaluation_of(batches: Sequence[Batch], signal: Signal) -> Evaluation:
    """Score one policy's batches, taking its name and setup from the last of them.

    If no agent has a group reward, the individual reward is used whatever `signal` says.
    """
    episodes = _returns_by_episode(batches, signal)
    if not episodes:
        return evaluation_of(batches, "reward")
    found = _estimate(episodes)
    values = [value for episode in episodes for value in episode]
    low, high = found.interval()
    last = batches[-1]
    return Evaluation(
        name=last.name,
        behavior=last.behavior,
        file=last.file,
        sha256=last.sha256,
        steps=last.steps,
        mean=found.mean,
        std=math.sqrt(math.fsum((value - found.mean) ** 2 for value in values) / len(values)),
        episodes=len(episodes),
        low=low,
        high=high,
        signal=signal,
        deterministic=last.setup.deterministic,
        build=last.setup.build,
        settings=last.setup.settings,
        self_play=len({each.team for each in last.returns}) > 1,
        selection=last.purpose == "selection",
    )


def _returns_by_episode(batches: Sequence[Batch], signal: Signal) -> list[list[float]]:
    """List each episode's returns of `signal`, leaving out the agents that have none."""
    episodes: defaultdict[tuple[int, int], list[float]] = defaultdict(list)
    for batch in batches:
        for each in batch.returns:
            if (value := each.reward if signal == "reward" else each.group_reward) is not None:
                episodes[batch.seed, each.episode].append(value)
    return list(episodes.values())


def _estimate(episodes: Sequence[Sequence[float]]) -> Estimate:
    """Compute the mean over agents, with a standard error clustered by episode."""
    count, agents = len(episodes), sum(map(len, episodes))
    mean = math.fsum(value for episode in episodes for value in episode) / agents
    if count == 1:
        return Estimate(mean, None, 0)
    squares = math.fsum(math.fsum(value - mean for value in episode) ** 2 for episode in episodes)
    return Estimate(mean, math.sqrt(squares * count / (count - 1)) / agents, count - 1)
