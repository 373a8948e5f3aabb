"""What most of a board has, with one vote for each author, so that one repo of many runs cannot decide."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from hubruns.core.board import Entry, Summary

T = TypeVar("T")


def author_of(name: str) -> str:
    """Return a Hub run's owner, or a local run's first folder, in lower case."""
    return name.partition("/")[0].casefold()


def majority(values: Sequence[T]) -> T | None:
    """Return the value that makes up more than half of the values, if there is one."""
    return next((value for value, count in Counter(values).items() if 2 * count > len(values)), None)


class Voters:
    """A board's entries, grouped by author. If all are of one author, each run has a vote of its own."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        by_author: dict[str, list[Entry]] = {}
        for entry in entries:
            by_author.setdefault(author_of(entry.name), []).append(entry)
        groups = list(by_author.values())
        self.groups = [[entry] for entry in groups[0]] if len(groups) == 1 else groups

    def votes(self, read: Callable[[Summary], T | None]) -> list[T | None]:
        """Return each voter's value of `read`: that of most of its runs, or None if they are split.

        Voters for whose runs `read` gives only None are left out.
        """
        votes: list[T | None] = []
        for group in self.groups:
            if len(group) == 1:
                if (value := read(group[0].summary)) is not None:
                    votes.append(value)
            elif values := [value for entry in group if (value := read(entry.summary)) is not None]:
                votes.append(majority(values))
        return votes

    def usual(self, read: Callable[[Summary], T | None]) -> T | None:
        """Return the value of `read` that more than half of the voters have, if there is one."""
        return majority(self.votes(read))
