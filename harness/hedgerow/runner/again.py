"""The suite that would make some stored results again."""

from collections.abc import Sequence

import tomli_w

from hedgerow.contracts.options import parse, spell
from hedgerow.leaderboard.board import grouped
from hedgerow.registry import DATASETS
from hedgerow.results.record import Result
from hedgerow.results.study import Data, Setting, Study
from hedgerow.runner.choices import Choice, DatasetChoice, ModelChoice
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.suite import Suite


def suite_of(results: Sequence[Result], sources: Sequence[Suite]) -> Suite:
    """For the results of one board, with their files where `sources` has them."""
    first, seeds = results[0], {result.seed for result in results}
    attacks = [attack for result in results for attack in result.attacks]
    rows = grouped(results, lambda result: result.grid or result.plugin.label)
    update = {
        "models": tuple(map(_model, rows)),
        "seeds": tuple(sorted(seeds)),
        "attacks": tuple(Choice(name=n) for n in sorted({each.plugin.label for each in attacks})),
        "surrogate": next((Choice(name=e.surrogate.label) for e in attacks if e.surrogate), None),
    }
    return suite_for(first.study, first.data, first.plugin, 0, sources).model_copy(update=update)


def suite_for(
    study: Study, data: Data, model: Setting, seed: int, sources: Sequence[Suite]
) -> Suite:
    """For one detector."""
    plan, listed = study.plan, [each for source in sources for each in source.datasets]
    tested = [source.test_dataset for source in sources if source.test_dataset]
    return Suite(
        datasets=[_dataset(data.plugin, sorted(listed, key=lambda e: e.files != data.files))],
        test_dataset=data.test_plugin and _dataset(data.test_plugin, tested),
        tasks=[study.task],
        models=[ModelChoice(name=model.label)],
        baseline=sources[0].baseline,
        seeds=[seed],
        protocol=plan.protocol,
        max_rows=study.max_rows,
        split_seeds=[plan.seed],
        folds=plan.folds,
        train_fractions=[plan.train_fraction],
        unseen=plan.holdout is not None,
    )


def as_toml(suite: Suite) -> str:
    return tomli_w.dumps(suite.model_dump(mode="json", exclude_defaults=True))


def _dataset(setting: Setting, known: Sequence[DatasetChoice]) -> DatasetChoice:
    named = [choice for choice in known if choice.name == setting.name]
    same = [choice for choice in named if Chosen(DATASETS, choice).setting.label == setting.label]
    # Only the user's own choice knows where the files that its options name are.
    source = same[0] if same else DatasetChoice(name=setting.label)
    places = (each.folder / each.data.expanduser() for each in [*same, *named] if each.data)
    data = next(places, None)
    where = {"data": data and data.absolute(), "folder": source.folder.absolute()}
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
