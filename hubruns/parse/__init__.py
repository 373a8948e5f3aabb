"""Bytes in, model out: one module per format, and `run`, which merges them."""
