"""Every sample's sequence in one array, from which windows are read by position.

Nothing is copied for a fold or a window. The array is cut into blocks, and each sample starts
on one, because 37 hours of audio have more samples than a 32-bit offset can count.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lexjax.files import scratch
from lexjax.training.devices import room_for_data, to_host

_LANES = 128  # a TPU lays rows of any other width out again


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class OnHost:
    """Blocks that are too large for the device. JAX does not look inside."""

    blocks: np.ndarray


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Layout:
    channels: int = 1

    @property
    def block(self) -> int:
        """The frames in a block, whose values then fill whole lanes."""
        return max(_LANES // math.gcd(_LANES, self.channels), 32)


class Store(NamedTuple):
    blocks: Any  # (blocks, block times channels), or OnHost
    first: Array  # (n,): each sample's first block
    length: Array  # (n,): 0, or at least one window
    layout: Layout = Layout()

    @property
    def channels(self) -> int:
        return self.layout.channels


class Picks(NamedTuple):
    """Some windows: whose they are, where they start, and their values if the host read them."""

    sample: Array
    start: Array
    values: Array | np.ndarray | None = None


def make_store(
    sequences: Iterable[np.ndarray], *, window: int, folder: Path | None = None
) -> Store:
    """Lay (time, channels) sequences end to end. A short one is repeated to fill a window.

    They go one at a time into a file with no name, which is mapped into memory and lasts as long
    as the store. That will sit on the device if it fits, and be streamed if not.
    """
    lengths = []
    with scratch(folder) as file:
        for sequence in sequences:
            if 0 < len(sequence) < window:
                sequence = np.resize(sequence, (window, sequence.shape[1]))
            lengths.append(len(sequence))
            block = (layout := Layout(sequence.shape[1])).block
            # A spare block, since a window is read as whole blocks.
            file.write(np.pad(sequence, ((0, -len(sequence) % block + block), (0, 0))).ravel().data)
        file.flush()
        blocks = np.memmap(file, sequence.dtype, "r").reshape(-1, block * layout.channels)
    sizes = -(-np.array(lengths) // block) + 1
    first = np.cumsum(sizes) - sizes
    held = blocks if blocks.nbytes <= room_for_data() else OnHost(blocks)
    return Store._make((held, first.astype(np.int32), np.array(lengths, np.int32), layout))


def streamed(data: Any) -> Any | None:
    """The same data with its stores left on the host, or None if that frees no device memory."""

    def is_placed(node: Any) -> bool:
        return isinstance(node, Store) and not isinstance(node.blocks, OnHost)

    nodes, structure = jax.tree.flatten(data, is_placed)
    if not any(map(is_placed, nodes)):
        return None
    held = [n._replace(blocks=OnHost(np.asarray(n.blocks))) if is_placed(n) else n for n in nodes]
    return jax.tree.unflatten(structure, held)


def count_windows(length: Array, window: int, hop: int) -> Array:
    """How many windows each sample has, from `Store.length` on the host or the device."""
    return ((length - window) // hop + 1).clip(min=0)


def locate(counts: Array, index: Array) -> tuple[Array, Array]:
    """Lay each sample's `counts` end to end: whose is each `index`, and which of theirs is it?"""
    ends = jnp.cumsum(counts)
    sample = jnp.sum(index[..., None] >= ends[:-1], axis=-1)
    return sample, index - (ends - counts)[sample]


def read_windows(store: Store, picks: Picks, window: int) -> Array:
    """The values (batch, window, channels) of a batch of picks, as floats."""
    if picks.values is not None:
        return jnp.asarray(picks.values, jnp.float32)

    def read(sample: Array, start: Array) -> Array:
        first = store.first[sample] + start // block
        values = jax.lax.dynamic_slice_in_dim(store.blocks, first, -(-window // block) + 1).ravel()
        return jax.lax.dynamic_slice_in_dim(values, start % block * channels, window * channels)

    block, channels = store.layout.block, store.channels
    return (
        jax.vmap(read)(picks.sample, picks.start).astype(jnp.float32).reshape(-1, window, channels)
    )


def fetched(store: Store, plan: Iterable[Picks], window: int) -> Iterator[Picks]:
    """The picks of a plan, with their values if the store is on the host.

    The plan is taken one item ahead, so the host reads while the device computes.
    """
    if not isinstance(store.blocks, OnHost):
        yield from plan
        return
    blocks, first = store.blocks.blocks, to_host(store.first).astype(np.int64)
    rows = blocks.reshape(-1, store.channels)
    windows = np.lib.stride_tricks.sliding_window_view(rows, window, axis=0).swapaxes(1, 2)
    for picks, _ in itertools.pairwise(itertools.chain(plan, [Picks._make((None,) * 3)])):
        sample, start, _ = to_host(picks)
        # A pick that only fills up a batch may name a sample who has no window.
        position = np.minimum(first[sample] * store.layout.block + start, len(windows) - 1)
        yield picks._replace(values=windows[position])
