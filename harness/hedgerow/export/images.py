"""Convolutions, and the steps between them, in the layout that ONNX Runtime is fastest with.

It fuses and blocks only `(row, channel, height, width)`, so a sequence becomes an image one cell
high. Each step also writes its result back in JAX's layout, which is pruned unless it is read.
"""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import Tensor, Unsupported
from hedgerow.export import arithmetic
from hedgerow.export.nodes import Nodes, Shape, Value

_AFFINE = {"add": np.add, "sub": np.subtract, "mul": np.multiply}


@dataclass(frozen=True)
class _Image:
    tensor: Value
    order: tuple[int, ...]
    """JAX's axis for the rows, the channels, and each direction."""
    affine: tuple[Value, NDArray[Any], NDArray[Any]] | None = None
    """An earlier image, and the scale and shift for each channel that make this one of it."""


class Images:
    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self.known: dict[Tensor, _Image] = {}

    def apply(self, name: str, shape: Shape, inputs: list[Value], options: Any) -> Value | None:
        """The step's result, if it can work on images."""
        tensors = [each for each in inputs if isinstance(each, Tensor)]
        if name == "conv_general_dilated" and tensors:
            return self._convolve(shape, inputs[0], inputs[1], **options)
        orders = {self.known[each].order if each in self.known else None for each in tensors}
        if len(orders) != 1 or (order := orders.pop()) is None:
            return None
        if name == "reduce_sum" and set(options["axes"]) == set(order[2:]):
            return self._sum(inputs[0], order)
        if name not in arithmetic.RULES:
            return None
        images = [self._image(each, order) for each in inputs]
        if name in _AFFINE and isinstance(inputs[0], Tensor) and _by_channel(images[1]):
            return self._affine(name, self.known[inputs[0]], images[1], shape)
        return self._back(
            _Image(arithmetic.RULES[name](self.nodes, *images, **options), order), shape
        )

    def _convolve(self, shape: Shape, x: Value, kernel: Value, **options: Any) -> Value:
        if set(options["lhs_dilation"]) != {1} or options["batch_group_count"] != 1:
            raise Unsupported("it uses a transposed convolution")
        x_order, kernel_order, order = options["dimension_numbers"]
        height = [1] * (len(shape) == 3)
        image = self.nodes.op(
            "Conv",
            _tall([shape[axis] for axis in order]),
            self._image(x, x_order),
            self._image(kernel, kernel_order),
            strides=[*height, *options["window_strides"]],
            dilations=[*height, *options["rhs_dilation"]],
            pads=[
                n
                for side in zip(*options["padding"], strict=True)
                for n in (*[0] * len(height), *side)
            ],
            group=options["feature_group_count"],
        )
        return self._back(_Image(image, order), shape)

    def _affine(self, name: str, image: _Image, by: Any, shape: Shape) -> Value:
        """A run of these is one batch norm, which the runtime folds into a convolution."""
        zeros = np.zeros(image.tensor.shape[1], np.float32)
        base, scale, shift = image.affine or (image.tensor, zeros + 1, zeros)
        scale, shift = (
            scale * (by.ravel() if name == "mul" else 1),
            _AFFINE[name](shift, by.ravel()),
        )
        inputs = base, scale, shift, zeros, zeros + 1
        tensor = self.nodes.op("BatchNormalization", base.shape, *inputs, epsilon=0.0)
        return self._back(_Image(tensor, image.order, (base, scale, shift)), shape)

    def _sum(self, x: Value, order: tuple[int, ...]) -> Value:
        image = self._image(x, order)
        means = self.nodes.op("GlobalAveragePool", (*image.shape[:2], 1, 1), image)
        means = self.nodes.op("Flatten", image.shape[:2], means)
        sums = self.nodes.op("Mul", means.shape, means, np.array(prod(image.shape[2:]), x.dtype))
        return self.nodes.transpose(sums, np.argsort(order[:2]).tolist())

    def _image(self, x: Value, order: tuple[int, ...]) -> Value:
        if isinstance(x, Tensor) and x in self.known and self.known[x].order == order:
            return self.known[x].tensor
        if not x.shape:
            return x
        x = self.nodes.transpose(x, order)
        return self.nodes.reshape(x, _tall(x.shape))

    def _back(self, image: _Image, shape: Shape) -> Value:
        flat = self.nodes.reshape(image.tensor, [shape[axis] for axis in image.order])
        result = self.nodes.transpose(flat, np.argsort(image.order).tolist())
        assert isinstance(result, Tensor)
        self.known[result] = image
        return result


def _tall(shape: Shape) -> Shape:
    return (*shape[:2], 1, shape[2]) if len(shape) == 3 else shape


def _by_channel(x: Value) -> bool:
    constant = not isinstance(x, Tensor) and x.dtype == np.float32
    return constant and all(size == 1 for axis, size in enumerate(x.shape) if axis != 1)
