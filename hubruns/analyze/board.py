"""Boards from entries and rules. Every entry ends up in a row or among the unranked."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from hubruns.analyze.claims import claimed_mean
from hubruns.analyze.environments import KNOWN, spelled
from hubruns.analyze.ranking import ordered, ranked
from hubruns.model.board import Board, Entry, Metric, Row, Rules, Unranked
from hubruns.model.match import Rating

T = TypeVar("T")

MIN_EPISODES = 30
MIN_GAMES = 30


def by_env(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Entries by behavior name, ignoring case, under Unity's spelling or else the commonest."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault((entry.summary.behavior or "").casefold(), []).append(entry)
    named = {}
    for _, group in sorted(groups.items()):
        name = Counter(sorted(entry.summary.behavior or "" for entry in group)).most_common(1)[0][0]
        named[spelled(name) if spelled(name) in KNOWN and len(spelled(name)) == len(name) else name] = group
    return named


def duplicates(entries: Iterable[Entry]) -> list[list[Entry]]:
    """The sets of entries that have the same logs, each with its original first."""
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.summary.fingerprint:
            groups.setdefault(entry.summary.fingerprint, []).append(entry)
    return [sorted(g, key=lambda e: (e.arrival, e.summary.name)) for g in groups.values() if len(g) > 1]


def log_board(env: str, entries: Sequence[Entry], rules: Rules) -> tuple[Board, list[Unranked]]:
    """Rank by reward or by training ELO."""
    with_elo = sum(entry.summary.elo is not None for entry in entries)
    metric: Metric = rules.metric or ("elo" if 2 * with_elo > len(entries) else "reward")
    left = _Left(env)
    having = []
    for entry in entries:
        if (entry.summary.elo if metric == "elo" else entry.summary.score) is not None:
            having.append(entry)
        else:
            left.add(entry, *_why_no_value(entry, metric, rules))
    kept = _admit(having, rules, left)
    usual_parameters = _majority(e.summary.parameters for e in kept)
    if metric == "elo":
        steps = statistics.median([e.summary.steps or 0 for e in kept] or [0])
        rows = [_elo_row(e, steps, _flags(e, rules, usual_parameters)) for e in kept]
    else:
        signal = _majority(e.summary.score.signal for e in kept if e.summary.score)
        rows = [_reward_row(e, signal, _flags(e, rules, usual_parameters)) for e in kept]
    return Board(env, metric, _cut(rows, rules, left)), left.unranked


def match_board(
    env: str, entries: Sequence[Entry], ratings: Sequence[Rating], rules: Rules
) -> tuple[Board, list[Unranked]]:
    """Rank by match results, with each player's logs beside its rating where there are any."""
    metric: Metric = rules.metric or "rating"
    left = _Left(env)
    players = {rating.player.casefold(): rating for rating in ratings}
    joined: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda e: e.summary.name):
        names = (name.casefold() for name in (entry.summary.name, entry.repo) if name)
        if player := next((name for name in names if name in players and name not in joined), None):
            joined[player] = entry
        else:
            left.add(entry, "no-matches", "It has played no match.", "Enter it in the next round of matches.")
    admitted = {id(entry) for entry in _admit(list(joined.values()), rules, left)}
    usual_parameters = _majority(e.summary.parameters for e in joined.values())
    rows = []
    for rating in ratings:
        games = rating.wins + rating.draws + rating.losses
        row = Row(
            rating.player,
            rating.value,
            low=rating.low,
            high=rating.high,
            source="matches",
            provisional=metric == "rating" and games < MIN_GAMES,
            wins=rating.wins,
            draws=rating.draws,
            losses=rating.losses,
            group=rating.group,
        )
        logs = joined.get(rating.player.casefold())
        if logs is None and rules.min_steps:
            left.add_row(row, "too-few-steps", "Without logs, its steps are unknown.", "Upload its logs.")
        elif logs is None:
            rows.append(row)
        elif id(logs) in admitted:
            rows.append(
                replace(
                    row,
                    name=logs.summary.name,
                    repo=logs.repo,
                    revision=logs.revision,
                    steps=logs.summary.steps,
                    training_elo=logs.summary.elo,
                    claimed=logs.claim,
                    flags=tuple(_flags(logs, rules, usual_parameters)),
                )
            )
    return Board(env, metric, _cut(rows, rules, left)), left.unranked


