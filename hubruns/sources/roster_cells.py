"""Finding the repos or the user name in a cell of a roster, as people and course systems write them."""

import html
import re
import unicodedata
from urllib.parse import urlsplit

from hubruns.sources.addresses import HubSource, hub_source

_URL = re.compile(
    r"(?:https?://|(?<![\w./-])(?:www\.)?(?:huggingface|hf)\.co/)[\w.~%/@:?=&#+-]+", re.ASCII | re.IGNORECASE
)
_ACCOUNT = re.compile(r"[A-Za-z0-9](?:[\w.-]{0,94}[A-Za-z0-9])?", re.ASCII)
# People write these where they have nothing to submit, and some have the form of an id or a user name.
_NOTHING = re.compile(
    r"#?n[/.]?a\.?|k[/.]a\.?|w/o|none|null|nil|nan|no|nothing|missing|absent|tb[ad]|todo|pending|x+|[\W_]*",
    re.IGNORECASE,
)
_NUMBER_OR_DATE = re.compile(r"[\d/.-]+")
_ANCHOR = re.compile(r"""<a\s[^<>]*?href=["']?([^"'\s<>]+)[^<>]*>""", re.IGNORECASE)
_BLOCK_TAG = re.compile(r"</?(?:p|br|div|ul|ol|li|pre|h\d|table|tr|td)(?:\s[^<>]*)?/?>", re.IGNORECASE)
_INLINE_TAG = re.compile(r"</?(?:a|span|b|i|u|strong|em|code|font|wbr)(?:\s[^<>]*)?/?>", re.IGNORECASE)
_WRAPPING = " \t\r\n\"'`<>()[]\u2018\u2019\u201c\u201d"


def repos_in(cell: str) -> list[HubSource]:
    """Find the distinct repos that a cell names: as its whole text, or by the URLs in it."""
    text = _cleaned(cell)
    if _is_no_name(text):
        return []
    candidates = [_as_url(found[0]) for found in _URL.finditer(text)] or re.split(r"[,;\n]", text)
    sources = [None if _is_no_name(candidate.strip()) else hub_source(candidate) for candidate in candidates]
    # Words such as "and/or" have the form of an id, so bare ids count only in a cell that has nothing else.
    if not _URL.search(text) and not all(sources):
        return []
    distinct: dict[str, HubSource] = {}
    for source in filter(None, sources):
        distinct.setdefault(source.repo.lower(), source)
    return list(distinct.values())


def ids_among_words(cell: str) -> list[HubSource]:
    """Find the words of a sentence that have the form of an id. They may be none, as "and/or" is not."""
    words = (word.strip(f"{_WRAPPING}.,;:!?") for word in re.split(r"[\s:]+", _cleaned(cell)))
    sources = (hub_source(word) for word in words if word.count("/") == 1 and not _is_no_name(word))
    return list({source.repo.lower(): source for source in sources if source}.values())


def account_in(cell: str) -> str | None:
    """Return the user name that is all that a cell holds, bare or as the address of a profile."""
    text = _cleaned(cell)
    if len(urls := _URL.findall(text)) == 1:
        url = _as_url(urls[0]).partition("?")[0].partition("#")[0].rstrip("/")
        # With a repo's name after it, a profile's address is that of a repo, which tells the Hub's hosts.
        source = hub_source(f"{url}/repo") if urlsplit(url).path.count("/") == 1 else None
        return source.repo.partition("/")[0] if source else None
    name = text.removeprefix("@").rstrip("/")
    return name if _ACCOUNT.fullmatch(name) and not _is_no_name(name) else None


def with_link(cell: str, target: str) -> str:
    """Add the target of a cell's hyperlink to its text, if it is a repo or a user that the text lacks.

    A link may outlast the text that it was made for, so a cell whose text names another repo names both.
    """
    if not has_url(target):
        return cell
    named = {each.repo.lower() for each in repos_in(cell)}
    if new := [each.repo for each in repos_in(target) if each.repo.lower() not in named]:
        return f"{cell}\n{new[0]}" if named and not has_url(cell) else f"{cell} {target}"
    account = None if named else account_in(target)
    return f"{cell} {target}" if account and account.lower() != (account_in(cell) or "").lower() else cell


def has_url(cell: str) -> bool:
    """Check whether a cell holds a web address."""
    return _URL.search(_cleaned(cell)) is not None


def is_blank(cell: str) -> bool:
    """Check whether a cell is empty, or says in one of the usual ways that there is nothing."""
    return _NOTHING.fullmatch(_cleaned(cell)) is not None


def _is_no_name(text: str) -> bool:
    """Check whether text is a placeholder such as "n/a", a number or a date, and so names no repo or user."""
    return bool(_NOTHING.fullmatch(text) or _NUMBER_OR_DATE.fullmatch(text))


def _cleaned(cell: str) -> str:
    """Strip what comes along when text is pasted: invisible marks, quotes, a bullet, a comment, HTML."""
    if "<" in cell:
        cell = _INLINE_TAG.sub("", _BLOCK_TAG.sub("\n", _ANCHOR.sub(r" \1 ", cell)))
    text = unicodedata.normalize("NFKC", html.unescape(cell))
    if not text.isascii():
        text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    text = re.sub(r"^(?:[-*\u2022]|\d+[.)]) +", "", text.strip())
    if not _URL.search(text):
        text = text.partition(" #")[0]
    return text.strip(_WRAPPING).rstrip(".,;").strip(_WRAPPING)


def _as_url(text: str) -> str:
    """Give a URL that was found in a sentence its scheme, and strip the sentence's punctuation."""
    scheme, separator, rest = text.rstrip(".:?#").partition("://")
    return f"{scheme.lower()}://{rest}" if separator else f"https://{scheme}"
