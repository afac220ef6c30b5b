"""Suites: what to run, as TOML. The built-in `quick` suite supplies whatever another leaves out."""

import tomllib
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict, Unpack

from pydantic import Field, InstanceOf, JsonValue, field_validator, model_validator

from hedgerow import registry
from hedgerow.contracts import Frozen, InputError, Plugin, Task, suggestion
from hedgerow.contracts.options import build, parse, spell
from hedgerow.data.protocol import Protocol
from hedgerow.training.adapters import as_model

BUILT_IN = Path(__file__).with_name("suites")
DEFAULT = "quick"
MAX_SEEDS = 1000
MAX_SETTINGS = 1000

Seed = Annotated[int, Field(ge=0, lt=2**31)]
Values = Annotated[list[JsonValue], Field(min_length=1)]


class Choice(Frozen):
    """A plugin and its options, written as `name:key=value` or as a table."""

    name: str
    options: dict[str, JsonValue] = Field(default_factory=dict)
    folder: Path = Path()
    """Where its relative paths start."""
    given: InstanceOf[Plugin] | None = Field(None, exclude=True)
    """The plugin itself, where it was handed over in Python and has no entry point."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        given = {"name": given} if isinstance(given, str) else given
        if isinstance(given, dict) and isinstance(given.get("name"), str):
            name, options = parse(given["name"])
            more = given.get("options", {})
            return given | {"name": name, "options": options | more if type(more) is dict else more}
        return given


class DatasetChoice(Choice):
    data: Path | None = None
    fingerprint: str | None = Field(None, min_length=12)
    """Pins the rows, so that results can be checked against the suite without the data."""

    @property
    def files(self) -> str:
        return (self.folder / self.data.expanduser()).resolve().name if self.data else ""


class ModelChoice(Choice):
    sweep: dict[str, Values] = Field(default_factory=dict)
    """Every combination gets a row of its own on the board."""
    grid: dict[str, Values] = Field(default_factory=dict)
    """Only the combination that is best on validation rows gets one."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if prod(map(len, [*self.sweep.values(), *self.grid.values()])) > MAX_SETTINGS:
            raise ValueError(f"a model may have at most {MAX_SETTINGS} settings")
        if twice := sorted(self.sweep.keys() & self.grid.keys()):
            raise ValueError(f"{twice[0]} is in both the sweep and the grid")
        return self

    def rows(self) -> Iterator[list[Choice]]:
        """For each row of the board, the settings that compete for it."""
        for swept in _combinations(self.sweep):
            yield [
                self.model_copy(update={"options": self.options | swept | tried})
                for tried in _combinations(self.grid)
            ]


class Suite(Frozen):
    format: Literal[1] = 1
    datasets: tuple[DatasetChoice, ...] = Field(min_length=1)
    tasks: tuple[Task, ...] = Field(min_length=1)
    models: tuple[ModelChoice, ...] = Field(min_length=1)
    baseline: Choice
    """The floor, which joins every board."""
    seeds: tuple[Seed, ...] = Field(min_length=1, max_length=MAX_SEEDS)
    attacks: tuple[Choice, ...] = ()
    companions: tuple[Choice, ...] = ()
    """Attacks without gradients, which join any that needs them. They take `epsilon` and `norm`."""
    surrogate: Choice | None = None
    """The model on which a transfer attack works out its changes."""
    protocol: Protocol = Protocol()
    max_rows: int | None = Field(None, gt=0)
    split_seeds: tuple[Seed, ...] = Field((0,), min_length=1)
    folds: int | None = Field(None, ge=2, le=20)
    train_fractions: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field((1.0,), min_length=1)
    unseen: bool = False
    """Also train without each attack class in turn."""
    test_dataset: DatasetChoice | None = None
    tuning_budget: int = Field(1, ge=1)
    """How many settings of one model may be sent to its boards, if the suite lists fewer."""

    @field_validator("seeds", "split_seeds", mode="before")
    @classmethod
    def _from_count(cls, seeds: Any) -> Any:
        if isinstance(seeds, list) and any(isinstance(seed, str) for seed in seeds):
            raise ValueError("write a count, or a list of numbers, without quotes")
        if type(seeds) is int and not 1 <= seeds <= MAX_SEEDS:
            raise ValueError(f"give from 1 to {MAX_SEEDS} seeds")
        return range(seeds) if type(seeds) is int else seeds

    @field_validator("protocol", mode="before")
    @classmethod
    def _from_text(cls, protocol: Any) -> Any:
        if not isinstance(protocol, str):
            return protocol
        name, options = parse(protocol)
        return build(Protocol, "The protocol", {"name": name, **options})


