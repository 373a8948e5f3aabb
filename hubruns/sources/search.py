"""Searching for repos by environment, author and tag, on the Hub or, offline, in the store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from hubruns.analyze import environments
from hubruns.analyze.environments import LIBRARY_TAG, TAG_PREFIX
from hubruns.core.board import Unranked
from hubruns.core.errors import HubrunsError, Message, MissingRepoError, OutageError, RepoError
from hubruns.core.parallel import in_threads
from hubruns.core.repo import Listing, Record
from hubruns.core.wording import counted, suggestion
from hubruns.sources.commits import RepoRequest
from hubruns.sources.problems import Problems
from hubruns.sources.selection import Selection
from hubruns.sources.workspace import Workspace

if TYPE_CHECKING:
    from hubruns.sources.sync import Syncer


def search(workspace: Workspace) -> list[RepoRequest]:
    """Find the repos with the selection's environments, authors and tags.

    If the Hub's listing breaks off, the stored repos that it had not reached are used as they are, and the
    result is incomplete.
    """
    selection, syncer, problems = workspace.selection, workspace.syncer, workspace.problems
    records, damaged = workspace.index.records()
    known = _matching(selection, (r for r in records if not r.gone and (r.head or r.problem)))
    if selection.due is not None:
        # What was submitted stays in, even if its repo is gone or has lost the tag.
        submitted = [r for r in workspace.ledger.records() if workspace.ledger.history(r.id).submissions]
        known = list({r.id.lower(): r for r in (*_matching(selection, submitted), *known)}.values())
    if syncer is None:
        for name in damaged:
            if problem := workspace.store.record_problem(name):
                problems.add_outage(problem)
        if any(record.listing_cut for record in known):
            cause = "The Hub's listing of these repos broke off, so the store may lack some."
            problems.add_outage(OutageError(cause, Message("Run again without --offline.")))
        requests = [RepoRequest(record.id, record=record) for record in known]
    else:
        listed: dict[str, Listing] = {}
        try:
            for listing in syncer.list_repos(selection.envs, selection.tags, selection.authors, records):
                listed.setdefault(listing.id.lower(), listing)
            syncer.set_listing_cut((record.id for record in known if record.listing_cut), False)
            vanished = [record for record in known if record.id.lower() not in listed]
            if selection.due is None:
                unknown = _follow_up(selection, syncer, vanished, listed, problems)
            else:
                unknown = [RepoRequest(record.id) for record in vanished]
        except OutageError as error:
            problems.add_outage(error)
            stored = {record.id.lower() for record in known}
            syncer.set_listing_cut((each.id for repo, each in listed.items() if repo not in stored), True)
            unknown = [RepoRequest(r.id, record=r) for r in known if r.id.lower() not in listed]
        requests = [RepoRequest(listing.id, listing=listing) for listing in listed.values()] + unknown
        if problems.complete and (selection.authors or not listed):
            syncer.warn_if_token_rejected(listed.values())
    if problems.complete and requests:
        _report_unmatched(workspace, requests)
    elif problems.complete:
        problems.add_error(_nothing_found(selection, records))
    return requests


def _report_unmatched(workspace: Workspace, requests: Sequence[RepoRequest]) -> None:
    """Report each of several authors or environments that no selected repo has."""
    selection = workspace.selection
    if len(selection.authors) > 1:
        owners = {request.repo.partition("/")[0].lower() for request in requests}
        for author in selection.authors:
            if author.lower() not in owners:
                reason, fix = "This author has no repo with the tags asked for.", "Check the spelling."
                workspace.problems.unranked.append(
                    Unranked(author, workspace.env_to_list_under(()), "not-found", reason, fix)
                )
    if len(selection.envs) > 1:
        repos = (repo for request in requests if (repo := request.listing or request.record))
        tags = {tag.casefold() for tags in {repo.tags for repo in repos} for tag in tags}
        for env in selection.envs:
            if (TAG_PREFIX + env).casefold() not in tags:
                near = "" if env in environments.KNOWN else suggestion(env, environments.KNOWN)
                selection.notice(f"No selected repo has the tag {TAG_PREFIX}{env}. {near}".rstrip())


def _matching(selection: Selection, records: Iterable[Record]) -> list[Record]:
    """Return the records that the selection takes. Thousands share their tags, so answers are reused."""
    answers: dict[object, bool] = {}
    matching = []
    for record in records:
        key = record.id if selection.authors else record.tags
        if (answer := answers.get(key)) is None:
            answer = answers[key] = _selected(selection, record)
        if answer:
            matching.append(record)
    return matching


def _selected(selection: Selection, repo: Record | Listing) -> bool:
    """Check whether a repo has the selection's author, environment and tags."""
    tags = {tag.casefold() for tag in repo.tags}
    if selection.authors and repo.id.partition("/")[0].lower() not in map(str.lower, selection.authors):
        return False
    if selection.envs and not any((TAG_PREFIX + env).casefold() in tags for env in selection.envs):
        return False
    required = selection.tags or (() if selection.envs else (LIBRARY_TAG,))
    return all(tag.casefold() in tags for tag in required)


