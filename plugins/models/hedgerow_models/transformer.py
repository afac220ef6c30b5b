"""The FICNet paper's Transformer baseline, in which each feature is a token."""

import jax
import numpy as np
from flax import nnx

from hedgerow.training import Dense, Dropout
from hedgerow_models.ficnet_paper import FicNetPaperModel, head

WIDTH = 32
HEADS = 2


class Transformer(FicNetPaperModel):
    """One Transformer encoder block over the features, 32 wide, with two heads."""

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        return Network(outputs, rngs)


class Network(nnx.Module):
    def __init__(self, outputs: int, rngs: nnx.Rngs) -> None:
        self.embedding = Dense(1, WIDTH, rngs=rngs)
        self.attention = nnx.Sequential(Attention(rngs), Dropout(0.1, rngs=rngs))
        self.attention_norm = nnx.LayerNorm(WIDTH, epsilon=1e-3, rngs=rngs)
        self.feed_forward = nnx.Sequential(
            Dense(WIDTH, 2 * WIDTH, rngs=rngs),
            nnx.relu,
            Dense(2 * WIDTH, WIDTH, rngs=rngs),
            Dropout(0.1, rngs=rngs),
        )
        self.feed_forward_norm = nnx.LayerNorm(WIDTH, epsilon=1e-3, rngs=rngs)
        self.head = head(WIDTH, outputs, rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        tokens = self.embedding(x[:, :, None]) + _positions(x.shape[1])
        tokens = self.attention_norm(tokens + self.attention(tokens))
        tokens = self.feed_forward_norm(tokens + self.feed_forward(tokens))
        logits: jax.Array = self.head(tokens.mean(axis=1))
        return logits


class Attention(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.query = Dense(WIDTH, WIDTH, rngs=rngs)
        self.key = Dense(WIDTH, WIDTH, rngs=rngs)
        self.value = Dense(WIDTH, WIDTH, rngs=rngs)
        self.output = Dense(WIDTH, WIDTH, rngs=rngs)

    def __call__(self, tokens: jax.Array) -> jax.Array:
        query, key, value = (
            project(tokens).reshape(*tokens.shape[:2], HEADS, -1).swapaxes(1, 2)
            for project in (self.query, self.key, self.value)
        )
        weights = nnx.softmax(query * (WIDTH // HEADS) ** -0.5 @ key.swapaxes(2, 3))
        return self.output((weights @ value).swapaxes(1, 2).reshape(tokens.shape))


def _positions(length: int) -> np.ndarray:
    """The sinusoidal encoding of Vaswani et al. (2017)."""
    angles = np.arange(length)[:, None] / 10_000 ** (np.arange(0, WIDTH, 2) / WIDTH)
    return np.dstack([np.sin(angles), np.cos(angles)]).reshape(length, WIDTH).astype(np.float32)
