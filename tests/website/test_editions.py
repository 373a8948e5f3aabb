"""A site's memory of its earlier editions."""

from dataclasses import replace

from hubruns.core.board import Board, Row, Rules, Standings, Unranked
from hubruns.core.match import Matches
from hubruns.website.editions import MAX_EDITIONS, add_edition, with_movement, without_names


def standings(*names, top=None, metric="reward"):
    rows = tuple(Row(name, -float(rank), rank) for rank, name in enumerate(names, 1))
    below = rows[top:] if top else ()
    unranked = tuple(Unranked(row.name, "Toy", "outside-top", "", "") for row in below)
    return Standings((Board("Toy", metric, rows[:top], below_top=below),), unranked, Rules())


def history_of(*editions):
    history = None
    for edition in editions:
        history = add_edition(history, edition, dict)
    return history


def moves(*editions):
    (board,) = with_movement(editions[-1], history_of(*editions)).boards
    return {row.name: (row.movement, row.previous_rank) for row in board.rows}


def test_each_rank_is_kept_and_a_repeat_adds_no_edition():
    history = history_of(
        standings("a", "b"), standings("a", "b"), standings("c", "b", "a"), standings("c", "b", "a")
    )
    assert [edition.number for edition in history.editions] == [1, 2]
    (board,) = history.boards
    assert dict(zip(board.names, zip(*board.ranks, strict=True), strict=True)) == {
        "a": (1, 3),
        "b": (2, 2),
        "c": (None, 1),
    }


def test_a_row_that_leaves_makes_an_edition_though_no_other_rank_changes():
    assert moves(standings("b", "a", "c"), standings("a", "b", "c"), standings("a", "b")) == {
        "a": ("same", 1),
        "b": ("same", 2),
    }


def test_a_run_that_climbs_into_the_top_is_not_new():
    assert moves(standings("a", "b", "c", top=1), standings("c", "a", "b", top=1)) == {"c": ("up", 3)}


def test_a_run_that_was_unranked_for_a_while_keeps_its_past():
    broken = replace(standings("b"), unranked=(Unranked("a", "Toy", "no-score", "", ""),))
    (board,) = history_of(standings("a", "b"), broken, standings("b", "a")).boards
    assert [ranks[board.names.index("a")] for ranks in board.ranks] == [1, None, 2]


def test_ranks_by_another_metric_give_no_movement():
    assert moves(standings("a", "b"), standings("b", "a", metric="elo")) == {
        "b": (None, None),
        "a": (None, None),
    }


def test_a_long_history_is_thinned_and_its_ranks_stay_with_their_editions():
    def order(number):
        return [*"bcdefgh"[: number % 7], "a", *"bcdefgh"[number % 7 :]]

    history = history_of(*(standings(*order(number)) for number in range(1, 201)))
    numbers = [edition.number for edition in history.editions]
    assert len(numbers) == MAX_EDITIONS and numbers[0] == 1 and numbers[-30:] == list(range(171, 201))
    (board,) = history.boards
    assert [ranks[board.names.index("a")] for ranks in board.ranks] == [number % 7 + 1 for number in numbers]


def test_a_leagues_edition_is_dated_by_its_last_game_if_that_is_after_the_last_commit():
    def league(as_of):
        games = Matches(["a", "b"], [0], [1], [1.0], times=[1767225600.0], dated=True)
        return replace(standings("a", "b"), as_of=as_of, matches=games)

    assert history_of(league("2023-11-14T22:13:20Z")).editions[0].as_of == "2026-01-01T00:00:00Z"
    assert history_of(league("2026-02-01T00:00:00Z")).editions[0].as_of == "2026-02-01T00:00:00Z"


def test_thinning_spares_a_board_that_has_long_been_absent():
    league = [standings("a", "b", metric="rating"), standings("b", "a", metric="rating")]
    logs = [standings("a", "b"), standings("b", "a")]
    history = history_of(*logs * 5, *league, *logs * 100)
    (absent,) = (board for board in history.boards if board.key == "toy rating")
    assert len(history.editions) == MAX_EDITIONS
    assert (absent.numbers, absent.names, absent.ranks) == ([11, 12], ["b", "a"], [[2, 1], [1, 2]])


def test_runs_that_differ_in_case_keep_their_own_ranks():
    before, after = standings("ppo", "sac", "PPO"), standings("ppo", "PPO", "SAC")
    assert moves(before, after) == {"ppo": ("same", 1), "PPO": ("up", 3), "SAC": ("new", None)}
    assert len(history_of(before, before).editions) == 1


def test_groups_that_meet_or_part_move_only_the_players_whose_group_goes_on():
    def league(*groups):
        rows = tuple(
            Row(name, -float(rank), rank, group=group, source="matches")
            for group, names in enumerate(groups, 1)
            for rank, name in enumerate(names, 1)
        )
        return Standings((Board("Toy", "rating", rows),), (), Rules())

    regrouped = dict.fromkeys("xy", ("regrouped", None))
    apart, together = league("abc", "xy"), league("axbyc")
    assert moves(apart, together) == {"a": ("same", 1), "b": ("down", 2), "c": ("down", 3), **regrouped}
    assert moves(together, apart) == {"a": ("same", 1), "b": ("up", 3), "c": ("up", 5), **regrouped}
    assert set(moves(league("ab", "xy"), league("axby")).values()) == {("regrouped", None)}
    # A group's number changes when another outgrows it.
    assert moves(apart, league("yxmn", "abc"))["y"] == ("up", 2)


def test_no_two_editions_carry_one_date():
    times = ["2026-01-01T10:00:01Z", "2026-01-01T10:00:50Z", "2026-01-02T00:00:00Z"]
    editions = (
        replace(standings(*names), as_of=time) for names, time in zip(("ab", "ba", "ab"), times, strict=True)
    )
    assert [edition.as_of for edition in history_of(*editions).editions] == [times[0], None, times[2]]


def test_a_name_that_is_removed_moves_nobody_and_leaves_no_gap():
    now = standings("a", "c", "b")
    history = without_names(history_of(standings("a", "hidden", "b", "c"), now), {"hidden"})
    (board,) = with_movement(now, history).boards
    assert [(row.movement, row.previous_rank) for row in board.rows] == [("same", 1), ("up", 3), ("down", 2)]
