"""What a result was measured on. Results share a table only if their studies are equal."""

from pathlib import Path

from pydantic import Field, JsonValue

from hedgerow.contracts import Frozen, Task
from hedgerow.contracts.options import parse, spell
from hedgerow.data.protocol import Plan


class Study(Frozen):
    dataset: str
    fingerprint: str
    """Of the cleaned rows, their labels and the features."""
    task: Task
    protocol_version: int
    plan: Plan
    repeats_merged: bool
    max_rows: int | None = None
    """The row cap, if it left any row out."""
    test_dataset: str | None = None


class Setting(Frozen):
    """A plugin with its options, and exactly which code that was."""

    name: str
    label: str
    """The name, with the options that differ from the defaults."""
    options: dict[str, JsonValue]
    distribution: str
    version: str
    source: str
    """A hash of the plugin's package."""
    libraries: dict[str, str] = Field(default_factory=dict)
    """The versions of what its distribution requires."""
    designed_on: tuple[str, ...] = ()
    """For a model, the datasets on whose validation rows its defaults were chosen."""


class Data(Frozen):
    """Where a study's rows came from, and what a reader must be told about them."""

    plugin: Setting
    files: str = ""
    """The last part of the path, which tells apart two tables that one plugin reads."""
    test_plugin: Setting | None = None
    simulated: bool = False
    sample: bool = False
    citation: str = ""
    excluded: dict[str, str] = Field(default_factory=dict)
    caveats: tuple[str, ...] = ()

    def answers_to(self, typed: str | None) -> bool:
        """Whether `--dataset` names it, with any of its options. None names every dataset."""
        name, options = parse(typed or self.plugin.name)
        own = {key: spell(value) for key, value in self.plugin.options.items()}
        return name == self.plugin.name and all(
            own.get(key) in (value, Path(value).name) for key, value in options.items()
        )


def is_of(study: Study | None, data: Data | None, dataset: str | None, task: str | None) -> bool:
    """Whether `--dataset` and `--task` choose a record. One of made-up scores has neither."""
    named = data.answers_to(dataset) if data else dataset is None
    return named and task in (None, study and study.task)
