import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import lexjax
from lexjax.cohort import tokenise
from lexjax.features.dictionary import Dictionary
from lexjax.lexical import fit_bag, tf_idf
from lexjax.lexical.documents import spell_terms, tally_terms


@pytest.mark.parametrize("size", [6, 40])
def test_the_bag_of_words_is_scikit_learns(rng, size):
    documents = [[f"w{i}" for i in rng.geometric(0.3, 200)] for _ in range(12)]
    documents[-1] += ["unseen"] * 999
    vocabulary, tally = tally_terms(documents, k=size)
    bag = fit_bag(tally, np.arange(12) < 8, size)
    oracle = TfidfVectorizer(analyzer=list, max_features=size).fit(documents[:8])
    words = [word for word in spell_terms(bag.terms, vocabulary) if word]
    assert sorted(words) == list(oracle.get_feature_names_out())
    expected = oracle.transform(documents).toarray()[:, [oracle.vocabulary_[w] for w in words]]
    found = tf_idf(bag, tally)
    np.testing.assert_allclose(found, np.pad(expected, ((0, 0), (0, size - len(words)))), atol=1e-6)


DICTIONARY = "%\n01\tsad\n2\tsocial (people)\n%\nCry*\t1\ncrystal*\t2\ncrying\t1\t2\nkind of\t2\n"


@pytest.mark.parametrize(
    "text",
    [
        DICTIONARY,
        "\ufeff" + DICTIONARY.replace("\n", "\t\t\r\n\r\n"),
        DICTIONARY.replace("\t", "  "),
    ],
)
def test_a_dictionary_counts_words_before_stems(tmp_path, text):
    (tmp_path / "a.dic").write_text(text, encoding="utf-8", newline="")
    dictionary = Dictionary.read(tmp_path / "a.dic")
    assert dictionary.categories == ["sad", "social (people)"]
    assert dictionary.shares(["cry", "cry", "crystals", "crying", "kind"]) == pytest.approx(
        [0.6, 0.4]
    )


@pytest.mark.parametrize(
    ("text", "cause"), [("cry\t1", "no categories"), (DICTIONARY + "x\t9", "line 9")]
)
def test_a_bad_dictionary_is_explained(tmp_path, text, cause):
    (tmp_path / "a.dic").write_text(text)
    with pytest.raises(lexjax.InputError, match=cause):
        Dictionary.read(tmp_path / "a.dic")


@pytest.mark.parametrize(
    "text",
    [
        "%\n1 a\n2 b\n%\nex-wife 1\nex 2\ncan't 1\nl' 2\nami* 1\n911 2\n",
        "Mine\n\na;DicTerm;b;remarks\nX;ex-wife\n;ex;x;old\nX;can't\n;l';X\nX;ami*\n;911;X\n",
    ],
)
def test_entries_are_tokenised_as_the_text_is(tmp_path, text):
    (tmp_path / "a").write_text(text)
    dictionary, tokens = Dictionary.read(tmp_path / "a"), tokenise("ex-wife, ex, can't, l'amie, 42")
    assert dictionary.categories == ["a", "b"]
    assert dictionary.shares(tokens) * len(tokens) == pytest.approx([3, 2])
