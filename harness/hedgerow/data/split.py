"""A task on a sample: its classes, and the rows that a model is fitted and scored on."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import Frozen, InputError, Labels, Problem, Rows, Rules, Task
from hedgerow.data.clean import fold as fold_name
from hedgerow.data.protocol import TEST, TRAIN, VALIDATION, Parts, Plan, assign, method
from hedgerow.data.sample import Sample

MIN_CLASS_ROWS = 10
MAX_CATEGORIES = 100
"""A feature keeps its commonest training values. The rest count as missing."""

Vocabulary: TypeAlias = dict[str, NDArray[np.intp]]


class ClassSize(Frozen):
    name: str
    benign: bool
    read: int
    kept: int
    """Once repeats are merged and the row cap is applied."""
    train: int
    validation: int
    test: int
    target: int | None
    """The task's class that it counts as, or None if the task omits it."""


class SplitFacts(Frozen):
    """What a reader must know about a split to judge a score on it."""

    method: Literal["group", "time", "hash"]
    fixed_test: bool
    features: tuple[str, ...]
    classes: tuple[ClassSize, ...]
    test_rows_in_train: int

    def problem(self, task: Task) -> Problem:
        """Without its categories and families."""
        used = [each for each in self.classes if each.target is not None]
        binary = task == "binary"
        return Problem(
            task=task,
            features=self.features,
            classes=("benign", "attack") if binary else tuple(each.name for each in used),
            benign=(True, False) if binary else tuple(each.benign for each in used),
        )


@dataclass(frozen=True)
class Split:
    problem: Problem
    facts: SplitFacts
    train: Rows
    validation: Rows
    test: Rows
    originals: dict[int, Labels]
    """By part, the original class of each row, as its place in `SplitFacts.classes`."""
    repeats: dict[int, NDArray[np.int64]]
    rules: Rules | None = None


@dataclass(frozen=True, eq=False)
class Cut:
    """Where each row of a sample goes. A suite has many, so each builds its matrices on request."""

    sample: Sample
    task: Task
    parts: Parts
    facts: SplitFacts

    def split(self) -> Split:
        keys, target = self.sample.keys, targets(self.facts)
        labels, repeats = keys["label"].to_numpy(), keys["repeats"].to_numpy().astype(np.int64)
        masks = {p: (self.parts == p) & (target[labels] >= 0) for p in (TRAIN, VALIDATION, TEST)}
        vocabulary = self._vocabulary(masks[TRAIN])
        rows = [self._rows(mask, target[labels], vocabulary) for mask in masks.values()]
        return Split(
            self._problem(vocabulary),
            self.facts,
            train=rows[TRAIN],
            validation=rows[VALIDATION],
            test=rows[TEST],
            originals={part: labels[mask] for part, mask in masks.items()},
            repeats={part: repeats[mask] for part, mask in masks.items()},
            rules=self.sample.schema.rules,
        )

    def _vocabulary(self, train: NDArray[np.bool_]) -> Vocabulary:
        """The codes that training rows use. A test row can neither add one nor shift the rest."""
        schema, vocabulary = self.sample.schema, {}
        for i, name in enumerate(schema.categorical, len(schema.numeric)):
            column = self.sample.x[train, i]
            codes, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
            vocabulary[name] = np.sort(codes[commonest]).astype(np.intp)
        return vocabulary

    def _rows(self, mask: NDArray[np.bool_], target: Labels, vocabulary: Vocabulary) -> Rows:
        x, y = self.sample.x[mask], target[mask]
        for i, (name, codes) in enumerate(vocabulary.items(), len(self.sample.schema.numeric)):
            recoded = np.full(len(self.sample.categories[name]) + 1, np.nan)
            recoded[codes] = np.arange(len(codes))
            x[:, i] = recoded[np.nan_to_num(x[:, i], nan=-1).astype(np.intp)]
        # Every model gets these same arrays, so none may write to them.
        x.flags.writeable = y.flags.writeable = False
        return Rows(x, y)

    def _problem(self, vocabulary: Vocabulary) -> Problem:
        problem = self.facts.problem(self.task)
        categories = {
            name: tuple(self.sample.categories[name][code] for code in codes)
            for name, codes in vocabulary.items()
        }
        known = {fold_name(name): family for name, family in self.sample.schema.families.items()}
        classes = problem.classes if self.task == "multiclass" else ()
        families = {name: known[fold_name(name)] for name in classes if fold_name(name) in known}
        return problem.model_copy(update={"categories": categories, "families": families})


