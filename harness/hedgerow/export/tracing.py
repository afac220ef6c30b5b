"""A JAX function as ONNX nodes, so that an export runs the very code that was scored.

Whatever depends on the weights alone is worked out now; or, behind an `optimization_barrier`, when
the runtime loads the model, which keeps the results out of the file. A broadcast is put off, as an
axis of length 1, until a step needs the whole array.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from hedgerow.contracts import Tensor, Unsupported
from hedgerow.export import arithmetic, arrangement
from hedgerow.export.images import Images
from hedgerow.export.nodes import Nodes, Value, varies

_CALLS = {"checkpoint", "closed_call", "custom_jvp_call", "custom_vjp_call", "jit", "remat2"}


def trace(nodes: Nodes, function: Callable[..., Any], inputs: Sequence[Tensor]) -> Any:
    shapes = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in inputs]
    # Without jit, a loop of known length is unrolled. The lambda keeps JAX from a cached trace.
    with jax.disable_jit():
        program, answer = jax.make_jaxpr(lambda *x: function(*x), return_shape=True)(*shapes)
    ends, structure = jax.tree.flatten(answer)
    values = _run(Images(nodes), program, inputs)
    whole = (nodes.expand(value, end.shape) for value, end in zip(values, ends, strict=True))
    return jax.tree.unflatten(structure, list(whole))


def _run(images: Images, program: Any, inputs: Sequence[Value]) -> list[Value]:
    jaxpr, constants = getattr(program, "jaxpr", program), getattr(program, "consts", ())
    known: dict[Any, Any] = dict(zip(jaxpr.constvars, constants, strict=True))
    known.update(zip(jaxpr.invars, inputs, strict=True))

    def read(variable: Any) -> Value:
        value = variable.val if isinstance(variable, Literal) else known[variable]
        return value if isinstance(value, Tensor) else np.asarray(value, variable.aval.dtype)

    for step in jaxpr.eqns:
        if any(jax.numpy.issubdtype(v.aval.dtype, jax.dtypes.prng_key) for v in step.invars):
            raise Unsupported("it draws random numbers while it scores")
        results = _apply(images, step, [read(each) for each in step.invars])
        known.update(zip(step.outvars, results, strict=True))
    return [read(each) for each in jaxpr.outvars]


def _apply(images: Images, step: Any, inputs: list[Value]) -> list[Any]:
    nodes, name, options = images.nodes, step.primitive.name, step.params
    if name in _CALLS:
        return _run(images, options.get("jaxpr") or options["call_jaxpr"], inputs)
    if name == "optimization_barrier":
        return [Tensor(nodes.name(each), each.shape, each.dtype) for each in inputs]
    shape = step.outvars[0].aval.shape if step.outvars else ()
    if name == "broadcast_in_dim":
        sizes = dict(zip(options["broadcast_dimensions"], inputs[0].shape, strict=True))
        return [nodes.reshape(inputs[0], [sizes.get(axis, 1) for axis in range(len(shape))])]
    if (image := images.apply(name, shape, inputs, options)) is not None:
        return [nodes.cast(image, step.outvars[0].aval.dtype)]
    if name in arithmetic.RULES:
        if any(isinstance(each, Tensor) for each in inputs):
            result = arithmetic.RULES[name](nodes, *inputs, **options)
            return [nodes.cast(result, step.outvars[0].aval.dtype)]
        return [step.primitive.bind(*np.broadcast_arrays(*inputs), **options)]  # type: ignore[arg-type]

    inputs = [nodes.expand(x, v.aval.shape) for x, v in zip(inputs, step.invars, strict=True)]
    if not any(isinstance(each, Tensor) for each in inputs) and not any(map(varies, shape)):
        result = step.primitive.bind(*inputs, **options)
    elif name in arrangement.RULES:
        result = arrangement.RULES[name](nodes, shape, *inputs, **options)
    else:
        raise Unsupported(f"it uses JAX's {name}, which the export cannot write as ONNX")
    return list(result) if step.primitive.multiple_results else [result]
