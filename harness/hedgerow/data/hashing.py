"""Content hashes that are the same on every machine and in every library version.

The split hangs on these, so a change here is a new protocol version. polars' own `hash` makes
no such promise.
"""

from hashlib import blake2b
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

Hashes: TypeAlias = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)


def mix(first: NDArray[Any], *rest: NDArray[Any] | int) -> Hashes:
    """One hash a row from columns of unsigned integers, in which their order matters."""
    state = np.ones(len(first), np.uint64)
    # Two empty rounds at the end spread the last column over all 64 bits.
    for column in (first, *rest, 0, 0):
        state ^= column
        state *= _ODD
        state ^= state >> 29
    return state


def text_hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")


def column_bits(column: pl.Series) -> NDArray[Any]:
    """An unsigned integer for each cell, equal for equal cells. Every missing cell is alike."""
    if column.dtype == pl.String:
        texts = column.drop_nulls().unique()
        hashes = np.fromiter(map(text_hash, texts.to_list()), np.uint64, len(texts))
        found = column.replace_strict(texts, pl.Series(hashes), default=0, return_dtype=pl.UInt64)
        return found.to_numpy()
    values = column.to_numpy() + 0  # Adding 0 turns -0.0 into 0.0.
    values[~np.isfinite(values)] = np.nan
    return np.asarray(values).view(f"u{values.itemsize}")
