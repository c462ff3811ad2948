"""Classifiers of one vector per subject. Each takes a batch of fits and returns arrays."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import joblib
import numpy as np
from jax import Array

from lexjax.models import Linear, RadialBasis, fit_logistic
from lexjax.training.devices import mapped, to_host

ClassifierName = Literal["logistic", "linear-svc", "rbf-svc"]
Classifier = Linear | RadialBasis


class TrainingSet(NamedTuple):
    x: Array  # (n, d)
    labels: Array  # (n,)
    weight: Array  # (n,), 0 for those who do not train


def fit_classifiers(name: ClassifierName, C: float, sets: TrainingSet) -> Classifier:
    """Fit a chunk's training sets, which have the leading axes (runs, fits in a run)."""
    if name == "logistic":
        return mapped(_logistic, C, None, sets)
    return _on_host(functools.partial(_linear_svc if name == "linear-svc" else _rbf_svc, C), sets)


def _logistic(C: float, _: None, sets: TrainingSet) -> Linear:
    return jax.vmap(functools.partial(fit_logistic, C=C))(*sets)


def _on_host(fit: Callable[..., Classifier], sets: TrainingSet) -> Classifier:
    x, labels, weight = to_host(sets)
    shape = labels.shape[:2]
    # Threads, because libsvm releases the interpreter lock.
    fits = joblib.Parallel(n_jobs=-1, prefer="threads", batch_size=1)(
        joblib.delayed(fit)(x[i], labels[i], weight[i]) for i in np.ndindex(shape)
    )
    return jax.tree.map(
        lambda *leaves: np.array(leaves, x.dtype).reshape(*shape, *np.shape(leaves[0])), *fits
    )


def _svc(x: Any, labels: Any, weight: Any, **options: Any) -> tuple[np.ndarray, float]:
    """The dual coefficient of every subject, and the intercept, from the training rows alone."""
    from sklearn.svm import SVC

    rows, dual = np.flatnonzero(weight), np.zeros(len(x))
    if not len(rows):  # a run that only fills up a chunk
        return dual, 0.0
    svc = SVC(**options).fit(x[rows], labels[rows], sample_weight=weight[rows])
    dual[rows[svc.support_]] = svc.dual_coef_[0]
    return dual, svc.intercept_[0]


def _linear_svc(C: float, x: Any, labels: Any, weight: Any) -> Any:
    dual, intercept = _svc(x, labels, weight, kernel="linear", C=C)
    return Linear._make((dual @ x, intercept))


def _rbf_svc(C: float, x: Any, labels: Any, weight: Any) -> Any:
    variance = x[weight > 0].var(dtype=float) if weight.any() else 0
    gamma = 1 / (x.shape[1] * variance) if variance else 1.0  # scikit-learn's "scale"
    dual, intercept = _svc(x, labels, weight, kernel="rbf", C=C, gamma=gamma)
    return RadialBasis._make((np.where(dual[:, None] != 0, x, 0), dual, intercept, gamma))
