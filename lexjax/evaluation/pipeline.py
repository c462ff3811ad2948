"""`lexjax.evaluate`: check everything, prepare, sweep, and summarise."""

import logging
import os
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lexjax.cohort import Cohort
from lexjax.errors import InputError, raise_problems
from lexjax.evaluation.fitting import failed_fits, held_out_scores
from lexjax.evaluation.metrics import estimate
from lexjax.evaluation.plan import Design, Plan, Protocol, make_plan
from lexjax.evaluation.record import describe_run, describe_system
from lexjax.evaluation.result import Result, prediction_table
from lexjax.systems import System, Vote
from lexjax.systems.lineup import Systems, make_lineup
from lexjax.training.devices import is_first_host

logger = logging.getLogger(__name__)


def evaluate(
    cohort: Cohort,
    systems: Systems | None = None,
    *,
    preset: str | None = None,
    protocol: Protocol | None = None,
    folds: int = 5,
    seeds: int = 1,
    seed: int = 0,
    confounder: str | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Fit systems on some subjects and score the others, with folds and seeds side by side.

    Args:
        systems: names, or a mapping from names of your own to settings with a `kind`. By default,
            the usual systems that the cohort has data for. Three or more also get a `vote`.
        preset: a paper's systems and settings, in place of `systems`.
        protocol: `cv` cross-validates everyone, and `train-cv` the train split. `dev` and `test`
            fit on the train split and score that one. The default follows the table's splits.
        seeds: how many times to repeat it all, with new folds, starting from `seed`.
        confounder: a column with two values. Folds are stratified by it, and systems mitigate it.
        out: a folder for the result. An interrupted evaluation resumes from there.
        progress: show a bar in a terminal or notebook.
        settings: for every system that has them, such as `mitigation`, `k` or `steps`.

    Raises:
        InputError: with every problem found, before any training.
    """
    design = Design(protocol=protocol, folds=folds, seeds=seeds, seed=seed, confounder=confounder)
    plan = make_plan(cohort, design)
    lineup = make_lineup(plan.cohort, systems, preset, settings, confounded=bool(plan.levels))
    _check_data(
        plan, lineup.systems, {n: plan.cohort.having(s.needs) for n, s in lineup.systems.items()}
    )
    checkpoints = None if out is None else _make_folder(Path(out) / ".checkpoints")
    notices = [*plan.notices, *lineup.notices]
    for notice in notices:
        logger.warning("%s", notice)

    prepared = {}
    for name, system in lineup.systems.items():
        logger.info("Preparing %s", name)
        prepared[name] = system.prepare(plan.cohort)
    _check_data(plan, lineup.systems, {name: each.usable for name, each in prepared.items()})

    scores, summaries = {}, {}
    for name, system in lineup.systems.items():
        started, usable = time.monotonic(), prepared[name].usable
        scores[name] = held_out_scores(
            name, system, prepared.pop(name), plan, checkpoints, progress
        )
        failures = failed_fits(scores[name], usable, plan)
        summaries[name] = _summarise(system, scores[name], plan, failures)
        logger.info("Fitted and scored %s in %.0f s", name, time.monotonic() - started)
        for notice in _caveats(name, system, usable, failures, plan):
            logger.warning("%s", notice)
            notices.append(notice)
    for name, vote in lineup.votes.items():
        scores[name] = vote.score(np.stack([scores[member] for member in vote.members or ()]))
        summaries[name] = _summarise(vote, scores[name], plan, [])

    record = describe_run(plan, confounder, preset) | {"notices": [*cohort.notices, *notices]}
    result = Result(summaries, prediction_table(scores, plan), record)
    if checkpoints and is_first_host():
        result.save(checkpoints.parent)
        shutil.rmtree(checkpoints, ignore_errors=True)
    return result


def _make_folder(folder: Path) -> Path:
    """Made now, so that hours of training do not end in a folder that cannot be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {folder.parent}: {error.strerror}") from None
    return folder


def _check_data(
    plan: Plan, systems: Mapping[str, System], usable: Mapping[str, np.ndarray]
) -> None:
    affected: dict[str, list[str]] = {}
    for name, system in systems.items():
        problems = list(plan.shortages(usable[name], cells=system.mitigation != "none"))
        if not usable[name].any():
            problems = [f"no subject has usable {system.needs}"]
        for problem in problems:
            affected.setdefault(problem, []).append(name)
    raise_problems(f"{problem} (for {', '.join(names)})" for problem, names in affected.items())


def _summarise(
    system: System | Vote, scores: np.ndarray, plan: Plan, failures: list[dict[str, Any]]
) -> dict[str, Any]:
    scores = scores[:, plan.held_out]
    scored = int((~np.isnan(scores)).all(axis=0).sum())
    return {
        **estimate(plan.cohort.labels[plan.held_out], scores),
        "scored": scored,
        "coverage": scored / scores.shape[1],
        "failed_fits": failures,
        "settings": describe_system(system),
    }


def _caveats(
    name: str, system: System, usable: np.ndarray, failures: list[dict[str, Any]], plan: Plan
) -> list[str]:
    lost = plan.cohort.select(plan.cohort.having(system.needs) & ~usable).subjects
    return [
        *(
            f"{subject.place}: too little {system.needs} for {name}, so no prediction"
            for subject in lost
        ),
        *(f"{name}: fold {f['fold']} of seed {f['seed']} {f['cause']}" for f in failures),
    ]
