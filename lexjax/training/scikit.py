"""Fitting scikit-learn classifiers on the training rows, and exporting ours as arrays."""

import importlib
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logit

from lexjax.models import DecisionTree, Linear, RadialBasis, TwoLayers

_SEED = 42  # as in the 2021 paper's footnote 4, like the other arguments below
_HIDDEN = 100
_SURE = 1e-6  # keeps the logit of a pure leaf finite


def fit_estimator(estimator: Any, x: np.ndarray, labels: np.ndarray, weight: np.ndarray) -> Any:
    """A fitted copy, or None if the rows with a weight lack a class.

    An estimator that takes no weights gets the heavier rows repeated.
    """
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    rows = np.flatnonzero(weight)
    if len(np.unique(labels[rows])) < 2:  # a run that only fills up a chunk, say
        return None
    fitted = clone(estimator)
    unseeded = (k for k, v in fitted.get_params().items() if "random_state" in k and v is None)
    fitted.set_params(**dict.fromkeys(unseeded, _SEED))
    if np.ptp(weight[rows]) and has_fit_parameter(_last_step(fitted)[1], "sample_weight"):
        return fit_weighted(fitted, x[rows], labels[rows].astype(int), weight[rows])
    ends = np.rint(np.cumsum(weight[rows] / weight[rows].min(), dtype=float))
    rows = np.repeat(rows, np.diff(ends, prepend=0).astype(int))
    return fitted.fit(x[rows], labels[rows].astype(int))


def fit_weighted(estimator: Any, x: np.ndarray, labels: np.ndarray, weight: Any) -> Any:
    """Fit with the weights on a pipeline's last step, whether or not the user routes metadata."""
    from sklearn import config_context

    if weight is None:
        return estimator.fit(x, labels)
    with config_context(enable_metadata_routing=False):
        return estimator.fit(x, labels, **{f"{_last_step(estimator)[0]}sample_weight": weight})


def _last_step(estimator: Any, prefix: str = "") -> tuple[str, Any]:
    if not hasattr(estimator, "steps"):
        return prefix, estimator
    name, last = estimator.steps[-1]
    return _last_step(last, f"{prefix}{name}__")


def decision_values(fitted: Any, x: np.ndarray) -> np.ndarray:
    """(n,), above 0 for the positive class."""
    if fitted is None:
        return np.zeros(len(x))
    if hasattr(fitted, "decision_function"):
        return fitted.decision_function(x)
    chance = (
        fitted.predict_proba(x)[:, 1] if hasattr(fitted, "predict_proba") else fitted.predict(x)
    )
    return logit(np.clip(chance, _SURE, 1 - _SURE))


def fit_named(name: str, C: float, x: np.ndarray, labels: np.ndarray, weight: np.ndarray) -> Any:
    """One of our classifiers, as arrays whose shapes depend only on that of `x`."""
    make, export = _NAMED[name]
    return export(fit_estimator(make(C), x, labels, weight), x)


def quietly() -> Any:
    """The published iteration limits are often reached, and that is not the user's doing."""
    from sklearn.exceptions import ConvergenceWarning

    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def _linear(fitted: Any, x: np.ndarray) -> Linear:
    if fitted is None:
        return Linear._make((np.zeros(x.shape[1]), 0.0))
    return Linear._make((fitted.coef_[0], fitted.intercept_[0]))


def _radial_basis(svc: Any, x: np.ndarray) -> RadialBasis:
    support, dual = np.zeros(x.shape), np.zeros(len(x))
    if svc is None:
        return RadialBasis._make((support, dual, 0.0, 1.0))
    count = len(svc.support_)
    support[:count], dual[:count] = svc.support_vectors_, svc.dual_coef_[0]
    return RadialBasis._make((support, dual, svc.intercept_[0], svc._gamma))


def _two_layers(mlp: Any, x: np.ndarray) -> TwoLayers:
    if mlp is None:
        blank = np.zeros(_HIDDEN)
        return TwoLayers._make((np.zeros((x.shape[1], _HIDDEN)), blank, blank, 0.0))
    (first, second), (bias, intercept) = mlp.coefs_, mlp.intercepts_
    return TwoLayers._make((first, bias, second[:, 0], intercept[0]))


def _tree(fitted: Any, x: np.ndarray) -> DecisionTree:
    size = 2 * len(x)
    feature, branches = np.zeros(size, np.int32), np.zeros((size, 2), np.int32)
    threshold, logits = np.zeros((2, size), np.float32)
    if fitted is not None:
        tree = fitted.tree_
        nodes = np.arange(tree.node_count)
        children = np.stack([tree.children_left, tree.children_right], axis=1)
        branches[nodes] = np.where(children < 0, nodes[:, None], children)
        feature[nodes] = tree.feature.clip(min=0)
        # Rounded down, so that a float32 input takes the branch that it does in scikit-learn.
        near = tree.threshold.astype(np.float32)
        threshold[nodes] = np.where(near > tree.threshold, np.nextafter(near, -np.inf), near)
        logits[nodes] = logit(tree.value[:, 0, 1].clip(_SURE, 1 - _SURE))
    return DecisionTree._make((feature, threshold, branches, logits))


def _from(module: str, name: str, **options: Any) -> Any:
    # Imported on use, since the JAX systems need no scikit-learn.
    return getattr(importlib.import_module(f"sklearn.{module}"), name)(**options)


_NAMED: dict[str, tuple[Callable[[float], Any], Callable[[Any, np.ndarray], Any]]] = {
    "linear-svc": (lambda C: _from("svm", "SVC", kernel="linear", C=C), _linear),
    "rbf-svc": (lambda C: _from("svm", "SVC", kernel="rbf", C=C), _radial_basis),
    # Weighting both classes by C is the same loss; scikit-learn 1.10 deprecates the argument C.
    "lbfgs-logistic": (
        lambda C: _from("linear_model", "LogisticRegression", class_weight={0: C, 1: C}),
        _linear,
    ),
    "perceptron": (
        lambda _: _from("linear_model", "Perceptron", max_iter=50, tol=1e-3, random_state=_SEED),
        _linear,
    ),
    "tree": (lambda _: _from("tree", "DecisionTreeClassifier", criterion="entropy"), _tree),
    "mlp": (
        lambda _: _from(
            "neural_network", "MLPClassifier", solver="lbfgs", alpha=1e-5, max_iter=300
        ),
        _two_layers,
    ),
}
