"""The dataset contract."""

from functools import cached_property

from hedgerow.contracts import Table
from hedgerow.data.protocol import Plan, Protocol
from hedgerow.data.sample import Sample
from hedgerow.data.split import cuts
from hedgerow.runner.choices import DatasetChoice
from hedgerow.runner.datasets import open_dataset
from hedgerow.testing.probe import Probe, require

_ROWS = 50_000


class DatasetProbe(Probe):
    @cached_property
    def _sample(self) -> Sample:
        return self._drawn()

    def _drawn(self) -> Sample:
        assert isinstance(self.chosen.choice, DatasetChoice)
        table = open_dataset(self.chosen.choice).table
        require(isinstance(table, Table), f"load gave a {type(table).__name__}")
        return Protocol().sample(table, _ROWS)

    def check_gives_the_table_that_its_schema_describes(self) -> None:
        """`load` must return `Table(lazy_frame, schema)`. If it needs files, give --data."""
        sample = self._sample
        empty = [
            name
            for name, column in zip(sample.schema.features, sample.x.T, strict=True)
            if (column != column).all()
        ]
        require(not empty, f"no row has a value in {', '.join(empty)}: is it really numeric?")

    def check_names_a_benign_class(self) -> None:
        """`Schema.benign` must spell the benign labels as the rows do."""
        classes = self._sample.classes
        found = any(each.benign for each in classes) or not self._sample.schema.benign
        require(found, f"none of {', '.join(each.name for each in classes[:10])} is benign")

    def check_gives_the_same_rows_again(self) -> None:
        """Seed whatever is random, and depend on nothing but the files and the options."""
        require(self._drawn().fingerprint == self._sample.fingerprint, "a second load differs")

    def check_can_be_split(self) -> None:
        """It needs two classes, each with rows at several times or in several groups."""
        task = "binary" if any(each.benign for each in self._sample.classes) else "multiclass"
        cuts(self._sample, Plan(), task)  # type: ignore[arg-type]
