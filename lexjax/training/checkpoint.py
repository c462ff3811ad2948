"""The work of a sweep so far, kept by run so that it resumes under any chunking."""

import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import serialization

from lexjax.files import atomic
from lexjax.training.devices import Tree, agreed, is_first_host, to_host

SECONDS_BETWEEN_SAVES = 30.0


class Checkpoint:
    """The results of finished runs and the states of unfinished ones, by row of the run table.

    With a path it is saved there now and then, and starts from what is there. Results must then
    be arrays, or dictionaries of them. The caller names the path after the data and settings.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.results: dict[int, Any] = {}
        self._states: dict[int, list[np.ndarray]] = {}
        self._saved_at = time.monotonic()
        if path and path.exists():
            stored = serialization.msgpack_restore(path.read_bytes())
            self.results, self._states = dict(stored["results"]), dict(stored["states"])

    def resume(self, rows: list[int], fresh: Tree) -> Tree:
        """A chunk's state, in which the rows that had started go on from where they were."""
        if not self._states.keys() & rows:
            return fresh
        leaves, structure = jax.tree.flatten(to_host(fresh))
        leaves = [leaf.copy() for leaf in leaves]
        for place, row in enumerate(rows):
            for leaf, stored in zip(leaves, self._states.get(row, ()), strict=False):
                leaf[place] = stored
        return jax.tree.unflatten(structure, leaves)

    def pause(self, rows: list[int], state: Any) -> None:
        """Offer a chunk's state. It is fetched from the devices only if a save is due."""
        if self._is_due():
            leaves = jax.tree.leaves(to_host(state))
            self._states |= {row: [leaf[i, ...] for leaf in leaves] for i, row in enumerate(rows)}
            self.save()

    def finish(self, rows: list[int], results: Any) -> None:
        leaves, structure = jax.tree.flatten(results)
        for i, row in enumerate(rows):
            self.results[row] = jax.tree.unflatten(structure, [leaf[i, ...] for leaf in leaves])
            self._states.pop(row, None)
        if self._is_due():
            self.save()

    def save(self) -> None:
        if self.path and is_first_host():
            stored = {
                "results": [list(item) for item in self.results.items()],
                "states": [list(item) for item in self._states.items()],
            }
            with atomic(self.path) as draft:
                draft.write_bytes(serialization.msgpack_serialize(stored))
        self._saved_at = time.monotonic()

    def _is_due(self) -> bool:
        waited = time.monotonic() - self._saved_at
        return self.path is not None and bool(agreed(waited >= SECONDS_BETWEEN_SAVES))
