"""What a system must beat before its score says anything about speech."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from jax import Array

from lexjax.acoustic.spectrum import CHANNEL_LEVELS
from lexjax.cohort import Cohort, Sample
from lexjax.cohort.cache import digest
from lexjax.cohort.speech import interviewers_of, meeting
from lexjax.errors import InputError, raise_problems
from lexjax.evaluation.covariates import Covariate
from lexjax.evaluation.fitting import Preparer, Ready
from lexjax.evaluation.plan import Plan
from lexjax.features.signals import Silences
from lexjax.systems import KINDS, System
from lexjax.systems.encoders import finite_vectors
from lexjax.systems.lineup import Lineup
from lexjax.systems.vector import VectorSystem
from lexjax.targets import Number
from lexjax.training.devices import mapped, to_host
from lexjax.training.runs import Run
from lexjax.training.sweeps import Watch

ON_REQUEST = "silences", "interviewer"
_DEFAULT = "majority", "mean", "amount", "recording"
_WIDTH_STEP = 12  # columns of zeros let the baselines share their compiled programs


@dataclasses.dataclass(frozen=True, kw_only=True)
class Constant(System):
    """For everyone, the training subjects' commonest class or their mean. A tie is negative."""

    def fit(self, data: None, runs: Run, watch: Watch) -> Array:
        return mapped(_guess, runs, brief=True)

    def score(self, data: None, runs: Run, fits: Any, watch: Watch) -> np.ndarray:
        return np.repeat(to_host(fits)[:, None], runs.role.shape[1], axis=1)


def _guess(run: Run) -> Array:
    return run.target.guess(run.label, run.share())


def _channel(sample: Sample) -> np.ndarray:
    """How the sample was recorded, as the mean over its recordings; NaN without any."""
    if not (own := sample.recordings):
        return np.full(2 + CHANNEL_LEVELS, np.nan)
    facts = [[np.log(r.rate), r.bandwidth, *(r.channel or [r.level] * CHANNEL_LEVELS)] for r in own]
    return np.average(facts, axis=0, weights=[recording.samples for recording in own])


def check_requests(requested: Sequence[str]) -> None:
    raise_problems(
        f"there is no baseline {name!r} to ask for; there are {' and '.join(ON_REQUEST)}"
        for name in requested
        if name not in ON_REQUEST
    )


def prepare_baselines(
    plan: Plan, lineup: Lineup, covariates: Mapping[str, Covariate], requested: Sequence[str] | None
) -> tuple[dict[str, Ready], list[str], list[str]]:
    """The baselines that can be fitted; notices of the others; and which lacks bar a verdict.

    None is mitigated: balancing would hide exactly what the confounder's baseline is to show.

    Args:
        requested: those wanted beside the default ones, or None for none at all.
    """
    if requested is None:
        return {}, [], []
    cohort, notices, vetoes = plan.cohort, [], []
    constant = Constant(mitigation="none")
    found = {"mean" if isinstance(plan.target, Number) else "majority": Preparer(cohort)(constant)}
    # A system that reads some rows alone can tell how much is said there, and through what.
    conditions = dict.fromkeys([None, *(x.rows for each in lineup.systems.values() for x in each)])
    views = [meeting(rows, cohort).samples for rows in conditions]
    amounts = np.hstack([np.log1p([[s.seconds, len(s.tokens)] for s in view]) for view in views])
    found |= {"amount": _linear(amounts)} if amounts.any() else {}
    if cohort.having("audio").any():
        whole, *parts = (np.array(list(map(_channel, view))) for view in views)
        found["recording"] = _linear(
            np.hstack([whole, *(np.where(np.isnan(x), whole, x) for x in parts)])
        )
    if not all(each.channel for sample in cohort.samples for each in sample.recordings):
        vetoes.append("the export is too old to hold the recordings' noise; prepare it again")
    if "silences" in requested:
        found["silences"] = _linear(np.array(list(Silences().table(cohort)[0])))
    if "interviewer" in requested:
        found |= _interviewer(cohort)
    asked = set(found) - set(_DEFAULT)
    for name, covariate in covariates.items():
        if covariate.known.any():
            found[baseline_of(name)] = _linear(covariate.vectors())
        else:
            notices.append(f"no baseline for {name}: it is blank")
            vetoes += [f"there is no baseline for {name}"] * any(covariate.values)

    for name, ready in list(found.items()):
        if shortage := next(plan.shortages(ready.prepared.usable, cells=False), None):
            if name in asked:
                raise InputError(f"too few subjects have {name} for that baseline; {shortage}")
            notices.append(f"no baseline for {name}: {shortage}")
            # With so few recordings no system hears any, so their channel explains nothing.
            vetoes += [f"there is no baseline for {name}"] * (name != "recording")
            del found[name]
    return found, notices, vetoes


def baseline_of(covariate: str) -> str:
    """The name of a covariate's baseline: its own, unless one of ours has that."""
    taken = covariate in (*_DEFAULT, "silences") or covariate.startswith("interviewer-")
    return f"column {covariate}" if taken else covariate


def _linear(vectors: np.ndarray) -> Ready:
    """A logistic regression or, for a number, a ridge."""
    padded = np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % _WIDTH_STEP)))
    system = VectorSystem(mitigation="none", move_threshold=False)
    return Ready(system, finite_vectors(padded), digest(padded.tolist()))


def _interviewer(cohort: Cohort) -> Iterator[tuple[str, Ready]]:
    theirs = interviewers_of(cohort)
    if not (theirs.having("text") | theirs.having("audio")).any():
        raise InputError(
            "the interviewer's baseline needs rows whose role is interviewer, or speaker labels; "
            "exported features hold neither"
        )
    for name, kind in ("interviewer-words", "bow"), ("interviewer-audio", "svm"):
        if (system := KINDS[kind].changed(mitigation="none")).has_input(theirs).any():
            yield name, Preparer(theirs)(system)
