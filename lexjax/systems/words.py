"""`bow`, `liwc` and `bert`: the text baselines of Villatoro-Tello et al. (2021)."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from jax import Array
from pydantic import Field

from lexjax.cohort import Cohort
from lexjax.cohort.features import Extractor
from lexjax.errors import InputError
from lexjax.features.dictionary import Dictionary
from lexjax.features.pretrained import text_vectors
from lexjax.lexical.bag import Bag, fit_bag, tf_idf
from lexjax.lexical.documents import count_terms, spell_terms
from lexjax.settings import Count, Name
from lexjax.systems.base import Prepared
from lexjax.systems.vector import VectorSystem, finite_vectors
from lexjax.training.runs import Run
from lexjax.training.vectors import VectorFit


@dataclasses.dataclass(frozen=True, kw_only=True)
class BagOfWords(VectorSystem):
    """tf-idf of the most frequent training words.

    Attributes:
        words: how many.
        min_subjects: how many training subjects must have used each.
    """

    kind = "bow"
    needs = "text"

    words: Annotated[int, Field(ge=1, le=100_000)] = 1000
    min_subjects: Count = 2

    def prepare(self, cohort: Cohort) -> Prepared:
        documents = [subject.tokens for subject in cohort.subjects]
        vocabulary, counts = count_terms(documents, self.words, cohort.known_words)
        return Prepared(counts, cohort.having("text"), vocabulary)

    def fit_encoder(self, data: Array, run: Run) -> Bag:
        return fit_bag(data, run.trains, self.words, min_subjects=self.min_subjects)

    def encode(self, encoder: Bag, data: Array) -> Array:
        return tf_idf(encoder, data)

    def spell(self, fit: VectorFit, names: Sequence[str]) -> VectorFit:
        bag = fit.encoder
        return fit._replace(encoder=bag._replace(terms=spell_terms(bag.terms, names)))

    def vector_count(self, data: Array) -> int:
        return len(data) * self.words


@dataclasses.dataclass(frozen=True, kw_only=True)
class Categories(VectorSystem):
    """The share of a subject's tokens in each category of a dictionary.

    Attributes:
        dictionary: a file in LIWC's `.dic` or `.dicx` format.
    """

    kind = "liwc"
    needs = "text"

    dictionary: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dictionary is None:
            raise InputError("it needs a dictionary of yours: give --dictionary FILE.dic")

    def prepare(self, cohort: Cohort) -> Prepared:
        assert self.dictionary
        dictionary = Dictionary.read(self.dictionary, cohort.rules)
        shares = (dictionary.shares(subject.tokens) for subject in cohort.subjects)
        return finite_vectors(shares, dictionary.categories)._replace(usable=cohort.having("text"))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Bert(VectorSystem):
    """A frozen text encoder's [CLS] vector.

    Attributes:
        text_encoder: a name on the model hub, or a folder.
    """

    kind = "bert"
    needs = "text"

    text_encoder: Name = "google-bert/bert-base-uncased"

    def extractor(self) -> Extractor:
        return text_vectors(self.text_encoder)
