"""The FICNet paper's plain convolutional baseline."""

import jax
from flax import nnx

from hedgerow.training import Conv
from hedgerow_models.ficnet_paper import FicNetPaperModel, as_sequence, head


class BasicCnn(FicNetPaperModel):
    """Two convolutions along the features, with none of FICNet's additions."""

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        return nnx.Sequential(
            as_sequence,
            Conv(1, 64, 3, rngs=rngs),
            nnx.relu,
            Conv(64, 64, 3, rngs=rngs),
            nnx.relu,
            _flatten,
            head(inputs * 64, outputs, rngs),
        )


def _flatten(maps: jax.Array) -> jax.Array:
    return maps.swapaxes(0, 1).reshape(maps.shape[1], -1)
