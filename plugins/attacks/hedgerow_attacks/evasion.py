"""The realistic attack: only changes that the sender of a flow could make."""

from typing import Self

import numpy as np
from pydantic import model_validator

from hedgerow.contracts import Attack, Budget, Changes, Matrix, Room, Target
from hedgerow.contracts.evasion import LOADED, Column
from hedgerow_attacks.bounded import Sizes
from hedgerow_attacks.search import Places, Points, Queries, search


class Evasion(Attack):
    """Pads, adds packets and slows down until an attack flow passes as benign."""

    bytes: Sizes = (100, 1000, 10_000)
    """The most bytes that the sender adds to a flow, headers included."""
    seconds: Sizes | None = None
    """The most time that it adds: one value, or one for each size; if unset, 1 ms a byte."""
    queries: Queries = 300

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if self.seconds and len(self.seconds) not in (1, len(self.bytes)):
            raise ValueError("give one value of seconds, or one for each value of bytes")
        return self

    def budgets(self) -> list[Budget]:
        seconds = np.broadcast_to(self.seconds or np.divide(self.bytes, 1000), len(self.bytes))
        return [
            Budget(size=size, norm="bytes", seconds=time)
            for size, time in zip(self.bytes, seconds, strict=True)
        ]

    def perturb(self, target: Target, budget: Budget, seed: int) -> Changes:
        rules, x, names = target.rules, target.rows.x, target.problem.features
        assert rules is not None
        random, room = np.random.default_rng(seed), rules.room(x, names)

        def propose(best: Points, alive: Places, query: int) -> Points:
            # Efforts past either end make "none" and "all" as likely as they deserve.
            fresh = random.uniform(-0.25, 1.15, best.shape)
            if query < self.queries / 3:
                return fresh
            near = best + random.normal(0, 0.05, best.shape)
            varied = np.where(random.random(best.shape) < 0.5, fresh, near.clip(-0.25, 1.15))
            return np.where(random.random(best.shape) < 0.5, varied, best)

        def rows(efforts: Points, alive: Places) -> Matrix:
            part = Room(Changes(*np.array(room.most)[:, alive]), *np.array(room[1:])[:, alive])
            return rules.apply(x[alive], names, _spend(efforts, part, budget))

        benign = np.array(target.problem.benign)
        goals = ~benign[target.rows.y, None] & benign
        idle = np.zeros((len(x), len(Changes._fields)))
        best = search(target.detector, goals, idle, propose, rows, self.queries)
        return _spend(best, room, budget)


def _spend(efforts: Points, room: Room, budget: Budget) -> Changes:
    """Each change takes its part of what the budget and the changes before it have left."""
    effort, most = Changes(*efforts.clip(0, 1).T), room.most
    packets = _part(effort.packets, most.packets, budget.size, room.empty_packet)
    left = budget.size - packets * room.empty_packet
    loaded = np.minimum(packets, LOADED)
    payload = _part(effort.payload, most.payload, left, loaded)
    padding = _part(effort.padding, most.padding, left - loaded * payload, room.data_packets)
    time = np.minimum(np.floor(budget.seconds * 1e6 * (1 - 1e-12)), room.microseconds)
    gap = _part(effort.gap, most.gap, time, packets)
    delay = _part(effort.delay, most.delay, time - packets * gap, np.ones_like(gap))
    return Changes(padding, packets, payload, gap, delay)


def _part(effort: Column, most: Column, left: Column | float, price: Column) -> Column:
    """From 0 to all that is allowed and affordable, on a log scale, as flows' features are."""
    top = np.floor(np.minimum(most, left / np.maximum(price, 1))) * (price > 0)
    return np.asarray(np.minimum(np.round((1 + top) ** effort - 1), top))
