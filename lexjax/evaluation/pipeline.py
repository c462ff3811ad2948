"""An evaluation from end to end: check everything, prepare, sweep, and summarise."""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lexjax.cohort.duplicates import suspicions
from lexjax.evaluation import summaries
from lexjax.evaluation.baselines import baseline_of, prepare_baselines
from lexjax.evaluation.census import take_census
from lexjax.evaluation.comparisons import compare_all
from lexjax.evaluation.covariates import Covariate, choose_covariates
from lexjax.evaluation.fitting import Fitter, Ready, prepare_lineup, unscorable
from lexjax.evaluation.permutations import exchange_groups, permutation_ps
from lexjax.evaluation.plan import Plan
from lexjax.evaluation.predictions import prediction_table
from lexjax.evaluation.selection import Outcome, score_lineup
from lexjax.evaluation.setup import Setup
from lexjax.evaluation.subgroups import by_cell, by_subgroup
from lexjax.evaluation.verdicts import DUPLICATES, untried_columns, verdict
from lexjax.systems.lexical import Availability
from lexjax.training.runs import Run

logger = logging.getLogger(__name__)

Scores = dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True, eq=False)
class Assessment:
    """What an evaluation found.

    Attributes:
        systems: by name, the verdict, each metric as `{value, low, high}`, subgroups and settings.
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


def assess(setup: Setup, fitter: Fitter) -> Assessment:
    """Score the systems, and the baselines on the same folds."""
    design, plan, lineup, baselines, flags = setup
    covariates, odd = choose_covariates(plan.cohort, design.confounder, design.covariates)
    census = take_census(plan.cohort, covariates, covariates.get(plan.confounder.name))
    judge = _Judge(
        plan, covariates, design.permutations, exchange_groups(plan, design.permute_within)
    )
    rivals, absent, vetoes = prepare_baselines(plan, covariates, baselines)
    suspected, suspects = suspicions(plan.cohort)
    vetoes += [DUPLICATES] * bool(suspected)
    notices = _announce([*plan.notices, *lineup.notices, *odd, *absent, *suspects])
    ready = prepare_lineup(lineup, plan)

    def score_baselines(runs: Run) -> Scores:
        return {n: fitter.held_out(n, r, runs, details=False)["scores"] for n, r in rivals.items()}

    def score_systems(runs: Run) -> Scores:
        return _scores(score_lineup(lineup, ready, runs, fitter, real=False))

    outcomes = score_lineup(lineup, ready, plan.runs(), fitter, real=True)
    scores, systems = judge(_scores(outcomes), score_systems)
    baseline_scores, baseline_summaries = judge(score_baselines(plan.runs()), score_baselines)
    for name, summary in systems.items():
        candidates, fitted = lineup.systems.get(name) or lineup.votes[name], ready.get(name, [])
        summary |= summaries.describe_choice(plan, candidates, outcomes[name])
        summary |= summaries.describe_fits(plan, fitted, outcomes[name])
        notices += _announce(_caveats(name, fitted, summary, plan))
    settings = {name: summary["settings"] for name, summary in systems.items()}
    comparisons = compare_all(plan, scores, baseline_scores, settings)
    for name, summary in systems.items():
        summary["verdict"] = verdict(name, summary, comparisons, vetoes)
    tried = [name for name in covariates if baseline_of(name) in rivals]
    lexical = [each[0] for each in lineup.systems.values() if isinstance(each[0], Availability)]
    return Assessment(
        systems,
        baseline_summaries,
        comparisons,
        prediction_table(scores, plan),
        prediction_table(baseline_scores, plan),
        {
            "flags": [*flags, *suspected, *census.pop("flags")],
            "vetoes": vetoes,
            "untried": untried_columns(plan.cohort, tried),
            "census": census,
            "words": summaries.available_words(plan, lexical[0]) if lexical else None,
            "notices": [*plan.cohort.notices, *notices],
        },
    )


@dataclasses.dataclass(frozen=True)
class _Judge:
    """What systems and baselines alike are put through."""

    plan: Plan
    covariates: Mapping[str, Covariate]
    permutations: int
    groups: np.ndarray

    def __call__(self, by_run: Scores, refit: Callable[[Run], Scores]) -> tuple[Scores, dict]:
        """From scores (runs, n), those by seed of the held-out subjects, and their summaries."""
        plan, found = self.plan, {}
        pooled = {name: plan.pool(each)[0][:, plan.held_out] for name, each in by_run.items()}
        ps = permutation_ps(plan, self.groups, self.permutations, by_run, refit)
        for name, scores in pooled.items():
            groups = by_subgroup(plan, scores, self.covariates)
            cells = by_cell(plan, groups["subgroups"].get(plan.confounder.name, {}))
            found[name] = summaries.summarise(plan, scores, ps.get(name)) | groups | cells
        return pooled, found


def _scores(outcomes: Mapping[str, Outcome]) -> Scores:
    return {name: outcome.scores for name, outcome in outcomes.items()}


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
