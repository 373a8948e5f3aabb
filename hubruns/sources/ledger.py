"""The ledger: what each repo submitted, what was read from it, and what was chosen at each deadline."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from hubruns.core.board import Summary, View
from hubruns.core.repo import Record
from hubruns.core.run import Identity
from hubruns.sources.deadlines import Choice, History, Look, Submission, choose
from hubruns.sources.ledger_file import Event, LedgerFile
from hubruns.sources.policy_files import PolicyInfo


class SubmittedRun(NamedTuple):
    """One behavior in a submission, with all that a mark needs of it.

    Attributes:
        summary: Its name is "" or "/folder". Its behavior is None for a run whose logs name none.
        policy: Its policy file, with the Hub's hash of it.
        claim: The reward that its model card claims.
        has_logs: False for a policy file in a repo without logs.
    """

    summary: Summary
    policy: PolicyInfo
    claim: str | None = None
    has_logs: bool = True


class Scoring(NamedTuple):
    """How a submission's runs were read: in which view, and whether with their event files."""

    view: View = View()
    events: bool = True


class PolicyHashes(NamedTuple):
    """The SHA-256 of a policy file that has been read, and the hash of its weights alone if it has any."""

    sha256: str
    weights: str | None


# Each is a flag, or None, and a sentence.
Remarks = Sequence[tuple[str | None, str]]


@dataclass
class _Repo:
    """All that the ledger has of one repo. `runs` has a None for each line that a kill kept from it."""

    record: Record
    histories: dict[str | None, History] = field(default_factory=dict)
    runs: dict[tuple[str | None, Scoring], list[SubmittedRun | None]] = field(default_factory=dict)
    remarks: dict[tuple[str | None, str, str | None], Remarks] = field(default_factory=dict)


