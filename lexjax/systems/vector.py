"""A system of one vector for each sample: a feature, an encoder and a head."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple, get_args

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import AfterValidator

from lexjax.cohort import Cohort
from lexjax.confounds import furthest_from_boundary
from lexjax.numerics import divide
from lexjax.settings import Positive
from lexjax.systems.base import Diagnostics, Prepared, System
from lexjax.systems.encoders import Encoder
from lexjax.targets import Classes, Number, Target
from lexjax.training.conditioning import Conditioner, fit_conditioner
from lexjax.training.devices import mapped, to_host
from lexjax.training.heads import Head, HeadName, TrainingSet, apply_heads, fit_heads
from lexjax.training.runs import INNER_FOLDS, Role, Run, inner_runs
from lexjax.training.sweeps import Watch

# Each inner fit holds the vectors raw, conditioned and sorted, and the solver's copy.
_COPIES = 6 * (1 + INNER_FOLDS)


def _check_classifier(value: Any) -> Any:
    if not (
        hasattr(value, "get_params") or (isinstance(value, str) and value in get_args(HeadName))
    ):
        raise ValueError(f"it is one of {', '.join(get_args(HeadName))}, or an estimator")
    return value


class VectorFit(NamedTuple):
    encoder: Any  # what the vectors themselves learn, such as lexicons
    conditioner: Conditioner
    classifier: Head  # with a leading axis of 1
    threshold: Array  # for each output


class _Staged(NamedTuple):
    """A run, then any inner runs of it, each taken as far as the head."""

    run: Run
    learnt: Any
    conditioner: Conditioner


@dataclasses.dataclass(frozen=True, kw_only=True)
class VectorSystem(System):
    """Vectors, standardised, and a head.

    Attributes:
        classifier: the name of one of our heads, or a scikit-learn estimator. For a number, the
            linear ones are a ridge, and `rbf-svc` is a kernel ridge.
        C: the inverse strength of the penalty. A ridge chooses from a range of multiples of it.
        scale: standardise the vectors.
        move_threshold: place each class's threshold by inner folds of the training subjects.
    """

    fixed = *System.fixed, "encoder"
    for_fitting = *System.for_fitting, "classifier", "C", "scale", "move_threshold"

    encoder: Encoder = dataclasses.field(default_factory=Encoder)
    classifier: Annotated[Any, AfterValidator(_check_classifier)] = "logistic"
    C: Positive = 1.0
    scale: bool = True
    move_threshold: bool = True

    @property
    def maskable(self) -> bool:
        return self.needs != "text"

    def faults(self, target: Target | None) -> Iterator[str]:
        yield from super().faults(target)
        if target and not isinstance(self.classifier, str):
            from sklearn.base import is_classifier, is_regressor

            if isinstance(target, Number) and is_classifier(self.classifier):
                yield "for a number, its estimator must be a regressor"
            elif isinstance(target, Classes) and is_regressor(self.classifier):
                yield "for classes, its estimator must be a classifier"

    def prepare(self, cohort: Cohort) -> Prepared:
        feature = self.extractor()
        assert feature, "a vector system needs a feature, or a prepare of its own"
        return self.encoder.prepare(feature, cohort)

    def table(self, cohort: Cohort) -> tuple[Iterable[np.ndarray], Sequence[str]]:
        data, usable, names = self.prepare(cohort)
        vectors = self.encoder.label_free(data)[:, : len(names) or None]
        return np.where(usable[:, None], vectors, np.nan), names

    def fit(self, data: Any, runs: Run, watch: Watch) -> VectorFit:
        target, inner = runs.target, self._tunes(runs.target)
        staged, sets, views = mapped(
            _stage, self.encoder, self.masked, self.scale, inner, data, runs
        )
        heads = fit_heads(self.classifier, self.C, target, sets)
        outputs = apply_heads(self.classifier, target, heads, views) if inner else None
        return mapped(_tune, staged, heads, outputs)

    def score(self, data: Any, runs: Run, fits: VectorFit, watch: Watch) -> np.ndarray:
        target = runs.target
        views = mapped(_views, self.encoder, data, runs, fits.encoder, fits.conditioner)
        outputs = apply_heads(self.classifier, target, fits.classifier, views)
        outputs, threshold, outcome = to_host((outputs, fits.threshold, fits.conditioner.outcome))
        # As (views, n, runs, width); and in float64, so that confident scores do not tie at 1.
        moved = outputs[:, 0].transpose(1, 2, 0, 3) - threshold.reshape(len(threshold), -1)
        decided = furthest_from_boundary(moved.astype(float), target.margin)
        return target.link(Conditioner(outcome=outcome).restored(decided)).swapaxes(0, 1)

    def diagnose(self, fits: VectorFit) -> Diagnostics:
        return {} if fits.conditioner.masks is None else {"masks": fits.conditioner.masks}

    def spell(self, fit: VectorFit, names: Sequence[str]) -> VectorFit:
        return fit._replace(encoder=self.encoder.spell(fit.encoder, names))

    def run_bytes(self, data: Any) -> int:
        return 4 * _COPIES * self.encoder.size(data)

    def _tunes(self, target: Target) -> bool:
        """Whether there are thresholds to place or a ridge's penalty to choose."""
        if isinstance(target, Classes):
            return self.move_threshold
        return isinstance(self.classifier, str) and self.classifier not in ("tree", "mlp")


