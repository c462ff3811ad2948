"""`la-a` and `la-ac`: lexical availability features and a classifier."""

import dataclasses
from collections.abc import Sequence
from typing import Annotated

from jax import Array
from pydantic import Field

from lexjax.cohort import Cohort
from lexjax.lexical import Documents, Lexicons, encode_documents, fit_lexicons
from lexjax.lexical.availability import features_of
from lexjax.lexical.documents import spell_terms
from lexjax.settings import Count, Positive
from lexjax.systems.base import Prepared
from lexjax.systems.vector import VectorSystem
from lexjax.training.runs import Run
from lexjax.training.vectors import VectorFit


@dataclasses.dataclass(frozen=True, kw_only=True)
class Availability(VectorSystem):
    """The CombMNZ score of each of the k most available terms.

    Attributes:
        k: the size of a lexicon, and the position at which a word's weight has fallen to w.
        m: the shape of that fall.
        min_subjects: how many training subjects must have used a word for a lexicon to hold it.
    """

    kind = "la-a"
    needs = "text"

    k: Annotated[int, Field(ge=2, le=100_000)] = 500
    w: Annotated[float, Field(gt=0, lt=1)] = 1e-4
    m: Positive = 0.8
    min_subjects: Count = 2

    def prepare(self, cohort: Cohort) -> Prepared:
        documents = [subject.tokens for subject in cohort.subjects]
        vocabulary, encoded = encode_documents(
            documents, k=self.k, w=self.w, m=self.m, known=cohort.known_words
        )
        return Prepared(encoded, cohort.having("text"), vocabulary)

    def fit_encoder(self, data: Documents, run: Run) -> Lexicons:
        return fit_lexicons(data, run.label, run.trains, min_subjects=self.min_subjects)

    def encode(self, encoder: Lexicons, data: Documents) -> Array:
        return features_of(encoder, data, correlations=False)

    def spell(self, fit: VectorFit, names: Sequence[str]) -> VectorFit:
        terms, scores, columns = fit.encoder
        spelt = spell_terms(terms, names), scores, spell_terms(columns, names)
        return fit._replace(encoder=Lexicons._make(spelt))

    def vector_count(self, data: Documents) -> int:
        return data.own_terms.size


@dataclasses.dataclass(frozen=True, kw_only=True)
class AvailabilityAndCorrelation(Availability):
    """The same, with the subject's rank correlation to each class's lexicon."""

    kind = "la-ac"

    @property
    def unscaled(self) -> tuple[int, ...]:
        # The p values: often within 1e-20 of each other in training, and near 1 for someone new.
        return self.k + 1, self.k + 3

    def encode(self, encoder: Lexicons, data: Documents) -> Array:
        return features_of(encoder, data)
