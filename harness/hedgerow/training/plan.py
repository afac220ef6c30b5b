"""How the steps of training are to be run. Nothing here looks at the machine's load or cores."""

from dataclasses import dataclass
from typing import Self

import jax
from flax import nnx

from hedgerow.training import lanes
from hedgerow.training.compiler import Sharing
from hedgerow.training.cost import Cost
from hedgerow.training.recipe import Recipe, cross_entropy

LONG = 2e7
"""Multiply-adds in a forward pass, from which a step takes a millisecond or more."""
MERGING = 1000
"""Multiply-adds that lanes must save, for each parameter whose gradients they have to merge."""


@dataclass(frozen=True)
class Plan:
    looped: bool
    """Many steps in one compiled loop, which saves a dispatch for each."""
    lanes: bool
    threads: Sharing

    @classmethod
    def of(cls, module: nnx.Module, recipe: Recipe, cost: Cost, rows: int) -> Self:
        """For batches of this many rows."""
        work, looped = rows * cost.products, not cost.convolves
        if work < LONG:
            return cls(looped, False, "small products")
        pays = work > LONG + MERGING * cost.parameters and jax.default_backend() == "cpu"
        if pays and rows % lanes.COUNT == 0 and _rows_never_meet(module, recipe):
            return cls(looped, True, "products")
        return cls(looped, False, "every operation")


def _rows_never_meet(module: nnx.Module, recipe: Recipe) -> bool:
    """But in batch norm. A loss, a transform or a variable of the author's own might mix them."""
    norms = sum(isinstance(node, nnx.BatchNorm) for _, node in nnx.iter_graph(module))
    others = jax.tree.leaves(nnx.state(module, nnx.Not((nnx.Param, nnx.RngState))))
    return recipe.loss is cross_entropy and not recipe.transform and len(others) == 2 * norms
