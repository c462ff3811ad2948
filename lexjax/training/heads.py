"""The heads of vector systems. Each takes a batch of fits, and returns arrays."""

import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
from jax import Array

from lexjax.models import DecisionTree, Linear, RadialBasis, TwoLayers, fit_logistic
from lexjax.targets import Target, TwoClasses
from lexjax.threads import on_all_cores
from lexjax.training import scikit
from lexjax.training.devices import mapped, to_host

HeadName = Literal[
    "logistic", "linear-svc", "rbf-svc", "lbfgs-logistic", "mlp", "tree", "perceptron"
]


class TrainingSet(NamedTuple):
    x: Array  # (n, d)
    labels: Array  # (n,)
    weight: Array  # (n,), 0 for those who do not train


# A user's estimator has no form as arrays. Its fit is its training set, and it learns on use.
Head = Linear | RadialBasis | TwoLayers | DecisionTree | TrainingSet


def fit_heads(classifier: Any, C: float, target: Target, sets: TrainingSet) -> Head:
    """Fit a chunk's training sets, which have the leading axes (runs, fits in a run)."""
    if not isinstance(classifier, str):
        return sets
    if classifier == "logistic" and isinstance(target, TwoClasses):
        return mapped(_logistic, sets, np.full(len(sets.x), C, np.float32))
    return _on_host(functools.partial(scikit.fit_named, classifier, C, target), *sets)


def apply_heads(classifier: Any, target: Target, heads: Head, x: Array) -> Array:
    """The outputs (runs, fits in a run, ..., outputs) of each head for its own vectors (..., d)."""
    if not isinstance(heads, TrainingSet):
        return mapped(_apply, x, heads)

    def learn_and_apply(x: np.ndarray, *training: np.ndarray) -> np.ndarray:
        fitted = scikit.fit_estimator(classifier, target, *training)
        outputs = scikit.outputs_of(fitted, target, x.reshape(-1, x.shape[-1]))
        return outputs.reshape(*x.shape[:-1], -1)

    return _on_host(learn_and_apply, x, *heads)


def _logistic(sets: TrainingSet, C: Any) -> Linear:
    return jax.vmap(functools.partial(fit_logistic, C=C))(*sets)


def _apply(x: Array, heads: Any) -> Array:
    return jax.vmap(lambda head, own: head(own))(heads, x).reshape(*x.shape[:-1], -1)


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
