"""A system's scores within groups of subjects."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lexjax.evaluation.covariates import Covariate
from lexjax.evaluation.metrics import estimate, stratified_auc
from lexjax.evaluation.plan import Plan


def by_subgroup(
    plan: Plan, scores: np.ndarray, covariates: Mapping[str, Covariate]
) -> dict[str, Any]:
    """Every metric in each stratum of each covariate, and the AUC within those strata.

    Args:
        scores: (seeds, held-out subjects).
    """
    labels, scored = plan.cohort.labels[plan.held_out], ~np.isnan(scores).all(axis=0)
    subgroups, within = {}, {}
    for name, covariate in covariates.items():
        strata = covariate.strata(plan.held_out)
        subgroups[name] = {
            level: {
                "subjects": int(np.sum(members & scored)),
                "positives": int(np.sum(members & scored & labels)),
                **estimate(labels[members], scores[:, members], crossed=plan.crossed),
            }
            for level, members in strata.items()
        }
        within[name] = stratified_auc(labels, scores, list(strata.values()), crossed=plan.crossed)
    return {"subgroups": subgroups, "auc_within": within}


def by_cell(plan: Plan, groups: Mapping[str, Any]) -> dict[str, Any]:
    """The recall of each cell of label and confounder, from the confounder's subgroups."""
    cohort = plan.cohort
    cells = [
        {"label": label, "confounder": level, "subjects": count, "recall": group[metric]}
        for level, group in groups.items()
        for label, metric, count in [
            (cohort.positive, "recall", group["positives"]),
            (cohort.negative, "specificity", group["subjects"] - group["positives"]),
        ]
        if group[metric]["value"] is not None
    ]
    worst = min(cells, key=lambda cell: cell["recall"]["value"], default=None)
    return {"cells": cells, "worst_cell": worst}
