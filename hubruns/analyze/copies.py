"""Which runs share a training, event data or a policy, and which of them was uploaded first."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hubruns.core.run import Identity

SharedFlag = Literal["same-events", "same-policy"]
Order = Literal["earlier", "later", "unknown"]


class File(NamedTuple):
    """A policy, checkpoint or event file of a run.

    Attributes:
        content: The hash of its weights if the file was read, and otherwise its `mark`.
        mark: The end of the file's hash.
        commit: The commit that held it, and `time` that commit's, if it comes from the repo's history.
    """

    path: str
    content: str
    mark: str
    commit: str | None = None
    time: float | None = None


@dataclass(frozen=True, eq=False)
class Work:
    """One behavior of one run, with everything needed to tell whether it is a copy.

    Attributes:
        selected: False for a run that is only in the store, and not among those asked for.
        local: Whether it is a folder on this machine, and not on the Hub.
        public: Whether it may be named although it is not selected.
        commit: Its commit, if it is not selected and its repo has another as its latest.
        events: The event files of its launches, as far as their hashes are known.
        others: Its checkpoints and the files of its repo's history. Others can be copies of these.
        log_file: The path of its status file, or else of its timers.
    """

    name: str
    behavior: str
    author: str
    identity: Identity
    selected: bool = True
    local: bool = False
    public: bool = True
    commit: str | None = None
    policy: File | None = None
    events: tuple[File, ...] = ()
    others: tuple[File, ...] = ()
    log_file: str | None = None


class Evidence(NamedTuple):
    """A work, and the path of the file that holds the data which it shares with others.

    `other` is set if that file is one of the work's `others`.
    """

    work: Work
    file: str | None
    other: File | None = None


class Arrival(NamedTuple):
    """A file reached the Hub between these two times, which are equal if the Hub told the moment.

    `likely` is the best guess, which orders duplicates but is never stated.
    """

    earliest: float = math.inf
    latest: float = math.inf
    likely: float = math.inf


class Overlap(NamedTuple):
    """What a work shares with another.

    Attributes:
        order: Whether the other's file reached the Hub earlier or later than its own.
        uploaded: When the earlier of the two did, if that is known exactly.
        file: The other's checkpoint or past file, if that is what they share.
    """

    flag: SharedFlag
    other: Work
    order: Order
    uploaded: float | None = None
    file: File | None = None


class Groups(NamedTuple):
    """Sets of works with the same training, with a launch in common, and with the same policy."""

    trainings: list[list[Evidence]]
    launches: list[list[Evidence]]
    policies: list[list[Evidence]]


Arrivals = Mapping[Evidence, Arrival]


def sharing_a_hash(identities: Sequence[Identity], policies: Sequence[str | None]) -> list[int]:
    """Return the positions of the runs that share any hash with another. Only they can be copies.

    `policies` holds the `content` of each run's policy file, in the order of `identities`.
    """
    kinds = [[each.checkpoint for each in identities], [each.ending for each in identities], policies]
    if any(each.timers for each in identities if not each.fingerprint):
        kinds.append([each.timers for each in identities])
    found: set[int] = set()
    for hashes in kinds:
        if repeated := _repeated(hashes):
            found.update([i for i, each in enumerate(hashes) if each in repeated])
    # Runs with the same last launch also have its opening in common.
    if openings := _repeated([launch.opening for each in identities for launch in each.launches]):
        found.update(
            i for i, each in enumerate(identities) for launch in each.launches if launch.opening in openings
        )
    return sorted(found)


def _repeated(hashes: Sequence[str | None]) -> set[str]:
    """Return the hashes that occur more than once."""
    return {each for each, times in Counter(hashes).items() if times > 1 and each}


def find_groups(works: Sequence[Work]) -> Groups:
    """Group the works by shared training, launch and policy, keeping the groups that affect a selected work.

    No group has both local runs and runs on the Hub. A local run's author cannot be matched with an
    account, and a repo with a folder's logs is as a rule that folder's upload.
    """
    launches = _grouped(
        ((work.local, launch.opening), Evidence(work, launch.file))
        for work in works
        for launch in work.identity.launches
    )
    launches += _same_files(works, lambda work: work.events)
    policies = _same_files(works, lambda work: [work.policy] if work.policy else [])
    return Groups(
        [group for group in _same_trainings(works) if _matters(group, among_selected=True)],
        [group for group in launches if _matters(group)],
        [group for group in policies if _matters(group)],
    )


def _same_files(works: Sequence[Work], files_of: Callable[[Work], Iterable[File]]) -> list[list[Evidence]]:
    """Group some of the works' files by their content, and add those of their `others` that have it too."""
    keyed = [((work.local, f.content), Evidence(work, f.path)) for work in works for f in files_of(work)]
    wanted = {key for key, evidence in keyed if evidence.work.selected}
    keyed += [((work.local, f.content), Evidence(work, f.path, f)) for work in works for f in work.others]
    return _grouped((key, evidence) for key, evidence in keyed if key in wanted)