def _stage(
    encoder: Encoder, masked: bool, scale: bool, inner: bool, data: Any, outer: Run
) -> tuple[_Staged, TrainingSet, Array]:
    @jax.vmap
    def stage(run: Run) -> tuple[_Staged, TrainingSet, Array]:
        learnt = encoder.fit(data, run)
        x = encoder.encode(learnt, data)
        conditioner = fit_conditioner(x, run, masked=masked, scale=scale, unscaled=encoder.unscaled)
        inputs = jnp.where(run.trains[:, None], conditioner.for_training(x, run.side), 0)
        labels = conditioner.taught(run.label)
        training = TrainingSet(
            inputs, jnp.where(run.trains, labels, jnp.zeros_like(labels)), run.weight
        )
        return _Staged(run, learnt, conditioner), training, conditioner.views(x)

    runs = jax.tree.map(lambda field: field[None], outer)
    if inner:
        runs = jax.tree.map(lambda *x: jnp.concatenate(x), runs, inner_runs(outer, INNER_FOLDS))
    return stage(runs)


def _tune(staged: _Staged, heads: Any, outputs: Array | None) -> VectorFit:
    """The run's own fit, with what the inner runs' outputs for their held-out samples choose."""
    run, learnt, conditioner = jax.tree.map(lambda leaf: leaf[0], staged)
    head, threshold = jax.tree.map(lambda leaf: leaf[:1], heads), jnp.zeros(run.target.width)
    if outputs is not None:
        decided = furthest_from_boundary(outputs.swapaxes(0, 1), run.target.margin)
        decided = jax.vmap(Conditioner.restored)(staged.conditioner, decided)
        held_out = jnp.where(staged.run.role[..., None] == Role.SCORE, decided, 0)[1:].sum(axis=0)
        mean_of = functools.partial(_mean, run.weight[:, None])
        if isinstance(run.target, Classes):
            # With more columns than subjects the training set is separable, and class weights
            # barely move the boundary. New subjects then fall on the side of the larger class.
            own = run.target.members(run.label)
            threshold = (mean_of(held_out, own) + mean_of(held_out, ~own)) / 2
        else:
            errors = mean_of((held_out - run.label[:, None]) ** 2, run.trains[:, None])
            head = head.only(errors.argmin())
    return VectorFit(learnt, conditioner, head, threshold)


def _mean(weight: Array, x: Array, where: Array) -> Array:
    return divide(jnp.sum(weight * jnp.where(where, x, 0), axis=0), jnp.sum(weight * where, axis=0))


def _views(encoder: Encoder, data: Any, _: Run, learnt: Any, conditioner: Conditioner) -> Array:
    return conditioner.views(encoder.encode(learnt, data))[None]
