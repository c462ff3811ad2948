"""Training and scoring a chunk of networks.

Steps are compiled a stretch at a time, and the loop over stretches is in Python. That keeps
Ctrl-C, checkpoints and the progress bar working, with no callback from the device.
"""

import dataclasses
import math
from typing import NamedTuple

import jax
import numpy as np

from lexjax.hardware import trips_for
from lexjax.training import steps
from lexjax.training.conditioning import Conditioner
from lexjax.training.devices import mapped, to_host
from lexjax.training.runs import Role, Run, with_validation
from lexjax.training.steps import NetworkFit, State, Trainer
from lexjax.training.store import OnHost, Store, count_windows, fetched
from lexjax.training.sweeps import Watch


class _Tally(NamedTuple):
    """How far each run is through a pass over windows, which can take as long as training."""

    windows: np.ndarray  # (runs,)
    sums: np.ndarray  # (runs, n, width + 1): of scores, and of the loss


def fit_networks(
    trainer: Trainer, store: Store, runs: Run, conditioners: Conditioner, watch: Watch
) -> NetworkFit:
    """Train every run of a chunk to the end of its own schedule."""
    if trainer.schedule.validates:
        runs = mapped(with_validation, runs)
    state = mapped(steps.init, trainer, _lengths(store), runs)
    stretch = trips_for(int(to_host(state.clock.pause).max()), trainer.stretch)
    trainer, state = dataclasses.replace(trainer, stretch=stretch), watch.resume("training", state)
    while True:
        state = _train_until_pause(trainer, store, runs, conditioners, state, watch)
        if to_host(state.clock).done.all():
            total, count = np.moveaxis(np.asarray(to_host(state.losses)), -1, 0)
            curve = total / np.where(count, count, np.nan)
            return NetworkFit(state.best or state.variables, conditioners, curve)
        fits = NetworkFit(state.variables, conditioners)
        _, losses = _mean_over_windows(trainer, store, runs, fits, Role.VALIDATE, watch)
        state = mapped(steps.review, trainer, _lengths(store), runs, state, losses)


def score_networks(
    trainer: Trainer, store: Store, runs: Run, fits: NetworkFit, watch: Watch
) -> np.ndarray:
    """(runs, n, width): each scored sample's mean over its windows, and 0 for the others."""
    fits = fits._replace(curve=None)  # so that validation and scoring share a program
    scores, _ = _mean_over_windows(trainer, store, runs, fits, Role.SCORE, watch)
    return scores


def network_bytes(trainer: Trainer, store: Store) -> int:
    """About how much device memory one run needs."""
    inputs = trainer.window, trainer.channels
    blank = jax.ShapeDtypeStruct((1, *inputs), np.float32)
    shapes = jax.eval_shape(trainer.network.init, jax.random.key(0), blank)
    # Parameters, two moments, a gradient, an update and the best so far.
    state = 6 * sum(leaf.size for leaf in jax.tree.leaves(shapes))
    streamed = 2 * math.prod(inputs) if isinstance(store.blocks, OnHost) else 0
    picks = trainer.stretch * trainer.schedule.batch * (len(store.length) + streamed)
    return 4 * (state + trainer.micro_batch * trainer.window * trainer.activations + picks)


def _lengths(store: Store) -> Store:
    """Without its signals, so that a program which reads none serves any amount of them."""
    return store._replace(blocks=None)


def _train_until_pause(
    trainer: Trainer, store: Store, runs: Run, conditioners: Conditioner, state: State, watch: Watch
) -> State:
    def report(state: State) -> None:
        watch.keep("training", state)
        watch.report(np.asarray(trainer.schedule.fraction(to_host(state.clock))))

    clock = to_host(state.clock)
    offsets = range(0, int(np.max(clock.pause - clock.step)), trainer.stretch)
    plan = (mapped(steps.draw, trainer, _lengths(store), runs, clock.step + i) for i in offsets)
    for picks in fetched(store, plan, trainer.window):
        report(state)  # this waits for the last stretch, so at most one is ever queued
        state = mapped(steps.advance, trainer, store, runs, conditioners, picks, state, donate=True)
    report(state)
    return state


def _mean_over_windows(
    trainer: Trainer, store: Store, runs: Run, fits: NetworkFit, role: Role, watch: Watch
) -> tuple[np.ndarray, np.ndarray]:
    windows = count_windows(to_host(store.length), trainer.window, trainer.score_hop)
    counts = windows * (to_host(runs.role) == role)
    size = trainer.stretch * trainer.schedule.batch
    blank = _Tally(
        np.zeros(len(counts), np.int32), np.zeros((*counts.shape, runs.target.width + 1))
    )
    tally = start = watch.resume(role.name, blank)
    plan = (
        mapped(
            steps.enumerate_windows,
            trainer,
            _lengths(store),
            np.int8(role),
            runs,
            start.windows + offset,
        )
        for offset in range(0, int(np.max(counts.sum(axis=1) - start.windows)), size)
    )
    for picks in fetched(store, plan, trainer.window):
        watch.keep(role.name, tally)
        sums = to_host(mapped(steps.sum_windows, trainer, store, runs, fits, picks))
        tally = _Tally(tally.windows + size, tally.sums + sums)
    watch.reset(role.name, blank)  # the next pass has other parameters
    means = tally.sums / np.maximum(counts, 1)[..., None]
    return means[..., :-1], means[..., -1]
