"""The attack and recovery contracts. A real run already holds these to every rule, so use one."""

from functools import cached_property
from tempfile import TemporaryDirectory

from hedgerow.contracts import Unsupported
from hedgerow.results.measures import AttackResult
from hedgerow.results.recovery import RecoveryResult
from hedgerow.testing.probe import Probe, require


class AttackProbe(Probe):
    @cached_property
    def _outcomes(self) -> tuple[AttackResult, ...]:
        return self._attacked()

    def _attacked(self) -> tuple[AttackResult, ...]:
        from hedgerow.runner.run import run

        self.check_loads()
        with TemporaryDirectory() as out:
            outcomes = run("check", attacks=self.typed, out=out, jobs=0).results[0].attacks
        for each in outcomes:
            if each.status == "skipped":
                raise Unsupported(each.reason)
            require(each.status == "ok", str(each.reason))
        return outcomes

    def check_keeps_to_its_budget(self) -> None:
        """`perturb` must return all the rows, each moved by at most the budget in multiples of
        `target.unit`. A cell whose unit is 0 must not move."""
        require(self._outcomes, "it gives no budget")

    def check_repeats_with_the_same_seed(self) -> None:
        """Draw all randomness from the `seed` that you are given."""
        require(self._attacked() == self._outcomes, "two attacks with one seed differ")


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
