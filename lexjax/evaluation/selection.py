"""Scoring a lineup, with every choice made on inner folds of a run's training subjects."""

import logging
import operator
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from lexjax.evaluation.fitting import Fitter, Ready
from lexjax.systems import System
from lexjax.systems.base import Diagnostics
from lexjax.training.runs import INNER_FOLDS, Run, nested_table

logger = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """What a system gave for a table of runs. NaN is no score."""

    scores: np.ndarray  # (runs, n, width), of each run's held-out samples
    inner: np.ndarray | None  # the same of its training samples, each held out by an inner fold
    chosen: np.ndarray  # (runs,): which candidate
    diagnostics: list[Diagnostics]  # for each run


def score_all(
    ready: Mapping[str, Sequence[Ready]],
    nested: Collection[str],
    runs: Run,
    fitter: Fitter,
    *,
    detailed: bool = False,
) -> dict[str, Outcome]:
    """Fit and score each system in turn.

    Args:
        nested: those that need inner folds.
        detailed: keep their diagnostics, and log their times.
    """
    outcomes: dict[str, Outcome] = {}
    for name, candidates in ready.items():
        started = time.monotonic()
        if candidates[0].system.joins:
            tried = [_join(each.system, outcomes, runs) for each in candidates]
        else:
            tried = [
                _fit(name, each, runs, fitter, name in nested, detailed) for each in candidates
            ]
            if detailed:
                logger.info("Fitted and scored %s in %.0f s", name, time.monotonic() - started)
        outcomes[name] = _choose(tried, runs)
    return outcomes


def _fit(
    name: str, ready: Ready, runs: Run, fitter: Fitter, nested: bool, detailed: bool
) -> Outcome:
    count, table = len(runs.key), runs
    if nested:
        table = jax.tree.map(lambda *fields: np.concatenate(fields), runs, nested_table(runs))
    scores, diagnostics = fitter.held_out(name, ready, table, detailed=detailed)
    inner = None
    if nested:
        inner = np.fmax.reduce(scores[count:].reshape(count, INNER_FOLDS, *scores.shape[1:]), 1)
    each = [jax.tree.map(operator.itemgetter(run), diagnostics) for run in range(count)]
    return Outcome(scores[:count], inner, np.zeros(count, int), each)


def _join(system: System, outcomes: Mapping[str, Outcome], runs: Run) -> Outcome:
    def of(scores: list[Any]) -> Any:
        lacking = any(each is None for each in scores)
        return None if lacking else system.score(np.stack(scores), runs, None, None)

    members, count = [outcomes[name] for name in system.joins], len(runs.key)
    scores, inner = of([x.scores for x in members]), of([x.inner for x in members])
    return Outcome(scores, inner, np.zeros(count, int), [{}] * count)


def _choose(candidates: Sequence[Outcome], runs: Run) -> Outcome:
    """In each run, the candidate of the highest inner merit; of equals, the first."""
    if len(candidates) == 1:
        return candidates[0]
    inner: Any = np.array([candidate.inner for candidate in candidates])
    chosen = runs.target.merit(np.asarray(runs.label), inner).argmax(axis=0)
    scores, run = np.array([candidate.scores for candidate in candidates]), np.arange(len(chosen))
    diagnostics = [candidates[best].diagnostics[i] for i, best in enumerate(chosen)]
    return Outcome(scores[chosen, run], inner[chosen, run], chosen, diagnostics)
