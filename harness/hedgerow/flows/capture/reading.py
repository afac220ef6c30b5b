"""The flows of one or more captures, each given up soon after it ends."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl

from hedgerow.flows.capture.fragments import Reassembly
from hedgerow.flows.capture.headers import decode
from hedgerow.flows.capture.records import Records, read_records
from hedgerow.flows.inputs import Input, Notify, ignore
from hedgerow.flows.meter import Tracker
from hedgerow.flows.packets import SECOND

GRACE = SECOND // 10
"""How long a pipe's packets may lag. A file's may lag further, as it is read ahead."""


def capture_flows(
    captures: Sequence[Input], window: float | None, notify: Notify
) -> Iterator[pl.DataFrame]:
    """Several captures are one, merged by time, so that a flow may run from one into the next."""
    batches = _merged(captures, notify)
    if (first := next(batches, None)) is None:
        return
    tracker, reassembly = Tracker(window, int(first.time[0])), Reassembly()
    skipped: Counter[str] = Counter()
    for records in chain([first], batches):
        if tracker.due:
            yield from tracker.sweep(int(records.time.min()) - GRACE)
        tracker.add(reassembly.whole(decode(records, skipped)))
        if records.paused:
            yield from tracker.sweep(int(records.time[-1]) - GRACE)
    yield from tracker.sweep()
    skipped["fragments of packets that never came whole"] = reassembly.unused
    for reason, count in (+skipped).items():
        notify(f"Left out {count:,} of the packets: {reason}.")
    if tracker.late:
        notify(
            f"{tracker.late:,} of the packets came far out of order. They are counted, but their "
            "flows may be split or mistimed. Sort the capture with `reordercap`."
        )


def _merged(captures: Sequence[Input], notify: Notify) -> Iterator[Records]:
    def timed(capture: Input) -> Iterator[tuple[int, Records | None]]:
        if len(captures) > 1:
            # Of thousands of rotated files, only those whose time has come are open.
            yield _first_time(capture), None
        for records in read_records(capture.name, capture.chunks(notify), notify):
            yield int(records.time.min()), records

    merged = heapq.merge(*map(timed, captures), key=lambda pair: pair[0])
    return (records for _, records in merged if records)


def _first_time(capture: Input) -> int:
    records = next(read_records(capture.name, capture.chunks(ignore, 2**12), ignore), None)
    return int(records.time[0]) if records else 0
