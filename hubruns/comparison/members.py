"""What is known of each run before it is grouped: its folder, build, settings, label, and repeats."""

import os
import re
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import Any

from hubruns.analyze import settings
from hubruns.analyze.metric import Metric
from hubruns.analyze.timeline import curves_end, training_seconds
from hubruns.comparison.measure import Measurement
from hubruns.comparison.model import BUILD, BY_RUN, FOLDER, Member
from hubruns.core.board import Unranked
from hubruns.core.errors import Message, UsageError
from hubruns.core.options import Grouping, Names
from hubruns.core.redaction import publishable
from hubruns.core.run import ENTROPY, REWARD, Behavior, Run
from hubruns.core.wording import counted, listed, suggestion
from hubruns.parse.arguments import names

# Each behavior's runs, by the behavior's name.
Members = Mapping[str, Sequence[Member]]
# The parts of a path.
Place = tuple[str, ...]

_EXECUTABLE = re.compile(r"\.(exe|app|x86|x86_64)$", re.IGNORECASE)
# Different seeds can agree by chance on curves with fewer distinct values than this.
_LEAST_VALUES = 3


def by_behavior(runs: Sequence[Run], by_folder: bool = False) -> dict[str, list[Member]]:
    """Sort runs by behavior name, ignoring letter case. The keys keep the first spelling.

    With `by_folder`, even folders that hold a single run are told apart.
    """
    folders = _folders(runs, by_folder)
    found: dict[str, list[tuple[Run, Behavior]]] = {}
    for run in runs:
        for behavior in run.behaviors:
            found.setdefault(behavior.name.casefold(), []).append((run, behavior))
    members = {}
    for _, pairs in sorted(found.items()):
        known = settings.comparable([settings.of_run(*pair) for pair in pairs])
        members[pairs[0][1].name] = [
            Member(run, behavior, {FOLDER: folders[run.name], **({BUILD: build} if build else {}), **own})
            for (run, behavior), own, build in zip(pairs, known, _builds(known), strict=True)
        ]
    return members


def as_set_at(member: Member, step: int | None, seconds: float | None = None) -> Member:
    """Give a resumed run the settings of its last summary window by a step or a training time, if any."""
    behavior = member.behavior
    if seconds and behavior.setting_changes:
        step = max((at for at, spent in training_seconds(behavior).items() if spent <= seconds), default=None)
    if not step or not behavior.setting_changes:
        return member
    logged = (c.steps[end - 1] for c in behavior.curves.values() if (end := bisect_right(c.steps, step)))
    last = max(logged, default=step)
    earlier = tuple(change for change in behavior.setting_changes if change.step < last)
    if not (later := behavior.setting_changes[len(earlier) :]):
        return member
    own = {**member.settings, **{c.key: c.before for c in reversed(later) if c.key in member.settings}}
    # Only through a schedule does the planned length bear on the steps before it.
    if "max_steps" in own and not any(k.endswith("_schedule") and v != "constant" for k, v in own.items()):
        own["max_steps"] = member.settings["max_steps"]
    return Member(member.run, replace(behavior, setting_changes=earlier), own)


def untrained(runs: Sequence[Run]) -> list[Unranked]:
    """List the runs that `by_behavior` has no place for."""
    reason, fix = "It has trained no behavior.", "`hubruns show` says why."
    return [Unranked(run.name, None, "no-score", reason, fix) for run in runs if not run.behaviors]


def _place(run: Run) -> Place:
    """Return where a run is. A repo is one folder of the Hub, whoever owns it."""
    origin = run.origin
    if run.repo:
        repo = run.repo + (f"@{origin.revision}" if origin and origin.revision else "")
        return ("Hub", repo, *(Path(origin.folder).parts if origin else ()))
    return Path(origin.folder).resolve().parts if origin else (run.name,)


