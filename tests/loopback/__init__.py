"""A Hub on 127.0.0.1 that the unmodified huggingface_hub client talks to."""

from tests.loopback.server import Hub

__all__ = ["Hub"]
