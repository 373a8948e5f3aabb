"""Logs on disk, and the index of their summaries."""
