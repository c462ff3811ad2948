"""The same person twice is found, and people who merely say the same are not."""

import numpy as np
import pytest
import soundfile

import lexjax
from lexjax.acoustic.sketches import alike, sketch
from lexjax.cohort.duplicates import audio_problems, suspicions
from lexjax.cohort.simulate import simulate_voice, simulate_words
from tests.helpers import DATA


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [("mp3", "libmp3lame", 44_100), ("ipod", "aac", 16_000), ("wav", "pcm_mulaw", 8000)],
)
def test_a_re_encoded_copy_is_refused_but_not_by_predict(
    load, write, encode, voice, rng, tmp_path, container, codec, rate
):
    write("a.wav", voice), write("b.wav", simulate_voice(rng, 1, 0))
    encode("c", np.pad(voice / 2, 700), container, codec, rate=rate)
    table = "subject,label,audio\na,ill,a.wav\nb,well,b.wav\nc,well,c\n"
    with pytest.raises(
        lexjax.InputError, match=r"^rows 2, 4: subjects a and c have the same audio"
    ):
        load(table)
    assert "same audio" in lexjax.check(load(table, None))["problems"][0]
    model = lexjax.load_model(DATA / "format-1/model")
    assert set(model.predict(tmp_path / "cohort.csv").subject) == {"a", "b", "c"}


def test_real_copies_are_found_and_real_clips_of_one_length_are_not(real_data, load, encode):
    paths = sorted((real_data / "voice_disorder/audio").iterdir())
    voices = [soundfile.read(path, dtype="float32")[0] for path in paths]
    for length in 4500, 9000:
        assert not alike([found for voice in voices if (found := sketch(voice[-length:]))])
    rows = [f"s{i:03},{path}" for i, path in enumerate(paths)]
    rows += [f"t{i},{encode(f'{i}', voices[i], 'mp3', 'libmp3lame')}" for i in range(0, 545, 20)]
    assert len(audio_problems(load("\n".join(["subject,audio", *rows]), None))) == 28


@pytest.mark.parametrize(
    "table",
    [
        *(f"{name}/cohort.csv" for name in ("voice_disorder", "read_aloud", "dementia_stories")),
        "dementia_stories/recall.csv",
        "depression_interviews/cohort.csv",
    ],
)
def test_real_cohorts_raise_no_alarm(real_data, table):
    cohort = lexjax.load_cohort(real_data / table)
    assert (audio_problems(cohort), suspicions(cohort)) == ([], ([], []))


def misread(rng, words, share):
    return " ".join(word if rng.random() > share else f"x{rng.integers(99)}" for word in words)


def test_an_edited_copy_of_a_transcript_is_flagged_without_naming_anyone(text_cohort, rng):
    passage = simulate_words(rng, 100, 0)
    words = [simulate_words(rng, 80, 0) for _ in range(29)]
    texts = [misread(rng, passage + own, 0.02) for own in (*words, words[3])]
    (flag,), (notice,) = suspicions(text_cohort(text=texts))
    assert "2 subjects have the same transcript" in flag
    assert "s03" not in flag
    assert "(subject s03) and row 31 (subject s29)" in notice


def test_one_passage_or_a_short_answer_is_no_duplicate(text_cohort, rng):
    passages = [simulate_words(rng, 100, 0) for _ in range(3)]
    for texts in (
        [" ".join(passages[0])],
        [misread(rng, passages[i % 3], 0.02) for i in range(30)],
        [f"no I do not know about number x{i // 2}" for i in range(30)],
    ):
        assert suspicions(text_cohort(text=texts)) == ([], [])


def test_a_column_that_names_the_person_is_flagged_and_a_group_is_not(text_cohort):
    (flag,), _ = suspicions(text_cohort(person=np.arange(30) // 2, patient=["yes", "no"]))
    assert "subject=person" in flag
