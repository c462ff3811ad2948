"""One run of a network over windows, as pure functions: draw, learn, review and score."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from lexjax.acoustic.speed import at_random_speeds
from lexjax.hardware import repeat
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

    label: Array  # true for the positive class, a class's number, or a standardised number
    subject: Array  # a number for the person, below that of the cohort's samples
    confounder: Array
    sample: Array  # its place in the cohort


def logits_of(outputs: Any) -> Array:
    """(batch, width), from whatever a network returns."""
    first = jax.tree.leaves(outputs)[0]
    return first.reshape(len(first), -1)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Trainer:
    """All that is fixed when a network's programs compile."""

    network: nn.Module  # windows (batch, window, channels) to logits
    schedule: Schedule
    window: int
    channels: int
    train_hop: int
    score_hop: int
    micro_batch: int  # windows computed at once; it divides the batch
    stretch: int  # steps between returns to the host
    activations: int  # about how many numbers the network holds for each position of a window
    hard_votes: bool = False  # score the windows' decisions, not their probabilities
    speed_change: float = 0  # the most by which a training window of a signal is sped or slowed
    loss: Callable[[Any, Batch], Array] | None = None  # in place of the target's
    optimiser: optax.GradientTransformation | None = (
        None  # in place of the schedule's, and its rate
    )

    @property
    def direction(self) -> optax.GradientTransformation:
        return self.optimiser or self.schedule.direction()


class NetworkFit(NamedTuple):
    params: Any  # all of Flax's variables, as `apply` takes them
    conditioner: Conditioner
    curve: Any = None  # the mean training loss near each of CURVE_STEPS, or NaN


class State(NamedTuple):
    variables: Any
    optimiser: optax.OptState
    losses: Array  # (bins, 2): the sum of the batches' losses, and their count
    clock: Clock
    best: Any = None  # variables, if the schedule keeps them


def init(trainer: Trainer, store: Store, run: Run) -> State:
    blank = jnp.zeros((1, trainer.window, trainer.channels), jnp.float32)
    variables = trainer.network.init(run.key_for(Stream.PARAMETERS), blank)
    losses = jnp.zeros((len(CURVE_STEPS), 2), jnp.float32)
    clock = trainer.schedule.start(_extent(trainer, store, run))
    best = variables if trainer.schedule.keeps_best else None
    return State(variables, trainer.direction.init(variables["params"]), losses, clock, best)


def _extent(trainer: Trainer, store: Store, run: Run) -> Extent:
    # Windows are counted on the scoring grid: at random offsets, there is one for every sample.
    windows = count_windows(store.length, trainer.window, trainer.score_hop)
    return Extent(windows.sum(where=run.trains), store.length.astype(float).sum(where=run.trains))


def draw(trainer: Trainer, store: Store, run: Run, first_step: Array) -> Picks:
    """The batches (stretch, batch) from a step on: samples by weight, then a window of each."""
    # Whole tickets: in a running sum of floats, rounding can give a held-out sample a sliver.
    tickets = jnp.ceil(run.weight * (_TICKETS / len(run.role))).astype(jnp.int32)
    windows = count_windows(store.length, trainer.window, trainer.train_hop)
    shape = (trainer.schedule.batch,)

    def batch(step: Array) -> Picks:
        who, where = jax.random.split(jax.random.fold_in(run.key_for(Stream.BATCHES), step))
        sample, _ = locate(tickets, jax.random.randint(who, shape, 0, tickets.sum(), jnp.int32))
        index = jax.random.randint(where, shape, 0, windows[sample], jnp.int32)
        return Picks(sample, index * trainer.train_hop)

    return jax.vmap(batch)(first_step + jnp.arange(trainer.stretch, dtype=jnp.int32))


