"""The Markdown of our section in a model card: scores, findings, checkpoints, settings and how to resume."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from hubruns.analyze import environments
from hubruns.analyze.checkpoints import at_policy
from hubruns.analyze.metric import MIN_EPISODES
from hubruns.analyze.score import misses_group_reward
from hubruns.core.codes import look_up
from hubruns.core.evaluation import Evaluation
from hubruns.core.files import policy_name
from hubruns.core.redaction import publishable
from hubruns.core.run import Behavior, Run, Score
from hubruns.core.wording import counted, listed, number
from hubruns.report import phrases
from hubruns.report.blocks import Heading, Table, as_markdown
from hubruns.report.card.readme import END, START
from hubruns.report.card.results import BehaviorKey, Subject, folder_in_repo, played_score
from hubruns.report.escape import markdown, plain
from hubruns.report.trainer_configuration import ChangedSetting, trainer_configuration

PICTURE = re.compile(r"hubruns-[\w-]+\.svg")
_CHECKPOINTS = 12


# The Spaces that the Deep RL course links to. Each plays a public repo's policy for one environment.
_VIEWERS = {
    "Huggy": "ThomasSimonini/Huggy",
    "SnowballTarget": "ThomasSimonini/ML-Agents-SnowballTarget",
    "Pyramids": "unity/ML-Agents-Pyramids",
    "SoccerTwos": "unity/ML-Agents-SoccerTwos",
    "Walker": "unity/ML-Agents-Walker",
    "Worm": "unity/ML-Agents-Worm",
}
_CONFIGURATION = "resume.yaml"
# The longest real configuration has 15,000 characters.
_LONGEST_CONFIGURATION = 100_000


def picture_names(runs: Sequence[Run]) -> dict[BehaviorKey, str]:
    """Choose a distinct file name for the learning curve of each behavior of these runs."""
    names: dict[BehaviorKey, str] = {}
    for run in runs:
        for behavior in run.behaviors:
            stem = "hubruns-" + (re.sub(r"[^a-z0-9]+", "-", behavior.name.lower()).strip("-")[:40] or "curve")
            repeat = f"-{len(names) + 1}" if f"{stem}.svg" in names.values() else ""
            names[BehaviorKey(run.name, behavior.name)] = f"{stem}{repeat}.svg"
    return names


def section(subject: Subject, links: Mapping[BehaviorKey, str]) -> str:
    """Write the section, with its start and end markers. `links` has the address of each curve's picture."""
    parts = [START, "## Results" if subject.played else "## Training results"]
    for run in subject.runs:
        for behavior in run.behaviors:
            title = [publishable(run.name)] if len(subject.runs) > 1 else []
            if len(run.behaviors) > 1:
                title.append(behavior.name)
            if title:
                parts.append(as_markdown([Heading(": ".join(title), 3)]))
            parts += _behavior(subject, run, behavior, links.get(BehaviorKey(run.name, behavior.name)))
        parts += _notes(run, None)
        parts += _settings_and_resume(subject, run)
        if run.versions:
            parts.append(f"Trained with {markdown(publishable(phrases.versions(run)))}.")
    sources = "evaluation and training logs" if subject.played else "training logs"
    parts += [f"<sub>Written by hubruns from this model's {sources}.</sub>", END]
    return "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"


def _behavior(subject: Subject, run: Run, whole: Behavior, link: str | None) -> Iterator[str]:
    """Yield one behavior's paragraphs: its scores, its picture at `link`, facts, notes and checkpoints."""
    behavior, earlier = at_policy(whole), whole.earlier_policy
    evaluation = subject.played.get(BehaviorKey(run.name, behavior.name))
    doubt = phrases.score_doubt(run, behavior)
    # What a team's checkpoints record is not its reward, so that score is not given at all.
    score = None if misses_group_reward(behavior) else behavior.score
    self_play = whole.elo is not None
    rows = []
    if evaluation:
        yield _played(run, evaluation)
        if not evaluation.self_play:
            yield _target(behavior, played_score(evaluation))
    if behavior.elo is not None:
        yield f"**Training ELO {behavior.elo:.0f}** ({phrases.elo_gain(behavior)}). {phrases.ELO_CAVEAT}"
    if score and doubt:
        yield markdown(
            f"The logs give a mean {phrases.reward_name(score)} of {phrases.score_text(score)} over "
            f"{phrases.score_basis(score)}. {publishable(doubt)}"
        )
    elif score and evaluation:
        label, value = phrases.score_row(score)
        rows.append((f"{label} in training", value))
    elif score and self_play:
        rows.append(phrases.score_row(score))
    elif score:
        yield (
            f"**Mean {phrases.reward_name(score)} {phrases.score_text(score)}** over "
            f"{phrases.score_basis(score)}. This is not a separate evaluation."
        )
        yield _target(behavior, score)
    if earlier:
        known = evaluation or score or behavior.elo is not None
        whose = "The scores here are that checkpoint's." if known else "The logs hold no score of it."
        notes = " The notes below are about the whole run." if any(_notes(run, whole.name)) else ""
        yield markdown(publishable(f"{phrases.policy_origin(earlier)} {whose}{notes}"))
    if whole.has_unknown_policy:
        yield phrases.UNKNOWN_POLICY
    if link:
        yield f"![Learning curve of {markdown(behavior.name)}]({link})"
    if score and not doubt and (bounds := phrases.interval(score.low, score.high)):
        rows.append(
            ("95% interval of the training mean" if evaluation else "95% interval of the mean", bounds)
        )
    # Values that derive from the score follow the one that leads the model-index, if any does.
    leading = played_score(evaluation) if evaluation else None if doubt else score
    if earlier:
        rows.append(("Steps of the policy", f"{earlier.checkpoint.steps:,}"))
    score_of, steps_of = " of the evaluation" if evaluation else "", " of the whole run" if earlier else ""
    rows += phrases.facts(run, replace(whole, score=leading), score_of, steps_of)
    if behavior.trainer:
        rows.append(("Trainer", behavior.trainer))
    public_rows = [(publishable(label), publishable(value)) for label, value in rows]
    yield as_markdown([Table(("Environment", behavior.name), public_rows)])
    yield from _notes(run, behavior.name)
    yield from _viewer_link(subject, run, behavior)
    yield from _checkpoints(behavior, rewards=not self_play and not misses_group_reward(whole))


