"""Iterating on many problems at once, each to its own tolerance."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from lexjax.hardware import sizes

Problem = TypeVar("Problem")
State = TypeVar("State")


def until_each_converges(
    advance: Callable[[Problem, State], tuple[State, Array]],
    problems: Problem,
    states: State,
    most_rounds: int,
) -> tuple[State, Array]:
    """Each problem's first state that `advance` calls converged, and whether it reached one.

    A round takes a block of the problems that still wait, so a slow one holds up no other, and no
    result depends on its neighbours. What `advance` closes over is shared: its products with one
    problem's vectors become one product with the block.

    Args:
        problems, states: with a leading axis.
    """
    problems = jax.tree.map(jnp.asarray, problems)
    count = len(jax.tree.leaves(problems)[0])
    block = min(count, sizes().fits_at_once)

    def waiting(carry: tuple[State, Array, Array]) -> Array:
        _, converged, rounds = carry
        return ~converged & (rounds < most_rounds)

    def one_round(carry: tuple[State, Array, Array]) -> tuple[State, Array, Array]:
        waits, rows = jax.lax.top_k(waiting(carry).astype(jnp.float32), block)
        problem, (state, _, rounds) = jax.tree.map(lambda x: x[rows], (problems, carry))
        advanced = *jax.vmap(advance)(problem, state), rounds + 1
        rows = jnp.where(waits > 0, rows, count)
        return jax.tree.map(lambda x, new: x.at[rows].set(new, mode="drop"), carry, advanced)

    start = states, jnp.zeros(count, bool), jnp.zeros(count, jnp.int32)
    return jax.lax.while_loop(lambda carry: waiting(carry).any(), one_round, start)[:2]
