"""Names and settings stay text in every output."""

import csv
import io
from xml.etree import ElementTree

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from tests.logs import EVENTS, FIXTURES, SHARED, STATUS, needs_shared, run_files, save, status_file

TEXTS = [
    "a|b`c`",
    "<img src=x onerror=y>",
    "two\nlines",
    "\x1b[31mred",
    "=1+1",
    "+1",
    "-x",
    "@sum",
    "*a* [b](c) \\",
    "1e5",
    'it\'s "q"',
    "<!-- hubruns:end -->",
]


def visible(text):
    return text.replace("\n", "\\n").replace("\x1b", "\\x1b")


@pytest.fixture(params=TEXTS)
def case(request, tmp_path):
    text = request.param
    for name, note in ((text, text + " "), ("plain", "x")):
        save(
            tmp_path / "runs" / name, run_files(-2.5, behavior=text, seed=len(name), settings={"note": note})
        )
    return text, tmp_path / "runs"


def test_terminal_markdown_and_csv(cli, case):
    text, runs = case
    for command in ("show", "leaderboard", "compare"):
        table = cli(command, runs).stdout
        assert visible(text) in table and "\x1b" not in table
        tokens = (
            MarkdownIt("commonmark").enable("table").parse(cli(command, runs, "--format", "markdown").stdout)
        )
        inline = [child for token in tokens for child in token.children or ()]
        assert {child.type for child in inline} <= {"text", "strong_open", "strong_close"}
        assert any(visible(text) in child.content for child in inline)
    for command, name, value in (
        ("leaderboard", "name", "value"),
        ("compare", "name", "mean"),
        ("export", "run", "mean"),
    ):
        rows = csv.DictReader(io.StringIO(cli(command, runs, "--format", "csv").stdout))
        assert ("'" * (text[0] in "=+-@") + visible(text), "-2.5") in [
            (row[name], row[value]) for row in rows
        ]


def test_cards_and_charts(cli, case, tmp_path):
    text, runs = case
    cli("card", runs / text, "--write", tmp_path)
    assert "already up to date" in cli("card", runs / text, "--write", tmp_path).stdout
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.eval_results[0].dataset_name == f"ML-Agents-{visible(text)}"
    assert "onerror=y>" not in MarkdownIt("commonmark").enable("table").render(card.text)
    cli("compare", runs, "--group-by", "run", "--plot", tmp_path / "plot.svg")
    for picture in tmp_path.glob("*.svg"):
        assert visible(text) in "".join(ElementTree.parse(picture).getroot().itertext())


def test_a_lone_surrogate_can_be_written_anywhere(cli, tmp_path):
    save(tmp_path / "run", {STATUS: status_file("\ud800"), EVENTS: run_files()[EVENTS]})
    assert "\\ud800" in cli("leaderboard", tmp_path / "run", "--site", tmp_path / "site").stdout
    assert "wrote" in cli("card", tmp_path / "run", "--write", tmp_path).stdout


@pytest.mark.parametrize("command", ["leaderboard", "compare"])
@pytest.mark.parametrize("source", [FIXTURES, pytest.param(SHARED / "corpus/runs", marks=needs_shared)])
def test_tables_fit_80_columns(cli, command, source):
    assert 40 < max(map(len, cli(command, source).stdout.splitlines())) <= 80
