"""One run of a network over windows, as pure functions: draw, learn, review and score."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from lexjax.acoustic.speed import at_random_speeds
from lexjax.confounds import balanced_weights
from lexjax.numerics import matmul
from lexjax.training.conditioning import Conditioner
from lexjax.training.runs import Role, Run, Stream
from lexjax.training.schedules import Clock, Extent, Schedule
from lexjax.training.store import Picks, Store, count_windows, locate, read_windows

_TICKETS = 2**24
# The training loss is kept in bins that widen with the step, so any budget fits in these.
_BINS_AN_OCTAVE = 4
CURVE_STEPS = 2 ** ((np.arange(31 * _BINS_AN_OCTAVE) + 0.5) / _BINS_AN_OCTAVE)


class Batch(NamedTuple):
    """What a loss knows of each window in a training batch. Each is (batch,)."""

    label: Array  # true for the positive class
    subject: Array  # a number below that of the cohort's subjects
    confounder: Array


def logits_of(outputs: Any) -> Array:
    return jax.tree.leaves(outputs)[0].ravel()


def log_loss(outputs: Any, batch: Batch) -> Array:
    return optax.sigmoid_binary_cross_entropy(logits_of(outputs), batch.label)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Trainer:
    """All that is fixed when a network's programs compile."""

    network: nn.Module  # windows (batch, window, channels) to logits (batch,)
    schedule: Schedule
    window: int
    channels: int
    train_hop: int
    score_hop: int
    micro_batch: int  # windows computed at once; it divides the batch
    stretch: int  # steps between returns to the host
    activations: int  # about how many numbers the network holds for each position of a window
    hard_votes: bool = False  # score the share of positive windows, not their mean probability
    speed_change: float = 0  # the most by which a training window of a signal is sped or slowed
    loss: Callable[[Any, Batch], Array] = log_loss  # of each window, or their mean


class NetworkFit(NamedTuple):
    params: Any
    conditioner: Conditioner
    curve: Any = None  # the mean training loss near each of CURVE_STEPS, or NaN


class State(NamedTuple):
    params: Any
    optimiser: optax.OptState
    losses: Array  # (bins, 2): the sum of the batches' losses, and their count
    clock: Clock


def init(trainer: Trainer, store: Store, run: Run) -> State:
    blank = jnp.zeros((1, trainer.window, trainer.channels), jnp.float32)
    params = trainer.network.init(run.key_for(Stream.PARAMETERS), blank)
    schedule = trainer.schedule
    losses, clock = (
        jnp.zeros((len(CURVE_STEPS), 2), jnp.float32),
        schedule.start(_extent(trainer, store, run)),
    )
    return State(params, schedule.direction().init(params), losses, clock)


def _extent(trainer: Trainer, store: Store, run: Run) -> Extent:
    # Windows are counted on the scoring grid: at random offsets, there is one for every sample.
    windows = count_windows(store.length, trainer.window, trainer.score_hop)
    return Extent(windows.sum(where=run.trains), store.length.astype(float).sum(where=run.trains))


def draw(trainer: Trainer, store: Store, run: Run, first_step: Array) -> Picks:
    """The batches (stretch, batch) from a step on: subjects by weight, then a window of each."""
    # Whole tickets: in a running sum of floats, rounding can give a held-out subject a sliver.
    tickets = jnp.ceil(run.weight * (_TICKETS / len(run.role))).astype(jnp.int32)
    windows = count_windows(store.length, trainer.window, trainer.train_hop)
    shape = (trainer.schedule.batch,)

    def batch(step: Array) -> Picks:
        who, where = jax.random.split(jax.random.fold_in(run.key_for(Stream.BATCHES), step))
        subject, _ = locate(tickets, jax.random.randint(who, shape, 0, tickets.sum(), jnp.int32))
        index = jax.random.randint(where, shape, 0, windows[subject], jnp.int32)
        return Picks(subject, index * trainer.train_hop)

    return jax.vmap(batch)(first_step + jnp.arange(trainer.stretch, dtype=jnp.int32))


