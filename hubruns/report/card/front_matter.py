"""Our part of a card's front matter: results in its `model-index`, and the tags by which a repo is found.

It is edited as text, because loading and dumping it would drop the author's comments and quoting.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from hubruns.analyze.environments import LIBRARY_TAG, TAG_PREFIX
from hubruns.core.errors import BadFileError, OverLimitError
from hubruns.core.yaml_size import VALUE_ERRORS, excess

Result = Mapping[str, Any]

# A result is ours if its dataset has these `args`. Unlike a comment, they survive other tools' edits.
SIGNATURE = MappingProxyType({"written_by": "hubruns"})
# The dataset's `split` tells a played score from a training score.
PLAYED_SPLIT = "test"
TRAINING_SPLIT = "train"
_INDEX = "model-index"
_TOPICS = ("deep-reinforcement-learning", "reinforcement-learning")
_FIX = "Correct the front matter; nothing was changed."
# Anchors, merge keys and other rare YAML can make an edit fail in these ways, or mean something else.
_EDIT_ERRORS = (BadFileError, AttributeError, StopIteration, TypeError, IndexError, *VALUE_ERRORS)


@dataclass(frozen=True)
class FrontMatter:
    """The YAML between a README's first two `---` lines. `first_line` is its line number, for errors."""

    text: str
    newline: str
    first_line: int

    def our_results(self) -> list[Result]:
        """List the results that hubruns wrote earlier."""
        return [result for result in _results(self._load(self.text)) if _is_ours(result)]

    def with_results(self, results: Sequence[Result], model: str) -> FrontMatter:
        """Return the front matter with these results in place of our earlier ones.

        Played scores go before the author's own results, and training scores after them. `model` is the name
        for a `model-index` that has to be created.
        """
        before = self._load(self.text)
        listed = _results(before)
        theirs = [result for result in listed if not _is_ours(result)]
        leading = [r for r in results if theirs and r["dataset"].get("split") == PLAYED_SPLIT]
        trailing = [result for result in results if result not in leading]
        wanted = [*leading, *theirs, *trailing]
        if listed == wanted:
            return self
        document = _YamlText(self.text, self.newline)
        try:
            # New results go in before the old ones are removed, so that no list is empty in between.
            if trailing:
                self._add(document, trailing, model)
            for _ in range(len(listed) - len(theirs)):
                self._remove_first_of_ours(document)
            if leading:
                lists = (_child(entry, "results") for entry in _child(document.root(), _INDEX).value)
                document.prepend(next(node for node in lists if node.value), leading)
            after = self._load(document.text)
            verified = _results(after) == wanted and _equal_except(before, after, [_INDEX])
        except _EDIT_ERRORS:
            verified = False
        return self._edited(document, verified, _INDEX)

    def with_tags(self, behaviors: Sequence[str]) -> FrontMatter:
        """Return the front matter with the `library_name` and tags that `mlagents-push-to-hf` would add."""
        before = self._load(self.text)
        tags = _as_list(before.get("tags"))
        library = before.get("library_name") or LIBRARY_TAG
        wanted = [*_TOPICS] if library == LIBRARY_TAG else [*_TOPICS, LIBRARY_TAG]
        if not any(TAG_PREFIX + behavior in tags for behavior in behaviors):
            wanted = [*behaviors[:1], *wanted, *(TAG_PREFIX + behavior for behavior in behaviors)]
        missing = [tag for tag in dict.fromkeys(wanted) if tag not in tags]
        document = _YamlText(self.text, self.newline)
        try:
            if "library_name" not in before:
                document.add_key("library_name", library)
            elif not before["library_name"]:
                document.replace(_child(document.root(), "library_name"), library)
            if missing:
                document.extend_list("tags", missing)
            after = self._load(document.text)
            verified = (
                after["library_name"] == library
                and _as_list(after["tags"]) == [*tags, *missing]
                and _equal_except(before, after, ["library_name", "tags"])
            )
        except _EDIT_ERRORS:
            verified = False
        return self._edited(document, verified, "tags")

    def _edited(self, document: _YamlText, verified: bool, key: str) -> FrontMatter:
        """Return the edited front matter if it was `verified`, or else raise `BadFileError` about `key`."""
        if not verified:
            raise BadFileError(
                f"has front matter (line {self.first_line}) in a form that cannot be edited safely.",
                f"Write its {key} as plain YAML lists.",
            )
        return FrontMatter(document.text, self.newline, self.first_line)

    def _load(self, text: str) -> dict[str, Any]:
        """Parse front matter. Raise `BadFileError` if it is too large, broken, or invalid for the Hub."""
        try:
            if cause := excess(text):
                raise OverLimitError(f"has front matter that {cause}", _FIX)
            data = yaml.safe_load(text)
        except VALUE_ERRORS as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", "a value that cannot be read")
            line = self.first_line + (mark.line if mark else 0)
            raise BadFileError(f"has broken YAML on line {line}: {problem}.", _FIX) from None
        if data is not None and not isinstance(data, dict):
            raise BadFileError(f"has front matter on line {self.first_line} that is not a mapping.", _FIX)
        if data and not _is_valid(data.get(_INDEX) or []):
            line = self.first_line + text[: max(0, text.find(_INDEX))].count(self.newline)
            raise BadFileError(
                f"has a model-index on line {line} that the Hub would refuse.",
                "Each model needs a name and results, and each result a task, a dataset and metrics.",
            )
        return data or {}

    def _add(self, document: _YamlText, results: Sequence[Result], model: str) -> None:
        """Append results to the last model of the index, creating the index with `model` if need be."""
        if self._load(document.text).get(_INDEX):
            document.append(_child(_child(document.root(), _INDEX).value[-1], "results"), list(results))
        else:
            document.extend_list(_INDEX, [{"name": model, "results": list(results)}])

    def _remove_first_of_ours(self, document: _YamlText) -> None:
        """Remove one result, and with it the model or the whole index if that would be left empty."""
        models = self._load(document.text)[_INDEX]
        model, position = next(
            (model, position)
            for model, entry in enumerate(models)
            for position, result in enumerate(entry["results"])
            if _is_ours(result)
        )
        root = document.root()
        index = _child(root, _INDEX)
        if len(models[model]["results"]) > 1:
            document.remove(_child(index.value[model], "results"), position)
        elif len(models) > 1:
            document.remove(index, model)
        else:
            document.remove(root, [key.value for key, _ in root.value].index(_INDEX))


