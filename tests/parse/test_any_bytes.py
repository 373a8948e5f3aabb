"""Whatever a file holds, the result is a run or our own error, and it can be reported."""

import json
import random
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import hubruns
from hubruns.analyze.summary import summarize
from hubruns.boards.run_text import run_blocks, run_json
from hubruns.core.board import View
from hubruns.parse.tables.roster import parse_roster
from hubruns.parse.tables.sheet import Sheet
from hubruns.report.blocks import as_text
from hubruns.report.card.readme import END, START, splice
from hubruns.report.records import json_document
from hubruns.results.match_rows import MatchColumns, parse_matches
from hubruns.website.page_format import decode_stored
from hubruns.website.run_page import run_page
from tests.logs import EVENTS, FIXTURES, REWARD, STATUS, event_file, files_of, framed, save, scalar_event

CLEAN = files_of(FIXTURES / "toy-sac")
DOCUMENTS = {name: yaml.safe_load(data) for name, data in CLEAN.items() if "tfevents" not in name}
TIMERS, CONFIGURATION = "run_logs/timers.json", "configuration.yaml"
(SAC_EVENTS,) = CLEAN.keys() - DOCUMENTS.keys()
LAST_REWARD = DOCUMENTS[TIMERS]["gauges"]["Toy.Environment.CumulativeReward.mean"]["value"]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from([0, -1, 10**400, "nan"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


def spliced(clean):
    cuts = st.tuples(st.integers(0, len(clean)), st.integers(0, 40), st.binary(max_size=8))
    return st.binary(max_size=60) | cuts.map(lambda cut: clean[: cut[0]] + cut[2] + clean[cut[0] + cut[1] :])


def leaves(node, path=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    return [found for key, child in children for found in [(*path, key), *leaves(child, (*path, key))]]


def assert_reportable(folder):
    (run,) = hubruns.load(folder)
    assert max(map(len, as_text(run_blocks(run), 80).splitlines())) <= 80
    assert json.loads(json_document(run=run_json(run)))["run"]["name"] == run.name
    assert len(summarize(run, View(at_step=3000))) == max(1, len(run.behaviors))
    assert all(json.loads(decode_stored(run_page(run, behavior)).page) for behavior in run.behaviors)
    assert hubruns.card(folder).markdown.startswith(START)
    return run


def assert_other_logs_are_used(run, changed):
    """What each untouched log says is in the run, whatever became of the `changed` one."""
    (behavior,) = (each for each in run.behaviors if each.name == "Toy")
    if changed != STATUS:
        assert [c.steps for c in behavior.checkpoints] == [
            c["steps"] for c in DOCUMENTS[STATUS]["Toy"]["checkpoints"]
        ]
    if changed != TIMERS:
        assert run.timing.total_seconds == DOCUMENTS[TIMERS]["total"]
    if changed != CONFIGURATION:
        assert run.settings["behaviors.Toy.trainer_type"] == "sac"
    if changed != SAC_EVENTS:
        assert behavior.curves[REWARD].values[-1] == pytest.approx(LAST_REWARD)


@given(st.data(), st.sampled_from(sorted(CLEAN)))
def test_any_bytes_as_a_log(tmp_path, data, name):
    run = assert_reportable(save(tmp_path, {**CLEAN, name: data.draw(spliced(CLEAN[name]))}))
    assert_other_logs_are_used(run, name)
    with suppress(hubruns.HubrunsError):
        hubruns.load(tmp_path / name)


@settings(max_examples=200)
@given(st.data(), st.sampled_from(sorted(DOCUMENTS)), st.booleans())
def test_any_value_in_any_place(tmp_path, data, name, events):
    document = json.loads(json.dumps(DOCUMENTS[name]))
    *parents, last = data.draw(st.sampled_from(leaves(document)))
    node = document
    for key in parents:
        node = node[key]
    node[last] = data.draw(VALUES)
    files = {k: v for k, v in CLEAN.items() if events or "tfevents" not in k}
    run = assert_reportable(save(tmp_path / str(events), {**files, name: json.dumps(document).encode()}))
    if events:
        assert_other_logs_are_used(run, name)
    # Only a value at the top can make a file another kind of file.
    assert not parents or not [finding for finding in run.findings if finding.severity == "error"]


TAGS = st.sampled_from([REWARD, "Self-play/ELO", "Losses/Value Loss", "Policy/Entropy"])
FLOATS = st.floats(width=32)
LAUNCH = st.lists(
    st.tuples(
        st.integers(0, 12) | st.integers(-1, 2**62), TAGS, FLOATS | st.lists(FLOATS, min_size=1, max_size=2)
    ),
    max_size=40,
)


@given(LAUNCH, LAUNCH)
def test_any_points_in_two_launches(tmp_path, first, second):
    # The last point is sound and lies past all others, so no rule of merging may lose it.
    last = framed([scalar_event(2**62 + 1, 5.0, tag=REWARD)])
    files = {STATUS: CLEAN[STATUS], EVENTS: event_file(first), f"{EVENTS}1": event_file(second) + last}
    (behavior,) = assert_reportable(save(tmp_path, files)).behaviors
    assert (behavior.curves[REWARD].steps[-1], behavior.curves[REWARD].values[-1]) == (2**62 + 1, 5)
    assert all(list(curve.steps) == sorted(set(curve.steps)) for curve in behavior.curves.values())


@given(spliced(b"model1,model2,timestamp,result\na/x,b/y,1,1\nb/y,c/z,2,0.5\n"))
def test_any_bytes_as_a_table(data):
    with suppress(hubruns.HubrunsError):
        assert set(parse_matches(data, MatchColumns(), need_times=True).results) <= {0, 0.5, 1}
    with suppress(hubruns.HubrunsError):
        roster = parse_roster(Sheet(data), (), lambda cell: "/" in cell)
        assert all(len(row.cells) <= len(roster.headers) for row in roster.rows)


@given(spliced(b"---\ntags: [a]\nmodel-index:\n- name: m\n  results: []\n---\n# Title\n```\ncode\n```\n"))
def test_any_bytes_as_a_readme(data):
    with suppress(hubruns.HubrunsError):
        assert START.encode() in splice(data, f"{START}\n{END}\n", [], "model")


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126, exclude_characters='"'), max_size=30))
def test_any_last_line_leaves_the_lines_before_it(line):
    table = f"model1,model2,result\na/x,b/y,1\nb/y,c/z,0.5\n{line}\n".encode()
    assert list(parse_matches(table, MatchColumns()).results[:2]) == [1, 0.5]
    assert line.encode() in splice(f"# Title\n\nText {line}\n".encode(), f"{START}\n{END}\n", [], "model")


