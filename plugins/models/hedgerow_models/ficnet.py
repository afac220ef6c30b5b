"""FICNet, as section 3.2 of its paper gives it."""

import jax
from flax import nnx

from hedgerow.training import BatchNorm, Conv, Dense, Dropout, LearningRate, ParallelConv, Recipe
from hedgerow_models.ficnet_paper import FicNetPaperModel, as_sequence, head

CHANNELS = 96


class FicNet(FicNetPaperModel):
    """FICNet: multi-scale convolutions, two residual blocks and channel attention."""

    learning_rate: LearningRate = 1e-4
    multi_scale: bool = True
    """Read the features with kernels of widths 1, 3 and 5; if false, with width 3 alone."""
    attention: bool = True
    """Weigh the channels by squeeze and excitation."""
    residuals: bool = True
    """Add each block's input to its output."""

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        return Network(self, outputs, rngs)

    def recipe(self) -> Recipe:
        return super().recipe().model_copy(update={"l2": 1e-4})


class Network(nnx.Module):
    def __init__(self, options: FicNet, outputs: int, rngs: nnx.Rngs) -> None:
        widths = (1, 3, 5) if options.multi_scale else (3,)
        self.body = nnx.Sequential(
            as_sequence,
            ParallelConv(1, CHANNELS // len(widths), widths, rngs=rngs),
            nnx.relu,
            BatchNorm(CHANNELS, rngs=rngs),
            Dropout(0.2, rngs=rngs),
            Conv(CHANNELS, CHANNELS, 1, rngs=rngs),
            nnx.relu,
            BatchNorm(CHANNELS, rngs=rngs),
            Block(options.residuals, rngs),
            Dropout(0.2, rngs=rngs),
            Block(options.residuals, rngs),
        )
        self.excitation = Excitation(rngs) if options.attention else None
        self.head = nnx.Sequential(
            Dense(CHANNELS, 128, rngs=rngs),
            nnx.relu,
            BatchNorm(128, rngs=rngs),
            Dropout(0.4, rngs=rngs),
            head(128, outputs, rngs),
        )

    def __call__(self, x: jax.Array) -> jax.Array:
        # A channel's weight is the same at every position, so it can be applied after pooling.
        pooled = self.body(x).mean(axis=0)
        logits: jax.Array = self.head(self.excitation(pooled) if self.excitation else pooled)
        return logits


class Block(nnx.Module):
    def __init__(self, residual: bool, rngs: nnx.Rngs) -> None:
        self.residual = residual
        self.layers = nnx.Sequential(
            Conv(CHANNELS, CHANNELS, 3, rngs=rngs),
            nnx.relu,
            BatchNorm(CHANNELS, rngs=rngs),
            Conv(CHANNELS, CHANNELS, 3, rngs=rngs),
            BatchNorm(CHANNELS, rngs=rngs),
        )

    def __call__(self, x: jax.Array) -> jax.Array:
        return nnx.relu(self.layers(x) + x if self.residual else self.layers(x))


class Excitation(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.squeeze = Dense(CHANNELS, CHANNELS // 8, rngs=rngs)
        self.excite = Dense(CHANNELS // 8, CHANNELS, rngs=rngs)

    def __call__(self, pooled: jax.Array) -> jax.Array:
        return pooled * nnx.sigmoid(self.excite(nnx.relu(self.squeeze(pooled))))
