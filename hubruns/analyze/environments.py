"""Unity's and the Deep RL course's environments: their names, their benchmarks, and when those apply.

People start their own games from Unity's examples, and keep the behavior's name and its trainer
configuration. The Hub's tag is made from that name too. So none of the three shows which game it is.
"""

import math
import re
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from hubruns.analyze.score import misses_group_reward, reward_tag
from hubruns.core.run import EPISODE_LENGTH, REWARD, Behavior, Signal
from hubruns.core.wording import number

TAG_PREFIX = "ML-Agents-"
LIBRARY_TAG = "ml-agents"

# Behavior names, with the mean reward in Unity's Learning-Environment-Examples.md.
_UNITY: tuple[tuple[str, float, Signal], ...] = (
    ("Basic", 0.93, "reward"),
    ("3DBall", 100, "reward"),
    ("3DBallHard", 100, "reward"),
    ("Visual3DBall", 100, "reward"),
    ("GridWorld", 0.8, "reward"),
    ("PushBlock", 4.5, "reward"),
    ("BigWallJump", 0.8, "reward"),
    ("SmallWallJump", 0.8, "reward"),
    ("Crawler", 3000, "reward"),
    ("Worm", 800, "reward"),
    ("FoodCollector", 10, "reward"),
    ("GridFoodCollector", 10, "reward"),
    ("Hallway", 0.7, "reward"),
    ("Walker", 2500, "reward"),
    ("Pyramids", 1.75, "reward"),
    ("Match3VisualObs", 39.5, "reward"),
    ("Match3VectorObs", 38.5, "reward"),
    ("PushBlockCollab", 11, "group_reward"),
    ("DungeonEscape", 1.0, "group_reward"),
)
_OTHERS = ("Huggy", "SnowballTarget", "SoccerTwos", "Striker", "Goalie", "Sorter", "WallJump")
# The environments of the Deep RL course, which judges a run by its mean minus its deviation.
_COURSE = ("Huggy", "SnowballTarget", "Pyramids", "SoccerTwos")
KNOWN = (*(name for name, _, _ in _UNITY), *_OTHERS)
_SPELLINGS = {name.casefold(): name for name in KNOWN}

# Rewards are on a benchmark's scale if they come within this factor of it.
SCALE_FACTOR = 2
# Most games pay rewards up to this size, so reaching such a benchmark tells nothing by itself.
COMMON_REWARD = 2

# The most decisions in an episode, where public runs show the limit.
_LONGEST_EPISODE = {"SnowballTarget": 200} | dict.fromkeys(
    ("Pyramids", "3DBall", "3DBallHard", "Crawler"), 1000
)
# These pay 0.1 for each decision, and -1 once if the ball falls.
_BALANCING = ("3DBall", "3DBallHard")
_BALANCING_REWARD, _BALANCING_MARGIN = 0.1, 1.2
# These pay from 0 to 1 for each step, and -1 for a fall, so no window's mean comes near this reward.
_WALKING, _LEAST_WALKING_REWARD = ("Walker", "Crawler", "Worm"), -10
# What a build's name may hold beside the environment's, without being another game's.
_BUILD_WORDS = re.compile(
    r"environment|env|executable|exe|app|build|unity|windows|win|linux|macos|mac|osx|x86|x64|arm"
    r"|headless|server|rnd|v\d|[^a-z]"
)


@dataclass(frozen=True)
class Benchmark:
    """A published mean reward.

    Attributes:
        label: Whose it is, for a table or a legend.
        phrase: The same inside a sentence.
        conditional: True for Unity's examples, which people change in ways that no log shows.
    """

    reward: float
    label: str
    phrase: str
    conditional: bool = False


def spelled(env: str) -> str:
    """Return an environment's name without the tag prefix, in Unity's letter case if it is known."""
    name = env[len(TAG_PREFIX) :] if env.lower().startswith(TAG_PREFIX.lower()) else env
    return _SPELLINGS.get(name.casefold(), name)


def tagged(tags: Iterable[str]) -> list[str]:
    """List the environments that a repo's tags name."""
    return [tag[len(TAG_PREFIX) :] for tag in tags if tag.startswith(TAG_PREFIX)]


def benchmark(behavior: Behavior) -> Benchmark | None:
    """Return the published reward of the behavior's environment, or None if it may be another game.

    The course hands out finished builds, so their names count unless the logs contradict them. One of
    Unity's examples also needs a sign in the logs. A behavior without any logs stands for the
    environment itself.
    """
    name = spelled(behavior.name)
    published = _published(name, behavior.score.signal if behavior.score else None)
    if published is None or behavior == Behavior(behavior.name):
        return published
    if contradicts(behavior) or (published.conditional and not _resembles(behavior, name, published.reward)):
        return None
    return published


