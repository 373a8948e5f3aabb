"""The changes of settings that a run's own diagnosis calls for, and those that it forbids."""

from collections.abc import Iterator, Sequence
from typing import Any

from hubruns.advice.model import Remedy
from hubruns.core.run import Behavior, Finding, Trend
from hubruns.core.wording import short_steps

LEARNING_RATE, BETA = "hyperparameters.learning_rate", "hyperparameters.beta"
# A setting is moved by this factor where the run's history shows no better value.
FACTOR = 3
# The top of the range that the ML-Agents manual calls typical.
HIGHEST_TYPICAL_RATE = 1e-3
# A higher value of any of these makes the policy's updates larger.
_UPDATE_SIZES = (LEARNING_RATE, "hyperparameters.epsilon", "hyperparameters.num_epoch")


def remedies(behavior: Behavior, trend: Trend | None, findings: Sequence[Finding]) -> Iterator[Remedy]:
    """Yield the changes that the behavior's findings advise: a lower rate, or a higher entropy bonus."""
    codes = {finding.code for finding in findings}
    rate, beta = behavior.settings.get(LEARNING_RATE), behavior.settings.get(BETA)
    if "collapsed" in codes and trend and _is_positive(rate):
        yield _lower_rate(behavior, behavior.settings[LEARNING_RATE], trend.peak.from_step)
    if "entropy-collapse" in codes and isinstance(beta, int | float) and beta > 0:
        yield Remedy(BETA, beta, _rounded(FACTOR * beta), "The policy stopped exploring.")


def repeats_failure(findings: Sequence[Finding], setting: str, current: Any, suggested: Any) -> bool:
    """Check whether a change would give more of what the findings say has collapsed."""
    codes = {finding.code for finding in findings}
    numbers = _is_positive(current) and isinstance(suggested, int | float)
    if setting == BETA:
        return "entropy-collapse" in codes and numbers and suggested < current
    if codes.isdisjoint(("collapsed", "elo-falling")):
        return False
    if setting == f"{LEARNING_RATE}_schedule":
        return bool(suggested == "constant")
    return setting in _UPDATE_SIZES and numbers and suggested > current


def _lower_rate(behavior: Behavior, rate: float, peak_step: int) -> Remedy:
    """Go back to the rate with which the run reached its peak if that was lower, and else cut the rate."""
    since = (c for c in behavior.setting_changes if c.key == LEARNING_RATE and c.step >= peak_step)
    if (change := next(since, None)) and _is_positive(change.before) and change.before < rate:
        reason = f"Training collapsed. It had this rate until step {short_steps(change.step)}, at its best."
        return Remedy(LEARNING_RATE, rate, change.before, reason)
    lower = min(_rounded(rate / FACTOR), HIGHEST_TYPICAL_RATE)
    return Remedy(LEARNING_RATE, rate, lower, "Training collapsed, and smaller updates are steadier.")


def _is_positive(value: object) -> bool:
    """Check whether a setting is a number above 0."""
    return isinstance(value, int | float) and value > 0


def _rounded(value: float) -> float:
    """Round to two significant digits."""
    return float(f"{value:.2g}")
