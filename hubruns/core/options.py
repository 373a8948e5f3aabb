"""Every option, defined once: its keyword and type in Python, its flag, its rules key, its default and help.

The command line, the public functions' signatures and docstrings, the rules file, messages and the manual's
tables are all made from the classes here.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

if TYPE_CHECKING:
    from hubruns.core.run import Run


PathLike = str | os.PathLike[str]
Names = str | Sequence[str] | None
Files = PathLike | Sequence[PathLike] | None
Steps = int | str | None
Moment = str | date | None

DOWNLOAD_JOBS = 32
DEFAULT_TIME_SCALE = 20.0

# How a value is written on the command line and in a rules file. A "location" is a path, a URL or a date,
# "columns" are separated by commas, and the plurals may be repeated. A "python" option has no flag.
Kind = Literal[
    "text", "texts", "columns", "path", "location", "locations", "integer", "number", "switch", "python"
]


@dataclass(frozen=True)
class Progress:
    """`done` of `total` pieces of work are finished. `unit` names them, as "repos" or "games" does.

    `bytes` counts what has been downloaded or uploaded for them.
    """

    unit: str
    done: int
    total: int
    bytes: int = 0


@dataclass(frozen=True)
class Option:
    """One option of a command and its function.

    Attributes:
        metavar: What stands for its value in the help.
        name: Its flag without the dashes, and its key in a rules file. By default that is its keyword.
        bounds: The least and the most that an integer may be.
        needs: The keywords of options, of which one must be given for this one to have an effect.
        hidden: Whether the command accepts it without listing it, since it adds nothing there.
        in_python: How a message names it in Python, where it is no keyword argument.
        keyword: Its key in its class. `options_of` fills it in.
    """

    kind: Kind
    metavar: str
    help: str
    default: Any = None
    name: str = ""
    choices: tuple[str, ...] = ()
    bounds: tuple[int, int] | None = None
    needs: tuple[str, ...] = ()
    hidden: bool = False
    in_python: str = ""
    keyword: str = ""

    @property
    def flag(self) -> str:
        """Its spelling on the command line."""
        return f"--{self.name}"


def _switch(help: str, **more: Any) -> Option:
    return Option("switch", "", help, **{"default": False, **more})


def _count(help: str, default: int | None = None, most: int = 10**9, **more: Any) -> Option:
    return Option("integer", "N", help, default, bounds=(1, most), **more)


class StoreOptions(TypedDict, total=False):
    """The folder for downloads."""

    store: Annotated[PathLike | None, Option("path", "DIR", "The folder for downloads (or HUBRUNS_STORE).")]


class CallOptions(StoreOptions, total=False):
    """The options of every function that may download."""

    progress: Annotated[
        bool | Callable[[Progress], None] | None,
        Option(
            "python",
            "",
            "True draws a bar on standard error and False none; by default only a notebook gets one. A "
            "function is called instead, with an object that has `unit`, `done`, `total` and `bytes`.",
        ),
    ]
    notice: Annotated[
        Callable[[str], None] | None,
        Option("python", "", "A function to call with each remark, such as a wait for the Hub's quota."),
    ]


class SelectionOptions(CallOptions, total=False):
    """Which runs to work on, and how to get them."""

    env: Annotated[
        Names, Option("texts", "NAME", "Every Hub repo of this environment. With sources, it only filters.")
    ]
    author: Annotated[Names, Option("texts", "USER", "The Hub repos of this user or organization.")]
    tag: Annotated[Names, Option("texts", "TAG", "The Hub repos that have this tag.")]
    from_file: Annotated[
        PathLike | None, Option("path", "FILE", "The repos in this list or spreadsheet.", name="from")
    ]
    column: Annotated[
        Names, Option("texts", "HEADER", "The column that holds the repos.", needs=("from_file",))
    ]
    encoding: Annotated[
        str | None, Option("text", "NAME", "The encoding of tables that are not Unicode, such as cp1251.")
    ]
    offline: Annotated[bool, _switch("Work from the store alone (or HF_HUB_OFFLINE=1).")]
    events: Annotated[bool, _switch("Skip event files.", default=True, name="no-events")]
    jobs: Annotated[int | None, _count("The number of parallel downloads.", DOWNLOAD_JOBS, most=10_000)]
    processes: Annotated[
        int | None,
        Option(
            "python", "", "The most processes that parse at once. By default every core.", bounds=(1, 10**4)
        ),
    ]


class FetchOptions(SelectionOptions, total=False):
    """The options of `fetch`."""

    offline: Annotated[bool, _switch("Download nothing, and only index the store.", hidden=True)]


class RulesOptions(TypedDict, total=False):
    """The file from which a function takes the options that its caller left out."""

    rules: Annotated[
        PathLike | None, Option("path", "FILE", "Take the options that are not given from this YAML file.")
    ]


class DeadlineOptions(TypedDict, total=False):
    """The deadline that decides which submission of each repo counts."""

    due: Annotated[
        Moment, Option("text", "DATE", "Take each repo's submission at this deadline. A date means its end.")
    ]
    timezone: Annotated[
        str | None, Option("text", "ZONE", "The zone of times that name none, such as Europe/Paris (UTC).")
    ]


class ShowOptions(SelectionOptions, total=False):
    """The options of `show` and `load`."""

    standings: Annotated[
        bool,
        Option(
            "python", "", "Find where each Hub run stands among the stored runs of its environment.", False
        ),
    ]
    matches: Annotated[
        Files, Option("locations", "FILE|URL", "Give each run's standing in the league of these results.")
    ]
    evaluations: Annotated[
        Files,
        Option("locations", "FILE|URL", "Give each run's standing by the episodes that `evaluate` wrote."),
    ]


class ShowCommandOptions(ShowOptions, total=False):
    """The options of `hubruns show`. In Python, a `Run` has all the details, and `plot`."""

    details: Annotated[
        bool, _switch("Give every run in full, with its checkpoints, time profile and versions.")
    ]
    plot: Annotated[
        str | None,
        Option("path", "FILE", "Draw the curves to a .pdf, .svg or .png file.", in_python="plot(path)"),
    ]


class WatchOptions(TypedDict, total=False):
    """The options of `watch`."""

    until_done: Annotated[bool, _switch("Exit when the runs have ended.")]


class WatchCommandOptions(WatchOptions, total=False):
    """The options of `hubruns watch`."""

    web: Annotated[bool, _switch("Also serve every curve as web pages, on 127.0.0.1.")]
    port: Annotated[
        int | None,
        Option("integer", "N", "The port of those pages. 0 takes any.", bounds=(0, 65535), needs=("web",)),
    ]


class MetricOptions(SelectionOptions, total=False):
    """What a run's score is."""

    metric: Annotated[
        str | None,
        Option("text", "NAME", "Score by reward, elo or a logged curve. By default, what suits most runs."),
    ]
    lower_is_better: Annotated[bool, _switch("A lower score is the better one.")]
    at_step: Annotated[
        Steps, Option("text", "STEPS", "Score every run as it stood at this step, such as 2M.")
    ]


