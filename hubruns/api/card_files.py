"""A card as files: a README and the pictures beside it."""

import difflib
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from hubruns import limits
from hubruns.api.options import PathLike
from hubruns.errors import BadFileError, RefusedError
from hubruns.parse import text
from hubruns.report import card as report

README = "README.md"


@dataclass(frozen=True)
class Written:
    """What a write did. `where` is the README's path, or the URL of the commit or pull request."""

    changed: bool
    where: str


def outdated_pictures(old_readme: bytes, files: Mapping[str, bytes]) -> list[str]:
    """Our pictures that the old README showed, and the new one does not."""
    old, new = (set(report.PICTURE.findall(readme.decode())) for readme in (old_readme, files[README]))
    return sorted(old - new)


def unified_diff(old: bytes, new: bytes) -> str:
    """The change to a README, as `diff -u` gives it."""
    lines = difflib.unified_diff(
        old.decode().splitlines(), new.decode().splitlines(), README, README, lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)


def read_readme(path: PathLike) -> bytes:
    """A local README, or nothing if there is none yet."""
    readme = _readme(path)
    try:
        return text.read(readme, limits.README_BYTES) if readme.exists() else b""
    except BadFileError as error:
        raise error.about(os.fspath(path)) from None


def write_beside(path: PathLike, old: bytes, files: Mapping[str, bytes]) -> Written:
    """Write the files that have changed, the README last."""
    readme = _readme(path)
    wanted = {readme if name == README else readme.with_name(name): data for name, data in files.items()}
    try:
        changed = [file for file, data in wanted.items() if not file.exists() or file.read_bytes() != data]
        for file in changed:
            replace_file(file, wanted[file])
        for name in outdated_pictures(old, files):
            readme.with_name(name).unlink(missing_ok=True)
    except OSError as error:
        raise RefusedError(f"{path} cannot be written: {error.strerror}.", "Check the path.") from error
    return Written(bool(changed), os.fspath(path))


def replace_file(path: Path, data: bytes) -> None:
    """Write in one step, so that a full disk cannot leave half a file."""
    draft = path.with_name(f".{path.name}.hubruns")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _readme(path: PathLike) -> Path:
    readme = Path(path).expanduser()
    return (readme / README if readme.is_dir() else readme).resolve()