def targets(facts: SplitFacts) -> Labels:
    """The task's class for each original class, or -1."""
    return np.array([-1 if c.target is None else c.target for c in facts.classes], np.int32)


def cuts(sample: Sample, plan: Plan, task: Task) -> list[Cut]:
    """One cut, or one for each fold. All of them have the same classes."""
    folds = [assign(sample, plan, fold) for fold in range(plan.folds or 1)]
    labels, vectors = sample.keys["label"].to_numpy(), sample.keys["vector"].to_numpy()
    size = len(sample.classes)
    # By fold, class and part.
    counts = np.array([np.bincount(4 * labels + p, minlength=4 * size) for p in folds])
    counts = counts.reshape(len(folds), size, 4)
    target = _binary(sample, counts) if task == "binary" else _multiclass(sample, counts)
    if task == "multiclass" and (counts[:, target >= 0, VALIDATION] > 0).sum(axis=1).min() < 2:
        raise InputError(
            "The data has too few times or groups to leave two classes for validation."
        )

    made = []
    for parts, count in zip(folds, counts, strict=True):
        tested, trained = (vectors[(parts == p) & (target[labels] >= 0)] for p in (TEST, TRAIN))
        classes = tuple(
            ClassSize(
                name=each.name,
                benign=each.benign,
                read=each.read,
                kept=n.sum(),
                train=n[TRAIN],
                validation=n[VALIDATION],
                test=n[TEST],
                target=None if counts_as < 0 else counts_as,
            )
            for each, n, counts_as in zip(sample.classes, count, target, strict=True)
        )
        facts = SplitFacts(
            method=method(sample, plan),
            fixed_test=sample.schema.test is not None,
            features=sample.schema.features,
            classes=classes,
            test_rows_in_train=int(np.isin(tested, trained).sum()),
        )
        made.append(Cut(sample, task, parts, facts))
    return made


def _binary(sample: Sample, counts: NDArray[np.intp]) -> Labels:
    attack = np.array([not each.benign for each in sample.classes])
    if attack.all() or not attack.any():
        raise InputError(_one_class(sample, attack))
    for name, side in (("benign", ~attack), ("attack", attack)):
        for where, part in (("training", TRAIN), ("test", TEST), ("validation", VALIDATION)):
            if not counts[:, side, part].sum(axis=1).all():
                raise InputError(
                    f"The split leaves no {name} {where} rows: the data needs more {name} rows, "
                    "at three times or more, or in three groups or more."
                )
    return attack.astype(np.int32)


def _multiclass(sample: Sample, counts: NDArray[np.intp]) -> Labels:
    used = (counts[0].sum(axis=1) >= MIN_CLASS_ROWS) & counts[..., [TRAIN, TEST]].all(axis=(0, 2))
    if len(used) == 1:
        raise InputError(_one_class(sample, used))
    if used.sum() < 2:
        raise InputError(
            f"The multiclass task needs two classes with {MIN_CLASS_ROWS} distinct rows or more, "
            f"some in train and some in test, and this data has {used.sum()}."
        )
    return np.where(used, used.cumsum() - 1, -1).astype(np.int32)


def _one_class(sample: Sample, attack: NDArray[np.bool_]) -> str:
    if len(sample.classes) == 1:
        return f"The data has one class only, {sample.classes[0].name!r}. A detector needs two."
    missing = "benign" if attack.all() else "attack"
    return f"The data has no {missing} rows, so it has no binary task. Use --task multiclass."
