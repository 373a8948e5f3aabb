"""A loaded policy, which turns the observations of any of its agents into actions."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from hubruns.core.errors import BadFileError
from hubruns.core.play import BuildBehavior
from hubruns.parse.onnx_external import PolicyBytes
from hubruns.play.messages import EXPORT_AGAIN, PlayLimits, PolicyFault
from hubruns.play.scratch import Heartbeat
from hubruns.play.settings import derived_seed
from hubruns.play.worker.onnx_model import CONTINUOUS, DISCRETE, MASKS, MEMORY_OUT, open_session, read_spec
from hubruns.play.worker.steps import Action, Report, read_allowed, read_observations

_MESSAGE_LENGTH = 200


class PolicyError(Exception):
    """A policy cannot be played."""

    def __init__(self, sha256: str, code: str, reason: str, fix: str = EXPORT_AGAIN) -> None:
        super().__init__(reason)
        self.fault = PolicyFault(sha256, code, reason, fix)


class PolicyLoader:
    """Loads the policies of one launch. Each load samples from a seed of its own."""

    def __init__(self, seed: int, deterministic: bool, limits: PlayLimits, heartbeat: Heartbeat) -> None:
        self.deterministic = deterministic
        self.limits = limits
        self.heartbeat = heartbeat
        self._seed = seed
        self._loads = 0

    def load(self, content: PolicyBytes, behavior: BuildBehavior) -> Policy:
        """Load a policy to play a behavior, under the heartbeat's watch. Raise PolicyError if it cannot."""
        self._loads += 1
        self.heartbeat.memory = psutil.Process().memory_info().rss
        self.heartbeat.beat(content.sha256.encode())
        try:
            seed = derived_seed(self._seed, "policy", self._loads)
            return Policy(content, behavior, seed, self)
        except BadFileError as error:
            raise PolicyError(content.sha256, error.code, error.cause, error.fix) from None
        except Exception as error:  # The runtime's errors have no common base class.
            reason = f"cannot be loaded: {_one_line(error)}"
            raise PolicyError(content.sha256, "policy-crashed", reason) from None
        finally:
            self.heartbeat.memory = psutil.Process().memory_info().rss
            self.heartbeat.beat()


