"""What `show` prints for one run and for many, its small curve, and its plot."""

import subprocess
import sys

import pytest

import hubruns
from hubruns.analyze.windows import Windows
from hubruns.report.charts.learning_curve import learning_curves
from hubruns.report.phrases import verdict
from hubruns.report.sparkline import for_encoding, sparkline
from tests.logs import FIXTURES, run_files, save

RISE = [1 + 8 * min(1, i / 15) for i in range(40)]
CURVES = {"plateau": RISE, "collapse": RISE + [2] * 10, "flat": [3] * 40, "climb": list(range(40))}


def line(values, width, steps=None):
    return sparkline(Windows(steps or range(10, 10 * len(values) + 1, 10), values), width)


@pytest.fixture
def results(tmp_path):
    for seed, (name, curve) in enumerate(CURVES.items()):
        save(tmp_path / "results" / name, run_files(curve, seed=seed))
    return tmp_path / "results"


def test_the_small_curve_shows_the_means_of_equal_ranges_of_steps():
    assert line(list(range(8)), 30) == line(list(range(80)), 8) == "▁▂▃▄▅▆▇█"
    assert line([0, 0, 7], 3, steps=[10, 20, 90]) == "▁██"
    assert (line([5], 9), line([0, 0], 9), line([-2, -2, -2], 9)) == ("", "▅▅", "▅▅▅")


def test_noise_on_a_flat_curve_does_not_fill_the_height():
    assert set(line([3 + 0.1 * (-1) ** i for i in range(20)], 20)) == set("▄▅")


@pytest.mark.parametrize(("encoding", "drawn"), [("utf-8", "▁▄█"), ("cp1252", "_-#"), ("cp437", "_-#")])
def test_the_small_curve_falls_back_to_ascii(encoding, drawn):
    assert for_encoding("é ▁▄█", encoding) == f"é {drawn}"


@pytest.mark.parametrize(
    ("name", "lead"),
    [
        ("plateau", "Toy has a mean reward of 9.00 after 40k steps. It learned, and has levelled off."),
        ("collapse", "Toy has a mean reward of 2.00 after 50k steps. It collapsed, from 9.00 near step "),
        ("flat", "Toy has a mean reward of 3.00 after 40k steps. It shows no sign of learning."),
        ("climb", "after 40k steps. It was still improving at the end."),
    ],
)
def test_it_leads_with_the_score_and_the_verdict(cli, results, name, lead):
    assert lead in cli("show", results / name, "--format", "markdown").stdout.split("\n\n")[1]


def test_no_verdict_on_the_corpus_contradicts_the_findings(corpus):
    words = {"collapsed": "collapsed", "elo-falling": "fallen", "no-learning": "no sign of learning"}
    for run in corpus.values():
        for behavior in run.behaviors:
            codes = {each.code for each in run.findings if each.behavior == behavior.name}
            said = verdict(run, behavior)
            assert {code for code, word in words.items() if word in said} == codes & set(words), run.name


def test_details_are_given_on_request_and_always_in_json(cli):
    run = FIXTURES / "toy-complete"
    labels = ("Checkpoints", "Versions", "Last launch")
    brief, full = cli("show", run).said, cli("show", run, "--details").said
    assert [(label in brief, label in full) for label in labels] == [(False, True)] * 3
    (data,) = cli("show", run, "--format", "json").data["runs"]
    assert data["versions"] and data["timing"]["phases"] and data["behaviors"][0]["checkpoints"]


def test_many_runs_get_a_line_each_and_their_warnings(cli, results):
    title, table, _, warnings, _ = cli("show", results).stdout.split("\n\n")
    rows = {row.split()[0]: " ".join(row.split()[1:]) for row in table.splitlines()[2:]}
    assert title.startswith("4 runs of Toy") and list(rows) == sorted(CURVES)
    assert rows["flat"] == "40k 3.00 ▅▅▅▅▅▅▅▅▅▅ no learning"
    assert rows["collapse"] == "50k 2.00 ▁▄▇█████▁▁ collapsed"
    assert [row.split()[1] for row in warnings.splitlines() if row[0] == "-"] == ["collapse:", "flat:"]
    assert cli("show", results, "--details").stdout.count("Measured on") == 4


def test_a_long_name_goes_last_and_is_not_wrapped(cli, results):
    (results / "flat").rename(results / ("long-name-" * 8))
    table = cli("show", results).stdout.split("\n\n")[1].splitlines()
    assert [row.split()[-1] for row in table[2:]] == ["climb", "collapse", "long-name-" * 8, "plateau"]


def test_many_hub_runs_keep_their_ranks(hub, cli):
    for name, score in (("a/toy", 1), ("b/toy", 2)):
        hub.add(name, run_files(score, seed=score))
    rows = cli("show", "a/toy", "b/toy", "--format", "markdown").stdout.splitlines()
    assert [row.split(" | ")[-1] for row in rows if row.startswith("| ")][::2] == [
        "Rank by reward |",
        "2 of 2 |",
    ]


def test_a_pipe_that_cannot_take_blocks_gets_ascii(results, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = subprocess.run([sys.executable, "-m", "hubruns", "show", results], capture_output=True, check=True)
    assert b" _-*#####__ " in done.stdout and b"\\u" not in done.stdout


def test_the_plot_has_a_panel_for_each_behavior_and_a_line_for_each_run(results):
    save(results / "maze", run_files(RISE, "Maze"))
    toy, maze = learning_curves(hubruns.load(results, FIXTURES / "huggy"))
    assert {each.legend: [point.y for point in each.points] for each in toy.series} == {
        name: pytest.approx(curve) for name, curve in CURVES.items()
    }
    assert toy.caption == ["Not drawn, for lack of a curve: huggy."] and maze.title.startswith("maze, Maze")
    assert [point.high for point in maze.series[0].points] == pytest.approx([value + 1 for value in RISE])


def test_the_plot_is_saved_or_the_reason_is_given(cli, results, tmp_path):
    cli("show", results, "--plot", tmp_path / "all.svg")
    assert all(f">{name}<" in (tmp_path / "all.svg").read_text() for name in CURVES)
    hubruns.load(results)["flat"].plot(tmp_path / "one.PDF")
    assert (tmp_path / "one.PDF").read_bytes().startswith(b"%PDF")
    assert ".pdf, .svg or .png" in cli("show", results, "--plot", tmp_path / "a.jpg", code=2).stderr
    assert "no curve" in cli("show", FIXTURES / "huggy", "--plot", tmp_path / "a.png", code=1).stderr
    assert "cannot be written" in cli("show", results, "--plot", tmp_path / "all.svg/a.svg", code=1).stderr
