"""The systems by name, and the presets that hold the papers' settings."""

from typing import Any

from lexjax.systems import functionals, lexical, own, recurrent, waveform, words
from lexjax.systems.base import System
from lexjax.systems.vote import Vote

_CLASSES: list[type[System] | type[Vote]] = [
    lexical.Availability,
    lexical.AvailabilityAndCorrelation,
    words.BagOfWords,
    words.Categories,
    words.Bert,
    waveform.ZeroFrequency,
    waveform.Residual,
    waveform.RawWaveform,
    functionals.MeanFrameSVM,
    recurrent.LSTM,
    recurrent.MLA,
    functionals.Egemaps,
    functionals.Wav2Vec2,
    own.OwnVectors,
    Vote,
]
KINDS = {system.kind: system for system in _CLASSES}

DEFAULT_SYSTEMS = "la-a", "la-ac", "cnn-zff", "cnn-lpr", "svm", "lstm", "mla"

# The 2021 paper states no scaling, class weights or threshold for its text systems.
PUBLISHED_TEXT = {"scale": False, "class_weights": False, "move_threshold": False}
# And its lexicons may hold a word that one subject alone used.
PUBLISHED_WORDS = PUBLISHED_TEXT | {"min_subjects": 1}
_PUBLISHED_CNN = {"schedule": "published"}
_ANDROIDS: dict[str, dict[str, Any]] = {
    "svm": {},
    "lstm": {"pooling": "vote"},
    "mla": {"pooling": "vote"},
}


def _with_vote(systems: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return systems | {"vote": {"members": list(systems)}}


PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "depression-2021": _with_vote(
        {
            "la-ac": {"k": 100, "classifier": "linear-svc", **PUBLISHED_WORDS},
            "la-a": {"k": 100, "classifier": "tree", **PUBLISHED_WORDS},
            "cnn-zff": {"network": "subseg", "window": 0.25, **_PUBLISHED_CNN},
            "cnn-lpr": {"network": "subseg", "window": 0.25, **_PUBLISHED_CNN},
        }
    ),
    "dementia-2021": _with_vote(
        {
            "la-ac": {"k": 500, "classifier": "lbfgs-logistic", **PUBLISHED_WORDS},
            "la-a": {"k": 500, "classifier": "mlp", **PUBLISHED_WORDS},
            "zff-subseg": {"kind": "cnn-zff", "network": "subseg", "window": 4, **_PUBLISHED_CNN},
            "zff-seg": {"kind": "cnn-zff", "network": "seg", "window": 4, **_PUBLISHED_CNN},
        }
    ),
    "comorbidity-2025": {
        f"{kind}-{mitigation}": {"kind": kind, "mitigation": mitigation, **settings}
        for kind, settings in _ANDROIDS.items()
        for mitigation in ("none", "wasserstein")
    },
}
