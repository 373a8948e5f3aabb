"""Finding the runs that are one training as far as they are compared, and so only one observation."""

from array import array
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from hubruns.analyze.metric import Metric
from hubruns.analyze.timeline import curves_end
from hubruns.comparison.measure import Measurement
from hubruns.comparison.model import Member
from hubruns.core.run import ENTROPY, REWARD, Behavior

# Different seeds can agree by chance on curves with fewer distinct values than this.
_LEAST_VALUES = 3


def repeated_trainings(
    members: Iterable[Member],
    scores: Mapping[Member, Measurement],
    groups: Mapping[Member, str],
    metric: Metric,
    by_play: bool,
) -> Iterator[tuple[Member, str]]:
    """Yield each run that adds nothing to an earlier one of `members`, with the reason for not counting it.

    It may be a copy that had not yet branched off, a repeat with the same seed, or the beginning of either.
    """
    by_start: dict[Hashable, list[Member]] = {}
    for member in members:
        behavior, found = member.behavior, scores[member]
        tag = metric.curve(behavior) or ""
        # Only a score that counts the steps to a target has `reached`, and it has no scored range.
        end = curves_end(behavior) if by_play else found.to_step if found.reached is None else found.value
        if not end or tag not in behavior.curves or (found.no_score_reason and not found.lost):
            continue
        start = tuple(_bits(behavior.curves[t].values[:1]) for t in (tag, ENTROPY) if t in behavior.curves)
        earlier = by_start.setdefault(start, [])
        for other in earlier:
            # How a run went on under other settings does not tell how this one would have.
            has_same_score = (scores[other].value, scores[other].lost) == (found.value, found.lost)
            stands_in = has_same_score or groups[other] == groups[member]
            if stands_in and (reason := _sameness(member, other, tag, end)):
                yield member, reason
                break
        else:
            if not found.no_score_reason:
                earlier.append(member)


def _sameness(member: Member, other: Member, tag: str, end: float) -> str | None:
    """Say how a run is known to be the other's training up to the step `end`, or return None."""
    ours, theirs = member.behavior, other.behavior
    times = ours.curves[tag].times
    # Only copies share their wall times.
    is_copy = bool(times[0]) and tag in theirs.curves and times[0] == theirs.curves[tag].times[0]
    if not is_copy and len({member.seed, other.seed} - {None}) > 1:
        return None
    # Schedules are alike for all seeds, and a game's own statistics may depend on the clock.
    tags = [each for each in ours.curves if each in (tag, REWARD, ENTROPY) or each.startswith("Losses/")]
    sizes = {each: size for each in tags if (size := bisect_right(ours.curves[each].steps, end))}
    if not sizes or any(_points(ours, *each) != _points(theirs, *each) for each in sizes.items()):
        return None
    if is_copy:
        return f"same training as {other.name} until then"
    if any(len(set(ours.curves[each].values[:size])) >= _LEAST_VALUES for each, size in sizes.items()):
        return f"same curves as {other.name}, as when a seed is repeated"
    return None


def _points(behavior: Behavior, tag: str, size: int) -> tuple[bytes, bytes] | None:
    """Return the steps and values of a curve's first points, or None if there is no such curve."""
    curve = behavior.curves.get(tag)
    return (_bits(curve.steps[:size]), _bits(curve.values[:size])) if curve else None


def _bits(values: Sequence[float]) -> bytes:
    """Return numbers as bytes, in which a NaN equals itself."""
    return array("d", values).tobytes()
