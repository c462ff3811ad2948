"""Features are computed once, never mistaken for one another, and given back by name."""

import collections
import dataclasses

import numpy as np
import pandas as pd
import pytest

import lexjax
from lexjax.cohort.cache import Cache
from lexjax.cohort.features import Extractor
from lexjax.features import signals
from lexjax.features.descriptors import Egemaps
from lexjax.systems import KINDS, Prepared
from lexjax.systems.vector import VectorSystem
from tests.helpers import study

QUICK = {"folds": 2, "baselines": False}


def with_extractor(*arguments, needs="text", **options):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Mine(VectorSystem):
        kind = "egemaps"

        def extractor(self):
            return Extractor(*arguments, **options)

    Mine.needs = needs
    return Mine()


def test_a_subclass_never_passes_for_the_built_in_whose_name_it_keeps(simulated, tmp_path):
    class Doubled(Egemaps):
        def extract(self, sample):
            return 2 * super().extract(sample)

    cohort = dataclasses.replace(simulated.select(np.arange(24) < 2), cache=Cache.at(tmp_path))
    named = with_extractor(
        "egemaps", lambda s: np.ones(88), version=Egemaps().revision, needs="audio"
    )
    assert (lexjax.extract_features(cohort, named) == 1).all(axis=None)
    doubled = lexjax.extract_features(cohort, VectorSystem(kind="egemaps", feature=Doubled()))
    ours = lexjax.extract_features(cohort, "egemaps")
    assert ours.equals(lexjax.extract_features(simulated, "egemaps")[:2])
    assert doubled.equals(2 * ours)
    lexjax.prepare(cohort, tmp_path / "export", {"mine": named})
    assert (lexjax.extract_features(tmp_path / "export", named) == 1).all(axis=None)
    with pytest.raises(lexjax.InputError, match="lack 'egemaps'"):
        lexjax.extract_features(tmp_path / "export", "egemaps")


def test_a_users_extractor_is_keyed_by_all_that_it_can_read_and_by_its_code(text_cohort):
    cohort, calls = text_cohort(), collections.deque()

    def counting(words, **options):
        def count(sample):
            calls.append(sample.id)
            return [sample.tokens.count(words[0])]

        return lexjax.extract_features(cohort, with_extractor("count", count, **options))

    for word in "tired", "walk", "tired":
        found = counting([word], version=lambda: 1).iloc[:, 0].tolist()
        assert found == [sample.tokens.count(word) for sample in cohort.samples]
    assert len(calls) == 60
    counting(["tired"], version=lambda: 2), counting(["tired"]), counting(["tired"])
    assert len(calls) == 150

    def through(helper):
        return lambda sample: helper(sample)

    for compute, expected in (lambda s: [1], 1), (lambda s: [2], 2):
        for each in compute, through(compute):
            found = lexjax.extract_features(cohort, with_extractor("x", each, version=lambda: 1))
            assert (found == expected).all(axis=None)


def test_a_recording_is_filtered_and_stored_once(simulated, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(signals, "lp_residual", lambda x: calls.append(x) or x.copy())
    cohort = dataclasses.replace(simulated, cache=Cache.at(tmp_path))

    def stored_after(cohort, window):
        KINDS["cnn-lpr"].changed(window=window).read(cohort)
        return sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())

    first = stored_after(cohort, 0.25)
    assert first == stored_after(cohort, 2) == stored_after(cohort.select(cohort.labels), 0.5)
    assert len(calls) == 24


@dataclasses.dataclass(frozen=True, kw_only=True)
class Counted(VectorSystem):
    words: tuple[str, ...] = ("tired", "walk")
    calls: list = dataclasses.field(default_factory=list, compare=False)

    fixed = *VectorSystem.fixed, "calls"

    def prepare(self, cohort):
        self.calls.append(self.words)
        counts = [list(map(sample.tokens.count, self.words)) for sample in cohort.samples]
        return Prepared(np.float32(counts), np.ones(len(cohort), bool))


def test_a_tuple_is_a_value_and_candidates_share_their_preparation(text_cohort):
    system = Counted()
    found = lexjax.evaluate(text_cohort(), {"mine": system}, C=(0.1, 1, 10), **QUICK).systems[
        "mine"
    ]
    assert (found["settings"]["words"], found["settings"]["C"]) == (["tired", "walk"], [0.1, 1, 10])
    assert system.calls == [("tired", "walk")]
    lexjax.evaluate(
        text_cohort(), {"mine": system}, words=[("a", "i"), ("to", "so")], C=[1, 2], **QUICK
    )
    assert system.calls[1:] == [("a", "i"), ("to", "so")]


def test_extracted_features_are_named_and_score_as_the_system_does(simulated):
    table = lexjax.extract_features(simulated, "svm")
    frames = lexjax.extract_features(simulated, "lstm")
    assert (table.shape, table.columns[0], table.index.name) == (
        (24, 32),
        "pcm_RMSenergy_sma",
        "subject",
    )
    pd.testing.assert_frame_equal(
        frames.groupby("subject").mean(), table, check_dtype=False, rtol=1e-3, atol=1e-5
    )
    systems = {"svm": {}, "mine": {"features": table, "classifier": "linear-svc", "C": 0.1}}
    scores = lexjax.evaluate(simulated, systems, **QUICK).predictions.score.to_numpy()
    np.testing.assert_array_equal(scores[:24], scores[24:])
    own = lexjax.extract_features(simulated, "la-a", k=20).iloc[0]
    assert own[own > 0].to_dict() == pytest.approx(
        lexjax.available_lexicon([simulated.samples[0].tokens], k=20)
    )


def test_a_users_features_may_go_by_sample_or_by_subject():
    table = study(np.resize(["case", "control"], 6), visits=2, x=np.arange(6.0))
    cohort = lexjax.load_cohort(table, positive="case", per="visit")

    def given(features):
        return lexjax.extract_features(cohort, {"features": features}).iloc[:, 0].tolist()

    indexed = table[::-1].set_index(["subject", "visit"])[["x"]]
    for features in indexed, indexed.swaplevel(), indexed.rename_axis([None, None]):
        assert given(features) == list(range(6))
    assert given({("s001", 1.0): [7], "s001": [5], "s000": [1], "s002": [2]}) == [1, 1, 5, 7, 2, 2]
    with pytest.raises(lexjax.InputError, match="name the levels"):
        lexjax.extract_features(cohort, "lstm", frames=indexed.rename_axis(["subject", "frame"]))
