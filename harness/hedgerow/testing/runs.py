"""The attack and recovery contracts. The harness holds every run to them, so try a small one."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hedgerow.contracts import Target, Unsupported
from hedgerow.evaluation.robustness import aim, trial
from hedgerow.results.recovery import RecoveryResult
from hedgerow.runner.detectors import detectors
from hedgerow.runner.suite import load_suite
from hedgerow.testing.probe import Probe, require


class AttackProbe(Probe):
    @cached_property
    def _target(self) -> Target:
        with TemporaryDirectory() as out:
            trained = next(detectors([load_suite("check")], Path(out)))
        return replace(aim(trained.detector, trained.split), surrogate=trained.detector)

    def check_keeps_to_its_budget(self) -> None:
        """`perturb` must return all the rows, each moved by at most the budget in multiples of
        `target.unit`. A cell whose unit is 0 must not move."""
        attack = self.chosen.plugin
        require(attack.budgets(), "it gives no budget")
        for budget in attack.budgets():
            trial(attack, self._target, budget, seed=0)

    def check_repeats_with_the_same_seed(self) -> None:
        """Draw all randomness from the `seed` that you are given."""
        attack = self.chosen.plugin
        first, second = (attack.perturb(self._target, attack.budgets()[-1], 0) for _ in range(2))
        require(np.array_equal(first, second, equal_nan=True), "two attacks with one seed differ")


class PolicyProbe(Probe):
    @cached_property
    def _result(self) -> RecoveryResult:
        return self._played()

    def _played(self) -> RecoveryResult:
        from hedgerow.runner.recover import recover

        self.check_loads()
        with TemporaryDirectory() as out:
            scenario = "field:episodes=30,training_episodes=100"
            result = recover(scenarios=scenario, policies=self.typed, out=out).results[-1]
        if result.status == "skipped":
            raise Unsupported(result.reason)
        require(result.status == "ok", str(result.reason))
        return result

    def check_gives_valid_actions(self) -> None:
        """`act` must return its memory and an `Action`. It must be pure JAX if `traceable`."""
        require(self._result.costs, "it finished no episode")

    def check_repeats_with_the_same_seed(self) -> None:
        """Keep any random state in the memory, and seed it in `learn`."""
        require(self._played().costs == self._result.costs, "the same episodes cost other sums")