def advance(
    trainer: Trainer, store: Store, run: Run, conditioner: Conditioner, picks: Picks, state: State
) -> State:
    """Take a step for each batch in `picks`, or as many as there are before the run's pause."""
    parts = trainer.schedule.batch // trainer.micro_batch
    labels, side = conditioner.taught(run.label), run.side
    statistics = [name for name in state.variables if name != "params"]  # BatchNorm's, say

    @functools.partial(jax.value_and_grad, has_aux=True)
    def gradient(params: Any, variables: Any, part: Picks, key: Array) -> tuple[Array, Any]:
        of = part.sample
        x = conditioner.for_training(read_windows(store, part, trainer.window), side[of])
        speeds, dropout = jax.random.split(key)
        if trainer.speed_change:
            x = at_random_speeds(x, speeds, trainer.speed_change)
        outputs, moved = trainer.network.apply(
            variables | {"params": params}, x, rngs={"dropout": dropout}, mutable=statistics
        )
        if trainer.loss:
            loss = trainer.loss(outputs, Batch(labels[of], run.persons[of], run.confounder[of], of))
        else:
            loss = run.target.loss(logits_of(outputs), labels[of])
        return jnp.mean(loss) / parts, moved

    def step(i: Array, state: State) -> State:
        batch, count = jax.tree.map(lambda x: x[i], picks), state.clock.step
        key, params = (
            jax.random.fold_in(run.key_for(Stream.NOISE), count),
            state.variables["params"],
        )
        of_part = functools.partial(gradient, params, state.variables)
        if parts == 1:
            (loss, moved), grads = of_part(batch, key)
        else:  # only our own networks are divided, and they keep no statistics
            ((loss, moved), grads), _ = jax.lax.scan(
                lambda total, part: (optax.tree.add(total, of_part(*part)), None),
                ((jnp.float32(0), {}), optax.tree.zeros_like(params)),
                (
                    jax.tree.map(lambda x: x.reshape(parts, -1, *x.shape[1:]), batch),
                    jax.random.split(key, parts),
                ),
            )
        direction, optimiser = trainer.direction.update(grads, state.optimiser, params)
        scale = 1 if trainer.optimiser else -trainer.schedule.rate_at(state.clock)
        variables = moved | {"params": optax.tree.add_scale(params, scale, direction)}
        place = (jnp.log2(count + 1.0) * _BINS_AN_OCTAVE).astype(jnp.int32)
        losses = state.losses.at[place].add(jnp.array([loss, 1], jnp.float32))
        return State(variables, optimiser, losses, state.clock._replace(step=count + 1), state.best)

    steps = jnp.minimum(trainer.stretch, state.clock.pause - state.clock.step)
    return repeat(step, state, steps, trainer.stretch)


def review(trainer: Trainer, store: Store, run: Run, state: State, losses: Array) -> State:
    """Let the schedule see the validation samples' mean losses (n,), weighted as in training."""
    weight = run.weight_of(Role.VALIDATE)
    loss = matmul(weight, losses) / weight.sum()
    clock = trainer.schedule.review(state.clock, _extent(trainer, store, run), loss)
    best = state.best and optax.tree.where(clock.stalls == 0, state.variables, state.best)
    return state._replace(clock=clock, best=best)


def enumerate_windows(trainer: Trainer, store: Store, role: Array, run: Run, first: Array) -> Picks:
    """The next (batches, micro_batch) of a role's windows. Past the last, the sample is -1."""
    counts = count_windows(store.length, trainer.window, trainer.score_hop) * (run.role == role)
    index = first + jnp.arange(trainer.stretch * trainer.schedule.batch, dtype=jnp.int32)
    sample, place = locate(counts, index)
    real = index < counts.sum()
    picks = Picks(jnp.where(real, sample, -1), jnp.where(real, place * trainer.score_hop, 0))
    return jax.tree.map(lambda x: x.reshape(-1, trainer.micro_batch), picks)


def sum_windows(trainer: Trainer, store: Store, run: Run, fit: NetworkFit, picks: Picks) -> Array:
    """(n, width + 1): the sums of each sample's scores and of its loss, over the picked windows."""
    target, conditioner = run.target, fit.conditioner

    def network(x: Array) -> Array:
        return logits_of(trainer.network.apply(fit.params, x))

    def score_batch(i: Array, logits: Array) -> Array:
        x = read_windows(store, jax.tree.map(lambda x: x[i], picks), trainer.window)
        with jax.default_matmul_precision("highest"):
            return logits.at[i].set(conditioner.apply(network, x, target))

    batches, sample = jnp.sum(picks.sample[:, 0] >= 0), picks.sample.ravel()
    blank = jnp.zeros((*picks.sample.shape, target.width), jnp.float32)
    logits = repeat(score_batch, blank, batches, len(blank)).reshape(len(sample), -1)
    scores = (target.ballot if trainer.hard_votes else target.link)(conditioner.restored(logits))
    losses = target.loss(logits, conditioner.taught(run.label)[sample])
    # A product and not a scatter, which a GPU adds up in a different order each time.
    return matmul(jax.nn.one_hot(sample, len(run.role)).T, jnp.column_stack([scores, losses]))
