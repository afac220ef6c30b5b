"""The dense layer."""

from flax import nnx


class Dense(nnx.Linear):
    """`nnx.Linear` with a Glorot-uniform kernel."""

    def __init__(self, inputs: int, outputs: int, *, rngs: nnx.Rngs) -> None:
        super().__init__(inputs, outputs, kernel_init=nnx.initializers.glorot_uniform(), rngs=rngs)
