"""Scoring runs by how their present policies played: in episodes, or in matches against each other."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from hubruns.analyze.board import by_env
from hubruns.analyze.metric import RATING, REWARD, Metric, metric_named
from hubruns.boards import load
from hubruns.boards.arguments import BoardSpec, parse_board_options
from hubruns.boards.entries import Entries
from hubruns.boards.matches import rank_league
from hubruns.boards.players import player_hash, policy_places, present_policy
from hubruns.comparison.measure import Measurement, Played
from hubruns.core.board import Entry, Summary, Unranked
from hubruns.core.errors import HubrunsError
from hubruns.core.evaluation import Evaluation
from hubruns.core.files import RunFiles, RunLayout
from hubruns.core.options import BoardOptions, CompareOptions
from hubruns.core.play import side_behaviors
from hubruns.core.redaction import publishable
from hubruns.core.run import Behavior, Origin, Run
from hubruns.core.wording import listed
from hubruns.results.episode_scores import CurrentPolicy, EpisodeIndex
from hubruns.results.match_rows import written_name
from hubruns.results.named_files import read_episodes, read_match_files
from hubruns.results.ratings.merge import policy_label
from hubruns.results.ratings.methods import rating_covariance
from hubruns.sources.policies import policy_location
from hubruns.sources.policy_files import PolicyLocation
from hubruns.sources.runs import runs_and_policies
from hubruns.sources.selected import SelectedRun
from hubruns.sources.selection import Source
from hubruns.sources.workspace import Workspace


def played_runs(
    sources: Sequence[Source], options: CompareOptions
) -> tuple[load.Runs, dict[str, Played], Metric]:
    """Read the runs with the behaviors that were played, and score those, by their names in lower case.

    A policy file without logs is a run too.
    """
    selection, spec = parse_board_options(sources, cast(BoardOptions, options))
    with Workspace(selection) as workspace:
        index = read_episodes(spec.evaluations, selection.notice, workspace) if spec.evaluations else None
        found = list(runs_and_policies(workspace))
        selected = [_with_files(each) for each in found if isinstance(each, SelectedRun)]
        bare = [each for each in found if isinstance(each, PolicyLocation)]
        if not found:
            workspace.problems.raise_errors()
        if index:
            played = _evaluated(workspace, index, selected, bare)
        else:
            played = _rated(workspace, spec, selected, bare)
    reasons = {s.no_score_reason: name for each in played.values() for name, s in each.scores.items()}
    if not (played := {key: each for key, each in played.items() if each.setup}):
        why = "".join(f"{name}: {reason}. " for reason, name in list(reasons.items())[:2])
        raise HubrunsError(
            "None of these runs' policies has a result.",
            f"{why}Play them with `hubruns evaluate` or `match`.",
        )
    if others := {name for each in selected for name in each.behaviors if name.casefold() not in played}:
        selection.notice(f"Not compared, since no policy has a result: {listed(sorted(others))}.")
    runs = []
    for run in [*(each.content for each in selected), *map(_without_logs, bare)]:
        behaviors = tuple(
            each.scores[run.name].behavior for each in played.values() if run.name in each.scores
        )
        if behaviors or not run.behaviors:
            runs.append(cast(load.Run, replace(run, behaviors=behaviors)))
    problems = workspace.problems
    return (
        load.Runs(tuple(runs), problems.unranked_by_name(), problems.complete, problems.messages),
        played,
        REWARD if index else metric_named(spec.rules.metric or RATING.name),
    )


def _with_files(selected: SelectedRun[Run]) -> SelectedRun[Run]:
    """Give a local run that was loaded earlier the folder of its policies again."""
    run = selected.content
    if selected.files or run.repo or not run.origin:
        return selected
    return replace(
        selected, files=RunFiles(run.name, Path(run.origin.folder), RunLayout("", (), run.weights))
    )


def _without_logs(place: PolicyLocation) -> Run:
    """Make a run of a policy that has no logs."""
    if place.commit:
        return Run(place.name, place.commit.record.id, origin=Origin(place.prefix, place.commit.record.id))
    return Run(place.name, origin=Origin(str(Path(place.folder or "", min(place.files)))))


def _evaluated(
    workspace: Workspace,
    index: EpisodeIndex,
    selected: Sequence[SelectedRun[Run]],
    bare: Sequence[PolicyLocation],
) -> dict[str, Played]:
    """Score each run's present policy by its episodes in the one setup that most of them share."""
    policies = [
        (each.name, behavior, present_policy(workspace, policy_location(workspace, each), behavior.name))
        for each in selected
        for behavior in each.content.behaviors
        if behavior.name in each.behaviors
    ]
    games = {policy.behavior for policy in index.latest_policies()} if bare else set()
    for place in bare:
        for stem in place.exported_behaviors():
            found = present_policy(workspace, place, stem)
            # One that was never played is taken for a policy of the file's game, if that has only one.
            names = (isinstance(found, str) and index.behaviors(found)) or (games if len(games) == 1 else ())
            policies += (
                (place.name, Behavior(name), found) for name in names if workspace.selection.wants(name)
            )
    known = [CurrentPolicy(name, b.name, found) for name, b, found in policies if isinstance(found, str)]
    evaluations = dict(zip(known, index.evaluations(known), strict=True))
    played: dict[str, Played] = {}
    for name, behavior, found in policies:
        own = played.setdefault(key := behavior.name.casefold(), Played(""))
        result = evaluations[CurrentPolicy(name, behavior.name, found)] if isinstance(found, str) else found
        if isinstance(found, str):
            own.policies[name] = found
        if isinstance(result, Evaluation):
            own.scores[name] = Measurement(behavior, None, result.mean, result.low, result.high)
            signal = " The score is the group reward." if result.signal == "group_reward" else ""
            setup = f"They were played {result.setup.describe()}.{signal}"
            played[key] = replace(own, setup=setup, against_itself=result.self_play)
        else:
            own.scores[name] = _unscored(behavior, result)
    return played


