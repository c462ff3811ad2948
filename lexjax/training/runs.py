"""A run is one fit. Folds, seeds and inner folds are all rows of a table of runs."""

import enum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from lexjax.confounds import balanced_weights

INNER_FOLDS = 5
_VALIDATE_ONE_IN = 10


class Role(enum.IntEnum):
    UNUSED = 0
    TRAIN = 1
    VALIDATE = 2
    SCORE = 3


class Stream(enum.IntEnum):
    """What a run draws random numbers for. Each use has a key of its own."""

    SPLIT = 0
    INNER_FOLDS = 1
    PARAMETERS = 2
    BATCHES = 3
    NOISE = 4


class Run(NamedTuple):
    """One fit over n subjects. A table of runs is the same, with a leading axis on each field."""

    key: Array  # (2,) uint32, from `run_keys`
    label: Array  # (n,) bool
    confounder: Array  # (n,) bool
    group: Array  # (n,) below 4: each group has the same total weight
    role: Array  # (n,) of Role

    @property
    def trains(self) -> Array:
        return self.role == Role.TRAIN

    @property
    def weight(self) -> Array:
        """Each subject's training weight. They sum to the number who train."""
        return balanced_weights(self.group, self.trains)

    def key_for(self, stream: Stream) -> Array:
        return jax.random.fold_in(_typed(self.key), stream.value)


def _typed(key: ArrayLike) -> Array:
    # Named, because the default differs between installations and not all of them map exactly.
    return jax.random.wrap_key_data(jnp.asarray(key, jnp.uint32), impl="threefry2x32")


@jax.jit
def _fold_in_all(paths: Array) -> Array:
    key = _typed(np.zeros(2))
    for number in paths:
        key = jax.random.fold_in(key, number)
    return jax.random.key_data(key)


def run_keys(*paths: ArrayLike) -> np.ndarray:
    """Keys (runs, 2) from the numbers that name each run, such as its seed and its fold.

    A run's random draws follow from its key alone, whatever it is batched with.
    """
    return np.asarray(jax.vmap(_fold_in_all)(np.stack(paths, axis=1).astype(np.uint32)))


def inner_runs(run: Run, folds: int) -> Run:
    """A table of runs that cross-validates the training subjects of one run."""
    fold = _shuffled_ranks(run) % folds
    role = jnp.where(fold == jnp.arange(folds)[:, None], Role.SCORE.value, Role.TRAIN.value)
    table = jax.tree.map(lambda field: jnp.broadcast_to(field, (folds, *field.shape)), run)
    return table._replace(
        key=jax.random.key_data(jax.random.split(run.key_for(Stream.INNER_FOLDS), folds)),
        role=jnp.where(run.trains, role, Role.UNUSED.value).astype(run.role.dtype),
    )


def nested_table(runs: Run) -> Run:
    """The inner runs of every run in a table, run by run, on the host."""
    inner = _all_inner_runs(runs)
    return jax.tree.map(lambda field: np.asarray(field).reshape(-1, field.shape[-1]), inner)


@jax.jit
def _all_inner_runs(runs: Run) -> Run:
    return jax.vmap(lambda run: inner_runs(run, INNER_FOLDS))(runs)


def with_validation(run: Run) -> Run:
    """Set aside about a tenth of each cell's training subjects, but never its only one."""
    cell = _cells(run)
    sizes = jnp.bincount(cell, length=5)
    place = _shuffled_ranks(run) - (jnp.cumsum(sizes) - sizes)[cell]
    validates = run.trains & (place % _VALIDATE_ONE_IN == 1)
    return run._replace(role=jnp.where(validates, Role.VALIDATE.value, run.role))


def _cells(run: Run) -> Array:
    """The cell of label and confounder for those who train, and 4 for the rest."""
    return jnp.where(run.trains, 2 * run.label + run.confounder, 4)


def _shuffled_ranks(run: Run) -> Array:
    """Each subject's place in a line that goes cell by cell, in random order within a cell."""
    lots = jax.random.bits(run.key_for(Stream.SPLIT), run.role.shape, jnp.uint32) >> 3
    return jnp.argsort(jnp.argsort(_cells(run).astype(jnp.uint32) << 29 | lots))
