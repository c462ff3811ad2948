"""Dividing subjects into samples, reading some rows alone, and cohorts from memory."""

import numpy as np
import pandas as pd
import pytest

import lexjax
from tests.helpers import study

VISITS = """subject,visit,task,label,mmse,sex,text
a,,,,,f,
a,1,,,28,,
a,1.0,read,ill,,,one
a,1,tell,,,,two
a,10,read,well,,,three
a,2.0,read,ill,25,,four
b,1,read,well,30,m,five
b,2.0,read,well,,,six
"""


def test_a_sample_has_its_own_values_and_those_of_its_subject(load):
    cohort = load(VISITS, per="Visit")
    assert [(s.id, s.label, s.text, *s.covariates["sex"]) for s in cohort.samples] == [
        (("a", "1"), "ill", "one two", "f"),
        (("a", "2"), "ill", "four", "f"),
        (("a", "10"), "well", "three", "f"),
        (("b", "1"), "well", "five", "m"),
        (("b", "2"), "well", "six", "m"),
    ]
    assert cohort.persons.tolist() == [0, 0, 0, 1, 1]
    # A score of one visit is no score of the next.
    scored = load(VISITS, None, target="mmse", per="visit", where="task=read")
    assert scored.truths == [28, 25, None, 30, None]
    with pytest.raises(lexjax.InputError, match=r"use cohort\.samples"):
        _ = cohort.subjects


def test_a_score_taken_once_is_not_carried_to_other_visits(load):
    table = "subject,visit,mmse,text\na,1,28,one\na,2,,two\nb,1,20,three\nb,2,,four\n"
    assert load(table, None, target="mmse", per="visit").truths == [28, None, 20, None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "more than one label.*--per visit"),
        ({"positive": None, "target": "mmse"}, "more than one mmse.*--per visit"),
        ({"per": "session"}, "no column 'session'"),
        ({"per": "label"}, "cannot go by 'label'"),
        ({"per": "mmse"}, "row 4: the mmse is blank"),
    ],
)
def test_what_cannot_be_divided_is_explained(load, options, message):
    with pytest.raises(lexjax.InputError, match=message):
        load(VISITS, **options)


def test_an_interviewer_who_alone_speaks_at_one_visit_is_still_the_interviewer(load):
    table = "subject,visit,speaker,text\na,1,Ellie,secret\na,1,Participant,one\na,2,Ellie,secret\n"
    assert [sample.text for sample in load(table, None, per="visit").samples] == ["one", ""]


def test_one_persons_samples_may_share_a_recording(load, write, voice):
    write("a.wav", voice)
    table = "subject,label,audio,task\na,ill,a.wav,x\na,ill,a.wav,y\nb,well,,x\n"
    assert [sample.seconds for sample in load(table, per="task").samples] == [1, 1, 0]


def test_a_value_with_an_ampersand_is_one_value(text_cohort):
    cohort = text_cohort(clinic=["A & E", "A & E", "Ear & Throat", "Ear & Throat"])
    result = lexjax.evaluate(cohort, "bow", confounder="clinic", baselines=False)
    assert list(result.systems["bow"]["subgroups"]["clinic"]) == ["A & E", "Ear & Throat"]


def test_a_system_reads_only_its_rows_here_in_an_export_and_in_a_model(tmp_path, rng):
    table = study(np.repeat(np.resize(["case", "control"], 20), 2), visits=2, task=["read", "tell"])
    table = table.drop(1).assign(audio=[(rng.normal(0, 0.1, 2000), 8000) for _ in range(39)])
    cohort, told = (lexjax.load_cohort(table, positive="case", where=x) for x in ((), "task=tell"))
    for kind in "bow", "egemaps":
        found = lexjax.extract_features(cohort, kind, rows="task=tell")
        assert found.iloc[0].isna().all()
        assert found[1:].equals(lexjax.extract_features(told, kind))
    systems = {
        "all": {"kind": "bow"},
        "bow": {"rows": "task=tell"},
        "egemaps": {"rows": "Task = read"},
    }
    result = lexjax.evaluate(cohort, systems, folds=2)
    assert [system["scored"] for system in result.systems.values()] == [20, 19, 20, 20]
    lexjax.prepare(cohort, tmp_path / "export", systems)
    exported = lexjax.load_cohort(tmp_path / "export", positive="case")
    assert lexjax.evaluate(exported, systems, folds=2).predictions.equals(result.predictions)
    with pytest.raises(lexjax.InputError, match="lacks the rows task!=tell"):
        lexjax.evaluate(exported, "bow", rows="task!=tell")
    with pytest.raises(lexjax.InputError, match="no row has task=tel"):
        lexjax.evaluate(cohort, "bow", rows="task=tel")
    lexjax.train(cohort, "bow", rows="task=tell").save(tmp_path / "model")
    model = lexjax.load_model(tmp_path / "model")
    np.testing.assert_allclose(
        model.predict(table).score, [np.nan, *model.predict(told).score], atol=1e-6
    )


