"""A class of 60 on the loopback Hub, built from public runs, with the mark that each row should get.

The marks were written down from the reference scores in the corpus, for a pass mark of 0.9.
"""

import csv
import io
import json
from datetime import datetime, timezone
from functools import cache
from typing import NamedTuple

from tests.logs import SHARED, STATUS, event_file

ENV = "SnowballTarget"
POLICY = f"{ENV}.onnx"
OPTIONS = ("--env", ENV, "--pass", "0.9", "--due", "2026-01-15", "--due-column", "Extension")
DAY = 86_400
LAST_SECOND = datetime(2026, 1, 15, 23, 59, 59, tzinfo=timezone.utc).timestamp()


class Expected(NamedTuple):
    """`run` is the corpus run whose reference score the row should have, by the end of its name."""

    passed: str
    run: str | None = None
    flags: tuple[str, ...] = ()
    late: bool = False


@cache
def reference_scores():
    """The corpus's own table of scores: for each run with one behavior, its name and mean reward."""
    with (SHARED / "corpus/expected.tsv").open(encoding="utf-8") as file:
        return {row["run"]: row for row in csv.DictReader(file, delimiter="\t")}


def reference(run):
    (row,) = (row for name, row in reference_scores().items() if name.endswith(run))
    return row


def upload(run, status=False):
    """A corpus run's event files under the class's behavior, with a policy that is its own."""
    row = reference(run)
    folder = SHARED / "corpus/runs" / row["run"]
    logs = sorted(path for path in (folder / row["behavior"]).glob("*tfevents*") if path.suffix != ".meta")
    files = {f"{ENV}/{path.name}": path.read_bytes() for path in logs}
    if status:
        files[STATUS] = json.dumps(
            {ENV: json.loads((folder / STATUS).read_bytes())[row["behavior"]]}
        ).encode()
    return {**files, POLICY: f"the policy of {run}".encode()}


def with_checkpoints(files, change):
    status = json.loads(files[STATUS])
    change(status[ENV]["checkpoints"])
    status[ENV]["final_checkpoint"] = status[ENV]["checkpoints"][-1]
    return {**files, STATUS: json.dumps(status).encode()}


