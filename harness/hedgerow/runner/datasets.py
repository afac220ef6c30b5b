"""Opening the dataset that a suite names."""

from dataclasses import dataclass

from hedgerow.contracts import Dataset, InputError, Table
from hedgerow.data.sample import Sample
from hedgerow.data.transfer import transfer
from hedgerow.progress import say
from hedgerow.registry import DATASETS
from hedgerow.results.study import Data, Setting
from hedgerow.runner.choices import DatasetChoice
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.suite import Suite


@dataclass(frozen=True)
class Opened:
    plugin: Dataset
    setting: Setting
    table: Table


def open_dataset(choice: DatasetChoice) -> Opened:
    plugin = Chosen(DATASETS, choice).plugin
    path = choice.data and choice.folder / choice.data.expanduser()
    if path and not path.exists():
        raise InputError(f"There is no file or folder at {path}.")
    return Opened(plugin, DATASETS.setting(choice.name, plugin), plugin.load(path))


def prepare(choice: DatasetChoice, suite: Suite) -> tuple[Sample, Data]:
    """The rows that the suite's protocol keeps. Tells the user of all that was left out."""
    opened = [open_dataset(each) for each in (choice, suite.test_dataset) if each]
    for each in opened:
        _report(each)
    train, *test = opened
    table = transfer(train.table, test[0].table) if test else train.table
    sample = suite.protocol.sample(table, suite.max_rows)
    if not sample.fingerprint.startswith(choice.fingerprint or ""):
        raise InputError(
            f"The suite pins {choice.name} to the fingerprint {choice.fingerprint}, and these rows "
            f"have {sample.fingerprint}. Use the same files, or change the suite."
        )
    if sample.unlabelled:
        say(f"{choice.name}: dropped {sample.unlabelled:,} rows that have no label.")
    return sample, Data(
        plugin=train.setting,
        files=choice.files,
        test_plugin=test[0].setting if test else None,
        simulated=any(each.plugin.simulated for each in opened),
        sample=any(each.table.sample for each in opened),
        citation=train.plugin.citation,
        excluded=train.table.schema.excluded,
        caveats=table.caveats,
    )


def _report(opened: Opened) -> None:
    name, table = opened.setting.name, opened.table
    name += " (simulated)" if opened.plugin.simulated else ""
    for sentence in table.reading.dropped:
        say(f"{name}: {sentence}")
    if bad := table.reading.bad_cells:
        counts = ", ".join(f"{column} {count:,}" for column, count in bad.items())
        say(f"{name}: cells that hold no finite number count as missing: {counts}.")
    if excluded := table.schema.excluded:
        columns = ", ".join(f"{column} ({reason})" for column, reason in excluded.items())
        say(f"{name}: left out {columns}.")
