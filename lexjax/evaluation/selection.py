"""Scoring a lineup, with every choice made on inner folds of a run's training subjects."""

import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from lexjax.evaluation.fitting import Fitter, Ready
from lexjax.evaluation.metrics import macro_f1
from lexjax.systems import Vote
from lexjax.systems.lineup import Lineup
from lexjax.training.runs import INNER_FOLDS, Run, nested_table

logger = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """What a system gave for a table of runs. NaN is no score."""

    scores: np.ndarray  # (runs, n), of each run's held-out subjects
    inner: np.ndarray | None  # (runs, n), of its training subjects, each held out by an inner fold
    chosen: np.ndarray  # (runs,): which candidate
    details: list[dict[str, np.ndarray]]  # for each run, its training curve and masks


def score_lineup(
    lineup: Lineup, ready: Mapping[str, Sequence[Ready]], runs: Run, fitter: Fitter, *, real: bool
) -> dict[str, Outcome]:
    """Fit and score every system, then take the votes.

    Args:
        real: false for permuted labels, of which only the scores are wanted.
    """
    outcomes = {}
    for name, candidates in ready.items():
        started, nested = time.monotonic(), name in lineup.nested
        each = [score_candidate(name, one, runs, fitter, nested, real) for one in candidates]
        outcomes[name] = choose(each, runs)
        if real:
            logger.info("Fitted and scored %s in %.0f s", name, time.monotonic() - started)
    for name, votes in lineup.votes.items():
        outcomes[name] = choose([poll(vote, outcomes) for vote in votes], runs)
    return outcomes


def score_candidate(
    name: str, ready: Ready, runs: Run, fitter: Fitter, nested: bool, details: bool = False
) -> Outcome:
    count, table = len(runs.key), runs
    if nested:
        table = jax.tree.map(lambda *fields: np.concatenate(fields), runs, nested_table(runs))
    found = fitter.held_out(name, ready, table, details=details)
    scores = found.pop("scores")
    inner = np.fmax.reduce(scores[count:].reshape(count, INNER_FOLDS, -1), 1) if nested else None
    kept = [{key: value[run] for key, value in found.items()} for run in range(count)]
    return Outcome(scores[:count], inner, np.zeros(count, int), kept)


def choose(candidates: Sequence[Outcome], runs: Run) -> Outcome:
    """In each run, the candidate with the best inner macro-F1; of equals, the first."""
    if len(candidates) == 1:
        return candidates[0]
    inner: Any = np.array([candidate.inner for candidate in candidates])
    chosen, run = macro_f1(np.asarray(runs.label), inner).argmax(axis=0), np.arange(len(runs.key))
    scores = np.array([candidate.scores for candidate in candidates])
    details = [candidates[best].details[i] for i, best in enumerate(chosen)]
    return Outcome(scores[chosen, run], inner[chosen, run], chosen, details)


def poll(vote: Vote, outcomes: Mapping[str, Outcome]) -> Outcome:
    members = [outcomes[name] for name in vote.members or ()]
    inner = [member.inner for member in members if member.inner is not None]
    scores = vote.score(np.stack([member.scores for member in members]))
    whole = vote.score(np.stack(inner)) if len(inner) == len(members) else None
    return Outcome(scores, whole, np.zeros(len(scores), int), [{}] * len(scores))