class RankingOptions(MetricOptions, DeadlineOptions, RulesOptions, total=False):
    """The options that boards and gradebooks share."""

    min_steps: Annotated[Steps, Option("text", "STEPS", "Runs with fewer steps, such as 500k, do not count.")]
    evaluations: Annotated[
        Files, Option("locations", "FILE|URL", "Score by the episodes that `evaluate` wrote to this file.")
    ]


class MatchColumnOptions(TypedDict, total=False):
    """The columns of a file of match results, if its header does not tell."""

    player_columns: Annotated[
        Sequence[str], Option("columns", "A,B", "The columns with the two names.", (), needs=("matches",))
    ]
    result_columns: Annotated[
        str | Sequence[str],
        Option(
            "columns", "R|A,B", "The column of the result, or those of two scores.", (), needs=("matches",)
        ),
    ]
    time_column: Annotated[
        str | None, Option("text", "HEADER", "The column with each match's time.", needs=("matches",))
    ]


class BoardOptions(RankingOptions, MatchColumnOptions, total=False):
    """The options of `leaderboard`. One that `Rules` has as a field is passed on to it."""

    before: Annotated[
        Moment, Option("text", "DATE", "Take each repo's last commit before this. A date means its start.")
    ]
    best_per_author: Annotated[bool, _switch("Keep only each author's best run.")]
    top: Annotated[int | None, _count("Keep only the ranks up to this one, with ties.")]
    since: Annotated[
        PathLike | date | None,
        Option("location", "FILE|DATE", "Show movement since this board's JSON file, or since this date."),
    ]
    matches: Annotated[
        Files,
        Option("locations", "FILE|URL", "Rank by these match results, with --metric rating or match-elo."),
    ]
    start: Annotated[float | None, Option("number", "X", "The first rating under match-elo (1200).")]
    k: Annotated[float | None, Option("number", "X", "The K factor of match-elo (20).")]


