"""Real rows, split under `strict`."""

from functools import cache

from hedgerow import registry
from hedgerow.data.protocol import Plan, Protocol
from hedgerow.data.split import cuts

OPTIONS = {"ton_iot": {"device": "weather"}}


@cache
def split(dataset, data, task, rows=None):
    table = registry.DATASETS.load(dataset)(**OPTIONS.get(dataset, {})).load(data)
    return cuts(Protocol().sample(table, rows), Plan(), task)[0].split()
