"""Keras's first weights, worked out by NumPy, since JAX would compile a program for each shape."""

import math
from typing import Any

import jax
import numpy as np

from hedgerow.training import keys


def zeros(key: Any, shape: keys.Shape, dtype: Any = np.float32) -> Any:
    return jax.device_put(np.zeros(shape, dtype))


def glorot(key: jax.Array, shape: keys.Shape, dtype: Any = np.float32) -> Any:
    """Uniform, for a kernel whose last two axes are its inputs and outputs."""
    limit = math.sqrt(6 / (sum(shape[-2:]) * math.prod(shape[:-2])))
    return jax.device_put((limit * (2 * keys.uniform(key, shape) - 1)).astype(dtype))


def orthogonal(key: jax.Array, shape: keys.Shape) -> Any:
    """A wide matrix with orthonormal rows."""
    size, angle = keys.uniform(key, (2, *shape[::-1]))
    xp = size.__array_namespace__()
    q, r = xp.linalg.qr(xp.sqrt(-2 * xp.log1p(-size)) * xp.cos(2 * math.pi * angle))
    return jax.device_put((q * xp.sign(r.diagonal())).T.copy())
