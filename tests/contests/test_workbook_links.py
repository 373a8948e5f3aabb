"""Rosters in workbooks, whose cells show one text and link to another."""

import re
import zipfile

import openpyxl
import pytest
from odf import opendocument, table, text

import hubruns
from tests.contests.test_grade import submission


def xlsx(path, rows, as_formula=False):
    """Each cell is a text, or a text and its target."""
    book = openpyxl.Workbook()
    book.active.append(["Hidden"])
    book.active.sheet_state = "hidden"
    sheet = book.create_sheet("Class & links")
    for line, cells in enumerate(rows, 3):
        for column, each in enumerate(cells, 27):
            shown, target = each if isinstance(each, tuple) else (each, None)
            cell = sheet.cell(line, column, shown)
            if target and as_formula:
                argument = f'"{target}"' if ":" in target else target
                cell.value = f'=HYPERLINK({argument},"{shown}")'
            elif target:
                cell.hyperlink = target
    book.active = 1
    book.save(path)
    if as_formula:
        # A spreadsheet program saves each formula's value beside it, which openpyxl does not.
        formula = re.compile(r'<c (r="\w+")><f>([^<]*,"([^"]*)"\))</f>(?:<v ?/>|<v></v>)')
        rewrite(path, lambda xml: formula.sub(r'<c \1 t="str"><f>\2</f><v>\3</v>', xml))


def rewrite(path, change):
    with zipfile.ZipFile(path) as book:
        files = {name: book.read(name).decode() for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, content in files.items():
            book.writestr(name, change(content))


def ods(path, rows):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Class")
    sheet.addElement(empty := table.TableRow(numberrowsrepeated=2))
    empty.addElement(table.TableCell())
    for cells in rows:
        sheet.addElement(row := table.TableRow())
        row.addElement(table.TableCell(numbercolumnsrepeated=3))
        for each in cells:
            row.addElement(cell := table.TableCell(valuetype="string"))
            cell.addElement(paragraph := text.P())
            if isinstance(each, tuple):
                paragraph.addElement(text.A(href=each[1], text=each[0]))
            else:
                paragraph.addText(each)
    book.spreadsheet.addElement(sheet)
    book.save(str(path))


WRITERS = {"xlsx": xlsx, "formulas": lambda path, rows: xlsx(path, rows, as_formula=True), "ods": ods}


@pytest.fixture
def url(hub):
    for seed, name in enumerate(["ann", "bob", "cy", "dee", "eve", "old"]):
        hub.add(f"{name}/toy", submission(1.0 if name == "dee" else 20.0, seed))
    return "https://huggingface.co"


def marks(path, **options):
    students = hubruns.grade(path, env="Toy", pass_mark=15, **options).students
    return [(each.line, each.entrant, each.repo, each.passed) for each in students]


@pytest.mark.parametrize("column", [None, "Model"])
@pytest.mark.parametrize("kind", WRITERS)
def test_a_cell_counts_by_the_target_of_its_link(url, tmp_path, kind, column):
    rows = [
        ["Name", "Email", ("Model", f"{url}/old/toy")],
        ["Ann", ("a@x.org", "mailto:a@x.org"), ("my model", f"{url}/ann/toy")],
        ["Bob", "b@x.org", ("bob/toy", f"{url}/bob/toy")],
        ["Cy", "c@x.org", ("profile", f"{url}/cy")],
        ["Dee", "d@x.org", ("Link", f"{url}/dee/toy/tree/main")],
        ["Eve", "e@x.org", ("eve/toy", f"{url}/old/toy")],
        ["Flo", "f@x.org", ("my notes", "https://example.org/ann/toy")],
    ]
    WRITERS[kind](path := tmp_path / f"class.{'ods' if kind == 'ods' else 'xlsx'}", rows)
    assert marks(path, **{"column": column} if column else {}) == [
        (4, "a@x.org", "ann/toy", "yes"),
        (5, "b@x.org", "bob/toy", "yes"),
        (6, "c@x.org", "cy/toy", "yes"),
        (7, "d@x.org", "dee/toy", "no"),
        (8, "e@x.org", None, "review"),
        (9, "f@x.org", None, "no"),
    ]


def test_nobody_fails_by_a_link_whose_target_cannot_be_read(url, tmp_path):
    rows = [["Email", "Model"], ["a@x.org", "ann/toy"], ["b@x.org", ("my model", "Z1")], ["c@x.org", ""]]
    xlsx(path := tmp_path / "class.xlsx", rows, as_formula=True)
    assert [mark[3] for mark in marks(path)] == ["yes", "review", "no"]
    rows[2][1] = "my model", f"{url}/bob/toy"
    xlsx(path, rows)
    rewrite(path, lambda xml: xml.replace("<hyperlink ", '<hyperlink id="lost"/><hyperlink '))
    students = hubruns.grade(path, env="Toy", pass_mark=15).students
    assert [each.passed for each in students] == ["yes", "review", "no"]
    assert "a link whose target cannot be read" in students[1].note
