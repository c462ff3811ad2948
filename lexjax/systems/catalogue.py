"""The systems by name, and the presets that hold the papers' settings."""

from typing import Any

from lexjax.systems import functionals, lexical, recurrent, waveform
from lexjax.systems.base import System
from lexjax.systems.vote import Vote

_CLASSES: list[type[System] | type[Vote]] = [
    lexical.Availability,
    lexical.AvailabilityAndCorrelation,
    waveform.ZeroFrequency,
    waveform.Residual,
    waveform.RawWaveform,
    functionals.MeanFrameSVM,
    recurrent.LSTM,
    recurrent.MLA,
    functionals.Egemaps,
    Vote,
]
KINDS = {system.kind: system for system in _CLASSES}

DEFAULT_SYSTEMS = "la-a", "la-ac", "cnn-zff", "cnn-lpr", "svm", "lstm", "mla"

_ANDROIDS: dict[str, dict[str, Any]] = {
    "svm": {},
    "lstm": {"pooling": "vote"},
    "mla": {"pooling": "vote"},
}
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "comorbidity-2025": {
        f"{kind}-{mitigation}": {"kind": kind, "mitigation": mitigation, **settings}
        for kind, settings in _ANDROIDS.items()
        for mitigation in ("none", "wasserstein")
    },
}
