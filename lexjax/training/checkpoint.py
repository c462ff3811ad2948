"""The work of a sweep so far, kept by run so that it resumes under any chunking."""

import contextlib
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import serialization

from lexjax.errors import Terminated
from lexjax.sealed import read_sealed, write_sealed
from lexjax.training.devices import Tree, is_first_host, on_any_host, to_host

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 30.0
SUFFIX = ".lexjax"


class _Stop:
    asked = False
    unsaved = False  # whether a sweep is under way that has somewhere to save


def stop_after_saving() -> None:
    """For a signal's handler: raise `Terminated` now or, in a sweep, after one more save."""
    _Stop.asked = True
    if not _Stop.unsaved:
        raise Terminated


def remove_checkpoints(folder: Path) -> None:
    """Remove ours, but for one that is being written, and the folder if that empties it."""
    for path in folder.glob(f"[!.]*{SUFFIX}"):
        path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        folder.rmdir()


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
        if path and (content := read_sealed(path)):
            stored = serialization.msgpack_restore(content)
            self.results, self._states = dict(stored["results"]), dict(stored["states"])
        elif path and path.exists():
            logger.warning("%s is damaged, so its work is done again", path)

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        """Around a sweep: a request to stop waits for the next save, and its end is saved."""
        _Stop.unsaved = self.path is not None
        try:
            yield
            self.save()
        finally:
            _Stop.unsaved = False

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
        if self._is_due():
            self.park(rows, states)
            self.save()

    def park(self, rows: list[int], states: dict[str, Any]) -> None:
        for name, state in states.items():
            leaves = jax.tree.leaves(to_host(state))
            for i, row in enumerate(rows):
                self._states.setdefault(row, {})[name] = [np.array(leaf[i]) for leaf in leaves]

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
            write_sealed(self.path, [serialization.msgpack_serialize(stored)])
        self._saved_at = time.monotonic()
        # No host leaves before the first has written, and all leave together.
        if self.path and on_any_host(_Stop.asked):
            raise Terminated

    def _is_due(self) -> bool:
        late = time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES
        return self.path is not None and on_any_host(late or _Stop.asked)