class Ledger:
    """The content of a ledger's file, which need not exist yet. Use it from one thread.

    A repo may be asked for under any name that it had, in any letter case. Writers lock the file `lock`,
    which by default is beside the ledger.
    """

    def __init__(self, path: Path, lock: Path | None = None) -> None:
        self.path = path
        self._repos: dict[str, _Repo] = {}
        self._policies: dict[str | None, PolicyHashes] = {}
        self._rows: dict[tuple[str, float | None], float] = {}
        self._file = LedgerFile(path, lock or path.with_name(f"{path.name}.lock"))
        self._file.read_on(self._apply)

    def record(self, repo: str) -> Record | None:
        """Return a repo's present name, former names and tags, and whether it was last private or gone."""
        found = self._repos.get(repo.lower())
        return found.record if found else None

    def present_name(self, repo: str) -> str:
        """Follow a repo through its renames. A name that the ledger lacks stays as given."""
        return record.id if (record := self.record(repo)) else repo

    def records(self) -> list[Record]:
        """List every repo as `record` gives it."""
        return [repo.record for name, repo in self._repos.items() if name == repo.record.id.lower()]

    def history(self, repo: str, revision: str | None = None) -> History:
        """Return what is known of a repo's main branch, or of a revision of it."""
        return self.histories(repo).get(revision) or History()

    def histories(self, repo: str) -> Mapping[str | None, History]:
        """Return the histories of a repo by revision, which is None for the main branch."""
        found = self._repos.get(repo.lower())
        return found.histories if found else {}

    def runs(self, submission: Submission, scoring: Scoring | None = None) -> list[SubmittedRun] | None:
        """Return a submission's runs, or None if it was never read by this `scoring`.

        Without a `scoring` any will do, which suits a caller that wants only the policies.
        """
        for (commit, how), runs in self._repos[submission.repo.lower()].runs.items():
            if commit == submission.commit and scoring in (None, how) and None not in runs:
                return [run for run in runs if run]
        return None

    def remarks(self, submission: Submission, summary: Summary) -> Remarks | None:
        """Return what was found when a submitted run was last compared with others, if it ever was."""
        key = submission.commit, summary.name, summary.behavior
        return self._repos[submission.repo.lower()].remarks.get(key)

    def was_compared(self, repo: str) -> bool:
        """Check whether any run of a repo has been compared in full with others."""
        recorded = self._repos[repo.lower()].remarks.values()
        return any(all(flag != "not-compared" for flag, _ in remarks) for remarks in recorded)

    def policy_hashes(self, hash: str | None) -> PolicyHashes | None:
        """Return the hashes of the policy file that the Hub knows by `hash`, if it has ever been read."""
        return self._policies.get(hash)

    def counted_since(self, row: str, due: float | None) -> float:
        """Return when the roster's row with this hash first counted after a deadline, or else 0."""
        return self._rows.get((row, due), 0)

    def add(self, events: Iterable[Event], save: bool = True) -> None:
        """Append those events that say something new. Without `save`, they last only as long as this object.

        If another process has made a choice meanwhile, that one stands.
        """
        new = list(filter(self._is_new, events))
        if not save:
            self._apply_new(new)
        elif new:
            with self._file.locked():
                self._file.read_on(self._apply)
                self._file.append(self._apply_new(new))

    def _apply_new(self, events: Iterable[Event]) -> list[Event]:
        """Apply each event that is still new when its turn comes, and return those."""
        applied = []
        for event in filter(self._is_new, events):
            self._apply(event)
            applied.append(event)
        return applied

    def _is_new(self, event: Event) -> bool:
        """Check whether an event would change what the ledger knows."""
        if event.kind == "row":
            return (event.details["row"], event.due) not in self._rows
        repo, history = self._repos.get(event.repo.lower()), self.history(event.repo, event.revision)
        if repo is None:
            return True
        match event.kind:
            case "renamed":
                return repo.record.id != str(event.details["to"])
            case "head" if history.find(event.commit) and event.time <= history.submissions[-1].seen:
                # Another process has seen more since this listing was made.
                return False
            case "head":
                last = history.submissions[-1].commit if history.submissions else None
                was = last, repo.record.id, repo.record.private, history.absent
                return was != (event.commit, event.repo, event.details.get("private", False), False)
            case "found":
                return history.find(event.commit) is None
            case "absent":
                return not history.absent
            case "chosen" if event.due in history.choices and not history.is_settled(event.due):
                newest = max((each.seen for each in history.submissions), default=0)
                return bool(choose(history, event.due).candidates) or (
                    newest > (history.choices[event.due].settled or 0)
                )
            case "chosen":
                return event.due not in history.choices
            case "run":
                runs = repo.runs.get((event.commit, _scoring(event.details)))
                number, count = event.details["part"]
                return runs is None or len(runs) != count or bool(count and runs[number - 1] is None)
            case "remarks":
                key = event.commit, event.details["run"], event.behavior
                return repo.remarks.get(key) != list(map(tuple, event.details["remarks"]))
            case _:
                return event.policy not in self._policies

    def _apply(self, event: Event) -> None:
        """Take in one event. Raise `ValueError`, `TypeError` or `LookupError` if it is malformed."""
        if event.kind == "row":
            self._rows[event.details["row"], event.due] = event.time
            return
        repo = self._repos.get(event.repo.lower())
        if repo is None or (event.kind == "head" and repo.record.id.lower() != event.repo.lower()):
            repo = self._new_repo(event.repo, repo)
        history, details = repo.histories.setdefault(event.revision, History()), event.details
        match event.kind:
            case "renamed":
                self._rename(repo, details["to"])
            case "head" | "found":
                _add_submission(repo, history, event)
            case "absent":
                history.absent = True
                history.looks.append(Look(event.time, showed=False))
                if not event.revision:
                    repo.record = msgspec.structs.replace(repo.record, gone=True)
            case "chosen":
                _add_choice(history, event)
            case "run":
                number, count = details["part"]
                key = event.commit, _scoring(details)
                if len(repo.runs.setdefault(key, [])) != count:
                    repo.runs[key] = [None] * count
                if count:
                    repo.runs[key][number - 1] = _submitted_run(event)
            case "remarks":
                remarks = msgspec.convert(details["remarks"], list[tuple[str | None, str]])
                repo.remarks[event.commit, details["run"], event.behavior] = remarks
            case "policy":
                self._policies[event.policy] = PolicyHashes(details["sha256"], details["weights"])
            case _:
                raise ValueError("There is no such event.")

    def _new_repo(self, name: str, renamed: _Repo | None) -> _Repo:
        """Start a repo. One that takes the old name of a `renamed` repo inherits what was chosen under it."""
        repo = self._repos[name.lower()] = _Repo(Record(name))
        if renamed:
            former = tuple(each for each in renamed.record.former_ids if each.lower() != name.lower())
            renamed.record = msgspec.structs.replace(renamed.record, former_ids=former)
            repo.histories = {key: History(choices=dict(h.choices)) for key, h in renamed.histories.items()}
        return repo

    def _rename(self, repo: _Repo, name: str) -> None:
        """Give a repo a new name, and join it with what was recorded under that name."""
        other = self._repos.get(name.lower(), repo)
        names = (*repo.record.former_ids, repo.record.id)
        if other is not repo and other.record.id.lower() == name.lower():
            names += other.record.former_ids
            repo.runs, repo.remarks = other.runs | repo.runs, other.remarks | repo.remarks
            for revision, later in other.histories.items():
                history = repo.histories.setdefault(revision, History())
                history.submissions = sorted((*history.submissions, *later.submissions), key=_push_order)
                history.looks += later.looks
                history.choices |= {due: c for due, c in later.choices.items() if not history.is_settled(due)}
        former = tuple(each for each in dict.fromkeys(names) if each.lower() != name.lower())
        repo.record = msgspec.structs.replace(repo.record, id=name, former_ids=former)
        self._repos |= {each.lower(): repo for each in (*former, name)}

        def renamed(submission: Submission) -> Submission:
            return submission._replace(repo=self._repos[submission.repo.lower()].record.id)

        for history in repo.histories.values():
            history.submissions = list(map(renamed, history.submissions))
            history.choices = {
                due: choice._replace(
                    in_time=tuple(map(renamed, choice.in_time)),
                    backdated=choice.backdated and renamed(choice.backdated),
                )
                for due, choice in history.choices.items()
            }


