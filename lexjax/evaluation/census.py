"""Who is in a cohort, and how its groups differ in more than their speech."""

import dataclasses
import logging
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from lexjax.cohort import Cohort
from lexjax.cohort.duplicates import suspicions
from lexjax.evaluation.covariates import MOST_GROUPS, Covariate, choose_covariates, read_covariate

logger = logging.getLogger(__name__)

_NARROW = 6000  # Hz: audio that was ever sampled at 11 kHz or less
_CHANNEL = "sample rate", "bandwidth"
_LEVEL = 0.05


def describe_cohort(
    cohort: Cohort,
    confounder: str | None = None,
    covariates: Sequence[str] = (),
    test: Cohort | None = None,
) -> dict[str, Any]:
    """The census from names, with flags for suspected duplicates, here or in a test cohort too."""
    found, notices = choose_covariates(cohort, confounder, covariates)
    others = test.subjects if test else ()
    flags, suspects = suspicions(dataclasses.replace(cohort, subjects=cohort.subjects + others))
    for notice in *notices, *suspects:
        logger.warning("%s", notice)
    named = read_covariate(cohort, confounder, []) if confounder else None
    census = take_census(cohort, found, named)
    return census | {"flags": [*flags, *census["flags"]]}


def take_census(
    cohort: Cohort, covariates: Mapping[str, Covariate], confounder: Covariate | None
) -> dict[str, Any]:
    """Counts and attributes by class and by cell, tests between them, and flags in sentences."""
    labels = np.array([subject.label or "" for subject in cohort.subjects])
    ordered = [cohort.positive, *(word for word, _ in Counter(labels.tolist()).most_common())]
    classes = {word: labels == word for word in filter(None, ordered) if word in labels}
    classes = dict(list(classes.items())[:MOST_GROUPS])
    attributes = [*covariates.values(), *_channel(cohort)]
    groups = classes | ({"no label": labels == ""} if "" in labels else {})
    contrasts = {"classes": classes}
    if confounder:
        levels = contrasts[confounder.name] = confounder.strata(np.ones(len(cohort), bool))
        groups |= {f"{c}, {name}": a & b for c, a in classes.items() for name, b in levels.items()}
    tests = [
        {"between": between, "attribute": attribute.name, **test}
        for between, sides in contrasts.items()
        for attribute in attributes
        if attribute.name != between and (test := _test(attribute, list(sides.values())))
    ]
    return {
        "groups": {name: _describe(cohort, own, attributes) for name, own in groups.items()},
        "tests": tests,
        "flags": list(_flags(tests, attributes, classes)),
    }


def _channel(cohort: Cohort) -> list[Covariate]:
    if not cohort.having("audio").any():
        return []
    rates, bands = [], []
    for subject in cohort.subjects:
        own = [recording.rate for recording in subject.recordings]
        rates.append(f"{min(own) / 1000:g} kHz" if own else "")
        bands.append("" if not own else "narrow" if subject.bandwidth < _NARROW else "wide")
    return [Covariate(n, np.array(w), None) for n, w in zip(_CHANNEL, (rates, bands), strict=True)]


def _describe(cohort: Cohort, members: np.ndarray, attributes: list[Covariate]) -> dict[str, Any]:
    subjects = cohort.select(members).subjects
    described: dict[str, Any] = {}
    for each in attributes:
        if each.numbers is None:
            described[each.name] = {w: int(own.sum()) for w, own in each.strata(members).items()}
        elif len(values := each.numbers[members & each.known]):
            deviation = values.std(ddof=min(len(values) - 1, 1))
            described[each.name] = [float(values.mean()), float(deviation)]
    return {
        "subjects": len(subjects),
        "hours": sum(subject.seconds for subject in subjects) / 3600,
        "words": sum(len(subject.tokens) for subject in subjects),
        "attributes": described,
    }


def _test(attribute: Covariate, sides: list[np.ndarray]) -> dict[str, Any] | None:
    """Welch's t for a number in two groups, or chi-squared for words; None if neither applies."""
    sides = [side & attribute.known for side in sides if (side & attribute.known).any()]
    if attribute.numbers is not None and len(sides) == 2:
        with warnings.catch_warnings(action="ignore"):  # a constant group; its p is NaN or 0
            test = stats.ttest_ind(*(attribute.numbers[side] for side in sides), equal_var=False)
        return {"test": "t", "p": float(test.pvalue)} if np.isfinite(test.pvalue) else None
    if attribute.numbers is None and len(sides) > 1:
        table = np.array([[np.sum(s & own) for own in attribute.levels().values()] for s in sides])
        if (table := table[:, table.any(axis=0)]).shape[1] > 1:
            return {"test": "χ²", "p": float(stats.chi2_contingency(table).pvalue)}
    return None


def _flags(
    tests: list[dict[str, Any]], attributes: list[Covariate], classes: Mapping[str, np.ndarray]
) -> Iterator[str]:
    differing = {t["attribute"]: t for t in tests if t["between"] == "classes" and t["p"] < _LEVEL}
    for attribute in attributes:
        name, narrow = attribute.name, attribute.words == "narrow"
        only = [label for label, members in classes.items() if (members & narrow).any()]
        if name == "bandwidth" and len(only) == 1 < len(classes):
            yield (
                f"Audio of narrow bandwidth, such as 8 kHz, is found only in the class {only[0]} "
                f"(n = {narrow.sum()}). That alone can give the label away; resample all to "
                "the lowest rate."
            )
        elif test := differing.get(name):
            remedy = "; resample all to the lowest rate" if name in _CHANNEL else ""
            p = "p < 0.001" if test["p"] < 0.001 else f"p = {test['p']:.3f}"
            yield (
                f"The classes differ in {name} ({test['test']} test, {p}), which alone can give "
                f"the label away{remedy}."
            )
