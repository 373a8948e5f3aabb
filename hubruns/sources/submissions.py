"""Recording what repos have submitted in the ledger, and finding what counts at their deadlines."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec

from hubruns.analyze.board import claim_for
from hubruns.core import limits
from hubruns.core.board import Summary, View
from hubruns.core.errors import BadFileError, HubrunsError, MissingRepoError, OutageError, RepoError
from hubruns.core.hashes import is_sha256, sha256
from hubruns.core.parallel import in_threads
from hubruns.core.repo import MISSING_FILE, Listing, Record
from hubruns.core.wording import counted, iso_time
from hubruns.sources.commits import GO_ONLINE, RepoRequest, StoredCommit, from_store, not_stored, pin_name
from hubruns.sources.deadlines import Choice, History, Submission, choose, is_dated_in_time
from hubruns.sources.ledger import Scoring, SubmittedRun, choice_event, run_events
from hubruns.sources.ledger_file import Event
from hubruns.sources.policies import StoredPolicy, may_have_data_file, policy_file, stored_weights
from hubruns.sources.policy_files import find_policy, locations_without_logs
from hubruns.sources.repos import commit_outcomes, expected_error
from hubruns.sources.summaries import IndexReader
from hubruns.sources.workspace import Workspace

# Behind a backdated commit, this many earlier ones are downloaded in search of one that is not.
_MOST_STEPS_BACK = 5
# A number of seconds beyond this is damage, and no date that can be printed.
_NO_TIME = 2**37


class Outcome(NamedTuple):
    """What a repo has for one deadline.

    Attributes:
        repo: Its present name.
        newest: The last submission that was seen, in time or not.
        error: Why nothing counts, if the choice has no submission.
        outage: Why the choice may be outdated, if it may be. A settled one never is.
        problem: Why the Hub now withholds the repo or its newest commit, if it does.
    """

    repo: str
    choice: Choice
    newest: Submission | None
    error: HubrunsError | None = None
    outage: OutageError | None = None
    problem: RepoError | None = None


def choose_submissions(
    workspace: Workspace, wanted: Sequence[tuple[RepoRequest, float | None]], view: View | None = None
) -> list[Outcome]:
    """Record what is new in some repos, and return the outcome of each request at its deadline, in order.

    A deadline is the last Unix second in time, or None. Only what the ledger lacks is downloaded. Afterwards
    it has the runs of each outcome's submissions in `view`, unless they can no longer be had. Outages are
    added to the workspace's problems. Offline, nothing is saved.
    """
    recorder = _Recorder(workspace, Scoring(view or View(), workspace.selection.events))
    outcomes = recorder.outcomes(wanted)
    # A link to a commit or branch that came too late gives way to the repo as it then stood.
    too_late = [i for i, each in enumerate(outcomes) if wanted[i][0].revision and _has_only_late_ones(each)]
    if instead := [(RepoRequest(outcomes[i].repo), wanted[i][1]) for i in too_late]:
        for i, main in zip(too_late, recorder.outcomes(instead), strict=True):
            outcomes[i] = main._replace(newest=outcomes[i].newest)
    return outcomes


def _has_only_late_ones(outcome: Outcome) -> bool:
    return outcome.newest is not None and not outcome.choice.candidates


def requests_at_deadline(workspace: Workspace, requests: Sequence[RepoRequest]) -> list[RepoRequest]:
    """Give each request the commit that counts at the selection's deadline, or record why none does.

    A revision that the user typed is taken as it is.
    """
    typed = [request for request in requests if request.named and request.revision]
    others = [request for request in requests if not (request.named and request.revision)]
    outcomes = choose_submissions(workspace, [(request, workspace.selection.due) for request in others])
    chosen, reported = [], set()
    for request, (repo, choice, _, error, *_) in zip(others, outcomes, strict=True):
        if taken := choice.submission:
            chosen.append(request._replace(repo=taken.repo, commit=taken.commit, record=None))
        if (link := (repo.lower(), request.revision)) not in reported:
            reported.add(link)
            if error:
                workspace.leave_out_repo(request, error, "backdated" if choice.backdated else "")
            elif choice.backdated:
                workspace.selection.notice(f"{repo}: {choice.evidence} An earlier one counts.")
    return typed + chosen


def submitted_policy(workspace: Workspace, submission: Submission, run: SubmittedRun) -> StoredPolicy:
    """Return a submitted run's policy file, downloading it unless the store has it. Threads may call it.

    Raises `BadFileError`, `OutageError` or `RepoError`, as `policy_file` does.
    """
    if run.policy.path is None:
        raise BadFileError("is not in the repo.", "Upload it.", MISSING_FILE)
    request = RepoRequest(submission.repo, commit=submission.commit)
    record = workspace.store.record(submission.repo)
    if workspace.syncer and not (record and submission.commit in record.commits):
        commit = workspace.syncer.fetch(request)
    else:
        commit = from_store(request, record, before=None)
    policy = policy_file(workspace, commit, run.policy.path, limits.POLICY_BYTES)
    _keep(workspace, submission)
    return policy


def policy_sha256_of(workspace: Workspace, run: SubmittedRun) -> str | None:
    """Return the SHA-256 of a submitted policy. That of a file outside LFS is known once it was read."""
    if (hash := run.policy.hash) is None or is_sha256(hash):
        return hash
    if known := workspace.ledger.policy_hashes(hash):
        return known.sha256
    return sha256(path) if (path := workspace.store.policy(hash)) else None


def record_policy_hashes(workspace: Workspace, runs: Iterable[tuple[Submission, SubmittedRun]]) -> None:
    """Add to the ledger the hashes of these runs' policy files, which must have been read."""
    weights, events = stored_weights(workspace.store), []
    for submission, run in runs:
        if (hash := run.policy.hash) and not workspace.ledger.policy_hashes(hash):
            details = {"sha256": policy_sha256_of(workspace, run), "weights": weights.get(hash)}
            events.append(Event("policy", time.time(), submission.repo, policy=hash, details=details))
    workspace.ledger.add(events, save=not workspace.selection.offline)


