"""Reading an Excel or OpenDocument workbook: its cells with calamine, and its hyperlinks from its XML."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import MAXYEAR, datetime, timedelta
from itertools import product
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from hubruns.core import limits
from hubruns.core.errors import BadFileError, OverLimitError

_FIX = "Save it as .xlsx, .ods or CSV, without a password."

# A target, or None where a formula computes it.
Target = str | None
# Rows and columns, each counted from 0.
_Area = tuple[range, range]

# The target is plain if it is the whole first argument.
_FORMULA = re.compile(r'HYPERLINK\((?:\s*"([^"]*)"\s*[,;)])?', re.IGNORECASE)
_CELL = re.compile(r"([A-Z]{1,3})(\d+)")
# XML takes several times the bytes of the same cells in CSV.
_MOST_XML_BYTES = 4 * limits.ROSTER_BYTES


def read_worksheets(data: bytes, further_rows: int) -> dict[str, list[list[str]]]:
    """Read the visible worksheets that have cells, each from its row 1, by name. Raises `BadFileError`.

    Of all but the first, only `further_rows` rows are read.
    """
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [
            book.get_sheet_by_name(each.name)
            for each in book.sheets_metadata
            if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
        ]
    except (CalamineError, OSError) as error:
        raise BadFileError(f"is not a workbook that can be read ({error}).", _FIX) from None
    if not (filled := [sheet for sheet in visible if sheet.height]):
        raise BadFileError("is empty.", _FIX, "empty-file")
    if filled[0].total_height * filled[0].total_width > limits.ROSTER_BYTES:
        raise OverLimitError(f"has more than the limit of {limits.ROSTER_BYTES:,} cells.")
    cells = {
        sheet.name: sheet.to_python(skip_empty_area=False, nrows=further_rows if i else None)
        for i, sheet in enumerate(filled)
    }
    return {name: [list(map(_as_text, row)) for row in rows] for name, rows in cells.items()}


def _as_text(value: object) -> str:
    """Spell a cell's value: a whole number without a fraction, and a time to the nearest second."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    if isinstance(value, datetime) and value.year < MAXYEAR:
        return str((value + timedelta(seconds=0.5)).replace(microsecond=0))
    return str(value)


def read_hyperlinks(data: bytes, title: str, cells: Sequence[Sequence[str]]) -> dict[tuple[int, int], Target]:
    """Map the row and column of each of a worksheet's `cells` that has a link to its target.

    If the links cannot be read, as in an .xls file, every cell may have one, and gets None.
    """
    height, width = len(cells), max(map(len, cells), default=0)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as book:
            links = list((_in_ods if "content.xml" in book.namelist() else _in_xlsx)(book, title))
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, LookupError, ValueError):
        links = [((range(height), range(width)), None)]
    return {
        (row, column): target
        for (rows, columns), target in links
        for row, column in product(
            rows[: max(0, height - rows.start)], columns[: max(0, width - columns.start)]
        )
        if "".join(cells[row][column : column + 1]).strip()
    }


def _in_xlsx(book: zipfile.ZipFile, title: str) -> Iterator[tuple[_Area, Target]]:
    """Yield the links of an Excel worksheet: those of formulas, and those that are set on cells."""
    sheets = {each.get("name"): each for each in _xml(book, "xl/workbook.xml").iterfind(".//{*}sheet")}
    target = _relationships(book, "xl/workbook.xml")[_attributes(sheets[title])["id"]]
    path = target[1:] if target.startswith("/") else f"xl/{target}"
    sheet, shared = _xml(book, path), dict[str | None, str]()
    for cell in sheet.iterfind(".//{*}c"):
        if (formula := cell.find("{*}f")) is not None:
            # A formula that was filled down is written in its first cell alone.
            shared[formula.get("si")] = text = formula.text or shared.get(formula.get("si"), "")
            if found := _FORMULA.search(text):
                yield _area(cell.attrib["r"]), found[1]
    links = [each for each in map(_attributes, sheet.iterfind(".//{*}hyperlink")) if "id" in each]
    targets = _relationships(book, path) if links else {}
    yield from ((_area(link["ref"]), targets[link["id"]]) for link in links)


def _in_ods(book: zipfile.ZipFile, title: str) -> Iterator[tuple[_Area, Target]]:
    """Yield the links of an OpenDocument table, in which equal rows and cells are written once."""
    tables = {
        _attributes(each).get("name"): each for each in _xml(book, "content.xml").iterfind(".//{*}table")
    }
    rows = range(0)
    for row in tables[title].iterfind(".//{*}table-row"):
        rows = range(rows.stop, rows.stop + int(_attributes(row).get("number-rows-repeated", 1)))
        columns = range(0)
        for cell in row:
            own = _attributes(cell)
            columns = range(columns.stop, columns.stop + int(own.get("number-columns-repeated", 1)))
            if found := _FORMULA.search(own.get("formula", "")):
                yield (rows, columns), found[1]
            elif links := cell.findall("{*}p//{*}a"):
                yield (rows, columns), " ".join(_attributes(link)["href"] for link in links)


def _relationships(book: zipfile.ZipFile, path: str) -> dict[str, str]:
    """Map the ids by which one file of an Excel workbook refers to files and addresses to those."""
    folder, _, name = path.rpartition("/")
    return {each.attrib["Id"]: each.attrib["Target"] for each in _xml(book, f"{folder}/_rels/{name}.rels")}


def _area(reference: str) -> _Area:
    """Parse a reference such as B2 or B2:C5. Raises `ValueError` if it is none."""
    corners = _CELL.findall(reference)
    rows = [int(row) for _, row in corners]
    columns = [
        sum(26**i * (ord(each) - ord("@")) for i, each in enumerate(name[::-1])) for name, _ in corners
    ]
    return range(min(rows) - 1, max(rows)), range(min(columns) - 1, max(columns))


def _xml(book: zipfile.ZipFile, path: str) -> ElementTree.Element:
    if book.getinfo(path).file_size > _MOST_XML_BYTES:
        raise ValueError(path)
    return ElementTree.fromstring(book.read(path))


def _attributes(element: ElementTree.Element) -> Mapping[str, str]:
    """Return an element's attributes by their names without namespaces."""
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
