"""Sorting runs into groups of seeds, naming the groups, and finding the one that a user means."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hubruns.analyze import settings
from hubruns.comparison.model import BY_RUN, FOLDER, LABEL, Member
from hubruns.core.errors import Message, UsageError

# With more settings than this, a name has only those that it needs.
_MOST_KEYS_IN_A_NAME = 2


@dataclass(frozen=True)
class RunGroup:
    """The runs of one group. `values` are the known settings that set it apart, `aliases` its other names."""

    name: str
    members: tuple[Member, ...]
    values: Mapping[str, Any]
    aliases: frozenset[str] = frozenset()


def group_runs(members: Sequence[Member], chosen: Sequence[str], labels: Mapping[str, str]) -> list[RunGroup]:
    """Group runs, in the order of their first runs.

    The user's `labels` for runs and `chosen` keys decide, if there are any. Otherwise runs are pooled only if
    their folder, build and settings are the same. A run that has no label, where others do, is in no group.
    """
    members = [member for member in members if not labels or member.name in labels]
    if BY_RUN in chosen:
        return [RunGroup(member.name, (member,), {}) for member in members]
    keys = [*[LABEL] * bool(labels), *chosen] or _default_keys(members)
    alike: dict[str, tuple[dict[str, Any], list[Member]]] = {}
    for member in members:
        known = {LABEL: labels.get(member.name), **member.settings}
        values = {key: known[key] for key in keys if key in known}
        alike.setdefault(repr(values), (values, []))[1].append(member)
    groups: list[RunGroup] = []
    # Runs with an unknown value join the one group that they could belong to, unless the user chose that key.
    for values, own in sorted(alike.values(), key=lambda each: -len(each[0])):
        may_join = len(values) < len(keys) and not chosen
        fitting = [
            i
            for i, g in enumerate(groups)
            if may_join and all(g.values.get(k, ...) == v for k, v in values.items())
        ]
        if len(fitting) == 1:
            groups[fitting[0]] = replace(groups[fitting[0]], members=(*groups[fitting[0]].members, *own))
        elif len(values) < len(keys) and not any(member.has_settings for member in own):
            # Each of these could be of another experiment.
            groups += (RunGroup("", (member,), {}) for member in own)
        else:
            groups.append(RunGroup("", tuple(own), values))
    position = {member: i for i, member in enumerate(members)}
    groups = [replace(g, members=tuple(sorted(g.members, key=position.__getitem__))) for g in groups]
    groups.sort(key=lambda group: position[group.members[0]])
    return _numbered(_named(groups, keys, is_chosen=bool(labels or chosen)))


def _default_keys(members: Sequence[Member]) -> list[str]:
    """List what sets runs apart: their folder, and the settings that differ within a folder."""
    by_folder: dict[str, list[Mapping[str, Any]]] = {}
    for member in members:
        own = settings.influential(settings.of_experiment(member.settings)) if member.has_settings else {}
        by_folder.setdefault(member.settings[FOLDER], []).append(own)
    keys = {key: None for each in by_folder.values() for key in settings.differing(each)}
    return [FOLDER] * (len(by_folder) > 1) + list(keys)


def _named(groups: Sequence[RunGroup], keys: Sequence[str], is_chosen: bool) -> list[RunGroup]:
    """Name each group by what sets it apart, or a single run among many settings by its own name."""
    short, is_long = settings.short_names(keys), not is_chosen and len(keys) > _MOST_KEYS_IN_A_NAME
    holders: dict[tuple[str, str], set[int]] = {}
    for i, group in enumerate(groups):
        for key in keys if group.values else ():
            holders.setdefault((key, repr(group.values.get(key, ...))), set()).add(i)

    described = {i for i, group in enumerate(groups) if group.values}

    def needed(group: RunGroup) -> list[str]:
        """Pick the keys of a name one by one, each time the one that excludes the most other groups."""
        first = [FOLDER] if FOLDER in keys else [] if is_long else list(group.values)
        picked = list(keys) if is_chosen else first
        sharing = {key: holders[key, repr(group.values.get(key, ...))] for key in keys}
        alike = described.intersection(*(sharing[key] for key in picked))
        while useful := [key for key in keys if not alike <= sharing[key]]:
            picked.append(
                min(
                    useful,
                    key=lambda k: (k not in group.values, len(alike & sharing[k]), k not in settings.MAIN),
                )
            )
            alike &= sharing[picked[-1]]
        return [key for key in keys if key in picked]

    def part(key: str, values: Mapping[str, Any]) -> str:
        """Spell one key of a name. A label or a folder speaks for itself."""
        if key in (LABEL, FOLDER):
            return str(values[key])
        value = "unknown" if key not in values else "unset" if values[key] is None else values[key]
        return f"{short[key]}={settings.public_spelling(key, value)}"

    def name(group: RunGroup) -> str:
        if len(group.members) == 1 and (is_long or not group.values):
            return group.members[0].name
        return ", ".join(part(key, group.values) for key in needed(group)) or "all runs"

    return [replace(group, name=name(group)) for group in groups]


def find_group(name: str, groups: Sequence[RunGroup]) -> int | None:
    """Find the position of the group with this name, this run, or these settings, as in `beta=1e-3`."""
    for position, group in enumerate(groups):
        if name == group.name:
            return position
    for position, group in enumerate(groups):
        if name in group.aliases or any(name == member.name for member in group.members):
            return position
    found = [position for position, group in enumerate(groups) if _has_settings(group, name)]
    if len(found) > 1:
        listed = " or ".join(f'"{groups[position].name}"' for position in found[:4])
        raise UsageError(f"{name} could mean {listed}.", "Give the group's whole name, or one of its runs.")
    return found[0] if found else None


def _has_settings(group: RunGroup, text: str) -> bool:
    """Tell whether a group has all the settings in a text such as "beta=1e-3, lambd=0.9"."""
    # What all its runs have will do, even if it is not what the groups were made by.
    first, *others = (member.settings for member in group.members)
    shared = {key: value for key, value in first.items() if all(each.get(key) == value for each in others)}
    short = settings.short_names(shared)

    def has(part: str) -> bool:
        name, _, wanted = (side.strip() for side in part.partition("="))
        named = (key for key in shared if name == short[key] or f".{key}".endswith(f".{name}"))
        return any(settings.is_spelled(shared[key], wanted) for key in named)

    return all(map(has, text.split(",")))


def _numbered(groups: Sequence[RunGroup]) -> list[RunGroup]:
    """Number the groups whose names became the same when private text was left out."""
    total, seen = Counter(group.name for group in groups), Counter[str]()
    numbered = []
    for group in groups:
        seen[group.name] += 1
        numbered.append(
            replace(group, name=f"{group.name} ({seen[group.name]})") if total[group.name] > 1 else group
        )
    return numbered


def relabelled(groups: Sequence[RunGroup], labels: Mapping[str, str]) -> list[RunGroup]:
    """Rename groups by the user's labels, keeping their old names as aliases. Raise on any clash."""
    chosen: dict[int, str] = {}
    for name, label in labels.items():
        position = find_group(name, groups)
        if position is not None and chosen.setdefault(position, label) != label:
            raise UsageError(
                f'The group "{groups[position].name}" has two labels, "{chosen[position]}" and "{label}".',
                Message("Give it one, or keep its runs apart with --group-by run."),
            )
    renamed = [
        replace(group, name=chosen[i], aliases=group.aliases | {group.name}) if i in chosen else group
        for i, group in enumerate(groups)
    ]
    for name, count in Counter(group.name for group in renamed).items():
        if count > 1:
            raise UsageError(
                f'{count} groups would be called "{name}".',
                Message("Give each its own --label, or pool them with --group."),
            )
    return renamed
