"""Watching: the first full view and memory beside TensorBoard's server, latency, idle cost, and a refresh."""

import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks import SMALL
from hubruns.live.events import EventLog, lines
from hubruns.live.follower import Follower
from tests.live.trainer import Trainer
from tests.logs import REWARD

# The windows of a run of 10M steps at the usual `summary_freq` of 20,000.
WINDOWS = 20 if SMALL else 500


def results(folder: Path, runs: int, windows: int, running: int) -> list[Trainer]:
    """Write runs that learn, of which the first `running` go on. Their process is this one."""
    trainers = []
    for seed in range(runs):
        trainer = Trainer(folder / f"seed-{seed}", max_steps=10**9, window=20_000, seed=seed, full=True)
        trainer.launch(os.getpid(), time.time() - windows).train(windows, seconds=1)
        if seed >= running:
            trainer.exit()
        trainers.append(trainer)
    return trainers


@contextmanager
def started(*arguments: object):
    """Run a Python module, and end it and its children afterwards."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-m", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment)
    try:
        yield process
    finally:
        for each in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def usage(process: psutil.Process) -> tuple[float, float]:
    """Give the megabytes and the CPU seconds of a process and its children."""
    family = [process, *process.children(recursive=True)]
    return sum(each.memory_info().rss for each in family) / 1e6, sum(
        sum(each.cpu_times()[:2]) for each in family
    )


def tensorboard(folder: Path, runs: int, last_step: int, *options: str) -> tuple[float, float, float]:
    """Time its server until it has given the whole reward and entropy curves of every run, which our table shows."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    waiting, start = (
        [(f"seed-{seed}/Toy", tag) for seed in range(runs) for tag in (REWARD, "Policy/Entropy")],
        time.perf_counter(),
    )
    with started(
        "tensorboard.main", "--logdir", folder, "--host", "127.0.0.1", "--port", port, *options
    ) as server:
        while waiting and server.poll() is None:
            query = urllib.parse.urlencode({"run": waiting[-1][0], "tag": waiting[-1][1]})
            with suppress(OSError, IndexError):
                if (
                    json.load(opener.open(f"http://127.0.0.1:{port}/data/plugin/scalars/scalars?{query}"))[
                        -1
                    ][1]
                    == last_step
                ):
                    waiting.pop()
                    continue
            time.sleep(0.05)
        return time.perf_counter() - start, *usage(server)


def first_view(folder: Path, runs: int, last_step: int) -> tuple[float, float, float]:
    """Time `hubruns watch` until it has printed a line for every run."""
    start, waiting = time.perf_counter(), runs
    with started("hubruns", "watch", folder) as watch:
        while waiting:
            waiting -= f"step {last_step:,} ".encode() in next(watch.stdout)
        return time.perf_counter() - start, *usage(watch)


def latency_and_idle(folder: Path, trainer: Trainer, samples: int, idle: float) -> tuple[float, float]:
    """Give the longest wait for a new window's event, and the share of a core used while nothing changes."""
    with started("hubruns", "watch", folder, "--format", "json") as watch:
        waits = []
        for _ in range(samples + 1):
            time.sleep(random.random())
            trainer.train(1)
            start = time.perf_counter()
            next(line for line in watch.stdout if json.loads(line)["steps"] == trainer.steps)
            waits.append(time.perf_counter() - start)
        before = usage(watch)[1]
        time.sleep(idle)
        return max(waits[1:]), (usage(watch)[1] - before) / idle


def refresh(folder: Path, windows: int, count: int) -> float:
    """Give the mean CPU milliseconds from a new window to its line."""
    (trainer,), follower, log, costs = results(folder, 1, windows, 1), Follower([folder]), EventLog(), []
    log.add(follower.poll())
    for _ in range(count):
        trainer.train(1)
        start = time.process_time()
        told = list(lines(log.add(follower.poll())))
        costs.append(time.process_time() - start)
        assert f"step {trainer.steps:,} " in told[0]
    return 1000 * statistics.fmean(costs)


def main() -> None:
    runs, repeats = (5, 1) if SMALL else (50, 3)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "results")
        trainers = results(folder, runs, WINDOWS, running=runs // 5)
        megabytes = sum(file.stat().st_size for file in folder.rglob("*tfevents*")) / 1e6
        print(f"{runs} runs of {WINDOWS} windows, {runs // 5} of them running, {megabytes:.0f} MB of events")
        view = folder, runs, trainers[0].steps
        ours = min(first_view(*view) for _ in range(repeats))
        print("hubruns watch: first full view after {:.2f} s, {:.0f} MB, {:.2f} s of CPU".format(*ours))
        # Its fast loader is a program of its own, which is built only for some platforms.
        for name, options in (
            ("TensorBoard", ()),
            ("TensorBoard without its fast loader", ("--load_fast=false",)),
        ):
            theirs = min(tensorboard(*view, *options) for _ in range(1 if options else repeats))
            print("{}: {:.2f} s, {:.0f} MB, {:.2f} s of CPU.".format(name, *theirs), end=" ")
            print(
                f"Ours is {theirs[0] / ours[0]:.1f} times sooner, in {ours[1] / theirs[1]:.1%} of the memory"
            )
        wait, idle = latency_and_idle(folder, trainers[0], *((1, 2) if SMALL else (10, 30)))
        print(f"A new window shows within {wait:.2f} s. Idle, it uses {idle:.2%} of a core")
        short, long = (
            refresh(Path(temporary, str(n)), n, 10 if SMALL else 100) for n in (WINDOWS, 10 * WINDOWS)
        )
        print(
            f"A refresh: {short:.1f} ms at {WINDOWS} windows, {long:.1f} ms at ten times as many ({long / short:.2f} times)"
        )


if __name__ == "__main__":
    main()
