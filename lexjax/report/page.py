"""`report.html`: one file with no script, which asks nothing of the network."""

from typing import Any

import jinja2
import numpy as np

from lexjax.evaluation.intervals import Truth, has_score
from lexjax.evaluation.result import Result
from lexjax.evaluation.summaries import FEWEST_USERS
from lexjax.report import tables, wording
from lexjax.report.findings import findings
from lexjax.schema import Curve, side_keys
from lexjax.systems.predictions import scores_of
from lexjax.targets import Classes, Number

_MOST_LINES = 10  # ROC curves in one plot, one for each seed

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("lexjax.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["w"] = wording


def page(result: Result) -> str:
    record, target = result.record, result.target
    ids = result.held_out().index
    truth, predictions = (
        result.truth(ids),
        {False: result.predictions, True: result.baseline_predictions},
    )
    plot = _estimates if isinstance(target, Number) else _decisions
    entries = [
        {"name": name, "baseline": baseline, "summary": summary}
        | plot(truth, scores_of(predictions[baseline], target, name, ids))
        for name, baseline, summary in tables.everyone(result)
    ]
    curves = {n: s["training_curve"] for n, s in result.systems.items() if "training_curve" in s}
    ends = [each[target.decisive[0]] for *_, each in tables.everyone(result)]
    highest = max(each["high"] or each["value"] or 0 for each in ends)
    group = record["settings"]["group"]
    return _TEMPLATES.get_template("page.html").render(
        result=result,
        record=record,
        target=target,
        numeric=isinstance(target, Number),
        top=_round_up(highest) if isinstance(target, Number) else 1,
        sides=dict(zip(side_keys(target), target.sides, strict=True)),
        tested=tables.was_permuted(result),
        entries=entries,
        findings=findings(result),
        by_class=tables.class_rows(result),
        by_group=tables.group_rows(result, group) if group else [],
        curves={name: _training_plot(curve) for name, curve in curves.items() if curve["steps"]},
        census=[tables.census_rows(record["census"]), tables.contrast_rows(record["census"])],
        fewest_users=FEWEST_USERS,
    )


def notebook_table(result: Result) -> str:
    template = _TEMPLATES.get_template("notebook.html")
    return template.render(findings=findings(result), rows=tables.text_rows(result))


def _decisions(truth: Truth, scores: np.ndarray) -> dict[str, Any]:
    """ROC curves, for each seed or else each class; and the confusion matrix."""
    target = truth.target
    assert isinstance(target, Classes)
    shown, members = scores[: _MOST_LINES if target.width == 1 else 1], target.members(truth.labels)
    curves = [(own, seed[:, side]) for seed in shown for side, own in enumerate(members.T)]
    order = slice(None, None, -1 if target.width == 1 else 1)  # the positive class first
    names, counts = target.names[order], truth.confusion(scores)[order, order]
    cells = ([f"{count:.1f}".removesuffix(".0") for count in row] for row in counts)
    return {
        "roc": [_roc(own[~np.isnan(x)], x[~np.isnan(x)]) for own, x in curves],
        "confusion": [
            ["", *names],
            *([name, *row] for name, row in zip(names, cells, strict=True)),
        ],
    }


def _estimates(truth: Truth, scores: np.ndarray) -> dict[str, Any]:
    """The first seed's estimates against the truth, on axes of one range."""
    points = np.c_[truth.labels, scores[0]][has_score(scores[0])]
    values = np.r_[truth.labels, points[:, 1]]
    step = _round_up(np.ptp(values) / 20)
    low, high = np.floor(values.min() / step) * step, np.floor(values.max() / step + 1) * step
    # In order of value, since the order of the ids would say whose each is.
    x, y = (np.unique(points, axis=0).T - low) / (high - low)
    return {"points": _points(x, y).split(), "low": f"{low:g}", "high": f"{high:g}"}


def _round_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10 ** np.floor(np.log10(value or 1))
    return next(float(power * times) for times in (1, 2, 5, 10) if power * times >= value)


def _roc(labels: np.ndarray, scores: np.ndarray) -> str:
    thresholds = np.r_[np.inf, np.unique(scores)[::-1]]
    passing = (
        np.searchsorted(np.sort(-scores[c]), -thresholds, "right") for c in (~labels, labels)
    )
    return _points(*(counts / max(counts[-1], 1) for counts in passing))


def _training_plot(curve: Curve) -> dict[str, Any]:
    steps, loss = np.log(curve["steps"]), np.array(curve["loss"])
    top = max(np.ceil(10 * loss.max()) / 10, 0.1)
    line = _points(steps / max(steps[-1], 1e-9), loss.clip(min=0) / top)
    return {"lines": [line], "top": f"{top:g}", "last": int(float(f"{curve['steps'][-1]:.2g}"))}


def _points(x: np.ndarray, y: np.ndarray) -> str:
    """A line through the unit square, in the coordinates of the plots."""
    return " ".join(f"{100 * a:.1f},{100 - 100 * b:.1f}" for a, b in zip(x, y, strict=True))