class Policy:
    """A loaded policy that fits a behavior. It keeps each agent's recurrent state until `forget`."""

    def __init__(
        self, content: PolicyBytes, behavior: BuildBehavior, seed: int, loader: PolicyLoader
    ) -> None:
        self.sha256 = content.sha256
        self._shapes = behavior.shapes
        self._loader = loader
        self._session = open_session(content.data, seed)
        self._spec = read_spec(self._session, behavior, self._loader.deterministic)
        self._random = np.random.default_rng(seed)
        self._memories: dict[int, NDArray[np.float32]] = {}
        self._seconds_left = loader.limits.call_seconds
        self._branch_starts = np.cumsum([0, *self._shapes.branches[:-1]]).tolist()
        self._outputs = self._output_names()

    def decide(self, agents: Sequence[Report]) -> dict[int, Action]:
        """Compute these agents' actions, by id. Raise PolicyError if the policy fails."""
        actions: dict[int, Action] = {}
        for batch in [[agent] for agent in agents] if self._spec.one_agent_at_a_time else [agents]:
            # An empty batch can abort the process.
            if batch:
                actions |= self._decide_together(batch)
        return actions

    def forget(self, agents: Sequence[Report]) -> None:
        """Reset these agents' recurrent states, as at the end of their episodes."""
        for agent in agents:
            self._memories.pop(agent.id, None)

    def _output_names(self) -> list[str]:
        """List the outputs to fetch. Deterministic ones follow the sampled ones, and so override them."""
        names = []
        # The sampled actions are checked even when they are not played: the most likely action of
        # weights that are not finite looks like any other.
        if self._shapes.continuous:
            names.append(CONTINUOUS)
        if self._shapes.branches:
            names.append(DISCRETE)
        if self._loader.deterministic:
            gives_indices = not self._spec.gives_log_probabilities
            names += [f"deterministic_{name}" for name in names if name == CONTINUOUS or gives_indices]
        if self._spec.memory:
            names.append(MEMORY_OUT)
        return names

    def _decide_together(self, agents: Sequence[Report]) -> dict[int, Action]:
        """Run the model once for all these agents, store their recurrent states, and check their actions."""
        ids, count = [agent.id for agent in agents], len(agents)
        allowed = read_allowed(agents, self._shapes)
        outputs = self._run(self._feed(agents, allowed), count)
        if memory := self._spec.memory:
            memories = self._checked(outputs[MEMORY_OUT], count, int(np.prod(memory)), "memories")
            self._memories.update(zip(ids, memories.reshape(count, *memory), strict=True))
        continuous, discrete = np.empty((count, 0), np.float32), np.empty((count, 0), np.int32)
        for name, values in outputs.items():
            if name.endswith(CONTINUOUS):
                # The trainer sends no more than this, and scenes rely on it: joints take any strength.
                continuous = self._checked(values, count, self._shapes.continuous, "actions").clip(-1, 1)
            elif name.endswith(DISCRETE):
                choose = self._choose if self._spec.gives_log_probabilities else self._checked_choices
                discrete = choose(values, allowed)
        return dict(zip(ids, map(Action, continuous.tolist(), discrete.tolist()), strict=True))

    def _feed(self, agents: Sequence[Report], allowed: NDArray[np.float32]) -> dict[str, Any]:
        """Build the model's inputs by name from the observations, masks and recurrent states."""
        observations = read_observations(agents, self._shapes)
        feed: dict[str, Any] = {}
        for name, shape in self._spec.empty.items():
            feed[name] = np.zeros((len(agents), *shape), np.float32)
        for each in self._spec.observations:
            parts = [observations[index] for index in each.observations]
            joined = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
            feed[each.name] = joined.transpose(0, 3, 1, 2) if each.needs_transposing else joined
        if self._spec.takes_masks:
            feed[MASKS] = allowed
        if self._spec.memory:
            empty = np.zeros(self._spec.memory, np.float32)
            feed[self._spec.memory_input] = np.stack(
                [self._memories.get(agent.id, empty) for agent in agents]
            )
        return feed

    def _run(self, feed: dict[str, Any], agents: int) -> dict[str, Any]:
        """Run the model and return its outputs by name.

        Each of the `agents` adds to the policy's budget of CPU time. Raises PolicyError if the budget runs
        out or the runtime fails.
        """
        self._loader.heartbeat.beat(self.sha256.encode())
        start = time.thread_time()
        try:
            values = self._session.run(self._outputs, feed)
        except Exception as error:  # The runtime's errors have no common base class.
            raise PolicyError(self.sha256, "policy-crashed", f"failed in play: {_one_line(error)}") from None
        finally:
            self._loader.heartbeat.beat()
        limit = self._loader.limits.decision_seconds
        self._seconds_left += agents * limit - (time.thread_time() - start)
        if self._seconds_left < 0:
            reason = f"needs more than the limit of {limit * 1000:g} ms a decision."
            raise PolicyError(self.sha256, "policy-too-slow", reason, "Train a smaller network.")
        return dict(zip(self._outputs, values, strict=True))

    def _checked(self, values: Any, count: int, width: int, what: str) -> Any:
        """Return an output as `count` rows of `width` floats. Raise PolicyError unless all are finite."""
        self._check_size(values, count, width, what)
        floats = values.astype(np.float32, copy=False).reshape(count, width)
        if not np.isfinite(floats).all():
            raise self._bad_actions(f"{what} that are not finite")
        return floats

    def _checked_choices(self, values: Any, allowed: NDArray[np.float32]) -> NDArray[np.int32]:
        """Return a row of discrete actions per agent. Raise PolicyError if out of range or masked."""
        branches = self._shapes.branches
        self._check_size(values, len(allowed), len(branches), "actions")
        choices: NDArray[np.int32] = values.reshape(len(allowed), len(branches))
        # Plain loops are quicker than numpy for the few agents that one policy drives.
        for row, masks in zip(choices.tolist(), allowed.tolist(), strict=True):
            for choice, size, start in zip(row, branches, self._branch_starts, strict=True):
                if not 0 <= choice < size:
                    # This is what onnxruntime samples from probabilities that are not numbers.
                    raise self._bad_actions("actions that are out of range or not finite")
                if not masks[start + int(choice)]:
                    raise self._bad_actions("an action that the build had masked", EXPORT_AGAIN)
        return choices.astype(np.int32)

    def _choose(self, values: Any, allowed: NDArray[np.float32]) -> NDArray[np.int32]:
        """Choose an allowed action per branch from log-probabilities: sampled, or the most likely."""
        self._check_size(values, len(allowed), allowed.shape[1], "actions")
        scores = values.reshape(allowed.shape)
        # An impossible action has the log-probability minus infinity, which is no fault.
        if not (scores < np.inf).all():
            raise self._bad_actions("actions that are not finite")
        scores = np.maximum(scores, np.finfo(np.float32).min)
        if not self._loader.deterministic:
            # The largest sum of a log-probability and Gumbel noise is a sample of the distribution.
            scores = scores + self._random.gumbel(size=scores.shape)
        branches = np.split(np.where(allowed, scores, -np.inf), self._branch_starts[1:], axis=1)
        return np.stack([branch.argmax(axis=1) for branch in branches], axis=1).astype(np.int32)

    def _check_size(self, values: Any, count: int, width: int, what: str) -> None:
        """Raise PolicyError unless an output has `width` numbers for each of `count` agents."""
        if (
            not isinstance(values, np.ndarray)
            or values.dtype.kind not in "iuf"
            or values.size != count * width
        ):
            raise self._bad_actions(f"{what} that are not {width} numbers for each agent", EXPORT_AGAIN)

    def _bad_actions(self, what: str, fix: str = "") -> PolicyError:
        fix = fix or "Its training has probably diverged. Use an earlier checkpoint, or train again."
        return PolicyError(self.sha256, "bad-actions", f"gives {what}.", fix)


def _one_line(error: Exception) -> str:
    """Shorten the runtime's error to one sentence without its status codes."""
    message = " ".join(str(error).split()).rpartition("Status Message: ")[2].rpartition(" : ")[2]
    return f"{message[:_MESSAGE_LENGTH].rstrip('.') or type(error).__name__}."
