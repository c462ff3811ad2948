import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import lexjax
from lexjax.cohort import limits
from tests.helpers import centred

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
    np.testing.assert_array_equal(
        first.spans(), np.split(centred(voice[8000:12_000], voice[:4000]), 2)
    )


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


def test_ids_that_differ_only_in_case_are_not_taken_for_two_people(load):
    with pytest.raises(lexjax.InputError, match="rows 2, 4: the ids 'P1' and 'p1' differ only"):
        load("subject,label,text\nP1,ill,one\nP2,well,two\np1,ill,three\n")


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


def test_a_workbook_reads_as_it_is_shown(load, write, voice, tmp_path):
    write("in/a.wav", voice)
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    header, *rows = csv.reader(io.StringIO(CLEAN))
    for row in (
        ["Our clinic"],
        [],
        header,
        *([*r[:3], float(r[3]), float(r[4]), *r[5:]] for r in rows),
    ):
        sheet.append(row)
    sheet["A4"], sheet["A4"].number_format = 7, "000"
    book.save(tmp_path / "a.xlsx")
    cohort = lexjax.load_cohort(tmp_path / "a.xlsx", positive="ill")
    assert cohort.fingerprint() == load(CLEAN).fingerprint()
    assert cohort.subjects[0].rows == (4, 5)
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(lexjax.InputError, match="sheets 'Data', 'Data Copy'"):
        lexjax.load_cohort(tmp_path / "a.xlsx")
    (tmp_path / "a.xlsx").write_text(CLEAN)
    with pytest.raises(lexjax.InputError, match="not a workbook"):
        lexjax.load_cohort(tmp_path / "a.xlsx")


CLINIC = """ID;Dx;PHQ9;task;text
a;AD;12,5;reading;one
a;AD;;talk;two
b;mci;10;Reading;three
c;none;NA;reading;four
d;;3;reading;five
"""


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("phq9>10", [True, False, None, False]),
        (" PHQ9 >= 10 ", [True, True, None, False]),
        ("phq9=10.0,3", [False, True, None, True]),
        ("dx=MCI, AD", [True, True, False, None]),
        ("dx!=none", [True, True, False, None]),
    ],
)
def test_a_condition_stands_for_the_label_and_blank_is_never_negative(load, label, expected):
    cohort = load(CLINIC, None, label=label, columns={"subject": "id"}, where="task=reading")
    assert [s.label and s.label == cohort.target.names[1] for s in cohort.subjects] == expected
    assert cohort.subjects[0].tokens == ("one",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "__import__('os')"}, "not a condition"),
        ({"label": "phq9>ten"}, "not a condition"),
        ({"label": "dx>1"}, r"row 4 \(subject b\): dx is 'mci'"),
        ({"label": "dx=MIC,AD"}, "no row has dx=MIC"),
        ({"label": "task=talk"}, "some of its rows"),
        ({"label": "phq9>99"}, "only one class"),
        ({"label": "mmse<24"}, "no column 'mmse'"),
        ({"where": "phq9>99"}, "no row meets"),
        ({"where": "site=1"}, "needs a column 'site'"),
        ({"columns": {"subject": "id", "audio": "file"}}, "no column 'file' to map"),
        ({"columns": {"patient": "id"}}, "cannot map patient"),
    ],
)
def test_a_bad_condition_or_mapping_is_explained(load, options, message):
    with pytest.raises(lexjax.InputError, match=message):
        load(CLINIC, None, **{"columns": {"subject": "ID"}} | options)


def test_a_table_past_the_limit_is_refused_before_parsing(load):
    with pytest.raises(lexjax.InputError, match="limit of 1,000,000 rows"):
        load("subject,label\n" + "a,ill\n" * (limits.TABLE_ROWS + 1))


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    ids=st.lists(
        st.text('aN07é,;"|=', min_size=1, max_size=4), min_size=2, max_size=5, unique=True
    ),
    words=st.text('ab ,;\t"\n', max_size=12),
    separator=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n"]),
    above=st.sampled_from(["", "\ufeff", "Subjects, by label; 2024\n\n"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_way_of_saving_reads_back(load, ids, words, separator, newline, above, case, quoting):
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerow(map(case, ["subject", "label", "text"]))
    for i, id in enumerate(ids):
        writer.writerows([[id, case("well" if i else "ill"), words], ["", "", ""]])
    cohort = load(above + text.getvalue())
    assert [subject.id for subject in cohort.subjects] == sorted(ids)
    assert cohort.labels.tolist() == [id == ids[0] for id in sorted(ids)]
    assert {subject.text for subject in cohort.subjects} == {" ".join(words.split())}
