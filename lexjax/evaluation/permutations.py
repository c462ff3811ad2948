"""Permutation tests: the whole procedure again, on labels that mean nothing."""

import logging
import math
from collections.abc import Callable, Mapping

import numpy as np

from lexjax.errors import InputError, raise_problems
from lexjax.evaluation.covariates import read_covariate
from lexjax.evaluation.metrics import macro_f1
from lexjax.evaluation.plan import Plan
from lexjax.training.runs import Run

logger = logging.getLogger(__name__)

_ENTRIES_AT_ONCE = 2_000_000  # runs times subjects, which bounds the host's memory


def exchange_groups(plan: Plan, within: str | None) -> np.ndarray:
    """(n,): a number for each set of subjects among whom labels change places.

    Folds or splits that the user fixed keep their counts of each class, which were probably
    chosen. That cannot be if one holds a single class, as under leave-one-out.
    """
    labels, groups = plan.cohort.labels, np.zeros(len(plan.cohort), int)
    if plan.fixed is not None and all(np.ptp(1 * labels[plan.fixed == f]) for f in set(plan.fixed)):
        groups += plan.fixed + 1
    if within is not None:
        problems: list[str] = []
        covariate = read_covariate(plan.cohort, within, problems)
        raise_problems(problems)
        everyone = np.ones(len(labels), bool)
        strata = covariate.levels() if covariate.numbers is None else covariate.strata(everyone)
        for number, members in enumerate(strata.values(), start=1):
            groups[members] += number * (len(plan.folds) + 1)
        if not any(np.ptp(1 * labels[groups == group]) for group in set(groups)):
            raise InputError(f"no stratum of {within} has both classes, so no label can be moved")
    return groups


def permuted_labels(plan: Plan, groups: np.ndarray, numbers: range) -> np.ndarray:
    """(permutations, n). Each follows from the seed and its own number alone."""
    labels = np.empty((len(numbers), len(groups)), bool)
    real, places = plan.cohort.labels, np.argsort(groups, kind="stable")
    for row, number in zip(labels, numbers, strict=True):
        lots = np.random.default_rng([plan.seeds.start, number]).random(len(groups))
        row[places] = real[np.lexsort((lots, groups))]
    return labels


def permutation_ps(
    plan: Plan,
    groups: np.ndarray,
    count: int,
    observed: Mapping[str, np.ndarray],
    refit: Callable[[Run], Mapping[str, np.ndarray]],
) -> dict[str, float]:
    """(1 + the permutations with a macro-F1 at least as good) / (1 + count), for each system.

    Args:
        observed: each system's scores (runs, n) under the real labels.
        refit: gives the same for any table of runs.
    """
    if not count or not observed:
        return {}

    def statistic(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return macro_f1(labels[:, None], plan.pool(scores)).mean(axis=1)

    real = {name: statistic(plan.cohort.labels[None], each)[0] for name, each in observed.items()}
    as_good = dict.fromkeys(real, 0)
    entries = count * len(plan.seeds) * len(plan.folds) * len(groups)
    size = math.ceil(count / math.ceil(entries / _ENTRIES_AT_ONCE))
    for first in range(1, count + 1, size):
        numbers = range(first, min(first + size, count + 1))
        logger.info(
            "Permutations %d to %d of %d, for %s", first, numbers[-1], count, ", ".join(real)
        )
        labels = permuted_labels(plan, groups, numbers)
        for name, scores in refit(plan.runs(labels, first)).items():
            as_good[name] += int(np.sum(statistic(labels, scores) >= real[name] - 1e-12))
    return {name: (1 + reached) / (1 + count) for name, reached in as_good.items()}