def duplicates(trainings: Iterable[Sequence[Evidence]], arrivals: Arrivals) -> dict[Work, Overlap]:
    """Map each selected work that a board leaves out to the work that represents its training.

    That is the first selected one to reach the Hub or, if that is unknown, the one in the older repo, and
    then the first by name. A run outside the selection counts only if it is public, is another author's,
    and is known to have come first. One without event files never stands for one that has them.
    """
    found = {}
    for group in trainings:
        ordered = _by_arrival(group, arrivals)
        ordered.sort(key=lambda each: each.work.identity.training is None)
        selected = [each for each in ordered if each.work.selected]
        original = selected[0]
        first = next(each for each in ordered if each.work.selected or each.work.public)
        came_first = _overlap("same-events", original, first, arrivals).order == "earlier"
        if came_first and _are_two_authors(original.work, first.work):
            # An author whose first upload is not selected keeps the row of one that is.
            original = next((each for each in selected if each.work.author == first.work.author), first)
        for each in selected:
            if each is not original:
                found[each.work] = _overlap("same-events", each, original, arrivals)
    return found


def overlaps(groups: Groups, arrivals: Arrivals, left_out: Iterable[Work] = ()) -> dict[Work, list[Overlap]]:
    """Find what each selected work shares with another author's, with at most one overlap for each flag.

    The other is the first to have reached the Hub or, for that author, the next. An author counts from
    their first upload, in whichever repo or file that was. Works that are `left_out` are passed over.
    """
    ignored = set(left_out)
    kinds: list[tuple[SharedFlag, list[list[Evidence]], Callable[[Work, Work], bool]]] = [
        ("same-events", groups.launches, _are_two_authors),
        ("same-events", groups.trainings, _are_two_authors),
        ("same-policy", groups.policies, _is_unexplained),
    ]
    found: dict[Work, dict[SharedFlag, Overlap]] = {}
    for flag, of_this_kind, counts in kinds:
        for group in of_this_kind:
            ordered = _by_arrival([each for each in group if each.work not in ignored], arrivals)
            second = next((each for each in ordered if counts(ordered[0].work, each.work)), None)
            firsts: dict[str, Evidence] = {}
            for each in sorted(ordered, key=lambda each: arrivals[each].latest):
                firsts.setdefault(each.work.author, each)
            for each in (each for each in ordered if each.other is None):
                other = second if each.work.author == ordered[0].work.author else ordered[0]
                if each.work.selected and other and counts(each.work, other.work):
                    known = found.setdefault(each.work, {})
                    if flag not in known or known[flag].order == "later":
                        known[flag] = _overlap(flag, firsts[each.work.author], other, arrivals)
    return {work: list(by_flag.values()) for work, by_flag in found.items()}


def _same_trainings(works: Sequence[Work]) -> list[list[Evidence]]:
    """Group the works that are one training: their last launch that learned is the same, or they end alike.

    A work without event data joins one that has its checkpoint or, lacking that too, its timers.
    """
    original_by_key: dict[Hashable, Work] = {}
    members: list[tuple[Work, Evidence]] = []
    # Those with the most logs go first, so that the others find them.
    for work in sorted(works, key=lambda w: (not w.identity.training, not w.identity.checkpoint, w.name)):
        identity = work.identity
        keys = [identity.training, identity.ending, identity.checkpoint, identity.timers]
        sought = [identity.fingerprint or identity.timers, identity.ending]
        known = (original_by_key.get((work.local, work.behavior, key)) for key in sought if key)
        original = next(filter(None, known), work)
        for key in filter(None, keys):
            original_by_key.setdefault((work.local, work.behavior, key), original)
        file = identity.launches[-1].file if identity.launches else work.log_file
        members.append((original, Evidence(work, file)))
    return _grouped(members)


def _grouped(keyed: Iterable[tuple[Hashable, Evidence]]) -> list[list[Evidence]]:
    """Group the evidence by its key."""
    groups: dict[Hashable, list[Evidence]] = {}
    for key, evidence in keyed:
        groups.setdefault(key, []).append(evidence)
    return list(groups.values())


def _matters(group: Sequence[Evidence], among_selected: bool = False) -> bool:
    """Return whether a selected work shares with another author or, if `among_selected`, a selected work."""
    selected = sum(each.work.selected for each in group)
    several_authors = len({each.work.author for each in group}) > 1
    return (selected > 0 and several_authors) or (among_selected and selected > 1)


def _are_two_authors(one: Work, other: Work) -> bool:
    return one.author != other.author


def _is_unexplained(one: Work, other: Work) -> bool:
    """Return whether two authors have one policy, and repeating a training does not explain it.

    A training that is repeated with the same seed gives the same policy and values, but at other times.
    """
    a, b = one.identity, other.identity
    repeated = a.results is not None and a.results == b.results and a.training != b.training
    return _are_two_authors(one, other) and not repeated


def _by_arrival(group: Iterable[Evidence], arrivals: Arrivals) -> list[Evidence]:
    """Sort by the likely time of upload, and then by name."""
    return sorted(group, key=lambda each: (arrivals[each].likely, each.work.name))


def _overlap(flag: SharedFlag, own: Evidence, other: Evidence, arrivals: Arrivals) -> Overlap:
    """Describe what `own` shares with `other`. The order is known only if their upload times are apart."""
    ours, theirs = arrivals[own], arrivals[other]
    order: Order = "unknown"
    if math.isfinite(ours.earliest) and math.isfinite(theirs.earliest):
        if theirs.latest < ours.earliest:
            order = "earlier"
        elif ours.latest < theirs.earliest:
            order = "later"
    first = theirs if order == "earlier" else ours
    exact = order != "unknown" and first.earliest == first.latest
    return Overlap(flag, other.work, order, first.earliest if exact else None, other.other)