_SITE = ("folder", "publish")


class SiteOptions(BoardOptions, total=False):
    """The options of `site`, and of `leaderboard` on the command line."""

    folder: Annotated[
        PathLike | None, Option("path", "DIR", "Write a static site to this folder.", name="site")
    ]
    publish: Annotated[str | None, Option("text", "ORG/SPACE", "Publish the site as this static Space.")]
    title: Annotated[str | None, Option("text", "TEXT", "The site's title.", needs=_SITE)]
    include_private: Annotated[
        bool, _switch("Put private repos on the site, and those not known to be public.", needs=_SITE)
    ]
    replace: Annotated[
        bool, _switch("Let this build empty the site, or rank a board another way.", needs=_SITE)
    ]


class GradeOptions(RankingOptions, total=False):
    """The options of `grade`."""

    env: Annotated[Names, Option("texts", "NAME", "The environment to grade. By default, the repos' own.")]
    author: Annotated[Names, Option("texts", "USER", "Look for copies of this user's repos too.")]
    tag: Annotated[Names, Option("texts", "TAG", "Look for copies of the repos with this tag too.")]
    from_file: Annotated[PathLike | None, Option("path", "FILE", "The roster.", name="from", hidden=True)]
    column: Annotated[Names, Option("texts", "HEADER", "The roster's column of repos, one for each --env.")]
    pass_mark: Annotated[
        float | Sequence[float | str] | Mapping[str, float] | None,
        Option(
            "texts",
            "[ENV=]SCORE",
            "The score that passes. By default, the environment's published reward.",
            name="pass",
        ),
    ]
    id_column: Annotated[
        str | None, Option("text", "HEADER", "The roster's column of student ids. By default, their email.")
    ]
    due_column: Annotated[str | None, Option("text", "HEADER", "The roster's column of personal deadlines.")]
    trained_after: Annotated[
        Moment, Option("text", "DATE", "Flag runs whose training began before this. A date means its start.")
    ]


_BUILD = ("build",)


class BuildOptions(TypedDict, total=False):
    """The Unity build in which policies play, and its settings."""

    build: Annotated[
        PathLike | None, Option("path", "PATH", "The Unity build to play in: its executable, or its folder.")
    ]
    behavior: Annotated[str | None, Option("text", "NAME", "The behavior to play, if the build has several.")]
    deterministic: Annotated[bool, _switch("Take each policy's most likely actions.", needs=_BUILD)]
    env_param: Annotated[
        Mapping[str, float] | Sequence[str] | None,
        Option("texts", "NAME=VALUE", "Set one of the build's environment parameters.", needs=_BUILD),
    ]
    graphics: Annotated[
        bool, _switch("Draw the game. A build with camera sensors is drawn anyway.", needs=_BUILD)
    ]
    time_scale: Annotated[
        float | None,
        Option(
            "number",
            "X",
            "Game time for each real second. By default that of training, or else 20.",
            needs=_BUILD,
        ),
    ]
    seed: Annotated[int, Option("integer", "N", "The seed of the builds and the policies.", 0, needs=_BUILD)]


class PlayOptions(SelectionOptions, BuildOptions, DeadlineOptions, RulesOptions, total=False):
    """The options that `evaluate` and `match` share."""

    jobs: Annotated[
        int | None,
        _count("The builds that run at once: 1, or on a cluster one for each thread.", most=10_000),
    ]
    cluster: Annotated[str | None, Option("text", "ADDRESS", "Play on the workers of this Dask scheduler.")]


class EpisodeOptions(TypedDict, total=False):
    """How long a policy plays for its score."""

    episodes: Annotated[int, _count("The episodes that each policy plays.", 100, needs=_BUILD)]


class EvaluateOptions(PlayOptions, EpisodeOptions, total=False):
    """The options of `evaluate`."""

    checkpoints: Annotated[bool, _switch("Play every kept checkpoint too, and name each run's best file.")]
    out: Annotated[
        PathLike | None,
        Option("path", "FILE", "Keep the episodes in this CSV file. A rerun plays only what is missing."),
    ]


