"""Finding a run's trainer among this machine's processes.

An event file is called `events.out.tfevents.<time>.<host>.<process id>.<number>`.
"""

import platform
import re
import socket
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

from hubruns.analyze.findings.running import has_exited, run_state
from hubruns.core.run import AnyRun, NewestEvents, Run

_WRITER = re.compile(r"tfevents\.\d+\.([^/]+)\.(\d{1,9})\.\d+$")
_TRAINER = re.compile(r"mlagents(-learn(\.exe)?|\.trainers\.learn)$")
# A process's start is known to about a second, and clocks are adjusted.
_CLOCK_SECONDS = 2
# Linux gives this fixed number to the processes outside any container.
_HOST_PID_NAMESPACE = "pid:[4026531836]"


def with_writers(run: AnyRun, now: float, earlier: Run | None = None) -> AnyRun:
    """Record whether the process that wrote each newest event file is alive, unless it has exited.

    A process that may be hidden from here is dead only if it was found before, as the `earlier` result says,
    or once the logs are silent too.
    """
    if has_exited(run) and run_state(run, now) != "running":
        return run
    before = earlier.newest_events.values() if earlier else ()
    known = {each.file for each in before if each.writer_alive is not None}
    found = {each.file: _find_writer(each) for each in run.newest_events.values()}

    def marked(dead_if_missing: Container[str]) -> AnyRun:
        alive = {file: state == "alive" for file, state in found.items() if state in ("alive", "dead")}
        alive |= {file: False for file in found if found[file] == "missing" and file in dead_if_missing}
        newest = {name: replace(e, writer_alive=alive.get(e.file)) for name, e in run.newest_events.items()}
        return run if newest == run.newest_events else replace(run, newest_events=newest)

    proven = marked(known)
    return marked(found) if "missing" in found.values() and run_state(proven, now) != "running" else proven


def _find_writer(events: NewestEvents) -> Literal["alive", "dead", "missing", "unknown"]:
    """Look for the writer of an event file among the processes, if the file names this machine."""
    named = _WRITER.search(events.file)
    if not named or named[1] != socket.gethostname():
        return "unknown"
    import psutil  # It takes 20 ms to import, and most logs are another machine's.

    pid, latest_start = int(named[2]), events.last_write + _CLOCK_SECONDS
    try:
        with suppress(psutil.NoSuchProcess), (process := psutil.Process(pid)).oneshot():
            # Another program, or one that began after the last write, only happens to have the same id.
            is_python = re.search("python|mlagents|pt_main", process.name(), re.IGNORECASE)
            if is_python and process.create_time() <= latest_start:
                return "dead" if process.status() == psutil.STATUS_ZOMBIE else "alive"
        return "missing" if _may_be_hidden(pid) else "dead"
    except psutil.Error:
        return "unknown"


def _may_be_hidden(pid: int) -> bool:
    """Tell whether a process that has this machine's name could be alive, although its id is not found.

    Windows and WSL share a name but no processes, and so may a container and its host.
    """
    if platform.system() != "Linux":
        return platform.system() == "Windows"
    try:
        if (
            str(Path("/proc/self/ns/pid").readlink()) != _HOST_PID_NAMESPACE
            or "microsoft" in platform.release().lower()
        ):
            return True
    except OSError:
        return True
    # The host lists each container's processes, with the ids that they have inside it.
    inner = re.compile(rb"^NSpid:(\t\d+)+\t%d$" % pid, re.MULTILINE)
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):
            if inner.search(status.read_bytes()):
                return True
    return False


def trainer_arguments(events: NewestEvents) -> list[str]:
    """Return the arguments of the living `mlagents-learn` that writes an event file, or none."""
    import psutil  # As above.

    with suppress(psutil.Error):
        if named := _WRITER.search(events.file):
            return _arguments(psutil.Process(int(named[2])).cmdline()) or []
    return []


def folders_in_training() -> list[tuple[Path, float]]:
    """List the run folder and the start time of each of this machine's `mlagents-learn` processes.

    A trainer's workers are among them, and outlive it if it is killed.
    """
    import psutil  # As above.

    found = []
    for process in psutil.process_iter(["cmdline", "cwd", "create_time"]):
        words, cwd = _arguments(process.info["cmdline"] or []), process.info["cwd"]
        if cwd and words is not None:
            options = dict(pairwise(part for word in words for part in word.split("=", 1)))
            folder = Path(cwd, options.get("--results-dir", "results"), options.get("--run-id", "ppo"))
            found.append((folder.resolve(), process.info["create_time"] or 0.0))
    return found


def _arguments(command: list[str]) -> list[str] | None:
    """Return what follows `mlagents-learn` in a command line, or None if it is another program's."""
    return next((command[at + 1 :] for at, word in enumerate(command[:3]) if _TRAINER.search(word)), None)
