"""How figures and names are written, wherever a result is shown."""

from collections.abc import Mapping, Sequence
from typing import Any

HEADINGS = {
    "macro_f1": "macro-F1",
    "f1_positive": "F1 pos",
    "f1_negative": "F1 neg",
    "precision": "precision",
    "recall": "recall",
    "specificity": "specificity",
    "accuracy": "accuracy",
    "balanced_accuracy": "bal. acc.",
    "roc_auc": "AUC",
}
_BASELINES = {
    "majority": "always guessing the majority class",
    "amount": "the amount of speech alone",
    "recording": "the recording channel alone",
    "silences": "the silences alone",
    "interviewer-words": "the interviewer's words alone",
    "interviewer-audio": "the interviewer's audio alone",
}


def baseline_phrase(name: str) -> str:
    return _BASELINES.get(name, f"{name} alone")


def value(estimate: Mapping[str, Any], form: str = ".3f") -> str:
    return "-" if estimate["value"] is None else format(estimate["value"], form)


def span(estimate: Mapping[str, Any], form: str = ".2f") -> str:
    if estimate["value"] is None:
        return ""
    return f"{estimate['low']:{form}} to {estimate['high']:{form}}"


def figure(estimate: Mapping[str, Any], form: str = ".2f") -> str:
    """A value with its interval.

    >>> figure({"value": 0.016, "low": -0.02, "high": 0.05}, "+.2f")
    '+0.02 (-0.02 to +0.05)'
    """
    return "-" if estimate["value"] is None else f"{value(estimate, form)} ({span(estimate, form)})"


def p_value(p: float) -> str:
    return f"{p:.2g}"


def listed(names: Sequence[str]) -> str:
    """Names in a sentence.

    >>> listed(["svm"]), listed(["svm", "lstm", "mla"])
    ('svm', 'svm, lstm and mla')
    """
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def what_was_run(record: Mapping[str, Any]) -> list[str]:
    settings, data = record["settings"], record["data"]
    folds = f", {settings['folds']} folds" if settings["folds"] > 1 else ""
    seeds = f"mean of {settings['seeds']} seeds" if settings["seeds"] > 1 else "1 seed"
    across = ": trained on one cohort and scored on another" if settings["across_corpora"] else ""
    return [
        f"{data['subjects']} subjects: {data['positives']} {data['positive']} (positive), "
        f"{data['subjects'] - data['positives']} {data['negative']}; {data['held_out']} held out.",
        f"Protocol {settings['protocol']}{folds}, {seeds}{across}.",
    ]


def setting(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(setting, value))}]"
    return str(value["own"] if isinstance(value, dict) else value)