class MatchOptions(PlayOptions, total=False):
    """The options of `match`."""

    checkpoints: Annotated[
        bool, _switch("Have one run's checkpoints play each other, and rate them by step.")
    ]
    plot: Annotated[
        PathLike | None,
        Option(
            "path",
            "FILE",
            "Draw the checkpoints' ratings to a .pdf, .svg or .png file.",
            needs=("checkpoints",),
        ),
    ]
    games: Annotated[int, _count("The least number of games for each policy.", 30)]
    out: Annotated[
        PathLike,
        Option("path", "FILE", "The CSV file of games. A rerun plays only what is missing.", "games.csv"),
    ]


class PushOptions(CallOptions, BuildOptions, EpisodeOptions, total=False):
    """The options of `push`."""

    private: Annotated[bool, _switch("Create the repo as a private one. A public repo is then refused.")]
    dry_run: Annotated[bool, _switch("List what would be sent, and write nothing.")]
    include: Annotated[Names, Option("texts", "GLOB", "Also send these files of the run's folder.")]
    as_is: Annotated[bool, _switch("Send the logs unchanged, with your host name and home path.")]
    checkpoint: Annotated[
        int | PathLike | Sequence[int | PathLike] | None,
        Option("texts", "STEPS|FILE|best", "Publish this checkpoint as its behavior's policy."),
    ]
    evaluations: Annotated[
        Files,
        Option(
            "locations",
            "FILE",
            "Episodes that `evaluate` wrote, for the card's score and the best checkpoint.",
        ),
    ]
    behavior: Annotated[
        str | None,
        Option(
            "text",
            "NAME",
            "The one behavior to play, or to publish a checkpoint of.",
            needs=("build", "checkpoint"),
        ),
    ]


class CardOptions(SelectionOptions, total=False):
    """The options of `card` and `cards`."""

    evaluations: Annotated[
        Files, Option("locations", "FILE", "Episodes that `evaluate` wrote. Their score comes first.")
    ]


class CardCommandOptions(CardOptions, total=False):
    """The options of `hubruns card`. In Python, those that it adds are the methods of a `Card`."""

    diff: Annotated[
        bool, _switch("Show what --write FILE, or else --push, would change.", in_python="diff()")
    ]
    write: Annotated[str | None, Option("path", "FILE", "Edit this local README.", in_python="write(path)")]
    push: Annotated[bool, _switch("Commit the card to the Hub.", in_python="push()")]
    pr: Annotated[bool, _switch("Open a pull request with the card, or update ours.")]
    repo: Annotated[
        str | None,
        Option(
            "text", "USER/REPO", "The repo that a local run's card goes to.", needs=("push", "pr", "diff")
        ),
    ]


class AdviseOptions(SelectionOptions, total=False):
    """The options of `advise`."""

    against: Annotated[
        "PathLike | Run | Sequence[PathLike | Run] | None",
        Option(
            "locations",
            "SOURCE",
            "Compare with these runs. By default the Hub's, or else the runs beside it.",
        ),
    ]
    write: Annotated[
        PathLike | None, Option("path", "FILE", "Write a trainer configuration with the advised changes.")
    ]


Stat = Literal["late", "whole", "steps-to-target"]
# LABEL=GLOB texts; or labels with their globs or runs; or runs' names with their labels; or a run's label.
Grouping = Names | Mapping[str, object] | Callable[["Run"], object]


class CompareOptions(MetricOptions, MatchColumnOptions, total=False):
    """The options of `compare`."""

    at_step: Annotated[
        Steps, Option("text", "STEPS", "Compare at this step. By default, where the full runs end.")
    ]
    at_time: Annotated[
        str | float | timedelta | None,
        Option("text", "TIME", "Compare after this much training, such as 90s or 1h30m."),
    ]
    stat: Annotated[
        Stat,
        Option(
            "text",
            "",
            "Compare the mean of the last windows, that of the whole curve, or the steps to --target.",
            "late",
            choices=("late", "whole", "steps-to-target"),
        ),
    ]
    target: Annotated[
        float | None,
        Option("number", "X", "Count the steps to this value. By default, the published reward."),
    ]
    group: Annotated[
        Grouping,
        Option("texts", "LABEL=GLOB", "Put the runs whose name or folder matches in this group.", ()),
    ]
    group_by: Annotated[
        Names,
        Option("texts", "SETTING", "Group by this setting alone, or by `folder`, `build` or `run`.", ()),
    ]
    where: Annotated[
        Mapping[str, object] | Names,
        Option("texts", "SETTING=VALUE", "Keep only the runs with this value.", ()),
    ]
    evaluations: Annotated[
        Files, Option("locations", "FILE|URL", "Compare by the episodes that `evaluate` wrote to this file.")
    ]
    matches: Annotated[
        Files, Option("locations", "FILE|URL", "Compare by the ratings from these match results.")
    ]
    baseline: Annotated[
        "str | Run | Mapping[str, object] | None",
        Option("text", "NAME", "Test the others against this group, given by its name, a run or a setting."),
    ]
    label: Annotated[
        Mapping[str, str] | Names, Option("texts", "NAME=TEXT", "Rename this group, or this run's group.", ())
    ]


