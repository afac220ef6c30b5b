"""What a row costs a module, which decides how its work is cut up and compiled."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import jax
import jax.numpy as jnp
from flax import nnx
from jax.extend.core import jaxprs_in_params

from hedgerow.training.keys import Shape
from hedgerow.training.recipe import Batch, cross_entropy
from hedgerow.training.skeleton import Skeleton, arrays

ROWS = 61
"""A prime, so that arrays which grow with the rows can be told from those which do not."""
_CACHED = 2**17
"""How many numbers a layer may give before the next finds them gone from a core's cache."""


@dataclass(frozen=True)
class Cost:
    products: float
    """Multiply-adds for a row."""
    widest: int
    """The most numbers that any step gives for a row."""
    parameters: int
    convolves: bool
    """Whether it holds a convolution primitive, whose gradient is 20 to 35 times slower on a CPU
    inside a compiled loop."""

    @classmethod
    def of(cls, module: nnx.Module, row: Shape, loss: Any = cross_entropy) -> Self:
        equations = list(_equations(traced(module, row, loss).jaxpr, 1))
        sizes = [getattr(out.aval, "size", 0) for each, _ in equations for out in each.outvars]
        return cls(
            sum(times * _products(each) for each, times in equations) / ROWS,
            max([*row, *(size // ROWS for size in sizes if size % ROWS == 0)]),
            sum(array.size for array in arrays(module)[0]),
            any(each.primitive.name == "conv_general_dilated" for each, _ in equations),
        )

    @property
    def rows_at_once(self) -> int:
        """As many as stay in the cache, unless fetching the weights again would cost more."""
        rows: int = 2 ** int(math.log2(max(_CACHED, self.parameters) / self.widest + 1))
        return min(max(rows, 16), 1024)


def traced(module: nnx.Module, row: Shape, loss: Any = cross_entropy) -> Any:
    """The module's program for some rows, or that of a loss that may use it otherwise."""
    weights, structure = jax.tree.flatten(arrays(module))
    shapes = tuple(jax.ShapeDtypeStruct(each.shape, each.dtype) for each in weights)
    return _traced(Skeleton.of(module), structure, shapes, row, loss)


@lru_cache(maxsize=16)
def _traced(skeleton: Skeleton, structure: Any, shapes: Any, row: Shape, loss: Any) -> Any:
    def apply(weights: Any, x: jax.Array) -> Any:
        module = skeleton.build(*weights)
        if loss is cross_entropy:
            return module(x)
        return loss(module, Batch(x, jnp.zeros(ROWS, jnp.int32), jnp.float32(1)))

    rows = jax.ShapeDtypeStruct((ROWS, *row), jnp.float32)
    return jax.make_jaxpr(apply)(jax.tree.unflatten(structure, shapes), rows)


def _equations(jaxpr: Any, times: int) -> Iterator[tuple[Any, int]]:
    """Every step, and how often it runs."""
    for each in jaxpr.eqns:
        yield each, times
        for inner in jaxprs_in_params(each.params):
            yield from _equations(inner, times * each.params.get("length", 1))


def _products(equation: Any) -> float:
    numbers = equation.params.get("dimension_numbers")
    if equation.primitive.name == "dot_general":
        terms = math.prod(equation.invars[0].aval.shape[axis] for axis in numbers[0][0])
    elif equation.primitive.name == "conv_general_dilated":
        kernel = equation.invars[1].aval
        terms = kernel.size / kernel.shape[numbers.rhs_spec[0]]
    else:
        return 0
    return float(terms * equation.outvars[0].aval.size)
