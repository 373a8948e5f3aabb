"""Joining the players of match files to the selected runs, and finding the policies that those have now."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hubruns.boards.arrivals import ask_upload_times
from hubruns.boards.entries import Entries
from hubruns.core.board import Entry, Unranked
from hubruns.core.errors import BadFileError, Message, UsageError
from hubruns.core.match import NamedMatchFile, Player
from hubruns.core.play import combined_hash, side_behaviors
from hubruns.core.wording import listed
from hubruns.results.match_rows import name_key, written_name
from hubruns.sources.addresses import hub_source
from hubruns.sources.policies import policy_location, policy_sha256
from hubruns.sources.policy_files import PolicyLocation, read_policy
from hubruns.sources.visibility import repo_in
from hubruns.sources.workspace import Workspace

_MOST_OWNERS_NAMED = 10


class Field(NamedTuple):
    """The selection's `players`, and the present name for each name in the files whose repo was renamed.

    Of the players that have one policy file, the one that had it first comes first.
    """

    players: list[Player]
    renames: dict[str, str]


def as_hub_id(player: str) -> str:
    """Turn a Hub URL into an id, with its revision unless that is main. Return any other name as it is."""
    # An id has one slash. This spares the usual names the work of being parsed as addresses.
    source = hub_source(player) if player.count("/") > 1 else None
    if source is None:
        return player
    return f"{source.repo}@{source.revision}" if source.revision else source.repo


def repo_of(name: str) -> str:
    """Return the repo that a name such as `ada/soccer@v2` or `ada/soccer/run1` belongs to, in lower case."""
    return "/".join(name.partition("@")[0].split("/")[:2]).casefold()


def env_of_players(players: Iterable[str], groups: Mapping[str, Sequence[Entry]]) -> str | None:
    """Find the matches' environment: the only one in `groups`, or the only one that has their players."""
    if len(groups) == 1:
        return next(iter(groups))
    names = {as_hub_id(player).casefold() for player in players}
    envs = [env for env, entries in groups.items() if any(names & _names_of(entry) for entry in entries)]
    envs = envs or [
        env for env, entries in groups.items() if any(_owner_of(entry) in names for entry in entries)
    ]
    if len(envs) > 1:
        raise UsageError(
            f"The matches' players are on several boards: {', '.join(envs)}.",
            Message("Choose one with --env."),
        )
    return next(iter(envs), None)


def join_players(
    workspace: Workspace,
    files: Sequence[NamedMatchFile],
    field: Field,
    entries: Sequence[Entry] = (),
    left_out: Iterable[Unranked] = (),
) -> tuple[dict[str, str], list[str]]:
    """Map each name in `files` to the one under which it is rated, and return that with notes on doubts.

    That is its run's name, if it names the run, the repo of one of `entries`, or the owner of only that repo.
    An owner may also have meant one of the repos that were `left_out`.
    """
    written = (
        name for file in files for name in (*sorted(file.matches.players), *(r.name for r in file.refusals))
    )
    ids = {name: as_hub_id(field.renames.get(name, name)) for name in written}
    entries = sorted(entries, key=lambda entry: entry.name)
    spelled, notes = _spellings(files, ids, [*entries, *field.players])
    with_logs = {entry.name for entry in entries}
    others = {each.name for each in left_out} | ({each.name for each in field.players} - with_logs)
    stands_for, unclear = _repos_and_owners(ids.values(), entries, others | workspace.visibility.hidden)
    if unclear:
        owners = listed(unclear, _MOST_OWNERS_NAMED)
        notes.append(
            f"A player who owns several repos is joined to none: {owners}. Name the repo in the match file."
        )
    names = {written: spelled[id] for written, id in ids.items()}
    names |= {old: stands_for.get(new.casefold(), new) for old, new in names.items() if new not in with_logs}
    return names, notes


