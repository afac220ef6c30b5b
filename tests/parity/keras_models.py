"""Each network as Keras would have it, written from the papers' layer lists and docs/models.md.

Every function takes the number of features and of classes, and returns a model that gives logits;
the autoencoders give their reconstruction.
"""

import keras
import numpy as np
from keras import layers, ops


def _units(classes):
    return 1 if classes == 2 else classes


def ficnet(features, classes):
    l2 = keras.regularizers.L2(1e-4)

    def conv(filters, width, activation="relu"):
        return layers.Conv1D(
            filters, width, padding="same", activation=activation, kernel_regularizer=l2
        )

    def dense(units, activation=None):
        return layers.Dense(units, activation, kernel_regularizer=l2)

    def block(x):
        y = layers.BatchNormalization()(conv(96, 3)(x))
        y = layers.BatchNormalization()(conv(96, 3, None)(y))
        return layers.ReLU()(layers.Add()([y, x]))

    rows = keras.Input((features,))
    x = layers.Reshape((features, 1))(rows)
    x = layers.Concatenate()([conv(32, width)(x) for width in (1, 3, 5)])
    x = layers.Dropout(0.2)(layers.BatchNormalization()(x))
    x = layers.BatchNormalization()(conv(96, 1)(x))
    x = block(layers.Dropout(0.2)(block(x)))
    squeezed = dense(12, "relu")(layers.GlobalAveragePooling1D()(x))
    x = layers.Multiply()([x, layers.Reshape((1, 96))(dense(96, "sigmoid")(squeezed))])
    x = dense(128, "relu")(layers.GlobalAveragePooling1D()(x))
    x = layers.Dropout(0.4)(layers.BatchNormalization()(x))
    x = layers.Dropout(0.3)(dense(64, "relu")(x))
    return keras.Model(rows, dense(_units(classes))(x))


def _stack(shape, *stack):
    return keras.Sequential([keras.Input(shape), *stack])


def _head(classes):
    return [layers.Dense(64, "relu"), layers.Dropout(0.3), layers.Dense(_units(classes))]


def dnn(features, classes):
    hidden = [(layers.Dense(units, "relu"), layers.Dropout(0.2)) for units in (134, 60, 26)]
    return _stack((features,), *sum(hidden, ()), layers.Dense(classes))


def cnn(features, classes):
    return _stack(
        (features,),
        layers.Reshape((1, features)),
        layers.Conv1D(64, 3, activation="relu", padding="same"),
        layers.Conv1D(32, 3, activation="relu", padding="same"),
        layers.Conv1D(16, 2, activation="relu", padding="same"),
        layers.GlobalAveragePooling1D(),
        layers.Dense(52, "relu"),
        layers.Dense(26, "relu"),
        layers.Dense(classes),
    )


def rnn(features, classes):
    return _stack(
        (features,),
        layers.Reshape((1, features)),
        layers.LSTM(67, return_sequences=True),
        layers.LSTM(300, return_sequences=True),
        layers.Dropout(0.2),
        layers.LSTM(600, return_sequences=True),
        layers.Dropout(0.5),
        layers.LSTM(300, return_sequences=True),
        layers.Dropout(0.2),
        layers.LSTM(67),
        layers.Dropout(0.1),
        layers.Dense(classes),
    )


def _along_features(features, classes, *stack):
    return _stack((features,), layers.Reshape((features, 1)), *stack, *_head(classes))


def basic_cnn(features, classes):
    convolutions = [layers.Conv1D(64, 3, activation="relu", padding="same") for _ in range(2)]
    return _along_features(features, classes, *convolutions, layers.Flatten())


def lstm(features, classes):
    return _along_features(features, classes, layers.LSTM(64))


def bilstm(features, classes):
    return _along_features(features, classes, layers.Bidirectional(layers.LSTM(64)))


def gru(features, classes):
    return _along_features(features, classes, layers.GRU(64))


_FLAX = {"kernel_initializer": "lecun_normal"}
"""The two modules of plain Flax layers start from Flax's first weights."""


def ordinary_cnn(features, classes):
    def block(filters, width):
        convolution = layers.Conv1D(filters, width, padding="same", **_FLAX)
        return convolution, layers.BatchNormalization(epsilon=1e-5), layers.ReLU()

    ending = layers.Dropout(0.2), layers.GlobalAveragePooling1D(), layers.Dense(classes, **_FLAX)
    return _stack((features,), layers.Reshape((features, 1)), *block(32, 5), *block(64, 3), *ending)


def ordinary_rnn(features, classes):
    return _stack(
        (features,),
        layers.Reshape((features, 1)),
        layers.Conv1D(16, 4, strides=2, padding="same", activation="relu", **_FLAX),
        layers.LSTM(48, unit_forget_bias=False, **_FLAX),
        layers.Dropout(0.2),
        layers.Dense(classes, **_FLAX),
    )


def transformer(features, classes):
    place, channel = np.mgrid[:features, :32]
    angles = place / 10_000 ** (channel // 2 * 2 / 32)
    positions = np.where(channel % 2, np.cos(angles), np.sin(angles)).astype("float32")
    rows = keras.Input((features,))
    x = layers.Dense(32)(layers.Reshape((features, 1))(rows)) + positions[None]
    attended = layers.MultiHeadAttention(num_heads=2, key_dim=16)(x, x)
    x = layers.LayerNormalization()(x + layers.Dropout(0.1)(attended))
    fed = layers.Dense(32)(layers.Dense(64, "relu")(x))
    x = layers.LayerNormalization()(x + layers.Dropout(0.1)(fed))
    x = layers.GlobalAveragePooling1D()(x)
    for layer in _head(classes):
        x = layer(x)
    return keras.Model(rows, x)


def gcn(features, classes):
    """Takes the neighbourhood means of a row and of its five neighbours, already gathered."""
    return _stack(
        (6, features),
        layers.Dense(64, "relu"),
        layers.Dropout(0.3),
        layers.GlobalAveragePooling1D(),
        layers.Dense(_units(classes)),
    )


def _around(features, bottleneck):
    encoder = [layers.Dense(128, "relu"), layers.Dense(64, "relu")]
    decoder = [layers.Dense(64, "relu"), layers.Dense(128, "relu"), layers.Dense(features)]
    return _stack((features,), *encoder, bottleneck, *decoder)


def autoencoder(features, classes):
    return _around(features, layers.Dense(16))


class _Gaussian(layers.Layer):
    def __init__(self):
        super().__init__()
        self.mean, self.log_variance = layers.Dense(16), layers.Dense(16)
        self.seeds = keras.random.SeedGenerator(0)

    def build(self, shape):
        self.mean.build(shape)
        self.log_variance.build(shape)

    def call(self, x, training=False):
        mean, log_variance = self.mean(x), self.log_variance(x)
        divergence = ops.sum(mean**2 + ops.exp(log_variance) - 1 - log_variance, axis=1) / 2
        self.add_loss(0.01 * ops.mean(divergence))
        if not training:
            return mean
        noise = keras.random.normal(ops.shape(mean), seed=self.seeds)
        return mean + ops.exp(log_variance / 2) * noise


def vae(features, classes):
    return _around(features, _Gaussian())
