"""What an evaluation found, and its files."""

import dataclasses
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lexjax.errors import InputError
from lexjax.evaluation.plan import Plan
from lexjax.files import replace_together

FORMAT_VERSION = 1

# A spreadsheet runs such a cell as a formula, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?$)[-+=@'\t\r]")


@dataclasses.dataclass(frozen=True)
class Result:
    """The outcome of `evaluate`.

    Attributes:
        systems: by name, each metric as `{value, low, high}`, coverage, failed fits and settings.
        predictions: a held-out row for each system, seed and subject.
        record: the protocol, the data's fingerprint, versions, the device and notices.
    """

    systems: dict[str, dict[str, Any]]
    predictions: pd.DataFrame = dataclasses.field(repr=False)
    record: dict[str, Any]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `predictions.csv` and `results.json`. An earlier pair is replaced as a whole."""
        stored = {"format_version": FORMAT_VERSION, "systems": self.systems, **self.record}
        texts = {
            "predictions.csv": self.predictions.map(_as_text).to_csv(
                index=False, lineterminator="\n"
            ),
            "results.json": json.dumps(stored, indent=2, ensure_ascii=False, allow_nan=False)
            + "\n",
        }
        try:
            replace_together(Path(folder), texts)
        except OSError as error:
            raise InputError(f"cannot write the result to {folder}: {error.strerror}") from None


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def prediction_table(scores: Mapping[str, np.ndarray], plan: Plan) -> pd.DataFrame:
    """The rows of `predictions.csv`, from each system's (seeds, n) scores."""
    cohort = plan.cohort
    rows = []
    for name, table in scores.items():
        for seed, fold_of, seed_scores in zip(plan.seeds, plan.fold_of, table, strict=True):
            for subject, fold, score in zip(cohort.subjects, fold_of, seed_scores, strict=True):
                if fold >= 0:
                    decision = cohort.positive if score > 0.5 else cohort.negative
                    given = None if np.isnan(score) else decision
                    rows.append(
                        (name, seed, plan.folds[fold], subject.id, subject.label, score, given)
                    )
    columns = ["system", "seed", "fold", "subject", "label", "score", "prediction"]
    return pd.DataFrame(rows, columns=columns)
