"""What systems and baselines alike are put through: every metric, overall and in subgroups."""

from collections.abc import Iterator, Mapping

import numpy as np

from lexjax.evaluation.covariates import Covariate
from lexjax.evaluation.intervals import Truth, has_score
from lexjax.evaluation.plan import Plan
from lexjax.evaluation.summaries import FEWEST_USERS
from lexjax.evaluation.units import blocks_of
from lexjax.schema import Cell, Subgroup, Summary
from lexjax.targets import Classes, TwoClasses

Strata = dict[str, dict[str, np.ndarray]]  # by column and level, booleans over the held out


def held_out_truth(plan: Plan) -> Truth:
    cohort = plan.cohort
    labels, person, group = (
        x[plan.held_out] for x in (cohort.labels, cohort.persons, plan.units.number)
    )
    return Truth(plan.target, labels, person, blocks_of(person, group, labels), plan.crossed)


def held_out_strata(plan: Plan, covariates: Mapping[str, Covariate]) -> Strata:
    """By each covariate, by each column that divides a subject, and by every group."""
    strata = {name: covariate.strata(plan.held_out) for name, covariate in covariates.items()}
    for name in plan.cohort.per:
        levels = Covariate(name, plan.cohort.column(name), None).strata(plan.held_out)
        # A rarer value may be a date or a file's name, which would point to someone.
        if common := {level: own for level, own in levels.items() if own.sum() >= FEWEST_USERS}:
            strata.setdefault(name, common)
    if group := plan.units.group:
        strata[group.name] = group.strata(plan.held_out, most=None)
    return strata


def summarise(
    plan: Plan, truth: Truth, strata: Strata, scores: np.ndarray, p: float | None
) -> Summary:
    """From scores (seeds, held-out samples, width)."""
    target, scored = truth.target, int(has_score(scores).all(axis=0).sum())
    subgroups = {
        name: {
            level: _subgroup(plan, truth.among(own), scores[:, own])
            for level, own in levels.items()
        }
        for name, levels in strata.items()
    }
    of_classes = strata if isinstance(target, Classes) else {}
    confounder = plan.confounder.name
    cells = [
        cell
        for level, own in of_classes.get(confounder, {}).items()
        for cell in _cells(
            level, truth.among(own & has_score(scores).any(axis=0)), subgroups[confounder][level]
        )
    ]
    summary: Summary = {
        **truth.estimate(scores),
        "permutation_p": p,
        "scored": scored,
        "coverage": scored / scores.shape[1],
        "subgroups": subgroups,
        "auc_within": {
            n: truth.auc_within(scores, list(x.values())) for n, x in of_classes.items()
        },
        "cells": cells,
        "worst_cell": min(cells, key=lambda cell: cell["recall"]["value"] or 0, default=None),
    }
    if target.width > 1:
        summary["confusion"] = truth.confusion(scores).tolist()
    return summary


def _subgroup(plan: Plan, truth: Truth, scores: np.ndarray) -> Subgroup:
    scored = truth.among(has_score(scores).any(axis=0))
    found: Subgroup = {"subjects": scored.subjects, **truth.estimate(scores)}
    if plan.cohort.per:
        found["samples"] = len(scored.labels)
    if isinstance(truth.target, TwoClasses):
        found["positives"] = int(scored.labels.sum())
    return found


def _cells(level: str, scored: Truth, group: Subgroup) -> Iterator[Cell]:
    """The recall of each class, at one level of the confounder."""
    names = scored.target.sides
    if "classes" in group:
        recalls = {name: each["recall"] for name, each in group["classes"].items()}
    else:
        recalls = {names[1]: group["recall"], names[0]: group["specificity"]}
    for name, recall in recalls.items():
        if recall["value"] is not None:
            count = scored.among(scored.labels == names.index(name)).subjects
            yield {"label": name, "confounder": level, "subjects": count, "recall": recall}
