"""Whole contests, played out in a seeded random order beside a plain model of the rules."""

import csv
import random
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from hashlib import sha256

import pytest

from examples.standin import write_build
from tests.contests.test_contest_league import GAME, Season
from tests.contests.test_grade import DAY, END_OF_DUE
from tests.logs import run_files

NAMES = ("ada", "bob", "cy", "dee")
DUE, PASS_MARK = END_OF_DUE + 30 * DAY, 10
RULES = "from: class.csv\nid-column: Id\ndue: 2023-12-14\n"
# Runs an update at a given time, and dies at its nth request to the Hub, or write to the disk.
KILLED_UPDATE = """
import os, socket, sys, time
import hubruns

folder, now, left = sys.argv[1], float(sys.argv[2]), [int(sys.argv[3])]
time.time = lambda: now

def deadly(function):
    def call(*arguments, **keywords):
        left[0] -= 1
        return function(*arguments, **keywords) if left[0] else os._exit(9)
    return call

os.fsync, socket.socket.sendall = deadly(os.fsync), deadly(socket.socket.sendall)
os.replace = staticmethod(deadly(os.replace))  # Python 3.10's pathlib keeps it in a class.
hubruns.contest(folder).update()
"""


@dataclass(frozen=True)
class Work:
    """What a commit holds. A broken policy cannot be played."""

    author: str
    number: int
    score: float
    broken: bool


@dataclass(eq=False)
class Commit:
    work: Work
    date: float


@dataclass
class Entrant:
    """One person's repo as it truly is, and what the rules make of the looks that were taken at it."""

    name: str
    repo: object = None
    history: list = field(default_factory=list)
    visible: bool = False
    withdrawn: bool = False
    label: str = ""
    in_time: list = field(default_factory=list)
    looked_late: bool = False
    backdated: bool = False

    def look(self, now):
        """Apply the three rules of a deadline."""
        if self.visible:
            self.label = self.repo.id
        dated_in_time = [each for each in self.history if each.date <= DUE] if self.visible else []
        if self.looked_late and self.in_time:
            return
        if dated_in_time and (self.looked_late or self.repo.created > DUE):
            self.backdated = True
        elif dated_in_time and dated_in_time[-1] not in self.in_time:
            self.in_time.append(dated_in_time[-1])
        self.looked_late = now > DUE

    @property
    def work(self):
        return self.in_time[-1].work if self.in_time else None


class Contest:
    """Does each step on the Hub and in the model, and compares the two after every update."""

    def __init__(self, hub, cli, store, folder, seed):
        self.hub, self.cli, self.store, self.folder = hub, cli, store, folder
        self.random, self.now, self.story = random.Random(seed), DUE - 10.3 * DAY, []
        self.entrants, self.contents = [Entrant(name) for name in NAMES], {}
        rows = "".join(f"{name},{name}/first\n" for name in NAMES)
        (folder / "class.csv").write_text(f"Id,Repo\n{rows}eli,\n")
        (folder / "decisions.csv").write_text("entrant,assignment,decision,points,reason\n")

    def play_out(self, steps):
        for entrant in self.entrants[:3]:
            self.push(entrant)
        weights = {self.push: 6, self.backdate: 3, self.copy: 2, self.rename: 2, self.squash: 2, self.hide: 2}
        weights |= {self.delete: 1, self.withdraw: 0.5, self.update: 7, self.outage: 1, self.kill: 1}
        weights |= {self.lose_store: 2}
        for step in self.random.choices(list(weights), list(weights.values()), k=steps):
            self.now += 20 * DAY / steps
            entrant = self.random.choice(self.entrants)
            self.story.append(f"{step.__name__} {entrant.name} {'late' if self.now > DUE else 'early'}")
            step(entrant)
        self.update()
        for name in (*NAMES, "eli"):
            page = self.cli("contest", "explain", self.folder, name).stdout
            assert page.startswith(f"{name}: {self.env}") and "Passed" in page, self.story

    def push(self, entrant, date=None, work=None):
        if entrant.repo and entrant.repo.id not in self.hub.repos:
            return
        if work is None:
            number = len(self.contents) + 1
            score = self.random.choice([4, 12, 16]) + number / 64
            work = Work(entrant.name, number, score, broken=self.random.random() < 0.25)
            self.contents[work] = self.files(work)
        if entrant.repo is None:
            entrant.repo = self.hub.add(f"{entrant.name}/first", None, env=self.env, created=self.now)
            entrant.visible = True
        entrant.history.append(Commit(work, date or self.now))
        entrant.repo.commit(self.contents[work], time=entrant.history[-1].date)

    def backdate(self, entrant):
        self.push(entrant, date=min(self.now, DUE - 60))

    def copy(self, entrant):
        """Push what a classmate has already submitted."""
        seen = [
            each.work for each in self.entrants if each.work and each.work.author == each.name != entrant.name
        ]
        if seen:
            self.push(entrant, work=self.random.choice(seen))

    def rename(self, entrant):
        if entrant.visible:
            self.hub.rename(entrant.repo.id, f"{entrant.name}/name-{len(self.story)}")
            self.hub.renamed |= {
                old: entrant.repo.id for old in self.hub.renamed if old.startswith(entrant.name)
            }

    def squash(self, entrant):
        if entrant.visible:
            entrant.repo.squash(self.now)
            entrant.history = [Commit(entrant.history[-1].work, self.now)]

    def hide(self, entrant):
        """Make a repo private, or public again."""
        if entrant.repo and entrant.repo.id in self.hub.repos:
            entrant.repo.private, entrant.visible = entrant.visible, not entrant.visible

    def delete(self, entrant):
        if entrant.visible:
            del self.hub.repos[entrant.repo.id]
            entrant.visible = False

    def withdraw(self, entrant):
        entrant.withdrawn = True
        with (self.folder / "decisions.csv").open("a") as file:
            file.write(f"{entrant.name},,withdraw,,Left\n")

    def lose_store(self, _):
        shutil.rmtree(self.store, ignore_errors=True)

    def outage(self, _):
        before = self.written()
        self.hub.fail(".", 503)
        self.cli("contest", "update", self.folder, token="organiser", code=1)
        self.hub.clear_faults()
        assert self.written() == before, self.story

    def kill(self, _):
        arguments = map(str, (self.folder, self.now, self.random.randint(1, 30)))
        killed = subprocess.run(
            [sys.executable, "-c", KILLED_UPDATE, *arguments], capture_output=True, timeout=300
        )
        assert killed.returncode in (0, 9), killed.stderr
        self.now += 1
        self.update()

    def update(self, _=None):
        for entrant in self.entrants:
            entrant.look(self.now)
        data = self.cli("contest", "update", self.folder, "--format", "json", token="organiser").data
        self.check(
            {each["entrant"]: each for each in data["students"]},
            data["boards"][0]["rows"] if data["boards"] else [],
        )

    def written(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("*.csv")}