def _folders(runs: Sequence[Run], always: bool) -> dict[str, str]:
    """Name each run's folder, which is the nearest one above it that holds another run too."""
    places = {run.name: _place(run) for run in runs}
    sizes = Counter(place[:i] for place in set(places.values()) for i in range(len(place)))
    nearest = {
        name: next((place[:i] for i in reversed(range(len(place))) if sizes[place[:i]] > 1), ())
        for name, place in places.items()
    }
    shares = Counter(nearest.values())
    # A run that is beside other runs' folders, and alone there, is best known by its own folder.
    folders = {
        name: places[name][:-1] if shares[folder] == 1 or (always and len(shares) == 1) else folder
        for name, folder in nearest.items()
    }
    labels = _shortest_endings(list(dict.fromkeys(folders.values())))
    return {name: labels[folder] for name, folder in folders.items()}


def _shortest_endings(places: Sequence[Place]) -> dict[Place, str]:
    """Name each folder by as few of its last parts as tell it from the others, without any home folder."""
    public = [publishable("/".join(place)).lstrip("/").split("/") for place in places]
    endings = Counter("/".join(parts[i:]) for parts in public for i in range(len(parts)))
    labels = {}
    for number, (place, parts) in enumerate(zip(places, public, strict=True), 1):
        own = ["/".join(parts[i:]) for i in reversed(range(len(parts)))]
        labels[place] = next((each for each in own if endings[each] == 1), f"{own[0]} ({number})") or "other"
    return labels


def _builds(all_settings: Sequence[Mapping[str, Any]]) -> list[str | None]:
    """Name each run's build after its executable, wherever that was. In the editor it is unknown.

    Executables of one name are different builds if they are in sibling folders that each served several runs,
    as with builds/rays/Game.exe and builds/norays/Game.exe.
    """
    texts = [str(own.get(settings.ENV_PATH) or "") for own in all_settings]
    paths = [PureWindowsPath(_EXECUTABLE.sub("", publishable(text))) for text in texts]
    siblings = Counter((path.parent.parent, path.name) for path, n in Counter(paths).items() if n > 1)
    return [
        f"{path.parent.name}/{path.name}".lstrip("/")
        if siblings[path.parent.parent, path.name] > 1
        else path.name or None
        for path in paths
    ]


def setting_key(name: str, members: Members) -> str:
    """Find the whole key of the setting that a user names, which may be `folder`, `build` or `run`."""
    if name in (FOLDER, BUILD, BY_RUN):
        return name
    known = {key for each in members.values() for member in each for key in member.settings}
    return settings.find_key(name, sorted(known))


def narrowed(
    members: Members, where: Mapping[str, object] | Names, notice: Callable[[str], None]
) -> tuple[Members, Members]:
    """Keep the runs that have, for every setting in `where`, one of the values given for it.

    Returns those runs, and the others that are not known to lack such a value.
    """
    wanted: dict[str, list[str]] = {}
    for name, value in _pairs(where, "--where", "SETTING=VALUE", str.partition):
        wanted.setdefault(setting_key(name, members), []).append(settings.spell(value))
    possible, unknown = {m for each in members.values() for m in each}, set[Member]()
    for key, texts in wanted.items():
        name = settings.short_names([key])[key]
        everyone = [m for each in members.values() for m in each if m in possible]
        known = {m: own[key] for m in everyone if key in (own := {BY_RUN: m.name, **m.settings})}
        left = [value for m, value in known.items() if m not in unknown]
        for text in texts:
            if not any(settings.is_spelled(value, text) for value in left):
                others = listed(dict.fromkeys(settings.public_spelling(key, v) for v in left), 8)
                raise UsageError(f"No run that is left has {name}={text}.", f"They have {others or 'none'}.")
        if new := dict.fromkeys(m.name for m in everyone if m not in known and m not in unknown):
            notice(f"--where leaves out {counted(len(new), 'run')} with no known {name}: {listed(new)}.")
        unknown.update(m for m in everyone if m not in known)
        others_only = [m for m, v in known.items() if not any(settings.is_spelled(v, t) for t in texts)]
        if changed := dict.fromkeys(
            m.name
            for m in others_only
            for change in m.behavior.setting_changes
            if change.key == key and any(settings.is_spelled(change.before, text) for text in texts)
        ):
            notice(f"--where leaves out {listed(changed)}, resumed with another {name} before being scored.")
        possible.difference_update(others_only)

    def among(chosen: set[Member]) -> Members:
        return {name: own for name, each in members.items() if (own := [m for m in each if m in chosen])}

    return among(possible - unknown), among(possible & unknown)


