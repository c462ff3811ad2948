"""A trained model: its systems with their fits, and predicting with them."""

import dataclasses
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from lexjax.cohort import Cohort, load_cohort
from lexjax.cohort.rules import Rules
from lexjax.cohort.speech import refuse_unsplit_text, under
from lexjax.errors import InputError
from lexjax.files import PathLike
from lexjax.forks import refuse_a_fork
from lexjax.lexical.documents import number_terms
from lexjax.systems import storage
from lexjax.systems.base import Prepared, System
from lexjax.systems.familiarity import unfamiliar
from lexjax.systems.lineup import Entry
from lexjax.systems.vote import Vote
from lexjax.training.runs import Role, Run, run_keys
from lexjax.training.sweeps import Watch, sweep

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Model:
    """The outcome of `train`.

    Attributes:
        systems: by name, with the settings that were chosen. Votes come last.
        fits: each fitted system's arrays.
        record: the labels, the counts, the range of the training data, and versions.
        files: the text of each system's dictionary or configuration, as it was in training.
    """

    systems: dict[str, System | Vote]
    fits: dict[str, Any] = dataclasses.field(repr=False)
    record: dict[str, Any] = dataclasses.field(repr=False)
    files: storage.Files = dataclasses.field(default_factory=dict, repr=False)

    def predict(self, cohort: Cohort | PathLike) -> pd.DataFrame:
        """A row of `system, subject, score, prediction` for each system and subject.

        Labels are not read. Input unlike the training data is logged, and is listed in the
        table's `attrs["notices"]`.

        Args:
            cohort: or the path of a table, an export, one recording or one transcript.
        """
        refuse_a_fork()
        cohort = self._as_in_training(cohort if isinstance(cohort, Cohort) else load_cohort(cohort))
        scores: dict[str, np.ndarray] = {}
        notices = list(unfamiliar(cohort, self.record["usual_ranges"]))
        for name, system in self.systems.items():
            if isinstance(system, Vote):
                scores[name] = system.score(np.stack([scores[m] for m in system.members or ()]))
                continue
            scores[name] = self._score(name, system, cohort)
            if blank := int(np.isnan(scores[name]).sum()):
                notices.append(f"{name}: {blank} of {len(cohort)} have no usable {system.needs}")
        if np.isnan(list(scores.values())).all() and not cohort.notices:
            raise InputError(*notices)
        for notice in notices:
            logger.warning("%s", notice)
        data = self.record["data"]
        rows = [
            (name, subject.id, score, decision(score, data["positive"], data["negative"]))
            for name, own in scores.items()
            for subject, score in zip(cohort.subjects, own, strict=True)
        ]
        table = pd.DataFrame(rows, columns=["system", "subject", "score", "prediction"])
        table.attrs["notices"] = [*cohort.notices, *notices]
        return table

    def save(self, folder: PathLike) -> None:
        """Write `model.json` and `model.safetensors`. Only their owner can read them.

        An earlier model is replaced as a whole, and nothing else is.
        """
        storage.write_model(Path(folder), self.systems, self.fits, self.record, self.files)

    def _as_in_training(self, cohort: Cohort) -> Cohort:
        fitted = [system for system in self.systems.values() if isinstance(system, System)]
        rules = Rules(**self.record["rules"])
        cohort = under(rules, cohort, {system.needs for system in fitted})
        if rules.words > 1 and any(system.reads_tokens for system in fitted):
            refuse_unsplit_text(cohort)
        return cohort

    def _score(self, name: str, system: System, cohort: Cohort) -> np.ndarray:
        if not system.has_input(cohort).any():
            return np.full(len(cohort), np.nan)
        if texts := self.files.get(name):
            paths: dict[str, Any] = {key: cohort.cache.file(text) for key, text in texts.items()}
            system = dataclasses.replace(system, **paths)
        extractor, trained_with = system.extractor(), self.record["weights"].get(name)
        if extractor and trained_with and extractor.weights(cohort) not in (None, trained_with):
            raise InputError(
                f"the weights of the {extractor.name} have changed since {name} was trained; "
                "restore them, or train it again"
            )
        return _score_cohort(system, self.fits[name], cohort)


def load_model(folder: PathLike, *, systems: Mapping[str, Entry] | None = None) -> Model:
    """Open a saved model.

    Args:
        systems: a file holds no code, so give any system of your own again, as it was trained.
    """
    return Model(*storage.read_model(Path(folder), systems or {}))


def decision(score: float, positive: str, negative: str) -> str | None:
    return None if np.isnan(score) else positive if score > 0.5 else negative


def _score_cohort(system: System, fit: Any, cohort: Cohort) -> np.ndarray:
    spelt = [leaf for leaf in jax.tree.leaves(fit) if leaf.dtype.kind == "U"]
    words = frozenset(word for leaf in spelt for word in leaf.ravel().tolist()) - {""}
    prepared = system.prepare(dataclasses.replace(cohort, known_words=words))
    fit = jax.tree.map(lambda x: number_terms(x, prepared.names) if x.dtype.kind == "U" else x, fit)
    return score_with(system, fit, prepared)


def score_with(system: System, fit: Any, prepared: Prepared) -> np.ndarray:
    """(n,): one fit's score for each usable subject, and NaN for the rest."""
    data, usable, _ = prepared

    def work(data: Any, chunk: Run, watch: Watch) -> np.ndarray:
        fits = jax.tree.map(lambda leaf: np.repeat(leaf[None], len(chunk.key), axis=0), fit)
        return system.score(data, chunk, fits, watch)

    nobody = np.zeros((1, len(usable)), bool)
    run = Run._make((run_keys(np.zeros(1)), nobody, nobody, nobody, nobody + Role.SCORE))
    scores = sweep(work, data, system.adopt(run, usable), run_bytes=system.run_bytes(data))
    return np.where(usable, scores[0], np.nan)
