"""Tables as survey tools, databases and spreadsheets write them."""

import datetime

import openpyxl
import pytest

import lexjax


@pytest.fixture
def load_book(tmp_path):
    def load_book(rows, merged=(), **options):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for area in merged:
            book.active.merge_cells(area)
        book.save(tmp_path / "a.xlsx")
        return lexjax.load_cohort(tmp_path / "a.xlsx", **options)

    return load_book


def said(cohort):
    return {subject.id: " ".join(subject.tokens) for subject in cohort.subjects}


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("begin,stop", "0.25,0.5", "0.75,NA"),
        ("Start Time (s),End Time (s)", "0:00.25,00:00:00.5", "0:00.750,"),
        ("start_ms,end_ms", "250,500", "750,1000"),
        ("start,end", "0 days 00:00:00.250000,0 days 00:00:00.5", "0 days 00:00:00.75,NaT"),
        ("start,duration", "0.25,0.25", "0.75,0.25"),
    ],
)
def test_spans_under_their_usual_names_and_forms(load, write, voice, header, first, second):
    write("a.wav", voice)
    subject = load(f"subject,audio,{header}\na,a.wav,{first}\na,a.wav,{second}\n", None).subjects[0]
    assert subject.recordings[0].times == ((0.25, 0.5), (0.75, 1))


def test_no_audio_counts_twice_and_starts_need_ends(load, write, voice):
    write("a.wav", voice)
    table = "subject,audio,start,{}\na,a.wav,0.25,0.75\na,./a.wav,0.5,1\na,a.wav,,\na,a.wav,0,1\n"
    assert load(table.format("end"), None).subjects[0].seconds == 1
    with pytest.raises(lexjax.InputError, match="the spans have no end"):
        load(table.format("until"), None)


def test_a_surveys_start_time_is_no_span(load):
    assert said(load("subject,Start time,text\na,2024-01-02 10:00,one\n", None)) == {"a": "one"}


REDCAP = """subject,label,Age (years),task,good,text
1,ill,71,,,
1,,,picture,yes,one
1,,,reading,,two
2,well,999,picture,,three
2,,,reading,yes,four
3,well,50,picture,,five
"""


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("task=reading", {"1": ("ill", "71", "two"), "2": ("well", "999", "four")}),
        ("age>60", {"1": ("ill", "71", "one two")}),
        ("label=well", {"2": ("well", "999", "three four"), "3": ("well", "50", "five")}),
        ("good=yes", {"1": ("ill", "71", "one"), "2": ("well", "999", "four")}),
    ],
)
def test_a_value_given_once_is_the_subjects_and_a_mark_is_its_rows(load, where, expected):
    subjects = load(REDCAP, None, where=where).subjects
    assert {s.id: (s.label, *s.covariates["age (years)"], s.text) for s in subjects} == expected


def test_one_visits_score_is_not_lent_to_another(load):
    table = "subject,visit,phq,text\na,1,3,x\na,2,15,x\nb,1,20,x\nb,2,,x\n"
    assert load(table, None, where="visit=2").column("phq") == [("15",), ()]


def test_rows_that_are_not_subjects(load):
    body = "R_1,ill,one\nR_2,well,two\nR_3,well,three\nR_4,wel,four\n"
    options = {"columns": {"subject": "ResponseId", "text": "Q2"}, "label": "Q1=ill"}
    for above in "Response ID,Dx,Say\n", 'Id,Dx,Say\n"{""ImportId"":""a""}",b,c\n':
        cohort = load(f"ResponseId,Q1,Q2\n{above}{body}", None, **options)
        assert list(said(cohort)) == ["R_1", "R_2", "R_3", "R_4"]
        (notice,) = cohort.notices
        assert "(subject R_4): no one else has q1=wel" in notice


def test_1_and_1_point_0_are_one_and_na_is_nothing(load):
    table = "subject,label,text,audio\n1,1,one,NA\n1.0,1.0,two_x000D_\n2,0.0,NA\n3,NA,na\n"
    cohort = load(table, "1.0")
    assert said(cohort) == {"1": "one two", "2": "", "3": "na"}
    assert [subject.label for subject in cohort.subjects] == ["1", "0.0", None]


def test_a_repeated_name_matters_only_where_it_is_used(load):
    cohort = load("subject,text,note,note\na,one,x,y\n", None)
    assert said(cohort) == {"a": "one"}
    with pytest.raises(lexjax.InputError, match="note is the name of several columns"):
        lexjax.check(cohort, covariates="note")


@pytest.mark.parametrize(
    "table",
    [
        'subject,label,text\np1,ill,"leave it\np2,well,the boy\np3,well,stop"\np4,ill,ok\n',
        'text\tsubject\n"leave it\tp1\nthe boy\tp2\nstop"\tp3\n',
    ],
)
def test_a_stray_quote_swallows_no_rows(load, table):
    with pytest.raises(lexjax.InputError, match=r"row 2 .* quotation mark"):
        load(table, None)


def test_a_cell_of_several_lines_is_no_stray_quote(load):
    table = 'subject,label,text\na,ill,"well, um\nso, well, yes"\nb,well,"1,2\n3,4,5"\n'
    assert said(load(table, None))["a"] == "well um so well yes"


def test_merged_cells_and_headers_and_time_cells(load_book, write, voice):
    write("a.wav", voice)
    rows = [
        ["subject", "audio", "Times", None, "text"],
        [None, None, "start", "end"],
        ["a", "a.wav", datetime.time(0, 0, 0, 250_000), datetime.timedelta(seconds=0.5), "one"],
        [None, None, 0.75, datetime.time(0, 0, 1)],
    ]
    merged = "A1:A2", "B1:B2", "C1:D1", "E1:E2", "A3:A4", "B3:B4", "E3:E4"
    (subject,) = load_book(rows, merged).subjects
    assert (subject.tokens, subject.recordings[0].times) == (("one",), ((0.25, 0.5), (0.75, 1)))


def test_what_a_spreadsheet_has_lost_is_named(load_book):
    with pytest.raises(lexjax.InputError, match="rounded the ids"):
        load_book([["subject", "text"], [1234567890123456789, "one"]])
    with pytest.raises(lexjax.InputError, match="row 2: text has formulas with no saved value"):
        load_book([["subject", "text"], ["a", "=A2"]])
    cohort = load_book([["subject", "text", "age"], ["a", "one", "=2024-1950"]])
    with pytest.raises(lexjax.InputError, match="age has formulas with no saved value"):
        lexjax.check(cohort)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_table_in_another_encoding(tmp_path, encoding):
    (tmp_path / "a.csv").write_text("subject\ttext\na\tnão\n", encoding)
    assert said(lexjax.load_cohort(tmp_path / "a.csv", encoding="windows-1252")) == {"a": "não"}
    with pytest.raises(lexjax.InputError, match="no encoding 'klingon'"):
        lexjax.load_cohort(tmp_path / "a.csv", encoding="klingon")


def test_the_subject_can_be_the_fold(load):
    cohort = load("subject,label,text\na,ill,x\nb,well,y\n", columns={"fold": "subject"})
    assert [(subject.id, subject.fold) for subject in cohort.subjects] == [("a", "a"), ("b", "b")]
