"""The public functions, from a script and from a notebook."""

import base64
import re
from importlib.resources import files

import nbformat
import pytest
from nbclient import NotebookClient

import hubruns
from tests.logs import FIXTURES, ROOT, run_files


def test_every_public_name_is_documented_and_typed():
    assert all(
        getattr(hubruns, name).__doc__ and getattr(hubruns, name).__name__ == name for name in dir(hubruns)
    )
    assert (
        isinstance(hubruns.load(FIXTURES / "huggy")[0], hubruns.Run)
        and (files("hubruns") / "py.typed").is_file()
    )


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
    assert [[output.output_type for output in cell.outputs] for cell in notebook.cells[1:]] == [
        ["execute_result"]
    ] * 6
    *pages, card = (cell.outputs[0].data for cell in notebook.cells[1:])
    assert all("<table>" in page["text/html"] and "toy" in page["text/html"] for page in pages)
    for text in (*(page["text/html"] for page in pages[:3]), card["text/markdown"]):
        assert b"<path" in base64.b64decode(re.search(r"svg\+xml;base64,([\w+/=]+)", text)[1])