def _rated(
    workspace: Workspace,
    spec: BoardSpec,
    selected: Sequence[SelectedRun[Run]],
    bare: Sequence[PolicyLocation],
) -> dict[str, Played]:
    """Rate each run's present policy as a league's board does."""
    assert spec.matches
    files = read_match_files(workspace, spec.matches.sources, spec.matches.columns, spec.rules)
    entries = [
        Entry(each.name, Summary(each.name, behavior), each.content.repo, each.content.revision)
        for each in selected
        for behavior in each.behaviors
    ]
    collected = Entries(entries, {each.name: cast(Any, each) for each in selected}, without_logs=list(bare))
    league = rank_league(workspace, files, by_env(entries), spec.rules, collected, ())
    game = side_behaviors(league.board.env)[0]
    behaviors = {
        s.name: b for s in selected for b in s.content.behaviors if b.name.casefold() == game.casefold()
    }
    behaviors |= {place.name: Behavior(game) for place in bare}
    rows = {written_name(row.name): row for row in league.board.rows}
    unranked = {written_name(each.name): each for each in league.unranked}
    hashes: Mapping[str, str | None] = {}
    if any(file.matches.details for file in files):
        places = policy_places(workspace, collected, league.board.env)
        hashes = {place.name: player_hash(workspace, place, own) for place, own in places}
    # Ratings are comparable only among players whom a chain of matches connects.
    own_rows = {name: rows[written_name(name)] for name in behaviors if written_name(name) in rows}
    connected = Counter(row.group for row in own_rows.values()).most_common(1)

    policies = {name: sha256 for name in behaviors if (sha256 := hashes.get(name))}
    # The league rates a policy under one name, which need not be that of the copy that counts here.
    rated = {policies[name]: name for name in own_rows if name in policies}
    players = {name: rated.get(policies.get(name, ""), name) for name in behaviors}

    def score(name: str, behavior: Behavior) -> Measurement:
        row, sha256 = own_rows.get(name), hashes.get(name)
        # In the next two cases a board would let the run keep the rating of an earlier policy.
        if hashes and sha256 is None:
            return Measurement(behavior, "its policy file is missing or unreadable", lost=True)
        if why := unranked.get(written_name(policy_label(name, sha256 or ""))) or unranked.get(
            written_name(name)
        ):
            return _unscored(behavior, why)
        if row is None or row.group != connected[0][0]:
            return Measurement(behavior, "no match connects it to the other runs", lost=True)
        return Measurement(behavior, None, row.value, row.low, row.high)

    scores = {name: score(players[name], behavior) for name, behavior in behaviors.items()}
    if all(each.value is None for each in scores.values()):
        return {game.casefold(): Played("", scores)}
    ranked = [name for name, each in scores.items() if each.value is not None]
    covariance = rating_covariance(league.matches, [own_rows[players[name]].name for name in ranked])
    # Copies of one policy make it singular, so it has no Cholesky factor.
    variances, directions = np.linalg.eigh(covariance)
    root = directions * np.sqrt(np.maximum(variances, 0))
    # Ratings are relative, so a shift of them all is no error.
    noise = dict(zip(ranked, (root - root.mean(axis=0)).tolist(), strict=True))
    setup = f"The ratings come from the matches in {spec.matches.name}."
    return {game.casefold(): Played(setup, scores, policies, own_rows.keys(), noise=noise)}


def _unscored(behavior: Behavior, why: Unranked) -> Measurement:
    """Turn a board's reason for having no score into a comparison's."""
    reason = publishable(why.reason).removesuffix(".")
    reason = reason[0].lower() + reason[1:] if reason.startswith(("It", "The ")) else reason
    return Measurement(behavior, reason, lost=why.code != "same-policy")
