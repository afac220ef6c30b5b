"""Algorithm 1 of the DDoS paper. A flow is one step, with its features as channels."""

from flax import nnx

from hedgerow.training import LSTM, ClassWeights, Dense, Dropout, Epochs
from hedgerow_models.ddos_paper import DdosPaperModel, as_one_step


class Rnn(DdosPaperModel):
    """The DDoS paper's recurrent network: LSTM layers of 67, 300, 600, 300 and 67."""

    epochs: Epochs = 15
    class_weights: ClassWeights = True

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        def lstm(channels: int, units: int) -> nnx.Module:
            return nnx.Sequential(as_one_step, LSTM(channels, units, rngs=rngs))

        first, second, third, fourth, fifth = self.widths(67, 300, 600, 300, 67)
        return nnx.Sequential(
            lstm(inputs, first),
            lstm(first, second),
            Dropout(0.2, rngs=rngs),
            lstm(second, third),
            Dropout(0.5, rngs=rngs),
            lstm(third, fourth),
            Dropout(0.2, rngs=rngs),
            lstm(fourth, fifth),
            Dropout(0.1, rngs=rngs),
            Dense(fifth, outputs, rngs=rngs),
        )
