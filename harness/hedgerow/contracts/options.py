"""Options as people type them: `dnn:epochs=5,learning_rate=0.01`."""

import re
from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError

from hedgerow.contracts.errors import InputError, suggestion

Options = TypeVar("Options", bound=BaseModel)


def parse(text: str) -> tuple[str, dict[str, str]]:
    """The name and the options. A comma that no `key=` follows belongs to its value."""
    name, _, rest = text.partition(":")
    options: dict[str, str] = {}
    for pair in filter(str.strip, re.split(r",(?=\s*[\w-]+\s*=)", rest.rstrip(", "))):
        key, equals, value = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not equals:
            raise InputError(f"In {text!r}, write each option as name=value.")
        if key in options:
            raise InputError(f"In {text!r}, the option {key!r} is given twice.")
        options[key] = value.strip()
    return name.strip(), options


def unparse(name: str, options: Mapping[str, object]) -> str:
    pairs = ",".join(f"{key}={spell(value)}" for key, value in options.items())
    return f"{name}:{pairs}" if pairs else name


def spell(value: object) -> str:
    """A value as it would be typed."""
    if isinstance(value, list | tuple):
        return "+".join(map(spell, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def build(
    cls: type[Options], name: str, given: Mapping[str, Any], folder: Path = Path()
) -> Options:
    """Check the options, and say in one line what is wrong. Paths start from `folder`."""
    fields = cls.model_fields
    for key in given:
        if key not in fields:
            raise InputError(f"{name} has no option {key!r}. {suggestion(key, fields)}")
    try:
        return cls(**{k: _typed(v, fields[k].annotation, folder) for k, v in given.items()})
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        if first["type"] == "missing":
            raise InputError(f"{name} needs the option {where!r}.") from None
        if first["type"] == "extra_forbidden":
            raise InputError(f"{name} has no option {where!r}.") from None
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        got = f" {where}={spell(first['input'])}" if where else ""
        raise InputError(f"{name}{got}: {problem[0].lower()}{problem[1:]}.") from None


def _typed(value: Any, annotation: Any, folder: Path) -> Any:
    """What pydantic cannot make of text by itself: None, lists and relative paths."""
    if not isinstance(value, str):
        return value
    union = get_origin(annotation) in (Union, UnionType)
    members = get_args(annotation) if union else [annotation]
    bare = (get_args(each)[0] if get_origin(each) is Annotated else each for each in members)
    kinds = {get_origin(kind) or kind for kind in bare}
    if NoneType in kinds and value.lower() == "none":
        return None
    if tuple in kinds:
        # The + of 1e+3 does not separate.
        return [item.strip() for item in re.split(r",|(?<!\de)\+", value) if item.strip()]
    return folder / Path(value).expanduser() if Path in kinds else value
