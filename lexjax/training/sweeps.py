"""Working through a table of runs, in chunks that fit the devices."""

import dataclasses
import logging
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from lexjax.errors import InputError
from lexjax.forks import refuse_a_fork
from lexjax.hardware import sizes
from lexjax.threads import one_thread_each
from lexjax.training.checkpoint import Checkpoint
from lexjax.training.devices import (
    Tree,
    make_room_for_programs,
    mesh_for,
    replicate,
    room_for_runs,
    shard,
    to_host,
)
from lexjax.training.runs import Role, Run
from lexjax.training.store import streamed
from lexjax.training.turns import Turn, TurnOver, in_order, taking_turns

logger = logging.getLogger(__name__)

_NO_MEMORY = re.compile("(RESOURCE_EXHAUSTED|Out of memory).*")


@dataclasses.dataclass(frozen=True)
class Watch:
    """How a fit that takes many steps resumes, and tells the sweep how far its chunk has come."""

    turn: Turn
    checkpoint: Checkpoint
    progress: Callable[[float], None]
    _kept: dict[str, Any] = dataclasses.field(default_factory=dict)

    def resume(self, name: str, fresh: Tree) -> Tree:
        """The state last kept under this name, or `fresh` for the runs that have none."""
        if name in self._kept:
            return self._kept[name]
        return self.checkpoint.resume(self.turn.rows, name, fresh)

    def keep(self, name: str, state: Any) -> None:
        """Name arrays with a leading axis of runs. All kept states are saved together."""
        self._kept[name] = state
        self.checkpoint.offer(self.turn.rows, self._kept)

    def reset(self, name: str, fresh: Any) -> None:
        """Like `keep`, but not saved before what came of the old state is kept too."""
        self._kept[name] = fresh

    def report(self, fractions: np.ndarray) -> None:
        """Say how far the kept states have come. The chunk may then have to make way for others."""
        fractions = fractions[: len(self.turn.rows)]
        self.progress(float(fractions.sum()))
        if self.turn.is_over(fractions):
            self.checkpoint.park(self.turn.rows, self._kept)
            raise TurnOver(fractions)


Sweep = Callable[[Callable[[Any, Run, Watch], Any], Run, int], Any]  # of work, runs and their bytes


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
    the chunks are halved; if the data or one run does not fit, signals are streamed from the host.

    Args:
        data: arrays that all runs share. They are placed on the devices once.
        run_bytes: about how much device memory one run needs.
        progress: is told how many runs are done, in fractions.
        devices: by default, all those of the fastest kind.
    """
    refuse_a_fork()
    make_room_for_programs()
    runs, checkpoint = to_host(runs), checkpoint or Checkpoint()
    total = len(runs.key)
    mesh = mesh_for(total, devices)
    sharing = math.ceil(total / mesh.size)
    width = 0  # the runs on each device at once, once the data is placed
    parked: dict[int, float] = {}

    def take(turn: Turn, data: Any) -> None:
        for row in turn.rows:
            parked.pop(row, None)
        done = len(checkpoint.results) + sum(parked.values())
        watch = Watch(turn, checkpoint, lambda fractions: progress(done + fractions))
        chunk = shard(_padded(runs, turn.rows, width * mesh.size), mesh)
        try:
            checkpoint.finish(turn.rows, to_host(work(data, chunk, watch)))
        except TurnOver as over:
            parked.update(zip(turn.rows, over.fractions.tolist(), strict=True))
        progress(len(checkpoint.results) + sum(parked.values()))

    def work_through(data: Any) -> None:
        nonlocal width
        data = jax.block_until_ready(replicate(data, mesh))
        width = width or _even_width(sharing, max(room_for_runs() // run_bytes, 1))
        waiting = [row for row in range(total) if row not in checkpoint.results]
        turns = in_order(waiting, width * mesh.size)
        if width == 1 and mesh.size > 1 and jax.process_count() == 1:
            turns = taking_turns(waiting, mesh.size, checkpoint.results, parked)
        for turn in turns:
            take(turn, data)

    with checkpoint.kept(), one_thread_each(mesh.size if sizes().in_turn else 1):
        while shortage := _out_of_memory(work_through, data):
            if width > 1:
                width //= 2
                logger.info("The device ran out of memory; going on with %d runs at a time.", width)
            elif (data := streamed(data)) is not None:
                logger.info("The device ran out of memory; going on with the signals on the host.")
            else:
                raise InputError(
                    "the device has too little memory for even one fit; free some, or choose "
                    f"smaller settings ({shortage})"
                )
    return jax.tree.map(lambda *rows: np.stack(rows), *map(checkpoint.results.get, range(total)))


def _out_of_memory(attempt: Callable[[Any], None], data: Any) -> str | None:
    """What XLA said, if it was that. The error itself would keep the attempt's arrays alive."""
    try:
        attempt(data)
    except (jax.errors.JaxRuntimeError, ValueError) as error:  # the second, from a repeated call
        # One host among several cannot change course alone.
        if (said := _NO_MEMORY.search(str(error))) and jax.process_count() == 1:
            return said[0]
        raise
    return None


def _even_width(runs: int, most: int) -> int:
    """The runs in each of the fewest chunks of at most `most`, with the least padding."""
    return math.ceil(runs / math.ceil(runs / most))


def _padded(runs: Run, rows: list[int], size: int) -> Run:
    chunk = jax.tree.map(lambda field: field[np.resize(rows, size)], runs)
    chunk.role[len(rows) :] = Role.UNUSED
    return chunk
