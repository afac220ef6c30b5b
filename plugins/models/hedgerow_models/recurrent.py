"""The FICNet paper's recurrent baselines, which read a flow one feature at a time."""

from flax import nnx

from hedgerow.training import GRU, LSTM, Bidirectional
from hedgerow_models.ficnet_paper import FicNetPaperModel, as_sequence, head

UNITS = 64


class Lstm(FicNetPaperModel):
    """An LSTM of 64 units along the features."""

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        return nnx.Sequential(as_sequence, LSTM(1, UNITS, rngs=rngs), head(UNITS, outputs, rngs))


class BiLstm(FicNetPaperModel):
    """Two LSTMs of 64 units, which read the features in opposite directions."""

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        both = Bidirectional(LSTM(1, UNITS, rngs=rngs), LSTM(1, UNITS, rngs=rngs))
        return nnx.Sequential(as_sequence, both, head(2 * UNITS, outputs, rngs))


class Gru(FicNetPaperModel):
    """A GRU of 64 units along the features."""

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        return nnx.Sequential(as_sequence, GRU(1, UNITS, rngs=rngs), head(UNITS, outputs, rngs))