class _YamlText:
    """A YAML document. An edit moves the positions that nodes hold, so ask for `root` again after each."""

    def __init__(self, text: str, newline: str) -> None:
        self.text = text
        self._newline = newline

    def root(self) -> Any:
        """Parse the current text, and return its top node, or None if it is empty."""
        return yaml.compose(self.text, yaml.SafeLoader)

    def append(self, node: Any, content: object) -> None:
        """Add the items of `content`, a list or a mapping like `node`, after those that it has."""
        if node.flow_style:
            at = self._end(node.value[-1]) if node.value else node.end_mark.index - 1
            self._edit(at, at, (", " if node.value else "") + json.dumps(content)[1:-1])
        else:
            at = self._line_end(self._end(node))
            first = self._start(node, 0)
            self._edit(at, at, self._block(content, first - self._line_start(first)))

    def prepend(self, node: Any, items: Sequence[object]) -> None:
        """Add items before those of a list that is not empty."""
        first = self._start(node, 0)
        if node.flow_style:
            self._edit(first, first, json.dumps(items)[1:-1] + ", ")
        else:
            at = self._line_start(first)
            self._edit(at, at, self._block(items, first - at))

    def extend_list(self, key: str, items: Sequence[object]) -> None:
        """Add items to the list under a top-level key. The key is added if need be, and a scalar wrapped."""
        node = _child(self.root(), key)
        if node is None:
            self.add_key(key, list(items))
        elif isinstance(node, SequenceNode):
            self.append(node, items)
        else:
            present = yaml.safe_load(self.text)[key]
            self.replace(node, [*([] if present is None else [present]), *items])

    def add_key(self, key: str, value: object) -> None:
        """Add a top-level key that the document does not have."""
        if isinstance(root := self.root(), MappingNode):
            self.append(root, {key: value})
        else:
            self.text += self._block({key: value}, 0)

    def replace(self, node: Any, value: object) -> None:
        """Put `value` in the place of a scalar."""
        start = node.start_mark.index
        space = "" if self.text[start - 1] == " " else " "
        self._edit(start, node.end_mark.index, space + json.dumps(value))

    def remove(self, node: Any, i: int) -> None:
        """Remove the item at position `i` of a list or a mapping."""
        start, end = self._start(node, i), self._end(node.value[i])
        if not node.flow_style:
            self._edit(self._line_start(start), self._line_end(end), "")
        elif i:
            self._edit(self._end(node.value[i - 1]), end, "")
        else:
            self._edit(start, self._start(node, 1) if len(node.value) > 1 else end, "")

    def _start(self, node: Any, i: int) -> int:
        """Return the offset at which item `i` begins: at its key, or in a block list at its dash."""
        at: int = (node.value[i][0] if isinstance(node, MappingNode) else node.value[i]).start_mark.index
        if isinstance(node, SequenceNode) and not node.flow_style:
            return max(
                (m.end() - 1 for m in re.finditer(r"(?:^|[\r\n]) *-(?=\s)", self.text[:at])), default=at
            )
        return at

    def _end(self, node: Node | tuple[Node, Node]) -> int:
        """Return the offset at which a value ends. A block's own end mark lies past the comments below it."""
        if isinstance(node, tuple):
            # An alias has the position of its anchor, which is before its key.
            return max(self._end(node[0]), self._end(node[1]))
        if isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
            return int(node.end_mark.index)
        return max(map(self._end, node.value))

    def _line_start(self, at: int) -> int:
        return max(self.text.rfind("\n", 0, at), self.text.rfind("\r", 0, at)) + 1

    def _line_end(self, at: int) -> int:
        """Return the offset after the line break that follows `at`, or `at` if a line starts there."""
        found = re.compile(r"\r\n|\r|\n").search(self.text, at)
        return at if self._line_start(at) == at else found.end() if found else len(self.text)

    def _block(self, content: object, indent: int) -> str:
        """Dump `content` as indented block YAML, without anchors."""
        lines = yaml.safe_dump(json.loads(json.dumps(content)), sort_keys=False, width=10_000).splitlines()
        return "".join(f"{' ' * indent}{line}{self._newline}" for line in lines)

    def _edit(self, start: int, end: int, text: str) -> None:
        """Replace the characters from `start` to `end`."""
        self.text = self.text[:start] + text + self.text[end:]


