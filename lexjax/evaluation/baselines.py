"""What a system must beat before its score says anything about speech."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from lexjax.acoustic import active_samples
from lexjax.acoustic.spectrum import CHANNEL_LEVELS, FRAME, mean_spectrum
from lexjax.cohort import Cohort, Subject
from lexjax.cohort.cache import digest
from lexjax.cohort.features import Extractor
from lexjax.cohort.speech import interviewers_of
from lexjax.errors import InputError, raise_problems
from lexjax.evaluation.covariates import Covariate
from lexjax.evaluation.fitting import Ready, make_ready
from lexjax.evaluation.plan import Plan
from lexjax.systems import KINDS, Prepared, System
from lexjax.systems.own import OwnVectors
from lexjax.systems.vector import finite_vectors
from lexjax.training.devices import to_host
from lexjax.training.runs import Run
from lexjax.training.sweeps import Watch

ON_REQUEST = "silences", "interviewer"
_DEFAULT = "majority", "amount", "recording"
_WIDTH_STEP = 12  # columns of zeros let the baselines share their compiled programs
_BANDS = 16


@dataclasses.dataclass(frozen=True, kw_only=True)
class Majority(System):
    """The commoner class among the training subjects, for everyone. A tie is negative."""

    kind = "majority"
    needs = "features"

    def prepare(self, cohort: Cohort) -> Prepared:
        return Prepared(None, np.ones(len(cohort), bool))

    def fit(self, data: None, runs: Run, watch: Watch) -> np.ndarray:
        runs = to_host(runs)
        return np.asarray(2 * (runs.label & runs.trains).sum(axis=1) > runs.trains.sum(axis=1))

    def score(self, data: None, runs: Run, fits: Any, watch: Watch) -> np.ndarray:
        return np.broadcast_to(fits[:, None], runs.role.shape).astype(float)

    def run_bytes(self, data: None) -> int:
        return 1


def _silence_spectrum(subject: Subject) -> np.ndarray:
    """The power in 16 bands of what lies between the words, or NaN if nothing does."""
    audio = (np.concatenate(recording.spans()) for recording in subject.recordings)
    silences = np.concatenate([[], *(x[~active_samples(x)] for x in audio)])
    if len(silences) < 4 * FRAME:
        return np.full(_BANDS, np.nan, np.float32)
    return mean_spectrum(silences)[1:].reshape(_BANDS, -1).mean(axis=1, dtype=np.float32)


SILENCES = Extractor("silences", _silence_spectrum)


def _channel(subject: Subject) -> np.ndarray:
    """How the subject was recorded, as the mean over their recordings; NaN without any."""
    if not (own := subject.recordings):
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
    plan: Plan, covariates: Mapping[str, Covariate], requested: Sequence[str] | None
) -> tuple[dict[str, Ready], list[str], list[str]]:
    """The baselines that can be fitted; notices of the others; and which lacks bar a verdict.

    None is mitigated: balancing would hide exactly what the confounder's baseline is to show.

    Args:
        requested: those wanted beside the default ones, or None for none at all.
    """
    if requested is None:
        return {}, [], []
    cohort, notices, vetoes = plan.cohort, [], []
    amounts = np.log1p([[subject.seconds, len(subject.tokens)] for subject in cohort.subjects])
    found = {"majority": make_ready(Majority(mitigation="none"), cohort)}
    found |= {"amount": _logistic(amounts)} if amounts.any() else {}
    if cohort.having("audio").any():
        found["recording"] = _logistic(np.array(list(map(_channel, cohort.subjects))))
    if not all(each.channel for subject in cohort.subjects for each in subject.recordings):
        vetoes.append("the export is too old to hold the recordings' noise; prepare it again")
    if "silences" in requested:
        found["silences"] = _logistic(np.array(list(SILENCES.over(cohort))))
    if "interviewer" in requested:
        found |= _interviewer(cohort)
    asked = set(found) - set(_DEFAULT)
    for name, covariate in covariates.items():
        if covariate.known.any():
            found[baseline_of(name)] = _logistic(covariate.vectors())
        else:
            notices.append(f"no baseline for {name}: it is blank")
            vetoes += [f"there is no baseline for {name}"] * bool(np.any(covariate.words != ""))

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


def _logistic(vectors: np.ndarray) -> Ready:
    padded = np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % _WIDTH_STEP)))
    system = OwnVectors(mitigation="none", move_threshold=False)
    return Ready(system, finite_vectors(padded), digest(padded.tolist()))


def _interviewer(cohort: Cohort) -> Iterator[tuple[str, Ready]]:
    theirs = interviewers_of(cohort)
    if not (theirs.having("text") | theirs.having("audio")).any():
        raise InputError(
            "the interviewer's baseline needs rows whose role is interviewer, or speaker labels; "
            "exported features hold neither"
        )
    for name, kind in ("interviewer-words", "bow"), ("interviewer-audio", "svm"):
        system = KINDS[kind].from_mapping({"mitigation": "none"})
        if isinstance(system, System) and system.has_input(theirs).any():
            yield name, make_ready(system, theirs)
