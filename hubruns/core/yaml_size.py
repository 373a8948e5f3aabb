"""Checking a YAML document's depth and its size with aliases expanded, before it is loaded."""

import yaml

from hubruns.core import limits

_TOO_DEEP = f"is nested deeper than the limit of {limits.NESTING} levels."
_INDENTATION_AS_SPACES = str.maketrans("\t?:-", "    ")
Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# PyYAML lets Python's own errors through for a value that does not fit its type, such as 2020-13-45.
VALUE_ERRORS = (yaml.YAMLError, ValueError, KeyError, AttributeError, TypeError, IndexError, OverflowError)


def excess(document: bytes | str) -> str | None:
    """Describe the limit that a document exceeds, in words that follow its file name, or return None.

    It may raise PyYAML's errors for invalid YAML.
    """
    is_short = len(document) < limits.YAML_NODES // 4
    if is_short and isinstance(document, str) and not _may_grow(document):
        return None
    try:
        return _measure(document)
    except yaml.MarkedYAMLError as error:
        # Newer versions of libyaml look ahead, and reach their own limit first. Only its text identifies it.
        if "nesting depth" in str(error.problem):
            return _TOO_DEEP
        raise


def _may_grow(document: str) -> bool:
    """Check for an alias, which alone makes a document grow, and for what makes it deep."""
    return any(mark in document for mark in "*[{") or " " * 20 in document.translate(_INDENTATION_AS_SPACES)


def _measure(document: bytes | str) -> str | None:
    """Do the work of `excess` on the parser's events, counting each alias at the size of its anchor."""
    nodes = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    # For each open collection: its anchor, the nodes before it, and the height of its tallest child.
    stack: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(document, Loader=Loader):
        if isinstance(event, yaml.ScalarEvent):
            size, height = 1 + len(event.value) // 100, 0
            anchored[event.anchor] = size, height
            nodes += size
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append((event.anchor, nodes, 0))
            nodes, height = nodes + 1, 0
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, tallest = stack.pop()
            height = tallest + 1
            anchored[anchor] = nodes - before, height
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _, _ in stack):
                return _TOO_DEEP
            size, height = anchored.get(event.anchor, (1, 0))
            nodes += size
        else:
            continue
        if len(stack) + height > limits.NESTING:
            return _TOO_DEEP
        if nodes > limits.YAML_NODES:
            return f"expands to more than the limit of {limits.YAML_NODES:,} values."
        if stack and height > stack[-1][2]:
            stack[-1] = (*stack[-1][:2], height)
    return None
