"""The two settings in which policies are scored, and their options."""

from abc import abstractmethod
from itertools import product
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import pydantic
from numpy.typing import NDArray

from hedgerow.contracts import Frozen, InputError, suggestion
from hedgerow.contracts.options import build, parse, unparse
from hedgerow.recovery.node import Rules
from hedgerow.recovery.scores import Signal

OVERTIME = 50
"""An episode whose node is down at its end goes on for up to this many steps, until it is back."""
MAX_STEPS = 20_000_000
"""Over all the training episodes, and again over all the scored ones."""

Share = Annotated[float, pydantic.Field(ge=0, le=1)]
Cost = Annotated[float, pydantic.Field(ge=0, le=1e6)]
Ticks = Annotated[int, pydantic.Field(ge=1, le=100)]
Steps = Annotated[int, pydantic.Field(ge=10, le=2000)]


class Scenario(Frozen):
    name: ClassVar[str]
    score_options: ClassVar[frozenset[str]]
    """The options whose place a real detector takes."""

    links: tuple[Share, ...] = pydantic.Field((1.0, 0.7, 0.4), min_length=1, max_length=6)
    computes: tuple[Ticks, ...] = pydantic.Field((3, 2, 1), min_length=1, max_length=3)
    episodes: int = pydantic.Field(300, ge=30)
    training_episodes: int = pydantic.Field(4000, ge=100)
    steps: Steps = 100
    seed: int = pydantic.Field(0, ge=0, lt=2**31)

    @pydantic.model_validator(mode="after")
    def _bounded(self) -> Self:
        if len(set(self.cells)) < len(self.cells):
            raise ValueError("give each link and each compute budget once")
        if max(self.episodes * len(self.cells), self.training_episodes) * self.limit > MAX_STEPS:
            raise ValueError(f"that is over {MAX_STEPS:,} steps. Ask for fewer or shorter episodes")
        return self

    @property
    def cells(self) -> list[tuple[float, int]]:
        return list(product(self.links, self.computes))

    @property
    def limit(self) -> int:
        return self.steps + OVERTIME

    @property
    def label(self) -> str:
        return unparse(self.name, self.model_dump(exclude_defaults=True))

    @property
    def assumed(self) -> Self:
        """The scenario as the training episodes show it."""
        return self

    @property
    @abstractmethod
    def rules(self) -> Rules: ...

    @abstractmethod
    def hazard(self) -> NDArray[np.float64]:
        """By step, the chance that an attack is tried. It takes hold at the next."""

    @abstractmethod
    def signal(self) -> Signal:
        """The scores, where no real detector gives them."""


class Field(Scenario):
    """What a gateway really faces. docs/recovery.md gives the reason for each default."""

    name = "field"
    score_options = frozenset({"benign_score", "attack_score", "score_spread"})

    attack_rate: Share = 0.01
    downtime: Cost = 1.0
    damage: Cost = 4.0
    rollback: Cost = 3.0
    backup: Cost = 0.5
    command: Cost = 0.05
    benign_score: Share = 0.3
    attack_score: Share = 0.7
    score_spread: Share = 0.15
    training_links: tuple[Share, ...] | None = pydantic.Field(None, min_length=1, max_length=6)
    training_attack_rate: Share | None = None

    @property
    def assumed(self) -> Self:
        given = {"links": self.training_links, "attack_rate": self.training_attack_rate}
        return self.model_copy(update={k: v for k, v in given.items() if v is not None})

    @property
    def rules(self) -> Rules:
        costs = self.downtime, self.damage, self.rollback, self.backup, self.command
        return Rules(*costs, lenient=False)

    def hazard(self) -> NDArray[np.float64]:
        return np.full(self.limit, self.attack_rate)

    def signal(self) -> Signal:
        spread = self.score_spread
        return Signal.normal((self.benign_score, spread), (self.attack_score, spread))


class Paper(Scenario):
    """The experiment of "Beyond Detection": one attack, at step 5, in full view of the policy."""

    name = "paper"
    score_options = frozenset({"confidence"})

    steps: Steps = 10
    confidence: Literal["measured", "placeholder"] = "measured"

    @property
    def rules(self) -> Rules:
        # The paper measures nothing but time, so time is the cost, and a backup saves none.
        return Rules(downtime=1.0, damage=0.0, rollback=0.0, backup=1.0, command=0.0, lenient=True)

    def hazard(self) -> NDArray[np.float64]:
        return np.where(np.arange(1, self.limit + 1) == 5, 1.0, 0.0)

    def signal(self) -> Signal:
        if self.confidence == "measured":
            return Signal.normal((0.001, 0.011), (0.997, 0.020))
        return Signal.normal((0.1, 0.1), (0.8, 0.1))


def choose(text: str) -> Scenario:
    """From `name:key=value`."""
    known: dict[str, type[Field | Paper]] = {each.name: each for each in (Field, Paper)}
    name, options = parse(text)
    if name not in known:
        raise InputError(f"There is no scenario {name!r}. {suggestion(name, known)}")
    return build(known[name], name, options)
