"""A result as plain text."""

from typing import Any

from lexjax.evaluation import Result

_HEADINGS = {
    "macro_f1": "macro-F1",
    "f1_positive": "F1 pos",
    "f1_negative": "F1 neg",
    "precision": "prec.",
    "recall": "recall",
    "specificity": "spec.",
    "accuracy": "acc.",
    "balanced_accuracy": "bal.acc",
    "roc_auc": "AUC",
}


def terminal_table(result: Result) -> str:
    """What was run, then each system's metrics with their intervals beneath them."""
    rows = [["system", "n", *_HEADINGS.values()]]
    warnings = []
    for name, system in result.systems.items():
        if failures := system["failed_fits"]:
            causes = " or ".join(sorted({failure["cause"] for failure in failures}))
            warnings.append(f"! {name}: {len(failures)} of its fits {causes}.")
        marked = f"{name} !" if failures else name
        rows.append([marked, str(system["scored"]), *(_value(system[m]) for m in _HEADINGS)])
        rows.append(["", "", *(_interval(system[m]) for m in _HEADINGS)])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    table = [" ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
    legend = "n is the subjects scored. Beneath each value is its 95% interval."
    return "\n".join([*_heading(result), "", *table, "", legend, *warnings])


def _heading(result: Result) -> list[str]:
    settings, data = result.record["settings"], result.record["data"]
    folds = f", {settings['folds']} folds" if settings["folds"] > 1 else ""
    seeds = f"mean of {settings['seeds']} seeds" if settings["seeds"] > 1 else "1 seed"
    lines = [
        f"{data['subjects']} subjects: {data['positives']} {data['positive']} (positive), "
        f"{data['subjects'] - data['positives']} {data['negative']}; {data['held_out']} held out.",
        f"Protocol {settings['protocol']}{folds}, {seeds}.",
    ]
    if settings["confounder"]:
        users: dict[str, list[str]] = {}
        for name, system in result.systems.items():
            if mitigation := system["settings"].get("mitigation"):
                users.setdefault(mitigation, []).append(name)
        listed = "; ".join(f"{how} for {', '.join(names)}" for how, names in users.items())
        lines.append(f"Confounder {settings['confounder']}. Mitigation: {listed}.")
    return lines


def _value(estimate: dict[str, Any]) -> str:
    return "-" if estimate["value"] is None else f"{estimate['value']:.3f}"


def _interval(estimate: dict[str, Any]) -> str:
    if estimate["value"] is None:
        return ""
    return "-".join(f"{estimate[end]:.2f}".removeprefix("0")[:3] for end in ("low", "high"))
