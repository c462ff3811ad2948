"""All that is shaped differently for a CPU core and for an accelerator.

The CPU's sizes are measured. The others follow from how XLA runs a program there.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

State = TypeVar("State")


class Sizes(NamedTuple):
    chunk_bytes: int  # of the runs on one device at once, unless it says how much it has free
    data_bytes: int  # of the signals that stay on it, likewise
    samples_at_once: int  # of audio, in a CNN's micro-batch
    fits_at_once: int  # rows in a solver's product
    unroll: int  # iterations of a serial loop in each trip
    in_turn: bool  # whether solvers take their matrices one at a time


# On a CPU the limit is not memory: what stays in the cache is the fastest.
CPU = Sizes(8 << 20, 256 << 20, 128_000, 24, 1, in_turn=True)
ACCELERATOR = Sizes(4 << 30, 2 << 30, 4_096_000, 8192, 8, in_turn=False)
SIZES = {"cpu": CPU}
HOST_CHUNK_BYTES = 512 << 20  # of a chunk that scikit-learn fits


def sizes() -> Sizes:
    return SIZES.get(jax.default_backend(), ACCELERATOR)


def repeat(step: Callable[[Array, State], State], state: State, needed: Array, most: int) -> State:
    """`step(i, state)` for each i below `needed`, which is no more than `most`.

    An accelerator takes all the trips, and discards the last: a count that only the device knows
    would make it wait for the host at every one.
    """
    step = jax.jit(step)  # so that it is traced once for both

    def if_needed(i: Array, state: State) -> State:
        return jax.tree.map(functools.partial(jnp.where, i < needed), step(i, state), state)

    return jax.lax.platform_dependent(
        state,
        cpu=lambda state: jax.lax.fori_loop(0, needed, step, state),
        default=lambda state: jax.lax.fori_loop(0, most, if_needed, state),
    )


def trips_for(needed: int, most: int) -> int:
    """A `most` for `repeat`, of which an accelerator wastes little. Few values are ever given."""
    return most if sizes() is CPU else min(most, 1 << (needed // 8).bit_length())


def in_turn(function: Callable[..., State]) -> Callable[..., State]:
    """A function of arrays that, on a CPU, `vmap` applies to one input after another.

    There a batched LAPACK call can deadlock, and a batched loop copies its state at every trip.
    """
    return jax.custom_batching.sequential_vmap(function) if sizes().in_turn else function


def hasty_compiling() -> dict[str, Any]:
    """XLA's options for a program that hardly computes. On a CPU it compiles far sooner."""
    if jax.default_backend() != "cpu":
        return {}
    older = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}
    return {"xla_backend_optimization_level": 0} | older