def _played(run: Run, evaluation: Evaluation) -> str:
    """Describe an evaluated score, and how it was measured."""
    score = played_score(evaluation)
    bounds = phrases.interval(score.low, score.high)
    how = f"over {counted(evaluation.episodes, 'evaluation episode')}"
    if bounds:
        how += f" (95% interval of the mean: {bounds})"
    how += (
        f". {evaluation.file} (SHA-256 {evaluation.sha256[:12]}) played them {evaluation.setup.describe()}."
    )
    if unset := sorted(run.environment_parameters - evaluation.setup.parameters):
        how += (
            f" They had the build's default for {listed(unset)}, which training set, so the task may differ."
        )
    if evaluation.episodes < MIN_EPISODES:
        how += f" With fewer than {MIN_EPISODES} episodes, this score is provisional."
    if evaluation.self_play:
        how += " It played both teams, so this does not tell how strong it is."
    return f"**Mean {phrases.reward_name(score)} {phrases.score_text(score)}** {markdown(publishable(how))}"


def _target(behavior: Behavior, score: Score) -> str:
    """Say whether the score meets the environment's published target, or return "" if it has none."""
    scored = replace(behavior, score=score)
    benchmark, met = environments.benchmark(scored), environments.meets_target(scored)
    if benchmark is None or met is None:
        return ""
    target = f"{benchmark.phrase[0].upper()}{benchmark.phrase[1:]} of {benchmark.reward:g}"
    if benchmark.conditional:
        target += ", which holds only for the unchanged environment,"
    if met:
        close = score.low is not None and score.low < benchmark.reward
        return f"{target} is **met**{', though the 95% interval reaches below it' if close else ''}."
    close = score.high is not None and score.high >= benchmark.reward
    # The gap is that of the printed mean, so that a reader's own subtraction agrees with it.
    gap = round(benchmark.reward - float(number(score.mean)), 9)
    return (
        f"{target} is **not met**: the mean is {number(gap)} below it"
        f"{', though the 95% interval reaches it' if close else ''}."
    )


def _notes(run: Run, behavior: str | None) -> Iterator[str]:
    """Yield a quote for each finding that a card shows, of one behavior or, for None, of the run."""
    for finding in run.findings:
        wanted = finding.severity != "note" or look_up(finding.code).on_card
        if wanted and finding.behavior == behavior:
            label = "Note" if finding.severity == "note" else "Warning"
            yield f"> **{label}:** {markdown(publishable(finding.message))}"


def _checkpoints(behavior: Behavior, rewards: bool) -> Iterator[str]:
    """Yield the folded table of the last checkpoints, if there are any, with their rewards if `rewards`."""
    shown = behavior.checkpoints[-_CHECKPOINTS:]
    policy = behavior.earlier_policy and behavior.earlier_policy.checkpoint
    title = "Checkpoints" if shown == behavior.checkpoints else f"Last {len(shown)} checkpoints"
    if policy and policy in behavior.checkpoints[:-_CHECKPOINTS]:
        shown, title = (policy, *shown), f"{title}, and the policy's"
    rewards = rewards and any(checkpoint.reward is not None for checkpoint in shown)
    rows = [
        [
            f"{checkpoint.steps:,}",
            "" if checkpoint.reward is None or not rewards else number(checkpoint.reward),
            {True: checkpoint.file or "", False: "not included", None: ""}[checkpoint.exists]
            + (" (the policy)" if checkpoint == policy else ""),
        ]
        for checkpoint in shown
    ]
    if rows:
        blocks: list[Table | str] = [Table(("Steps", "Reward", "File"), rows).without_empty_columns()]
        if rewards:
            blocks.append("A checkpoint's reward rests on few episodes, so it is no guide to the best one.")
        yield _folded(title, as_markdown(blocks))


