"""The programs of a vector system. Each takes one family: runs with a leading axis of members.

A *design* is a matrix of conditioned vectors. Where that needs no label, one design serves every
member, inner fold and C, and they are all rows of its solver's products. Otherwise a family has
one member, and each of its inner folds has a design.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from lexjax.confounds import furthest_from_boundary
from lexjax.numerics import divide
from lexjax.systems.encoders import Encoder
from lexjax.targets import Classes
from lexjax.training.conditioning import Conditioner, fit_conditioner, fit_outcome
from lexjax.training.heads import TrainingSet, solve
from lexjax.training.runs import INNER_FOLDS, Role, Run, inner_runs


class Method(NamedTuple):
    """All that is fixed when the programs compile."""

    encoder: Encoder
    masked: bool
    scale: bool
    inner: bool  # whether there are inner folds
    solver: str | None  # the head's name, if the device solves it
    capacity: int  # how many samples a design holds: at least as many as train

    @property
    def label_free(self) -> bool:
        return not (self.masked or self.encoder.supervised)


class Staged(NamedTuple):
    """Each has the leading axis of designs, and the first two a second axis of fits."""

    runs: Run
    outcome: Any  # the scaler of a number
    learnt: Any
    conditioner: Conditioner
    views: Array  # (designs, views, n, d)


class Tuned(NamedTuple):
    """Each has the leading axes (members, candidates)."""

    outputs: Array  # (..., views, n, width)
    threshold: Array  # (..., width)
    kept: Array  # (..., width): which of a fit's outputs those are


def stage(method: Method, C: Array, data: Any, family: Run) -> tuple[Staged, TrainingSet, Any]:
    """Encode and condition the vectors, and `solve` their heads if the device can."""

    @jax.vmap
    def with_inner_runs(run: Run) -> Run:
        run = run.as_its_own_outer()
        inner = [inner_runs(run, INNER_FOLDS)] if method.inner else []
        return jax.tree.map(lambda own, *more: jnp.concatenate([own[None], *more]), run, *inner)

    @jax.vmap
    def of_one_design(runs: Run) -> tuple[Staged, TrainingSet, Any]:
        first = jax.tree.map(lambda field: field[0], runs)
        source = first.without_labels() if method.label_free else first
        learnt = method.encoder.fit(data, source)
        x = method.encoder.encode(learnt, data)
        conditioner = fit_conditioner(
            x, source, masked=method.masked, scale=method.scale, unscaled=method.encoder.unscaled
        )
        # Only those who train, so that no one else can move a fit even by rounding.
        (rows,) = jnp.nonzero(
            source.trains, size=method.capacity, fill_value=source.trains.argmax()
        )
        counted = jnp.arange(method.capacity) < source.trains.sum()
        outcome = jax.vmap(fit_outcome)(runs)
        labels = jax.vmap(lambda o, y: Conditioner(outcome=o).taught(y))(outcome, runs.label)
        weight = jax.vmap(lambda run: run.weight)(runs)[:, rows] * counted
        sets = TrainingSet(
            conditioner.for_training(x[rows], source.side[rows]),
            jnp.where(weight > 0, labels[:, rows], jnp.zeros((), labels.dtype)),
            weight,
        )
        solved = method.solver and solve(method.solver, runs.target, C, sets, counted)
        return Staged(runs, outcome, learnt, conditioner, conditioner.views(x)), sets, solved

    runs = jax.tree.map(lambda field: field.swapaxes(0, 1), with_inner_runs(family))
    # A ridge's factorisation holds its weights, so its inner folds cannot share one.
    if method.label_free and method.solver and isinstance(family.target, Classes):
        runs = jax.tree.map(lambda field: jax.lax.collapse(field, 0, 2)[None], runs)
    return of_one_design(runs)


def tune(candidates: int, family: Run, staged: Staged, heads: Any) -> Tuned:
    """Each run's outputs, with what its inner runs' outputs for their held-out samples choose.

    Args:
        heads: one for each design, or their outputs.
    """
    target, members = family.target, len(family.key)
    outputs = heads if isinstance(heads, Array) else apply(heads, staged.views)
    designs, views, n, _ = outputs.shape
    outputs = outputs.reshape(designs, views, n, staged.runs.key.shape[1], candidates, -1)
    role, outcome, outputs = jax.tree.map(
        lambda x: x.reshape(-1, members, *x.shape[2:]),
        (staged.runs.role, staged.outcome, outputs.transpose(0, 3, 4, 1, 2, 5)),
    )

    def of_one_run(run: Run, role: Array, outcome: Any, outputs: Array) -> Tuned:
        threshold, kept = jnp.zeros(target.width), jnp.arange(target.width)
        if len(outputs) == 1:
            return Tuned(outputs[0], threshold, kept)
        decided = furthest_from_boundary(outputs.swapaxes(0, 1), target.margin)
        decided = jax.vmap(Conditioner.restored)(Conditioner(outcome=outcome), decided)
        held_out = jnp.where(role[..., None] == Role.SCORE, decided, 0)[1:].sum(axis=0)

        def mean(x: Array, where: Array) -> Array:
            weight = run.weight[:, None] * where
            return divide(jnp.sum(weight * jnp.where(where, x, 0), axis=0), weight.sum(axis=0))

        if isinstance(target, Classes):
            # With more columns than subjects the training set is separable, and class weights
            # barely move the boundary. New subjects then fall on the side of the larger class.
            own = target.members(run.label)
            threshold = (mean(held_out, own) + mean(held_out, ~own)) / 2
        else:
            kept = mean((held_out - run.label[:, None]) ** 2, run.trains[:, None]).argmin()[None]
        return Tuned(outputs[0][..., kept], threshold, kept)

    under_each_C = jax.vmap(of_one_run, (None, None, None, 1))
    return jax.vmap(under_each_C, (0, 1, 1, 1))(family, role, outcome, outputs)


def views_of(encoder: Encoder, data: Any, _: Run, learnt: Any, conditioner: Conditioner) -> Array:
    """(1, views, n, d), for a fit that was kept."""
    return conditioner.views(encoder.encode(learnt, data))[None]


def apply(heads: Any, views: Array) -> Array:
    """(designs, views, n, outputs)."""
    return jax.vmap(lambda head, own: head(own))(heads, views).reshape(*views.shape[:-1], -1)
