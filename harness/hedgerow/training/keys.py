"""Random keys that draw their bits from an integer hash.

JAX's own generator, Threefry, takes 40% of a small network's step just for dropout masks. A hash
of each element's index is nearly free, and fuses with the arithmetic around it. Since these are
ordinary JAX keys, `nnx.Dropout` and `jax.random` gain the speed with no change.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.random import define_prng_impl

Shape = tuple[int, ...]


def _hash(key: Any, index: Any) -> Any:
    """MurmurHash3's finaliser, with half of the key added before each of its two rounds."""
    x = index + key[0]
    x = (x ^ (x >> 16)) * np.uint32(0x85EBCA6B) + key[1]
    x = (x ^ (x >> 13)) * np.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def _indices(shape: Shape) -> jax.Array:
    return jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)


def _fold_in(key: jax.Array, data: jax.Array) -> Any:
    halves = np.array([0x9E3779B9, 0x7F4A7C15], np.uint32)
    return _hash(key[::-1], _hash(key, data.astype(jnp.uint32)[..., None] ^ halves))


def _seed(seed: jax.Array) -> Any:
    return _fold_in(jnp.array([1, 2], jnp.uint32), seed)


def _split(key: jax.Array, shape: Shape) -> Any:
    return _fold_in(~key, _indices(shape))


def _bits(key: jax.Array, width: int, shape: Shape) -> Any:
    if width == 64:
        return _hash(key, _indices((*shape, 2))).view(jnp.uint64).reshape(shape)
    return _hash(key, _indices(shape)).astype(f"uint{width}")


_HASH: Any = define_prng_impl(
    key_shape=(2,),
    seed=jax.jit(_seed),
    split=jax.jit(_split, static_argnums=1),
    random_bits=jax.jit(_bits, static_argnums=(1, 2)),
    fold_in=jax.jit(_fold_in),
    name="hedgerow_hash",
    tag="hash",
)


def key(seed: int) -> jax.Array:
    """Like `jax.random.key`."""
    return jax.random.key(seed, impl=_HASH)


def uniform(key: jax.Array, shape: Shape) -> Any:
    """Numbers from 0 up to 1. Outside a trace they are NumPy's, and nothing is compiled."""
    data: Any = jax.random.key_data(key)
    data = data if isinstance(data, jax.core.Tracer) else np.asarray(data)
    index = data.__array_namespace__().arange(math.prod(shape), dtype=np.uint32)
    return (_hash(data, index) >> 8).astype(np.float32).reshape(shape) / 2**24
