"""One node, one step. Chance comes in as arguments, so that every policy can meet the same luck."""

from typing import NamedTuple

import jax.numpy as jnp

from hedgerow.contracts import Action, Condition, Scalar

ROLLBACK_TICKS = 3
"""One step's compute on the best hardware. With the reboot, that is the paper's best of 2 steps."""


class Node(NamedTuple):
    condition: Scalar
    work: Scalar
    """The ticks that a rollback under way still needs; 0 if there is none."""


class Rules(NamedTuple):
    """The part of a scenario that decides a step. The scenario's options explain the costs."""

    downtime: float
    damage: float
    rollback: float
    backup: float
    command: float
    lenient: bool
    """Whether the true condition is shown, and a healthy node ignores commands at no cost."""


class Outcome(NamedTuple):
    node: Node
    acknowledged: Scalar
    cost: Scalar
    false_intervention: Scalar


def advance(
    rules: Rules, node: Node, action: Scalar, compute: Scalar, arrives: Scalar, attack: Scalar
) -> Outcome:
    """`arrives` is whether the link carries a command now, and `attack` whether one is tried."""
    healthy = node.condition == Condition.HEALTHY
    rebooting = node.condition == Condition.RECOVERING
    sent = (action != Action.WAIT) & ~(healthy & rules.lenient)
    # A rebooting node hears nothing, but its backup does.
    acknowledged = sent & arrives & (~rebooting | (action == Action.REROUTE))
    isolates = acknowledged & (action == Action.ISOLATE)
    covered = acknowledged & (action == Action.REROUTE)
    starts = acknowledged & (action == Action.ROLLBACK) & (node.work == 0)

    work = jnp.where(starts, ROLLBACK_TICKS, node.work)
    condition = jnp.where(healthy & attack, Condition.COMPROMISED, node.condition)
    condition = jnp.where(isolates, Condition.ISOLATED, condition)
    condition = jnp.where((work > 0) & (work <= compute), Condition.RECOVERING, condition)
    condition = jnp.where(rebooting, Condition.HEALTHY, condition)

    cost = (
        jnp.where(covered, rules.backup, rules.downtime * ~healthy)
        + rules.damage * (node.condition == Condition.COMPROMISED)
        + rules.rollback * starts
        + rules.command * sent
    )
    needless = healthy & (node.work == 0) & (starts | isolates)
    return Outcome(Node(condition, jnp.maximum(work - compute, 0)), acknowledged, cost, needless)
