"""Scores as the columns of a table of predictions, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lexjax.cohort import Cohort
from lexjax.targets import Classes, Target


def id_columns(cohort: Cohort) -> dict[str, list[str]]:
    columns = {
        name: [sample.per[i] for sample in cohort.samples] for i, name in enumerate(cohort.per)
    }
    return {"subject": [sample.subject for sample in cohort.samples], **columns}


def score_columns(target: Target, scores: np.ndarray) -> dict[str, Any]:
    """`score`, `prediction` and any for each class, from scores (n, width)."""
    decided: Any = target.decide(scores)
    if isinstance(target, Classes):
        decided = np.array([*target.names, None])[np.nan_to_num(decided, nan=-1).astype(int)]
    each = dict(zip(score_names(target), scores.T, strict=True))
    return {"score": scores.max(axis=1), "prediction": decided} | each


def table_of(parts: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Sets of columns or single values, one below another, with the types that rows would get."""

    def column(name: str) -> list[Any]:
        own = (np.broadcast_to(np.array(x[name], object), len(x["subject"])) for x in parts)
        return np.concatenate(list(own)).tolist()

    return pd.DataFrame({name: column(name) for name in parts[0]})


def score_names(target: Target) -> list[str]:
    """The columns that hold a sample's scores."""
    return ["score"] if target.width == 1 else [f"score_{name}" for name in target.sides]


def scores_of(table: pd.DataFrame, target: Target, system: str, ids: pd.Index) -> np.ndarray:
    """(seeds, ids, width), NaN where there is none. The index's names are the table's columns."""
    seeds = table[table["system"] == system].groupby("seed")
    own = (rows.set_index(list(ids.names)).reindex(ids)[score_names(target)] for _, rows in seeds)
    return np.array([rows.to_numpy(float) for rows in own])
