"""An estimator or a Flax module, straight from a notebook, as a model."""

from functools import partial
from typing import Any

from hedgerow.contracts import InputError, Model


def as_model(given: Any) -> tuple[str, Model]:
    """A label and a model, for a model, an estimator, a Flax module or what builds one."""
    if isinstance(given, type) and (issubclass(given, Model) or hasattr(given, "get_params")):
        given = given()
    if isinstance(given, Model):
        return type(given).__name__, given
    if hasattr(given, "get_params"):
        return " ".join(repr(given).split())[:80], _estimator(given)
    if not callable(given):
        raise InputError(f"{given!r:.80} is not a model's name, an estimator or a Flax module.")
    named = given.func if isinstance(given, partial) else given
    return getattr(named, "__name__", type(named).__name__), _module(given)


def _estimator(given: Any) -> Model:
    from sklearn.base import clone

    from hedgerow.training.estimator import EstimatorModel

    # A fitted estimator may have seen the test rows, and its clone has seen none.
    unfitted = clone(given)

    class Estimator(EstimatorModel):
        def estimator(self, seed: int) -> Any:
            seeds = [name for name in unfitted.get_params() if name.endswith("random_state")]
            return clone(unfitted).set_params(**dict.fromkeys(seeds, seed))

    return Estimator()


def _module(given: Any) -> Model:
    from flax import nnx

    from hedgerow.training.flax_model import FlaxModel

    class Module(FlaxModel):
        def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> Any:
            if isinstance(given, nnx.Module):
                return nnx.clone(given)
            return given(inputs, outputs, rngs=rngs)

    return Module()