def advance(
    trainer: Trainer, store: Store, run: Run, conditioner: Conditioner, state: State, picks: Picks
) -> State:
    """Take a step for each batch in `picks`, or as many as there are before the run's pause."""
    schedule = trainer.schedule
    parts = schedule.batch // trainer.micro_batch

    @jax.value_and_grad
    def gradient(params: Any, part: Picks, key: Array) -> Array:
        batch = Batch(run.label[part.subject], part.subject, run.confounder[part.subject])
        x = conditioner.for_training(read_windows(store, part, trainer.window), batch.label)
        speeds, dropout = jax.random.split(key)
        if trainer.speed_change:
            x = at_random_speeds(x, speeds, trainer.speed_change)
        outputs = trainer.network.apply(params, x, rngs={"dropout": dropout})
        return jnp.mean(trainer.loss(outputs, batch)) / parts

    def step(i: Array, state: State) -> State:
        batch, count = jax.tree.map(lambda x: x[i], picks), state.clock.step
        key = jax.random.fold_in(run.key_for(Stream.NOISE), count)
        if parts == 1:
            loss, grads = gradient(state.params, batch, key)
        else:
            (loss, grads), _ = jax.lax.scan(
                lambda total, part: (optax.tree.add(total, gradient(state.params, *part)), None),
                (jnp.float32(0), optax.tree.zeros_like(state.params)),
                (
                    jax.tree.map(lambda x: x.reshape(parts, -1, *x.shape[1:]), batch),
                    jax.random.split(key, parts),
                ),
            )
        direction, optimiser = schedule.direction().update(grads, state.optimiser)
        params = optax.tree.add_scale(state.params, -schedule.rate_at(state.clock), direction)
        place = (jnp.log2(count + 1.0) * _BINS_AN_OCTAVE).astype(jnp.int32)
        losses = state.losses.at[place].add(jnp.array([loss, 1], jnp.float32))
        return State(params, optimiser, losses, state.clock._replace(step=count + 1))

    steps = jnp.minimum(trainer.stretch, state.clock.pause - state.clock.step)
    return jax.lax.fori_loop(0, steps, step, state)


def review(trainer: Trainer, store: Store, run: Run, clock: Clock, losses: Array) -> Clock:
    """Let the schedule see the validation subjects' mean losses (n,), weighted as in training."""
    weight = balanced_weights(run.group, run.role == Role.VALIDATE)
    loss = matmul(weight, losses) / weight.sum()
    return trainer.schedule.review(clock, _extent(trainer, store, run), loss)


def enumerate_windows(trainer: Trainer, _: None, __: Run, counts: Array, first: Array) -> Picks:
    """The next (batches, micro_batch) of the counted windows. Past the last, the subject is -1."""
    index = first + jnp.arange(trainer.stretch * trainer.schedule.batch, dtype=jnp.int32)
    subject, place = locate(counts, index)
    real = index < counts.sum()
    picks = Picks(jnp.where(real, subject, -1), jnp.where(real, place * trainer.score_hop, 0))
    return jax.tree.map(lambda x: x.reshape(-1, trainer.micro_batch), picks)


def sum_windows(trainer: Trainer, store: Store, run: Run, fit: NetworkFit, picks: Picks) -> Array:
    """(2, n): the sums of each subject's scores and of their losses, over the picked windows."""

    def classify(x: Array) -> Array:
        return logits_of(trainer.network.apply(fit.params, x))

    def score_batch(i: Array, logits: Array) -> Array:
        x = read_windows(store, jax.tree.map(lambda x: x[i], picks), trainer.window)
        with jax.default_matmul_precision("highest"):
            return logits.at[i].set(fit.conditioner.decide(classify, x))

    batches = jnp.sum(picks.subject[:, 0] >= 0)
    blank = jnp.zeros(picks.subject.shape, jnp.float32)
    logits, subject = (
        jax.lax.fori_loop(0, batches, score_batch, blank).ravel(),
        picks.subject.ravel(),
    )
    scores = jnp.heaviside(logits, 0) if trainer.hard_votes else jax.nn.sigmoid(logits)
    losses = optax.sigmoid_binary_cross_entropy(logits, run.label[subject])
    # A product and not a scatter, which a GPU adds up in a different order each time.
    return matmul(jnp.stack([scores, losses]), jax.nn.one_hot(subject, len(run.role)))
