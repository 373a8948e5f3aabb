"""`hubruns.site`, and its result."""

from __future__ import annotations

import dataclasses
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hubruns.boards.arguments import parse_board_options
from hubruns.boards.leaderboard import Leaderboard
from hubruns.boards.standings import build_standings
from hubruns.core.board import Pages
from hubruns.core.errors import HubrunsError, Message, UsageError
from hubruns.core.options import PathLike, SiteOptions
from hubruns.publish.written import Written
from hubruns.sources.public import takes_options
from hubruns.sources.selection import Source
from hubruns.sources.summaries import RunPages
from hubruns.sources.workspace import Workspace
from hubruns.website import folder as site_folder
from hubruns.website.files import SiteContent
from hubruns.website.run_page import run_page

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclasses.dataclass(frozen=True)
class Site:
    """A site's `leaderboard`, its first `page` on disk, and what was `published` to the Hub."""

    leaderboard: Leaderboard
    page: Path | None = None
    published: Written | None = None


class SiteNotWrittenError(HubrunsError):
    """The runs were ranked, but the site was left as it was. `leaderboard` holds the ranking."""

    def __init__(self, cause: str | Message, fix: str | Message, leaderboard: Leaderboard) -> None:
        super().__init__(cause, fix)
        self.leaderboard = leaderboard


@takes_options(SiteOptions)
def site(*sources: Source, **options: Unpack[SiteOptions]) -> Site:
    """Rank runs, and write the boards as a static site.

    Args:
        sources: As for `load`.

    Returns:
        The leaderboard, the path of the site's first page, and whether and where it was published.

    Raises:
        HubrunsError: The board is incomplete or the write was refused, so the site was left as it was.
            If the runs had been ranked by then, the error's `leaderboard` holds the result.
    """
    folder, publish = options["folder"], options["publish"]
    if folder is None and publish is None:
        raise UsageError("A site needs a place.", "Give folder, publish or both.")
    selection, spec = parse_board_options(sources, options)
    if publish:
        # The Hub's client takes 0.2 s to import, and a site in a folder needs none.
        from hubruns.website import space as site_push

        publish = site_push.check_space(publish, selection.offline)
    selection = dataclasses.replace(selection, for_site=True, hide_private=not options["include_private"])
    with Workspace(selection) as workspace:
        recall_site(workspace, folder, publish)
        pages = RunPages(workspace, run_page)
        leaderboard = build_standings(workspace, spec, Leaderboard, pages)
        title, replace = options["title"], options["replace"]
        return write_site(
            workspace, leaderboard, pages, folder=folder, publish=publish, title=title, replace=replace
        )


def recall_site(workspace: Workspace, folder: PathLike | None, publish: str | None) -> None:
    """Tell `workspace.visibility` what the site that is to be replaced knows. Call it before the ranking."""
    manifests = []
    # What cannot be read now is read again, and reported, when the site is written.
    with suppress(HubrunsError, OSError):
        if folder is not None:
            manifests.append(site_folder.read_manifest(os.fspath(folder)))
        if publish:
            from hubruns.website import space as site_push

            manifests.append(site_push.read_manifest(publish, workspace.selection.notice))
    for manifest in manifests:
        workspace.visibility.recall(manifest.repos)


def write_site(
    workspace: Workspace,
    leaderboard: Leaderboard,
    pages: Pages,
    *,
    folder: PathLike | None,
    publish: str | None,
    title: str | None,
    replace: bool,
) -> Site:
    """Write finished boards to a folder, a Space or both. They must name nothing that a site may not.

    `publish` is an id that `space.check_space` has returned. Raises `SiteNotWrittenError`.
    """
    if leaderboard.errors:
        cause = "\n".join([*leaderboard.errors, "The board is incomplete, so the site was left as it was."])
        raise SiteNotWrittenError(cause, "Fix that, and run again.", leaderboard)
    if publish:
        from hubruns.website import space as site_push

    content = SiteContent(workspace, leaderboard, pages, title, replace)
    try:
        if publish and folder is not None:
            site_push.check_replacement(content, publish)
        page = None if folder is None else site_folder.write(content, os.fspath(folder))
        published = site_push.publish(content, publish) if publish else None
    except HubrunsError as error:
        raise SiteNotWrittenError(*error.within(""), leaderboard) from error
    finally:
        for line in workspace.visibility.notices():
            workspace.selection.notice(line)
    return Site(leaderboard, page, published)
