"""Evaluating, keying and serialising recipes."""

from .evaluation import points_of

__all__ = ["points_of"]
