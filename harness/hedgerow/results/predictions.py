"""What a detector said about each row, kept so that no comparison has to train again."""

import base64
import zlib
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import Frozen

_MAX_BYTES = 400_000_000


class Packed(Frozen):
    """A one-dimensional array as text: little-endian bytes, zlib, base64."""

    dtype: Literal["<u2", "<u4", "<f4"]
    data: str

    @classmethod
    def of(cls, values: NDArray[Any], dtype: Literal["<u2", "<u4", "<f4"]) -> Self:
        squeezed = zlib.compress(values.astype(dtype).tobytes())
        return cls(dtype=dtype, data=base64.b64encode(squeezed).decode())

    def array(self) -> NDArray[Any]:
        # A stranger's few kilobytes must not unpack to fill the memory.
        raw = zlib.decompressobj().decompress(base64.b64decode(self.data), _MAX_BYTES)
        return np.frombuffer(raw, self.dtype)


class Predictions(Frozen):
    """One part of the split, in the order that every model of the study shares."""

    originals: Packed
    """Each row's original class, as its place in `Result.split.classes`."""
    repeats: Packed
    decisions: Packed
    attack_scores: Packed
    """The sum of the attack classes' scores."""
