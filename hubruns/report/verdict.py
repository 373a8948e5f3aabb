"""The old place of `headline`."""

from hubruns.report.phrases import headline as headline
