"""Permutation tests: the whole procedure again, in the same folds, on labels that mean nothing."""

import dataclasses
import logging
import math
from collections.abc import Callable, Mapping

import numpy as np

from lexjax.cohort.samples import numbered
from lexjax.errors import raise_problems
from lexjax.evaluation.covariates import read_covariate
from lexjax.evaluation.plan import Plan
from lexjax.evaluation.units import blocks_of, variety
from lexjax.training.runs import Run

logger = logging.getLogger(__name__)

_ENTRIES_AT_ONCE = 2_000_000  # runs times samples, which bounds the host's memory


@dataclasses.dataclass(frozen=True)
class Exchange:
    """How labels may move: blocks of samples change places with others of the same pool."""

    plan: Plan  # of the first seed: the mean of several, each permuted anew, would narrow the null
    block: np.ndarray  # (n,)
    pool: np.ndarray  # (blocks,)
    sequences: np.ndarray  # (blocks, longest): each block's labels in order, or its one label
    position: np.ndarray  # (n,): in that sequence

    @property
    def moves(self) -> bool:
        return bool(variety(self.pool, self.sequences).max() > 1)

    def labels(self, numbers: range) -> np.ndarray:
        """(permutations, n). Each follows from the seed and its own number alone."""
        sources, places = (
            np.empty((len(numbers), len(self.pool)), int),
            self.pool.argsort(kind="stable"),
        )
        for row, number in zip(sources, numbers, strict=True):
            lots = np.random.default_rng([self.plan.seeds.start, number]).random(len(self.pool))
            row[places] = np.lexsort((lots, self.pool))
        return self.sequences[sources[:, self.block], self.position]


def plan_exchange(plan: Plan, within: str | None) -> Exchange:
    """Labels move within each fold, which keeps its strata; unless a fold has only one label."""
    plan, cohort = plan.first_seed(), plan.cohort
    labels, fold = cohort.labels, numbered(plan.fold_of[0].tolist())
    block = blocks_of(cohort.persons, plan.units.number, labels)
    order, sizes = block.argsort(kind="stable"), np.bincount(block)
    starts, position = np.cumsum(sizes) - sizes, np.zeros(len(block), int)
    first = order[starts]
    # A whole site must not change places with one person.
    traits: list[np.ndarray] = [variety(block, cohort.persons) > 1]
    if variety(block, labels).max() > 1:  # so a whole sequence moves, to one of the same length
        position[order] = np.arange(len(block)) - starts[block[order]]
        traits.append(sizes)
    if variety(fold, labels).min() > 1:
        traits.append(fold[first])
    if within is not None:
        problems: list[str] = []
        covariate = read_covariate(cohort, within, problems)
        raise_problems(problems)
        everyone = np.ones(len(labels), bool)
        strata = covariate.levels() if covariate.numbers is None else covariate.strata(everyone)
        traits += [members[first] for members in strata.values()]
    sequences = np.zeros((len(sizes), position.max() + 1), labels.dtype)
    sequences[block, position] = labels
    return Exchange(plan, block, numbered(zip(*traits, strict=True)), sequences, position)


def why_nothing_moves(within: str | None) -> str:
    stratum = f", stratum of {within}" if within else ""
    return (
        "There is no permutation test, as no label can be moved: no two subjects or groups of the "
        f"same fold{stratum} and size have different labels."
    )


def permutation_ps(
    exchange: Exchange,
    count: int,
    observed: Mapping[str, np.ndarray],
    refit: Callable[[Run], Mapping[str, np.ndarray]],
) -> dict[str, float]:
    """(1 + the permutations whose merit is at least as high) / (1 + count), for each system.

    Args:
        observed: each system's scores (runs, n, width) under the real labels.
        refit: gives the same for any table of runs.
    """
    if not count or not observed or not exchange.moves:
        return {}
    plan = exchange.plan

    def statistic(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return plan.target.merit(labels, plan.pool(scores)[:, 0])

    real = {n: statistic(plan.cohort.labels, x[: len(plan.folds)])[0] for n, x in observed.items()}
    as_good = dict.fromkeys(real, 0)
    entries = count * len(plan.folds) * len(plan.cohort)
    size = math.ceil(count / math.ceil(entries / _ENTRIES_AT_ONCE))
    for first in range(1, count + 1, size):
        numbers = range(first, min(first + size, count + 1))
        logger.info(
            "Permutations %d to %d of %d, for %s", first, numbers[-1], count, ", ".join(real)
        )
        labels = exchange.labels(numbers)
        for name, scores in refit(plan.runs(labels)).items():
            # A tie, to within the devices' rounding, counts against the system.
            least = real[name] - 1e-6 * abs(real[name])
            as_good[name] += int(np.sum(statistic(labels, scores) >= least))
    return {name: (1 + reached) / (1 + count) for name, reached in as_good.items()}
