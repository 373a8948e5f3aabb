"""Fetching from the loopback Hub: against snapshot_download, and with a quota and faults."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count

from benchmarks.community import submission
from benchmarks.measure import best_of, hubruns, python
from tests.loopback import Hub

PEER = """
import sys
from concurrent.futures import ThreadPoolExecutor
from huggingface_hub import list_models, snapshot_download
patterns = ["run_logs/*.json", "configuration.yaml", "*tfevents*"]
with ThreadPoolExecutor(int(sys.argv[1])) as pool:
    list(pool.map(lambda m: snapshot_download(m.id, allow_patterns=patterns), list_models(filter="ML-Agents-Toy")))
"""
BOARD = ("leaderboard", "--env", "Toy", "--format", "json")


def populate(hub, size):
    for repo, files in map(submission, range(size)):
        hub.add(repo, {**files, "Toy.onnx": b"weights", "README.md": b"card"})


def counts(hub):
    said = f"{len(hub.requests('api'))} API calls, {len(hub.requests('resolvers'))} /resolve/ requests"
    hub.log.clear()
    return said


def foreground():
    """As a terminal starts a command: in a process group of its own, and open to Ctrl-C."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)


def main():
    with Hub() as hub, tempfile.TemporaryDirectory() as scratch:

        def env(name):
            return {
                "HF_ENDPOINT": hub.url,
                "HF_HOME": f"{scratch}/{name}",
                "HF_HUB_DISABLE_XET": 1,
                "HF_HUB_DISABLE_TELEMETRY": 1,
                "HF_TOKEN": "",
            }

        populate(hub, 200)
        hub.latency = 0.05

        def cold(run, *arguments):
            hub.log.clear()
            return run(*arguments, **env(next(homes)))

        homes = count()
        ours = best_of(3, lambda: cold(hubruns, *BOARD))
        print(f"cold, 200 repos of 4 logs: {ours}; {counts(hub)}")
        print(f"rerun: {hubruns(*BOARD, **env(0))}; {counts(hub)}")
        for threads in (1, 16):
            peer = best_of(3, partial(cold, python, "-c", PEER, threads))
            print(
                f"snapshot_download, {threads} threads: {peer}; {counts(hub)}; {peer.seconds / ours.seconds:.1f}x ours"
            )

        populate(hub, 2000)
        for delay in (2, 6):
            command = [sys.executable, "-m", "hubruns", *BOARD]
            environment = {**os.environ, **{name: str(value) for name, value in env(next(homes)).items()}}
            process = subprocess.Popen(
                command, env=environment, stderr=subprocess.DEVNULL, preexec_fn=foreground
            )
            time.sleep(delay)
            os.killpg(process.pid, signal.SIGINT)
            start, code = time.perf_counter(), process.wait()
            print(f"Ctrl-C after {delay} s: exit {code} within {time.perf_counter() - start:.2f} s")
        hub.log.clear()
        hub.latency = 0
        hub.quotas = {"api": (100, 10), "resolvers": (1500, 10)}
        clean = hubruns(*BOARD, **env("clean"))
        print(f"2,000 repos, 1,500 file requests per 10 s: {clean}; {counts(hub)}")
        hub.fault_rate = 0.05
        faulty = hubruns(*BOARD, **env("faulty"))
        faults, throttled = sum(bool(r.fault) for r in hub.log), sum(r.status == 429 for r in hub.log)
        twice = len(hub.downloads()) - len(set(hub.downloads()))
        print(f"with {faults} faults: {faulty}; same board: {faulty.stdout == clean.stdout}")
        print(f"finished files fetched twice: {twice}; 429 replies: {throttled}")


if __name__ == "__main__":
    main()
