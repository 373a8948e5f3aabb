"""Boards of submitted runs, by their logs or by play. They are made from the ledger and episodes alone."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from hubruns.analyze.board import log_board
from hubruns.boards.evaluations import played_board
from hubruns.boards.standings import view_of, with_curve_found
from hubruns.contests.contest_file import AssignmentRules
from hubruns.contests.decisions import Decisions
from hubruns.contests.entered import (
    WITHDRAWN,
    EnteredRepo,
    SubmittedPolicy,
    first_holders,
    no_submission,
    policies_in,
)
from hubruns.contests.model import ContestStudent
from hubruns.core.board import Board, Rules, Unranked
from hubruns.core.evaluation import Evaluation
from hubruns.results.episode_scores import CurrentPolicy, EpisodeIndex
from hubruns.results.named_files import read_episodes
from hubruns.sources.ledger import Scoring
from hubruns.sources.workspace import Workspace


def open_board(
    workspace: Workspace,
    assignment: AssignmentRules,
    entered: Sequence[EnteredRepo],
    decisions: Decisions,
    hidden: Collection[str] = (),
) -> tuple[Board, list[Unranked]]:
    """Rank every run in the submissions that count, by play or by its logs, without the `hidden` repos."""
    env, spec = assignment.env, assignment.board_spec()
    scoring = Scoring(view_of(spec.rules), workspace.selection.events)
    shared = partial(_shared_with_copies, workspace, bool(spec.evaluations))
    in_time = {
        each.outcome.repo: [
            policy
            for submission in each.outcome.choice.in_time
            for policy in policies_in(workspace, each.entrant, submission, [env], scoring)
        ]
        for each in entered
    }
    holders = first_holders((policy for own in in_time.values() for policy in own), shared)
    counting, unranked = [], []
    for each in (each for each in entered if each.outcome.repo not in hidden):
        choice, decision = each.outcome.choice, decisions.of(assignment.name, each.entrant)
        own = [policy for policy in in_time[each.outcome.repo] if policy.submission is choice.submission]
        if decision and decision.decision != "accept":
            unranked.append(Unranked(each.outcome.repo, env, *WITHDRAWN))
            continue
        if decision and choice.backdated:
            own = policies_in(workspace, each.entrant, choice.backdated, [env], scoring)
        if not own:
            unranked.append(no_submission(each, env, [env]))
        for policy in own:
            if (first := holders.get(shared(policy), policy)).name == policy.name:
                counting.append(policy)
            else:
                unranked.append(_duplicate(env, policy, first, hidden))
    files = spec.evaluations
    episodes = read_episodes(files, workspace.selection.notice, workspace) if files else None
    board, left_out, _ = rank_policies(
        workspace, env, {each: each.name for each in counting}, spec.rules, episodes
    )
    return board, unranked + left_out


def marked_copies(
    workspace: Workspace,
    assignment: AssignmentRules,
    entered: Sequence[EnteredRepo],
    students: Sequence[ContestStudent],
    hidden: Collection[str],
) -> dict[str, Unranked]:
    """Find, by repo, the marks that are flagged for a run that a classmate had first, and not accepted."""
    flagged = {each.repo: each for each in students if {"same-events", "same-policy"} & set(each.flags)}
    if not flagged:
        return {}
    env, spec = assignment.env, assignment.board_spec()
    scoring = Scoring(view_of(spec.rules), workspace.selection.events)
    shared = partial(_shared_with_copies, workspace, bool(spec.evaluations))
    choices = [each.outcome.choice for each in entered]
    submissions = dict.fromkeys(own for each in choices for own in (*each.in_time, *each.candidates))
    policies = [own for each in submissions for own in policies_in(workspace, "", each, [env], scoring)]
    # The flags rest on the Hub's own times, so they go before the commits' dates.
    holders = first_holders(policies, shared, lambda policy: policy.submission.repo not in flagged)
    copies = {}
    for policy in policies:
        (repo, commit, *_), first = policy.submission, holders.get(shared(policy), policy)
        mark = flagged.get(repo)
        is_marked = mark and mark.commit == commit and mark.policy in (None, policy.sha256(workspace))
        if mark and is_marked and mark.decision != "accept" and first.submission.repo != repo:
            copies[repo] = replace(_duplicate(env, policy, first, hidden), name=repo)
    return copies


def _shared_with_copies(workspace: Workspace, is_played: bool, policy: SubmittedPolicy) -> object:
    """Return what a run's score rests on, which its duplicates have too."""
    return policy.weights(workspace) if is_played else policy.run.summary.identity.fingerprint


def _duplicate(env: str, copy: SubmittedPolicy, first: SubmittedPolicy, hidden: Collection[str]) -> Unranked:
    other = "another repo" if first.submission.repo in hidden else first.name
    reason = f"It is the same run as that of {other}, which had it first."
    return copy.left_out(env, "duplicate", reason, "Upload a run of its own.")


def rank_policies(
    workspace: Workspace,
    env: str,
    names: Mapping[SubmittedPolicy, str],
    rules: Rules,
    episodes: EpisodeIndex | None,
) -> tuple[Board, list[Unranked], dict[str, str]]:
    """Rank runs under the `names` given: by their policies' `episodes`, or without any by their logs.

    Returns:
        The board, what has no row, and by name the note on each played score that the logs cannot explain.
    """
    entries = {policy: policy.entry._replace(name=name) for policy, name in names.items()}
    if episodes is None:
        return *log_board(env, *with_curve_found(list(entries.values()), rules)), {}
    outcomes: dict[SubmittedPolicy, Evaluation | Unranked] = {}
    current = {}
    for policy in entries:
        if policy.run.policy.path is None or policy.run.policy.misnamed:
            outcomes[policy] = policy.left_out(
                env, "no-policy", f"It has no {env}.onnx to play.", "Upload that file."
            )
        elif sha256 := policy.sha256(workspace):
            current[policy] = CurrentPolicy(policy.name, env, sha256)
        else:
            reason = "The hash of its policy is not known."
            outcomes[policy] = policy.left_out(env, "policy-unknown", reason, "Run again later.")
    outcomes.update(zip(current, episodes.evaluations(list(current.values())), strict=True))
    return played_board(env, [(entry, outcomes[policy]) for policy, entry in entries.items()], rules)