def assigned(runs: Sequence[Run], group: Grouping) -> dict[str, str]:
    """Map runs' names to the labels of the user's groups. A run that is in none is missing."""
    if callable(group):
        labels = {run.name: group(run) for run in runs}
    elif isinstance(group, Mapping) and _labels_each_run(group, runs):
        labels = dict(group)
    else:
        labels = {}
        places = {run.name: _place(run) for run in runs}
        levels = zip(*(place[:-1] for place in places.values()), strict=False)
        shared = len(list(takewhile(lambda parts: len({*parts}) == 1, levels)))
        for label, glob in _pairs(group, "--group", "LABEL=GLOB", str.rpartition):
            found = [glob.name] if isinstance(glob, Run) else _matching(str(glob), places, shared)
            if not found:
                fix = f"{suggestion(str(glob), places)}The runs are {listed(places)}."
                raise UsageError(f'No run matches {glob}, for the group "{label}".', fix)
            for name in found:
                if labels.setdefault(name, label) != label:
                    raise UsageError(
                        f'{name} is in two groups, "{labels[name]}" and "{label}".', "Narrow their patterns."
                    )
    found_labels = {name: str(label) for name, label in labels.items() if label not in (None, "")}
    if group and not found_labels:
        raise UsageError(Message("--group gives no run a label."), "Give a label to each run to compare.")
    return found_labels


def _labels_each_run(group: Mapping[str, object], runs: Sequence[Run]) -> bool:
    """Tell whether a mapping goes from runs' names to labels, and not from labels to runs."""
    return group.keys() <= {run.name for run in runs} and all(isinstance(v, str) for v in group.values())


def _matching(glob: str, places: Mapping[str, Place], shared: int) -> list[str]:
    """List the runs whose name or path matches, or that lie in a folder that does.

    A path may be whole, or begin in the current folder, or leave out the `shared` parts of all the runs'.
    """
    pattern = glob.replace(os.sep, "/").rstrip("/")
    whole = Path(os.path.expanduser(pattern)).resolve().as_posix()  # noqa: PTH111 (Path raises for "~old*")
    # Were `*low*` tried from the current folder, every run under tensorflow/ would match.
    is_path = "/" in glob or os.sep in glob or Path(pattern).exists()

    def matches(text: str, pattern: str) -> bool:
        return text == pattern or fnmatchcase(text, pattern) or fnmatchcase(text, f"{pattern}/*")

    return [
        name
        for name, place in places.items()
        if matches(name, pattern)
        or matches("/".join(place[shared:]), pattern)
        or (is_path and matches(Path(*place).as_posix(), whole))
    ]


def _pairs(
    given: Mapping[str, object] | Names, flag: str, form: str, split: Callable[[str, str], Sequence[str]]
) -> Iterator[tuple[str, object]]:
    """Yield each key with each of its values, from a mapping or from texts that `split` cuts at a "="."""
    if isinstance(given, Mapping):
        for key, values in given.items():
            yield from (
                (str(key), v) for v in (values if isinstance(values, list | tuple | set) else [values])
            )
        return
    for text in names(given):
        key, _, value = (part.strip() for part in split(text, "="))
        if not (key and value):
            raise UsageError(Message(flag + " cannot use {}.", text), f"Write it as {form}.")
        yield key, value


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
        end = curves_end(behavior) if by_play else found.end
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
