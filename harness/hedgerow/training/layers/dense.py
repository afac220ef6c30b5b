"""The dense layer."""

from flax import nnx

from hedgerow.training.layers.first_values import glorot, zeros


class Dense(nnx.Linear):
    """`nnx.Linear` with a Glorot-uniform kernel."""

    def __init__(self, inputs: int, outputs: int, *, rngs: nnx.Rngs) -> None:
        super().__init__(inputs, outputs, kernel_init=glorot, bias_init=zeros, rngs=rngs)