def _child(mapping: Any, key: str) -> Any:
    """Return the node under a key, or None. Of two equal keys the last one counts, as it does in loading."""
    pairs = mapping.value if isinstance(mapping, MappingNode) else []
    return next((value for name, value in reversed(pairs) if name.value == key), None)


def _results(metadata: Mapping[str, Any]) -> list[Result]:
    """List the results of all models in the `model-index`."""
    return [result for entry in metadata.get(_INDEX) or () for result in entry["results"]]


def _is_ours(result: Result) -> bool:
    return bool(result["dataset"].get("args") == SIGNATURE)


def _as_list(tags: object) -> list[object]:
    """Return the tags as a list. The Hub also takes a single tag."""
    if tags is None:
        return []
    return tags if isinstance(tags, list) else [tags]


def _equal_except(before: Mapping[str, Any], after: Mapping[str, Any], keys: Sequence[str]) -> bool:
    """Return whether only `keys` differ. The values' text is compared, since NaN differs from itself."""
    old, new = ({key: value for key, value in each.items() if key not in keys} for each in (before, after))
    return repr(old) == repr(new)


def _is_valid(index: Any) -> bool:
    """Return whether a `model-index` has every key that the Hub requires."""
    try:
        return isinstance(index, list) and all(
            "name" in entry
            and isinstance(entry["results"], list)
            and all(
                result["task"]["type"]
                and result["dataset"]["type"]
                and result["dataset"]["name"]
                and all("type" in metric and "value" in metric for metric in result["metrics"])
                for result in entry["results"]
            )
            for entry in index
        )
    except (KeyError, TypeError):
        return False