class _Left:
    """Collects what one board leaves unranked."""

    def __init__(self, env: str) -> None:
        self._env = env
        self.unranked: list[Unranked] = []

    def add(self, entry: Entry, code: str, reason: str, fix: str) -> None:
        self.unranked.append(Unranked(entry.summary.name, self._env, code, reason, fix, entry.claim))

    def add_row(self, row: Row, code: str, reason: str, fix: str) -> None:
        self.unranked.append(Unranked(row.name, self._env, code, reason, fix, row.claimed))


def _why_no_value(entry: Entry, metric: Metric, rules: Rules) -> tuple[str, str, str]:
    if rules.at_step and entry.summary.lack is None and (entry.summary.steps or 0) >= rules.at_step:
        what = "ELO" if metric == "elo" else "reward"
        return (
            "no-score-at-step",
            f"Its logs hold no {what} near step {rules.at_step:,}.",
            "Upload its event files.",
        )
    if metric == "elo":
        return "no-elo", "It has no self-play ELO.", "Train it with self_play, or rank with --metric reward."
    reason, fix = entry.summary.lack or ("Its logs hold no reward.", "Upload its event files.")
    return "no-score", reason, fix


def _admit(entries: Sequence[Entry], rules: Rules, left: _Left) -> list[Entry]:
    originals = {id(copy): group[0].summary.name for group in duplicates(entries) for copy in group[1:]}
    kept = []
    for entry in entries:
        steps = entry.summary.steps
        if original := originals.get(id(entry)):
            left.add(entry, "duplicate", f"It has the same logs as {original}.", "Upload a run of its own.")
        elif rules.min_steps and (steps or 0) < rules.min_steps:
            trained = "Its steps are unknown" if steps is None else f"It trained for {steps:,} steps"
            reason = f"{trained}; the rules ask for {rules.min_steps:,}."
            left.add(entry, "too-few-steps", reason, "Train on with --resume.")
        else:
            kept.append(entry)
    return kept


def _flags(entry: Entry, rules: Rules, usual_parameters: str | None) -> list[str]:
    summary = entry.summary
    flags = list(summary.warnings)
    claimed = claimed_mean(entry.claim) if entry.claim else None
    if (
        claimed is not None
        and summary.plausible
        and not summary.plausible[0] <= claimed <= summary.plausible[1]
    ):
        flags.append("claim-differs")
    if usual_parameters and summary.parameters not in (None, usual_parameters):
        flags.append("parameters-differ")
    if rules.at_step and (summary.steps or 0) < 0.99 * rules.at_step:
        flags.append("short-of-budget")
    if entry.stale:
        flags.append("not-refreshed")
    return flags


def _reward_row(entry: Entry, usual_signal: str | None, flags: list[str]) -> Row:
    summary, score = entry.summary, entry.summary.score
    assert score is not None
    if score.signal != (usual_signal or "reward"):
        flags.append("signal-differs")
    few = score.episodes is not None and score.episodes < MIN_EPISODES
    return Row(
        summary.name,
        score.mean,
        low=score.low,
        high=score.high,
        revision=entry.revision,
        repo=entry.repo,
        steps=summary.steps,
        source=score.source,
        signal=score.signal,
        std=score.std,
        episodes=score.episodes,
        provisional=few or score.source == "checkpoints",
        flags=tuple(flags),
        claimed=entry.claim,
        training_elo=summary.elo,
    )


def _elo_row(entry: Entry, median_steps: float, flags: list[str]) -> Row:
    summary = entry.summary
    assert summary.elo is not None
    return Row(
        summary.name,
        summary.elo,
        revision=entry.revision,
        repo=entry.repo,
        steps=summary.steps,
        source="self-play",
        provisional=(summary.steps or 0) < median_steps / 10,
        flags=tuple(flags),
        claimed=entry.claim,
        training_elo=summary.elo,
    )


def _cut(rows: Sequence[Row], rules: Rules, left: _Left) -> tuple[Row, ...]:
    if rules.best_per_author:
        best: dict[tuple[int | None, str], Row] = {}
        for row in ordered(rows):
            better = best.setdefault((row.group, row.name.partition("/")[0].casefold()), row)
            if better is not row:
                reason = f"Its author's best run is {better.name}."
                left.add_row(row, "not-authors-best", reason, "Rank without --best-per-author.")
        rows = list(best.values())
    shown = []
    for row in ranked(rows):
        if rules.top and row.rank > rules.top:
            left.add_row(
                row, "outside-top", f"Its rank is {row.rank}, outside the top {rules.top}.", "Raise --top."
            )
        else:
            shown.append(row)
    return tuple(shown)


def _majority(values: Iterable[T | None]) -> T | None:
    counts = Counter(value for value in values if value is not None)
    return next((value for value, count in counts.items() if 2 * count > counts.total()), None)