_PLOT = ("plot",)


class CompareCommandOptions(CompareOptions, total=False):
    """The options of `hubruns compare`. In Python, those that it adds are the arguments of `plot`."""

    plot: Annotated[
        str | None,
        Option(
            "path", "FILE", "Draw the comparison to a .pdf, .svg, .png or .html file.", in_python="plot(path)"
        ),
    ]
    curves: Annotated[
        Names, Option("texts", "TAG", "A curve to plot, such as Policy/Entropy.", name="curve", needs=_PLOT)
    ]
    by: Annotated[
        str, Option("text", "", "The plot's horizontal axis.", choices=("step", "time"), needs=_PLOT)
    ]
    size: Annotated[
        str | None,
        Option(
            "text", "WxH", "The plot's size, such as 800x500, 3.5x2.6in or 9x7cm (or mm, pt).", needs=_PLOT
        ),
    ]
    smooth: Annotated[int | None, _count("Average the plot over this many summary windows.", needs=_PLOT)]


class ExportOptions(SelectionOptions, total=False):
    """The options of `export`."""

    table: Annotated[
        str,
        Option(
            "text",
            "",
            "The table to give.",
            "runs",
            choices=("runs", "checkpoints", "curves", "timers", "settings"),
        ),
    ]


class UpkeepOptions(StoreOptions, total=False):
    """The options of `hubruns store` and `upkeep`."""

    prune: Annotated[bool, _switch("Remove repos that left the Hub, unused policies and other leftovers.")]
    prune_pinned: Annotated[
        bool, _switch("Remove the earlier commits that were kept for a revision or a date.")
    ]
    force: Annotated[
        bool,
        _switch("Also remove the commits that a mark rests on.", needs=("remove", "prune_pinned", "prune")),
    ]
    remove: Annotated[
        Names, Option("texts", "PATTERN", "Remove these repos: user/repo, 'user/*' or '*'.", ())
    ]


class ContestOptions(CallOptions, total=False):
    """The options of `contest`. All that decides a mark or a rank is in the contest's file."""

    offline: Annotated[bool, _switch("Work from the ledger and the store alone (or HF_HUB_OFFLINE=1).")]
    replace: Annotated[bool, _switch("Let this update empty the site, or rank a board another way.")]


class InitOptions(TypedDict, total=False):
    """The options of `hubruns contest init`."""

    league: Annotated[bool, _switch("Start a league, and not a course's assignments.")]


# A rules file may hold the options of these, so that one file serves all the commands of a contest.
IN_RULES_FILES = (BoardOptions, GradeOptions, EvaluateOptions, MatchOptions)
# Of two options with one flag, a message means the first.
ALL_GROUPS = (
    *IN_RULES_FILES,
    *(SiteOptions, PushOptions, CardCommandOptions, AdviseOptions, CompareCommandOptions),
    *(ShowCommandOptions, WatchCommandOptions, ExportOptions, UpkeepOptions, ContestOptions, InitOptions),
)


def options_of(*groups: type) -> dict[str, Option]:
    """Collect the options of some of the classes above, by keyword. The first definition of each counts."""
    options: dict[str, Option] = {}
    for group in groups:
        for keyword, annotation in group.__annotations__.items():
            option = annotation.__metadata__[0]
            name = option.name or keyword.replace("_", "-")
            options.setdefault(keyword, replace(option, keyword=keyword, name=name))
    return options


def idle_notices(options: Mapping[str, Option], given: Mapping[str, object]) -> Iterator[str]:
    """Yield a sentence for each of the `given` options that has no effect, because it needs another."""
    changed = {key for key, value in given.items() if value not in (options[key].default, None, (), [], {})}
    for keyword in given:
        if keyword in changed and (needs := options[keyword].needs) and changed.isdisjoint(needs):
            needed = " or ".join(options[each].flag for each in needs)
            yield f"{options[keyword].flag} has no effect without {needed}."
