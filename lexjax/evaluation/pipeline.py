"""An evaluation from end to end: check everything, prepare, sweep, and summarise."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lexjax.evaluation import summaries
from lexjax.evaluation.baselines import prepare_baselines
from lexjax.evaluation.census import take_census
from lexjax.evaluation.comparisons import compare_all
from lexjax.evaluation.covariates import Covariate, choose_covariates
from lexjax.evaluation.fitting import Fitter, Ready, prepare_lineup, unscorable
from lexjax.evaluation.permutations import exchange_groups, permutation_ps
from lexjax.evaluation.plan import Design, Plan
from lexjax.evaluation.predictions import prediction_table
from lexjax.evaluation.selection import Outcome, score_lineup
from lexjax.evaluation.subgroups import by_cell, by_subgroup
from lexjax.systems.lexical import Availability
from lexjax.systems.lineup import Lineup
from lexjax.training.runs import Run

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Assessment:
    """What an evaluation found.

    Attributes:
        systems: by name, each metric as `{value, low, high}`, subgroups, choices and settings.
        baselines: by name, their metrics and subgroups.
        comparisons: the paired differences.
        predictions: a held-out row for each system, seed and subject.
        baseline_predictions: the same for the baselines.
        record: the protocol, the cohort, its fingerprint, versions, the device and notices.
    """

    systems: dict[str, dict[str, Any]]
    baselines: dict[str, dict[str, Any]]
    comparisons: list[dict[str, Any]]
    predictions: pd.DataFrame
    baseline_predictions: pd.DataFrame
    record: dict[str, Any]


def assess(
    plan: Plan, design: Design, lineup: Lineup, baselines: Sequence[str] | None, fitter: Fitter
) -> Assessment:
    """Score the systems, and the baselines on the same folds.

    Args:
        baselines: those wanted beside the default ones, or None for none at all.
    """
    covariates, odd = choose_covariates(plan.cohort, design.confounder, design.covariates)
    confounder = covariates.get(plan.confounder.name)
    census = take_census(plan.cohort, covariates, confounder)
    groups = exchange_groups(plan, design.permute_within)
    rivals, absent = (
        ({}, []) if baselines is None else prepare_baselines(plan, covariates, baselines)
    )
    notices = _announce([*plan.notices, *lineup.notices, *odd, *absent])
    ready = prepare_lineup(lineup, plan)

    def score_rivals(runs: Run) -> dict[str, np.ndarray]:
        return {n: fitter.held_out(n, r, runs, details=False)["scores"] for n, r in rivals.items()}

    def score_systems(runs: Run) -> dict[str, np.ndarray]:
        return _scores(score_lineup(lineup, ready, runs, fitter, real=False))

    outcomes = score_lineup(lineup, ready, plan.runs(), fitter, real=True)
    tables, summarised = [], []
    for scores, refit in (
        (_scores(outcomes), score_systems),
        (score_rivals(plan.runs()), score_rivals),
    ):
        pooled = {name: plan.pool(each)[0][:, plan.held_out] for name, each in scores.items()}
        found = {name: _judge(plan, each, covariates) for name, each in pooled.items()}
        if design.permutations and scores:
            for name, p in permutation_ps(plan, groups, design.permutations, scores, refit).items():
                found[name]["permutation_p"] = p
        tables.append(pooled)
        summarised.append(found)

    systems = summarised[0]
    for name in systems:
        candidates = lineup.systems.get(name) or lineup.votes[name]
        systems[name] |= summaries.describe_choice(plan, candidates, outcomes[name])
        systems[name] |= summaries.describe_fits(plan, ready.get(name, []), outcomes[name])
        notices += _announce(_caveats(name, ready.get(name, []), systems[name], plan))
    settings = {name: system["settings"] for name, system in systems.items()}
    lexical = [each[0] for each in lineup.systems.values() if isinstance(each[0], Availability)]
    return Assessment(
        systems,
        summarised[1],
        compare_all(plan, tables[0], tables[1], settings),
        prediction_table(tables[0], plan),
        prediction_table(tables[1], plan),
        {
            "flags": census.pop("flags"),
            "census": census,
            "words": summaries.available_words(plan, lexical[0]) if lexical else None,
            "notices": [*plan.cohort.notices, *notices],
        },
    )


def _scores(outcomes: Mapping[str, Outcome]) -> dict[str, np.ndarray]:
    return {name: outcome.scores for name, outcome in outcomes.items()}


def _judge(plan: Plan, scores: np.ndarray, covariates: Mapping[str, Covariate]) -> dict[str, Any]:
    found = summaries.summarise(plan, scores) | by_subgroup(plan, scores, covariates)
    return found | by_cell(plan, found["subgroups"].get(plan.confounder.name, {}))


def _caveats(name: str, ready: list[Ready], summary: Mapping[str, Any], plan: Plan) -> list[str]:
    return [
        *(notice for each in ready for notice in unscorable(name, each, plan.cohort)),
        *(
            f"{name}: fold {f['fold']} of seed {f['seed']} {f['cause']}"
            for f in summary["failed_fits"]
        ),
    ]


def _announce(notices: Iterable[str]) -> list[str]:
    for notice in (distinct := list(dict.fromkeys(notices))):
        logger.warning("%s", notice)
    return distinct
