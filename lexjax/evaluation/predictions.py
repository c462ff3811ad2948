"""Between held-out scores and the rows of `predictions.csv`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from lexjax.evaluation.plan import Plan
from lexjax.systems.model import decision

COLUMNS = ["system", "seed", "fold", "subject", "label", "score", "prediction"]


def prediction_table(scores: Mapping[str, np.ndarray], plan: Plan) -> pd.DataFrame:
    """From each system's (seeds, held-out subjects) scores."""
    cohort = plan.cohort.select(plan.held_out)
    words, folds = (cohort.positive, cohort.negative), plan.fold_of[:, plan.held_out]
    rows = [
        (name, seed, plan.folds[fold], subject.id, subject.label, score, decision(score, *words))
        for name, table in scores.items()
        for seed, fold_of, own in zip(plan.seeds, folds, table, strict=True)
        for subject, fold, score in zip(cohort.subjects, fold_of, own, strict=True)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def labels_of(table: pd.DataFrame, positive: str) -> pd.Series:
    """Whether each subject is positive, by id."""
    return table.drop_duplicates("subject").set_index("subject")["label"] == positive


def scores_of(table: pd.DataFrame, system: str, subjects: pd.Index) -> np.ndarray:
    """(seeds, subjects), NaN where there is none."""
    own = table[table["system"] == system].pivot(index="seed", columns="subject", values="score")
    return own.reindex(columns=subjects).to_numpy(float)
