"""Plant sex as a confound in the voice cohort, and see how much each mitigation undoes."""

import dataclasses
import logging
from pathlib import Path

import numpy as np

import lexjax
from experiments.stages import main
from lexjax.report.terminal import aligned

TRAINING = {("control", "f"): 90, ("control", "m"): 10, ("patient", "f"): 10, ("patient", "m"): 90}
SCORED = 30  # of each cell
MITIGATIONS = "none", "wasserstein", "balance"


def plant(cohort: lexjax.Cohort, seed: int) -> lexjax.Cohort:
    rng, subjects = np.random.default_rng(seed), []
    for (label, sex), count in TRAINING.items():
        cell = [s for s in cohort.subjects if (s.label, s.covariates["sex"]) == (label, (sex,))]
        for place, index in enumerate(rng.choice(len(cell), count + SCORED, replace=False)):
            split = "train" if place < count else "test"
            subjects.append(dataclasses.replace(cell[index], split=split))
    return dataclasses.replace(cohort, samples=tuple(subjects))


def recalls(cohort: lexjax.Cohort, draws: int) -> dict[str, np.ndarray]:
    """For each mitigation of `svm`, the recall of each cell in `TRAINING`, averaged over draws."""
    systems = {how: {"kind": "svm", "mitigation": how} for how in MITIGATIONS}
    found: dict[str, list[list[float]]] = {how: [] for how in MITIGATIONS}
    for seed in range(draws):
        result = lexjax.evaluate(plant(cohort, seed), systems, confounder="sex", baselines=False)
        for how, rows in found.items():
            cells = {(c["label"], c["confounder"]): c for c in result.systems[how]["cells"]}
            rows.append([cells[cell]["recall"]["value"] for cell in TRAINING])
    return {how: np.mean(rows, axis=0) for how, rows in found.items()}


def planted_confound(cohort: Path, /, draws: int = 30) -> None:
    """Train on mostly female controls and male patients, and score all four cells alike.

    Args:
        cohort: A table with the labels patient and control, and a column sex of f and m.
    """
    logging.getLogger("lexjax").setLevel(logging.WARNING)
    rows = [["mitigation", *map(" ".join, TRAINING), "worst", "balanced accuracy"]]
    for how, cells in recalls(lexjax.load_cohort(cohort, positive="patient"), draws).items():
        rows.append([how, *(f"{value:.3f}" for value in (*cells, cells.min(), cells.mean()))])
    print(f"Recall of svm, averaged over {draws} draws\n{aligned(rows)}")


if __name__ == "__main__":
    main(planted_confound)
