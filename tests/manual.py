"""The manual's lists that are made from the code. `python -m tests.manual` brings them up to date.

A list stands between `<!-- KIND NAME -->` and `<!-- end -->`.
"""

import re

import click

from hubruns.cli.commands import help_text
from hubruns.cli.main import main
from hubruns.core.codes import CODES
from hubruns.core.options import (
    BuildOptions,
    DeadlineOptions,
    MatchColumnOptions,
    RankingOptions,
    RulesOptions,
    SelectionOptions,
    options_of,
)
from hubruns.core.wording import listed
from tests.logs import ROOT

# Each command by its words after `hubruns`. A group stands for its subcommands.
COMMANDS = {
    f"{name} {sub}".strip(): command
    for name, each in main.commands.items()
    for sub, command in getattr(each, "commands", {"": each}).items()
}


# The options that several commands share, by the first word of their heading.
SHARED = {
    "selection": (SelectionOptions,),
    "score": (RankingOptions,),
    "deadline": (DeadlineOptions, RulesOptions),
    "build": (BuildOptions,),
    "column": (MatchColumnOptions,),
}


def bullet(name, text):
    return f"- {name}: " + re.sub(r"--[a-z-]+", r"`\g<0>`", text) + "\n"


def option_bullets(options):
    return "".join(
        bullet(f"`{each.flag} {each.metavar or '|'.join(each.choices)}".strip() + "`", help_text(each))
        for each in options
    )


def shared_options():
    """The options of each shared group by keyword. One that two classes have goes to the smaller."""
    groups, seen = {}, set()
    for name in sorted(SHARED, key=lambda name: len(options_of(*SHARED[name]))):
        options = options_of(*SHARED[name])
        groups[name] = {
            key: each for key, each in options.items() if key not in seen and each.kind != "python"
        }
        seen |= options.keys()
    return {name: groups[name] for name in SHARED}


def option_list(name):
    """The options of a shared group, or a section for each of the "commands"."""
    groups = shared_options()
    if name in groups:
        return option_bullets(groups[name].values())
    return "\n".join(command_section(*each, groups) for each in COMMANDS.items())


def command_section(name, command, groups):
    """A command's usage, and the options that none of the shared `groups` describes."""
    options = {key: each for key, each in command.options.items() if not each.hidden}
    described = {key for group in groups.values() for key, each in group.items() if options.get(key) == each}
    whole = [title for title, group in groups.items() if group.keys() <= command.options.keys()]
    takes = [f"the {listed(f'[{title}](#{title}-options)' for title in whole)} options"] * bool(whole)
    single = described.difference(*(groups[title] for title in whole))
    takes += [f"`{each.flag}`" for key, each in options.items() if key in single]
    takes += [f"`--format {'|'.join(each.type.choices)}`" for each in command.params if each.name == "form"]
    arguments = [
        each.name.upper() + "..." * (each.nargs < 0)
        for each in command.params
        if isinstance(each, click.Argument)
    ]
    usage = " ".join(["## hubruns", name, *arguments])
    summary = command.help.partition("\n")[0]
    own = option_bullets(each for key, each in options.items() if key not in described)
    return (
        f"{usage}\n\n{summary}" + f" Takes {listed(takes, 9)}." * bool(takes) + "\n" + f"\n{own}" * bool(own)
    )


def effects(code):
    """What a code does beyond what its heading says, in the words that the manual defines."""
    words = {
        "flag": code.flag and code.severity,
        "gradebook only": code.flag == "gradebook",
        "no review": code.flag and not code.review,
        "provisional": code.provisional_for or code.skews_score,
        "no leader": code.bars_leader,
        "card": code.on_card and code.severity == "note",
        "doubt": code.score_doubt,
        "unfair": code.unfair,
        "unranked": code.unranked and (code.severity or code.flag),
    }
    return ", ".join(word for word, applies in words.items() if applies)


def code_bullets(wanted):
    return "".join(
        bullet(f"`{name}` ({effects(code)})".removesuffix(" ()"), code.meaning)
        for name, code in sorted(CODES.items())
        if wanted(code)
    )


def code_list(kind):
    """The findings, the other flags, or the other reasons for being unranked."""
    if kind == "findings":
        return "\n".join(
            f"### {severity.title()}s\n\n"
            + code_bullets(lambda code, wanted=severity: code.severity == wanted)
            for severity in ("error", "warning", "note")
        )
    return code_bullets(lambda code: not code.severity and bool(code.flag) == (kind == "flags"))


TABLES = {"options": option_list, "codes": code_list}


def with_tables(page):
    """The page with each of its lists made anew."""
    marked = re.compile(rf"(<!-- ({'|'.join(TABLES)}) ([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return marked.sub(lambda found: f"{found[1]}{TABLES[found[2]](found[3])}\n{found[4]}", page)


if __name__ == "__main__":
    for path in (ROOT / "docs").glob("*.md"):
        if (new := with_tables(old := path.read_text(encoding="utf-8"))) != old:
            path.write_text(new, encoding="utf-8")
