"""An audit's findings in plain words: first whether to trust a score, then why."""

from collections.abc import Iterator, Sequence

from hedgerow.data.audit.findings import Audit
from hedgerow.data.split import MIN_CLASS_ROWS

_FEW_ROWS = 100
_NOTABLE = 0.05


def verdict(audit: Audit, refusal: str | None) -> tuple[str, ...]:
    """`refusal` is why the strict protocol will not score these rows, if it will not."""
    return (refusal or _judgement(audit), *_leaks(audit), *_limits(audit))


def listed(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if names[most:] else ""
    return ", ".join(names[:most]) + more


def _judgement(audit: Audit) -> str:
    found, labelled = audit.conflicts, audit.rows - audit.unlabelled
    if len(audit.classes) < 2:
        return "Nothing can be scored here: there is one class only."
    if labelled < _FEW_ROWS:
        return f"{labelled} rows are too few to score, and what follows may be chance."
    if max(found.ceiling - found.majority, found.binary_ceiling - found.binary_majority) < 0.01:
        return (
            "There is nothing to learn here: on these features, no detector can beat always "
            "naming the commonest class by even one point of accuracy."
        )
    if telling := [s.column for s in audit.shortcuts if not s.left_out]:
        return (
            f"Do not trust a score yet. One feature alone gives the label away: {listed(telling)}. "
            "Unless that would hold on another network, leave it out."
        )
    return "No single feature gives the label away. Score it with the strict protocol."


def _leaks(audit: Audit) -> Iterator[str]:
    if closed := [each.column for each in audit.shortcuts if each.left_out]:
        yield f"Hedgerow leaves out {listed(closed)}. A score that uses any of them proves little."
    if close := [each.column for each in audit.strong_features]:
        yield f"A single feature goes most of the way: {listed(close, 3)}. Expect high scores."
    if audit.repeats == "merge" and audit.overlap.random >= _NOTABLE:
        split = "The dataset's own split" if audit.split == "fixed" else "A random split"
        yield (
            f"{split} has {audit.overlap.random:.0%} of its test rows in training too, "
            "so it rewards memory. The strict protocol removes those copies."
        )
    if audit.repeats == "merge" and (audit.overlap.strict_near or 0) >= _NOTABLE:
        yield (
            f"Even under strict, {audit.overlap.strict_near:.0%} of test rows have a near-repeat "
            "in training, so expect lower scores on another network."
        )


def _limits(audit: Audit) -> Iterator[str]:
    if audit.conflicts.ceiling < 0.99:
        yield (
            f"Equal rows carry different labels, so multiclass accuracy on all rows cannot pass "
            f"{audit.conflicts.ceiling:.1%}."
        )
    if audit.drift:
        names = [each.column for each in audit.drift]
        yield f"The test rows differ from the training rows in {listed(names, 3)}."
    if small := [name for name, rows in audit.classes.items() if rows < MIN_CLASS_ROWS]:
        yield f"The multiclass task omits {listed(small)}: under {MIN_CLASS_ROWS} rows."
    if not audit.benign:
        yield "No class is benign, so there is no binary task."