def _keep(workspace: Workspace, submission: Submission) -> None:
    """Mark a commit in the store, if it is there, as one that a mark or a rank rests on."""

    def marked(record: Record) -> Record:
        if (snapshot := record.commits.get(submission.commit)) is None:
            return record
        kept = msgspec.structs.replace(snapshot, pinned=True, graded=True)
        return msgspec.structs.replace(record, commits={**record.commits, submission.commit: kept})

    record = workspace.store.record(submission.repo)
    if record and marked(record) != record and not workspace.selection.offline:
        workspace.store.update(submission.repo, marked)


@dataclass(eq=False)
class _Source:
    """A repo's main branch, or a revision of it, during one call.

    Attributes:
        dues: The deadlines that were asked for.
        asked: When the Hub answered.
        problem: Why its newest commit cannot be used.
        outage: Why what is known of it may be outdated.
        past: The id and date of the commits in its history, the newest first, once they were needed.
        tried: Those of them that were fetched, or failed to be.
    """

    request: RepoRequest
    name: str
    dues: set[float | None] = field(default_factory=set)
    listing: Listing | None = None
    asked: float = field(default_factory=lambda: time.time())
    problem: RepoError | None = None
    outage: OutageError | None = None
    past: list[tuple[str, float]] | None = None
    tried: set[str | None] = field(default_factory=set)

    def fail(self, error: Exception) -> None:
        """Note an error. One that is about no single repo is raised."""
        if isinstance(expected := expected_error(self.name, error), OutageError):
            self.outage = self.outage or expected
        else:
            self.problem = self.problem or expected


class _Wanted(NamedTuple):
    """A commit to read. With a `kind`, that event is recorded for it, at the time `seen`."""

    source: _Source
    request: RepoRequest
    kind: str | None = None
    seen: float = 0.0