def contradicts(behavior: Behavior) -> bool:
    """Return whether the logs deny the benchmark of the behavior's name. A run that is only weak does not."""
    name, score = spelled(behavior.name), behavior.score
    if (published := _published(name, None)) is None:
        return False
    if published.conditional and score and score.mean > SCALE_FACTOR * published.reward:
        return True
    if name in _WALKING and score:
        curve = behavior.curves.get(REWARD)
        if min((score.mean, *(curve.values if curve else ()))) < _LEAST_WALKING_REWARD:
            return True
    return _is_other_game(behavior, name) or (name in _BALANCING and _pays_for_balancing(behavior) is False)


def _published(name: str, signal: Signal | None) -> Benchmark | None:
    """Return an environment's published reward, unless it is of another signal than the one scored."""
    if name == "SnowballTarget":
        return Benchmark(15, "Deep RL course's target", "the Deep RL course's target")
    for known, reward, published in _UNITY:
        if known == name and signal in (published, None):
            return Benchmark(
                reward, "Unity's benchmark", "Unity's benchmark", conditional=name not in _COURSE
            )
    return None


def meets_target(behavior: Behavior) -> bool | None:
    """Return whether the score, as it is printed, reaches the published reward. None if either is unknown."""
    target, score = benchmark(behavior), behavior.score
    if target is None or score is None or behavior.elo is not None or misses_group_reward(behavior):
        return None
    return float(number(score.mean)) >= target.reward


def course_score(behavior: Behavior) -> float | None:
    """Return mean minus standard deviation, for a Deep RL course environment where both are known."""
    score = behavior.score
    if score is None or score.std is None or spelled(behavior.name) not in _COURSE:
        return None
    return score.mean - score.std


def _is_other_game(behavior: Behavior, env: str) -> bool:
    """Return whether the build is named as a variant of `env`, or episodes last longer than `env` allows."""
    before, named, after = (behavior.build or "").casefold().partition(env.casefold())
    if named and _BUILD_WORDS.sub("", f"{before} {after}"):
        return True
    lengths = behavior.curves.get(EPISODE_LENGTH)
    if lengths is None or env not in _LONGEST_EPISODE:
        return False
    # One window can be too long after a reset of the environment, so a single one does not count.
    return sum(length > _LONGEST_EPISODE[env] + 1 for length in lengths.values) > 1


def _resembles(behavior: Behavior, env: str, benchmark: float) -> bool:
    """Return whether the logs show any sign of `env` but its name. `benchmark` is its reward."""
    if behavior.score is None:
        return False
    if env in _BALANCING and _pays_for_balancing(behavior):
        return True
    if benchmark <= COMMON_REWARD and not _named_for(behavior, env):
        return False
    curve = behavior.curves.get(reward_tag(behavior))
    rewards = (behavior.score.mean, *(curve.values if curve else ()))
    return any(reward >= benchmark / SCALE_FACTOR for reward in rewards)


def _pays_for_balancing(behavior: Behavior) -> bool | None:
    """Return whether a typical window's reward fits its length as in 3DBall. None without curves."""
    rewards, lengths = behavior.curves.get(REWARD), behavior.curves.get(EPISODE_LENGTH)
    if rewards is None or lengths is None:
        return None
    length_at = dict(zip(lengths.steps, lengths.values, strict=True))
    gaps = (
        abs(reward - _BALANCING_REWARD * length_at.get(step, math.nan))
        for step, reward in zip(rewards.steps, rewards.values, strict=True)
    )
    known = list(filter(math.isfinite, gaps))
    return statistics.median(known) <= _BALANCING_MARGIN if known else None


def _named_for(behavior: Behavior, env: str) -> bool:
    """Return whether the run id or the build names the scene. WallJump's two behaviors share one."""
    scene = env.removeprefix("Big").removeprefix("Small").casefold()
    names = (behavior.run_id or "", behavior.build or "")
    return any(scene in re.sub(r"[\W_]", "", name).casefold() for name in names)


def is_recognised(behavior: Behavior) -> bool:
    """Return whether there is reason to take a behavior for the published environment whose name it has."""
    name = spelled(behavior.name)
    if name not in _OTHERS:
        return benchmark(behavior) is not None
    return not _is_other_game(behavior, name) and (name in _COURSE or _named_for(behavior, name))


def is_misnamed(behavior: Behavior) -> bool:
    """Return whether a behavior's name tells nothing of its game: it is Unity's default, or logs deny it."""
    name = spelled(behavior.name)
    return name.replace(" ", "").casefold() == "mybehavior" or (
        name in KNOWN and _is_other_game(behavior, name)
    )