def _repos_and_owners(
    players: Iterable[str], entries: Sequence[Entry], other_repos: Iterable[str]
) -> tuple[dict[str, str], list[str]]:
    """Find the entry that each repo or owner stands for, in lower case, and the owners of several."""
    named = {name.casefold() for name in players}
    repos_by_owner: dict[str, set[str]] = {}
    for name in (*named, *other_repos, *(entry.repo for entry in entries if entry.repo)):
        if "/" in name:
            repos_by_owner.setdefault(name.partition("/")[0].casefold(), set()).add(repo_of(name))
    # A repo's id stands for the first of its runs that is not a player under its own name.
    stands_for: dict[str, str] = {}
    for entry in entries:
        if entry.repo and (entry.name == entry.repo or entry.name.casefold() not in named):
            stands_for.setdefault(entry.repo.casefold(), entry.name)
    unclear = []
    for owner in sorted((named & set(map(_owner_of, entries))) - {name_key(each.name) for each in entries}):
        repo, *others = repos_by_owner[owner]
        if others:
            unclear.append(owner)
        elif repo in stands_for:
            stands_for[owner] = stands_for[repo]
    return stands_for, unclear


def _spellings(
    files: Sequence[NamedMatchFile], ids: Mapping[str, str], runs: Sequence[Entry | Player]
) -> tuple[dict[str, str], list[str]]:
    """Choose one spelling for each of the values of `ids`, and return those with a note on the guesses.

    People type a name in any letter case, and the Hub ignores it, but `ppo` and `PPO` may be two folders.
    They are two players if two runs have those names, if hubruns wrote them, or if they played each other.
    """
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(ids.values()):
        alike.setdefault(name.casefold(), []).append(name)
    runs_alike: dict[str, dict[str, Entry | Player]] = {}
    for run in runs:
        runs_alike.setdefault(name_key(run.name), {}).setdefault(written_name(run.name), run)
    exact = {name for file in files for name in _exact_names(file, ids)}
    spelled, guesses = {}, []
    for key, names in alike.items():
        named = runs_alike.get(key, {})
        only = next(iter(named.values())) if len(named) == 1 else None
        usual = next((name for name in names if name in exact), names[0])
        for name in names:
            if name in named:
                spelled[name] = named[name].name
            elif only and (only.repo or name not in exact):
                spelled[name] = only.name
            else:
                spelled[name] = name if named or name in exact else usual
        if len({spelled[name] for name in names}) < len(names) and not repo_in(key):
            guesses.append(" = ".join(names))
    note = f"These names are taken for one player's: {listed(guesses)}. If they are two, rename one."
    return spelled, [note] if guesses else []


def _exact_names(named: NamedMatchFile, ids: Mapping[str, str]) -> Iterator[str]:
    """Yield the `ids` of the names that hubruns wrote, or that met a name which differs only in case."""
    file = named.matches
    own = [ids[name] for name in file.players]
    keys = [name.casefold() for name in own]
    if file.details:
        yield from (*own, *(ids[each.name] for each in named.refusals))
    elif len(set(keys)) < len(set(own)):
        for first, second in zip(file.first, file.second, strict=True):
            if keys[first] == keys[second] and not repo_in(own[first]):
                yield from (own[first], own[second])


def _names_of(entry: Entry) -> set[str]:
    """Return the names under which an entry may play, in lower case: its run's and its repo's."""
    return {name.casefold() for name in (entry.name, entry.repo) if name}


def _owner_of(entry: Entry) -> str | None:
    """Return the owner of an entry's repo in lower case, or None for a local run."""
    return entry.repo.partition("/")[0].casefold() if entry.repo else None


def require_no_due(workspace: Workspace) -> None:
    """Raise UsageError if a board of results alone has a due date, since no result says what was in time."""
    if workspace.selection.due is not None:
        raise UsageError(
            Message("--due chooses each repo's submission, but no repo is selected."),
            Message("Name the entrants, as with --env or --from."),
        )


def present_policy(workspace: Workspace, place: PolicyLocation, behavior: str) -> str | Unranked:
    """Find the hash of the policy that a behavior has now, or why it has none. No weights are downloaded."""
    file = place.exported(behavior)
    try:
        if file is None:
            raise place.missing_policy_error(behavior)
        if place.folder:
            return read_policy(place.folder / file).sha256
    except BadFileError as error:
        reason = error.about(file or f"{behavior}.onnx").cause
        return Unranked(place.name, behavior, error.code, reason, error.fix)
    assert place.commit
    if sha256 := policy_sha256(workspace, place.commit, place.prefix + file):
        return sha256
    reason = f"The hash of {file} is not known here, so no episodes can be shown to be its own."
    fix = "Run again with the network, or run `hubruns evaluate` on it with this store."
    return Unranked(place.name, behavior, "policy-unknown", reason, fix)


