"""A table to its audit."""

from hedgerow.contracts import InputError, Table
from hedgerow.data.audit.findings import Audit, Drift, Overlap
from hedgerow.data.audit.repeats import conflicts, random_overlap
from hedgerow.data.audit.scan import scan
from hedgerow.data.audit.shortcuts import is_shortcut, telling_columns
from hedgerow.data.audit.sides import drift, twins
from hedgerow.data.audit.verdict import verdict
from hedgerow.data.clean import fold
from hedgerow.data.protocol import TEST, TRAIN, Plan, Protocol, assign, method
from hedgerow.data.sample import draw

MAX_SPLIT_CELLS = 25_000_000


def examine(table: Table) -> Audit:
    """Audit any table, in memory that does not grow with it."""
    schema = table.schema
    cap = MAX_SPLIT_CELLS // max(1, len(schema.features))
    try:
        sample, refusal = Protocol().sample(table, cap), None
    except InputError as error:
        sample, refusal = draw(table, merge=schema.repeats == "merge", max_rows=cap), str(error)
    labelled = sum(each.read for each in sample.classes)
    benign = [code for code, each in enumerate(sample.classes) if each.benign]
    found = scan(table, [fold(each.name) for each in sample.classes], labelled)
    counts = found.exact.counts()
    exact = sum(each.distinct for each in sample.classes)
    distinct = exact if sample.merged else min(labelled, found.exact.distinct())

    parts = assign(sample, Plan())
    train, test = parts == TRAIN, parts == TEST
    copies = near = None
    drifting: tuple[Drift, ...] = ()
    if train.any() and test.any():
        copies, near = twins(sample, train, test)
        drifting = drift(sample, train, test)

    sampled = []
    if (stride := found.exact.stride) > 1:
        what = "Near-repeats" if sample.merged else "Distinct rows, near-repeats"
        sampled.append(
            f"{what}, conflicts and the random split's overlap are estimated from 1 in "
            f"{stride:,} distinct rows."
        )
    if sample.cap:
        sampled.append(f"Drift and the strict split's overlap come from {len(parts):,} rows.")
    if found.sampled:
        sampled.append(f"Shortcuts come from {len(found.labels):,} rows, drawn from every class.")

    marks = {schema.time: "a time", schema.group: "the group"}
    left_out = {name: why for name, why in marks.items() if name and name not in schema.features}
    telling = telling_columns(found.columns, found.labels, benign, left_out | schema.excluded)
    audit = Audit(
        rows=labelled + sample.unlabelled,
        unlabelled=sample.unlabelled,
        distinct_rows=distinct,
        near_repeats=max(0, distinct - found.rounded.distinct()),
        features=schema.features,
        excluded=schema.excluded,
        classes={each.name: each.read for each in sample.classes},
        benign=tuple(each.name for each in sample.classes if each.benign),
        repeats=schema.repeats,
        conflicts=conflicts(counts, benign, labelled),
        dropped=table.reading.dropped,
        bad_cells=table.reading.bad_cells,
        constant_columns=found.constant,
        split="fixed" if schema.test else method(sample, Plan()),
        overlap=Overlap(random=random_overlap(counts), strict=copies, strict_near=near),
        drift=drifting,
        shortcuts=tuple(filter(is_shortcut, telling)),
        strong_features=tuple(each for each in telling if not is_shortcut(each)),
        sampled=tuple(sampled),
        caveats=table.caveats,
    )
    return audit.model_copy(update={"verdict": verdict(audit, refusal)})
