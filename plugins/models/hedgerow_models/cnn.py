"""Algorithm 2 of the DDoS paper. A flow is one step, with its features as channels."""

import jax
from flax import nnx

from hedgerow.training import Conv, Dense, Epochs
from hedgerow_models.ddos_paper import DdosPaperModel, as_one_step


class Cnn(DdosPaperModel):
    """The DDoS paper's convolutional network: 64, 32 and 16 filters, then layers of 52 and 26."""

    epochs: Epochs = 35

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        first, second, third, fourth, fifth = self.widths(64, 32, 16, 52, 26)
        return nnx.Sequential(
            as_one_step,
            Conv(inputs, first, 3, rngs=rngs),
            nnx.relu,
            Conv(first, second, 3, rngs=rngs),
            nnx.relu,
            Conv(second, third, 2, rngs=rngs),
            nnx.relu,
            _average,
            Dense(third, fourth, rngs=rngs),
            nnx.relu,
            Dense(fourth, fifth, rngs=rngs),
            nnx.relu,
            Dense(fifth, outputs, rngs=rngs),
        )


def _average(steps: jax.Array) -> jax.Array:
    return steps.mean(axis=0)
