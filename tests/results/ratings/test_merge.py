"""Joining match files: names, policies, repeated games and conditions."""

import pytest

from hubruns.core.match import NamedMatchFile
from hubruns.results.match_rows import MatchColumns, parse_matches
from hubruns.results.ratings.merge import merge

DAY = 1_780_000_000
OLD, NEW, OTHER = "a" * 64, "b" * 64, "c" * 64
LEAGUE = "model1,model2,timestamp,result,seed,behavior,build,settings,sha256_1,sha256_2"
PLAIN = "model1,model2,timestamp,result"


def file(name, header, *rows):
    return NamedMatchFile(name, parse_matches("\n".join([header, *rows]).encode(), MatchColumns()))


def game(time, policy, result=1, seed=1, build="Game@1"):
    return f"x/new,y/same,{DAY + time},{result},{seed},Game,{build},sampled,{policy},{OTHER}"


def games(merged):
    found = merged.matches
    return [
        (found.players[found.first[i]], found.players[found.second[i]], found.results[i])
        for i in found.in_order()
    ]


def test_files_with_dates_are_interleaved():
    one = file("one.csv", PLAIN, f"a,b,{DAY + 1},1", f"a,b,{DAY + 3},0", "a,,1,1")
    two = file("two.csv", "left,right,date,winner", f"b,c,{(DAY + 2) * 1000},tie")
    merged = merge([one, two])
    assert games(merged) == [("a", "b", 1), ("b", "c", 0.5), ("a", "b", 0)]
    assert merged.matches.skipped == [(4, "an empty name in one.csv")]
    assert games(merge([one, two], deadline=DAY + 2)) == [("a", "b", 1)]


def test_files_without_dates_follow_each_other_in_their_own_order():
    one = file("one.csv", PLAIN, "a,b,3,0", "a,b,1,1", "a,b,2,0.5")
    merged = merge([one, file("two.csv", PLAIN, "c,b,1,1")])
    assert games(merged) == [("a", "b", 1), ("a", "b", 0.5), ("a", "b", 0), ("c", "b", 1)]
    assert merged.matches.dates is None


def test_two_names_of_one_player_cannot_play_each_other():
    merged = merge([file("m.csv", PLAIN, "al,al/x,1,1", "al,b,1,1")], lambda name: name.replace("al/x", "al"))
    assert (games(merged), merged.matches.skipped) == ([("al", "b", 1)], [(2, "a match against itself")])


def test_the_latest_policy_does_not_inherit_games():
    files = [file("g.csv", LEAGUE, game(2, NEW, 0), game(1, OLD))]
    merged = merge(files, labels={NEW: "x/new", OTHER: "y/same"})
    assert games(merged) == [("x/new (policy aaaaaaaa)", "y/same", 1), ("x/new", "y/same", 0)]
    assert merged.unlabelled == {"x/new (policy aaaaaaaa)": "x/new"} and not merged.matches.notes


def test_a_policy_is_one_player_under_whatever_names_it_played():
    files = [file("g.csv", LEAGUE, game(1, OLD), game(2, OLD, 0).replace("x/new", "x/renamed"))]
    merged = merge(files, labels={OLD: "label", OTHER: "y/same"})
    assert games(merged) == [("label", "y/same", 1), ("label", "y/same", 0)]


def test_a_leagues_game_counts_once_in_overlapping_files():
    monday = file("monday.csv", LEAGUE, game(1, OLD), game(1, OLD))
    friday = file("friday.csv", LEAGUE, game(1, OLD), game(1, OLD), game(1, OLD), game(1, OLD, seed=2))
    merged = merge([monday, friday]).matches
    assert len(merged.results) == 4
    assert merged.skipped == [(line, "repeating an earlier game in friday.csv") for line in (2, 3)]


@pytest.mark.parametrize("between", [[], [LEAGUE]])
@pytest.mark.parametrize("times", [(1, 1, 1, 1, 1), (1, 1, 2, 2, 3)])
def test_joined_games_without_ids_count_once_and_equal_games_of_one_second_all_count(between, times):
    rows = [game(time, OLD, result) for time, result in zip(times, (1, 1, 0, 0.5, 1), strict=True)]
    joined = file("joined.csv", LEAGUE, *rows, *between, *rows, game(9, OLD, 0))
    assert list(merge([joined]).matches.results) == [1, 1, 0, 0.5, 1, 0]


def test_a_later_export_of_the_same_matches_adds_only_its_new_ones():
    rows = [f"a,b,{DAY + 1},1", f"a,b,{DAY + 1},1", f"a,b,{DAY + 62},0"]
    later = file("two.csv", PLAIN, *rows, f"a,b,{DAY + 1},1", f"a,b,{DAY + 90},0.5")
    merged = merge([file("one.csv", PLAIN, *rows), later]).matches
    assert sorted(merged.results) == [0, 0.5, 1, 1, 1] and not merged.notes
    assert [line for line, _ in merged.skipped] == [2, 3, 4]


def test_other_repeated_matches_stay_with_a_note():
    merged = merge([file(name, PLAIN, f"a,b,{DAY},1") for name in ("one.csv", "two.csv")]).matches
    assert len(merged.results) == 2 and merged.notes[0].startswith("two.csv has 1 match whose players")


def test_only_the_build_of_most_games_is_rated_and_matches_by_name_are_told_of():
    league = file("g.csv", LEAGUE, game(1, OLD, 0, build="Game@2"), game(2, OLD), game(3, OLD))
    merged = merge([league, file("old.csv", PLAIN, f"a,b,{DAY},0.5")]).matches
    assert list(merged.results) == [1, 1, 0.5]
    assert "Left out: 1 game of Game in Game@2" in merged.notes[0] and "1 match of unknown" in merged.notes[1]
