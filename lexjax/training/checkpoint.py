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
    """The results of finished runs and the named states of unfinished ones, by row of the table.

    With a path it is saved there now and then, and starts from what is there. Results must then
    be arrays, or dictionaries of them. The caller names the path after the data and settings.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.results: dict[int, Any] = {}
        self._states: dict[int, dict[str, list[np.ndarray]]] = {}
        self._saved_at = time.monotonic()
        if path and path.exists():
            stored = serialization.msgpack_restore(path.read_bytes())
            self.results, self._states = dict(stored["results"]), dict(stored["states"])

    def resume(self, rows: list[int], name: str, fresh: Tree) -> Tree:
        """A chunk's state, in which the rows that had started go on from where they were."""
        started = {
            i: self._states[r][name] for i, r in enumerate(rows) if name in self._states.get(r, ())
        }
        if not started:
            return fresh
        leaves, structure = jax.tree.flatten(jax.tree.map(np.copy, to_host(fresh)))
        for place, stored in started.items():
            for leaf, value in zip(leaves, stored, strict=True):
                leaf[place] = value
        return jax.tree.unflatten(structure, leaves)

    def offer(self, rows: list[int], states: dict[str, Any]) -> None:
        """Offer a chunk's states. They are fetched from the devices only if a save is due."""
        if not self._is_due():
            return
        for name, state in states.items():
            leaves = jax.tree.leaves(to_host(state))
            for i, row in enumerate(rows):
                self._states.setdefault(row, {})[name] = [leaf[i, ...] for leaf in leaves]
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
