"""Algorithm 3 of the DDoS paper."""

from flax import nnx

from hedgerow.training import Dense, Dropout
from hedgerow_models.ddos_paper import DdosPaperModel


class Dnn(DdosPaperModel):
    """The DDoS paper's dense network: layers of 134, 60 and 26, with dropout."""

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        first, second, third = self.widths(134, 60, 26)
        return nnx.Sequential(
            Dense(inputs, first, rngs=rngs),
            nnx.relu,
            Dropout(0.2, rngs=rngs),
            Dense(first, second, rngs=rngs),
            nnx.relu,
            Dropout(0.2, rngs=rngs),
            Dense(second, third, rngs=rngs),
            nnx.relu,
            Dropout(0.2, rngs=rngs),
            Dense(third, outputs, rngs=rngs),
        )
