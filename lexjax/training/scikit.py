"""Fitting scikit-learn's estimators on the training rows, and exporting ours as arrays."""

import importlib
import warnings
from typing import Any

import numpy as np
from scipy.special import logit

from lexjax.models import DecisionTree, Linear, RadialBasis, TwoLayers
from lexjax.targets import Classes, Number, Target

_SEED = 42  # as in the 2021 paper's footnote 4, like the other arguments of its classifiers
_HIDDEN = 100
_SURE = 1e-6  # keeps the logit of a pure leaf finite
_PENALTIES = np.logspace(5, -2, 15)  # a ridge has an output for each, over C


def fit_estimator(
    estimator: Any, target: Target, x: np.ndarray, labels: np.ndarray, weight: np.ndarray
) -> Any:
    """A fitted copy, or None if the rows with a weight lack a class.

    An estimator that takes no weights gets the heavier rows repeated.
    """
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    if not _can_learn(target, labels[rows := np.flatnonzero(weight)]):
        return None
    labels = labels.astype(float if isinstance(target, Number) else int)
    fitted = clone(estimator)
    unseeded = (k for k, v in fitted.get_params().items() if "random_state" in k and v is None)
    fitted.set_params(**dict.fromkeys(unseeded, _SEED))
    if (weight[rows] != 1).any() and has_fit_parameter(_last_step(fitted)[1], "sample_weight"):
        return fit_weighted(fitted, x[rows], labels[rows], weight[rows])
    ends = np.rint(np.cumsum(weight[rows] / weight[rows].min(), dtype=float))
    rows = np.repeat(rows, np.diff(ends, prepend=0).astype(int))
    return fitted.fit(x[rows], labels[rows])


def _can_learn(target: Target, labels: np.ndarray) -> bool:
    """A run that only fills up a chunk cannot, say."""
    return len(np.unique(labels)) >= len(target.sides)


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


def outputs_of(fitted: Any, target: Target, x: np.ndarray) -> np.ndarray:
    """(n, width): decision values, or the estimate of a number."""
    if fitted is None:
        return np.zeros((len(x), target.width))
    if not isinstance(target, Classes):
        return fitted.predict(x).reshape(len(x), 1)
    if hasattr(fitted, "decision_function"):
        return fitted.decision_function(x).reshape(len(x), target.width)
    if hasattr(fitted, "predict_proba"):
        return _logits(fitted.predict_proba(x), target)
    return _logits(1.0 * target.members(fitted.predict(x)), target)


def _logits(chances: np.ndarray, target: Target) -> np.ndarray:
    chances = chances[:, -target.width :].clip(_SURE, 1 - _SURE)
    return logit(chances) if target.width == 1 else np.log(chances)


def quietly() -> Any:
    """The published iteration limits are often reached, and that is not the user's doing."""
    from sklearn.exceptions import ConvergenceWarning

    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def fit_named(
    name: str, C: float, target: Target, x: np.ndarray, labels: np.ndarray, weight: np.ndarray
) -> Any:
    """One of our heads, as arrays whose shapes depend only on that of `x` and on the target."""
    fit = {"rbf-svc": _radial_basis, "tree": _tree, "mlp": _two_layers}.get(name)
    return fit(C, target, x, labels, weight) if fit else _linear(name, C, target, x, labels, weight)


def _against_the_rest(
    estimator: Any, target: Classes, x: np.ndarray, labels: np.ndarray, weight: np.ndarray
) -> list[Any]:
    pair = Classes(("rest", "own"))
    return [fit_estimator(estimator, pair, x, own, weight) for own in target.members(labels).T]


def _ridges(
    estimator: Any, target: Target, x: np.ndarray, labels: np.ndarray, weight: np.ndarray
) -> Any:
    tiled = np.tile(labels[:, None], len(_PENALTIES))
    return fit_estimator(estimator, target, x.astype(float), tiled, weight)


