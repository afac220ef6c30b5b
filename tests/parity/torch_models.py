"""The twin of one of our modules in PyTorch: the same layers and weights.

A sequence is an image one cell high with its channels last, which PyTorch convolves fastest.
"""

import numpy as np
import torch
from flax import nnx
from torch import nn

from hedgerow.training import LSTM, Conv, ParallelConv
from hedgerow_models import autoencoder, ficnet


def tensor(array):
    return torch.tensor(np.array(array[...]))


class Apply(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


class BatchNorm(nn.BatchNorm2d):
    def _check_input_dim(self, x):
        """Rows and images alike."""


def twin(node):
    return _twin(node).to(memory_format=torch.channels_last)


def _twin(node):
    match node:
        case nnx.Sequential():
            return nn.Sequential(*map(_twin, node.layers))
        case nnx.Linear():
            layer = nn.Linear(*node.kernel.shape)
            return _with(layer, weight=tensor(node.kernel).T, bias=tensor(node.bias))
        case Conv():
            width, inputs, outputs = node.kernel.shape
            layer = nn.Conv2d(inputs, outputs, (1, width), padding=(0, width // 2))
            weight = tensor(node.kernel).permute(2, 1, 0)[:, :, None]
            return _with(layer, weight=weight, bias=tensor(node.bias))
        case nnx.BatchNorm():
            layer = BatchNorm(node.num_features, eps=node.epsilon)
            layer.running_mean, layer.running_var = tensor(node.mean), tensor(node.var)
            return _with(layer, weight=tensor(node.scale), bias=tensor(node.bias))
        case nnx.Dropout():
            return nn.Dropout(node.rate)
        case LSTM():
            layer = _with(
                nn.LSTM(1, node.units),
                weight_ih_l0=tensor(node.kernel).T,
                weight_hh_l0=tensor(node.recurrent_kernel).T,
                bias_ih_l0=tensor(node.bias),
            )
            layer.bias_hh_l0.requires_grad_(False).zero_()
            return Apply(lambda x, lstm: lstm(x[:, :, 0].permute(2, 0, 1))[1][0][0], layer)
        case ParallelConv():
            return Apply(lambda x, *c: torch.cat([f(x) for f in c], 1), *map(_twin, node.branches))
        case ficnet.Block():
            return Apply(lambda x, layers: layers(x).add_(x).relu_(), _twin(node.layers))
        case ficnet.Network():
            squeeze, excite = _twin(node.excitation.squeeze), _twin(node.excitation.excite)
            gate = nn.Sequential(squeeze, nn.ReLU(), excite, nn.Sigmoid())
            weigh = Apply(lambda x, gate: x * gate(x), gate)
            pool = nn.AdaptiveAvgPool2d(1), nn.Flatten()
            return nn.Sequential(_twin(node.body), *pool, weigh, _twin(node.head))
        case autoencoder.Network():
            return nn.Sequential(*map(_twin, (node.encoder, node.bottleneck, node.decoder)))
    if node is ficnet.as_sequence:
        return Apply(lambda x: x[:, None, :, None].permute(0, 3, 1, 2))
    assert node is nnx.relu
    return nn.ReLU(inplace=True)


def _with(layer, **weights):
    for name, values in weights.items():
        getattr(layer, name).data.copy_(values)
    return layer
