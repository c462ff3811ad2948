"""Working through a table of runs, in chunks that fit the devices."""

import dataclasses
import logging
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from lexjax.training.checkpoint import Checkpoint
from lexjax.training.devices import Tree, mesh_for, replicate, room_for_runs, shard, to_host
from lexjax.training.runs import Role, Run

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Watch:
    """How a fit that takes many steps resumes, and tells the sweep how far its chunk has come."""

    rows: list[int]
    checkpoint: Checkpoint
    progress: Callable[[float], None]
    _kept: dict[str, Any] = dataclasses.field(default_factory=dict)

    def resume(self, name: str, fresh: Tree) -> Tree:
        """The state last kept under this name, or `fresh` for the runs that have none."""
        if name in self._kept:
            return self._kept[name]
        return self.checkpoint.resume(self.rows, name, fresh)

    def keep(self, name: str, state: Any) -> None:
        """Name arrays with a leading axis of runs. All kept states are saved together."""
        self._kept[name] = state
        self.checkpoint.offer(self.rows, self._kept)

    def report(self, fractions: np.ndarray) -> None:
        self.progress(len(self.checkpoint.results) + float(fractions[: len(self.rows)].sum()))


def sweep(
    work: Callable[[Any, Run, Watch], Tree],
    data: Any,
    runs: Run,
    *,
    run_bytes: int,
    checkpoint: Checkpoint | None = None,
    progress: Callable[[float], None] = lambda runs_done: None,
    devices: Sequence[Any] | None = None,
) -> Tree:
    """Call `work(data, chunk, watch)` on chunks of `runs`, and stack its results on the host.

    `work` computes with `mapped`. Every chunk has the same shape, so its programs compile once;
    the last is filled up with runs in which no one has a role. If a device runs out of memory,
    the chunks are halved.

    Args:
        data: arrays that all runs share. They are placed on the devices once.
        run_bytes: about how much device memory one run needs.
        progress: is told how many runs are done, in fractions.
        devices: by default, all those of the fastest kind.
    """
    runs, checkpoint = to_host(runs), checkpoint or Checkpoint()
    total = len(runs.key)
    mesh = mesh_for(total, devices)
    data = replicate(data, mesh)
    width = _even_width(math.ceil(total / mesh.size), max(room_for_runs() // run_bytes, 1))
    waiting = [row for row in range(total) if row not in checkpoint.results]
    while waiting:
        rows = waiting[: width * mesh.size]
        chunk = shard(_padded(runs, rows, width * mesh.size), mesh)
        try:
            results = to_host(work(data, chunk, Watch(rows, checkpoint, progress)))
        except jax.errors.JaxRuntimeError as error:
            # One host among several cannot change course alone.
            if "RESOURCE_EXHAUSTED" not in str(error) or width == 1 or jax.process_count() > 1:
                raise
            width //= 2
            logger.info("The device ran out of memory; going on with %d runs at a time.", width)
            continue
        checkpoint.finish(rows, results)
        progress(len(checkpoint.results))
        del waiting[: len(rows)]
    checkpoint.save()
    return jax.tree.map(lambda *rows: np.stack(rows), *map(checkpoint.results.get, range(total)))


def _even_width(runs: int, most: int) -> int:
    """The runs in each of the fewest chunks of at most `most`, with the least padding."""
    return math.ceil(runs / math.ceil(runs / most))


def _padded(runs: Run, rows: list[int], size: int) -> Run:
    chunk = jax.tree.map(lambda field: field[np.resize(rows, size)], runs)
    chunk.role[len(rows) :] = Role.UNUSED
    return chunk
