from collections import namedtuple
from types import SimpleNamespace

import pytest

import lexjax
from lexjax.systems import KINDS
from lexjax.systems.lineup import make_lineup

Made = namedtuple("Made", "systems votes notices")


@pytest.fixture
def lineup(simulated):
    def make(systems=None, preset=None, confounded=False, **shared):
        made = make_lineup(simulated, systems, preset, shared, confounded=confounded)
        found = {name: SimpleNamespace(**only.describe()) for name, (only,) in made.systems.items()}
        votes = {name: found.pop(name) for name in made.systems if name not in made.fitted}
        return Made(found, votes, made.notices)

    return make


def test_the_default_systems_and_their_vote(lineup):
    systems, votes, _ = lineup()
    assert list(systems) == ["la-a", "la-ac", "cnn-zff", "cnn-lpr", "svm", "lstm", "mla"]
    assert votes["vote"].members == list(systems)
    assert {system.mitigation for system in systems.values()} == {"none"}


def test_a_vote_of_two_is_made_only_on_request(lineup):
    assert not lineup(["svm", "lstm"]).votes
    assert lineup(["svm", "lstm", "vote"]).votes["vote"].members == ["svm", "lstm"]


def test_named_settings_and_shared_ones(lineup):
    named = {
        "zff-seg": {"kind": "cnn-zff", "network": "seg", "window": 4, "steps": 900},
        "small": KINDS["la-a"].changed(k=100),
        "svm": {},
        "pair": {"members": ["small", "svm"]},
    }
    systems, votes, notices = lineup(named, confounded=True, steps=5, epochs=1)
    expected = KINDS["cnn-zff"].changed(network="seg", window=4, steps=5, mitigation="balance")
    assert vars(systems["zff-seg"]) == expected.describe()
    assert systems["small"].k == 100
    assert list(votes) == ["pair"]
    assert notices == ["none of these systems has the setting epochs"]


def test_systems_without_acoustic_features_run_unmasked_and_say_so(lineup):
    systems, _, notices = lineup(["la-ac", "svm"], confounded=True, mitigation="wasserstein")
    assert [system.mitigation for system in systems.values()] == ["none", "wasserstein"]
    assert "unmasked: la-ac" in notices[0]


def test_the_preset_pairs_each_model_and_has_no_vote(lineup):
    systems, votes, notices = lineup(
        preset="comorbidity-2025", confounded=True, mitigation="balance"
    )
    assert [(s.kind, s.mitigation) for s in systems.values()] == [
        (kind, how) for kind in ("svm", "lstm", "mla") for how in ("none", "wasserstein")
    ]
    assert systems["lstm-none"].pooling == "vote"
    assert not votes
    assert notices == ["the preset keeps its own mitigation"]


def test_the_2021_presets_hold_the_first_vote_of_table_3(lineup):
    systems, votes, _ = lineup(preset="depression-2021")
    ac, a, zff, lpr = systems.values()
    assert votes["vote"].members == list(systems)
    assert [(s.k, s.classifier, s.scale) for s in (ac, a)] == [
        (100, "linear-svc", False),
        (100, "tree", False),
    ]
    assert [(s.kind, s.window, s.schedule) for s in (zff, lpr)] == [
        ("cnn-zff", 0.25, "published"),
        ("cnn-lpr", 0.25, "published"),
    ]
    ac, a, first, second = lineup(preset="dementia-2021").systems.values()
    assert [(s.k, s.classifier) for s in (ac, a)] == [(500, "lbfgs-logistic"), (500, "mlp")]
    assert [(s.network, s.window) for s in (first, second)] == [("subseg", 4), ("seg", 4)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"systems": ["cnn"]}, "there is no system 'cnn'"),
        ({"systems": []}, "at least one"),
        ({"systems": {"svm": {"c": 1}}}, "svm: there is no setting 'c'"),
        ({"systems": {"svm": {"C": -1}}}, "C cannot be -1"),
        ({"systems": {"svm": 3}}, "table of names"),
        ({"systems": {"cnn-raw": {"window": 0.1}}}, "window must last"),
        ({"systems": {"svm": {}, "v": {"members": ["svm", "mla"]}}}, "member 'mla'"),
        ({"systems": ["svm", "vote"]}, "two or more"),
        ({"stepz": 3}, "no setting 'stepz'"),
        ({"mitigation": "balance"}, "needs a confounder"),
        ({"preset": "comorbidity-2025"}, "needs a confounder"),
        ({"systems": ["liwc"]}, "--dictionary"),
        ({"systems": ["bow"], "classifier": "forest"}, "it is one of logistic"),
        ({"systems": ["la-a"], "k": []}, "empty list"),
        ({"preset": "nope"}, "no preset"),
    ],
)
def test_bad_settings_are_named(lineup, arguments, message):
    with pytest.raises(lexjax.InputError, match=message):
        lineup(**arguments)


def test_a_flax_that_cannot_run_on_this_jax_is_named_before_any_work(simulated, monkeypatch):
    monkeypatch.setattr("flax.linen.Dense.init", lambda *_: pytest.dropped)
    assert "pip install --upgrade flax" in lexjax.check(simulated, systems="lstm")["problems"][0]
    assert not lexjax.check(simulated, systems="svm")["problems"]
