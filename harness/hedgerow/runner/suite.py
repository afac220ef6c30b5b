"""Suites: what to run, as TOML. The built-in `quick` suite supplies whatever another leaves out."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, Unpack

from pydantic import Field, field_validator

from hedgerow import registry
from hedgerow.contracts import Frozen, InputError, Task, suggestion
from hedgerow.contracts.options import build, parse
from hedgerow.data.protocol import Protocol
from hedgerow.results.latency import Precision
from hedgerow.runner.choices import Choice, DatasetChoice, ModelChoice, RecoveryChoice
from hedgerow.training.adapters import as_model

BUILT_IN = Path(__file__).with_name("suites")
DEFAULT = "quick"
RECOVERY = tomllib.loads((BUILT_IN / "recovery" / "default.toml").read_text(encoding="utf-8"))
MAX_SEEDS = 1000
_LISTS = {"datasets", "tasks", "models", "attacks", "companions", "train_fractions", "bundles"}
_LISTS |= {"notes", "scenarios", "policies"}

Seed = Annotated[int, Field(ge=0, lt=2**31)]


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
    explanations: bool = False
    bundles: tuple[Precision, ...] = ()
    """Export each model's first detector in these precisions, and time it on this machine."""
    recovery: RecoveryChoice | None = None
    notes: tuple[str, ...] = ()
    """Sentences that go before the boards."""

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

    @field_validator("recovery", mode="before")
    @classmethod
    def _over_defaults(cls, given: Any) -> Any:
        return RECOVERY | _listed(given) if isinstance(given, dict) else given


class Overrides(TypedDict, total=False):
    """What the command line, or a call from Python, may change in a suite."""

    parts: str | Sequence[str] | None
    dataset: str | None
    data: str | Path | None
    task: str | None
    models: object
    """Names or, from Python, also models, estimators and Flax modules: one, or a list."""
    attacks: str | Sequence[str] | None
    protocol: str | None
    seeds: int | Sequence[int] | None
    max_rows: int | None


def load_parts(suite: str | Path | None = None, **overrides: Unpack[Overrides]) -> list[Suite]:
    """Each part of a file or a built-in suite, with the overrides applied. Most have one."""
    registry.refresh()
    for key in overrides.keys() - Overrides.__annotations__.keys():
        raise InputError(
            f"There is no option {key!r}. {suggestion(key, Overrides.__annotations__)}"
        )
    given = _listed({key: value for key, value in overrides.items() if value is not None})
    wanted, dataset, data = (given.pop(key, None) for key in ("parts", "dataset", "data"))
    if "task" in given:
        given |= _listed({"tasks": given.pop("task")})
    if "models" in given:
        given["models"] = [m if isinstance(m, str | dict) else _handed(m) for m in given["models"]]

    written = _parts(_find(suite or DEFAULT))
    wanted = [wanted] if isinstance(wanted, str) else wanted
    for name in set(wanted or ()) - written.keys():
        raise InputError(f"The suite has no part {name!r}. {suggestion(name, written)}")
    parts = {
        name: build(Suite, f"The suite's part {name!r}" if name else "The suite", fields | given)
        for name, fields in written.items()
    }
    several = len({each.name for part in parts.values() for each in part.datasets}) > 1
    chosen = [parts[name] for name in wanted or parts]
    if dataset is not None:
        asked = next(iter(written.values())) | given | _listed({"datasets": dataset})
        chosen = _narrowed(chosen, build(Suite, "The suite", asked).datasets)
    return chosen if data is None else _located(chosen, Path(data).expanduser(), several)


def load_suite(suite: str | None = None, **overrides: Unpack[Overrides]) -> Suite:
    """A built-in suite that has one part."""
    (whole,) = load_parts(suite, **overrides)
    return whole


def _narrowed(parts: Sequence[Suite], asked: Sequence[DatasetChoice]) -> list[Suite]:
    """Naming one of the suite's datasets keeps its parts, its files and its fingerprint."""
    listed = [each for part in parts for each in part.datasets]
    others = [each.beside(listed) for each in asked if not each.among(listed)]
    kept = ((*(same for e in asked for same in e.among(part.datasets)), *others) for part in parts)
    return [p.model_copy(update={"datasets": d}) for p, d in zip(parts, kept, strict=True) if d]


def _located(parts: Sequence[Suite], data: Path, several: bool) -> list[Suite]:
    """For a suite of several datasets, `data` may be a folder with an entry named for each."""
    listed = [each for part in parts for each in part.datasets]
    places = {e.name: data / e.name for e in listed if several and (data / e.name).exists()}
    if not places and len({(each.name, each.data) for each in listed}) > 1:
        names = ", ".join(dict.fromkeys(each.name for each in listed))
        raise InputError(
            "The suite has several datasets. Say with --dataset which --data is for, or give a "
            f"folder that holds each under its name ({names})."
        )
    places = places or {listed[0].name: data}

    def placed(part: Suite) -> tuple[DatasetChoice, ...]:
        return tuple(e.at(places[e.name]) if e.name in places else e for e in part.datasets)

    return [part.model_copy(update={"datasets": placed(part)}) for part in parts]


def _handed(model: object) -> dict[str, object]:
    name, plugin = as_model(model)
    return {"name": name.partition("(")[0], "options": {"label": name}, "given": plugin}


def _find(suite: str | Path) -> Path:
    built_in = {path.stem: path for path in BUILT_IN.glob("*.toml")}
    path = built_in.get(str(suite)) or Path(suite).expanduser()
    if not path.is_file():
        raise InputError(f"There is no suite {str(suite)!r}. {suggestion(str(suite), built_in)}")
    return path


def _parts(path: Path) -> dict[str, dict[str, Any]]:
    """The fields of each part, over those at the top of the file, over the default suite's."""
    top = _placed(_read(_find(DEFAULT)), BUILT_IN) | _placed(_read(path), path.parent)
    parts = top.pop("parts", None) or {"": {}}
    if not (isinstance(parts, dict) and all(isinstance(each, dict) for each in parts.values())):
        raise InputError(f"In {path}, start each part with a line such as [parts.attacks].")
    return {name: _placed(_over(top, _listed(part)), path.parent) for name, part in parts.items()}


def _over(top: dict[str, Any], part: dict[str, Any]) -> dict[str, Any]:
    """A part that only names a dataset gets what the top says of it, such as its files."""
    known = {str(each.get("name")): each for each in top["datasets"] if isinstance(each, dict)}
    if "datasets" in part:
        part["datasets"] = [known.get(e, e) if isinstance(e, str) else e for e in part["datasets"]]
    return top | part


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def _placed(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Each choice learns where its relative paths start."""

    def placed(choice: Any) -> Any:
        table = {"name": choice} if isinstance(choice, str) else choice
        return {"folder": folder} | table if isinstance(table, dict) else table

    fields = _listed(fields)
    for key in fields.keys() & {"datasets", "models", "attacks", "companions"}:
        fields[key] = [placed(choice) for choice in fields[key]]
    for key in fields.keys() & {"baseline", "surrogate", "test_dataset"}:
        fields[key] = placed(fields[key])
    return fields


def _listed(fields: dict[str, Any]) -> dict[str, Any]:
    """One value may stand for a list of one."""
    lists = fields.keys() & _LISTS
    return fields | {k: [fields[k]] for k in lists if not isinstance(fields[k], list | tuple)}
