"""What a site shows of each run and of players' matches, small enough to keep for thousands of runs."""

from collections.abc import Iterator

import msgspec

from hubruns.analyze import environments, settings
from hubruns.analyze.leaders import training_settings
from hubruns.analyze.metric import BUILT_IN
from hubruns.analyze.score import initial_elo, reward_tag
from hubruns.analyze.timeline import resume_steps, time_profile
from hubruns.analyze.trend import better_checkpoint
from hubruns.boards.run_text import behavior_rows, run_rows
from hubruns.core.board import Board, Rules
from hubruns.core.match import Matches
from hubruns.core.redaction import publishable_settings
from hubruns.core.run import DEFAULT_ELO, ELO, ENTROPY, Behavior, Finding, Run
from hubruns.core.wording import counted, duration
from hubruns.report import phrases
from hubruns.report.escape import plain, public_text
from hubruns.results.ratings import history
from hubruns.website.downsampling import CurvePacker, sample, sketch
from hubruns.website.page_format import Outline, PageCurve, StoredPage

MAX_CURVES = 60
MAX_SETTINGS = 500
_MAX_MARKS = 100
# These curves follow the metrics' own, and get the community's band as those do.
_COMMON_TAGS = ("Environment/Episode Length", ENTROPY, "Losses/Policy Loss", "Losses/Value Loss")
HEAD_TO_HEAD_PLAYERS = 12


def run_page(run: Run, behavior: Behavior | None) -> bytes:
    """Encode the `StoredPage` of one behavior of a run, or of a run that has none.

    It depends on the logs alone, so it can be cached for as long as they are the same. The page is the
    `Page` of `scripts/types.js`, and names neither the run nor its board.
    """
    own = behavior or Behavior("")
    metric_tags = {
        metric.name: tag for metric in BUILT_IN if (tag := metric.curve(own)) in own.curves and tag
    }
    banded = [tag for tag in dict.fromkeys([*metric_tags.values(), *_COMMON_TAGS]) if tag in own.curves]
    packer = CurvePacker()
    tags = [*banded, *sorted(own.curves.keys() - banded)][:MAX_CURVES]
    drawn = {tag: _add_curve(packer, own, tag) for tag in tags}
    public = _settings(run, own)
    shown = dict(public[:MAX_SETTINGS])
    benchmark = environments.benchmark(own) if own.elo is None else None
    facts = [*(behavior_rows(run, behavior) if behavior else ()), *run_rows(run)]
    page = {
        "behavior": public_text(behavior.name) if behavior else None,
        "otherBehaviors": [public_text(other.name) for other in run.behaviors if other.name != own.name],
        "facts": [(public_text(label), public_text(text)) for label, text in facts],
        "findings": [_finding(each) for each in run.findings if each.behavior in (None, own.name)],
        "notes": list(_notes(own, len(public))),
        "score": _score(own),
        "benchmark": benchmark and {"y": benchmark.reward, "label": benchmark.label},
        "metricTags": metric_tags,
        "axes": packer.drawn.axes,
        "curves": packer.drawn.curves,
        "marks": _marks(run, own),
        "checkpoints": _checkpoints(own),
        "phases": _phases(run),
        "settings": shown,
        "ifMissing": _if_missing(shown),
        "behaviorKeys": len(shown.keys() - run.settings.keys()),
    }
    outline = Outline(
        sketches={name: sketch(drawn[tag]) for name, tag in metric_tags.items()},
        samples={tag: each for tag in banded if (each := sample(drawn[tag], packer.drawn.axes))},
        settings=_compared_settings(own),
    )
    parts = (page, packer.logged) if packer.logged.curves else (page,)
    return msgspec.msgpack.encode(StoredPage(outline, *map(msgspec.json.encode, parts)))


def _add_curve(packer: CurvePacker, behavior: Behavior, tag: str) -> PageCurve:
    """Pack one curve. ELO is shifted to start at the trainer's default, as boards rank it."""
    shift = DEFAULT_ELO - initial_elo(behavior) if tag == ELO else 0.0
    return packer.add(public_text(tag), behavior.curves[tag], shift)


def _finding(finding: Finding) -> dict[str, object]:
    message, advice = public_text(finding.message), public_text(finding.advice)
    return {"code": finding.code, "severity": finding.severity, "message": message, "advice": advice}


def _notes(behavior: Behavior, setting_count: int) -> Iterator[str]:
    """Yield the caveat on self-play, and notes on the curves and settings that do not fit."""
    if behavior.elo is not None:
        yield phrases.ELO_CAVEAT
    if (more := len(behavior.curves) - MAX_CURVES) > 0:
        yield f"This page has no room for {counted(more, 'more curve')}. `hubruns export` gives them all."
    if (more := setting_count - MAX_SETTINGS) > 0:
        yield f"This page has no room for {counted(more, 'more setting')}. `hubruns export` gives them all."


