"""The public functions, from a script and from a notebook."""

import ast
import base64
import inspect
import json
import re
import subprocess
import sys
from importlib.resources import files

import nbformat
import pytest
from nbclient import NotebookClient

import hubruns
from tests.logs import EVENTS, FIXTURES, ROOT, run_files, save


@pytest.mark.parametrize("name", hubruns.__all__)
def test_every_public_name_has_a_docstring_that_somebody_wrote(name):
    """A dataclass makes up a `__doc__` from its fields, so the source is what is read here."""
    public = getattr(hubruns, name)
    written = ast.get_docstring(ast.parse(inspect.getsource(public)).body[0])
    assert public.__name__ == name and written
    if inspect.isfunction(public):
        assert "Returns:" in written
        undescribed = [key for key in inspect.signature(public).parameters if f"{key}:" not in public.__doc__]
        assert undescribed == []


def test_the_package_is_typed_and_knows_its_version(cli):
    assert isinstance(hubruns.load(FIXTURES / "huggy")[0], hubruns.Run)
    assert (files("hubruns") / "py.typed").is_file()
    assert re.fullmatch(r"\d+\.\d+\.\d+", hubruns.__version__)
    assert cli("--version").stdout.split()[-1] == hubruns.__version__


def test_sources_may_be_lists_and_loaded_runs():
    paths = [FIXTURES / "toy-complete", str(FIXTURES / "huggy")]
    runs = hubruns.load(paths)
    assert [run.name for run in runs] == ["huggy", "toy-complete"] and runs["huggy"] is runs[0]
    assert "huggy" in runs and "hugy" not in runs
    with pytest.raises(KeyError, match="Did you mean huggy"):
        runs["hugy"]
    assert hubruns.leaderboard(runs, at_step="6k").boards == hubruns.leaderboard(*paths, at_step="6k").boards
    chosen = [run for run in runs if run.name != "huggy"]
    assert [board.env for board in hubruns.leaderboard(chosen).boards] == ["Toy"]
    assert [behavior.name for behavior in hubruns.compare(chosen).behaviors] == ["Toy"]


def test_a_mapping_of_sources_is_refused_since_its_keys_would_be_read():
    with pytest.raises(hubruns.UsageError, match="cannot be of the type dict"):
        hubruns.compare({"baseline": [FIXTURES / "toy-complete"]})


def test_a_curve_says_how_far_it_reaches(tmp_path):
    (run,) = hubruns.load(save(tmp_path, run_files([1.0, 2.0, 3.0])))
    curve = run.behaviors[0].curves["Environment/Cumulative Reward"]
    assert repr(curve) == "<Curve: 3 points, from step 1,000 to 3,000>"


def test_progress_and_notices_go_to_the_callers_functions(hub):
    for name in ("a/old", "b/toy"):
        hub.add(name, run_files(seed=len(name)))
    hub.rename("a/old", "a/new")
    seen, said = [], []
    hubruns.fetch(["a/old", "b/toy"], progress=seen.append, notice=said.append)
    sizes = sum(len(data) for seed in (5, 5) for data in run_files(seed=seed).values())
    assert (seen[-1].unit, seen[-1].done, seen[-1].total, seen[-1].bytes) == ("repos", 2, 2, sizes)
    assert said == ["a/old was renamed to a/new. Use that name from now on."]


def test_site_export_and_upkeep_do_what_their_commands_do(hub, tmp_path):
    hub.add("a/toy", run_files([2.0] * 40))
    written = hubruns.site(env="Toy", folder=tmp_path / "out", top=1)
    assert written.page == tmp_path / "out/index.html" and written.page.is_file()
    saved = json.loads((tmp_path / "out/leaderboard.json").read_text())["boards"][0]["rows"]
    assert [(row["name"], row["value"]) for row in saved] == [("a/toy", 2)]
    table = hubruns.export("a/toy")
    assert [dict(zip(table.columns, row, strict=True))["mean"] for row in table] == [2]
    assert list(table.to_pandas()["mean"]) == list(written.leaderboard.to_pandas()["value"]) == [2]
    assert (hubruns.upkeep().repos, hubruns.upkeep(remove="a/*").removed) == (1, ("a/toy",))


