"""What FICNet and its baselines share.

Juboraj et al., "FICNet: A Deep Learning Framework for Intrusion Detection in Agricultural
Internet of Things". The paper names its baselines and gives no layers for them.
"""

import jax
from flax import nnx

from hedgerow.training import BatchSize, Dense, Dropout, Epochs, FlaxModel


class FicNetPaperModel(FlaxModel):
    """Z-scores, and Adam for up to 50 epochs in batches of 256, with a patience of 10."""

    epochs: Epochs = 50
    batch_size: BatchSize = 256


def as_sequence(x: jax.Array) -> jax.Array:
    """Each flow as a sequence of its features, with one channel."""
    return x.T[:, :, None]


def head(inputs: int, classes: int, rngs: nnx.Rngs) -> nnx.Sequential:
    """FICNet's last two layers, which its baselines end in too. Two classes get one logit."""
    return nnx.Sequential(
        Dense(inputs, 64, rngs=rngs),
        nnx.relu,
        Dropout(0.3, rngs=rngs),
        Dense(64, 1 if classes == 2 else classes, rngs=rngs),
    )