class _Recorder:
    """Brings the ledger up to date for some repos and deadlines."""

    def __init__(self, workspace: Workspace, scoring: Scoring) -> None:
        self._workspace = workspace
        self._ledger = workspace.ledger
        self._syncer = workspace.syncer
        self._scoring = scoring

    def outcomes(self, wanted: Sequence[tuple[RepoRequest, float | None]]) -> list[Outcome]:
        """Do the work of `choose_submissions`, but for links that came too late."""
        by_link: dict[tuple[str, str | None], _Source] = {}
        for request, due in wanted:
            if (key := (request.repo.lower(), request.revision)) not in by_link:
                by_link[key] = _Source(request, self._workspace.current_name(request.repo))
            by_link[key].dues.add(due)
        sources = list(by_link.values())
        self._ask_hub(sources)
        self._record_stored(sources)
        self._record_heads(sources)
        for _ in range(_MOST_STEPS_BACK):
            if not self._record_earlier(sources):
                break
        self._settle(sources)
        self._complete(sources)
        for source in sources:
            if source.outage:
                self._workspace.problems.add_outage(OutageError(*source.outage.within(f"{source.name}: ")))
        return [self._outcome(by_link[each.repo.lower(), each.revision], due) for each, due in wanted]

    def _history(self, source: _Source) -> History:
        return self._ledger.history(source.name, source.request.revision)

    def _add(self, events: Sequence[Event]) -> None:
        self._ledger.add(events, save=self._syncer is not None)

    def _ask_hub(self, sources: Sequence[_Source]) -> None:
        """Get each source's listing, or its error, and record the renames that come to light."""
        if (syncer := self._syncer) is None:
            return
        unlisted = []
        for source in sources:
            source.listing = source.request.listing
            if source.request.record:
                source.fail(OutageError("The Hub could not be asked about it.", "Run again later."))
            elif not (source.listing or self._cannot_change(source)):
                unlisted.append(source)

        def describe(source: _Source) -> Listing:
            return syncer.describe(source.request.repo, source.request.revision)

        for source, answer in in_threads(describe, unlisted, self._workspace.selection.jobs):
            if isinstance(answer, Listing):
                source.listing = answer
            elif not isinstance(answer, MissingRepoError):
                source.fail(answer)
            elif syncer.hub.logged_in or not self._was_private(source):
                source.fail(answer)
                if not source.request.revision:
                    syncer.mark_gone(source.name, also_if_new=not source.request.named)
            elif not all(map(self._history(source).is_settled, source.dues)):
                source.fail(
                    OutageError("It is private, and there is no token.", "Log in with `hf auth login`.")
                )
        renames = []
        for source in sources:
            if listing := source.listing:
                source.name, source.asked = listing.id, listing.asked
                self._workspace.visibility.remember(source.request.repo, listing)
                if source.request.repo.lower() != listing.id.lower():
                    renames.append(
                        Event("renamed", listing.asked, source.request.repo, details={"to": listing.id})
                    )
        self._add(renames)

    def _cannot_change(self, source: _Source) -> bool:
        """Check whether a source is a link to a known commit, or a repo that is gone and settled."""
        history, revision = self._history(source), source.request.revision
        if (
            revision
            and len(revision) >= 7
            and any(e.commit.startswith(revision) for e in history.submissions)
        ):
            return True
        return history.absent and all(map(history.is_settled, source.dues))

    def _was_private(self, source: _Source) -> bool:
        """Check whether a repo was private when it was last seen."""
        record = self._ledger.record(source.name) if self._history(source).submissions else None
        return bool((record := record or self._workspace.store.record(source.name)) and record.private)

    def _record_stored(self, sources: Sequence[_Source]) -> None:
        """Record what the store has of repos that are new to the ledger, or that the Hub was not asked about.

        A commit that an earlier release graded is pinned in the store under its deadline, and stays chosen.
        """
        wanted = []
        renames: list[Event] = []
        graded: list[tuple[_Source, float]] = []
        for source in sources:
            history, revision = self._history(source), source.request.revision
            if history.submissions and self._syncer:
                continue
            record = self._workspace.store.record(source.name)
            if self._syncer is None:
                self._check_offline(source, record)
            if record is None:
                continue
            renames += (
                Event("renamed", source.asked, name, details={"to": record.id})
                for name in record.former_ids
                if (known := self._ledger.record(name))
                and known.id == name
                and known.created == record.created
            )
            last = record.pins.get(pin_name(revision, None) or "") if revision else record.latest
            pins = {due: record.pins.get(pin_name(None, due + 1) or "") for due in source.dues if due}
            pins = {due: commit for due, commit in pins.items() if commit and not revision}
            newest = history.submissions[-1].committed or 0 if history.submissions else -1
            for commit in {last, *pins.values()} - {source.listing and source.listing.commit}:
                if commit and commit in record.commits and (record.commits[commit].modified or 0) > newest:
                    request = RepoRequest(record.id, commit=commit)
                    wanted.append(_Wanted(source, request, "found", source.asked))
            graded += ((source, due) for due in pins)
        self._add(renames)
        self._read(wanted)
        choices = [(source, due, choose(self._history(source), due)) for source, due in graded]
        self._add([choice_event(s.name, None, due, c, s.asked) for s, due, c in choices if c.candidates])

    def _check_offline(self, source: _Source, record: Record | None) -> None:
        """Note what the store says of a repo that the Hub is not asked about."""
        history = self._history(source)
        if record.gone if record else history.absent:
            source.fail(MissingRepoError("It does not exist, or is private.", "Check the link."))
        elif record and record.problem:
            source.fail(RepoError(*record.problem))
        elif record is None and not history.submissions:
            error = self._workspace.store.record_problem(source.name)
            source.fail(error or not_stored())
        elif record and record.head != record.latest and not history.find(record.head):
            source.fail(OutageError("The store lacks its newest commit.", GO_ONLINE))

    def _record_heads(self, sources: Sequence[_Source]) -> None:
        """Record each source's newest commit, or that the Hub withholds it."""
        wanted, events = [], []
        for source in sources:
            if listing := source.listing:
                known = self._history(source).find(listing.commit)
                if known and self._ledger.runs(known, self._scoring) is not None and not listing.disabled:
                    events.append(_sighting("head", source, known, source.asked))
                    if (
                        self._syncer
                        and not source.request.revision
                        and self._workspace.store.record(listing.id)
                    ):
                        self._syncer.record_listing(listing)
                else:
                    request = RepoRequest(listing.id, source.request.revision, listing, keep=True)
                    wanted.append(_Wanted(source, request, "head", source.asked))
        self._add(events)
        self._read(wanted)
        if self._syncer:
            self._add([Event("absent", s.asked, s.name, s.request.revision) for s in sources if s.problem])

    def _record_earlier(self, sources: Sequence[_Source]) -> bool:
        """Record, for each open deadline, the next commit in the history that may count. Say if any was."""
        searches = [(s, due) for s in sources for due in s.dues if due and self._needs_history(s, due)]
        if (syncer := self._syncer) is None:
            for source, _ in searches:
                source.fail(not_stored(at_deadline=True))
            return False

        def list_commits(source: _Source) -> list[tuple[str, float]]:
            assert source.listing and source.listing.commit
            return syncer.list_commits(source.name, source.listing.commit)

        unlisted = list(dict.fromkeys(source for source, _ in searches if source.past is None))
        for source, answer in in_threads(list_commits, unlisted, self._workspace.selection.jobs):
            source.past = answer if isinstance(answer, list) else []
            if isinstance(answer, Exception):
                source.fail(answer)
        wanted = [found for source, due in searches if (found := self._next_in_history(source, due))]
        for each in wanted:
            each.source.tried.add(each.request.commit)
        self._read(wanted)
        return bool(wanted)

    def _needs_history(self, source: _Source, due: float) -> bool:
        """Check whether a commit that the ledger lacks may be the one that counts at a deadline."""
        history, listing = self._history(source), source.listing
        if history.is_settled(due) or source.outage or source.asked < due + 1 or source.request.revision:
            return False
        newest = history.submissions[-1] if history.submissions else None
        if newest and due in history.choices and newest.seen <= (history.choices[due].settled or 0):
            return False
        if self._syncer is None:
            return newest is not None and not source.problem and choose(history, due).submission != newest
        if listing is None or listing.commit is None or (listing.created or 0) >= due + 1:
            return False
        chosen = choose(history, due).submission
        return chosen is None or chosen.commit != listing.commit

    def _next_in_history(self, source: _Source, due: float) -> _Wanted | None:
        """Find the newest commit that is dated in time and not in the ledger, unless a newer one counts.

        It has been on the Hub at least since any commit that follows it was seen.
        """
        history, seen = self._history(source), source.asked
        in_time = {each.commit for each in choose(history, due).in_time}
        for commit, committed in source.past or ():
            if commit in in_time or (commit in source.tried and not history.find(commit)):
                break
            if known := history.find(commit):
                seen = min(seen, known.seen)
            elif is_dated_in_time(committed, due):
                return _Wanted(source, RepoRequest(source.name, commit=commit), "found", seen)
        return None

    def _settle(self, sources: Sequence[_Source]) -> None:
        """Record the choice for each deadline that had passed when the Hub answered."""
        self._add(
            [
                choice_event(
                    each.name, each.request.revision, due, choose(self._history(each), due), each.asked
                )
                for each in sources
                if self._syncer and not each.outage
                for due in sorted(due for due in each.dues if due is not None and each.asked >= due + 1)
            ]
        )

    def _complete(self, sources: Sequence[_Source]) -> None:
        """Read the chosen submissions that were scored another way so far, and keep them in the store."""
        chosen = [
            (s, each) for s in sources for due in s.dues for each in choose(self._history(s), due).candidates
        ]
        unread = [(source, each) for source, each in chosen if self._ledger.runs(each, self._scoring) is None]
        self._read([_Wanted(source, RepoRequest(each.repo, commit=each.commit)) for source, each in unread])
        for _, submission in chosen:
            _keep(self._workspace, submission)
        read = stored_weights(self._workspace.store)
        runs = ((each, run) for _, each in chosen for run in self._ledger.runs(each) or ())
        record_policy_hashes(self._workspace, ((each, run) for each, run in runs if run.policy.hash in read))

    def _read(self, wanted: Sequence[_Wanted]) -> None:
        """Fetch and summarize commits, and record their runs. A failure is noted in the commit's source."""
        if not wanted:
            return
        fetched: dict[int, StoredCommit | Exception] = {}

        def with_logs() -> Iterator[StoredCommit]:
            for request, outcome in commit_outcomes(self._workspace, [each.request for each in wanted]):
                if isinstance(outcome, StoredCommit):
                    # The commit in its name keeps two commits of one repo apart in the reader.
                    outcome = outcome._replace(revision=outcome.commit, repeated=True)
                fetched[id(request)] = outcome
                if isinstance(outcome, StoredCommit) and outcome.has_logs(self._scoring.events):
                    yield outcome

        with self._workspace.with_selection(replace(self._workspace.selection, envs=())) as part:
            reader = IndexReader(part, self._scoring.view)
            summaries: dict[str, dict[tuple[str, str | None], Summary]] = {}
            for run in reader([], with_logs()):
                own = summaries.setdefault(run.commit.name if run.commit else "", {})
                own |= {(each.name, each.behavior): each for each in run.content.summaries}
        self._record_read(wanted, fetched, summaries, reader.uncertain)

    def _record_read(
        self,
        wanted: Sequence[_Wanted],
        fetched: Mapping[int, StoredCommit | Exception],
        summaries: Mapping[str, Mapping[tuple[str, str | None], Summary]],
        uncertain: set[str],
    ) -> None:
        """Record the commits that were read whole. Runs that may read differently next time are not saved."""
        events: list[Event] = []
        unsaved: list[Event] = []
        unhashed = 0
        for source, request, kind, seen in sorted(wanted, key=lambda each: (each.source.name, each.seen)):
            commit = fetched[id(request)]
            if isinstance(commit, Exception):
                source.fail(commit)
                continue
            snapshot, own = commit.snapshot, list(summaries.get(commit.name, {}).values())
            try:
                runs = [
                    _with_whole_hash(self._workspace, commit, run) for run in _submitted_runs(commit, own)
                ]
            except (OutageError, RepoError) as error:
                source.fail(error)
                continue
            lacks_hashes = snapshot.policies is None and any(run.policy.path for run in runs)
            is_other = request.listing is not None and request.listing.commit != commit.commit
            if commit.stale or is_other or (not own and commit.has_logs(self._scoring.events)):
                source.fail(OutageError("Its logs could not be read.", "Run again later, with the network."))
            elif lacks_hashes and kind == "head":
                source.fail(OutageError("The Hub did not describe its policy file.", "Run again later."))
            else:
                unhashed += lacks_hashes
                lacks_logs = any(each.code == MISSING_FILE for each in snapshot.skipped.values())
                lacks_logs |= self._scoring.events and not snapshot.events
                target = unsaved if lacks_hashes or lacks_logs or commit.name in uncertain else events
                if kind:
                    events.append(_sighting(kind, source, _submission(commit, own), seen, commit.record.tags))
                target += run_events(source.name, commit.commit, self._scoring, runs, source.asked)
        self._add(events)
        self._ledger.add(unsaved, save=False)
        if unhashed and self._syncer is None:
            self._workspace.selection.notice(
                f"The store lacks the hashes of {counted(unhashed, 'policy', 'policies')}, so copies of "
                "those files are not found. Run once without --offline."
            )

    def _outcome(self, source: _Source, due: float | None) -> Outcome:
        """Gather what the ledger now has of a source for one deadline."""
        history = self._history(source)
        choice = choose(history, due)
        newest = history.submissions[-1] if history.submissions else None
        outage = None if history.is_settled(due) else source.outage
        error: HubrunsError | None = None
        if choice.backdated and not choice.submission:
            error = RepoError(choice.evidence or "", "Ask the organiser whether it can count.")
        elif not choice.submission:
            error = outage or source.problem or _nothing_in_time(newest, due)
        return Outcome(source.name, choice, newest, error, outage, source.problem)