def _push_order(submission: Submission) -> tuple[float, bool, float]:
    """Return the key that sorts submissions as they were pushed. Dates decide only within one look."""
    return submission.seen, submission.is_head, submission.committed or 0


def _add_submission(repo: _Repo, history: History, event: Event) -> None:
    """Add the commit of a `head` or `found` event, unless only the repo's state has changed."""
    details, is_head = event.details, event.kind == "head"
    created, logged = msgspec.convert([details.get("created"), details.get("logged")], list[float | None])
    private = bool(details.get("private"))
    if is_head or not history.looks:
        tags = msgspec.convert(details.get("tags", repo.record.tags), tuple[str, ...])
        repo.record = msgspec.structs.replace(repo.record, tags=tags, created=created, private=private)
    if is_head:
        repo.record = msgspec.structs.replace(repo.record, id=event.repo, gone=False)
        history.absent = False
        history.looks.append(Look(event.time, showed=True))
    if event.commit is None:
        raise ValueError("The event has no commit.")
    if not history.submissions or history.submissions[-1].commit != event.commit:
        new = Submission(
            repo.record.id, event.commit, event.committed, event.time, is_head, created, logged, private
        )
        insort(history.submissions, new, key=_push_order)


def _add_choice(history: History, event: Event) -> None:
    """Settle a deadline as a `chosen` event says, unless it is settled."""
    if event.due is None:
        raise ValueError("The event has no deadline.")
    if not history.is_settled(event.due):
        in_time: tuple[Submission, ...] = ()
        if chosen := history.find(event.commit):
            allowed = choose(history, event.due).in_time
            commits = [each.commit for each in allowed]
            in_time = allowed[commits.index(chosen.commit) :] if chosen.commit in commits else (chosen,)
        backdated = history.find(event.details.get("backdated"))
        history.choices[event.due] = Choice(in_time, backdated, event.details.get("evidence"), event.time)
    history.looks.append(Look(event.time, showed=not history.absent))


def choice_event(repo: str, revision: str | None, due: float, choice: Choice, time: float) -> Event:
    """Build the event that settles a deadline, at the `time` when the Hub was asked."""
    commit = choice.submission.commit if choice.submission else None
    details = {"backdated": choice.backdated.commit, "evidence": choice.evidence} if choice.backdated else {}
    return Event("chosen", time, repo, revision, commit, due=due, details=details)


def run_events(
    repo: str, commit: str, scoring: Scoring, runs: Sequence[SubmittedRun], time: float
) -> Iterator[Event]:
    """Yield an event for each of a commit's runs, or one that says that it has none."""
    how = _changed(scoring.view, View()) | ({} if scoring.events else {"events": False})
    if not runs:
        yield Event("run", time, repo, commit=commit, details={"part": (0, 0), **how})
    for number, (summary, policy, claim, has_logs) in enumerate(runs, 1):
        rest = _changed(summary._replace(behavior=None, value=None), Summary("", None))
        rest["identity"] = _changed(summary.identity, Identity())
        optional = {"file": policy.path, "absent": policy.absent, "misnamed": policy.misnamed}
        optional |= {"claim": claim, "no_logs": not has_logs}
        details = {"part": (number, len(runs)), **how, **{k: v for k, v in optional.items() if v}}
        yield Event(
            *("run", time, repo),
            commit=commit,
            behavior=summary.behavior,
            policy=policy.hash,
            score=summary.value,
            details=details | {"summary": rest},
        )


def _changed(value: View | Summary | Identity, default: View | Summary | Identity) -> dict[str, Any]:
    """Map the names of a named tuple's fields to their values, where those differ from `default`'s."""
    return {name: own for name, own, usual in zip(value._fields, value, default, strict=True) if own != usual}


def _scoring(details: Mapping[str, Any]) -> Scoring:
    return Scoring(View(details.get("at_step"), details.get("curve")), details.get("events", True))


def _submitted_run(event: Event) -> SubmittedRun:
    """Rebuild a run from its event. A field that another release wrote or lacked is ignored or defaulted."""
    details = event.details
    given = {"name": "", **details["summary"], "behavior": event.behavior, "value": event.score}
    given["identity"] = [given["identity"].get(*each) for each in Identity._field_defaults.items()]
    values = [given.get(name, Summary._field_defaults.get(name)) for name in Summary._fields]
    policy = PolicyInfo(details.get("file"), event.policy, "absent" in details, "misnamed" in details)
    return SubmittedRun(
        msgspec.convert(values, Summary), policy, details.get("claim"), "no_logs" not in details
    )
