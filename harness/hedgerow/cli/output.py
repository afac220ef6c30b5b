"""Results, on standard output."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


@contextmanager
def quiet() -> Iterator[None]:
    """Send to standard error whatever a plugin prints, so that it cannot spoil the results."""
    with redirect_stdout(sys.stderr):
        yield


def print_json(value: object) -> None:
    """Plain values, dataclasses and pydantic models alike."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2, allow_nan=False))
