"""Classifiers of one vector per subject. Each takes a batch of fits and returns arrays."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
from jax import Array

from lexjax.models import DecisionTree, Linear, RadialBasis, TwoLayers, fit_logistic
from lexjax.threads import on_all_cores
from lexjax.training import scikit
from lexjax.training.devices import mapped, to_host

ClassifierName = Literal[
    "logistic", "linear-svc", "rbf-svc", "lbfgs-logistic", "mlp", "tree", "perceptron"
]


class TrainingSet(NamedTuple):
    x: Array  # (n, d)
    labels: Array  # (n,)
    weight: Array  # (n,), 0 for those who do not train


# A user's estimator has no form as arrays. Its fit is its training set, and it learns on use.
Classifier = Linear | RadialBasis | TwoLayers | DecisionTree | TrainingSet


def fit_classifiers(classifier: Any, C: float, sets: TrainingSet) -> Classifier:
    """Fit a chunk's training sets, which have the leading axes (runs, fits in a run)."""
    if not isinstance(classifier, str):
        return sets
    if classifier == "logistic":
        return mapped(_logistic, None, np.float32(C), sets)
    return _on_host(functools.partial(scikit.fit_named, classifier, C), *sets)


def classify(classifier: Any, fits: Classifier, x: Array) -> Array:
    """The decision values (runs, fits in a run, ...) of each fit for its own vectors (..., d)."""
    if not isinstance(fits, TrainingSet):
        return mapped(_apply, None, None, x, fits)

    def learn_and_decide(x: np.ndarray, *training: np.ndarray) -> np.ndarray:
        fitted = scikit.fit_estimator(classifier, *training)
        return scikit.decision_values(fitted, x.reshape(-1, x.shape[-1])).reshape(x.shape[:-1])

    return _on_host(learn_and_decide, x, *fits)


def _logistic(_: None, C: Any, sets: TrainingSet) -> Linear:
    return jax.vmap(functools.partial(fit_logistic, C=C))(*sets)


def _apply(_: None, __: None, x: Array, fits: Any) -> Array:
    return jax.vmap(lambda fit, own: fit(own))(fits, x)


def _on_host(function: Callable[..., Any], *arrays: Array) -> Any:
    from threadpoolctl import threadpool_limits

    on_host = to_host(arrays)
    shape = on_host[0].shape[:2]
    fits = ([array[i] for array in on_host] for i in np.ndindex(shape))
    with scikit.quietly(), threadpool_limits(1, "blas"):
        results = list(on_all_cores(lambda own: function(*own), fits))

    def stack(*leaves: np.ndarray) -> np.ndarray:
        dtype = np.int32 if np.asarray(leaves[0]).dtype.kind == "i" else np.float32
        return np.array(leaves, dtype).reshape(*shape, *np.shape(leaves[0]))

    return jax.tree.map(stack, *results)