def _viewer_link(subject: Subject, run: Run, behavior: Behavior) -> Iterator[str]:
    """Yield a link to the browser viewer, if one can play this environment and can download the policy."""
    policy = policy_name(behavior.name, run.weights) or ""
    reachable = subject.repo and not (subject.private or subject.revision or folder_in_repo(run))
    if reachable and behavior.name in _VIEWERS and policy.endswith(".onnx"):
        yield (
            f"[Watch it play in your browser](https://huggingface.co/spaces/{_VIEWERS[behavior.name]}): "
            f"choose `{subject.repo}` there, and then `{policy}`."
        )


def _settings_and_resume(subject: Subject, run: Run) -> Iterator[str]:
    """Yield the run's publishable settings and, if it can be resumed, the commands that do so."""
    if not any(behavior.settings for behavior in run.behaviors):
        return
    resumable = all(b.settings and f"{b.name}/checkpoint.pt" in run.weights for b in run.behaviors)
    longer = _raised_max_steps(run) if resumable else []
    configuration = trainer_configuration(run, [*_settings_at_policy(run), *longer])
    if len(configuration) > _LONGEST_CONFIGURATION:
        yield "The run's settings are too long for this card."
        return
    yield _folded("Settings", _fenced("yaml", configuration))
    if not resumable:
        return
    run_id, results, download = _download(subject, run)
    raised = " Their `max_steps` is raised, since the run has reached its own." if longer else ""
    place = "" if download else f" Keep the run's folder at {markdown(f'results/{run_id}')}."
    yield (
        f"To continue training from {_resume_point(run)}, save the settings above as `{_CONFIGURATION}`."
        f"{raised}{place} Then run this, with `--env=PATH` at its end if you train with a build:"
    )
    where = f" --results-dir={results}" if download else ""
    learn = f"mlagents-learn {_CONFIGURATION}{where} --run-id={shlex.quote(run_id)} --resume"
    yield _fenced("bash", f"{download}{learn}\n")
    if download:
        yield (
            f"If `{results}` exists, nothing is downloaded, and the training in it goes on. "
            "Rename it to start from this repo again."
        )


def _folded(title: str, content: str) -> str:
    """Wrap Markdown so that it stays hidden until its title is clicked."""
    return f"<details>\n<summary>{title}</summary>\n\n{content}\n</details>"


def _settings_at_policy(run: Run) -> Iterator[ChangedSetting]:
    """Undo what later launches changed after the checkpoint that is the policy, but for `max_steps`."""
    for behavior in run.behaviors:
        if policy := behavior.earlier_policy:
            later = [each for each in behavior.setting_changes if each.step >= policy.checkpoint.steps]
            for key, change in {each.key: each for each in reversed(later)}.items():
                if key != "max_steps" and key in behavior.settings and change.before is not None:
                    comment = "As the policy was trained. A later launch changed it."
                    yield ChangedSetting(behavior.name, key, change.before, comment)


def _resume_point(run: Run) -> str:
    """Say where `--resume` goes on, which depends on checkpoint.pt and not on the policy."""

    def point(behavior: Behavior) -> str:
        if (policy := behavior.earlier_policy) is None:
            return "the last checkpoint"
        which = "the policy's checkpoint" if policy.resumes else "the last checkpoint, not from the policy's"
        return f"{which} (step {policy.checkpoint.steps:,})"

    points = {markdown(publishable(behavior.name)): point(behavior) for behavior in run.behaviors}
    if len(set(points.values())) == 1:
        return point(run.behaviors[0])
    return " and from ".join(f"{where} for {name}" for name, where in points.items())


def _raised_max_steps(run: Run) -> list[ChangedSetting]:
    """Raise each `max_steps` if all were reached, since the trainer would otherwise exit on resuming."""
    changes = []
    for behavior in run.behaviors:
        planned, steps = behavior.settings.get("max_steps"), behavior.steps or 0
        if not isinstance(planned, int) or not 0 < planned <= steps:
            return []
        comment = f"The run was trained with {planned}."
        changes.append(
            ChangedSetting(behavior.name, "max_steps", planned + round(steps / planned) * planned, comment)
        )
    return changes


def _download(subject: Subject, run: Run) -> tuple[str, str, str]:
    """Return the run's id, its results folder, and the command that downloads it there, if any.

    A download overwrites without asking, so it goes only into a folder that `mkdir` has just made.
    """
    if subject.repo is None:
        return publishable(plain(run.name.rpartition("/")[2])), "results", ""
    name = subject.repo.partition("/")[2]
    run_id = publishable(plain(f"{name}/{folder_in_repo(run)}".rstrip("/")))
    results = f"results-{subject.repo.replace('/', '--')}"
    if subject.revision:  # mlagents-load-from-hf can only download the main branch.
        results += f"-{subject.revision[:7]}"
        download = f"hf download {subject.repo} --revision={subject.revision} --local-dir={results}/{name}"
    else:
        download = f"mlagents-load-from-hf --repo-id={subject.repo} --local-dir={results}"
    return run_id, results, f"mkdir {results} && {download}\n"


def _fenced(language: str, code: str) -> str:
    """Put code in a Markdown fence that is longer than any row of backticks in it."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}{language}\n{code}{fence}\n"
