"""Moved to `league`."""

from hubruns.play.league import two_team_behavior as two_team_behavior
