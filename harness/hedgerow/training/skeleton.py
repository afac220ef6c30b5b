"""A module as plain lists of arrays, which JAX passes around far faster than a graph of objects."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import jax
from flax import nnx

from hedgerow.training.layers.conv import speed_up

Arrays: TypeAlias = list[jax.Array]


@dataclass(frozen=True)
class Skeleton:
    """A module without its arrays. Equal skeletons share their compiled code."""

    graph: Any
    structure: Any

    @classmethod
    def of(cls, module: nnx.Module) -> Self:
        graph, *states = nnx.split(module, nnx.Param, ...)
        return cls(graph, jax.tree.structure(states))

    def build(self, params: Arrays, rest: Arrays) -> Any:
        """A module of its own around these arrays."""
        module = nnx.merge(self.graph, *jax.tree.unflatten(self.structure, [*params, *rest]))
        speed_up(module)
        return module


def arrays(module: nnx.Module) -> tuple[Arrays, Arrays]:
    """What the optimiser changes, and the rest: running statistics, random keys, constants."""
    _, params, *rest = nnx.split(module, nnx.Param, ...)
    return jax.tree.leaves(params), jax.tree.leaves(rest)
