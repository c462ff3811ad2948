"""An evaluation from end to end: prepare, sweep, and summarise."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lexjax.cohort.duplicates import suspicions
from lexjax.evaluation.baselines import baseline_of, prepare_baselines
from lexjax.evaluation.census import take_census
from lexjax.evaluation.comparisons import compare_all
from lexjax.evaluation.covariates import choose_covariates
from lexjax.evaluation.fitting import Fitter, Ready, prepare_lineup, unscorable
from lexjax.evaluation.permutations import permutation_ps, plan_exchange, why_nothing_moves
from lexjax.evaluation.plan import Plan
from lexjax.evaluation.record import describe_run
from lexjax.evaluation.result import Result
from lexjax.evaluation.selection import Outcome, score_all
from lexjax.evaluation.setup import Setup
from lexjax.evaluation.subgroups import held_out_strata, held_out_truth, summarise
from lexjax.evaluation.summaries import available_words, describe_fits
from lexjax.evaluation.verdicts import DUPLICATES, untried_columns, verdict
from lexjax.schema import Evidence, Options, Record, Summary, SystemSummary
from lexjax.systems.predictions import id_columns, score_columns, table_of
from lexjax.training.runs import Run

logger = logging.getLogger(__name__)

Scores = dict[str, np.ndarray]


def assess(setup: Setup, fitter: Fitter) -> Result:
    """Score the systems, and the baselines on the same folds."""
    design, plan, lineup = setup.design, setup.plan, setup.lineup
    covariates, odd = choose_covariates(plan.cohort, design.confounder, design.covariates)
    census = take_census(plan.cohort, covariates, covariates.get(plan.confounder.name))
    exchange = plan_exchange(plan, design.permute_within)
    rivals, absent, vetoes = prepare_baselines(plan, lineup, covariates, setup.baselines)
    suspected, suspects = suspicions(plan.cohort, design.group)
    vetoes += [DUPLICATES] * bool(suspected)
    stuck = [why_nothing_moves(design.permute_within)] * bool(
        design.permutations and not exchange.moves
    )
    notices = _announce([*plan.notices, *lineup.notices, *odd, *absent, *suspects, *stuck])
    ready = prepare_lineup(lineup, plan)
    truth, strata = held_out_truth(plan), held_out_strata(plan, covariates)

    def judge(
        ready: Mapping[str, Sequence[Ready]], nested: Collection[str], systems: bool
    ) -> tuple[dict[str, Outcome], Scores, dict[str, Summary]]:
        def refit(runs: Run) -> Scores:
            return _scores(score_all(ready, nested, runs, fitter))

        outcomes = score_all(ready, nested, plan.runs(), fitter, detailed=systems)
        count = design.permutations * (systems or design.permute_baselines)
        ps = permutation_ps(exchange, count, _scores(outcomes), refit)
        pooled = {name: plan.pool(x.scores)[0][:, plan.held_out] for name, x in outcomes.items()}
        found = {
            name: summarise(plan, truth, strata, x, ps.get(name)) for name, x in pooled.items()
        }
        return outcomes, pooled, found

    outcomes, scores, summaries = judge(ready, lineup.nested, True)
    _, baseline_scores, baselines = judge({name: [x] for name, x in rivals.items()}, (), False)
    fits = {name: describe_fits(plan, ready[name], outcome) for name, outcome in outcomes.items()}
    comparisons = compare_all(
        truth, scores, baseline_scores, {n: x["settings"] for n, x in fits.items()}
    )
    systems: dict[str, SystemSummary] = {}
    for name, summary in summaries.items():
        found: Evidence = {**summary, **fits[name]}
        systems[name] = {**found, "verdict": verdict(plan.target, name, found, comparisons, vetoes)}
        notices += _announce(n for x in ready[name] for n in unscorable(name, x, plan.cohort))
        failures = fits[name]["failed_fits"]
        notices += _announce(
            f"{name}: fold {f['fold']} of seed {f['seed']} {f['cause']}" for f in failures
        )
    tried = [name for name in covariates if baseline_of(name) in rivals]
    record: Record = {
        **describe_run(plan),
        "settings": _options(setup),
        "flags": [*setup.flags, *suspected, *census.pop("flags"), *stuck],
        "vetoes": vetoes,
        "untried": untried_columns(plan.cohort, [*tried, *filter(None, [design.group])]),
        "census": census,
        "words": available_words(plan, [each[0] for each in ready.values()]),
        "notices": [*plan.cohort.notices, *notices],
    }
    tables = _predictions(plan, scores), _predictions(plan, baseline_scores)
    return Result(systems, baselines, comparisons, *tables, record)


def _options(setup: Setup) -> Options:
    design, plan = setup.design, setup.plan
    return {
        "protocol": plan.protocol,
        "folds": len(plan.folds),
        "fold_names": list(plan.folds),
        "seeds": design.seeds,
        "seed": design.seed,
        "group": plan.units.group.name if plan.units.group else None,
        "confounder": design.confounder,
        "covariates": list(design.covariates),
        "permutations": design.permutations,
        "permute_within": design.permute_within,
        "permuted_seed": design.seed if design.permutations and design.seeds > 1 else None,
        "preset": setup.preset,
        "across_corpora": setup.across_corpora,
    }


def _predictions(plan: Plan, scores: Scores) -> pd.DataFrame:
    """A row for each system, seed and held-out sample."""
    cohort, folds = plan.cohort.select(plan.held_out), np.array(plan.folds, object)
    ids: dict[str, Any] = {**id_columns(cohort), "label": cohort.truths}
    group = {"group": plan.units.group.words[plan.held_out].tolist()} if plan.units.group else {}

    def part(name: str, seed: int, fold_of: np.ndarray, own: np.ndarray) -> dict[str, Any]:
        run = {"system": name, "seed": seed, "fold": folds[fold_of[plan.held_out]]}
        return run | ids | score_columns(plan.target, own) | group

    parts = [
        part(name, *each)
        for name, table in scores.items()
        for each in zip(plan.seeds, plan.fold_of, table, strict=True)
    ]
    columns = list(part("", 0, plan.fold_of[0], np.zeros((len(cohort), plan.target.width))))
    return table_of(parts) if parts else pd.DataFrame(columns=columns)


def _scores(outcomes: Mapping[str, Outcome]) -> Scores:
    return {name: outcome.scores for name, outcome in outcomes.items()}


def _announce(notices: Iterable[str]) -> list[str]:
    for notice in (distinct := list(dict.fromkeys(notices))):
        logger.warning("%s", notice)
    return distinct
