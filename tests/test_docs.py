"""The manual covers the product, and its examples run."""

import re
import shlex
import shutil

import pytest

import hubruns
from hubruns.boards.export import TABLES
from tests.logs import FIXTURES, ROOT, run_files
from tests.manual import COMMANDS, with_tables
from tests.transcripts import agrees, follow

PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
}


def blocks(language):
    return [
        block for page in PAGES.values() for block in re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)
    ]


def keys(value):
    """Every key of a JSON document, but for those that are the user's own."""
    if isinstance(value, dict):
        own = ("settings", "lessons", "versions", "phases", "rules")
        return {*value, *(key for name, item in value.items() if name not in own for key in keys(item))}
    return {key for item in value for key in keys(item)} if isinstance(value, list) else set()


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_the_generated_tables_are_current(page):
    assert PAGES[page] == with_tables(PAGES[page]), "Run `python -m tests.manual`."


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_documented(name):
    assert f"## hubruns {name}" in PAGES["commands.md"]


def test_every_name_and_key_is_documented(cli):
    def undocumented(names):
        return {name for name in names if not re.search(rf"(`|## ){name}\b", "".join(PAGES.values()))}

    assert not undocumented(hubruns.__all__)
    assert not undocumented(column for table in TABLES.values() for column in table.columns)
    documents = [
        cli(command, FIXTURES, "--format", "json").data
        for command in ("show", "leaderboard", "compare", "card")
    ]
    assert undocumented(keys(documents)) == {"schema"}


@pytest.mark.parametrize("kind", ["findings", "flags", "unranked"])
def test_every_code_is_documented(kind):
    assert f"<!-- codes {kind} -->" in "".join(PAGES.values())


def test_links_lead_somewhere():
    for name, page in PAGES.items():
        for target, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page):
            path = (ROOT if name == "README.md" else ROOT / "docs") / (target or name)
            headings = re.findall(r"^#+ (.*)", PAGES.get(path.name, ""), re.MULTILINE)
            assert path.exists() and anchor in [
                "",
                *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings),
            ], (
                name,
                target,
            )


def test_python_examples_run(hub, checkout, monkeypatch, capsys):
    repo = hub.add("user/repo", run_files())
    monkeypatch.setenv("HF_TOKEN", "hf_student")
    exec("\n".join(blocks("python")), {})
    assert "toy-complete 120" in capsys.readouterr().out and len(repo.pulls) == 1


@pytest.mark.parametrize(
    ("page", "result"),
    [
        ("README.md", None),
        pytest.param("students.md", "next.yaml", marks=pytest.mark.play),
        pytest.param("organisers.md", "course/site/index.html", marks=pytest.mark.play),
        pytest.param("researchers.md", "curves.pdf", marks=pytest.mark.play),
    ],
)
def test_a_guide_runs_as_written_and_shows_the_real_output(page, result, tmp_path):
    steps = list(follow(PAGES[page], tmp_path))
    assert len(steps) == PAGES[page].count("\n$ ") > 1
    for command, shown, said in steps:
        assert agrees(shown, said), f"$ {command}\n{said}"
    assert result is None or (tmp_path / result).stat().st_size


def test_a_page_agrees_only_with_the_lines_that_it_shows():
    assert agrees("...\n2.84\n...\n", "Toy\n2.84\n")
    assert not agrees("...\n2.84\n...\n", "Toy\n2.85\n") and not agrees("2.84\n", "2.84\nA warning\n")


def test_the_readme_shows_the_real_card_and_ranks_the_real_samples(cli, checkout):
    (quoted,) = re.findall(r"^> (\*\*.*)", PAGES["README.md"], re.MULTILINE)
    assert quoted in cli("card", "fixtures/toy-complete").stdout
    (first,) = re.findall(r"^pip install \. && hubruns (.*)", PAGES["README.md"], re.MULTILINE)
    samples = {"huggy", "pushblock", "snowballtarget", "soccertwos", "soccertwos-timers"}
    assert samples <= set(cli(*first.split()).stdout.split())


@pytest.mark.parametrize(
    "options", re.findall(r"^\| .* \| `(--.*)` \|", PAGES["researchers.md"], re.MULTILINE)
)
def test_the_researchers_further_options_compare_the_sweep(cli, options):
    result = cli("compare", ROOT / "examples/sweep", *shlex.split(options), "--format", "json")
    assert sum(len(group["runs"]) for group in result.data["behaviors"][0]["groups"]) == 12
