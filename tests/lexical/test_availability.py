import warnings
from collections import Counter

import jax
import numpy as np
import pytest
from scipy import stats

import lexjax
from lexjax.lexical import encode_documents, fit_lexicons
from lexjax.lexical.availability import features_of
from lexjax.lexical.spearman import correlation_p
from tests.helpers import products_are_exact

ANIMALS = [
    text.split()
    for text in (
        "perro vaca gato pez ave perro gato",
        "gato perro raton pez ave",
        "perro pez ave raton gato",
    )
]
TERMS = "perro", "gato", "pez", "vaca", "ave", "raton"


def plain_lexicon(documents, k):
    sums, counts = Counter(), Counter()
    for document in documents:
        for position, term in enumerate(document):
            sums[term] += 1e-4 ** ((position / (k - 1)) ** 0.8)
            counts[term] += 1
    most = max(counts.values(), default=1)
    return {term: sums[term] / most for term in sorted(counts, key=lambda t: (-sums[t], t))[:k]}


def plain_features(train, labels, documents, k):
    classes = [
        plain_lexicon([d for d, y in zip(train, labels, strict=True) if y == c], k) for c in (1, 0)
    ]
    best = {t: max(lexicon.get(t, 0) for lexicon in classes) for t in {*classes[0], *classes[1]}}
    columns = sorted(best, key=lambda term: (-best[term], term))[:k]
    rows = []
    for document in documents:
        own = plain_lexicon([document], k)
        found = [[lexicon[t] for lexicon in (*classes, own) if t in lexicon] for t in columns]
        row = [sum(scores) * len(scores) for scores in found] + [0] * (k - len(columns))
        for lexicon in classes:
            with warnings.catch_warnings(action="ignore"):
                rho, p = stats.spearmanr(list(lexicon.values()), [own.get(t, 0) for t in lexicon])
            row += [0, 1] if np.isnan(rho) else [rho, p]
        rows.append(row)
    return np.array(rows)


def zipf_documents(rng, count, tokens):
    return [[f"w{number}" for number in rng.zipf(1.2, tokens) % 4000] for _ in range(count)]


@pytest.mark.parametrize(
    ("w", "m", "scores"),
    [
        (0.1, 1, [0.654643864, 0.361962636, 0.229499302, 0.140585331, 0.129056942, 0.123513927]),
        (1e-4, 0.8, [0.511983450, 0.251286235, 0.012311441, 0.011979318, 0.001310501, 0.001426563]),
    ],
)
def test_dst_matches_the_reference_table(w, m, scores):
    expected = dict(sorted(zip(TERMS, scores, strict=True), key=lambda item: -item[1])[:5])
    lexicon = lexjax.available_lexicon(ANIMALS, k=5, w=w, m=m)
    assert list(lexicon) == list(expected)
    assert lexicon == pytest.approx(expected, abs=1e-9)

    vocabulary, documents = encode_documents(ANIMALS, k=5, w=w, m=m)
    fitted = fit_lexicons(documents, np.ones(3, bool), np.ones(3, bool))
    assert [vocabulary[term] for term in fitted.terms[0]] == list(expected)
    np.testing.assert_allclose(fitted.scores[0], list(expected.values()), atol=1e-6)


def test_ties_go_in_code_point_order():
    assert list(lexjax.available_lexicon([["é"], ["z"], ["B"], ["a"]], k=3)) == ["B", "a", "z"]


@pytest.mark.parametrize("k", [100, 1000])
def test_features_of_long_documents_match_plain_python(rng, k):
    documents, labels = zipf_documents(rng, 16, 5000), np.arange(12) % 2
    expected = plain_features(documents[:12], labels, documents, k)
    exact = lexjax.lexical_features(documents[:12], labels, documents, k=k)
    np.testing.assert_allclose(exact, expected, rtol=1e-9, atol=1e-12)

    _, encoded = encode_documents(documents, k=k)
    lexicons = fit_lexicons(encoded, np.arange(16) % 2 == 1, np.arange(16) < 12)
    single = np.asarray(features_of(lexicons, encoded))
    assert single.dtype == np.float32
    # Two columns whose scores differ below float32's resolution tie, so they may swap places.
    np.testing.assert_allclose(
        np.sort(single[:, :k]), np.sort(expected[:, :k]), rtol=1e-5, atol=1e-7
    )
    np.testing.assert_allclose(single[:, k:], expected[:, k:], atol=5e-3)


def test_ties_small_vocabularies_and_empty_documents_match_plain_python():
    train, labels = [list("abcd"), list("badc"), list("efa"), list("feg"), []], [1, 1, 0, 0, 0]
    documents = [*train, list("xyz"), list("xa"), list("aaaa")]
    features = lexjax.lexical_features(train, labels, documents, k=10)
    np.testing.assert_allclose(features, plain_features(train, labels, documents, 10), atol=1e-12)
    assert features[5, 10:].tolist() == [0, 1, 0, 1]


def test_a_term_whose_weight_underflows_still_counts_as_held():
    documents = [["late", "x"], ["x"], ["x"] * 3000 + ["late"]]
    _, encoded = encode_documents(documents, k=100)
    lexicons = fit_lexicons(encoded, np.array([True, False, False]), np.array([True, True, False]))
    assert features_of(lexicons, encoded)[2, 0] == 2  # a score of 1, held by two lexicons


@pytest.mark.parametrize("size", [3, 10, 100, 1000])
def test_p_in_float32_matches_students_t(size):
    rho = np.array([-1, -0.9, -0.2, -1e-3, 0, 1e-4, 0.03, 0.06, 0.3, 0.999], np.float32)
    with np.errstate(divide="ignore"):
        t = np.abs(rho) * np.sqrt((size - 2) / (1 - rho.astype(float) ** 2))
    p = correlation_p(rho, np.float32(size))
    np.testing.assert_allclose(p, 2 * stats.t.sf(t, size - 2), rtol=5e-3, atol=5e-30)


def test_mapped_equals_looped_at_full_precision(rng):
    _, documents = encode_documents(zipf_documents(rng, 12, 300), k=50)
    labels, trains = rng.random((2, 5, 12)) < [[[0.5]], [[0.8]]]

    def one_run(labels, trains):
        return features_of(fit_lexicons(documents, labels, trains), documents)

    looped = [one_run(*run) for run in zip(labels, trains, strict=True)]
    np.testing.assert_allclose(jax.vmap(one_run)(labels, trains), looped, atol=1e-5)
    assert products_are_exact(one_run, labels[0], trains[0])


@pytest.mark.parametrize(
    ("train", "labels", "k", "cause"),
    [
        (ANIMALS, [1, 1, 1], 5, "both used"),
        (ANIMALS, [0, 1], 5, "for each training document"),
        (ANIMALS, [0, 1, 1], 1, "k must be"),
        (["a b", "c d"], [0, 1], 5, "list of tokens"),
    ],
)
def test_bad_arguments_are_named(train, labels, k, cause):
    with pytest.raises(lexjax.InputError, match=cause):
        lexjax.lexical_features(train, labels, ANIMALS, k=k)


def test_the_arrays_grow_with_the_tokens_and_not_with_the_vocabulary():
    documents = [[f"{subject}-{word}" for word in range(20)] for subject in range(2000)]
    vocabulary, encoded = encode_documents(documents, k=10)
    assert len(vocabulary) == 40_000
    assert sum(leaf.nbytes for leaf in jax.tree.leaves(encoded)) < 60 * 40_000
