"""Pure functions over the model: scores, findings, boards, ratings and groups."""
