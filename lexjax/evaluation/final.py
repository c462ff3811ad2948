"""Training a model to keep: choose on inner folds, then fit once on everyone."""

import logging
from typing import Any

import jax
import numpy as np

from lexjax.errors import InputError
from lexjax.evaluation.fitting import Fitter, Ready, check_inputs, prepare_lineup
from lexjax.evaluation.plan import Plan
from lexjax.evaluation.selection import Outcome, choose, poll, score_candidate
from lexjax.evaluation.summaries import COLLAPSED_WITHIN
from lexjax.systems import Model, System, Vote
from lexjax.systems.familiarity import usual_ranges
from lexjax.systems.lineup import Lineup
from lexjax.systems.model import score_with
from lexjax.training.runs import Run

logger = logging.getLogger(__name__)

_TRIED = 4  # subjects of each class


def fit_model(plan: Plan, lineup: Lineup, record: dict[str, Any], fitter: Fitter) -> Model:
    """The model of a plan's one run."""
    for notice in *plan.notices, *lineup.notices:
        logger.warning("%s", notice)
    check_inputs(lineup, plan)
    ready, run = prepare_lineup(lineup, plan), plan.runs()
    outcomes: dict[str, Outcome] = {}
    systems: dict[str, System | Vote] = {}
    fits = {}
    for name, candidates in ready.items():
        best = candidates[0]
        if name in lineup.nested:
            tried = [score_candidate(name, each, run, fitter, nested=True) for each in candidates]
            outcomes[name] = choose(tried, run)
            best = candidates[outcomes[name].chosen[0]]
        systems[name], fits[name] = best.system, _fit(name, best, run, fitter)
    for name, votes in lineup.votes.items():
        chosen = choose([poll(v, outcomes) for v in votes], run).chosen[0] if votes[1:] else 0
        systems[name] = votes[chosen]
    fitted = {name: system for name, system in systems.items() if isinstance(system, System)}
    record = record | {
        "usual_ranges": usual_ranges(plan.cohort, {system.needs for system in fitted.values()}),
        "rules": plan.cohort.rules._asdict(),
        "weights": {
            name: weights
            for name, system in fitted.items()
            if (extractor := system.extractor()) and (weights := extractor.weights(plan.cohort))
        },
    }
    if lone := [name for name, system in fitted.items() if getattr(system, "min_subjects", 0) == 1]:
        logger.warning(
            "With min_subjects = 1, %s may hold a name that one subject said", ", ".join(lone)
        )
    return Model(systems, fits, record, {name: system.files() for name, system in fitted.items()})


def _fit(name: str, ready: Ready, run: Run, fitter: Fitter) -> Any:
    system, (_, usable, names) = ready.system, ready.prepared
    fits = fitter.sweep(name, ready, system.adopt(run, usable), system.fit)
    fit = jax.tree.map(lambda leaf: leaf[0], fits)
    # A fit that failed would otherwise be found out only on new people.
    few = np.concatenate([np.flatnonzero(usable & (run.label[0] == c))[:_TRIED] for c in (0, 1)])
    tried = ready.prepared._replace(usable=np.isin(np.arange(len(usable)), few))
    scores = score_with(system, fit, tried)[few]
    if np.isnan(scores).any():
        raise InputError(f"{name} diverged in training; try a lower rate, or another seed")
    if np.ptp(scores) < COLLAPSED_WITHIN:
        logger.warning("%s collapsed: it gives its own training subjects one score", name)
    return system.spell(fit, names)
