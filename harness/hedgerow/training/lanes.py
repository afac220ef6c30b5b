"""Two cores on one batch, each taking half of its rows through the whole step.

XLA would share out every operation, and small ones take less time than waking a thread.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxlib.xla_client import make_cpu_client

AXIS = "lanes"
COUNT = 2
"""The same on any machine and for any number of jobs, since the results depend on it."""


@cache
def _mesh() -> Mesh:
    # JAX's own client has one device, unless it was told otherwise before its first use.
    client: Any = make_cpu_client(num_devices=COUNT)
    return Mesh(np.array(client.devices()), (AXIS,))


def in_every_lane(function: Callable[..., Any]) -> Callable[..., Any]:
    """The lanes are given the same arguments, and must come to the same answer."""
    same = PartitionSpec()
    return jax.shard_map(function, mesh=_mesh(), in_specs=same, out_specs=same, check_vma=False)


def spread(arrays: Any) -> Any:
    """A copy for each lane."""
    return _moved(arrays, NamedSharding(_mesh(), PartitionSpec()))


def collected(arrays: Any) -> Any:
    """Back on JAX's own device."""
    return _moved(arrays, None)


def own_rows(rows: jax.Array) -> jax.Array:
    return rows.reshape(COUNT, -1)[jax.lax.axis_index(AXIS)]


def own_keys(arrays: Any) -> Any:
    """With each random key changed, so that the lanes do not drop the same cells."""
    lane = jax.lax.axis_index(AXIS)
    return jax.tree.map(lambda x: _folded(x, lane) if _is_key(x) else x, arrays)


def shared_keys(before: Any, after: Any) -> Any:
    """Undo `own_keys`. A stream of keys moves on by its count, so its key can stay."""
    return jax.tree.map(lambda old, new: old if _is_key(old) else new, before, after)


def mean(arrays: Any) -> Any:
    """Over the lanes, as one array, since they wait for each other at each."""
    flat, restore = ravel_pytree(arrays)
    return restore(jax.lax.pmean(flat, AXIS))


def _folded(keys: jax.Array, lane: jax.Array) -> jax.Array:
    return jax.vmap(jax.random.fold_in, (0, None))(keys.ravel(), lane).reshape(keys.shape)


def _is_key(array: Any) -> bool:
    return jax.numpy.issubdtype(array.dtype, jax.dtypes.prng_key)


def _moved(arrays: Any, place: NamedSharding | None) -> Any:
    """Two clients can only pass arrays by way of NumPy."""

    def move(x: Any) -> Any:
        if _is_key(x):
            return jax.random.wrap_key_data(
                move(jax.random.key_data(x)), impl=jax.random.key_impl(x)
            )
        return jax.device_put(np.asarray(x), place)

    return jax.tree.map(move, arrays)
