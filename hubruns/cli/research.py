"""The commands for research: `compare` and `export`.

Features are imported inside the commands: at the top they would add 1 s to the 0.1 s of `hubruns --help`.
"""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import hubruns
from hubruns.cli import output
from hubruns.cli.commands import command, take_extra_options
from hubruns.core.options import CompareCommandOptions, CompareOptions, ExportOptions


@command("compare", CompareCommandOptions, "table", "markdown", "latex", "csv", "json")
def compare(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Set runs and groups of seeds side by side."""
    drawing = take_extra_options(options, CompareCommandOptions, CompareOptions)
    result = hubruns.compare(*sources, **options, **output.listeners())
    _write(result, form)
    if plot := drawing.pop("plot", None):
        if "size" in drawing and plot.lower().endswith(".html"):
            output.say("--size has no effect on a page, which fits its window.")
        figure = result.plot(None, **{"by": "time" if "at_time" in options else "step", **drawing})
        figure.save(plot, caption=form != "latex")
        if form == "latex" and not plot.lower().endswith(".html"):
            output.write([figure.to_latex(plot)])
        elif not figure.holds_caption(plot):
            output.say(f"Caption: {figure.caption}")
        if form == "latex" and not plot.lower().endswith((".pdf", ".png")):
            output.say(f"pdflatex cannot include {plot}. Give --plot a .pdf or .png file.")
        for note in figure.notes:
            output.say(note)
    output.finish(result.errors, result.unranked)


def _write(result: hubruns.Comparison, form: str) -> None:
    from hubruns.comparison.compare import run_rows
    from hubruns.comparison.text import DOCUMENT, SCREEN, comparison_blocks, remarks
    from hubruns.report.records import csv_lines, json_document

    if form == "json":
        behaviors = [asdict(b) | {"effects": [each.record() for each in b.effects]} for b in result.behaviors]
        unranked = list(map(asdict, result.unranked))
        output.write([json_document(complete=result.complete, behaviors=behaviors, unranked=unranked)])
    elif form in ("csv", "latex"):
        output.write(csv_lines(*run_rows(result.behaviors)) if form == "csv" else [result.to_latex()])
        for behavior in result.behaviors:
            for remark in remarks(behavior):
                output.say(f"{behavior.name}: {remark}")
    else:
        room = SCREEN if form == "table" else DOCUMENT
        output.write_blocks(
            [block for each in result.behaviors for block in comparison_blocks(each, room)], form
        )


@command("export", ExportOptions, "csv", "jsonl")
def export(sources: tuple[str, ...], form: str, **options: Any) -> None:
    """Stream tidy rows with every point, for pandas or DuckDB."""
    from hubruns.report.records import csv_lines, json_lines

    rows = hubruns.export(*sources, **options, **output.listeners())
    output.write((csv_lines if form == "csv" else json_lines)(rows.columns, rows))
    output.finish(rows.errors, rows.unranked)
