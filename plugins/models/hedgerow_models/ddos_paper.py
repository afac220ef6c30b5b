"""What the three networks of the DDoS paper share.

Ferrag et al., "Deep Learning-Based Intrusion Detection for Distributed Denial of Service Attack
in Agriculture 4.0", Electronics, 2021.
"""

import jax
from pydantic import Field

from hedgerow.training import FlaxModel, Patience


class DdosPaperModel(FlaxModel):
    """Adam for a fixed number of epochs, with widths that one option can replace."""

    patience: Patience = None
    hidden_nodes: int | None = Field(None, ge=1)
    """The width of every hidden layer; if unset, the widths of the paper's algorithm."""

    def widths(self, *published: int) -> list[int]:
        return [self.hidden_nodes or width for width in published]


def as_one_step(x: jax.Array) -> jax.Array:
    """Each flow as a sequence of one step, whose channels are its features."""
    return x[None]
