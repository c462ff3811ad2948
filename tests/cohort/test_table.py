import numpy as np
import pytest

import lexjax

CLEAN = """subject,label,audio,start,end,text,sex
007,ill,in/a.wav,0.5,0.75,one two,f
007,ill,in/a.wav,0,0.25,three,f
NA,well,in/a.wav,0.25,0.5,four,m
"""
VARIANTS = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("0.", "0,"),
    "tabs": CLEAN.replace(",", "\t"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n\n,,,\n"),
    "a title": "Subject list, 2024\n\n" + CLEAN,
    "case and spaces": CLEAN.replace("label", "LABEL")
    .replace("ill,in/a.wav,0,", "Ill,in/a.wav,0,")
    .replace(",", " , "),
    "backslashes": CLEAN.replace("/", "\\"),
    "quotes": "\n".join(",".join(f'"{c}"' for c in line.split(",")) for line in CLEAN.splitlines()),
}


def test_rows_join_in_order_and_ids_stay_text(load, write, voice):
    write("in/a.wav", voice)
    first, second = load(CLEAN).subjects
    assert (first.id, first.label, first.tokens) == ("007", "ill", ("one", "two", "three"))
    assert (second.id, second.label, second.covariates) == ("NA", "well", {"sex": ("m",)})
    np.testing.assert_array_equal(first.recordings[0].spans(), [voice[8000:12_000], voice[:4000]])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_reads_like_the_clean_one(load, write, voice, variant):
    write("in/a.wav", voice)
    assert load(VARIANTS[variant]).fingerprint() == load(CLEAN).fingerprint()


def test_a_transcript_counts_once_and_the_interviewer_not_at_all(load, write, voice, tmp_path):
    (tmp_path / "t.txt").write_text("my words")
    write("a.wav", voice)
    subject = load(
        "subject,label,transcript,text,audio,role\n"
        "a,ill,t.txt,,,\na,,./t.txt,,,Participant\na,,,how are you,a.wav,Interviewer\nb,well\n"
    ).subjects[0]
    assert (subject.label, subject.tokens, subject.recordings) == ("ill", ("my", "words"), ())


def test_all_problems_come_at_once_by_row(load, write, voice, tmp_path):
    write("a.wav", voice), write("copy.flac", voice), write("b.wav", -voice)
    (tmp_path / "bad.wav").write_bytes(b"RIFF not really")
    with pytest.raises(lexjax.InputError) as caught:
        load(
            "subject,label,audio,start,end,transcript,split\n"
            "a,ill,a.wav\nb,well,copy.flac\nc,well,gone.wav\nd,well,bad.wav\n"
            "e,ill\ne,well\nf,maybe\ng,ill,b.wav,0.5,9\nh,ill,,,,gone.txt\n"
            "i,ill,,,,,train\ni,ill,,,,,test\n,ill\nj,ill,,soon\nk,ill,,2,1\nl,ill,,,,,val\n"
            "m,ill,,,,,,extra\n"
        )
    expected = {
        "rows 2, 3": "the same audio",
        "row 4": "gone.wav does not exist",
        "row 5": "bad.wav is corrupt",
        "rows 6, 7": "more than one label",
        "row 8": "third label",
        "row 9": "outside",
        "row 10": "gone.txt does not exist",
        "rows 11, 12": "more than one split",
        "row 13": "subject is blank",
        "row 14": "time in seconds",
        "row 15": "before it starts",
        "row 16": "one of train, dev, test",
        "row 17": "more cells",
    }
    found = dict(problem.split(": ", 1) for problem in caught.value.problems)
    assert found.keys() == expected.keys()
    assert all(cause in found[rows] for rows, cause in expected.items())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("id,label\na,ill\n", "no header row"),
        ("subject,label\n", "no rows below"),
        ("subject,label,Label\na,ill,well\n", "2 columns named 'label'"),
        ("subject,label\na,ill\nb,ill\n", "rows 2, 3: there is only one class"),
        ("subject,label\na,sick\nb,well\n", "no row has the positive label 'ill'"),
        ('subject,label,text\na,ill,"open\nb,well,x\n', "row 2 .* quotation mark"),
    ],
)
def test_an_unusable_table_is_explained(load, text, message):
    with pytest.raises(lexjax.InputError, match=message):
        load(text)
