"""Putting our section into a README, as text, so that every other byte stays.

huggingface_hub's `ModelCard` drops comments, and changes values such as `no` and `1.10`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from hubruns.core.errors import BadFileError
from hubruns.report.card.front_matter import FrontMatter, Result
from hubruns.report.escape import markdown

README = "README.md"
START = "<!-- hubruns:start -->"
END = "<!-- hubruns:end -->"

_BOM = "\ufeff"
_OPENING = re.compile(r"\s*---[ \t]*(\r\n|\r|\n)")
_CLOSING = re.compile(r"(?<=[\r\n])---[ \t]*(\r\n|\r|\n|\Z)")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CODE_OR_MARKER = re.compile(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)|(?<!\\)<!--\s*hubruns:(start|end)\s*-->")


@dataclass(frozen=True)
class _Parts:
    """A README cut at its front matter. `opening` and `closing` are its `---` lines, or "" if it has none."""

    bom: str
    opening: str
    front_matter: FrontMatter
    closing: str
    body: str


def splice(
    readme: bytes, section: str, results: Sequence[Result], model: str, behaviors: Sequence[str] = ()
) -> bytes:
    """Put our section and results into a README. Raise `BadFileError` if that cannot be done safely.

    `model` names a `model-index` that has to be created. With `behaviors`, the README also gets the tags, the
    `library_name` and the title that a Hub repo of those behaviors should have, if it lacks them.
    """
    parts = _split(readme)
    front_matter, newline = parts.front_matter, parts.front_matter.newline
    lines_above = len(_LINE.findall(parts.opening + front_matter.text + parts.closing))
    body = _with_section(parts.body, section.replace("\n", newline), newline, lines_above)
    if behaviors:
        front_matter = front_matter.with_tags(behaviors)
        body = _with_title(body, behaviors, newline)
    metadata = front_matter.with_results(results, model).text
    if not parts.opening:
        head = metadata and f"---{newline}{metadata}---{newline}"
    else:
        if not metadata.strip():  # The Hub's client would read on to the next rule in the text.
            metadata += f"#{newline}"
        head = parts.opening + metadata + parts.closing + ("" if parts.closing[-1] in "\r\n" else newline)
    return (parts.bom + head + body).encode()


def our_results(readme: bytes) -> list[Result]:
    """Read the `model-index` results that we put into a README. Raise `BadFileError` as `splice` does."""
    return _split(readme).front_matter.our_results()


def _split(readme: bytes) -> _Parts:
    """Decode a README and cut it at its front matter. Raise `BadFileError` if it is not UTF-8 or unclosed."""
    try:
        text = readme.decode()
    except UnicodeDecodeError as error:
        line = readme.count(b"\n", 0, error.start) + 1
        raise BadFileError(
            f"is not UTF-8 (line {line}), which the Hub requires.", "Save it as UTF-8."
        ) from None
    if "\0" in text:
        raise BadFileError("is not UTF-8, which the Hub requires.", "Save it as UTF-8.")
    bom = _BOM if text.startswith(_BOM) else ""
    text = text.removeprefix(_BOM)
    newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"
    if not (opening := _OPENING.match(text)):
        return _Parts(bom, "", FrontMatter("", newline, 1), "", text)
    line = len(_LINE.findall(opening[0]))
    if not (closing := _CLOSING.search(text, opening.end())):
        raise BadFileError(
            f"opens its front matter on line {line} and never closes it.", "End it with a line of ---."
        )
    front_matter = FrontMatter(text[opening.end() : closing.start()], newline, line + 1)
    return _Parts(bom, opening[0], front_matter, closing[0], text[closing.end() :])


def _with_title(body: str, behaviors: Sequence[str], newline: str) -> str:
    """Add a title that names the behaviors, unless the text has a top-level heading."""
    if any(token.tag == "h1" or "<h1" in token.content.lower() for token in _parse(body)):
        return body
    # The title names no trainer and no score, because it stays when a later run replaces this one.
    title = f"# ML-Agents policy for {markdown(', '.join(behaviors))}{newline}"
    return f"{newline}{title}{'' if body.startswith(newline) else newline}{body}"


def _with_section(body: str, section: str, newline: str, lines_above: int) -> str:
    """Replace our earlier section, or insert one. `lines_above` counts the front matter, for errors."""
    lines, tokens = _LINE.findall(body), _parse(body)
    if span := _our_span(lines, tokens, lines_above):
        return body[: span[0]] + section.removesuffix(newline) + body[span[1] :]
    # Results belong above the first subheading, else at the end, else (in an open code block) on top.
    headings = (t.map[0] for t in tokens if t.map and t.markup == "##" and t.level == 0)
    for line in (next(headings, len(lines)), 0):
        above, below = "".join(lines[:line]), "".join(lines[line:])
        if above and not above.endswith(("\r", "\n")):
            above += newline
        if above and lines[line - 1].strip():
            above += newline
        body_with_ours = above + section + (newline + below if below else "")
        if _our_span(_LINE.findall(body_with_ours), _parse(body_with_ours), lines_above):
            break
    return body_with_ours


def _parse(body: str) -> list[Token]:
    """Parse Markdown into block tokens."""
    return MarkdownIt().disable("inline").parse(body)


def _our_span(lines: Sequence[str], tokens: Sequence[Token], lines_above: int) -> tuple[int, int] | None:
    """Find the character range of our section, markers included, ignoring markers that are quoted as code.

    Returns None if there are no markers, and raises `BadFileError` unless they are one start and one end.
    """
    quoted = {
        i
        for token in tokens
        if token.map and token.type in ("fence", "code_block")
        for i in range(*token.map)
    }
    markers, offset = [], 0
    for i, line in enumerate(lines):
        for match in _CODE_OR_MARKER.finditer(line) if "hubruns:" in line and i not in quoted else ():
            if match[2]:
                markers.append((match[2], lines_above + i + 1, offset + match.start(), offset + match.end()))
        offset += len(line)
    kinds = [kind for kind, *_ in markers]
    if kinds == ["start", "end"]:
        return markers[0][2], markers[1][3]
    if markers:
        kind, line_number, *_ = markers[2 if kinds[:2] == ["start", "end"] else 0]
        raise BadFileError(
            f"has a hubruns:{kind} marker on line {line_number} that is alone or one too many.",
            "Leave one start marker and one end marker, or none.",
        )
    return None