class Course(Contest):
    env = "Toy"

    def files(self, work):
        return {**run_files(work.score, seed=work.number), "Toy.onnx": b"policy %d" % work.number}

    def check(self, students, rows):
        for entrant in self.entrants:
            student, work = students[entrant.name], entrant.work
            if entrant.withdrawn:
                assert student["points"] is None, self.story
            elif work:
                passed = (
                    "no" if work.score < PASS_MARK else "yes" if work.author == entrant.name else "review"
                )
                expected = work.score, passed, {"no": 0, "yes": 5, "review": None}[passed]
                assert (student["score"], student["passed"], student["points"]) == expected, (
                    f"{student} after {self.story}"
                )
            else:
                assert student["passed"] != "yes" and not student["points"], f"{student} after {self.story}"
                assert ("backdated" in student["flags"]) == entrant.backdated, f"{student} after {self.story}"
        own = [
            each
            for each in self.entrants
            if each.work and each.work.author == each.name and not each.withdrawn
        ]
        copiers = {each.name for each in self.entrants if each.work and each.work.author != each.name}
        ranked = [(row["name"].partition("/")[0], row["value"]) for row in rows]
        expected = sorted(((each.name, each.work.score) for each in own), key=lambda row: -row[1])
        assert [row for row in ranked if row[0] not in copiers] == expected, self.story


class League(Contest):
    env = "SoccerTwos"

    def files(self, work):
        if work.broken:
            return {"SoccerTwos.onnx": b"broken %d" % work.number}
        return Season.policy(self, work.score / 20)

    def check(self, _, rows):
        games_file = self.folder / "games.csv"
        games = list(csv.DictReader(games_file.read_text().splitlines())) if games_file.exists() else []
        assert len({tuple(game.values()) for game in games}) == len(games), self.story
        expected = {}
        for entrant in self.entrants:
            playable = [each.work for each in entrant.in_time if not each.work.broken]
            if playable and playable[-1].author == entrant.name and not entrant.withdrawn:
                digest = sha256(self.contents[playable[-1]]["SoccerTwos.onnx"]).hexdigest()
                expected[entrant.name] = sum(digest in (game["sha256_1"], game["sha256_2"]) for game in games)
        copiers = {e.name for e in self.entrants if any(each.work.author != e.name for each in e.in_time)}
        played = {row["name"].partition("/")[0]: row["wins"] + row["draws"] + row["losses"] for row in rows}
        expected = {name: count for name, count in expected.items() if name not in copiers}
        assert len(expected) < 2 or min(expected.values()) >= 2, self.story
        assert {n: count for n, count in played.items() if n not in copiers} == {
            n: c for n, c in expected.items() if c
        }, self.story


@pytest.fixture
def play_out(hub, cli, store, tmp_path, monkeypatch):
    def run(kind, rules, seed, steps):
        (folder := tmp_path / "contest").mkdir()
        (folder / "contest.yaml").write_text(f"{RULES}env: {kind.env}\n{rules}")
        contest = kind(hub, cli, store, folder, seed)
        monkeypatch.setenv("HF_TOKEN", "hf_organiser")
        monkeypatch.setattr(time, "time", lambda: contest.now)
        contest.play_out(steps)

    return run


@pytest.mark.parametrize("seed", range(12))
def test_a_courses_marks_and_standings_equal_the_models(play_out, seed):
    play_out(Course, f"points: {{{PASS_MARK}: 5}}\n", seed, steps=40)


@pytest.mark.play
@pytest.mark.parametrize("seed", range(3))
def test_a_leagues_players_and_their_games_equal_the_models(play_out, tmp_path, seed):
    write_build(tmp_path / "build", GAME)
    play_out(League, "build: ../build\ngames: 2\n", seed, steps=30)
