"""Check p values, nested selection and intervals on simulated cohorts, whose truth is known."""

import dataclasses
import logging
from typing import Any

import numpy as np

import lexjax
from experiments.stages import main
from lexjax.cohort import Cohort, Sample
from lexjax.cohort.cache import Cache
from lexjax.cohort.simulate import simulate_words
from lexjax.evaluation.fitting import Fitter, Preparer
from lexjax.evaluation.plan import Design, make_plan
from lexjax.report.terminal import aligned
from lexjax.systems import KINDS
from lexjax.targets import TwoClasses
from lexjax.training import Role

SUBJECTS, FRESH, WORDS, PREVALENCE = 100, 2000, 60, 0.4
EFFECT = 1.15
TARGET = TwoClasses(("control", "case"))
SYSTEM: dict[str, Any] = {"kind": "la-ac", "k": 30}
CHOICES = {"k": [10, 30], "C": [0.001, 0.1, 10]}


def simulate(rng: np.random.Generator, count: int, effect: float, prefix: str) -> Cohort:
    """Subjects of words alone, with exactly the prevalence."""
    subjects = []
    for index in range(count):
        case = index < count * PREVALENCE
        tokens = simulate_words(rng, WORDS, effect * (2 * case - 1) + 0.8 * rng.normal())
        label = "case" if case else "control"
        subjects.append(Sample(f"{prefix}{index:04}", (index,), label, tokens=tuple(tokens)))
    return Cohort(tuple(subjects), TARGET, Cache.at())


def truth(cohort: Cohort, fresh: Cohort, seed: int, result: lexjax.Result) -> np.ndarray:
    """Each metric of the evaluation's own fold models on a fresh cohort, as their mean."""
    runs, count = make_plan(cohort, Design(seed=seed)).runs(), len(cohort)
    fields = "label", "confounder", "group", "role"
    wider = {name: np.pad(getattr(runs, name), ((0, 0), (0, len(fresh)))) for name in fields}
    wider["role"][:, count:] = Role.SCORE
    both = Preparer(dataclasses.replace(cohort, samples=cohort.samples + fresh.samples))
    ready = both(KINDS["la-ac"].changed(k=SYSTEM["k"]))
    (scores,), _ = Fitter().held_out("", [ready], runs._replace(**wider))
    # They are the same models: they give the held-out subjects the same scores.
    again = np.fmax.reduce(scores[:, :count, 0])
    np.testing.assert_allclose(again, result.predictions["score"], atol=0.01)
    weights = np.ones((1, len(fresh)))
    return np.mean([TARGET.measure(fresh.labels, s[count:], weights)[:, 0] for s in scores], 0)


def trial(seed: int, effect: float, fresh: Cohort, permutations: int) -> dict[str, float]:
    cohort = simulate(np.random.default_rng([seed, round(100 * effect)]), SUBJECTS, effect, "a")
    options: dict[str, Any] = {"seed": seed, "baselines": False, "progress": False}
    result = lexjax.evaluate(cohort, {"la-ac": SYSTEM}, permutations=permutations, **options)
    found = result.systems["la-ac"]
    row = {"macro-F1": found["macro_f1"]["value"], "p below 0.05": found["permutation_p"] < 0.05}
    for head, seeds in ("rbf-svc", 1), ("linear-svc", 3):  # their permutations share a matrix
        bow = {"words": 20, "classifier": head, "C": 0.3, "seeds": seeds}
        shared = lexjax.evaluate(cohort, "bow", permutations=permutations, **bow, **options)
        row[f"p below 0.05, {head}, seeds={seeds}"] = shared.systems["bow"]["permutation_p"] < 0.05
    for metric, true in zip(TARGET.metrics, truth(cohort, fresh, seed, result), strict=True):
        row[f"{metric}: coverage"] = found[metric]["low"] <= true <= found[metric]["high"]
        row[f"{metric}: width"] = found[metric]["high"] - found[metric]["low"]
    each = {f"{k} {C}": SYSTEM | {"k": k, "C": C} for k in CHOICES["k"] for C in CHOICES["C"]}
    chosen = lexjax.evaluate(cohort, each | {"nested": SYSTEM | CHOICES}, **options).to_frame()
    accuracy = chosen["balanced_accuracy"]
    row["balanced accuracy, nested choice"] = accuracy["nested"]
    row["balanced accuracy, choice on the scored"] = accuracy[
        chosen["macro_f1"][list(each)].idxmax()
    ]
    return row


def calibration(cohorts: int = 200, permutations: int = 99) -> None:
    """Evaluate many simulated cohorts, without an effect and with one, and print the means."""
    logging.getLogger("lexjax").setLevel(logging.ERROR)
    columns = []
    for effect in 0, EFFECT:
        fresh = simulate(np.random.default_rng(2**31), FRESH, effect, "b")
        columns.append([trial(seed, effect, fresh, permutations) for seed in range(cohorts)])
    rows = [[f"mean of {cohorts} simulated cohorts", "no effect", "planted effect"]]
    for name in columns[0][0]:
        rows.append([name, *(f"{np.mean([row[name] for row in each]):.3f}" for each in columns)])
    print(aligned(rows))


if __name__ == "__main__":
    main(calibration)
