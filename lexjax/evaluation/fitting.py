"""One system through the sweep: from prepared data to held-out scores."""

import dataclasses
import functools
import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

import lexjax
from lexjax.cohort.cache import digest, file_digest
from lexjax.evaluation.plan import Plan
from lexjax.systems import Prepared, System
from lexjax.training.checkpoint import Checkpoint
from lexjax.training.devices import is_first_host
from lexjax.training.runs import Role, Run
from lexjax.training.sweeps import Watch, sweep

_BAR = "{desc}: {percentage:3.0f}%|{bar}| {n:.1f}/{total} runs [{elapsed}, {remaining} left]"
_COLLAPSED_WITHIN = 1e-4


def held_out_scores(
    name: str, system: System, prepared: Prepared, plan: Plan, checkpoints: Path | None, bar: bool
) -> np.ndarray:
    """(seeds, n): each subject's score from the fold that held them out, or NaN.

    Args:
        checkpoints: the folder in which unfinished work is kept, if any.
    """
    runs = plan.runs(system, prepared.usable)
    path = checkpoints and checkpoints / _name_of_work(system, plan, runs)

    def fit_and_score(data: Any, chunk: Run, watch: Watch) -> np.ndarray:
        return system.score(data, chunk, system.fit(data, chunk, watch), watch)

    hidden = None if bar and is_first_host() else True  # None: unless this is a terminal
    with tqdm(
        total=len(runs.key), desc=name, bar_format=_BAR, leave=False, miniters=0, disable=hidden
    ) as shown:
        scores = sweep(
            fit_and_score,
            prepared.data,
            runs,
            run_bytes=system.run_bytes(prepared.data),
            checkpoint=Checkpoint(path),
            progress=functools.partial(_move, shown),
        )
    scores = np.where(runs.role == Role.SCORE, scores, np.nan)
    return np.fmax.reduce(scores.reshape(len(plan.seeds), len(plan.folds), -1), axis=1)


def _move(bar: tqdm, runs_done: float) -> None:
    bar.n = runs_done
    bar.update(0)


def _name_of_work(system: System, plan: Plan, runs: Run) -> str:
    """A digest of all that decides a sweep's result but the device, so no stale work is found."""
    settings = dataclasses.astuple(system)
    files = [file_digest(value) for value in settings if isinstance(value, Path)]
    table = [hashlib.sha256(field.tobytes()).hexdigest() for field in runs]
    return digest(lexjax.__version__, repr(system), files, plan.cohort.fingerprint(), table)


def failed_fits(scores: np.ndarray, usable: np.ndarray, plan: Plan) -> list[dict[str, Any]]:
    """The folds that gave all their subjects one score, or that diverged and gave none."""
    failures = []
    for seed, fold_of, seed_scores in zip(plan.seeds, plan.fold_of, scores, strict=True):
        for index, fold in enumerate(plan.folds):
            given = seed_scores[usable & (fold_of == index)]
            if np.isnan(given).any():
                failures.append({"seed": seed, "fold": fold, "cause": "diverged"})
            elif len(given) > 1 and np.ptp(given) < _COLLAPSED_WITHIN:
                failures.append({"seed": seed, "fold": fold, "cause": "collapsed to one score"})
    return failures
