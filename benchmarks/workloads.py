"""The simulated data that both sides of a network benchmark train on. It needs only NumPy."""

from typing import NamedTuple

import numpy as np

SUBJECTS, FOLDS = 50, 5
LABELS = np.arange(SUBJECTS) % 2 == 1


class Workload(NamedTuple):
    model: str  # subseg, seg, lstm or mla
    runs: int
    steps: int

    @property
    def recurrent(self) -> bool:
        return self.model in ("lstm", "mla")

    @property
    def window(self) -> int:
        return 128 if self.recurrent else 4000

    def sequences(self) -> np.ndarray:
        """(subjects, time, channels). A subject has 8 segments, so an epoch is 20 steps."""
        rng = np.random.default_rng(0)
        if self.recurrent:
            noise = rng.normal(size=(SUBJECTS, 576, 32))
            return (noise + 0.6 * (LABELS[:, None, None] - 0.5)).astype(np.float32)
        noise = rng.normal(0, 1000, (SUBJECTS, 32_000, 1))
        tone = 6000 * np.sin(np.arange(32_000) / 5)[:, None]  # easy to learn in a few steps
        return (noise + LABELS[:, None, None] * tone).astype(np.int16)

    def held_out(self) -> np.ndarray:
        """(runs, subjects) booleans."""
        return np.arange(SUBJECTS) % FOLDS == np.arange(self.runs)[:, None] % FOLDS

    def loss(self, logits: np.ndarray) -> float:
        """The mean log-loss of a logit for each subject."""
        return float(np.mean(np.logaddexp(0, np.where(LABELS, -logits, logits))))
