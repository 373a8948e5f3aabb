"""`hubruns.contest` and the object that it returns, and the files with which a contest's folder starts."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from hubruns.contests.contest_file import CONTEST_FILE, read_contest_file
from hubruns.contests.decisions import COLUMNS, DECISIONS_FILE
from hubruns.contests.explain import Explanation, explain_entrant
from hubruns.contests.update import Update, open_workspace, update_contest
from hubruns.core.errors import UsageError
from hubruns.core.files import replace_file
from hubruns.core.options import ContestOptions, PathLike
from hubruns.sources.public import names_keywords, takes_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

_HEAD = """\
# The rules of this contest. Paths start from this folder.
# After any change, and whenever there may be new submissions, run `hubruns contest update` on the folder.
"""
_SITE = """
# Show the boards as a static site, in a folder or as a Space. It holds no private repo and no roster cell.
# site: site
# publish: my-org/board
# title: My contest
"""
_COURSE = """
# The roster: a CSV, .xlsx or .ods file with each student's repo, such as a form's export.
from: class.csv
# id-column: Email               # the column that identifies a student
# due-column: Extension          # the column of personal deadlines
# timezone: Europe/Paris         # the zone of dates that name none; by default UTC
# gradebook: canvas.csv          # the course system's export, if that is not the roster

# An assignment may override any key above.
assignments:
  - name: HW1
    env: SnowballTarget
    pass: 15                     # the score that passes
    # column: HW1 link           # the roster's column of repos, if it has several
    # due: 2027-01-15            # a date means the end of that day
    # build: builds/SnowballTarget.x86_64   # with a build, policies are played and not scored by their logs
    # points: {10: 5, 15: 10}    # score reached: points
    # late: {per-day: 10%, days: 3}         # for each started day; the better of on time and late counts
    # grade-column: HW1 (101)    # the gradebook's column that upload.csv fills
"""
_LEAGUE = """
# Every repo on the Hub that is tagged with this environment takes part.
env: SoccerTwos
# from: entrants.csv             # or only the repos in this roster

build: builds/SoccerTwos.x86_64  # the Unity build: its executable, or its folder
games: 30                        # the least number of games for each policy
# entries: 1                     # how many of an entrant's latest policies play
# due: 2027-01-15                # later submissions do not play; a date means the end of that day
# timezone: Europe/Paris         # the zone of dates that name none; by default UTC
# jobs: 4                        # the builds that run at once
# cluster: tcp://scheduler:8786  # play on the workers of this Dask scheduler
"""


class Contest:
    """A course or a league in its `folder`. Each method reads the folder anew."""

    def __init__(self, folder: Path, options: ContestOptions) -> None:
        self.folder = folder
        self._options = options

    @names_keywords
    def update(self) -> Update:
        """Fetch, record, play what is missing, mark, rate, write and publish.

        Returns:
            The marks and boards, what has changed, and what waits for a decision. An outage, or a build that
            fails, is among its `errors`.

        Raises:
            HubrunsError: A file of the folder cannot be used, or another update is running.
        """
        return update_contest(read_contest_file(self.folder), self._options)

    @names_keywords
    def explain(self, entrant: str) -> Explanation:
        """Gather all that is behind an entrant's marks and games, from the folder alone.

        Args:
            entrant: The entrant's id, one of their repos, or its owner.
        """
        rules = read_contest_file(self.folder)
        with open_workspace(rules, self._options | {"offline": True}) as workspace:
            return explain_entrant(rules, workspace, entrant)

    def __repr__(self) -> str:
        return f"<Contest: {self.folder}>"


@takes_options(ContestOptions)
def contest(folder: PathLike, **options: Unpack[ContestOptions]) -> Contest:
    """Open a contest: a folder with a contest.yaml, in which submissions and results are remembered.

    Args:
        folder: As `hubruns contest init` makes it.

    Returns:
        The contest, which has `update()` and `explain(entrant)`.
    """
    return Contest(Path(folder).expanduser(), options)


def write_template(folder: Path, league: bool) -> Path:
    """Start a course, or a `league`, in `folder`, and return its file. Raises `UsageError` if it has one."""
    path = folder / CONTEST_FILE
    if path.exists():
        raise UsageError(f"{path} exists already.", "Edit it, or name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / DECISIONS_FILE).exists():
        replace_file(folder / DECISIONS_FILE, f"{','.join(COLUMNS)}\n".encode())
    replace_file(path, (_HEAD + (_LEAGUE if league else _COURSE) + _SITE).encode())
    return path
