"""Scoring policies: playing the episodes that are missing, and choosing each run's best checkpoint."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from hubruns.core.board import Unranked
from hubruns.core.errors import HubrunsError, UsageError
from hubruns.core.evaluation import AgentReturn, Batch, CheckpointChoice, Evaluation, Purpose
from hubruns.core.options import Progress
from hubruns.core.play import PolicyFile
from hubruns.core.wording import counted
from hubruns.parse.onnx_external import PolicyBytes
from hubruns.play.messages import (
    BuildFailure,
    ContinueEpisodes,
    EpisodesReport,
    PolicyFault,
    Reply,
    StartEpisodes,
    Worker,
)
from hubruns.play.pool import BUILD_TRIES, RELAUNCHING, WorkerPool, read_for_worker
from hubruns.play.run_policies import RunPolicy
from hubruns.play.settings import derived_seed, fresh_seeds
from hubruns.results.episode_file import EpisodeFile
from hubruns.results.episode_scores import EpisodeIndex, Estimate, EvalConfig, estimate, evaluation_of
from hubruns.results.refusals import conditions_of
from hubruns.sources.workspace import Workspace

# The episodes of one launch. It does not depend on the number of builds, and so neither do the results.
EPISODES_PER_LAUNCH = 100


@dataclass(frozen=True, eq=False)
class _Trial:
    """One policy file of a run, which must play the full number of episodes for one purpose."""

    run: RunPolicy
    policy: PolicyFile
    purpose: Purpose
    config: EvalConfig

    @property
    def key(self) -> tuple[str, EvalConfig, bool]:
        """What determines its episodes. Copies of one file have the same key, and share them."""
        return self.policy.sha256, self.config, self.purpose == "selection"


@dataclass(frozen=True, eq=False)
class _Task:
    """One launch, which plays `count` of a trial's episodes. Its `seed` determines them."""

    trial: _Trial
    seed: int
    count: int


# The returns, or the fault of one of the task's policies, or how the build failed on every try.
_Outcome = tuple[AgentReturn, ...] | PolicyFault | BuildFailure


class _TaskScheduler:
    """Assigns tasks to workers. Each task is waiting, running on one worker, or among the outcomes."""

    def __init__(self, pool: WorkerPool, tasks: Sequence[_Task]) -> None:
        self._outcomes: dict[_Task, _Outcome] = {}
        # The most episodes that each task has ended, so that progress does not fall when one restarts.
        self._ended: Counter[_Task] = Counter()
        self._pool = pool
        self._waiting = deque(tasks)
        self._running: dict[Worker, _Task] = {}
        self._failures: Counter[_Task] = Counter()
        # A policy that fails as one behavior may still suit another.
        self._faults: dict[tuple[str, str], PolicyFault] = {}

    def run(self, progress: Callable[[Progress], None]) -> Iterator[tuple[_Task, _Outcome]]:
        """Play the tasks in parallel, and yield each with its outcome, in their order.

        A task whose worker is lost is played again. One whose build fails is tried `BUILD_TRIES` times.
        """
        total = sum(task.count for task in self._waiting)
        for task in list(self._waiting):
            while task not in self._outcomes:
                for worker in self._pool.idle_workers():
                    while self._waiting and worker not in self._running:
                        self._start(worker, self._waiting.popleft())
                if self._running:
                    self._handle_reply(*self._pool.receive())
                progress(Progress("episodes", self._ended.total(), total))
            yield task, self._outcomes.pop(task)

    def _start(self, worker: Worker, task: _Task) -> None:
        """Send a task to a worker, or finish it at once if one of its policies is known to be faulty."""
        contents: dict[str, PolicyBytes] = {}
        run = task.trial.run
        for behavior, policy in {run.behavior: task.trial.policy, **run.companions}.items():
            content = self._faults.get((behavior, policy.sha256)) or read_for_worker(policy)
            if isinstance(content, PolicyFault):
                self._finish(task, content)
                return
            (contents[behavior],) = content
        self._running[worker] = task
        played, settings = self._pool.behavior(run.behavior), self._pool.settings
        self._pool.send(worker, StartEpisodes(task.seed, played, task.count, contents, settings))

    def _handle_reply(self, worker: Worker, reply: Reply) -> None:
        """Continue, finish or requeue the worker's task, according to the reply."""
        task = self._running.pop(worker)
        if isinstance(reply, EpisodesReport):
            if reply.returns is None:
                self._ended[task] = max(reply.ended, self._ended[task])
                self._running[worker] = task
                self._pool.send(worker, ContinueEpisodes())
            else:
                self._finish(task, reply.returns)
        elif isinstance(reply, PolicyFault):
            if task.trial.policy.sha256 == reply.sha256:
                self._faults[task.trial.run.behavior, reply.sha256] = reply
            self._finish(task, reply)
        elif isinstance(reply, BuildFailure):
            self._failures[task] += 1
            if self._failures[task] == BUILD_TRIES:
                self._finish(task, reply)
            else:
                self._pool.notice(f"{reply.cause} {RELAUNCHING}")
                self._waiting.appendleft(task)
        else:
            self._waiting.appendleft(task)

    def _finish(self, task: _Task, outcome: _Outcome) -> None:
        self._ended[task] = task.count
        self._outcomes[task] = outcome


