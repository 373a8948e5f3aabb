"""Model in, text out: summaries, cards, tables, charts and sites."""
