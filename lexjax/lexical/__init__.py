"""Lexical availability (Villatoro-Tello et al. 2021): which words come to a speaker first."""

from lexjax.lexical.availability import (
    Lexicons,
    availability_features,
    correlation_features,
    fit_lexicons,
    lexical_features,
)
from lexjax.lexical.bag import Bag, fit_bag, tf_idf
from lexjax.lexical.documents import (
    Documents,
    available_lexicon,
    encode_documents,
    position_weights,
)

__all__ = [
    "Bag",
    "Documents",
    "Lexicons",
    "availability_features",
    "available_lexicon",
    "correlation_features",
    "encode_documents",
    "fit_bag",
    "fit_lexicons",
    "lexical_features",
    "position_weights",
    "tf_idf",
]
