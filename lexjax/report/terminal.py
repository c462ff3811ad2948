"""Results, comparisons and a census as plain text."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lexjax.evaluation.baselines import baseline_of
from lexjax.evaluation.pipeline import Assessment
from lexjax.report.findings import findings
from lexjax.report.tables import census_rows, contrast_rows, everyone
from lexjax.report.wording import HEADINGS, figure, p_value, setting, value, what_was_run

_SHORT = HEADINGS | {"precision": "prec.", "specificity": "spec.", "accuracy": "acc."}
_WIDTH = 100


def result_text(result: Assessment) -> str:
    """What was run, the metrics with their intervals beneath, the strata, and the findings."""
    heading = [*what_was_run(result.record), *_mitigations(result)]
    legend = "n is the subjects scored. Beneath each value is its 95% interval."
    blocks = ["\n".join(heading), f"{aligned(_metrics(result))}\n{legend}", *_strata(result)]
    sentences = (_bullet(each.text, "!" if each.caution else "-") for each in findings(result))
    return "\n\n".join([*blocks, "\n".join(sentences)])


def comparison_text(comparisons: Sequence[Mapping[str, Any]]) -> str:
    shown = "macro_f1", "balanced_accuracy", "roc_auc"
    rows = [["first - second", "n", *(HEADINGS[metric] for metric in shown), "clear lead"]]
    for pair in comparisons:
        name, gaps = f"{pair['first']} - {pair['second']}", (figure(pair[m], "+.3f") for m in shown)
        rows.append([name, str(pair["subjects"]), *gaps, pair["leader"] or "neither"])
    return f"{aligned(rows)}\nDifferences over the n subjects that both scored, with 95% intervals."


def census_text(census: Mapping[str, Any]) -> str:
    blocks = [aligned(census_rows(census))]
    if census["tests"]:
        blocks.append(aligned(contrast_rows(census)))
    return "\n\n".join([*blocks, *(_bullet(flag, "!") for flag in census["flags"])])


def aligned(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows)
    return "\n".join(map(str.rstrip, lines))


def _metrics(result: Assessment) -> list[list[str]]:
    tested = bool(result.record["settings"]["permutations"])
    rows = [["system", "n", *_SHORT.values(), *["p"] * tested]]
    for name, baseline, summary in everyone(result):
        if baseline and name == next(iter(result.baselines)):
            rows.append(["baselines:", *[""] * (len(rows[0]) - 1)])
        marked = f"  {name}" if baseline else f"{name} !" if summary["failed_fits"] else name
        p = [p_value(summary["permutation_p"])] if tested else []
        rows.append([marked, str(summary["scored"]), *(value(summary[m]) for m in _SHORT), *p])
        rows.append(["", "", *(_interval(summary[m]) for m in _SHORT), *[""] * tested])
    return rows


def _strata(result: Assessment) -> Iterator[str]:
    for covariate, strata in next(iter(result.systems.values()))["subgroups"].items():
        shown = dict(result.systems)
        if baseline := result.baselines.get(baseline_of(covariate)):
            shown[f"{covariate} alone"] = baseline
        rows = [[f"macro-F1 by {covariate}", *(word[:20] for word in strata), "AUC within them"]]
        rows.append(
            ["positive / all", *(f"{g['positives']}/{g['subjects']}" for g in strata.values()), ""]
        )
        for name, summary in shown.items():
            scores = (value(g["macro_f1"], ".2f") for g in summary["subgroups"][covariate].values())
            rows.append([name, *scores, figure(summary["auc_within"][covariate])])
        if strata:
            yield aligned(rows)


def _mitigations(result: Assessment) -> Iterator[str]:
    if confounder := result.record["settings"]["confounder"]:
        users: dict[str, list[str]] = {}
        for name, system in result.systems.items():
            if mitigation := system["settings"].get("mitigation"):
                users.setdefault(setting(mitigation), []).append(name)
        named = "; ".join(f"{how} for {', '.join(names)}" for how, names in users.items())
        yield f"Confounder {confounder}. Mitigation: {named}."


def _bullet(text: str, mark: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=f"{mark} ", subsequent_indent="  ", break_on_hyphens=False
    )


def _interval(estimate: dict[str, Any]) -> str:
    if estimate["value"] is None:
        return ""
    return "-".join(f"{estimate[end]:.2f}".removeprefix("0")[:3] for end in ("low", "high"))
