"""All that is shaped differently for a CPU core and for an accelerator.

The CPU's sizes are measured. The others follow from how XLA runs a program there.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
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
CPU = Sizes(8 << 20, 256 << 20, 128_000, 32, 1, in_turn=True)
ACCELERATOR = Sizes(4 << 30, 2 << 30, 4_096_000, 8192, 8, in_turn=False)
HOST_CHUNK_BYTES = 512 << 20  # of a chunk that scikit-learn fits


def sizes() -> Sizes:
    return CPU if jax.default_backend() == "cpu" else ACCELERATOR


def repeat(step: Callable[[Array, State], State], state: State, needed: Array, most: int) -> State:
    """`step(i, state)` for each i below `needed`. From there on, it must change nothing.

    A CPU stops there. An accelerator goes on to `most`: a trip count that only the device knows
    would make it wait for the host at every step.
    """
    step = jax.jit(step)  # so that it is traced once for both
    return jax.lax.platform_dependent(
        state,
        cpu=lambda state: jax.lax.fori_loop(0, needed, step, state),
        default=lambda state: jax.lax.fori_loop(0, most, step, state),
    )


def in_turn(function: Callable[..., State]) -> Callable[..., State]:
    """A function of arrays that, on a CPU, `vmap` applies to one input after another.

    There a batched LAPACK call can deadlock, and a batched loop copies its state at every trip.
    """
    return jax.custom_batching.sequential_vmap(function) if sizes().in_turn else function
