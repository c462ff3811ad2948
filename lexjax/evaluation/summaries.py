"""What a result keeps of each system: its metrics, and what it chose and learnt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from lexjax.evaluation.fitting import Ready
from lexjax.evaluation.metrics import estimate
from lexjax.evaluation.plan import Plan
from lexjax.evaluation.selection import Outcome
from lexjax.lexical import available_lexicon
from lexjax.settings import Settings
from lexjax.systems.lexical import Availability
from lexjax.training.steps import CURVE_STEPS

FEWEST_USERS = 5  # of a word that is shown, so that it is no one's name
_WORDS_SHOWN = 20
COLLAPSED_WITHIN = 1e-4


def summarise(plan: Plan, scores: np.ndarray, p: float | None) -> dict[str, Any]:
    """The metrics and coverage of scores (seeds, held-out subjects)."""
    scored = int((~np.isnan(scores)).all(axis=0).sum())
    return {
        **estimate(plan.cohort.labels[plan.held_out], scores, crossed=plan.crossed),
        "permutation_p": p,
        "scored": scored,
        "coverage": scored / scores.shape[1],
    }


def describe_choice(plan: Plan, candidates: Sequence[Settings], outcome: Outcome) -> dict[str, Any]:
    """The settings, with a list where there was a choice, and what each fold chose."""
    described = [candidate.describe() for candidate in candidates]
    options = {key: _distinct([each[key] for each in described]) for key in described[0]}
    varied = [key for key, values in options.items() if len(values) > 1]
    return {
        "settings": {key: each if key in varied else each[0] for key, each in options.items()},
        "chosen": [
            {"seed": seed, "fold": fold, "settings": {key: described[best][key] for key in varied}}
            for (seed, fold), best in zip(_runs(plan), outcome.chosen, strict=True)
            if varied
        ],
    }


def describe_fits(plan: Plan, ready: Sequence[Ready], outcome: Outcome) -> dict[str, Any]:
    """The fits that failed; and the training curve and masks, as their means over the runs."""
    found: dict[str, Any] = {"failed_fits": list(_failures(plan, ready, outcome))}
    if curves := [each["curve"] for each in outcome.details if "curve" in each]:
        losses = np.ma.masked_invalid(curves).mean(axis=0)
        reached = ~np.ma.getmaskarray(losses)
        found["training_curve"] = {
            "steps": CURVE_STEPS[reached].round().astype(int).tolist(),
            "loss": losses.compressed().astype(float).round(5).tolist(),
        }
    masked = [
        (c, d["masks"])
        for c, d in zip(outcome.chosen, outcome.details, strict=True)
        if "masks" in d
    ]
    if masked:
        first, shape = masked[0][0], masked[0][1].shape
        negative, positive = np.mean([m for _, m in masked if m.shape == shape], 0, float).tolist()
        names = ready[first].prepared.names or [f"feature {i + 1}" for i in range(shape[1])]
        found["masks"] = {"features": list(names), "negative": negative, "positive": positive}
    return found


def available_words(plan: Plan, system: Availability) -> dict[str, list[list[Any]]]:
    """Each class's most available words and their Dst, over the subjects who ever train."""
    cohort = plan.cohort.select(~plan.held_out | plan.crossed)
    users = Counter(word for subject in cohort.subjects for word in set(subject.tokens))
    words = {}
    for side, members in ("positive", cohort.labels), ("negative", ~cohort.labels):
        documents = [subject.tokens for subject in cohort.select(members).subjects]
        lexicon = available_lexicon(documents, k=system.k, w=system.w, m=system.m)
        shared = [[word, score] for word, score in lexicon.items() if users[word] >= FEWEST_USERS]
        words[side] = shared[:_WORDS_SHOWN]
    return words


def _failures(plan: Plan, ready: Sequence[Ready], outcome: Outcome) -> Iterator[dict[str, Any]]:
    """The folds that gave all their subjects one score, or that diverged and gave none."""
    for run, (seed, fold) in enumerate(_runs(plan) if ready else ()):
        held_out = plan.fold_of[seed - plan.seeds.start] == run % len(plan.folds)
        given = outcome.scores[run, held_out & ready[outcome.chosen[run]].prepared.usable]
        if np.isnan(given).any():
            yield {"seed": seed, "fold": fold, "cause": "diverged"}
        elif len(given) > 1 and np.ptp(given) < COLLAPSED_WITHIN:
            yield {"seed": seed, "fold": fold, "cause": "collapsed to one score"}


def _runs(plan: Plan) -> list[tuple[int, int | str]]:
    return [(seed, fold) for seed in plan.seeds for fold in plan.folds]


def _distinct(values: list[Any]) -> list[Any]:
    return [value for place, value in enumerate(values) if value not in values[:place]]
