"""The attacks that a suite's models face."""

from collections.abc import Iterator, Sequence

from hedgerow.contracts import Attack, InputError, Model
from hedgerow.registry import ATTACKS, MODELS
from hedgerow.runner.choices import Choice
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.suite import Suite


def chosen_attacks(suite: Suite) -> tuple[Chosen[Attack], ...]:
    """Those that the suite lists and, if any of them needs gradients, its companions."""
    attacks = [Chosen(ATTACKS, each) for each in suite.attacks]
    if any(attack.plugin.access == "gradients" for attack in attacks):
        attacks += [added for each in suite.companions for added in _matching(each, attacks)]
    return tuple({attack.key: attack for attack in attacks}.values())


def chosen_surrogate(suite: Suite, attacks: Sequence[Chosen[Attack]]) -> Chosen[Model] | None:
    for attack in attacks:
        if attack.plugin.access == "surrogate":
            if suite.surrogate is None:
                raise InputError(f"{attack.choice.name} needs a surrogate. Name one in the suite.")
            return Chosen(MODELS, suite.surrogate)
    return None


def _matching(companion: Choice, attacks: Sequence[Chosen[Attack]]) -> Iterator[Chosen[Attack]]:
    """A companion at the gradient attacks' budgets, or at its own if theirs bound nothing."""
    listed = [a.plugin for a in attacks if a.choice.name == companion.name]
    gradient = [a.plugin for a in attacks if a.plugin.access == "gradients"]
    wanted = {b for each in gradient for b in each.budgets() if b.norm in ("linf", "l2")}
    if not wanted and not listed:
        yield Chosen(ATTACKS, companion)
    wanted -= {budget for each in listed for budget in each.budgets()}
    for norm in sorted({str(budget.norm) for budget in wanted}):
        budgets = {"epsilon": sorted(b.size for b in wanted if b.norm == norm), "norm": norm}
        yield Chosen(ATTACKS, companion.model_copy(update={"options": companion.options | budgets}))
