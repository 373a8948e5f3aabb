"""Refusals to play: results that have no row in a games or episode file, and so are kept beside it.

Their file is `games.refused.json` for `games.csv`.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import msgspec

from hubruns.core import limits
from hubruns.core.errors import BadFileError, HubrunsError
from hubruns.core.files import replace_file
from hubruns.core.match import LeagueConfig, Refusal
from hubruns.core.play import PlaySettings, Setup
from hubruns.parse import text
from hubruns.report.escape import spreadsheet

REFUSALS_ENDING = ".refused.json"
_IGNORED = "cannot be read, so it is ignored. Its policies are tried again when they play."


def conditions_of(behavior: str, setup: Setup) -> LeagueConfig:
    """Return the conditions of a behavior in a setup, spelled as a results file gives them back."""
    return LeagueConfig(
        *(spreadsheet(part).strip() for part in (behavior, setup.build, setup.shared.settings))
    )


def expected_setup(build: str, settings: PlaySettings, stored: Iterable[Setup]) -> Setup:
    """Tell without a launch in which setup a build will play, given those of its `stored` results.

    A build that turned out to have cameras is drawn, whatever the settings say.
    """
    drawn = Setup.of(build, replace(settings, graphics=True))
    known = {setup.shared for setup in set(stored)}
    plain = Setup.of(build, settings)
    return drawn if drawn in known and plain not in known else plain


def refused_hashes(refusals: Iterable[Refusal], conditions: LeagueConfig) -> dict[str, Refusal]:
    """Index the refusals that hold under these conditions by their policies' hashes."""
    return {each.sha256: each for each in refusals if each.sha256 and each.holds_under(conditions)}


def read_refusals(results: Path, notice: Callable[[str], None]) -> tuple[Refusal, ...]:
    """Read the refusals beside a games or episode file. A damaged file is ignored with a notice."""
    path = _path_beside(results)
    try:
        return (
            parse_refusals(path.name, text.read(path, limits.MATCH_BYTES), notice) if path.is_file() else ()
        )
    except BadFileError:
        notice(f"{path.name} {_IGNORED}")
        return ()


def parse_refusals(name: str, content: bytes, notice: Callable[[str], None]) -> tuple[Refusal, ...]:
    """Parse the refusals in the file `name`. A damaged file is ignored with a notice."""
    try:
        return tuple(msgspec.convert(list(Refusal(**fields)), Refusal) for fields in json.loads(content))
    except (ValueError, TypeError, RecursionError, msgspec.ValidationError):
        notice(f"{name} {_IGNORED}")
        return ()


def write_refusals(results: Path, refusals: Iterable[Refusal]) -> None:
    """Replace the refusals beside a games or episode file, which the caller has locked."""
    path = _path_beside(results)
    try:
        replace_file(path, json.dumps([each._asdict() for each in refusals], indent=1).encode())
    except OSError as error:
        raise HubrunsError(
            f"{path} cannot be written: {error.strerror}.", "Fix that, and run the command again."
        ) from None


def _path_beside(results: Path) -> Path:
    return results.with_name(results.stem + REFUSALS_ENDING)
