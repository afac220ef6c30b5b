"""Playing episodes: compiled where the policy is pure JAX, else in a loop around the same step."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from hedgerow.contracts import Action, ContractError, Observation, Recovery, Scalar
from hedgerow.progress import progress
from hedgerow.recovery.episodes import Episodes, State, Tally, reset, step

Player: TypeAlias = Callable[[Episodes, Any], Tally]
"""From the episodes and the memory that each starts with, a tally of NumPy arrays by episode."""

_AT_ONCE = 300
"""Each episode in the host loop holds a copy of the policy's memory, which may be large."""

_reset_all = jax.jit(jax.vmap(reset, (None, 0)))
_step_all = jax.jit(jax.vmap(step, (None, 0, 0)))


def player(policy: Recovery) -> Player:
    if policy.traceable:
        return compiled(lambda memory, _, observation: policy.act(memory, observation))
    return partial(hosted, policy)


def compiled(decide: Callable[[Any, State, Observation], tuple[Any, Scalar]]) -> Player:
    """Only the oracle's `decide` may look at the state."""

    def one(episodes: Episodes, memory: Any, episode: Scalar) -> tuple[Tally, Scalar]:
        def turn(carry: Any, _: None) -> tuple[Any, None]:
            memory, state, observation, wrong = carry
            memory, action = _pair(decide(memory, state, observation))
            action = jnp.asarray(action)
            if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
                raise _not_an_action(f"{action.dtype} of shape {action.shape}")
            invalid = ~state.over & ((action < 0) | (action >= len(Action)))
            state, observation, _cost = step(episodes, state, action)
            return (memory, state, observation, jnp.where(invalid, action, wrong)), None

        start = memory, *reset(episodes, episode), jnp.int32(0)
        (_, state, _, wrong), _ = jax.lax.scan(turn, start, length=len(episodes.attack))
        return state.tally, wrong

    every = jax.jit(jax.vmap(one, (None, None, 0)))

    def play(episodes: Episodes, memory: Any) -> Tally:
        tally, wrong = jax.device_get(every(episodes, memory, np.arange(len(episodes.cell))))
        if wrong.any():
            raise _not_an_action(str(wrong[wrong != 0][0]))
        return Tally(*tally)

    return play


def hosted(policy: Recovery, episodes: Episodes, memory: Any) -> Tally:
    """The policy is handed plain Python values, one episode's at a time."""
    tallies, count = [], len(episodes.cell)
    with progress("Episodes", count, "episodes") as bar:
        for first in range(0, count, _AT_ONCE):
            state, seen = _reset_all(episodes, np.arange(first, min(first + _AT_ONCE, count)))
            memories = [deepcopy(memory) for _ in range(len(state.over))]
            while len(live := np.flatnonzero(~np.asarray(state.over))):
                actions = np.zeros(len(memories), np.int32)
                columns = (np.asarray(column)[live].tolist() for column in seen)
                for i, observation in zip(live.tolist(), map(Observation, *columns), strict=True):
                    memories[i], action = _pair(policy.act(memories[i], observation))
                    actions[i] = _checked(action)
                state, seen, _ = _step_all(episodes, state, actions)
            tallies.append(state.tally)
            bar.update(len(memories))
    return Tally(*map(np.concatenate, zip(*tallies, strict=True)))


def _pair(answer: Any) -> tuple[Any, Any]:
    if not (isinstance(answer, tuple) and len(answer) == 2):
        raise ContractError("act must return a pair: the memory, and then the action.")
    return answer


def _checked(action: Any) -> int:
    number = action.item() if getattr(action, "shape", None) == () else action
    if isinstance(number, bool) or not isinstance(number, int) or not 0 <= number < len(Action):
        raise _not_an_action(repr(action))
    return number


def _not_an_action(what: str) -> ContractError:
    return ContractError(f"act gave {what}, which is no Action: a whole number from 0 to 3.")
