"""XLA's options for a CPU, where its defaults suit larger networks than these."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import jax

Sharing: TypeAlias = Literal["every operation", "products", "small products"]

_WIDE = {"xla_cpu_prefer_vector_width": 512}
# Cut up for threads, a short loop costs more than it saves, and some are no longer vectorised.
_WHOLE = _WIDE | {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
_OPTIONS: dict[Sharing, dict[str, Any]] = {
    "every operation": _WIDE,
    "products": _WHOLE,
    # Eigen starts a product sooner than YNNPACK.
    "small products": _WHOLE | {"xla_cpu_experimental_ynn_fusion_type": ""},
}


def compiled(function: Callable[..., Any], threads: Sharing = "products", **options: Any) -> Any:
    """`jax.jit`, given what XLA's threads are to share. No compiled function may call this one."""
    return jax.jit(function, compiler_options=_OPTIONS[threads], **options)
