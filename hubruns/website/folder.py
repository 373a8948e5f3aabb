"""Writing a site to a folder, so that the folder holds one whole edition whatever happens.

Changed files are first written to a draft folder inside the site, and then moved into place, the first page
last. A failure or Ctrl-C undoes the moves. A process that is killed outright can leave files that no page
uses, which the next run removes.
"""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from hubruns.core.errors import RefusedError
from hubruns.core.files import replace_file
from hubruns.website.files import SiteContent, site_files
from hubruns.website.previous_site import (
    MANIFEST,
    PENDING,
    Manifest,
    next_edition,
    parse_manifest,
    refuse_foreign,
)

_DRAFT_PREFIX = ".hubruns-draft-"


def read_manifest(folder: str) -> Manifest:
    """Read the manifest of the site in a folder, which is empty if there is no site yet."""
    return parse_manifest(_read_if_exists(Path(folder).expanduser() / MANIFEST), folder)


def write(site: SiteContent, folder: str) -> Path:
    """Write the site to a folder, and return its first page. Files that are already right are not touched."""
    root = Path(folder).expanduser()
    draft = root / f"{_DRAFT_PREFIX}{uuid.uuid4().hex}"
    try:
        _update(site, root, draft, folder)
    except OSError as error:
        raise RefusedError(
            f"The site cannot be written to {folder}: {error.strerror}.",
            "Nothing there was changed. Make room, or choose another folder.",
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for abandoned in root.glob(f"{_DRAFT_PREFIX}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    return root / "index.html"


def _update(site: SiteContent, root: Path, draft: Path, folder: str) -> None:
    """Write the changed files to `draft`, and move them to `root`. `folder` is its name in messages."""
    earlier = read_manifest(folder)
    edition = next_edition(site, earlier, lambda path: _read_if_exists(root / path) or b"", folder)
    hashes, changed = {}, []
    for path, content, sha256, _ in site_files(site, edition.history, edition.repos.left_off):
        hashes[path] = sha256
        if _read_if_exists(root / path) != content:
            _with_parent(draft / "new" / path).write_bytes(content)
            changed.append(path)
    refuse_foreign([path for path in changed if (root / path).exists()], earlier.files, folder)
    if not (new := Manifest(hashes, edition.repos)).says_the_same(earlier) or changed:
        _switch(root, draft, changed, earlier, new)


def _switch(root: Path, draft: Path, changed: Sequence[str], earlier: Manifest, new: Manifest) -> None:
    """Move the `changed` files in from `draft`, and the outdated ones out. On any failure, undo it all."""

    def write_manifest(in_use: Manifest, unused: Manifest) -> None:
        files = dict.fromkeys(unused.files, PENDING) | in_use.files
        replace_file(root / MANIFEST, Manifest(files, new.repos).encode())

    removed = [path for path in earlier.files if path not in new.files and (root / path).is_file()]
    with ExitStack() as undo:
        for path in [MANIFEST, *changed]:
            if (root / path).exists():
                shutil.copy2(root / path, _with_parent(draft / "old" / path))
            undo.callback(_restore, root, draft, path)
        # The manifest lists new files before they arrive, and old ones until they are gone, so that a
        # killed process leaves none that seems to be someone else's.
        write_manifest(earlier, unused=new)
        for path in changed:
            if (root / path).exists():
                shutil.copymode(root / path, draft / "new" / path)
            (draft / "new" / path).replace(_with_parent(root / path))
        write_manifest(new, unused=earlier)
        for path in removed:
            undo.callback(_move_back, root, draft, path)
            (root / path).replace(_with_parent(draft / "old" / path))
        replace_file(root / MANIFEST, new.encode())
        undo.pop_all()


def _restore(root: Path, draft: Path, path: str) -> None:
    """Give a path its old content, or remove it if it had none."""
    if (draft / "old" / path).exists():
        _move_back(root, draft, path)
    else:
        (root / path).unlink(missing_ok=True)


def _move_back(root: Path, draft: Path, path: str) -> None:
    """Move a file's backup from `draft` to `root`, if there is one."""
    with suppress(FileNotFoundError):
        (draft / "old" / path).replace(root / path)


def _read_if_exists(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _with_parent(path: Path) -> Path:
    """Create a path's parent folder, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