def _score(behavior: Behavior) -> dict[str, object] | None:
    """Return the training score with its curve and steps, or None if there is none."""
    if (score := behavior.score) is None:
        return None
    return {
        "label": f"Mean training {phrases.reward_name(score)}",
        "mean": score.mean,
        "tag": reward_tag(behavior),
        "fromStep": score.from_step,
        "toStep": score.to_step,
    }


def _marks(run: Run, behavior: Behavior) -> list[dict[str, object]]:
    """List a chart mark for each resume and each change of lesson, in the order of their steps."""
    marks = [*((step, "Resumed") for step in resume_steps(behavior)), *phrases.lesson_changes(run, behavior)]
    first = sorted(marks, key=lambda mark: mark[0])[:_MAX_MARKS]
    return [{"x": step, "label": public_text(label)} for step, label in first]


def _checkpoints(behavior: Behavior) -> list[dict[str, object]]:
    """List the checkpoints, marking the final one, the policy file and any better one."""
    better, policy = better_checkpoint(behavior), behavior.earlier_policy
    marked = {
        "final": behavior.final_checkpoint,
        # Where there is a curve, it says more than a checkpoint's own few episodes.
        "highest reward": None if behavior.curves else behavior.highest_reward_checkpoint,
        "the policy": policy.checkpoint if policy else None,
        f"better than the {'policy' if policy else 'final'}": better[0] if better else None,
    }
    return [
        {
            "steps": checkpoint.steps,
            "reward": checkpoint.reward,
            "exists": checkpoint.exists,
            "marks": [mark for mark, other in marked.items() if other and other.steps == checkpoint.steps],
        }
        for checkpoint in behavior.checkpoints
    ]


def _phases(run: Run) -> list[dict[str, object]]:
    """List the phases of the timed launch, each with its share of the time."""
    phases = time_profile(run.timing) if run.timing else []
    total = sum(seconds for _, seconds in phases)
    return [
        {"name": name, "share": seconds / total, "duration": duration(seconds)} for name, seconds in phases
    ]


def _settings(run: Run, behavior: Behavior) -> list[tuple[str, str]]:
    """List the settings as (dotted key, text), without paths and ports, which describe a machine."""
    public = publishable_settings(settings.of_run(run, behavior))
    return [
        (public_text(key), _setting_text(value)) for key, value in public.items() if not key.endswith("_port")
    ]


def _if_missing(own: dict[str, str]) -> dict[str, str]:
    """Ask `settings.comparable` what it takes these settings to be in a run that names none but its seed."""
    seed = "env_settings.seed"
    _, implied = settings.comparable([own, {seed: 0}])
    return {key: "off" if v is None else settings.spell(v) for key, v in implied.items() if key != seed}


def _setting_text(value: object) -> str:
    """Format a setting's value, redacting it unless it is a number."""
    return settings.spell(value) if isinstance(value, int | float) else public_text(settings.spell(value))


def _compared_settings(behavior: Behavior) -> bytes:
    """Encode the settings to compare with the top runs'. Numbers stay numbers, so that 1 equals 1.0."""
    compared = {
        public_text(key): value if isinstance(value, int | float) else _setting_text(value)
        for key, value in training_settings(behavior.settings).items()
    }
    return msgspec.json.encode(compared)


class LeaguePages:
    """The pages of the players on a board that is ranked by `matches`, as `scripts/types.js` has them."""

    def __init__(self, board: Board, matches: Matches, rules: Rules) -> None:
        self._board = board
        self._records = history.records(matches)
        self._recent = history.recent_games(matches)
        self._history = history.rating_history(matches, rules.start, rules.k)
        self._escaped = {name: plain(name) for name in matches.players}

    def has(self, name: str) -> bool:
        """Tell whether a player of this name has played."""
        return name in self._records

    def player(self, name: str) -> dict[str, object]:
        """Build the `Player` of one who has played."""
        records = self._records[name]
        return {
            "opponents": {
                "name": [self._escaped[record.opponent] for record in records],
                "wins": [record.wins for record in records],
                "draws": [record.draws for record in records],
                "losses": [record.losses for record in records],
            },
            "recent": [
                game._asdict() | {"opponent": self._escaped[game.opponent]} for game in self._recent[name]
            ],
            "ratings": [value and round(value, 2) for value in self._history.ratings[name]],
        }

    def summary(self) -> dict[str, object]:
        """Build the `League`, with a head-to-head table of the top players in the first group."""
        rows = self._board.rows[:HEAD_TO_HEAD_PLAYERS]
        names = [row.name for row in rows if row.group == rows[0].group]
        meetings = []
        for name in names:
            met = {each.opponent: (each.wins, each.draws, each.losses) for each in self._records[name]}
            meetings.append([met.get(other) for other in names])
        return {"played": self._history.played, "meetings": meetings}
