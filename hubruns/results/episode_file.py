"""The episode file of `hubruns evaluate --out`, a row for each agent in each episode: writing and reading."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import cast, get_args

from hubruns.core import limits
from hubruns.core.errors import BadFileError
from hubruns.core.evaluation import AgentReturn, Batch, Purpose
from hubruns.core.match import Refusal
from hubruns.core.play import Setup
from hubruns.core.wording import counted
from hubruns.parse.tables.sheet import Sheet, normalized
from hubruns.results.episode_scores import EpisodeIndex
from hubruns.results.game_details import SHA256
from hubruns.results.match_rows import GUARDED_FORMULA
from hubruns.results.refusals import read_refusals
from hubruns.results.results_file import ResultsFile, read_so_far

_AGENT_COLUMNS = ("episode", "agent", "team", "reward", "group_reward", "decisions", "interrupted")
# The hash comes last, so a row that was cut short can be detected.
EPISODE_COLUMNS = (
    *("name", "behavior", "file", "steps", "purpose", "seed"),
    *_AGENT_COLUMNS,
    *("build", "settings", "sha256"),
)
_HEADER = tuple(map(normalized, EPISODE_COLUMNS))
# A spreadsheet may group the thousands of a whole number, or give it empty decimals.
_INTEGER = re.compile(r"(-?\d{1,18}|\d{1,3}(?:[.,'\s]\d{3}){1,5})(?:[.,]00?)?")
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
# No reward comes near this, and sums of squares below it cannot overflow.
_HUGE = 1e100
_LINES_NAMED = 10


class EpisodeFile(ResultsFile):
    """A locked episode file. Its `index` has the earlier episodes and refusals."""

    COLUMNS, MOST_BYTES = EPISODE_COLUMNS, limits.EPISODE_FILE_BYTES

    def __init__(self, path: Path, notice: Callable[[str], None]) -> None:
        super().__init__(path, notice)
        self.index = _index(path, self.refusals, notice)

    def is_whole_row(self, cells: Sequence[str]) -> bool:
        """Tell whether a row ends in a whole hash."""
        return len(cells) == len(EPISODE_COLUMNS) and SHA256.fullmatch(cells[-1]) is not None

    def add(self, batch: Batch) -> None:
        """Append a batch's rows. Each episode's agents are numbered from 1."""
        agents: Counter[int] = Counter()
        start = batch.name, batch.behavior, batch.file, batch.steps, batch.purpose, batch.seed
        end = batch.setup.build, batch.setup.settings, batch.sha256
        rows = []
        for each in batch.returns:
            agents[each.episode] += 1
            own = each.team, each.reward, each.group_reward, each.decisions, each.interrupted
            rows.append((*start, each.episode, agents[each.episode], *own, *end))
        self.append(rows)


def episodes_so_far(path: Path, notice: Callable[[str], None]) -> EpisodeIndex:
    """Index an episode file and its refusals, without a lock. A file that does not exist has no episodes."""
    return _index(path, read_refusals(path, notice), notice)


def _index(path: Path, refusals: Sequence[Refusal], notice: Callable[[str], None]) -> EpisodeIndex:
    index = EpisodeIndex(notice)
    try:
        content = read_so_far(path, limits.EPISODE_FILE_BYTES)
        index.add(parse_episodes(content, path.name, notice) if content else (), refusals)
    except BadFileError as error:
        raise error.about(str(path)) from None
    return index


def parse_episodes(data: bytes, file: str, notice: Callable[[str], None]) -> list[Batch]:
    """Parse the episode `file`, which may have been sorted, concatenated or saved by a spreadsheet.

    The batches are in the order of their last rows. A notice lists the unusable rows of each cause. Raises
    BadFileError if a column is missing.
    """
    sheet = Sheet(data)
    header = max(sheet.headers(), key=lambda each: len(set(_HEADER) & set(each.cells)), default=None)
    missing = [name for name in EPISODE_COLUMNS if not header or normalized(name) not in header.cells]
    if header is None or missing:
        cause = "is not an episode file." if len(missing) > 8 else f"has no column {', '.join(missing)}."
        raise BadFileError(cause, "Give a file that `hubruns evaluate --out` wrote, with all its columns.")
    position = {name: header.cells.index(normalized(name)) for name in EPISODE_COLUMNS}
    pick_agent = itemgetter(*(position[name] for name in _AGENT_COLUMNS))
    pick_batch = itemgetter(*(position[name] for name in EPISODE_COLUMNS if name not in _AGENT_COLUMNS))
    width = max(position.values()) + 1
    # Where commas separate the cells, one within a number would group its thousands.
    decimal_mark = "." if header.separator == "," else ","
    batch_of = lru_cache(maxsize=1_000)(_empty_batch)
    found: dict[Batch, dict[tuple[int, int], AgentReturn]] = {}
    last_lines: dict[Batch, int] = {}
    skipped: dict[str, list[int]] = {}
    for line, row in sheet.rows(header.separator, after=header.line):
        try:
            if len(row) < width:
                raise ValueError("too few cells")
            if any(map(str.strip, row[len(header.cells) :])):
                raise ValueError("more cells than the header")
            batch = batch_of(pick_batch(row))
            agent, each = _agent_return(pick_agent(row), decimal_mark)
        except ValueError as error:
            # Files that were joined repeat their header, and spreadsheets add empty rows.
            if any(map(str.strip, row)) and list(map(normalized, row)) != header.cells:
                skipped.setdefault(str(error), []).append(line)
            continue
        if found.setdefault(batch, {}).setdefault((each.episode, agent), each) != each:
            skipped.setdefault("other values for an episode that an earlier row has", []).append(line)
        last_lines[batch] = line
    for cause, lines in skipped.items():
        listed = ", ".join(map(str, lines[:_LINES_NAMED])) + (", ..." if lines[_LINES_NAMED:] else "")
        label = "lines" if len(lines) > 1 else "line"
        notice(f"Skipped {counted(len(lines), 'row')} of {file} for {cause}: {label} {listed}.")
    return [
        replace(batch, returns=tuple(found[batch][key] for key in sorted(found[batch])))
        for batch in sorted(found, key=last_lines.__getitem__)
    ]


def _empty_batch(cells: tuple[str, ...]) -> Batch:
    """Parse the cells that a batch's rows share into a batch without returns. Raise ValueError if bad."""
    name, behavior, file, steps, purpose, seed, build, settings, sha256 = cells
    sha256, purpose = sha256.strip().lower(), purpose.strip().lower()
    if not SHA256.fullmatch(sha256):
        raise ValueError("a sha256 that is not a hash")
    if purpose not in get_args(Purpose):
        raise ValueError("an unknown purpose")
    return Batch(
        name=_text(name, "name"),
        behavior=_text(behavior, "behavior"),
        file=_text(file, "file"),
        sha256=sha256,
        steps=_integer(steps, "steps") if steps.strip() else None,
        purpose=cast(Purpose, purpose),
        setup=Setup.parse(_text(build, "build"), _text(settings, "settings")),
        seed=_integer(seed, "seed"),
        returns=(),
    )