class PublicClass:
    """`rows` are the roster's, and `expected` their marks. `earlier_repos` are to be fetched first."""

    earlier_repos = ("last-year/snowball", "patient/first-try")

    def __init__(self, hub):
        self._hub = hub
        hub.now = LAST_SECOND - 10 * DAY
        self.rows, self.expected = [], []
        self._plain()
        self._cells()
        self._pushes()
        self._copies()

    def csv(self):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [("Student ID", "Name", "Extension", "Your model"), *self.rows]
        )
        return text.getvalue()

    def _add(self, name, files, **settings):
        return self._hub.add(f"{name}/snowball", files, **{"env": ENV, **settings})

    def _row(self, name, expected, cell=None, extension=""):
        cell = f"{name}/snowball" if cell is None else cell
        self.rows.append((f"{len(self.rows) + 1:03}", name.title().replace("Jose", "José"), extension, cell))
        self.expected.append(expected)

    def _student(self, name, run, passed, cell=None):
        self._add(name, upload(run))
        self._row(name, Expected(passed, run), cell)

    def _plain(self):
        marks = {
            "yes": (
                *(
                    "fightinggame__normal",
                    "AI__WalkerFaster",
                    "AI__first3DBallRun",
                    "agents__RollerBall-multiple",
                ),
                *("template__RollerBall", "lab5__RollerBall", "ppo-Huggy", "study_unity__RollerBall"),
                *("RollerBall11", "RollerBall22"),
            ),
            "no": (
                *("MLSiege__ppo", "Demo__CanStop", "Demo__DemoRun", "Demo__EngTalkRun", "hb_01-2"),
                *(
                    "walk-agent__Walker",
                    "RollerBall18",
                    "Demo__ppo",
                    "hb_02",
                ),
            ),
        }
        for passed, runs in marks.items():
            for i, run in enumerate(runs):
                self._student(f"{passed}-{i}", run, passed)
        # The first window after a resume lowers its score, which misses the mark without that too.
        self._add("dipped", upload("AI__Obstacle0.1"))
        self._row("dipped", Expected("no", "AI__Obstacle0.1", ("resume-dip",)))
        # This reaches the mark with under 30 episodes, some of them just after a resume.
        self._add("few", upload("RollerBall7"))
        self._row("few", Expected("review", "RollerBall7", ("resume-dip",)))
        # These stopped before their first policy update.
        untrained = {
            "bs1024-sanity": "review",
            "tetris_curriculum_v1": "review",
            "multi__tetris_training": "no",
        }
        for i, (run, passed) in enumerate(untrained.items()):
            self._add(f"untrained-{i}", upload(run))
            self._row(f"untrained-{i}", Expected(passed, run, ("untrained",)))
        # Its last episode ended at 1.01 million of its 1.32 million steps.
        self._add("stalled", upload("fightinggame__ppo"))
        self._row("stalled", Expected("review", "fightinggame__ppo", ("episodes-stopped",)))

    def _cells(self):
        url = "https://huggingface.co"
        self._student("jose", "ppo-SnowballTarget", "yes", f"{url}/jose/snowball/tree/main")
        self._student("kim", "RollerBall16", "yes", f"Hi, here is my model: {url}/kim/snowball. Thanks!")
        self._student("Lee", "RollerBall14", "yes", "lee")
        self._student("mia", "Demo__DefaultSize", "no", f"{url}/mia")
        self._student("noor", "RollerBall5", "yes", "NOOR/Snowball")
        self._add("old-name", upload("HelloWorld__RollerBall"))
        self._hub.rename("old-name/snowball", "new-name/snowball")
        self._row("renamer", Expected("yes", "HelloWorld__RollerBall"), "old-name/snowball")

        for cell in ("", "n/a", "ill until Friday", "=1+1", "no-such-user", "https://github.com/a/snowball"):
            self._row("absent", Expected("no"), cell)
        self._row("mistyped", Expected("no"), "mistyped/snowbal")
        self._add("hidden", upload("RollerBall26"), private=True)
        self._row("hidden", Expected("no"))
        self._add("readme", {"README.md": b"To do.\n"})
        self._row("readme", Expected("no"))
        pyramids = {name.replace(ENV, "Pyramids"): data for name, data in upload("para-144").items()}
        self._add("other-env", pyramids, env="Pyramids")
        self._row("other-env", Expected("no"))
        self._add("twice", upload("trial-1"))
        self._hub.add("twice/second", upload("Naksnineiiit__walker"), env=ENV)
        self._row("twice", Expected("review"), "twice")

    def _pushes(self):
        def replace_run(repo, run, time):
            repo.commit({**dict.fromkeys(repo.files), **upload(run)}, time=time)

        replace_run(
            self._add("better-late", upload("Demo__TestParameters")), "crawler_velgoal", LAST_SECOND + 1
        )
        self._row("better-late", Expected("no", "Demo__TestParameters", late=True))
        replace_run(self._add("worse-late", upload("trgtvel")), "Naksnineiiit__first4", LAST_SECOND + DAY)
        self._row("worse-late", Expected("yes", "trgtvel", late=True))
        replace_run(self._add("just-in-time", upload("Naksnineiiit__fighter")), "RollerBall2", LAST_SECOND)
        self._row("just-in-time", Expected("yes", "RollerBall2"))
        self._add("all-late", upload("mlagents__3DBallHard"), created=LAST_SECOND + 60)
        self._row("all-late", Expected("no", late=True))
        self._add("extended", upload("ssshammi__mlagents__first3DBallRun"), created=LAST_SECOND + 2 * DAY)
        self._row("extended", Expected("yes", "ssshammi__mlagents__first3DBallRun"), extension="2026-01-20")
        card = self._add("card-late", upload("HummingbirdAgent__hb_01"))
        card.commit({"README.md": b"A better card.\n"}, time=LAST_SECOND + DAY)
        self._row("card-late", Expected("yes", "HummingbirdAgent__hb_01"))

    def _copies(self):
        def move_one_time(checkpoints):
            checkpoints[-1]["creation_time"] += 5

        def save_again(checkpoints):
            checkpoints.append({**checkpoints[-1], "reward": None, "creation_time": LAST_SECOND - 10 * DAY})

        run = "DevSlem__unity-ml-agents__RollerBall"
        files = upload(run, status=True)
        self._add("author", files)
        self._row("author", Expected("yes", run))
        empty_launch = {
            f"{ENV}/events.out.tfevents.1768000000.other.1.0": event_file([], start=1_768_000_000)
        }
        copies = {
            "no-status": {name: data for name, data in files.items() if name != STATUS},
            "moved-time": with_checkpoints(files, move_one_time),
            "resumed": {**with_checkpoints(files, save_again), **empty_launch},
        }
        for name, copy in copies.items():
            self._add(name, copy)
            self._row(name, Expected("review", run, ("same-events", "same-policy")))

        self._add("pair", upload("Scratch__release01"))
        for name in ("pair", "partner"):
            self._row(name, Expected("review", "Scratch__release01", ("shared-link",)), "pair/snowball")
        self._add("last-year", upload("Scratch__test09"))
        self._add("heir", upload("Scratch__test09"))
        self._row("heir", Expected("review", "Scratch__test09", ("same-events", "same-policy")))
        self._add("borrower", {**upload("PlayerBehaviourDist"), POLICY: upload("ppo-Huggy")[POLICY]})
        self._row("borrower", Expected("review", "PlayerBehaviourDist", ("same-policy",)))
        self._add("no-policy", {n: d for n, d in upload("workspace__rollerball").items() if n != POLICY})
        self._row("no-policy", Expected("review", "workspace__rollerball", ("no-policy",)))
        self._add("low-copy", upload("MLSiege__ppo"))
        self._row("low-copy", Expected("no", "MLSiege__ppo", ("same-events", "same-policy")))

        # A run that its own author continued in a second repo is no copy.
        whole = upload("hummingbird-ml__hb_01")
        first_launch = min(name for name in whole if "tfevents" in name)
        self._hub.add("patient/first-try", {first_launch: whole[first_launch]}, env=ENV)
        self._student("patient", "hummingbird-ml__hb_01", "yes")
        self._student("last", "RollerBall3", "yes")
