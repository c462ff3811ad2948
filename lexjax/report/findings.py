"""What a result says, in plain sentences. The reasons for doubt come first."""

from collections.abc import Iterator
from typing import NamedTuple

from lexjax.cohort.conditions import is_condition
from lexjax.evaluation.baselines import baseline_of
from lexjax.evaluation.result import Result
from lexjax.evaluation.verdicts import beats_every_baseline, reservations
from lexjax.report.wording import (
    HEADINGS,
    baseline_phrase,
    figure,
    headline,
    listed,
    noun,
    p_value,
    setting,
)

_LEVEL = 0.05
_MOST_NAMED = 12


class Finding(NamedTuple):
    text: str
    caution: bool = False


def findings(result: Result) -> list[Finding]:
    metric, better = result.target.decisive[0], result.target.better
    values = {name: system[metric]["value"] for name, system in result.systems.items()}
    ranked = sorted(
        (name for name in values if values[name] is not None),
        key=lambda name: -better * (values[name] or 0),
    )
    found = [
        *_baselines(result),
        *_verdicts(result),
        *(Finding(flag, True) for flag in result.record["flags"]),
        *_failures(result),
        *(finding for best in ranked[:1] for finding in _the_best(result, best)),
        *_permutations(result),
        *_confounder(result),
    ]
    return sorted(found, key=lambda finding: not finding.caution)


def _baselines(result: Result) -> Iterator[Finding]:
    target, metric = result.target, result.target.decisive[0]
    against = [each for each in result.comparisons if each["kind"] == "baseline"]
    unbeaten = [each for each in against if each["leader"] != "first"]
    for name, baseline in result.baselines.items():
        unclear = [each for each in unbeaten if each["second"] == name]
        behind = [
            each["first"] for each in unclear if target.better * (each[metric]["value"] or 0) <= 0
        ]
        ahead = [each["first"] for each in unclear if each["first"] not in behind]
        for names, verb in (behind, "beat"), (ahead, "clearly beat"):
            if names:
                yield Finding(
                    f"{listed(names)} {'do' if names[1:] else 'does'} not {verb} "
                    f"{baseline_phrase(name)}, which scores {headline(target, baseline)}.",
                    True,
                )


def _verdicts(result: Result) -> Iterator[Finding]:
    """Of the systems that beat every baseline: which those were, and what still stands against."""
    leading: dict[tuple[str, ...], list[str]] = {}
    for name, system in result.systems.items():
        if beats_every_baseline(name, result.comparisons):
            against = reservations(result.target, system, result.record["vetoes"])
            leading.setdefault(tuple(against), []).append(name)
    beaten = listed(list(result.baselines))
    for doubts, names in leading.items():
        who, s = listed(names), "" if names[1:] else "s"
        if doubts:
            text = f"{who} lead{s} the baselines ({beaten}), but the verdict is unclear: "
            yield Finding(f"{text}{listed(doubts)}.", True)
        else:
            yield Finding(f"{who} clearly beat{s} the baselines that were tried: {beaten}.")
    if leading and (untried := result.record["untried"]):
        more = [f"{len(untried) - _MOST_NAMED} more"] if untried[_MOST_NAMED:] else []
        yield Finding(
            f"Columns not tried as baselines: {listed([*untried[:_MOST_NAMED], *more])}. "
            "Name any that could give the label away with --covariates."
        )


def _failures(result: Result) -> Iterator[Finding]:
    held_out, of = result.record["data"]["held_out"], noun(result.record["data"])
    for name, system in result.systems.items():
        if failures := system["failed_fits"]:
            causes = " or ".join(sorted({failure["cause"] for failure in failures}))
            yield Finding(f"{name}: {len(failures)} of its fits {causes}.", True)
        if system["scored"] < held_out:
            yield Finding(f"{name} scored only {system['scored']} of {held_out} {of}.", True)


def _the_best(result: Result, name: str) -> Iterator[Finding]:
    system = result.systems[name]
    text = f"{name} scores {headline(result.target, system)}"
    if (count := len(result.systems)) > 1:
        text += f". It is the best of {count}, and picking the best flatters it"
    yield Finding(f"{text}.")
    for covariate, within in system["auc_within"].items():
        baseline = result.baselines.get(baseline_of(covariate))
        if within["value"] is not None and baseline and (baseline["roc_auc"]["low"] or 0) > 0.5:
            text = (
                f"Within strata of {covariate}, {name} has an AUC of {figure(within)}, against "
                f"{system['roc_auc']['value']:.2f} over everyone"
            )
            if (left := baseline["auc_within"][covariate]["value"] or 0) > 0.55:
                text += f"; {covariate} itself still has {left:.2f} there"
            yield Finding(f"{text}.")


def _permutations(result: Result) -> Iterator[Finding]:
    settings = result.record["settings"]
    ps = {name: p for name, system in result.systems.items() if (p := system["permutation_p"])}
    count, seed = settings["permutations"], settings["permuted_seed"]
    within = f" within strata of {settings['permute_within']}" if settings["permute_within"] else ""
    within += "" if seed is None else f", in the folds of seed {seed} alone"
    for passed in True, False:
        if names := [f"{n} (p = {p_value(p)})" for n, p in ps.items() if (p < _LEVEL) == passed]:
            verdict = "better than chance" if passed else "not shown to be better than chance"
            verb = "are" if names[1:] else "is"
            text = f"Over {count} permutations{within}, {listed(names)} {verb} {verdict}."
            yield Finding(text, not passed)


def _confounder(result: Result) -> Iterator[Finding]:
    confounder, metric = result.record["settings"]["confounder"] or "", result.target.decisive[0]
    for name, system in result.systems.items():
        if cell := system["worst_cell"]:
            level = _level_of(confounder, cell["confounder"])
            yield Finding(
                f"{name} is weakest on the {cell['subjects']} subjects who are {cell['label']} and "
                f"have {level}, with a recall of {figure(cell['recall'])}.",
                (cell["recall"]["value"] or 0) < result.target.chance[1],
            )
    for pair in result.comparisons:
        if pair["kind"] == "mitigation":
            how = setting(result.systems[pair["first"]]["settings"]["mitigation"])
            yield Finding(
                f"From {pair['second']} to {pair['first']}, the mitigation {how} changes "
                f"{HEADINGS[metric]} by {figure(pair[metric], '+.2f')}."
            )


def _level_of(confounder: str, level: str) -> str:
    """The level of a condition names its column already. A cell such as `>65` has its own sign."""
    if not is_condition(level):
        return f"{confounder}={level}"
    return level if is_condition(confounder) else f"{confounder} {level}"
