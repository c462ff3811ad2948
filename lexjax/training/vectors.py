"""Fitting and scoring a classifier of one vector per subject."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lexjax.confounds import furthest_from_boundary
from lexjax.numerics import divide
from lexjax.training.conditioning import Conditioner, fit_conditioner
from lexjax.training.devices import mapped, to_host
from lexjax.training.heads import Classifier, TrainingSet, classify, fit_classifiers
from lexjax.training.runs import INNER_FOLDS, Role, Run, inner_runs


class Recipe(Protocol):
    """How such a system makes its vectors. It is hashed, as it decides the compiled programs."""

    @property
    def masked(self) -> bool: ...
    @property
    def scale(self) -> bool: ...
    @property
    def move_threshold(self) -> bool: ...
    @property
    def unscaled(self) -> tuple[int, ...]: ...
    def fit_encoder(self, data: Any, run: Run) -> Any: ...
    def encode(self, encoder: Any, data: Any) -> Array: ...
    def __hash__(self) -> int: ...


class VectorFit(NamedTuple):
    encoder: Any  # what the vectors themselves learn, such as lexicons
    conditioner: Conditioner
    classifier: Classifier  # with a leading axis of 1
    threshold: Array


class _Staged(NamedTuple):
    """A run, then its inner runs, each taken as far as the classifier."""

    run: Run
    encoder: Any
    conditioner: Conditioner


def fit_vectors(recipe: Recipe, classifier: Any, C: float, data: Any, runs: Run) -> VectorFit:
    """Fit a chunk of runs, with the inner folds that place each one's threshold."""
    staged, sets, views = mapped(_stage, recipe, data, runs)
    classifiers = fit_classifiers(classifier, C, sets)
    decisions = classify(classifier, classifiers, views) if recipe.move_threshold else None
    return mapped(_place_threshold, None, None, staged, classifiers, decisions)


def decide_vectors(
    recipe: Recipe, classifier: Any, data: Any, runs: Run, fits: VectorFit
) -> np.ndarray:
    """(runs, n) decision values, above 0 for the positive class."""
    views = mapped(_views, recipe, data, runs, fits.encoder, fits.conditioner)
    decisions, threshold = to_host((classify(classifier, fits.classifier, views), fits.threshold))
    return furthest_from_boundary(decisions[:, 0].swapaxes(0, 1) - threshold[:, None])


def _stage(recipe: Recipe, data: Any, outer: Run) -> tuple[_Staged, TrainingSet, Array]:
    @jax.vmap
    def stage(run: Run) -> tuple[_Staged, TrainingSet, Array]:
        encoder = recipe.fit_encoder(data, run)
        x = recipe.encode(encoder, data)
        conditioner = fit_conditioner(
            x, run, masked=recipe.masked, scale=recipe.scale, unscaled=recipe.unscaled
        )
        inputs = jnp.where(run.trains[:, None], conditioner.for_training(x, run.label), 0)
        training = TrainingSet(inputs, run.label & run.trains, run.weight)
        return _Staged(run, encoder, conditioner), training, conditioner.views(x)

    runs = jax.tree.map(lambda field: field[None], outer)
    if recipe.move_threshold:
        inner = inner_runs(outer, INNER_FOLDS)
        runs = jax.tree.map(lambda *fields: jnp.concatenate(fields), runs, inner)
    return stage(runs)


def _place_threshold(
    _: None, __: None, staged: _Staged, classifiers: Classifier, decisions: Array | None
) -> VectorFit:
    """Put the threshold midway between the classes' mean held-out decisions; 0 without any.

    With more columns than subjects the training set is separable, and class weights barely move
    the boundary. New subjects then fall on the side of the larger class.
    """
    run, encoder, conditioner = jax.tree.map(lambda leaf: leaf[0], staged)
    threshold = jnp.float32(0)
    if decisions is not None:
        decided = furthest_from_boundary(decisions.swapaxes(0, 1))
        held_out = jnp.sum(jnp.where(staged.run.role == Role.SCORE, decided, 0)[1:], axis=0)
        weights = run.weight * jnp.stack([run.label, ~run.label])
        threshold = divide(jnp.sum(weights * held_out, axis=1), weights.sum(axis=1)).mean()
    return VectorFit(encoder, conditioner, jax.tree.map(lambda x: x[:1], classifiers), threshold)


def _views(recipe: Recipe, data: Any, _: Run, encoder: Any, conditioner: Conditioner) -> Array:
    return conditioner.views(recipe.encode(encoder, data))[None]
