"""What a site shows on one run's page, small enough to keep for thousands of runs."""

from collections.abc import Iterator

import msgspec

from hubruns.analyze import environments, settings
from hubruns.analyze.leaders import training_settings
from hubruns.analyze.metric import BUILT_IN
from hubruns.analyze.score import initial_elo, reward_tag
from hubruns.analyze.timeline import resume_steps, time_profile
from hubruns.analyze.trend import better_checkpoint
from hubruns.boards.run_text import behavior_rows, run_rows
from hubruns.core.redaction import publishable_settings
from hubruns.core.run import DEFAULT_ELO, ELO, ENTROPY, Behavior, Run
from hubruns.core.wording import counted, duration
from hubruns.report import phrases
from hubruns.report.escape import public_text
from hubruns.website.downsampling import CurvePacker, sample, sketch
from hubruns.website.page_format import (
    Outline,
    Page,
    PageBenchmark,
    PageCheckpoint,
    PageCurve,
    PageFinding,
    PageMark,
    PagePhase,
    PageScore,
    StoredPage,
)

MAX_CURVES = 60
MAX_SETTINGS = 500
_MAX_MARKS = 100
# These curves follow the metrics' own, and get the community's band as those do.
_COMMON_TAGS = ("Environment/Episode Length", ENTROPY, "Losses/Policy Loss", "Losses/Value Loss")


def run_page(run: Run, behavior: Behavior | None) -> bytes:
    """Encode the `StoredPage` of one behavior of a run, or of a run that has none.

    It depends on the logs alone, so it can be cached for as long as they are the same.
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
    page = Page(
        behavior=public_text(behavior.name) if behavior else None,
        other_behaviors=[public_text(other.name) for other in run.behaviors if other.name != own.name],
        facts=[(public_text(label), public_text(text)) for label, text in facts],
        findings=[
            PageFinding(
                finding.code, finding.severity, public_text(finding.message), public_text(finding.advice)
            )
            for finding in run.findings
            if finding.behavior in (None, own.name)
        ],
        notes=list(_notes(own, len(public))),
        score=_score(own),
        benchmark=PageBenchmark(benchmark.reward, benchmark.label) if benchmark else None,
        metric_tags=metric_tags,
        axes=packer.drawn.axes,
        curves=packer.drawn.curves,
        marks=sorted(_marks(run, own), key=lambda mark: mark.x)[:_MAX_MARKS],
        checkpoints=_checkpoints(own),
        phases=_phases(run),
        settings=shown,
        if_missing=_if_missing(shown),
        behavior_keys=len(shown.keys() - run.settings.keys()),
    )
    outline = Outline(
        sketches={name: sketch(drawn[tag]) for name, tag in metric_tags.items()},
        samples={tag: each for tag in banded if (each := sample(drawn[tag], page.axes))},
        settings=_compared_settings(own),
    )
    parts = (page, packer.logged) if packer.logged.curves else (page,)
    return msgspec.msgpack.encode(StoredPage(outline, *map(msgspec.json.encode, parts)))


def _add_curve(packer: CurvePacker, behavior: Behavior, tag: str) -> PageCurve:
    """Pack one curve. ELO is shifted to start at the trainer's default, as boards rank it."""
    shift = DEFAULT_ELO - initial_elo(behavior) if tag == ELO else 0.0
    return packer.add(public_text(tag), behavior.curves[tag], shift)


def _notes(behavior: Behavior, setting_count: int) -> Iterator[str]:
    """Yield the caveat on self-play, and notes on the curves and settings that do not fit."""
    if behavior.elo is not None:
        yield phrases.ELO_CAVEAT
    if (more := len(behavior.curves) - MAX_CURVES) > 0:
        yield f"This page has no room for {counted(more, 'more curve')}. `hubruns export` gives them all."
    if (more := setting_count - MAX_SETTINGS) > 0:
        yield f"This page has no room for {counted(more, 'more setting')}. `hubruns export` gives them all."


def _score(behavior: Behavior) -> PageScore | None:
    """Return the training score with its curve and steps, or None if there is none."""
    if (score := behavior.score) is None:
        return None
    label = f"Mean training {phrases.reward_name(score)}"
    return PageScore(label, score.mean, reward_tag(behavior), score.from_step, score.to_step)


def _marks(run: Run, behavior: Behavior) -> Iterator[PageMark]:
    """Yield a chart mark for each resume and each change of lesson."""
    for step in resume_steps(behavior):
        yield PageMark(step, "Resumed")
    for step, label in phrases.lesson_changes(run, behavior):
        yield PageMark(step, public_text(label))


def _checkpoints(behavior: Behavior) -> list[PageCheckpoint]:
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
        PageCheckpoint(
            checkpoint.steps,
            checkpoint.reward,
            checkpoint.exists,
            tuple(mark for mark, other in marked.items() if other and other.steps == checkpoint.steps),
        )
        for checkpoint in behavior.checkpoints
    ]


def _phases(run: Run) -> list[PagePhase]:
    """List the phases of the timed launch, each with its share of the time."""
    phases = time_profile(run.timing) if run.timing else []
    total = sum(seconds for _, seconds in phases)
    return [PagePhase(name, seconds / total, duration(seconds)) for name, seconds in phases]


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
