"""The figure of a comparison, by the values that it draws."""

import base64
import random
import re
import shutil
import struct
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import hubruns
from hubruns.report.charts.style import using
from tests.comparison.plotted import save_grid, save_league
from tests.logs import REWARD, run_files, save
from tests.sweeps import bands, drawn, save_run, save_seeds, windows


def views(folder, plot=None, **options):
    return hubruns.compare(folder, **options).plot(**plot or {}).figure.axes


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def curves_of(axes, entry=None):
    """Return the pieces of the thick lines, thin lines and dots of a legend entry, or of the only one."""
    (entry,) = [entry] if entry else legend(axes)
    return drawn(axes, entry, f"_thin {entry}", f"_dots {entry}")


def shaded(axes):
    (patch,) = axes.patches
    return patch.get_window_extent().transformed(axes.transData.inverted()).intervalx.tolist()


def colours(axes):
    return {line.get_label(): line.get_color() for line in axes.lines if line.get_label()[0] != "_"}


@pytest.mark.parametrize("unequal", [False, True])
@pytest.mark.parametrize("seeds", [1, 3, 4, 5, 7, 12])
def test_lines_are_means_and_bands_are_t_intervals(tmp_path, seeds, unequal):
    rng = random.Random(seeds)
    curves = []
    for seed in range(seeds):
        every, end = ((1000, 1500, 400)[seed % 3], 24_000 + 700 * seed) if unequal else (1000, 10_000)
        curves.append(windows([rng.randint(0, 64) / 8 for _ in range(end // every)], every))
        save_run(tmp_path / f"s{seed}", curves[-1])
    (view,) = views(tmp_path)

    def present(first, last):
        return [curve for curve in curves if min(curve) <= first and last <= max(curve)]

    pieces, thick = curves_of(view), drawn(view, *legend(view))
    assert {x for piece in pieces for x, _ in piece} == {step for curve in curves for step in curve}
    intervals = {(min(band), max(band)): band for band in bands(view)}
    most_runs = {}
    for piece in pieces:
        xs, ys = zip(*piece, strict=True)
        runs = present(xs[0], xs[-1])
        values = np.array([np.interp(xs, list(curve), list(curve.values())) for curve in runs])
        assert ys == pytest.approx(values.mean(axis=0))
        assert (piece in thick) == (len(runs) == seeds and len(piece) > 1)
        most_runs |= {x: max(len(runs), most_runs.get(x, 0)) for x in xs}
        if len(runs) >= 3:
            margin = stats.t.ppf(0.975, len(runs) - 1) * stats.sem(values)
            expected = np.column_stack([values.mean(axis=0) - margin, values.mean(axis=0) + margin])
            band = intervals.pop((xs[0], xs[-1]))
            assert np.array([band[x] for x in xs]) == pytest.approx(expected)
    assert not intervals and most_runs == {x: len(present(x, x)) for x in most_runs}


def test_the_picture_has_every_point_and_the_collapse(tmp_path):
    for seed in range(5):
        save_run(tmp_path / f"runs/steady{seed}", [i + seed / 8 for i in range(10)], beta=1)
        save_run(tmp_path / f"runs/falls{seed}", [2 * i + seed / 8 for i in range(8)] + [1, 0], beta=2)
    hubruns.compare(tmp_path / "runs").plot(tmp_path / "a.svg")
    elements = ElementTree.parse(tmp_path / "a.svg").iter("{http://www.w3.org/2000/svg}path")
    paths = [path.get("d") for path in elements if "stroke-width: 1.35" in path.get("style", "")]
    falls, steady = (np.array(re.findall(r"[ML] \S+ (\S+)", path), float) for path in paths)
    # The picture's y runs downwards, and 1 of reward is one step of the steady line.
    unit = steady[0] - steady[1]
    assert (steady[0] - falls) / unit + 0.25 == pytest.approx(
        [2 * i + 0.25 for i in range(8)] + [1, 0], abs=0.01
    )
    assert len(steady) == 10


def test_the_scored_range_and_the_tables_scores_are_marked(tmp_path):
    save_run(tmp_path / "a", range(1, 13), beta=1)
    save_run(tmp_path / "b", [0] * 7 + [9, 0, 3], beta=2)
    reward, loss = views(tmp_path, {"curves": ["reward", "value loss"]})
    assert shaded(reward) == pytest.approx([8000, 10_000])
    scores = {
        line.get_color(): list(line.get_ydata()) for line in reward.lines if line.get_label() == "_score"
    }
    assert {name: scores[colour] for name, colour in colours(reward).items()} == {
        "beta=1": [9],
        "beta=2": [4],
    }
    assert not loss.patches and not drawn(loss, "_score")


def test_a_line_keeps_its_style_in_every_panel_and_no_two_share_one(tmp_path):
    for i in range(25):
        more = {"Game/Misses": windows([i] * 3)} if i % 2 else {}
        save_run(tmp_path / f"r{i:02}", {REWARD: windows([i] * 3), **more}, beta=i)
    plot = hubruns.compare(tmp_path).plot(curves=["misses", "reward"])
    misses, reward = plot.figure.axes
    assert colours(misses).items() < colours(reward).items() and len(set(colours(reward).values())) == 25
    assert len(colours(misses)) == 12
    samples = [line.get_color() for line in reward.get_legend().get_lines()]
    assert dict(zip(legend(reward), samples, strict=True)) == colours(reward)
    assert "Not drawn, having no curve of Game/Misses" in plot.caption
    assert all(f"r{i:02}" in plot.notes[0] for i in range(0, 25, 2))


def test_no_line_crosses_a_lost_event_file_or_a_long_silence(tmp_path):
    save_run(tmp_path / "lost", [1] * 4, windows([2] * 4, after=6000), beta=1)
    silent = {REWARD: windows([1] * 3) | windows([2] * 3, after=12_000), "Policy/Entropy": windows([1] * 15)}
    save_run(tmp_path / "silent", silent, beta=2)
    save_run(tmp_path / "coarser", windows([1] * 10, every=100), windows([2] * 9, after=1000), beta=3)
    (view,) = views(tmp_path, at_step=3000)
    assert [
        (name, piece[0][0], piece[-1][0]) for name in sorted(legend(view)) for piece in curves_of(view, name)
    ] == [
        ("beta=1", 1000, 4000),
        ("beta=1", 7000, 10_000),
        ("beta=2", 1000, 3000),
        ("beta=2", 13_000, 15_000),
        ("beta=3", 100, 10_000),
    ]


@pytest.mark.parametrize(("smooth", "width", "points"), [(None, 7, 200), (1, 1, 700), (4, 4, 350)])
def test_smoothing_is_a_centred_mean_and_is_stated(tmp_path, smooth, width, points):
    rng = random.Random(0)
    curve = windows([1e15] + [rng.randint(0, 64) / 8 for _ in range(699)])
    plot = hubruns.compare(save_run(tmp_path, curve)).plot(smooth=smooth)
    (view,) = plot.figure.axes
    series = pd.Series(curve)
    expected = series.rolling(width, center=True, min_periods=1).apply(np.mean)
    (rows,) = curves_of(view)
    assert len(rows) == points and (rows[0][0], rows[-1][0]) == (1000, 700_000)
    assert [row[1] for row in rows] == pytest.approx([expected[row[0]] for row in rows])
    assert ("No smoothing." if width == 1 else f"centred mean of {width} summary windows") in plot.caption


def test_time_leaves_out_the_pauses_and_is_the_axis_of_a_comparison_at_a_time(cli, tmp_path):
    save_run(tmp_path / "runs/a", [1, 2, 3], windows([4, 5, 6], after=3000), speed=1000 / 60)
    (view,) = views(tmp_path / "runs", {"by": "time"}, at_time="5.01m")
    (rows,) = curves_of(view)
    assert [row[0] for row in rows] == pytest.approx([row[1] for row in rows]) == [1, 2, 3, 4, 5, 6]
    assert shaded(view) == pytest.approx([3, 5])
    cli("compare", tmp_path / "runs", "--at-time", "5m", "--plot", tmp_path / "a.svg")
    assert "Minutes of training" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_an_elo_is_drawn_as_the_table_gives_it(tmp_path):
    save(tmp_path, run_files(elo=700, settings={"self_play": {"initial_elo": 400}}))
    (view,) = views(tmp_path)
    assert curves_of(view)[0][-1][1] == drawn(view, "_score")[0][0][1] == 1500
    assert "shifted to begin at 1200" in hubruns.compare(tmp_path).plot().caption


def test_a_mean_does_not_rise_when_its_failed_seeds_stop(tmp_path):
    save_seeds(tmp_path, "a", [7, 8, 9], beta=1)
    save_run(tmp_path / "fell", [8, 8, 0, 0, 0, 0], beta=1)
    save_seeds(tmp_path, "b", [7, 7, 7], beta=2)
    plot = hubruns.compare(tmp_path).plot()
    (view,) = plot.figure.axes
    entry = "beta=1 (4 runs, 1 lost)"
    assert sorted(legend(view)) == [entry, "beta=2 (3 runs)"]
    assert [[y for _, y in piece] for piece in drawn(view, entry)] == [[8, 8, 6, 6, 6, 6]]
    assert drawn(view, "_thin") == [[(step, 6) for step in range(6000, 10_001, 1000)]]
    assert [[y for _, y in piece] for piece in drawn(view, "_members")] == [[8, 8, 0, 0, 0, 0]]
    assert drawn(view, "_stop") == [[(6000, 0)]] and "at its last value" in plot.caption
    assert shaded(view) == pytest.approx([8000, 10_000])


def test_two_runs_alone_are_two_lines(tmp_path):
    save_seeds(tmp_path, "a", [1317, 1470])
    (view,) = views(tmp_path)
    assert {name: curves_of(view, name)[0][-1][1] for name in legend(view)} == {"a0": 1317, "a1": 1470}


def test_a_sweep_is_drawn_as_scores_against_each_setting(tmp_path):
    trials = save_grid(tmp_path)
    comparison = hubruns.compare(tmp_path)
    rate, schedule = comparison.plot().figure.axes
    assert (rate.get_xlabel(), rate.get_xscale()) == ("learning_rate", "log")
    assert drawn(rate, "_dots") == [sorted((own, score) for own, _, score in trials)]
    # The grid is balanced, so the estimate at each value is the mean of its runs.
    means = pd.DataFrame(trials, columns=["rate", "schedule", "score"])
    assert dict(*drawn(rate, "Clear effect")) == pytest.approx(means.groupby("rate").score.mean().to_dict())
    names = [label.get_text() for label in schedule.get_xticklabels()]
    assert {names[round(x)]: y for x, y in drawn(schedule, "_means")[0]} == pytest.approx(
        means.groupby("schedule").score.mean().to_dict()
    )
    assert sorted((names[round(x)], y) for x, y in drawn(schedule, "_dots")[0]) == sorted(
        t[1:] for t in trials
    )
    (band,) = bands(rate)
    assert band == {level.value: level[2:] for level in comparison.behaviors[0].effects[0].levels}
    assert [axes.get_xlabel() for axes in comparison.plot(curves="reward").figure.axes] == ["Steps"]


def test_a_failed_trial_is_a_cross(tmp_path):
    save_grid(tmp_path)
    save_run(tmp_path / "fell", [0.5] * 4, learning_rate=0.01, learning_rate_schedule="linear")
    rate, _ = sorted(views(tmp_path), key=lambda axes: axes.get_xlabel())
    assert drawn(rate, "_crosses Lost") == [[(0.01, 0.5)]]


def test_a_comparison_by_play_is_drawn_as_scores_by_group(tmp_path):
    comparison = hubruns.compare(tmp_path / "runs", matches=save_league(tmp_path))
    (view,), (behavior,) = comparison.plot().figure.axes, comparison.behaviors
    assert [label.get_text() for label in view.get_xticklabels()] == ["beta=1", "beta=2"]
    for x, (group, dots, band) in enumerate(zip("ab", drawn(view, "_dots"), bands(view), strict=True)):
        ratings = [run.value for run in behavior.runs if run.name.startswith(group)]
        assert sorted(y for _, y in dots) == sorted(ratings)
        assert drawn(view, "_means")[x] == [(x, pytest.approx(np.mean(ratings)))]
        assert band[x] == pytest.approx(stats.t.interval(0.95, 2, np.mean(ratings), stats.sem(ratings)))
    # The training curves are not what was scored.
    assert not drawn(comparison.plot(curves="reward").figure.axes[0], "_score")


@pytest.mark.parametrize("curves", [(), "reward"])
def test_a_papers_figure_leaves_its_text_to_the_caption_and_its_room_to_the_data(tmp_path, curves):
    save_grid(tmp_path / "runs")
    plot = hubruns.compare(tmp_path / "runs").plot(curves=curves, size="3.4x2.4in")
    plot.save(tmp_path / "a.svg")
    text = "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert "Toy" in plot.caption and "95%" in plot.caption and not re.search("Toy|95%", text)
    assert min(axes.get_position().height for axes in plot.figure.axes) > 0.52
    latex = plot.to_latex("a_b.pdf")
    assert r"\includegraphics{a_b.pdf}" in latex and r"\caption{Toy: Mean reward by" in latex
    assert r"95\%" in latex and not re.search(r"[^\\]%", latex)


def test_a_legend_without_room_names_the_best_lines(tmp_path):
    for score in range(12):
        save_run(tmp_path / f"a rather long name of a run, {score:02}", [score] * 3)
    (view,) = views(tmp_path, {"size": "3.4x2.4in"}, group_by="run")
    assert [entry[-2:] for entry in legend(view)[:-1]] == ["09", "10", "11"] and legend(view)[
        -1
    ] == "9 others"
    assert [piece[0][1] for piece in drawn(view, "_thin 9 others")] == list(range(9))


def test_a_png_has_its_caption_and_leaves_the_figure_as_it_was(tmp_path):
    plot = hubruns.compare(save_run(tmp_path / "run", [1, 2])).plot()
    height = plot.figure.get_figheight()
    plot.save(tmp_path / "a.png")
    assert struct.unpack(">I", (tmp_path / "a.png").read_bytes()[20:24])[0] > 288 * height + 60
    assert plot.figure.get_figheight() == pytest.approx(height) and not plot.figure.texts


def test_the_user_can_pass_axes(tmp_path):
    comparison = hubruns.compare(save_run(tmp_path, [1, 2]))
    left, right = both = Figure().subplots(1, 2)
    comparison.plot(axes=right)
    assert not left.lines and curves_of(right) == [[(1000, 1), (2000, 2)]]
    with pytest.raises(hubruns.UsageError, match="has 1 panel, and got 2 axes"):
        comparison.plot(axes=both)


def test_files_have_the_size_that_was_asked_for_and_no_note_to_the_user(tmp_path):
    save_seeds(tmp_path / "runs", "a", [1, 2, 3])
    label = "A label far too long for one line of so narrow a figure"
    plot = hubruns.compare(tmp_path / "runs", label={"a0": label}).plot(size="3.5x3in")
    for suffix in ("svg", "png", "pdf"):
        plot.save(tmp_path / f"a.{suffix}")
    svg = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert [float(side) for side in svg.get("viewBox").split()[2:]] == [3.5 * 72, 3 * 72]
    assert struct.unpack(">II", (tmp_path / "a.png").read_bytes()[16:24]) == (3 * 336, 3 * 288)
    assert (tmp_path / "a.pdf").read_bytes().count(b"/MediaBox [ 0 0 252 216 ]") == 1
    text = " ".join(" ".join(svg.itertext()).split())
    assert label in text and not re.search("--|hubruns|compared here", text)
    shown = re.search(
        r'base64,([^"]+)',
        hubruns.compare(tmp_path / "runs", label={"a0": label}).plot(size="3.5x3in")._repr_html_(),
    )[1]
    assert base64.b64decode(shown) == (tmp_path / "a.svg").read_bytes()
    with pytest.raises(hubruns.UsageError, match="no room for its curves"):
        hubruns.compare(tmp_path / "runs").plot(tmp_path / "a.svg", ["reward", "value loss"], size=(200, 150))


def test_a_failed_plot_keeps_the_old_picture(tmp_path, monkeypatch):
    comparison = hubruns.compare(save_run(tmp_path / "run", [1, 2]))
    (picture := tmp_path / "a.svg").write_text("old")

    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(hubruns.HubrunsError, match="No space left"):
        patch.setattr("pathlib.Path.write_bytes", fill_the_disk)
        comparison.plot(picture)
    assert picture.read_text() == "old" and sorted(path.name for path in tmp_path.iterdir()) == [
        "a.svg",
        "run",
    ]


def test_a_last_part_that_two_curves_share_draws_both(tmp_path):
    save_run(tmp_path, {REWARD: windows([0, 0]), "Blue/Goals": windows([1, 1]), "Red/Goals": windows([2, 2])})
    assert [view.lines[0].get_ydata()[0] for view in views(tmp_path, {"curves": "goals"})] == [1, 2]


@pytest.mark.parametrize(("words", "is_wrapped"), [(1, False), (3, True)])
def test_a_legend_is_wrapped_only_if_it_is_wider_than_the_figure(tmp_path, words, is_wrapped):
    save_seeds(tmp_path, "a", [1, 2, 3])
    label = " ".join(["learning_rate=0.0003, beta=0.005"] * words)
    (view,) = views(tmp_path, {"size": "3.4x2.9in"}, label={"a0": label})
    (entry,) = legend(view)
    assert ("\n" in entry) == is_wrapped and entry.replace("\n", " ") == f"{label} (3 runs)"


def test_a_training_of_under_a_minute_is_drawn_in_seconds(tmp_path):
    save_run(tmp_path / "a", [1, 2, 3], speed=100)
    (view,) = views(tmp_path, {"by": "time"})
    assert [row[0] for row in curves_of(view)[0]] == pytest.approx([10, 20, 30], abs=0.01)
    assert view.get_xlabel() == "Seconds of training"


@pytest.mark.parametrize("size", [None, "3.5x4.5in"])
@pytest.mark.parametrize("curves", [["reward"], ["reward", "value loss"]])
def test_names_stay_text_and_inside_the_figure(tmp_path, size, curves):
    labels = {"a0": r"_costs $1 \$ \alpha$", "b0": "W" * 70}
    save_seeds(tmp_path / "runs", "a", [1e-5, 2e-5, 3e-5], beta=1)
    save_seeds(tmp_path / "runs", "b", [4e-5], beta=2)
    plot = hubruns.compare(tmp_path / "runs", label=labels).plot(curves=curves, size=size)
    plot.save(tmp_path / "a.svg")
    assert f"{labels['a0']} (3 runs)" in list(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    with using({}):
        content, page = plot.figure.get_tightbbox(), plot.figure.bbox_inches
    assert page.contains(*content.min) and page.contains(*content.max)


def test_changes_to_the_figure_are_saved(tmp_path):
    plot = hubruns.compare(save_run(tmp_path / "run", [1, 2])).plot()
    plot.figure.axes[0].set_ylabel("Return")
    plot.save(tmp_path / "a.svg")
    text = list(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert "Return" in text and "Mean reward" not in text


def test_a_copy_is_not_drawn_over_its_original(tmp_path):
    shutil.copytree(save_run(tmp_path / "a", [1, 2, 3]), tmp_path / "b")
    comparison = hubruns.compare(tmp_path)
    assert [run.copy_of for run in comparison.behaviors[0].runs] == [None, "a"]
    assert len(curves_of(comparison.plot().figure.axes[0])) == 1


def test_groups_have_one_number_and_colour_in_every_table_and_figure(tmp_path):
    games, labels = (
        save_league(tmp_path),
        {"beta=1": "the group that plays worse", "beta=2": "the better group"},
    )
    comparison = hubruns.compare(tmp_path / "runs", matches=games, label=labels)
    scores, curves = (comparison.plot(curves=each)._charts[0].series for each in ((), "reward"))
    for number, (name, colour) in enumerate(zip(labels.values(), ("#3b7ddd", "#d9730d"), strict=True), 1):
        assert f"({number}) {name}" in comparison.to_latex()
        assert f"G{number} {name}" in comparison._repr_html_()
        assert {(s.legend, s.style.colour) for s in scores if name in s.legend} == {
            (f"{number}: {name} (3 runs)", colour)
        }
        assert [each.style.colour for each in curves if each.name == name] == [colour]


def test_latex_includes_a_png_which_then_has_no_caption_inside(cli, tmp_path):
    save_seeds(tmp_path / "runs", "a", [1, 2, 3])
    command = ("compare", tmp_path / "runs", "--format", "latex", "--plot")
    assert r"\includegraphics" in cli(*command, tmp_path / "a.png").stdout
    hubruns.compare(tmp_path / "runs").plot(tmp_path / "captioned.png")
    heights = [int.from_bytes((tmp_path / f"{n}.png").read_bytes()[20:24], "big") for n in ("a", "captioned")]
    assert heights[0] < heights[1]
    assert "pdflatex cannot include" in cli(*command, tmp_path / "a.html").said
