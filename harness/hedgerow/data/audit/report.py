"""An audit as text for the terminal."""

from collections.abc import Iterator, Sequence

from tabulate import tabulate

from hedgerow.data.audit.findings import Audit
from hedgerow.data.audit.verdict import listed

_MOST_LINES = 12
_SPLITS = {
    "fixed": "as the dataset fixes it",
    "group": "by group",
    "time": "by time",
    "hash": "by content hash",
}


def report(audit: Audit) -> str:
    """Counts first, and the verdict last."""
    text = "\n\n".join(filter(None, _sections(audit)))
    # Names come from the user's files, and must not steer the terminal.
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def _sections(audit: Audit) -> Iterator[str]:
    labelled = audit.rows - audit.unlabelled
    yield tabulate(list(_summary(audit)), tablefmt="plain", disable_numparse=True)
    classes = [
        (
            name,
            f"{rows:,}",
            f"{rows / labelled:.1%}",
            "benign" if name in audit.benign else "attack",
        )
        for name, rows in sorted(audit.classes.items(), key=lambda item: -item[1])
    ]
    yield _table(("Class", "Rows", "Share", "Kind"), classes, "lrrl", len(classes))
    yield _table(("Left out", "Why"), list(audit.excluded.items()), "ll", len(audit.excluded))
    bad = sorted(audit.bad_cells.items(), key=lambda item: -item[1])
    yield _table(("Column", "Bad cells"), [(name, f"{count:,}") for name, count in bad], "lr")
    drift = [(each.column, f"{each.distance:.2f}") for each in audit.drift]
    yield _table(("Drift from train to test", "KS distance"), drift, "lr")
    shortcuts = [
        (s.column, s.task, f"{s.balanced_accuracy:.1%}", "left out" if s.left_out else "A FEATURE")
        for s in audit.shortcuts
    ]
    yield _table(("Shortcut", "Task", "Balanced accuracy alone", "Role"), shortcuts, "llrl", 30)
    yield "\n".join((*audit.dropped, *audit.sampled, *audit.caveats))
    yield "\n".join(("Verdict", *(f"- {sentence}" for sentence in audit.verdict)))


def _summary(audit: Audit) -> Iterator[tuple[str, str]]:
    found, overlap = audit.conflicts, audit.overlap
    repeats = audit.rows - audit.unlabelled - audit.distinct_rows
    unlabelled = f", of which {audit.unlabelled:,} have no label" if audit.unlabelled else ""
    yield "Rows", f"{audit.rows:,}{unlabelled}"
    yield "Distinct rows", f"{audit.distinct_rows:,} ({repeats:,} repeats)"
    yield "Near-repeats", f"{audit.near_repeats:,} of the distinct rows"
    yield "Features", f"{len(audit.features):,}"
    yield "Constant features", listed(audit.constant_columns, _MOST_LINES) or "none"
    yield "Conflicting labels", f"{found.rows:,} rows"
    yield "Multiclass ceiling", f"{found.ceiling:.2%} accuracy (majority {found.majority:.2%})"
    if 0 < len(audit.benign) < len(audit.classes):
        majority = f"(majority {found.binary_majority:.2%})"
        yield "Binary ceiling", f"{found.binary_ceiling:.2%} accuracy {majority}"
    yield "Overlap, random", f"{overlap.random:.1%} of test rows are in training"
    if overlap.strict is not None:
        near = f"{overlap.strict_near:.1%} with near-repeats"
        yield "Overlap, strict", f"{overlap.strict:.1%}, or {near} (split {_SPLITS[audit.split]})"
        yield "Drifting features", f"{len(audit.drift):,}"


def _table(
    headers: Sequence[str], rows: Sequence[Sequence[str]], align: str, most: int = _MOST_LINES
) -> str:
    if not rows:
        return ""
    sides = ["left" if letter == "l" else "right" for letter in align]
    table = tabulate(rows[:most], headers, colalign=sides, disable_numparse=True)
    return table + (f"\nand {len(rows) - most:,} more (see --json)" if rows[most:] else "")
