"""The table of codes agrees with the source, and its effects reach their readers."""

import ast
import re

import pytest

from hubruns.core.board import Unranked
from hubruns.core.codes import CODES, FLAGS, finding
from hubruns.website.index import fix_for_visitors, reason_for_visitors
from tests.logs import ROOT

# Words with hyphens that are not codes. Any other such string in the source must be in the table.
NOT_CODES = {
    *("deep-reinforcement-learning", "reinforcement-learning", "q-learning", "sample-factory"),
    *("ml-agents", "unity-ml-agents", "model-index", "user-agent"),
    *("match-elo", "no-events", "steps-to-target", "too-few-runs", "start-up", "exit-code"),
    *("sans-serif", "gradebook-id-column", "grade-column", "per-day", "levelled-off"),
    *("ended-early", "mlagents-learn", "no-store", "same-origin"),
    *("number-rows-repeated", "number-columns-repeated"),
}
# The position of the code among the arguments of what makes a finding or an unranked run.
CODE_ARGUMENT = {"Finding": 0, "finding": 0, "Unranked": 2, "leave_out": 1}


@pytest.fixture(scope="module")
def nodes():
    paths = [path for path in (ROOT / "hubruns").rglob("*.py") if path != ROOT / "hubruns/core/codes.py"]
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]


def literal(node):
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def test_the_source_and_the_table_have_the_same_codes(nodes):
    strings = set(map(literal, nodes)) - {None}
    hyphenated = {each for each in strings if re.fullmatch(r"[a-z]+(-[a-z]+)+", each)}
    unknown = hyphenated - NOT_CODES - CODES.keys()
    assert not unknown, f"Add {unknown} to core/codes.py, or to NOT_CODES."
    assert not CODES.keys() - strings, "Nothing gives these codes."


def test_each_code_is_used_as_the_kind_that_the_table_says(nodes):
    seen = set()
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        maker = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
        arguments = [*map(literal, call.args), None, None, None]
        if maker == "leave_out" and isinstance(call.func, ast.Name):  # Only a board's method takes a code.
            continue
        if maker in CODE_ARGUMENT and (name := arguments[CODE_ARGUMENT[maker]]):
            seen.add(maker)
            assert CODES[name].severity if maker.lower() == "finding" else CODES[name].unranked, name
            assert maker != "Finding" or arguments[1] == CODES[name].severity, name
    assert seen >= {"finding", "Unranked", "leave_out"}


@pytest.mark.parametrize("name", CODES)
def test_a_code_has_only_effects_that_its_kind_can_have(name):
    code = CODES[name]
    assert code.severity or code.flag or code.unranked
    assert code.flag or not (code.provisional_for or code.bars_leader or code.student_fix or not code.review)
    assert code.severity or not (code.on_card or code.score_doubt or code.unfair or code.hidden_while_running)
    assert code.unranked or not (code.visitor_reason or code.visitor_fix is not None)


def test_only_four_flags_leave_a_pass_alone():
    assert {name for name in FLAGS if not CODES[name].review} == {
        "earlier-policy",
        "short-of-budget",
        "elo-reset",
        "non-finite",
    }


def test_a_finding_has_its_usual_severity_unless_it_is_given_another():
    assert finding("collapsed", "", "").severity == "warning"
    assert finding("score-without-learning", "", "", "warning").severity == "warning"
    assert finding("score-without-learning", "", "").severity == "note"


@pytest.mark.parametrize(
    ("code", "fix", "events", "shown"),
    [
        ("outside-top", "Raise --top.", True, ""),
        (
            "no-elo",
            "Train it with self_play, or rank with --metric reward.",
            True,
            "Train it with self_play.",
        ),
        ("too-few-steps", "Train on with --resume.", True, "Train on with --resume."),
        ("no-score", "Give the agents a Max Step.", True, "Give the agents a Max Step."),
        ("no-score", "Read it without --no-events.", False, "Upload the run's whole folder, with run_logs/."),
        ("no-logs", "Run without --no-events.", False, "Upload the run's whole folder, with run_logs/."),
        ("of-a-later-release", "Export it again.", True, "Export it again."),
    ],
)
def test_a_visitor_is_not_given_the_organisers_fix(code, fix, events, shown):
    assert fix_for_visitors(Unranked("a/b", "Toy", code, "", fix), events) == shown


def test_a_visitor_is_not_told_of_the_organisers_login():
    missing = Unranked("a/b", "Toy", "not-found", "Your token cannot read it.", "Run `hf auth login`.")
    assert reason_for_visitors(missing) == "It does not exist, or is not public."
    assert "hf auth" not in fix_for_visitors(missing, events=True)
