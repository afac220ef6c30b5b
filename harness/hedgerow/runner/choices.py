"""What a suite names: plugins with their options, and where their files are."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, InstanceOf, JsonValue, model_validator

from hedgerow.contracts import Frozen, Plugin
from hedgerow.contracts.options import parse, spell

MAX_SETTINGS = 1000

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

    def at(self, path: Path) -> Self:
        return self.model_copy(update={"data": path.expanduser().absolute()})

    def among(self, listed: Sequence[Self]) -> list[Self]:
        """Those of its name that have all of its options."""
        return [
            each
            for each in listed
            if each.name == self.name
            and self.options.items() <= {(k, spell(v)) for k, v in each.options.items()}
        ]

    def beside(self, listed: Sequence[Self]) -> Self:
        """With the files of another of its name, if it has none."""
        places = (e.folder / e.data.expanduser() for e in listed if e.name == self.name and e.data)
        return self.model_copy(update={"data": self.data or next(places, None)})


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


class RecoveryChoice(Frozen):
    scenarios: tuple[str, ...] = Field(min_length=1)
    policies: tuple[str, ...] = Field(min_length=1)
    baseline: str
    """In the paper's scenario, gains are measured from this policy."""
    detectors: bool = True
    """Whether the suite's detectors give the scores, or the scenario makes them up."""


def _combinations(values: dict[str, list[JsonValue]]) -> Iterator[dict[str, JsonValue]]:
    return (dict(zip(values, each, strict=True)) for each in product(*values.values()))
