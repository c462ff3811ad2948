"""`report.html`: one file with no script, which asks nothing of the network."""

from collections.abc import Mapping
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from lexjax.evaluation.pipeline import Assessment
from lexjax.evaluation.summaries import FEWEST_USERS
from lexjax.report import wording
from lexjax.report.findings import findings
from lexjax.report.tables import census_rows, contrast_rows, everyone, text_rows

_MOST_LINES = 10  # ROC curves in one plot, one for each seed

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("lexjax.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["w"] = wording


def page(result: Assessment) -> str:
    record = result.record
    tables = {False: result.predictions, True: result.baseline_predictions}
    entries = [
        {"name": name, "baseline": baseline, "summary": summary}
        | _decisions(tables[baseline], name, record["data"]["positive"])
        for name, baseline, summary in everyone(result)
    ]
    curves = {n: s["training_curve"] for n, s in result.systems.items() if "training_curve" in s}
    return _TEMPLATES.get_template("page.html").render(
        result=result,
        record=record,
        entries=entries,
        findings=findings(result),
        curves={name: _training_plot(curve) for name, curve in curves.items() if curve["steps"]},
        census=[census_rows(record["census"]), contrast_rows(record["census"])],
        fewest_users=FEWEST_USERS,
    )


def notebook_table(result: Assessment) -> str:
    template = _TEMPLATES.get_template("notebook.html")
    return template.render(findings=findings(result), rows=text_rows(result))


def _decisions(table: pd.DataFrame, name: str, positive: str) -> dict[str, Any]:
    """A ROC curve for each seed, and the confusion matrix as its mean over seeds."""
    rows = table[table["system"] == name].dropna(subset="score")
    labels, scores = (rows["label"] == positive).to_numpy(bool), rows["score"].to_numpy(float)
    seeds = [(rows["seed"] == seed).to_numpy() for seed in rows["seed"].unique()]
    counts = np.bincount(2 * ~labels + (scores <= 0.5), minlength=4) / max(len(seeds), 1)
    return {
        "roc": [_roc(labels[own], scores[own]) for own in seeds[:_MOST_LINES]],
        "confusion": [f"{count:.1f}".removesuffix(".0") for count in counts],
    }


def _roc(labels: np.ndarray, scores: np.ndarray) -> str:
    thresholds = np.r_[np.inf, np.unique(scores)[::-1]]
    passing = (
        np.searchsorted(np.sort(-scores[c]), -thresholds, "right") for c in (~labels, labels)
    )
    return _points(*(counts / max(counts[-1], 1) for counts in passing))


def _training_plot(curve: Mapping[str, list[float]]) -> dict[str, Any]:
    steps, loss = np.log(curve["steps"]), np.array(curve["loss"])
    top = max(np.ceil(10 * loss.max()) / 10, 0.1)
    line = _points(steps / max(steps[-1], 1e-9), loss.clip(min=0) / top)
    return {"lines": [line], "top": f"{top:g}", "last": int(float(f"{curve['steps'][-1]:.2g}"))}


def _points(x: np.ndarray, y: np.ndarray) -> str:
    """A line through the unit square, in the coordinates of the plots."""
    return " ".join(f"{100 * a:.1f},{100 - 100 * b:.1f}" for a, b in zip(x, y, strict=True))
