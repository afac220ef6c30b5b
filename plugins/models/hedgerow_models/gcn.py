"""The FICNet paper's graph baseline: two graph convolutions over nearest neighbours.

The graph's nodes are training rows. Any other row links to its nearest nodes and nothing links
back, so test rows never meet. As every row has the same number of links, the normalisation of
Kipf and Welling (2017) is a plain mean over the row and its neighbours.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from numpy.typing import NDArray
from pydantic import Field

from hedgerow.contracts import Labels, Problem, Rows, TrainingLog
from hedgerow.training import Dense, Dropout, in_chunks
from hedgerow_models.ficnet_paper import FicNetPaperModel


class Gcn(FicNetPaperModel):
    """A two-layer graph convolutional network over each row's nearest training rows."""

    neighbours: int = Field(5, ge=1)
    """How many nodes each row links to."""
    nodes: int = Field(10_000, ge=2, le=2**24)
    """The most training rows that become nodes; the largest classes are thinned first."""

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        return Network(self.neighbours, inputs, outputs, rngs)

    def train(
        self, module: Any, problem: Problem, train: Rows, validation: Rows, seed: int
    ) -> TrainingLog:
        chosen = _by_turns(train.y, seed)[: self.nodes]
        nodes = jnp.asarray(train.x[chosen])
        count = min(self.neighbours, len(chosen) - 1)
        own = np.full(len(train), -1, np.int32)
        own[chosen] = np.arange(len(chosen))

        def linked(rows: Rows, own: Labels) -> Rows:
            links = in_chunks(lambda x, own: _nearest(nodes, x, own, count), rows.x, own)
            return Rows(np.hstack([rows.x, links], dtype=np.float32), rows.y)

        # The links never change, so they are found once, and travel as extra columns.
        train, validation = linked(train, own), linked(validation, np.full_like(validation.y, -1))
        module.layers.nodes = nnx.Variable(nodes)
        module.layers.means = nnx.Variable(module.layers.gather(jnp.asarray(train.x[chosen]))[0])
        return super().train(module.layers, problem, train, validation, seed)


class Network(nnx.Module):
    keeps_rows = True

    def __init__(self, neighbours: int, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.neighbours = neighbours
        self.layers = Layers(inputs, outputs, rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        nodes = self.layers.nodes[...]
        count = min(self.neighbours, len(nodes) - 1)
        links = _nearest(nodes, jax.lax.stop_gradient(x), jnp.full(len(x), -1), count)
        return self.layers(jnp.hstack([x, links.astype(x.dtype)]))


class Layers(nnx.Module):
    """Takes each row's features, followed by the numbers of its neighbours."""

    def __init__(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> None:
        self.nodes = nnx.Variable(jnp.zeros((2, inputs)))
        self.means = nnx.Variable(jnp.zeros((2, inputs)))
        self.first = Dense(inputs, 64, rngs=rngs)
        self.dropout = Dropout(0.3, rngs=rngs)
        self.second = Dense(64, 1 if outputs == 2 else outputs, rngs=rngs)

    def gather(self, linked: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The mean of each row and its neighbours, and its links."""
        x, links = jnp.split(linked, [self.nodes.shape[1]], axis=1)
        links = links.T.astype(jnp.int32)
        return (x + self.nodes[...][links].sum(axis=0)) / (len(links) + 1), links

    def __call__(self, linked: jax.Array) -> jax.Array:
        own, links = self.gather(linked)
        means = jnp.concatenate([own[None], self.means[...][links]])
        return self.second(self.dropout(nnx.relu(self.first(means))).mean(axis=0))


@jax.jit(static_argnums=3)
def _nearest(nodes: jax.Array, x: jax.Array, own: jax.Array, count: int) -> jax.Array:
    """The nodes nearest to each row, but for the node that is the row itself."""
    # A matrix product would be quicker, but its rounding, and so the neighbours, would depend on
    # the size of the batch.
    distances = sum((row[:, None] - node) ** 2 for row, node in zip(x.T, nodes.T, strict=True))
    itself = own[:, None] == jnp.arange(len(nodes))
    return jax.lax.top_k(jnp.where(itself, -jnp.inf, -distances), count)[1]


def _by_turns(y: Labels, seed: int) -> NDArray[np.intp]:
    """The rows in a random order in which the classes take turns."""
    shuffler = np.random.default_rng(seed)
    turn = np.empty(len(y), np.intp)
    for label, count in enumerate(np.bincount(y)):
        turn[y == label] = shuffler.permutation(count)
    return np.argsort(turn, kind="stable")
