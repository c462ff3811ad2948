"""A result and a census as rows, and rows as Markdown or LaTeX."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from lexjax.evaluation.result import Result
from lexjax.evaluation.summaries import FEWEST_USERS
from lexjax.report.wording import HEADINGS, figure, p_value
from lexjax.schema import Census, Summary

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$!#]")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}"}
)


def everyone(result: Result) -> Iterator[tuple[str, bool, Summary]]:
    """Each name, whether it is a baseline, and its summary."""
    yield from ((name, False, summary) for name, summary in result.systems.items())
    yield from ((name, True, summary) for name, summary in result.baselines.items())


def was_permuted(result: Result) -> bool:
    return any(summary["permutation_p"] for summary in result.systems.values())


def frame(result: Result) -> pd.DataFrame:
    ends: dict[Any, str] = {"value": "", "low": "_low", "high": "_high"}
    metrics = result.target.metrics
    rows = [
        {"system": name, "baseline": baseline, "scored": summary["scored"]}
        | {m + end: dict(summary[m])[key] for m in metrics for key, end in ends.items()}
        | {"permutation_p": summary["permutation_p"]}
        for name, baseline, summary in everyone(result)
    ]
    table = pd.DataFrame(rows).set_index("system")
    return table.astype(dict.fromkeys(table.columns[2:], float))


def text_rows(result: Result) -> list[list[str]]:
    """The headings, then a row for each system and baseline."""
    tested, metrics = was_permuted(result), result.target.metrics
    return [
        ["system", "n", *(HEADINGS[metric] for metric in metrics), *["p"] * tested],
        *(
            [
                f"baseline: {name}" if baseline else name,
                str(summary["scored"]),
                *(figure(summary[metric]) for metric in metrics),
                *([p_value(summary["permutation_p"])] if tested else []),
            ]
            for name, baseline, summary in everyone(result)
        ),
    ]


def class_rows(result: Result) -> list[list[str]]:
    """Of several classes: each one's recall, F1 and AUC against the rest, for each system."""
    return [
        ["system", "class", "recall", "F1", "AUC"],
        *(
            [name, label, *map(figure, own.values())]
            for name, summary in result.systems.items()
            for label, own in summary.get("classes", {}).items()
        ),
    ]


def group_rows(result: Result, column: str) -> list[list[str]]:
    """A row for each group that is too large to point to anyone, and a column for each system."""
    first, *_ = systems = result.systems.values()
    groups, metric = first["subgroups"][column], result.target.decisive[0]
    if result.target.better > 0 and any(g[metric]["value"] is None for g in groups.values()):
        metric = "accuracy"  # it alone needs no class to be there
    return [
        [f"{HEADINGS[metric]} by {column}", "subjects", *result.systems],
        *(
            [
                name,
                str(group["subjects"]),
                *(figure(x["subgroups"][column][name][metric]) for x in systems),
            ]
            for name, group in groups.items()
            if group["subjects"] >= FEWEST_USERS
        ),
    ]


def census_rows(census: Census) -> list[list[str]]:
    groups = census["groups"]
    names = list(dict.fromkeys(name for group in groups.values() for name in group["attributes"]))
    divided = any("samples" in group for group in groups.values())
    rows = [["group", "subjects", *["samples"] * divided, "hours", "words", *names]]
    for name, group in groups.items():
        samples = [str(group["samples"])] if divided else []
        counts = str(group["subjects"]), *samples, f"{group['hours']:.2f}", str(group["words"])
        rows.append([name, *counts, *(_attribute(group["attributes"].get(n, {})) for n in names)])
    return rows


def contrast_rows(census: Census) -> list[list[str]]:
    tests = ([t["attribute"], t["between"], t["test"], p_value(t["p"])] for t in census["tests"])
    return [["difference in", "between", "test", "p"], *tests]


def _attribute(described: Any) -> str:
    if isinstance(described, list):
        return "{:.1f} ± {:.1f}".format(*described)
    return ", ".join(f"{word[:20]}: {count}" for word, count in described.items()) or "-"


def markdown(rows: list[list[str]]) -> str:
    head, *body = ([_MARKDOWN.sub(r"\\\g<0>", " ".join(c.split())) for c in row] for row in rows)
    rule = [":--", *["--:"] * (len(head) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))


def latex(rows: list[list[str]]) -> str:
    head, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in rows)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join([begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""])
