"""Hedgerow's own detector: a forest's boundaries, in a network small enough for any gateway."""

from hedgerow_models.sprout.model import Sprout

__all__ = ["Sprout"]
