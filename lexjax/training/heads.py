"""The heads of vector systems: those that the device solves, and scikit-learn's."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lexjax.models import DecisionTree, Linear, RadialBasis, TwoLayers
from lexjax.models.logistic import fit_logistics
from lexjax.models.ridge import fit_kernel_ridges, fit_ridges
from lexjax.models.svm import fit_linear_svms, fit_radial_svms
from lexjax.numerics import divide
from lexjax.targets import Classes, Target
from lexjax.threads import on_all_cores, one_thread_each
from lexjax.training import scikit
from lexjax.training.devices import to_host

HeadName = Literal[
    "logistic", "linear-svc", "rbf-svc", "lbfgs-logistic", "mlp", "tree", "perceptron"
]
PENALTIES = np.logspace(5, -2, 15)  # a ridge has an output for each, over C
LEAST_PENALTY = 1e-3  # below it, float32 cannot hold a kernel ridge


class TrainingSet(NamedTuple):
    """Several fits on the same vectors have a leading axis on their labels and weights."""

    x: Array  # (n, d)
    labels: Array  # (n,)
    weight: Array  # (n,), 0 for those who do not train


# A user's estimator has no form as arrays. Its fit is its training set, and it learns on use.
Head = Linear | RadialBasis | TwoLayers | DecisionTree | TrainingSet


def is_solved(classifier: Any, target: Target) -> bool:
    """Whether the device solves it. For a number, every linear or kernel head is a ridge."""
    if not isinstance(classifier, str):
        return False
    if isinstance(target, Classes):
        return classifier in ("logistic", "linear-svc", "rbf-svc")
    return classifier not in ("tree", "mlp")


def solve(
    name: str, target: Target, C: Array, sets: TrainingSet, counted: Array
) -> tuple[Linear | RadialBasis, Array]:
    """All the fits on some vectors under each C, as the outputs of one head, in that order.

    A ridge's fits must all have the same weights.

    Args:
        C: (candidates,).
        counted: (n,) booleans: the vectors that set the kernel's width, as scikit-learn's `scale`.

    Returns:
        the head, and (fits times candidates,): whether each converged.
    """
    x, labels, weight = sets
    gamma = jnp.nan_to_num(divide(1, x.shape[1] * x.var(where=counted[:, None])))
    if isinstance(target, Classes):
        sides = labels[:, None] == jnp.arange(len(target.names))[:, None]
        can_learn = (sides & (weight[:, None] > 0)).any(axis=2).all(axis=1, keepdims=True)
        costs = jax.lax.collapse(C[:, None] * (weight * can_learn)[:, None], 0, 2)
        members = target.members(labels).swapaxes(1, 2).repeat(len(C), axis=0)
        if name == "logistic":
            return fit_logistics(x, members, costs)
        bounds = jnp.where(members, costs[:, None], -costs[:, None])
        problems = jax.lax.collapse(bounds, 0, 2), jnp.exp(jnp.log(C).mean())
        radial = functools.partial(fit_radial_svms, gamma=gamma)
        head, converged = (radial if name == "rbf-svc" else fit_linear_svms)(x, *problems)
        return head, converged.reshape(-1, target.width).all(axis=1)
    problem = labels, weight[0], jnp.ravel(PENALTIES / C[:, None]).clip(min=LEAST_PENALTY)
    head = fit_kernel_ridges(x, *problem, gamma) if name == "rbf-svc" else fit_ridges(x, *problem)
    return head, jnp.ones(len(labels) * len(C), bool)


def finish(
    name: str, target: Target, C: Sequence[float], sets: Any, heads: Any, converged: Any
) -> Any:
    """The heads (runs, designs) of `solve`, with scikit-learn's fit where one did not converge."""
    if not len(left := np.argwhere(~to_host(converged))):
        return heads
    sets, heads = to_host(sets), jax.tree.map(np.copy, to_host(heads))

    def refit(place: np.ndarray) -> None:
        design, (fit, candidate) = tuple(place[:2]), divmod(place[2], len(C))
        x, labels, weight = sets.x[design], sets.labels[design][fit], sets.weight[design][fit]
        own = slice(place[2] * target.width, (place[2] + 1) * target.width)
        radial = isinstance(heads, RadialBasis)
        gamma = float(heads.gamma[design]) if radial else None
        slopes = heads.dual if radial else heads.coefficients
        slopes[design][:, own], heads.intercept[design][own] = scikit.fit_tightly(
            name, float(C[candidate]), gamma, target, x, labels, weight
        )

    _on_host(refit, left)
    return heads


def fit_on_host(classifier: Any, C: float, target: Target, sets: TrainingSet) -> Head:
    """A head for each training set (runs, designs), of which each has one fit."""
    sets = TrainingSet(sets.x, *(x[:, :, 0] for x in to_host(sets[1:])))
    if not isinstance(classifier, str):
        return sets
    return _for_each(functools.partial(scikit.fit_published, classifier, C, target), *sets)


def apply_estimator(estimator: Any, target: Target, sets: TrainingSet, x: Array) -> np.ndarray:
    """Learn from each set, and give outputs (runs, designs, ..., width) for its own vectors."""

    def learn_and_apply(x: np.ndarray, *training: np.ndarray) -> np.ndarray:
        fitted = scikit.fit_estimator(estimator, target, *training)
        outputs = scikit.outputs_of(fitted, target, x.reshape(-1, x.shape[-1]))
        return outputs.reshape(*x.shape[:-1], -1)

    return _for_each(learn_and_apply, x, *sets)


def _for_each(function: Callable[..., Any], *arrays: Array) -> Any:
    on_host = to_host(arrays)
    shape = on_host[0].shape[:2]
    results = _on_host(lambda i: function(*(array[i] for array in on_host)), np.ndindex(shape))

    def stack(*leaves: np.ndarray) -> np.ndarray:
        dtype = np.int32 if np.asarray(leaves[0]).dtype.kind == "i" else np.float32
        return np.array(leaves, dtype).reshape(*shape, *np.shape(leaves[0]))

    return jax.tree.map(stack, *results)


def _on_host(function: Callable[[Any], Any], fits: Iterable[Any]) -> list[Any]:
    with scikit.quietly(), one_thread_each():
        return list(on_all_cores(function, fits))