def test_every_command_explains_a_repo_that_has_only_event_files(hub, cli):
    hub.add("a/toy", {EVENTS: run_files()[EVENTS]})
    cli("fetch", "a/toy")
    for command in ("show", "leaderboard", "compare", "card", "export", "fetch"):
        assert "Its only logs are event files" in cli(command, "a/toy", "--no-events", code=1).said


def test_they_print_nothing(hub, capfd, monkeypatch):
    hub.add("student/old", run_files())
    hub.rename("student/old", "student/new")
    monkeypatch.setenv("HF_TOKEN", "hf_student")
    for function in (hubruns.fetch, hubruns.load, hubruns.leaderboard, hubruns.compare):
        result = function("student/old", "student/missing")
        assert result.complete and len(result.errors) == 1 and result.unranked[0].code == "not-found"
    assert hubruns.card("student/old").push().changed
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("call", "fix"),
    [
        (lambda: hubruns.load("user/repo"), "Check the network"),
        (lambda: hubruns.load(FIXTURES, ofline=True), "Did you mean offline?"),
        (lambda: hubruns.leaderboard(FIXTURES, metric="rewards"), "Did you mean reward?"),
        (lambda: hubruns.load([], env="Toy"), "at least one"),
        (lambda: hubruns.load(7), "a list of those"),
        (lambda: hubruns.export(FIXTURES, table="curve"), "Did you mean curves?"),
        (lambda: hubruns.card(FIXTURES), "Name one"),
        (lambda: hubruns.card(FIXTURES / "huggy").write(FIXTURES / "no/such/README.md"), "Check the path"),
        (lambda: hubruns.leaderboard(matches="missing.csv"), "Check that it exists"),
    ],
)
def test_they_raise_our_own_errors(call, fix):
    with pytest.raises(hubruns.HubrunsError) as raised:
        call()
    assert fix in raised.value.fix


def test_results_draw_in_a_real_kernel(hub):
    hub.add("student/toy", run_files())
    calls = [f"hubruns.{name}('fixtures', env='Toy')" for name in ("leaderboard", "compare")]
    calls += [
        "hubruns.load('student/toy')[0]",
        "hubruns.load('fixtures')",
        "hubruns.fetch('student/toy')",
        "hubruns.card('student/toy')",
    ]
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(code) for code in ["import hubruns", *calls]]
    )
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": ROOT}}).execute()
    assert [
        [o.output_type for o in cell.outputs if o.output_type != "stream"] for cell in notebook.cells[1:]
    ] == [["execute_result"]] * 6
    *pages, card = (cell.outputs[-1].data for cell in notebook.cells[1:])
    assert all("<table>" in page["text/html"] and "toy" in page["text/html"] for page in pages)
    for text in (*(page["text/html"] for page in pages[:3]), card["text/markdown"]):
        assert b"<path" in base64.b64decode(re.search(r"svg\+xml;base64,([\w+/=]+)", text)[1])


def test_a_long_call_draws_a_bar_in_a_notebook(hub):
    hub.add("student/toy", run_files())
    hub.latency = 0.7
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell("import hubruns\nhubruns.fetch('student/toy');")]
    )
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": ROOT}}).execute()
    assert "0/1 repos" in "".join(output.text for output in notebook.cells[0].outputs)


@pytest.mark.parametrize(
    ("call", "unused"),
    [
        ("hubruns.leaderboard(env='Toy', offline=True)", {"yaml", "google.protobuf", "numpy", "requests"}),
        (f"hubruns.load({str(FIXTURES / 'huggy')!r})", {"hubruns.boards.standings", "numpy", "requests"}),
    ],
)
def test_a_call_imports_only_what_it_needs(hub, call, unused):
    hub.add("ada/toy", run_files())
    hubruns.leaderboard(env="Toy")
    program = f"import sys, hubruns; {call}; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not unused.intersection(imported.stdout.split())