def policy_places(
    workspace: Workspace, collected: Entries, env: str
) -> Iterator[tuple[PolicyLocation, Sequence[str]]]:
    """Yield where each run's policies are, and the behaviors whose files it would play as `env`."""
    sides = side_behaviors(env)
    places = [(policy_location(workspace, run), run.behaviors) for run in collected.runs.values()]
    for place, trained in (*places, *((place, ()) for place in collected.without_logs)):
        own = trained or place.exported_behaviors()
        yield place, own if len(own) == len(sides) == 1 else sides


def player_hash(workspace: Workspace, place: PolicyLocation, behaviors: Sequence[str]) -> str | None:
    """Return the one hash of the policies that these behaviors have now, or None unless all are known."""
    found = [present_policy(workspace, place, behavior) for behavior in behaviors]
    known = [each for each in found if isinstance(each, str)]
    return combined_hash(known) if known == found else None


def selected_field(
    workspace: Workspace,
    collected: Entries,
    env: str,
    files: Sequence[NamedMatchFile] = (),
    renames: dict[str, str] | None = None,
    hashes: Mapping[str, str] | None = None,
) -> Field:
    """Make a player of each selected run, and of each policy without logs, that can play as `env`.

    `hashes` has those policies that were read already, by their runs' names. `files` are the games so far,
    and `renames` their `present_names`, if those are known.
    """
    players, policy_files = [], {}
    for place, behaviors in policy_places(workspace, collected, env):
        sha256 = (hashes or {}).get(place.name) or player_hash(workspace, place, behaviors)
        repo, revision = (place.commit.record.id, place.commit.commit) if place.commit else (None, None)
        players.append(Player(place.name, sha256, repo, revision))
        policy_files[place.name] = place, place.exported(behaviors[0])
    renames = present_names(workspace, collected, files) if renames is None else renames
    copies = Counter(player.sha256 for player in players if player.sha256)
    played = _names_and_policies(files, renames) if len(copies) < copies.total() else set()

    def precedence(player: Player) -> tuple[bool, float, str]:
        # Commit dates can be forged, so one that has played with the file precedes one that turns up later.
        uploaded = _uploaded(workspace, *policy_files[player.name]) if copies[player.sha256 or ""] > 1 else 0
        return (written_name(player.name), player.sha256) not in played, uploaded, player.name

    return Field(sorted(players, key=precedence), renames)


def present_names(
    workspace: Workspace, collected: Entries, files: Sequence[NamedMatchFile]
) -> dict[str, str]:
    """Map each name in `files` whose repo has been renamed to the name that it has now.

    A site follows only the selected repos, since another's new name may be private.
    """
    commits = [run.commit for run in collected.runs.values()]
    commits += (place.commit for place in collected.without_logs)
    selected = {commit.record.id for commit in commits if commit}
    # Without hashes, a name such as AC/DC need be no repo's.
    names = [
        name
        for file in files
        if selected or file.matches.details
        for name in (*file.matches.players, *(each.name for each in file.refusals))
    ]
    repos = {
        name: repo
        for name in names
        if (repo := repo_in(name)) and name.casefold() not in workspace.visibility.local
    }
    renamed = {
        former.lower(): now
        for now, formers in (workspace.former_names() if repos else {}).items()
        if now in selected or not workspace.selection.hide_private
        for former in formers
    }
    return {name: renamed[repo] + name[len(repo) :] for name, repo in repos.items() if repo in renamed}


def _names_and_policies(files: Sequence[NamedMatchFile], renames: Mapping[str, str]) -> set[tuple[str, str]]:
    """Collect each run's present name with each policy that it has played."""
    played = set()
    for _, file, _ in files:
        keys = [renames.get(name, name) for name in file.players]
        for first, second, game in zip(file.first, file.second, file.details or (), strict=False):
            if game:
                played |= {(keys[first], game.first_policy), (keys[second], game.second_policy)}
    return played


def _uploaded(workspace: Workspace, place: PolicyLocation, file: str | None) -> float:
    """Find when a policy file reached its repo, or else the commit's time. A local file comes last."""
    if (commit := place.commit) is None:
        return math.inf
    path, times = place.prefix + (file or ""), commit.snapshot.uploaded
    if file and path not in times:
        revision = commit.record.id, commit.commit
        times = ask_upload_times(workspace, {revision: {path}}).get(revision, times)
    # Git lets a commit have any date, but the Hub alone dates a repo's creation.
    return max(times.get(path, commit.snapshot.modified or math.inf), commit.record.created or 0)