def test_a_model_divides_new_data_by_the_columns_that_it_has(tmp_path, write, voice):
    table = study(np.repeat(np.resize(["case", "control"], 10), 2), visits=2, task="story")
    model = lexjax.train(lexjax.load_cohort(table, positive="case", per=["visit", "task"]), "bow")
    assert list(model.predict(table.drop(columns="task")))[1:4] == ["subject", "visit", "score"]
    (tmp_path / "one.txt").write_text("tired")
    assert model.predict(tmp_path / "one.txt").subject.tolist() == ["one"]
    with pytest.raises(lexjax.InputError, match="no usable text"):
        model.predict(tmp_path / write("a.wav", voice))


def test_a_dataframe_is_the_cohort_that_its_file_is(simulated, simulated_table):
    soundfile = pytest.importorskip("soundfile")
    table, folder = pd.read_csv(simulated_table), simulated_table.parent
    forms = [
        lambda path: soundfile.read(path),
        lambda path: soundfile.read(path, dtype="int16"),
        lambda path: (np.tile(soundfile.read(path)[0], (2, 1)), 16_000.0),
        lambda path: {"array": soundfile.read(path)[0], "sampling_rate": 16_000},
        lambda path: path,
    ]
    table["audio"] = [forms[i % 5](folder / name) for i, name in enumerate(table.audio)]
    table["text"] = [(folder / name).read_text() for name in table.pop("transcript")]
    cohort = lexjax.load_cohort(table.set_index("subject"), positive="case")
    for ours, theirs in zip(cohort.samples, simulated.samples, strict=True):
        assert (ours.id, ours.tokens, ours.covariates) == (
            theirs.id,
            theirs.tokens,
            theirs.covariates,
        )
        np.testing.assert_array_equal(ours.spans(), theirs.spans())
    model = lexjax.train(simulated, "svm")
    expected = model.predict(simulated)
    assert model.predict(table).equals(expected)
    assert model.predict(table.audio[0]).score[0] == pytest.approx(expected.score[0], abs=1e-6)


def test_cells_of_any_type_read_as_a_file_would_have_them(voice):
    table = pd.DataFrame(
        {
            "subject": [7, 7, 2**53 + 1],
            "label": [1.0, np.nan, 0.0],
            "audio": [(voice, 16_000), (voice, 16_000), None],
            "start": pd.to_timedelta(["0s", "0.25s", None]),
            "end": pd.array([0.5, 0.75, None], "Float64"),
            "text": [["two", "words"], pd.NA, "three"],
            "site": pd.Categorical(["x", "x", None]),
        }
    )
    first, second = lexjax.load_cohort(table, positive=1).samples
    assert (first.id, first.label, first.seconds, first.text) == ("7", "1", 0.75, "two words")
    assert (second.id, second.label, second.covariates) == (str(2**53 + 1), "0", {"site": ()})


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        (np.ones(900), r"row 0: .*give audio as \(array, rate\)"),
        ((16_000, np.ones(900)), "must be \\(array, rate\\)"),
        ((np.ones(900), 16), "the rate in Hz"),
        ((np.ones(900, int), 16_000), "holds int64"),
        ((np.ones((900, 80)), 16_000), "not that of a recording"),
        ((np.full(900, np.nan), 16_000), "not numbers"),
        ((np.broadcast_to(np.int16(1), 10**10), 16_000), "limit of 6 hours"),
    ],
)
def test_an_array_that_is_no_recording_is_explained(audio, message):
    with pytest.raises(lexjax.InputError, match=message):
        lexjax.load_cohort(pd.DataFrame({"subject": ["a"], "audio": [audio]}))