def _follow_up(
    selection: Selection,
    syncer: Syncer,
    vanished: Sequence[Record],
    listed: dict[str, Listing],
    problems: Problems,
) -> list[RepoRequest]:
    """Ask about each stored repo that `vanished` from the listing, since only the Hub's answer removes it.

    Adds those that are still selected to `listed`, and returns those that got no answer.
    """
    notice = selection.notice
    unanswered = []
    if not syncer.hub.logged_in and (private := [record.id for record in vanished if record.private]):
        notice(
            f"There is no token, so the store's {counted(len(private), 'private repo')} cannot be checked "
            "and will be left out. Log in with `hf auth login`, or use --offline."
        )
        vanished = [record for record in vanished if not record.private]
    for record, answer in in_threads(lambda record: syncer.describe(record.id), vanished, selection.jobs):
        if isinstance(answer, MissingRepoError):
            syncer.mark_gone(record.id)
            notice(
                f"{record.id} was deleted or made private, and leaves the board. Its logs stay in the store."
            )
        elif isinstance(answer, RepoError):
            syncer.mark_gone(record.id)
            notice(f"{record.id} leaves the board. {answer.cause}")
        elif isinstance(answer, OutageError):
            problems.add_outage(answer)
            unanswered.append(RepoRequest(record.id, record=record))
        elif isinstance(answer, Exception):
            raise answer
        elif _selected(selection, answer) or (selection.before is not None and answer.id == record.id):
            # After a deadline, a push that drops the tag does not disqualify.
            tags = answer.tags if _selected(selection, answer) else record.tags
            listed.setdefault(answer.id.lower(), replace(answer, tags=tags))
        else:
            syncer.record_listing(answer)
            notice(f"{answer.id} no longer has the tag or author that was asked for, and leaves the board.")
    return unanswered


def _nothing_found(selection: Selection, records: Sequence[Record]) -> HubrunsError:
    """Build the error for a search without results, suggesting a spelling for the environment."""
    terms = [f"the tag {' or '.join(TAG_PREFIX + env for env in selection.envs)}"] if selection.envs else []
    terms += [f"the tag {tag}" for tag in selection.tags]
    terms += [f"the author {' or '.join(selection.authors)}"] if selection.authors else []
    choices = {*environments.KNOWN, *(env for record in records for env in environments.tagged(record.tags))}
    near = "".join(suggestion(env, choices) for env in selection.envs if env not in choices)
    if selection.offline:
        return HubrunsError(
            f"No repo in the store has {' and '.join(terms)}.", Message("{}Run without --offline.", near)
        )
    return HubrunsError(
        f"No ML-Agents repo on the Hub has {' and '.join(terms)}.", f"{near}Check the spelling."
    )