def _agent_return(cells: tuple[str, ...], mark: str) -> tuple[int, AgentReturn]:
    """Parse a row's own cells into the agent's number and its return. `mark` is the decimal mark."""
    episode, agent, team, reward, group_reward, decisions, interrupted = cells
    return _integer(agent, "agent"), AgentReturn(
        episode=_integer(episode, "episode"),
        team=_integer(team, "team"),
        reward=_number(reward.replace(mark, "."), "reward"),
        group_reward=_number(group_reward.replace(mark, "."), "group_reward")
        if group_reward.strip()
        else None,
        decisions=_integer(decisions, "decisions"),
        # A spreadsheet translates these words, and no score depends on them.
        interrupted=_BOOLEANS.get(interrupted.strip().lower(), False),
    )


def _text(cell: str, column: str) -> str:
    """Parse a text cell, removing the quote that guards it from a spreadsheet. Raise ValueError if empty."""
    if not cell.strip():
        raise ValueError(f"an empty {column}")
    return GUARDED_FORMULA.sub("", cell.strip())


def _integer(cell: str, column: str) -> int:
    """Parse a whole number, as a spreadsheet may have formatted it, or raise ValueError."""
    if not (found := _INTEGER.fullmatch(cell.strip())):
        raise ValueError(f"a value of {column} that is not a whole number")
    return int(re.sub(r"[.,'\s]", "", found[1]))


def _number(cell: str, column: str) -> float:
    """Parse a finite number, or raise ValueError."""
    try:
        number = float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not abs(number) < _HUGE:
        raise ValueError(f"a {column} that is not a finite number")
    return number
