"""The kinds of value that cross a boundary."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Matrix: TypeAlias = NDArray[np.float32]
Labels: TypeAlias = NDArray[np.int32]


class Frozen(BaseModel):
    """A value that cannot change, and that refuses unknown fields, NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
