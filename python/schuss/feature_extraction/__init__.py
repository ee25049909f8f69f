"""Features from what is not a table."""

from . import text

__all__ = ["text"]
