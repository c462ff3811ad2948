"""A system of one vector for each sample: a feature, an encoder and a head."""

import dataclasses
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple, Self, get_args

import jax
import numpy as np
from jax import Array
from pydantic import AfterValidator

from lexjax.cohort import Cohort
from lexjax.confounds import furthest_from_boundary
from lexjax.hardware import HOST_CHUNK_BYTES
from lexjax.settings import Positive
from lexjax.systems import stages
from lexjax.systems.base import Diagnostics, Job, Prepared, System
from lexjax.systems.encoders import Encoder
from lexjax.targets import Classes, Number, Target, TwoClasses
from lexjax.training import heads
from lexjax.training.conditioning import Conditioner
from lexjax.training.devices import mapped, room_for_data, room_for_runs, to_host
from lexjax.training.families import by_run, families_of
from lexjax.training.heads import Head, HeadName, TrainingSet
from lexjax.training.runs import INNER_FOLDS, Run
from lexjax.training.sweeps import Watch

_FITS = 1 + INNER_FOLDS
_COPIES = 6  # of a design's vectors, its kernel, or a fit's outputs, that the programs hold
_CAPACITY_STEPS = 32  # so that tables of a similar shape share a program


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
        method = self._method(runs.target, runs.role.shape[1], nested=False)
        families = jax.tree.map(lambda field: field[:, None], runs)
        staged, fitted, tuned = to_host(self._fit(method, [self], data, families))
        learnt, conditioner = jax.tree.map(lambda x: x[:, 0], (staged.learnt, staged.conditioner))
        outcome, threshold, kept = jax.tree.map(
            lambda x: x[:, 0, 0], (staged.outcome, tuned.threshold, tuned.kept)
        )
        head = jax.tree.map(lambda x: x[:, 0], fitted)
        if method.solver:
            each = (jax.tree.map(operator.itemgetter(i), head).only(x) for i, x in enumerate(kept))
            head = jax.tree.map(lambda *x: np.stack(x), *each)
        head = jax.tree.map(lambda x: x[:, None], head)
        return VectorFit(learnt, conditioner._replace(outcome=outcome), head, threshold)

    def score(self, data: Any, runs: Run, fits: VectorFit, watch: Watch) -> np.ndarray:
        views = mapped(stages.views_of, self.encoder, data, runs, fits.encoder, fits.conditioner)
        outputs: Any
        if isinstance(fits.classifier, TrainingSet):
            outputs = heads.apply_estimator(self.classifier, runs.target, fits.classifier, views)
        else:
            outputs = mapped(_apply, runs, fits.classifier, views)
        outputs, threshold, outcome = to_host((outputs, fits.threshold, fits.conditioner.outcome))
        # As (views, n, runs, width); and in float64, so that confident scores do not tie at 1.
        moved = outputs[:, 0].transpose(1, 2, 0, 3) - threshold.reshape(len(threshold), -1)
        decided = furthest_from_boundary(moved.astype(float), runs.target.margin)
        return runs.target.link(Conditioner(outcome=outcome).restored(decided)).swapaxes(0, 1)

    def held_out(self, data: Any, runs: Run, job: Job) -> tuple[np.ndarray, Diagnostics]:
        target, n = runs.target, runs.role.shape[1]
        step = math.ceil(n / _CAPACITY_STEPS)
        capacity = min(math.ceil(runs.trains.sum(axis=1).max() / step) * step, n)
        method = self._method(target, capacity, job.nested)
        outputs = len(heads.PENALTIES) if isinstance(target, Number) else target.width
        member_bytes = 4 * _COPIES * len(method.fits) * n * outputs * len(job.candidates)
        most = room_for_data() // 2 // member_bytes if method.label_free and method.solver else 1
        traits = [runs.trains, *[runs.group, runs.key] * isinstance(target, Number)]
        families = families_of(traits, most)

        def work(data: Any, chunk: Run, watch: Watch) -> dict[str, Any]:
            staged, _, tuned = self._fit(method, job.candidates, data, chunk)
            masks = {"masks": staged.conditioner.masks} if job.detailed and self.masked else {}
            return {"outputs": tuned.outputs} | masks  # the first design is the run's own

        table = jax.tree.map(lambda field: field[families], runs)
        run_bytes = self.run_bytes(data) * len(method.fits) // _FITS
        found = job.sweep(work, table, run_bytes + families.shape[1] * member_bytes)
        found = jax.tree.map(lambda each: by_run(families, each), found)
        return target.link(found.pop("outputs").swapaxes(0, 1).astype(float)), found

    def fits_with(self, other: System, target: Target) -> bool:
        solved = heads.is_solved(self.classifier, target) and isinstance(other, VectorSystem)
        return solved and self == other.changed(C=self.C)

    def diagnose(self, fits: VectorFit) -> Diagnostics:
        return {} if fits.conditioner.masks is None else {"masks": fits.conditioner.masks}

    def spell(self, fit: VectorFit, names: Sequence[str]) -> VectorFit:
        return fit._replace(encoder=self.encoder.spell(fit.encoder, names))

    def run_bytes(self, data: Any) -> int:
        n, d = self.encoder.dimensions(data)
        needs = 4 * _COPIES * _FITS * n * (d + n * (self.classifier in ("linear-svc", "rbf-svc")))
        if heads.is_solved(self.classifier, TwoClasses()):
            return needs
        # Such a chunk is copied to the host, which may have far less room than its devices.
        return needs * max(room_for_runs() * jax.device_count() // HOST_CHUNK_BYTES, 1)

    def _method(self, target: Target, capacity: int, nested: bool) -> stages.Method:
        solver = self.classifier if heads.is_solved(self.classifier, target) else None
        tunes = self.move_threshold if isinstance(target, Classes) else bool(solver)
        return stages.Method(self.encoder, self.masked, self.scale, solver, tunes, nested, capacity)

    def _fit(
        self, method: stages.Method, candidates: Sequence[Self], data: Any, families: Run
    ) -> tuple[stages.Staged, Head, stages.Tuned]:
        target, C = families.target, np.array([each.C for each in candidates], np.float32)
        staged, sets, solved = mapped(stages.stage, method, C, data, families)
        if method.solver:
            fitted = ready = heads.finish(method.solver, target, C, sets, *solved)
        else:
            fitted = ready = heads.fit_on_host(self.classifier, self.C, target, sets)
        if isinstance(fitted, TrainingSet):
            ready = heads.apply_estimator(self.classifier, target, fitted, staged.views)
        return staged, fitted, mapped(stages.tune, method, len(C), families, staged, ready)


def _apply(_: Run, head: Head, views: Array) -> Array:
    return stages.apply(head, views)