def _nothing_in_time(newest: Submission | None, due: float | None) -> HubrunsError:
    """Build the error for a repo without a submission that counts, given the `newest` that it has."""
    if newest is None or due is None:
        return not_stored()
    cause = f"It had no commit by the deadline of {iso_time(due)}."
    return RepoError(cause, "Ask the organiser for a later deadline.")


def _submission(commit: StoredCommit, summaries: Sequence[Summary]) -> Submission:
    """Describe a stored commit as a submission, but for when and how it was seen."""
    record = commit.record
    times = (moment for each in summaries for moment in (each.saved, each.identity.began))
    logged = max((moment for moment in times if moment and 0 < moment < _NO_TIME), default=None)
    return Submission(
        record.id, commit.commit, commit.snapshot.modified, 0, True, record.created, logged, record.private
    )


def _sighting(kind: str, source: _Source, of: Submission, seen: float, tags: Sequence[str] = ()) -> Event:
    """Build the `head` or `found` event of a commit. The source's listing, if any, tells the repo's state."""
    listing = source.listing
    created, private = (listing.created, listing.private) if listing else (of.created, of.private)
    details = {"created": created, "logged": of.logged, "private": private}
    known = {key: value for key, value in details.items() if value}
    return Event(
        *(kind, seen, source.name, source.request.revision, of.commit, of.committed),
        details=known | {"tags": listing.tags if listing else tags},
    )


def _submitted_runs(commit: StoredCommit, summaries: Sequence[Summary]) -> list[SubmittedRun]:
    """List a commit's behaviors: those in its logs or, if it has none, one for each policy file."""
    claims, alone = commit.snapshot.claims, len(summaries) == 1
    if summaries:
        return [
            SubmittedRun(each, find_policy(each, commit, None), claim_for(claims, each.behavior, alone))
            for each in summaries
        ]
    bare = [
        Summary(place.name.removeprefix(commit.run_name), behavior)
        for place in locations_without_logs(commit)
        for behavior in place.exported_behaviors()
    ]
    return [SubmittedRun(each, find_policy(each, commit, None), has_logs=False) for each in bare]


def _with_whole_hash(workspace: Workspace, commit: StoredCommit, run: SubmittedRun) -> SubmittedRun:
    """Give a policy with external weights the hash that covers those too, which takes a download."""
    if run.policy.path and may_have_data_file(commit, run.policy.path):
        with suppress(BadFileError):
            whole = policy_file(workspace, commit, run.policy.path, limits.POLICY_BYTES)
            return run._replace(policy=msgspec.structs.replace(run.policy, hash=whole.sha256))
    return run
