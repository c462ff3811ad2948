"""A result and a census as rows, and rows as Markdown or LaTeX."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from lexjax.evaluation.pipeline import Assessment
from lexjax.report.wording import HEADINGS, figure, p_value

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$!#]")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}"}
)


def everyone(result: Assessment) -> Iterator[tuple[str, bool, dict[str, Any]]]:
    """Each name, whether it is a baseline, and its summary."""
    yield from ((name, False, summary) for name, summary in result.systems.items())
    yield from ((name, True, summary) for name, summary in result.baselines.items())


def frame(result: Assessment) -> pd.DataFrame:
    ends = {"value": "", "low": "_low", "high": "_high"}
    rows = [
        {"system": name, "baseline": baseline, "scored": summary["scored"]}
        | {metric + end: summary[metric][key] for metric in HEADINGS for key, end in ends.items()}
        | {"permutation_p": summary["permutation_p"]}
        for name, baseline, summary in everyone(result)
    ]
    table = pd.DataFrame(rows).set_index("system")
    return table.astype(dict.fromkeys(table.columns[2:], float))


def text_rows(result: Assessment) -> list[list[str]]:
    """The headings, then a row for each system and baseline."""
    tested = bool(result.record["settings"]["permutations"])
    return [
        ["system", "n", *HEADINGS.values(), *["p"] * tested],
        *(
            [
                f"baseline: {name}" if baseline else name,
                str(summary["scored"]),
                *(figure(summary[metric]) for metric in HEADINGS),
                *([p_value(summary["permutation_p"])] if tested else []),
            ]
            for name, baseline, summary in everyone(result)
        ),
    ]


def census_rows(census: Mapping[str, Any]) -> list[list[str]]:
    groups = census["groups"]
    names = list(dict.fromkeys(name for group in groups.values() for name in group["attributes"]))
    rows = [["group", "subjects", "hours", "words", *names]]
    for name, group in groups.items():
        counts = str(group["subjects"]), f"{group['hours']:.2f}", str(group["words"])
        rows.append([name, *counts, *(_attribute(group["attributes"].get(n, {})) for n in names)])
    return rows


def contrast_rows(census: Mapping[str, Any]) -> list[list[str]]:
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
