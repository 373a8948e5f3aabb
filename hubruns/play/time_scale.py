"""Moved to `run_policies`."""

from hubruns.play.run_policies import name_other_time_scales as name_other_time_scales