@pytest.mark.parametrize("seed", range(40))
def test_any_long_curves_are_diagnosed(tmp_path, seed):
    """Curves long enough for every rule, in launches that overlap, with gaps and absurd values."""
    rng = random.Random(seed)
    tags = [
        REWARD,
        "Environment/Group Cumulative Reward",
        "Self-play/ELO",
        "Environment/Lesson Number/difficulty",
    ]
    tags = [*rng.sample(tags, rng.randint(1, 3)), "Losses/L", "Game/X"]
    files = {
        k: v
        for k, v in files_of(FIXTURES / "toy-curriculum").items()
        if "tfevents" not in k and rng.random() < 0.8
    }
    written = set()
    for launch in range(rng.randint(1, 4)):
        first, width = rng.choice([0, 1, 5, 20, 40]), rng.choice([1, 500, 10**15])
        points = []
        for tag in rng.sample(tags, len(tags) - rng.randint(0, 1)):
            values = rng.choice([[0], [0, 1, 2], [-3e38, 3e38, 1e-38], [1, 5, float("nan"), float("inf")]])
            steps = [
                s
                for s in range(first, first + rng.choice([1, 2, 12, 40]))
                if s == first or rng.random() < 0.9
            ]
            drawn = sorted((rng.choice(values) for _ in steps), reverse=rng.random() < 0.5)
            points += [(s * width, tag, v) for s, v in zip(steps, drawn, strict=True)]
        written |= {step for step, _, _ in points}
        records = [scalar_event(s, v, 1.7e9 + launch, t) for s, t, v in sorted(points, key=lambda p: p[0])]
        files[f"{EVENTS}{launch}"] = framed(records)
    (run,) = hubruns.load(save(tmp_path, files))
    (behavior,) = run.behaviors
    assert behavior.curves and all(set(curve.steps) <= written for curve in behavior.curves.values())
    assert json.loads(json_document(run=run_json(run))) and as_text(run_blocks(run), 80)
