"""Match files as spreadsheets save them."""

import pytest

from hubruns.core.errors import BadFileError
from hubruns.results.match_rows import MatchColumns, parse_matches

CHALLENGE = "model1,model2,timestamp,result\nJosé/a,b/b,30,1.0\nb/b,c/c,10,0.5\nc/c,José/a,20,0.0\n"
GAMES = [("José/a", "b/b", 1), ("b/b", "c/c", 0.5), ("c/c", "José/a", 0)]
EUROPEAN = CHALLENGE.replace(",", ";").replace(".", ",")


def games(data, **columns):
    found = parse_matches(data if isinstance(data, bytes) else data.encode(), MatchColumns(**columns))
    return [
        (found.players[a], found.players[b], r)
        for a, b, r in zip(found.first, found.second, found.results, strict=True)
    ]


@pytest.mark.parametrize(
    "data",
    [
        CHALLENGE,
        CHALLENGE.encode("utf-8-sig"),
        CHALLENGE.replace(",", "\t").encode("utf-16"),
        CHALLENGE.replace("\n", "\r"),
        EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
        f"sep=;\nSeason 1, final round;;;\n;;;\n{EUROPEAN};;;\n\n",
        CHALLENGE.replace("model1,model2,timestamp,result", " Model 1 ,MODEL_2,Timestamp,Result"),
        "left,right,winner\nJosé/a,b/b,left\nb/b,c/c,Tie\nc/c,José/a,RIGHT\n",
        "player1,player2,winner\nJosé/a,b/b,José/a\nb/b,c/c,draw\nc/c,José/a,josé/A\n",
        "home_team,away_team,home_score,away_score\nJosé/a,b/b,10,9\nb/b,c/c,0,0\nc/c,José/a,1,2\n",
    ],
)
def test_every_form_gives_the_same_games(data):
    assert games(data) == GAMES


def test_flags_name_other_columns():
    text = "Blue,Red,b,r\nJosé/a,b/b,2,1\nb/b,c/c,1,1\nc/c,José/a,0,1\n"
    assert games(text, players=("blue", "red"), result=("b", "r")) == GAMES
    with pytest.raises(BadFileError, match="--player-columns"):
        games(text)
    with pytest.raises(BadFileError, match="Did you mean blue"):
        games(text, players=("bleu", "red"), result=("b", "r"))


def test_unusable_rows_are_reported_by_line():
    found = parse_matches(
        (CHALLENGE + ",b/b,1,1\n\nb/b, b/b,1,1\nb/b,c/c,1,2\nb/b,c/c\nb/b,c/c,1,0,5\n").encode(),
        MatchColumns(),
    )
    assert len(found.results) == 3
    assert found.skipped == [
        *((5, "an empty name"), (7, "a match against itself"), (8, "an unknown result")),
        *((9, "an unknown result"), (10, "more cells than the header")),
    ]


@pytest.mark.parametrize("time", ["01/02/2024", "1.68E+09", ""])
def test_an_ambiguous_time_is_refused_where_order_counts(time):
    text = CHALLENGE.replace(",10,", f",{time},")
    assert games(text) == GAMES
    with pytest.raises(BadFileError, match="line 3"):
        parse_matches(text.encode(), MatchColumns(), need_times=True)


@pytest.mark.parametrize(
    "dates",
    [
        ("13/01/1970", "02/01/1970"),
        ("1/13/1970 0:00", "1/2/1970"),
        ("13 Jan 1970", "2 Jan 1970"),
        ("1970-01-13T01:00+01:00", "86400"),
    ],
)
def test_dates_that_can_be_read_in_one_way_only(dates):
    text = "left,right,winner,date\n" + "".join(f"a,b,left,{date}\n" for date in dates)
    assert parse_matches(text.encode(), MatchColumns(), need_times=True).times == [12 * 86_400, 86_400]
