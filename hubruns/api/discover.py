"""Which repos a search or a roster selects, on the Hub or in the store."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING

from hubruns import limits
from hubruns.analyze import environments
from hubruns.analyze.environments import LIBRARY_TAG, TAG_PREFIX
from hubruns.analyze.figures import suggestion
from hubruns.api.ledger import Ledger
from hubruns.api.options import Selection
from hubruns.api.sources import hub_source
from hubruns.api.stored import Wanted
from hubruns.api.workers import in_threads
from hubruns.errors import BadFileError, HubrunsError, MissingRepoError, OutageError, RepoError
from hubruns.model.board import Unranked
from hubruns.model.repo import Listing, Record
from hubruns.parse import text
from hubruns.parse.roster import parse_roster
from hubruns.store.logs import Store

if TYPE_CHECKING:
    from hubruns.api.sync import Syncer


def search(selection: Selection, store: Store, syncer: Syncer | None, ledger: Ledger) -> list[Wanted]:
    """The repos with the selection's environments, authors and tags. Offline, `syncer` is None."""
    records, damaged = store.records()
    known = [r for r in records if not r.gone and (r.head or r.problem) and _selected(selection, r)]
    if syncer is None:
        for name in damaged:
            ledger.cut_short(
                OutageError(f"The store's record of {name} is damaged.", "Run without --offline.")
            )
        wanted = [Wanted(record.id, record=record) for record in known]
    else:
        listed: dict[str, Listing] = {}
        try:
            for listing in _listings(selection, syncer, records):
                listed.setdefault(listing.id.lower(), listing)
            vanished = [record for record in known if record.id.lower() not in listed]
            unknown = _follow_up(selection, syncer, vanished, listed, ledger)
        except OutageError as error:
            ledger.cut_short(error)
            unknown = [Wanted(r.id, record=r) for r in known if r.id.lower() not in listed]
        wanted = [Wanted(listing.id, listing=listing) for listing in listed.values()] + unknown
    if not wanted and ledger.complete:
        ledger.fail(_nothing_found(selection, records))
    return wanted


def roster(selection: Selection, syncer: Syncer | None, ledger: Ledger) -> list[Wanted]:
    """The repos in `--from`'s file. One listing describes them; only those that it lacks cost a call."""
    assert selection.from_file is not None
    try:
        entries = parse_roster(text.read(selection.from_file, limits.ROSTER_BYTES), selection.column)
    except BadFileError as error:
        raise error.about(str(selection.from_file)) from None
    sources = []
    for line, cell in entries:
        if source := hub_source(cell):
            sources.append(source)
        else:
            reason = f"{cell} is not a Hub id." if cell else "The row has no repo."
            name = f"{selection.from_file.name}, line {line}"
            ledger.unranked.append(Unranked(name, None, "not-an-id", reason, "Write it as user/repo."))
    missing = {source.repo.lower() for source in sources if not source.revision}
    listed = {}
    try:
        for listing in _listings(selection, syncer, ()) if syncer and missing else ():
            if listing.id.lower() in missing:
                listed[listing.id.lower()] = listing
                if len(listed) == len(missing):
                    break
    except OutageError:
        pass  # Each repo that is left is asked for by itself, and tells its own outage.
    return [Wanted(s.repo, s.revision, None if s.revision else listed.get(s.repo.lower())) for s in sources]


def _listings(selection: Selection, syncer: Syncer, records: Sequence[Record]) -> Iterator[Listing]:
    from hubruns.hub.listing import list_repos

    stored = {env.casefold(): env for record in records for env in environments.tagged(record.tags)}
    envs = [env if env in environments.KNOWN else stored.get(env.casefold(), env) for env in selection.envs]
    for env, author in product(envs or [""], selection.authors or [""]):
        tags = [*selection.tags, *([TAG_PREFIX + env] if env else [])]
        yield from list_repos(syncer.hub, tags or [LIBRARY_TAG], author)


def _selected(selection: Selection, repo: Record | Listing) -> bool:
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
    ledger: Ledger,
) -> list[Wanted]:
    """Ask about each stored repo that the listing lacks: only the Hub's answer takes it off a board.

    Adds those that are still selected to `listed`, and returns those that got no answer.
    """
    notice = selection.context.notice
    unanswered = []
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
            ledger.cut_short(answer)
            unanswered.append(Wanted(record.id, record=record))
        elif isinstance(answer, Exception):
            raise answer
        elif _selected(selection, answer) or (selection.before is not None and answer.id == record.id):
            # After a deadline, a push that drops the tag does not disqualify.
            tags = answer.tags if _selected(selection, answer) else record.tags
            listed.setdefault(answer.id.lower(), replace(answer, tags=tags))
        else:
            syncer.note(answer)
            notice(f"{answer.id} no longer has the tag or author that was asked for, and leaves the board.")
    return unanswered


def _nothing_found(selection: Selection, records: Sequence[Record]) -> HubrunsError:
    terms = [f"the tag {' or '.join(TAG_PREFIX + env for env in selection.envs)}"] if selection.envs else []
    terms += [f"the tag {tag}" for tag in selection.tags]
    terms += [f"the author {' or '.join(selection.authors)}"] if selection.authors else []
    choices = {*environments.KNOWN, *(env for record in records for env in environments.tagged(record.tags))}
    near = "".join(suggestion(env, choices) for env in selection.envs if env not in choices)
    if selection.offline:
        return HubrunsError(
            f"No repo in the store has {' and '.join(terms)}.", f"{near}Run without --offline."
        )
    return HubrunsError(
        f"No ML-Agents repo on the Hub has {' and '.join(terms)}.", f"{near}Check the spelling."
    )
