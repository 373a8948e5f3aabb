"""Parsing of a run's configuration.yaml, and of config.json, which is a copy of it in JSON."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import yaml

from hubruns.core import limits, yaml_size
from hubruns.core.errors import BadFileError, OverLimitError
from hubruns.parse import text
from hubruns.parse.mlagents.documents import as_mapping, check_names, flatten, is_json, load_json

SECTIONS = ("behaviors", "default_settings", "env_settings", "checkpoint_settings")
_FIX = "Copy it again from the run's folder."
# A line with which a configuration can begin: a key, a directive or a mapping in braces.
_FIRST_LINE = re.compile(r"""\s*(["']?[a-z_]+["']?:(\s|$)|%[A-Z]|\{)""")
# A key at the top level, with the lines below it.
_SECTION = re.compile(r"[a-z_]+:(?: .*)?\n(?:[ -] .*\n)*")
# Sections are remembered only of documents up to this length, which bounds their memory.
_LONGEST_REMEMBERED = 5_000


@dataclass(frozen=True)
class Configuration:
    """A run's configuration, flattened to dotted keys such as `hyperparameters.batch_size`.

    Attributes:
        settings: The whole document.
        behaviors: Each behavior's own section, laid over `defaults`.
        defaults: The `default_settings` section.
    """

    settings: dict[str, Any] = field(default_factory=dict)
    behaviors: dict[str, dict[str, Any]] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)


class _PlainLoader(yaml_size.Loader):  # type: ignore[misc,valid-type]
    """Reads the Python tags that ML-Agents 0.25 writes as plain data, and builds no object from them."""

    def plain(self, _suffix: str, node: yaml.Node) -> object:
        """Construct a Python-tagged mapping as a dict, and any other tagged node as None."""
        if not isinstance(node, yaml.MappingNode):
            return None
        mapping = self.construct_mapping(node, deep=True)
        return mapping.get("dictitems", mapping)


_PlainLoader.add_multi_constructor("tag:yaml.org,2002:python/", _PlainLoader.plain)


def load_document(content: str) -> dict[str, Any]:
    """Load a YAML or JSON configuration as a nested dict, within the size limits. Raises `BadFileError`.

    Its values may be shared with other documents, so they must not be changed.
    """
    document = load_json(content) if is_json(content) else _load_yaml(content)
    if not isinstance(document, dict) or not any(section in document for section in SECTIONS):
        raise BadFileError("has no `behaviors`, so it is not an ML-Agents configuration.", _FIX)
    if _count_values(document) > limits.YAML_NODES:
        raise OverLimitError(f"holds more than the limit of {limits.YAML_NODES:,} values.")
    check_names(as_mapping(document.get("behaviors")))
    return document


def parse_configuration(content: str) -> Configuration:
    """Parse the text of a YAML or JSON configuration into flat settings. Raises `BadFileError`."""
    document = load_document(content)
    defaults = flatten(as_mapping(document.get("default_settings")))
    behaviors = as_mapping(document.get("behaviors"))
    if len(defaults) * len(behaviors) > limits.YAML_NODES:
        raise OverLimitError(f"expands to more than the limit of {limits.YAML_NODES:,} values.")
    named = {str(name): {**defaults, **flatten(as_mapping(own))} for name, own in behaviors.items()}
    return Configuration(flatten(document), named, defaults)


def _count_values(node: object) -> int:
    if isinstance(node, dict):
        return 1 + sum(map(_count_values, node.values()))
    return 1 + sum(map(_count_values, node)) if isinstance(node, list) else 1


def _load_yaml(content: str) -> object:
    """Load YAML safely, after measuring what its aliases expand to. Raises `BadFileError`."""
    text.reject_placeholder(content)
    document = _without_wrapping(content)
    try:
        if cause := yaml_size.excess(document):
            raise OverLimitError(cause)
        return _load_by_section(document) or yaml.load(document, Loader=_PlainLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadFileError(f"is not valid YAML (line {line}: {error.problem}).", _FIX) from None
    except yaml_size.VALUE_ERRORS:
        raise BadFileError("holds a character or a value that YAML does not allow.", _FIX) from None


def _load_by_section(document: str) -> dict[str, Any] | None:
    """Load a short document one section at a time, or return None if it can only be loaded whole.

    Runs share most of their sections: among 162 public ones, three in four had been seen before.
    """
    is_short = len(document) <= _LONGEST_REMEMBERED and document.isascii()
    if is_short and "".join(sections := _SECTION.findall(document)) == document:
        # A section fails alone if it has another's alias. A true error is found again, with its right line.
        with suppress(*yaml_size.VALUE_ERRORS):
            return {key: value for section in sections for key, value in _load_section(section).items()}
    return None


@lru_cache(maxsize=512)
def _load_section(section: str) -> Any:
    return yaml.load(section, Loader=_PlainLoader)


def _without_wrapping(content: str) -> str:
    """Blank out a title and code fences around pasted YAML, so that line numbers stay the file's."""
    lines = ["" if line.startswith("```") else line for line in text.lines(content)]
    first = next((i for i, line in enumerate(lines[: text.TITLE_LINES]) if _FIRST_LINE.match(line)), 0)
    return "\n" * first + "\n".join(lines[first:])
