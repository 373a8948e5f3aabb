"""The frozen dataclasses that the other parts pass to each other."""
