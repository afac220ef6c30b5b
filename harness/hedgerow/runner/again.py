"""The suite that would make some stored results again."""

from collections.abc import Sequence
from pathlib import Path

import tomli_w

from hedgerow.contracts.options import parse, spell
from hedgerow.leaderboard.board import grouped
from hedgerow.registry import DATASETS
from hedgerow.results.record import Result
from hedgerow.results.study import Setting
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.suite import Choice, DatasetChoice, ModelChoice, Suite


def suite_of(results: Sequence[Result], sources: Suite, data: Path | None = None) -> Suite:
    """For the results of one board. Their files are at `data`, or where `sources` has them."""
    first = results[0]
    study, plan, test = first.study, first.study.plan, first.data.test_plugin
    attacks = {attack.plugin.label for result in results for attack in result.attacks}
    surrogates = [a.surrogate for result in results for a in result.attacks if a.surrogate]
    rows = grouped(results, lambda result: result.grid or result.plugin.label)
    tested = [sources.test_dataset] if sources.test_dataset else []
    known = sorted(sources.datasets, key=lambda choice: choice.files != first.data.files)
    return Suite(
        datasets=[_dataset(first.data.plugin, known, data)],
        test_dataset=test and _dataset(test, tested, None),
        tasks=[study.task],
        models=[_model(row) for row in rows],
        baseline=sources.baseline,
        seeds=sorted({result.seed for result in results}),
        attacks=[Choice(name=label) for label in sorted(attacks)],
        surrogate=Choice(name=surrogates[0].label) if surrogates else None,
        protocol=plan.protocol,
        max_rows=study.max_rows,
        split_seeds=[plan.seed],
        folds=plan.folds,
        train_fractions=[plan.train_fraction],
        unseen=plan.holdout is not None,
    )


def as_toml(suite: Suite) -> str:
    return tomli_w.dumps(suite.model_dump(mode="json", exclude_defaults=True))


def _dataset(setting: Setting, known: Sequence[DatasetChoice], data: Path | None) -> DatasetChoice:
    named = [choice for choice in known if choice.name == setting.name]
    same = [choice for choice in named if Chosen(DATASETS, choice).setting.label == setting.label]
    # Only the user's own choice knows where the files that its options name are.
    source = same[0] if same else DatasetChoice(name=setting.label)
    place = next((choice for choice in [*same, *named] if choice.data), None)
    if data is None and place and place.data:
        data = place.folder / place.data
    where = {"data": data and data.expanduser().absolute(), "folder": source.folder.absolute()}
    return source.model_copy(update={"fingerprint": None, **where})


def _model(row: Sequence[Result]) -> ModelChoice:
    settings = [result.plugin.options for result in row]
    values = {
        key: list(dict.fromkeys(spell(each.get(key)) for each in settings)) for key in settings[0]
    }
    grid = {key: each for key, each in values.items() if each[1:]}
    changed = parse(row[0].plugin.label)[1]
    options = {key: value for key, value in changed.items() if key not in grid}
    return ModelChoice(name=row[0].model, options=options, grid=grid)
