"""A contest's league: which policies take part, playing their missing games, and rating them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from operator import itemgetter

from hubruns.analyze.board import Admission
from hubruns.analyze.metric import metric_of
from hubruns.boards.matches import rate_policies
from hubruns.contests.contest_file import AssignmentRules
from hubruns.contests.decisions import Decision, Decisions
from hubruns.contests.entered import (
    WITHDRAWN,
    EnteredRepo,
    SubmittedPolicy,
    download_policies,
    first_holders,
    no_submission,
    policies_in,
)
from hubruns.contests.marking import LeagueResult
from hubruns.contests.playing import check_setup, open_builds, present_setup
from hubruns.core.board import Board, Row, Unranked
from hubruns.core.codes import look_up
from hubruns.core.errors import HubrunsError
from hubruns.core.match import LeagueConfig, NamedMatchFile, Player
from hubruns.core.play import PolicyFile, side_behaviors
from hubruns.play.league import lacks_games, play_missing_games, two_team_behavior
from hubruns.play.pool import WorkerPool
from hubruns.results.games_file import GamesFile
from hubruns.results.refusals import conditions_of, refused_hashes
from hubruns.sources.deadlines import Submission
from hubruns.sources.workspace import Workspace

_ASK_ORGANISER = "Ask the organiser whether it can count."


@dataclass
class Entrant:
    """One entrant of a league.

    Attributes:
        policies: Each that it submitted, once, and the latest first.
        doubts: Why some of those play only if the organiser accepts them.
        playing: Those that take part.
        passed_over: The later ones that do not, each with the reason.
    """

    name: str
    repos: list[EnteredRepo]
    decision: Decision | None
    policies: list[SubmittedPolicy] = field(default_factory=list)
    doubts: dict[SubmittedPolicy, Unranked] = field(default_factory=dict)
    playing: list[SubmittedPolicy] = field(default_factory=list)
    passed_over: dict[SubmittedPolicy, Unranked] = field(default_factory=dict)

    @property
    def undecided(self) -> tuple[SubmittedPolicy, Unranked] | None:
        """The latest policy that is passed over until the organiser decides on it, with the doubt."""
        return next((each for each in self.passed_over.items() if each in self.doubts.items()), None)


class ContestLeague:
    """One assignment's league. `results` are its games and refusals, and `added` counts the new games."""

    def __init__(
        self,
        workspace: Workspace,
        assignment: AssignmentRules,
        entered: Sequence[EnteredRepo],
        decisions: Decisions,
        results: NamedMatchFile,
    ) -> None:
        self._workspace = workspace
        self._assignment = assignment
        self._game = assignment.game
        self._decisions = decisions
        self._files: dict[SubmittedPolicy, PolicyFile | Unranked] = {}
        self.results = results
        self.added = 0
        self.entrants: dict[str, Entrant] = {}
        for each in entered:
            decision = decisions.of(assignment.name, each.entrant)
            self.entrants.setdefault(each.entrant, Entrant(each.entrant, [], decision)).repos.append(each)
        self._submitted = [policy for each in self.entrants.values() for policy in self._list_policies(each)]
        self._line_up()

    def play(self, file: GamesFile) -> None:
        """Play the missing games into `file`. A refused policy gives way to its entrant's one before."""
        assignment, options = self._assignment, self._assignment.options
        stored = self.results.setups()
        earlier = stored[-1] if self.results.matches.results and stored else None
        check_setup(assignment, earlier, present_setup(assignment, stored))
        with ExitStack() as opened:
            pool = None
            while players := self._players_to_play():
                pool = pool or opened.enter_context(open_builds(self._workspace, assignment, self._files))
                conditions, known = self._launched_conditions(pool), file.refusals
                check_setup(assignment, earlier, pool.setup)
                progress, before = self._workspace.selection.progress, len(self.results.matches.results)
                try:
                    play_missing_games(
                        pool, conditions, players, file, options["games"], options["seed"], progress
                    )
                finally:
                    self.results = file.results()
                    self.added += len(self.results.matches.results) - before
                    self._line_up()
                if file.refusals == known:
                    break

    def rate(
        self, notice: Callable[[str], None], hidden: Collection[str] = ()
    ) -> tuple[Board, list[Unranked], dict[SubmittedPolicy, str]]:
        """Rate the players, naming none of the `hidden` repos.

        Returns:
            The board, what has no row, and the name under which each policy is listed.
        """
        env, players, unranked = self._assignment.env, list[Player](), list[Unranked]()
        names, taken = dict[SubmittedPolicy, str](), set[str]()
        listed: dict[Hashable, tuple[str, str]] = {}
        entrants = self.entrants.values()
        # Players are named first. What several entrants link to is listed once.
        for entrant, policy in (
            *((each, policy) for each in entrants for policy in each.playing),
            *((each, policy) for each in entrants for policy in each.passed_over),
        ):
            (repo, commit, *_), summary = policy.submission, policy.run.summary
            if repo in hidden:
                continue
            name = policy.name_with_commit if policy.name in taken else policy.name
            first, its_name = listed.setdefault((repo, policy.weights(self._workspace)), (entrant.name, name))
            if first != entrant.name:
                names.setdefault(policy, its_name)
                continue
            names[policy] = name
            taken.add(name)
            if why := entrant.passed_over.get(policy):
                unranked.append(replace(why, name=name, reason=self._reason(entrant, policy, hidden)))
            else:
                players.append(
                    Player(name, self._sha256(policy), repo, commit, summary.trained_steps, summary.flags)
                )
        unranked += (each for entrant in entrants for each in self._unused_repos(entrant))
        rules = self._assignment.board_spec().rules
        uncut = replace(rules, top=None, best_per_author=False)
        league = rate_policies(self.results, self._conditions(), players, uncut, notice)
        # Provisional rows come last, which must not befall a player who has all the games that the rules ask.
        enough, admission = self._assignment.options["games"], Admission(env, rules)
        rows = [
            replace(
                row, provisional=row.provisional and _games_of(row) < enough, rank_low=None, rank_high=None
            )
            for row in league.board.rows
        ]
        board = replace(admission.board(rows, metric_of(league.board)), matches=league.board.matches)
        unranked += (*league.unranked, *admission.unranked)
        return board, [replace(each, env=env) for each in unranked if each.name not in hidden], names

    def results_by_entrant(
        self, board: Board, unranked: Sequence[Unranked], names: Mapping[SubmittedPolicy, str]
    ) -> dict[str, LeagueResult]:
        """Give each entrant its best row among what `rate` returned, or else why it has none."""
        outcomes: list[Row | Unranked] = [*board.rows, *board.below_top, *unranked]
        by_name = {each.name: each for each in reversed(outcomes)}
        workspace, assignment = self._workspace, self._assignment
        trained_after = assignment.grading().trained_after
        claimants: dict[str, set[str]] = {}
        for entrant in self.entrants.values():
            for repo in (each.outcome.repo for each in entrant.repos):
                if not self._decisions.voids_link(assignment.name, entrant.name, repo, workspace.ledger):
                    claimants.setdefault(repo, set()).add(entrant.name)
        results: dict[str, LeagueResult] = {}
        for entrant in self.entrants.values():
            own: dict[SubmittedPolicy, Row | Unranked] = {
                policy: replace(why, reason=self._reason(entrant, policy, ()))
                for policy, why in entrant.passed_over.items()
            }
            for policy in entrant.playing:
                if found := by_name.get(names[policy]):
                    own[policy] = found
            late = any(map(self._was_changed_late, entrant.repos))
            if not own:
                why = no_submission(entrant.repos[0], assignment.env, side_behaviors(self._game))
                results[entrant.name] = LeagueResult(why, why.name, late=late)
                continue
            policy, outcome = min(own.items(), key=lambda each: _best_first(each[1]))
            is_shared = any(each != entrant.name for each in claimants.get(policy.submission.repo, ()))
            flags = ["shared-link"] if is_shared else []
            flags += ["trained-early"] if policy.began_before(trained_after) else []
            if doubted := entrant.undecided:
                # The mark shows the submission that waits, since a decision is about what the mark shows.
                policy, doubt = doubted
                flags.append(doubt.code)
                outcome = outcome if isinstance(outcome, Row) else doubt
            if isinstance(outcome, Row):
                outcome = replace(outcome, flags=(*outcome.flags, *flags))
            results[entrant.name] = LeagueResult(outcome, *policy.submission[:2], self._sha256(policy), late)
        return results

    def _was_changed_late(self, entered: EnteredRepo) -> bool:
        """Check whether a push after the deadline changed a repo's policies."""

        def files(submission: Submission | None) -> list[object]:
            behaviors = side_behaviors(self._game)
            policies = policies_in(self._workspace, "", submission, behaviors) if submission else ()
            return [policy.files for policy in policies]

        choice, newest = entered.outcome.choice, entered.outcome.newest
        last = choice.backdated or choice.submission
        return newest != last and files(newest) != files(last)

    def _unused_repos(self, entrant: Entrant) -> Iterator[Unranked]:
        """Yield the reason for each of an entrant's repos of which no policy plays or was passed over."""
        env, used = self._assignment.env, (*entrant.playing, *entrant.passed_over)
        for entered in entrant.repos:
            repo = entered.outcome.repo
            if any(policy.submission.repo == repo for policy in used):
                continue
            if not any(policy.submission.repo == repo for policy in entrant.policies):
                yield no_submission(entered, env, side_behaviors(self._game))
            elif entrant.playing:
                reason = "Its entrant takes part with a later policy, or with this one under another repo."
                yield Unranked(repo, env, "superseded", reason, "Push a new policy to it to have it play.")
            else:
                yield Unranked(repo, env, *WITHDRAWN)

    def _list_policies(self, entrant: Entrant) -> Iterator[SubmittedPolicy]:
        """Fill in an entrant's `policies` and `doubts`, and yield every submitted run, repeated or not."""
        env, behaviors = self._assignment.env, side_behaviors(self._game)
        dated: dict[Hashable, tuple[float, SubmittedPolicy]] = {}
        for _, outcome, row in entrant.repos:
            choice, time, before = outcome.choice, 0.0, set[Hashable]()
            for submission in (*reversed(choice.in_time), *filter(None, [choice.backdated])):
                policies = policies_in(self._workspace, entrant.name, submission, behaviors)
                for policy in reversed(policies):
                    yield policy
                    if (key := (policy.name, policy.files)) not in before:
                        time = max(time, policy.pushed)
                        dated.pop(key, None)
                        dated[key] = time, policy
                    elif submission is not choice.backdated:
                        # A push that leaves a policy as it was does not make it a later one.
                        dated[key] = dated[key][0], policy
                    if submission is choice.backdated:
                        doubt = "backdated", choice.evidence or ""
                    elif row and row.other_owner:
                        doubt = "other-owner", "The repo is not of the account that the roster gives."
                    elif row and row.sent_late:
                        doubt = "late-row", look_up("late-row").meaning
                    else:
                        continue
                    entrant.doubts[policy] = policy.left_out(env, *doubt, _ASK_ORGANISER)
                before = {(policy.name, policy.files) for policy in policies}
        entrant.policies = [policy for _, policy in sorted(dated.values(), key=itemgetter(0))][::-1]

    def _line_up(self) -> None:
        """Choose the policies with which each entrant plays: its latest that are its own and can play."""
        workspace, env, games = self._workspace, self._assignment.env, self.results.matches
        first_names: dict[str, int] = {}
        for game, first, second in zip(games.details or (), games.first, games.second, strict=False):
            if game:
                first_names.setdefault(game.first_policy, first)
                first_names.setdefault(game.second_policy, second)

        def played_as_own(policy: SubmittedPolicy) -> bool:
            if (player := first_names.get(self._sha256(policy) or "")) is None:
                return False
            repo = "/".join(games.players[player].split("/")[:2])
            return workspace.ledger.present_name(repo) == policy.submission.repo

        # A commit's date can be set to anything, so a policy stays with the repo under which it has played.
        kept = (policy for policy in self._submitted if self._decided(policy) != "reject")
        self._holders = first_holders(kept, lambda policy: policy.weights(workspace), played_as_own)
        refused = refused_hashes(self.results.refusals, self._conditions())
        for entrant in self.entrants.values():
            entrant.playing, entrant.passed_over, taken = [], {}, set()
            for policy in entrant.policies:
                decided, sha256, weights = (
                    self._decided(policy),
                    self._sha256(policy),
                    policy.weights(workspace),
                )
                holder, file = self._holders.get(weights), self._files.get(policy)
                why = None
                if decided in ("withdraw", "reject"):
                    why = policy.left_out(env, *WITHDRAWN)
                elif decided is None and policy in entrant.doubts:
                    why = entrant.doubts[policy]
                elif holder is None:
                    reason = f"It has no {' and '.join(side_behaviors(self._game))}.onnx to play."
                    why = policy.left_out(env, "no-policy", reason, "Upload that file.")
                elif weights in taken:
                    continue
                elif holder.entrant != entrant.name and holder.submission.repo != policy.submission.repo:
                    why = policy.left_out(env, "same-policy", "", "Enter a policy of its own.")
                elif refusal := refused.get(sha256 or ""):
                    why = policy.left_out(env, refusal.code, refusal.reason, refusal.fix)
                elif isinstance(file, Unranked) and sha256 not in first_names:
                    why = file
                else:
                    entrant.playing.append(policy if holder.name == policy.name else holder)
                    taken.add(weights)
                if why:
                    entrant.passed_over[policy] = why
                is_out = decided == "withdraw" or (decided == "reject" and policy not in entrant.doubts)
                if is_out or len(entrant.playing) == self._assignment.entries:
                    break

    def _reason(self, entrant: Entrant, policy: SubmittedPolicy, hidden: Collection[str]) -> str:
        """Word why a policy was passed over, naming none of the `hidden` repos."""
        reason = entrant.passed_over[policy].reason
        if entrant.passed_over[policy].code == "same-policy":
            holder = self._holders[policy.weights(self._workspace)]
            other = "another repo" if holder.submission.repo in hidden else holder.name
            reason = f"It has the same policy as {other}, which had it first."
        if entrant.playing and entrant.policies[0] is policy:
            reason += " Its entrant plays with an earlier policy."
        return reason

    def _players_to_play(self) -> list[PolicyFile]:
        """Return the files of all players if some lack games, and else none, downloading only if needed."""
        workspace, games = self._workspace, self._assignment.options["games"]
        while True:
            every = (policy for entrant in self.entrants.values() for policy in entrant.playing)
            playing = {policy.weights(workspace): policy for policy in every}.values()
            at_hand = [policy for policy in playing if not isinstance(self._files.get(policy), Unranked)]
            hashes = [self._sha256(policy) or policy.name_with_commit for policy in at_hand]
            if not lacks_games(self.results, self._conditions(), hashes, games):
                return []
            if not (missing := [policy for policy in at_hand if policy not in self._files]):
                return [file for policy in at_hand if isinstance(file := self._files[policy], PolicyFile)]
            # Only a file that was read shows whether it has another's weights.
            self._files |= download_policies(workspace, missing, self._assignment.env)
            self._line_up()

    def _launched_conditions(self, pool: WorkerPool) -> LeagueConfig:
        """Launch the build, and return the conditions of its games if they are those that the rules name."""
        if (game := two_team_behavior(pool, self._assignment.options["behavior"])) != self._game:
            raise HubrunsError(
                f"The build plays {game}, not {self._game}.", f"If that is meant, add `behavior: {game}`."
            )
        return conditions_of(game, pool.setup)

    def _conditions(self) -> LeagueConfig:
        """Return the conditions of the last game, or else those that the first will have."""
        last = next((game.conditions for game in reversed(self.results.matches.details or ()) if game), None)
        return last or conditions_of(self._game, present_setup(self._assignment, self.results.setups()))

    def _decided(self, policy: SubmittedPolicy) -> str | None:
        """Return the organiser's decision on a policy, if there is one."""
        decision = self.entrants[policy.entrant].decision
        applies = decision and decision.is_about(policy.submission.commit, self._sha256(policy))
        return decision.decision if decision and applies else None

    def _sha256(self, policy: SubmittedPolicy) -> str | None:
        return policy.sha256(self._workspace)


def _best_first(outcome: Row | Unranked) -> tuple[bool, int]:
    """Return a sort key: rows by their rank, and then the reasons that tell most about an entrant."""
    if isinstance(outcome, Row):
        return False, outcome.rank
    return True, outcome.code not in ("no-matches", "withdrawn")


def _games_of(row: Row) -> int:
    return (row.wins or 0) + (row.draws or 0) + (row.losses or 0)
