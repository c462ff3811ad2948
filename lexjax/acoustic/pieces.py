"""Running a local filter over a signal of any length with a fixed set of compiled programs."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lexjax.errors import InputError
from lexjax.numerics import enable_x64

SAMPLE_RATE = 16_000

# Short spans take the small piece, so that they are not padded far beyond their length.
_BLOCKS_IN_A_PIECE = (1, 16)
_THREADS = 4
_NOT_A_SIGNAL = "a signal must be an array of finite samples"


def filter_in_pieces(
    kernel: Callable[[Array], Array], signal: Any, *, block: int, margin: int
) -> Any:
    """Filter along the last axis, taking the signal to be zero beyond its ends.

    A JAX array is filtered whole, so this works under `jit` and `vmap`. Anything else goes to
    the device in pieces of fixed sizes, so that memory is bounded and a new length compiles
    nothing, and comes back as a NumPy array.

    Args:
        kernel: maps whole blocks, with `margin` samples on each side, to those blocks filtered.
    """
    if isinstance(signal, jax.Array):
        length = signal.shape[-1]

        def whole(x: Array) -> Array:
            return kernel(jnp.pad(x, (margin, margin + block - length % block)))[:length]

        return jnp.vectorize(whole, signature="(n)->(n)")(signal.astype(float))

    signal = np.asarray(signal, jax.dtypes.canonicalize_dtype(float))
    if signal.ndim == 0:
        raise InputError(_NOT_A_SIGNAL)
    filtered, wide = np.empty_like(signal), signal.dtype == np.float64
    device = jax.config.values["jax_default_device"]

    def fill(index: tuple[int, ...], start: int, size: int) -> None:
        row, low, high = signal[index], start - margin, start + size + margin
        piece = row[max(low, 0) : high]
        if not np.isfinite(piece).all():
            raise InputError(_NOT_A_SIGNAL)
        if len(piece) < high - low:
            piece = np.pad(piece, (max(-low, 0), max(high - len(row), 0)))
        with enable_x64(wide), jax.default_device(device):  # a thread does not inherit them
            filtered[index][start : start + size] = np.asarray(kernel(piece))[: len(row) - start]

    pieces = itertools.product(np.ndindex(signal.shape[:-1]), _pieces(signal.shape[-1], block))
    # While one piece is filtered, the next is copied in or out.
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(lambda each: fill(each[0], *each[1]), pieces))
    return filtered


def _pieces(length: int, block: int) -> Iterator[tuple[int, int]]:
    """The start and size of each."""
    small, large = (blocks * block for blocks in _BLOCKS_IN_A_PIECE)
    start = 0
    while start < length:
        size = large if length - start > large // 2 else small
        yield start, size
        start += size


def frames(signal: Array, *, length: int, hop: int) -> Array:
    """Every whole frame of a signal, as (count, length), from reshapes and slices alone."""
    count, hops = (len(signal) - length) // hop + 1, -(-length // hop)
    needed = (count + hops - 1) * hop
    rows = jnp.pad(signal[:needed], (0, max(needed - len(signal), 0))).reshape(-1, hop)
    return jnp.hstack([rows[i : i + count, : length - i * hop] for i in range(hops)])
