"""The files that playing writes and boards read, and the scores and ratings computed from them.

- Episodes: `episode_file` is the format, and `episode_scores` scores policies from it.
- Matches: `match_rows` parses any contest's results.
- `named_files` reads the episode and match files that the user named.
- `games_file` writes the match file of `hubruns match`, and `game_details` tells its games apart.
- `results_file` locks and appends to an episode or games file.
- `refusals` and `local_names` are the JSON files kept beside those.
- `ratings` rates the players of matches.
"""
