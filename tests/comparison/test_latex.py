"""A comparison as a LaTeX table."""

import re

import pytest
from scipy import stats

import hubruns
from hubruns.comparison.latex import escaped
from tests.sweeps import save_run, save_seeds


def cells(latex):
    return [line.removesuffix(r" \\").split(" & ") for line in latex.splitlines() if line.endswith(r"\\")]


def test_the_table_holds_the_figures_and_speaks_only_to_the_reader(tmp_path):
    save_seeds(tmp_path, "a", [1, 2, 3], beta=1)
    save_seeds(tmp_path, "b", [-11, -12, -13], beta=2)
    save_run(tmp_path / "short", [0], beta=1, max_steps=1000)
    latex = hubruns.compare(tmp_path, group_by="beta", baseline="a0", label={"b0": "50% & more"}).to_latex()
    # The deviation is 1, so the margins are 4.303 / sqrt(3) and 2.776 * sqrt(2 / 3).
    assert cells(latex) == [
        ["Group", "Runs", "Reward", r"95\% interval"],
        ["(1) beta=1 (baseline)", "3", "$2.00$", "[$-0.48$, $4.48$]"],
        [r"(2) 50\% \& more", "3", "$-12.00$", "[$-14.48$, $-9.52$]"],
        ["Test", "Differs in", "Difference", r"95\% interval", "$p$", "Verdict"],
        ["(2) $-$ (1)", "beta", "$-14.00$", "[$-16.27$, $-11.73$]", "${<}0.001$", "worse"],
    ]
    assert "Not counted: 1 run (planned to end earlier)." in latex and not re.search("--[a-z]|hubruns", latex)


def test_single_runs_are_rows_of_their_own(tmp_path):
    save_run(tmp_path / "a", [2e-8], beta=1)
    save_run(tmp_path / "b", [3e-8], beta=2)
    assert cells(hubruns.compare(tmp_path).to_latex())[1:] == [
        ["beta=2", r"$3.00 \times 10^{-8}$"],
        ["beta=1", r"$2.00 \times 10^{-8}$"],
    ]


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        (r"\input{/etc/passwd}", r"\textbackslash{}input\{/etc/passwd\}"),
        ("^^5cinput", r"\textasciicircum{}\textasciicircum{}5cinput"),
        ("[1] a_b #$~", r"{[}1{]} a\_b \#\$\textasciitilde{}"),
        ("a---b", "a-{}-{}-b"),
        ('"a" <b>', r"``a'' \textless{}b\textgreater{}"),
        ("a\n\nb", r"a\textbackslash{}n\textbackslash{}nb"),
    ],
)
def test_a_strangers_text_stays_text(text, latex):
    assert escaped(text) == latex


def test_the_caption_names_the_test_that_gave_the_p_value(tmp_path):
    save_seeds(tmp_path, "a", [1, 1.25, 1.5], beta=1)
    save_seeds(tmp_path, "b", [0, 4, 8, 12, 16], beta=2)
    comparison = hubruns.compare(tmp_path)
    pooled = stats.ttest_ind([1, 1.25, 1.5], [0, 4, 8, 12, 16]).pvalue
    assert comparison.behaviors[0].differences[0].p == pytest.approx(pooled)
    assert "the more cautious of Welch's and Student's t-tests" in comparison.to_latex()


def test_both_tabulars_are_in_one_box_that_shrinks_to_the_column(tmp_path):
    save_seeds(tmp_path, "a", [1, 2, 3], beta=1)
    save_seeds(tmp_path, "b", [4, 5, 6], beta=2)
    before, box = hubruns.compare(tmp_path).to_latex().split(r"\resizebox{\ifdim\width>\linewidth")
    assert "graphicx" in before and box.count(r"\begin{tabular}") == 2
    assert box.endswith("\\end{tabular}}}\n\\end{table}\n")