def _linear(
    name: str, C: float, target: Target, x: np.ndarray, labels: np.ndarray, weight: np.ndarray
) -> Linear:
    width = target.width if isinstance(target, Classes) else len(_PENALTIES)
    if not _can_learn(target, labels[weight > 0]):
        return Linear._make((np.zeros((x.shape[1], width)), np.zeros(width)))
    if not isinstance(target, Classes):
        ridge = _from("linear_model", "Ridge", alpha=_PENALTIES / C)
        fits = [_ridges(ridge, target, x, labels, weight)]
    elif name.endswith("logistic"):
        # Weighting every class by C is the same loss; scikit-learn 1.10 deprecates the argument C.
        options: dict[str, Any] = {"class_weight": dict.fromkeys(range(len(target.names)), C)}
        options |= {"max_iter": 1000, "tol": 1e-6} if name == "logistic" else {}
        softmax = _from("linear_model", "LogisticRegression", **options)
        fits = [fit_estimator(softmax, target, x, labels, weight)]
    else:
        svc = _from("svm", "SVC", kernel="linear", C=C)
        perceptron = _from("linear_model", "Perceptron", max_iter=50, tol=1e-3, random_state=_SEED)
        fits = _against_the_rest(
            svc if name == "linear-svc" else perceptron, target, x, labels, weight
        )
    coefficients = np.vstack([fit.coef_ for fit in fits]).T
    return Linear._make((coefficients, np.hstack([fit.intercept_ for fit in fits])))


def _radial_basis(
    C: float, target: Target, x: np.ndarray, labels: np.ndarray, weight: np.ndarray
) -> RadialBasis:
    rows = np.flatnonzero(weight)
    width = target.width if isinstance(target, Classes) else len(_PENALTIES)
    dual, intercept, gamma = np.zeros((len(x), width)), np.zeros(width), 1.0
    if _can_learn(target, labels[rows]):
        gamma = 1 / (x.shape[1] * x[rows].var(dtype=float) or 1)  # scikit-learn's "scale"
        if isinstance(target, Classes):
            svc = _from("svm", "SVC", C=C, gamma=gamma)
            for side, fit in enumerate(_against_the_rest(svc, target, x, labels, weight)):
                dual[rows[fit.support_], side] = fit.dual_coef_[0]
                intercept[side] = fit.intercept_[0]
        else:  # the labels are centred, so it needs no intercept
            options = {"alpha": _PENALTIES / C, "kernel": "rbf", "gamma": gamma}
            ridge = _from("kernel_ridge", "KernelRidge", **options)
            dual[rows] = _ridges(ridge, target, x, labels, weight).dual_coef_
    return RadialBasis._make((x * dual.any(axis=1, keepdims=True), dual, intercept, gamma))


def _two_layers(
    C: float, target: Target, x: np.ndarray, labels: np.ndarray, weight: np.ndarray
) -> TwoLayers:
    kind = "MLPRegressor" if isinstance(target, Number) else "MLPClassifier"
    estimator = _from("neural_network", kind, solver="lbfgs", alpha=1e-5, max_iter=300)
    if (mlp := fit_estimator(estimator, target, x, labels, weight)) is None:
        shapes = (x.shape[1], _HIDDEN), _HIDDEN, (_HIDDEN, target.width), target.width
        return TwoLayers._make(map(np.zeros, shapes))
    (first, second), (bias, intercept) = mlp.coefs_, mlp.intercepts_
    return TwoLayers._make((first, bias, second, intercept))


def _tree(
    C: float, target: Target, x: np.ndarray, labels: np.ndarray, weight: np.ndarray
) -> DecisionTree:
    if numeric := isinstance(target, Number):
        estimator = _from("tree", "DecisionTreeRegressor")
    else:
        estimator = _from("tree", "DecisionTreeClassifier", criterion="entropy")
    size = 2 * len(x)
    feature, branches = np.zeros(size, np.int32), np.zeros((size, 2), np.int32)
    threshold, outputs = np.zeros(size, np.float32), np.zeros((size, target.width))
    if (fitted := fit_estimator(estimator, target, x, labels, weight)) is not None:
        tree = fitted.tree_
        nodes = np.arange(tree.node_count)
        children = np.stack([tree.children_left, tree.children_right], axis=1)
        branches[nodes] = np.where(children < 0, nodes[:, None], children)
        feature[nodes] = tree.feature.clip(min=0)
        # Rounded down, so that a float32 input takes the branch that it does in scikit-learn.
        near = tree.threshold.astype(np.float32)
        threshold[nodes] = np.where(near > tree.threshold, np.nextafter(near, -np.inf), near)
        outputs[nodes] = tree.value[:, 0] if numeric else _logits(tree.value[:, 0], target)
    return DecisionTree._make((feature, threshold, branches, outputs))


def _from(module: str, name: str, **options: Any) -> Any:
    # Imported on use, since the JAX systems need no scikit-learn.
    return getattr(importlib.import_module(f"sklearn.{module}"), name)(**options)
