"""Noticing input that is unlike what a model was trained on."""

from collections.abc import Iterator, Mapping

import numpy as np

from lexjax.cohort import Cohort
from lexjax.cohort.samples import Sample

Ranges = dict[str, list[float]]

# For each measure: its unit, and how far past the usual range is still like it.
_MEASURES = {
    "bandwidth": ("Hz", lambda low, high: (low - 1500, high + 1500)),
    "level": ("dB", lambda low, high: (low - 15, high + 15)),
    "audio": ("s", lambda low, high: (low / 3, high * 3)),
    "transcript": ("words", lambda low, high: (low / 3, high * 3)),
}


def usual_ranges(cohort: Cohort, modalities: set[str]) -> Ranges:
    """The 5th and 95th percentile of each measure, so that one odd recording excuses nothing."""
    measured = [_measure(sample) for sample in cohort.samples]
    used = [m for m in _MEASURES if ("text" if m == "transcript" else "audio") in modalities]
    values = {name: [each[name] for each in measured if name in each] for name in used}
    return {name: np.percentile(v, [5, 95]).round(1).tolist() for name, v in values.items() if v}


def unfamiliar(cohort: Cohort, ranges: Mapping[str, list[float]]) -> Iterator[str]:
    for sample in cohort.samples:
        for name, value in _measure(sample).items():
            unit, widen = _MEASURES[name]
            low, high = widen(*ranges[name]) if name in ranges else (value, value)
            if not low <= value <= high:
                yield (
                    f"{sample.place}: its {name} ({value:.0f} {unit}) is unlike the training "
                    f"data's ({ranges[name][0]:g} to {ranges[name][1]:g}); distrust its scores"
                )


def _measure(sample: Sample) -> dict[str, float]:
    measures: dict[str, float] = {"transcript": len(sample.tokens)} if sample.tokens else {}
    if sample.recordings:
        level = max(recording.level for recording in sample.recordings)
        measures |= {"bandwidth": sample.bandwidth, "level": level, "audio": sample.seconds}
    return measures
