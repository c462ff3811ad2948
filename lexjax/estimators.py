"""The lexical features and the Wasserstein masks as scikit-learn estimators."""

from typing import Any, ClassVar, Self

import jax
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, TransformerMixin, clone
from sklearn.svm import SVC
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from lexjax.cohort.tokens import lacks_spaces, tokenise
from lexjax.confounds import furthest_from_boundary, wasserstein_masks
from lexjax.errors import InputError
from lexjax.lexical.availability import Lexicons, features_of, fit_lexicons, in_float64
from lexjax.lexical.documents import encode_documents, number_terms, spell_terms
from lexjax.targets import TwoClasses
from lexjax.training.scikit import fit_weighted, outputs_of


class LexicalAvailability(TransformerMixin, BaseEstimator):
    """Documents to the features of `la-ac`, or of `la-a` without `correlations`.

    A document is a string, or a list of tokens. The later of the two sorted labels is positive.

    Attributes:
        k, w, m: as for `available_lexicon`.
        min_subjects: how many documents must have a word for a lexicon to hold it.
        lexicons_: the two class lexicons and the columns, with their terms as words.

    >>> fitted = LexicalAvailability(k=2, correlations=False).fit(["sad day", "glad day"], [1, 0])
    >>> fitted.get_feature_names_out().tolist()
    ['glad', 'sad']
    """

    def __init__(
        self,
        k: int = 500,
        w: float = 1e-4,
        m: float = 0.8,
        correlations: bool = True,
        min_subjects: int = 1,
    ):
        self.k, self.w, self.m, self.correlations = k, w, m, correlations
        self.min_subjects = min_subjects

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, positive = _two_values(y, "y")
        vocabulary, documents = encode_documents(_tokens(X), k=self.k, w=self.w, m=self.m)
        if len(documents.own_terms) != len(positive):
            raise InputError("X and y must have one entry for each document")
        with in_float64():
            terms, scores, columns = jax.jit(fit_lexicons, static_argnames="min_subjects")(
                documents, positive, np.ones_like(positive), min_subjects=self.min_subjects
            )
        spelt = spell_terms(terms, vocabulary), np.array(scores), spell_terms(columns, vocabulary)
        self.lexicons_: Any = Lexicons._make(spelt)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        terms, scores, columns = self.lexicons_
        known = set(terms.ravel().tolist()) - {""}
        words, documents = encode_documents(_tokens(X), k=self.k, w=self.w, m=self.m, known=known)
        lexicons = Lexicons._make(
            (number_terms(terms, words), scores, number_terms(columns, words))
        )
        with in_float64():
            return np.array(features_of(lexicons, documents, correlations=self.correlations))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        names = [word or f"(unused {i})" for i, word in enumerate(self.lexicons_.columns.tolist())]
        if self.correlations:
            names += [f"{name}({label})" for label in self.classes_[::-1] for name in ("rho", "p")]
        return np.array(names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.input_tags.one_d_array = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class WassersteinMaskClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """A classifier trained under each class's mask, and applied under both.

    It is not a transformer, because the mask of a training row depends on its label. Standardise
    the features first.

    Attributes:
        estimator: by default a linear SVC with C = 0.1.
        masks_: (2, d), in the order of `classes_`.

    >>> X, y, confounder = [[-2, 0], [-1, 1], [1, 0], [2, 1]], [0, 0, 1, 1], [0, 1, 0, 1]
    >>> WassersteinMaskClassifier().fit(X, y, confounder).predict([[3, 0]]).tolist()
    [1]
    """

    __metadata_request__fit: ClassVar = {"confounder": True}

    def __init__(self, estimator: Any = None):
        self.estimator = estimator

    def fit(self, X: Any, y: Any, confounder: Any = None, sample_weight: Any = None) -> Self:
        if confounder is None:
            raise InputError("fit needs confounder=, or in a pipeline STEP__confounder=")
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, positive = _two_values(y, "y")
        _, confounded = _two_values(confounder, "confounder")
        check_consistent_length(y, confounded)
        self.masks_ = np.asarray(wasserstein_masks(X, positive, confounded), float)
        base = SVC(kernel="linear", C=0.1) if self.estimator is None else self.estimator
        masked = X * (1 + self.masks_[1 * positive])
        self.estimator_ = fit_weighted(clone(base), masked, 1 * positive, sample_weight)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        return furthest_from_boundary(
            self._under_both(X, lambda fitted, x: outputs_of(fitted, TwoClasses(), x)[:, 0])
        )

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[1 * positive]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        leads = self._under_both(X, lambda fitted, x: fitted.predict_proba(x)[:, 1] - 0.5)
        return 0.5 + np.outer(furthest_from_boundary(leads), [-1, 1])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns of `masks_`."""
        check_is_fitted(self)
        numbered = [f"x{i}" for i in range(self.n_features_in_)]
        known = getattr(self, "feature_names_in_", numbered)
        return np.array(known if input_features is None else input_features, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _under_both(self, X: Any, classify: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        return np.stack([classify(self.estimator_, X * (1 + mask)) for mask in self.masks_])


def _two_values(column: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    values, index = np.unique(column_or_1d(column), return_inverse=True)
    if len(values) != 2:
        raise InputError(
            f"Only binary classification is supported: {name} must have two values, and has "
            f"{len(values)} class{'es' * (len(values) != 1)}"
        )
    return values, index == 1


def _tokens(documents: Any) -> list[list[str]]:
    # A DataFrame would give its column names, and a string its letters.
    if isinstance(documents, str) or getattr(documents, "ndim", 1) != 1:
        raise InputError("X must be one sequence of documents, such as a column of a table")
    documents = list(documents)
    if any(isinstance(each, str) and lacks_spaces(each) for each in documents):
        raise InputError("a document has no spaces between its words; give lists of tokens")
    return [tokenise(each) if isinstance(each, str) else list(each) for each in documents]