class Overrides(TypedDict, total=False):
    """What the command line, or a call from Python, may change in a suite."""

    dataset: str | None
    data: str | Path | None
    task: str | None
    models: object
    """Names or, from Python, also models, estimators and Flax modules: one, or a list."""
    attacks: str | Sequence[str] | None
    protocol: str | None
    seeds: int | Sequence[int] | None
    max_rows: int | None


def load_suite(suite: str | Path | None = None, **overrides: Unpack[Overrides]) -> Suite:
    """A file or a built-in suite, with the overrides applied."""
    registry.refresh()
    for key in overrides.keys() - Overrides.__annotations__.keys():
        raise InputError(
            f"There is no option {key!r}. {suggestion(key, Overrides.__annotations__)}"
        )
    given: dict[str, Any] = {key: value for key, value in overrides.items() if value is not None}
    for key in given.keys() & {"dataset", "task"}:
        given[f"{key}s"] = given.pop(key)
    data, given = given.pop("data", None), _listed(given)
    if "models" in given:
        given["models"] = [m if isinstance(m, str | dict) else _handed(m) for m in given["models"]]
    fields = _read(_find(DEFAULT)) | (_read(_find(suite)) if suite else {})
    loaded = build(Suite, "The suite", fields | given)
    if "datasets" in given:
        listed = build(
            Suite, "The suite", fields | given | {"datasets": fields["datasets"]}
        ).datasets
        chosen = tuple(each for asked in loaded.datasets for each in _as_listed(asked, listed))
        loaded = loaded.model_copy(update={"datasets": chosen})
    if data is None:
        return loaded
    if len(loaded.datasets) > 1:
        raise InputError("The suite has several datasets. Say with --dataset which --data is for.")
    dataset = loaded.datasets[0].model_copy(update={"data": Path(data).expanduser().absolute()})
    return loaded.model_copy(update={"datasets": (dataset,)})


def _as_listed(asked: DatasetChoice, listed: Sequence[DatasetChoice]) -> list[DatasetChoice]:
    """Naming one of the suite's datasets keeps where its files are, and its fingerprint."""
    named = [each for each in listed if each.name == asked.name]
    typed = [(each, {(k, spell(v)) for k, v in each.options.items()}) for each in named]
    if same := [each for each, options in typed if asked.options.items() <= options]:
        return same
    place = next((each.folder / each.data.expanduser() for each in named if each.data), None)
    return [asked.model_copy(update={"data": asked.data or place})]


def _handed(model: object) -> dict[str, object]:
    name, plugin = as_model(model)
    return {"name": name.partition("(")[0], "options": {"label": name}, "given": plugin}


def _find(suite: str | Path) -> Path:
    built_in = {path.stem: path for path in BUILT_IN.glob("*.toml")}
    path = built_in.get(str(suite)) or Path(suite).expanduser()
    if not path.is_file():
        raise InputError(f"There is no suite {str(suite)!r}. {suggestion(str(suite), built_in)}")
    return path


def _read(path: Path) -> dict[str, Any]:
    try:
        fields = _listed(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None

    def placed(choice: Any) -> Any:
        table = {"name": choice} if isinstance(choice, str) else choice
        return {"folder": path.parent} | table if isinstance(table, dict) else table

    for key in fields.keys() & {"datasets", "models", "attacks", "companions"}:
        fields[key] = [placed(choice) for choice in fields[key]]
    for key in fields.keys() & {"baseline", "surrogate", "test_dataset"}:
        fields[key] = placed(fields[key])
    return fields


def _listed(fields: dict[str, Any]) -> dict[str, Any]:
    """One value may stand for a list of one."""
    names = {"datasets", "tasks", "models", "attacks", "companions", "train_fractions"}
    lists = fields.keys() & names
    return fields | {k: [fields[k]] for k in lists if not isinstance(fields[k], list | tuple)}


def _combinations(values: dict[str, list[JsonValue]]) -> Iterator[dict[str, JsonValue]]:
    return (dict(zip(values, each, strict=True)) for each in product(*values.values()))