class Evaluator:
    """Plays policies until each has `episodes`, counting those that the episode file `out` has already.

    New episodes are appended to `out`. What cannot be played is recorded in the workspace's problems, and as
    a refusal beside `out`, so that it is not tried again.
    """

    def __init__(
        self, workspace: Workspace, pool: WorkerPool, episodes: int, seed: int, out: EpisodeFile | None
    ) -> None:
        self._workspace = workspace
        self._pool = pool
        self._episodes = episodes
        self._seed = seed
        self._out = out
        self._index = out.index if out else EpisodeIndex(workspace.selection.notice)

    def score(self, runs: Sequence[RunPolicy]) -> list[Evaluation]:
        """Play and score each run's final policy, leaving out those that fail."""
        self._report_other_setups()
        trials = self._play([self._trial(run, run.policy, "policy") for run in runs])
        return [self._evaluation(trial) for trial in trials]

    def choose_checkpoints(
        self, runs: Sequence[RunPolicy]
    ) -> tuple[list[Evaluation], list[CheckpointChoice]]:
        """Score every kept file of each run, and choose the file that the run should use.

        The best of many noisy scores is likely to have been lucky. So all files play selection episodes to
        find the leader, and then the leader and the final file play fresh episodes, which alone decide.
        """
        self._report_other_setups()
        for run in runs:
            self._check_has_one_team(run)
        selection_trials = self._play(
            [
                self._trial(run, policy, "selection")
                for run in runs
                if run.checkpoints
                for policy in (*run.checkpoints, run.policy)
            ]
        )
        fresh_trials = self._play(
            [trial for run in runs for trial in self._fresh_trials(run, selection_trials)]
        )
        evaluations: list[Evaluation] = []
        choices = []
        for run in runs:
            # A file's fresh trial replaces its selection trial.
            by_file = {trial.policy: trial for trial in selection_trials + fresh_trials if trial.run is run}
            evaluations += map(self._evaluation, by_file.values())
            if choice := self._choice(run, list(by_file.values())):
                choices.append(choice)
        return evaluations, choices

    def _check_has_one_team(self, run: RunPolicy) -> None:
        if len(self._pool.behavior(run.behavior).teams) > 1:
            raise UsageError(
                f"A checkpoint's reward against itself does not tell how well it plays {run.behavior}.",
                "Have the checkpoints play each other: `hubruns match RUN --checkpoints`.",
            )

    def _fresh_trials(self, run: RunPolicy, selection_trials: list[_Trial]) -> Iterator[_Trial]:
        """Yield the trials that follow selection: the leader's, and the final file's unless it has failed."""
        own = [trial for trial in selection_trials if trial.run is run]
        # Of files with equal scores, the latest leads.
        leader = max(reversed(own), key=lambda trial: self._estimate(trial).mean, default=None)
        if leader and leader.policy != run.policy:
            yield replace(leader, purpose="checkpoint")
        if not run.checkpoints or any(trial.policy == run.policy for trial in own):
            yield self._trial(run, run.policy, "policy")

    def _choice(self, run: RunPolicy, trials: list[_Trial]) -> CheckpointChoice | None:
        """Choose the leading checkpoint if its gain's 95% interval lies above 0, and else the final file.

        If only one of the two could be played, choose that one. If neither could, return None.
        """
        fresh = {trial.purpose: trial for trial in trials}
        challenger, final = fresh.get("checkpoint"), fresh.get("policy")
        if not challenger and not final:
            return None
        file = run.policy.file
        choice = CheckpointChoice(run.policy.name, run.behavior, file, file, len(trials))
        if not challenger:
            return choice
        choice = replace(choice, challenger=challenger.policy.file)
        if not final:
            return replace(choice, file=challenger.policy.file)
        gain = self._estimate(challenger).minus(self._estimate(final))
        low, high = gain.interval()
        best = challenger.policy.file if low is not None and low > 0 else file
        return replace(choice, file=best, gain=gain.mean, low=low, high=high)

    def _trial(self, run: RunPolicy, policy: PolicyFile, purpose: Purpose) -> _Trial:
        """Make a trial, whose setup names the build's behaviors for which the run has no policy."""
        idle = self._pool.behaviors().keys() - {run.behavior, *run.companions}
        setup = replace(self._pool.setup, idle_behaviors=tuple(sorted(idle)))
        return _Trial(run, policy, purpose, EvalConfig(run.behavior, setup))

    def _play(self, trials: Sequence[_Trial]) -> list[_Trial]:
        """Play and record the episodes that these trials still need. Return those that did not fail."""
        trials = [trial for trial in trials if not self._was_refused(trial)]
        distinct: dict[object, _Trial] = {}
        for trial in trials:
            distinct.setdefault(trial.key, trial)
        self._report_earlier_episodes(list(distinct.values()))
        tasks = [task for trial in distinct.values() for task in self._tasks(trial)]
        failures: dict[object, PolicyFault | BuildFailure] = {}
        for task, outcome in _TaskScheduler(self._pool, tasks).run(self._workspace.selection.progress):
            trial = task.trial
            if isinstance(outcome, PolicyFault | BuildFailure):
                failures.setdefault(trial.key, outcome)
            elif trial.key not in failures:
                self._add(trial, task.seed, outcome)
        for trial in trials:
            if failed := failures.get(trial.key):
                self._record_failure(trial, failed)
        return [trial for trial in trials if trial.key not in failures]

    def _tasks(self, trial: _Trial) -> Iterator[_Task]:
        """Yield the launches that a trial still needs. Every policy gets the same seeds in the same order."""
        batches = self._batches(trial)
        seed = derived_seed(self._seed, "selection") if trial.purpose == "selection" else self._seed
        seeds = fresh_seeds(seed, used={batch.seed for batch in batches})
        for missing in range(self._episodes - sum(b.episodes for b in batches), 0, -EPISODES_PER_LAUNCH):
            yield _Task(trial, next(seeds), min(missing, EPISODES_PER_LAUNCH))

    def _was_refused(self, trial: _Trial) -> bool:
        """Check whether an earlier command refused a trial's policy, and if so list its run as unranked."""
        behavior = trial.config.behavior
        if refusal := self._index.refusal(trial.policy.sha256, behavior, trial.config.setup):
            left_out = Unranked(trial.policy.name, behavior, refusal.code, refusal.reason, refusal.fix)
            self._workspace.problems.unranked.append(left_out)
        return refusal is not None

    def _add(self, trial: _Trial, seed: int, returns: tuple[AgentReturn, ...]) -> None:
        """Add the episodes of one launch to the index, and to the episode file if there is one."""
        batch = Batch(
            name=trial.policy.name,
            behavior=trial.config.behavior,
            file=trial.policy.file,
            sha256=trial.policy.sha256,
            steps=trial.run.steps_of(trial.policy),
            purpose=trial.purpose,
            setup=trial.config.setup,
            seed=seed,
            returns=returns,
        )
        if self._out:
            self._out.add(batch)
        self._index.add([batch])

    def _record_failure(self, trial: _Trial, failed: PolicyFault | BuildFailure) -> None:
        """List a trial's run as unranked. A failed build is also an error of the command."""
        problems, policy, behavior = self._workspace.problems, trial.policy, trial.config.behavior
        if isinstance(failed, BuildFailure):
            reason = f"The build failed {BUILD_TRIES} times while it played {policy.file}."
            fix = "Check that mlagents-learn can run the build here."
            problems.add_error(HubrunsError(f"{policy.name}: {failed.cause}", failed.fix))
            problems.unranked.append(Unranked(policy.name, behavior, "build-failed", reason, fix))
            return
        faulty = next((p for p in trial.run.companions.values() if p.sha256 == failed.sha256), policy)
        problems.unranked.append(left_out := failed.about(faulty, behavior))
        # With a sound file for the other behavior, the same policy may yet play.
        if self._out and failed.sha256 == policy.sha256:
            self._out.refuse(left_out, policy.sha256, conditions_of(behavior, trial.config.setup))

    def _batches(self, trial: _Trial) -> list[Batch]:
        return self._index.batches(*trial.key)

    def _estimate(self, trial: _Trial) -> Estimate:
        return estimate(self._batches(trial), self._evaluation(trial).signal)

    def _evaluation(self, trial: _Trial) -> Evaluation:
        """Score a trial's episodes, under its own run's name even if a copy of its file played them."""
        found = evaluation_of(self._batches(trial), self._index.signal(trial.config))
        training = trial.run.training.score if trial.policy == trial.run.policy else None
        return replace(
            found,
            name=trial.policy.name,
            file=trial.policy.file,
            steps=trial.run.steps_of(trial.policy),
            training=training,
        )

    def _report_other_setups(self) -> None:
        """Tell the user if `out` has episodes of another build or other settings."""
        setup = self._pool.setup
        others = {str(each) for each in self._index.played_setups() if each.shared != setup}
        if others and self._out:
            self._workspace.selection.notice(
                f"{self._out.path.name} also has episodes of {'; '.join(sorted(others)[:5])}. They are kept, "
                f"but not mixed with those of {setup}."
            )

    def _report_earlier_episodes(self, trials: Sequence[_Trial]) -> None:
        """Tell the user how many episodes of these trials need not be played again."""
        episodes = sum(batch.episodes for trial in trials for batch in self._batches(trial))
        if episodes and self._out:
            noun = "selection episode" if trials[0].purpose == "selection" else "episode"
            self._workspace.selection.notice(
                f"{self._out.path.name} has {counted(episodes, noun)} of these policies already. "
                "They count, and only what is missing is played."
            )
