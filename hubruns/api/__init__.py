"""Wires the parts together: sources, syncing, and the public functions."""
