"""Fitting and scoring a classifier of one vector per subject."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import Array

from lexjax.numerics import divide
from lexjax.training.classifiers import Classifier, ClassifierName, TrainingSet, fit_classifiers
from lexjax.training.conditioning import Conditioner, fit_conditioner
from lexjax.training.devices import mapped
from lexjax.training.runs import Role, Run, inner_runs

INNER_FOLDS = 5


class Recipe(Protocol):
    """The settings of such a system, and how it makes vectors from its data."""

    @property
    def classifier(self) -> ClassifierName: ...
    @property
    def C(self) -> float: ...
    @property
    def masked(self) -> bool: ...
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
    classifier: Classifier
    threshold: Array


class _Staged(NamedTuple):
    """A run, then its inner runs, each taken as far as the classifier."""

    run: Run
    encoder: Any
    x: Array
    conditioner: Conditioner


def fit_vectors(recipe: Recipe, data: Any, runs: Run) -> VectorFit:
    """Fit a chunk of runs, with the inner folds that place each one's threshold."""
    staged, sets = mapped(_stage, recipe, data, runs)
    classifiers = fit_classifiers(recipe.classifier, recipe.C, sets)
    return mapped(_place_threshold, None, None, staged, classifiers)


def decide_vectors(recipe: Recipe, data: Any, runs: Run, fits: VectorFit) -> Array:
    """(runs, n) decision values, above 0 for the positive class."""
    return mapped(_decide, recipe, data, runs, fits)


def _stage(recipe: Recipe, data: Any, outer: Run) -> tuple[_Staged, TrainingSet]:
    @jax.vmap
    def stage(run: Run) -> tuple[_Staged, TrainingSet]:
        encoder = recipe.fit_encoder(data, run)
        x = recipe.encode(encoder, data)
        conditioner = fit_conditioner(x, run, masked=recipe.masked, unscaled=recipe.unscaled)
        inputs = conditioner.for_training(x, run.label)
        return _Staged(run, encoder, x, conditioner), TrainingSet(inputs, run.label, run.weight)

    runs = jax.tree.map(lambda field: field[None], outer)
    if recipe.move_threshold:
        inner = inner_runs(outer, INNER_FOLDS)
        runs = jax.tree.map(lambda *fields: jnp.concatenate(fields), runs, inner)
    return stage(runs)


def _place_threshold(_: None, __: None, staged: _Staged, classifiers: Classifier) -> VectorFit:
    """Put the threshold midway between the classes' mean held-out decisions; 0 without any.

    With more columns than subjects the training set is separable, and class weights barely move
    the boundary. New subjects then fall on the side of the larger class.
    """
    decide = jax.vmap(lambda each, classifier: each.conditioner.decide(classifier, each.x))
    decisions = decide(staged, classifiers)
    held_out = jnp.sum(jnp.where(staged.run.role == Role.SCORE, decisions, 0)[1:], axis=0)
    outer, classifier = jax.tree.map(lambda leaf: leaf[0], (staged, classifiers))
    weights = outer.run.weight * jnp.stack([outer.run.label, ~outer.run.label])
    means = divide(jnp.sum(weights * held_out, axis=1), weights.sum(axis=1))
    return VectorFit(outer.encoder, outer.conditioner, classifier, means.mean())


def _decide(recipe: Recipe, data: Any, _: Run, fit: VectorFit) -> Array:
    vectors = recipe.encode(fit.encoder, data)
    return fit.conditioner.decide(lambda x: fit.classifier(x) - fit.threshold, vectors)
