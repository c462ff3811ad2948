import re
import unicodedata
import xml.etree.ElementTree as ET

import numpy as np
import pytest

import lexjax
from lexjax.cohort import tokenise
from lexjax.cohort.speech import interviewers_of
from tests.helpers import centred, chat


@pytest.fixture
def read(tmp_path):
    def read(text, speaker=None):
        (tmp_path / "a.CHA").write_text(text, encoding="utf-8", newline="")
        return " ".join(lexjax.read_transcript(tmp_path / "a.CHA", speaker))

    return read


@pytest.mark.parametrize(
    ("tier", "tokens"),
    [
        ("&uh &-uh &+ca &~ba", "uh uh ca ba"),
        ("the [/] the", "the the"),
        ("<the dog> [//] the cat", "the dog the cat"),
        ("the [x 3] end", "the the the end"),
        ("so <a <big> [!] dog> [x 2]", "so a big dog a big dog"),
        ("&=laughs &=clears:throat", "<non-speech> <non-speech>"),
        ("tat [: cat] [* p:n]", "tat"),
        ("sittin(g) (be)cause blorp@n so:: ice+cream", "sitting because blorp so ice cream"),
        ("xxx yyy", "xxx xxx"),
        ("+< www (.) (1.5) 0is &*INV:mhm +... [+ exc]", ""),
        ("We'll see\n\tAnn's 2 cats", "we will see ann's <number> cats"),
    ],
)
def test_each_rule_of_the_main_tier(read, tier, tokens):
    assert read(chat("*INV:\tsecret ?", f"*PAR:\t{tier} .", "%com:\tnote", "@G:\tgem")) == tokens


def test_a_broken_dependent_tier_costs_nothing_and_quotes_nothing(read, recwarn):
    assert read(chat("*PAR:\tone two three .", "%mor:\tn|one", "%gra:\t9|")) == "one two three"
    assert not recwarn


def test_saving_on_windows_changes_nothing(read):
    text = chat("*PAR:\tone\n\ttwo .", "*INV:\tno .")
    assert read("\ufeff" + text.replace("\n", "\r\n")) == read(text.replace("\t", " ")) == "one two"


def test_the_participant_is_named_or_par_or_found_by_role(read):
    lines = "*CHI:\tchild .", "*MOT:\tmother ."
    assert read(chat(*lines, who="CHI Target_Child, MOT Mother")) == "child"
    assert read(chat(*lines, who="CHI Target_Child, MOT Mother"), "mot") == "mother"
    with pytest.raises(lexjax.InputError, match="one of CHI, MOT"):
        read(chat(*lines, who="CHI Participant, MOT Participant"))
    with pytest.raises(lexjax.InputError, match="no speaker PAR; name one of CHI, MOT"):
        read(chat(*lines, who="CHI Target_Child, MOT Mother"), "PAR")


def test_bullets_are_the_participants_spans_less_the_interviewers(load, write, voice, tmp_path):
    write("a.wav", voice)
    (tmp_path / "a.cha").write_text(
        chat(
            "*INV:\twhat ? \x150_150\x15",
            "*PAR:\tone \x15100_300\x15 two . \x15500_700\x15",
            "*PAR:\tthree .",
        )
    )
    cohort = load("subject,label,audio,transcript\na,ill,a.wav,a.cha\nb,well\n")
    own, theirs = cohort.subjects[0], interviewers_of(cohort).subjects[0]
    assert (own.tokens, theirs.tokens) == (("one", "two", "three"), ("what",))
    expected = centred(voice[2400:4800], voice[8000:11_200])
    np.testing.assert_allclose(np.concatenate(own.spans()), expected, atol=2e-5)
    np.testing.assert_allclose(theirs.spans(), [centred(voice[:2400])], atol=2e-5)


def words_in_xml(node):
    """What TalkBank's own parse says was spoken, under our documented rules."""
    tag = node.tag.partition("}")[2]
    if tag == "happening":
        yield "[event]"
    elif tag == "w" and node.get("type") != "omission":
        spelling, repeated = node.text or "", False
        for part in node:
            kind = part.tag.partition("}")[2], part.get("type")
            repeated ^= part.get("label") == "repeated-segment"
            inside = part.text if kind[0] == "shortening" else " " * (kind == ("wk", "cmp"))
            spelling += "" if repeated else inside + (part.tail or "")
        letters = (c for c in spelling if unicodedata.category(c)[0] in "LMN" or c in "' _/-")
        word = re.sub("[ˈˌː]", "", "".join(letters))
        yield {"www": "", "yyy": "xxx", "xx": "xxx"}.get(word.lower(), word)
    elif tag not in ("w", "otherSpokenEvent", "mor", "pho", "mod", "a"):
        for child in node:
            yield from words_in_xml(child)


def test_talkbanks_test_files_agree_with_their_xml(real_data):
    paths, compared, differing = sorted((real_data / "chat/good").glob("*.cha")), 0, {}
    for path in paths:
        root = ET.parse(real_data / f"chat/good-xml/{path.stem}.xml").getroot()
        for speaker in (each.get("id") for each in root.findall(".//{*}participant")):
            utterances = [u for u in root.findall("{*}u") if u.get("who") == speaker]
            expected = tokenise(" ".join(word for u in utterances for word in words_in_xml(u)))
            compared += len(expected)
            if (found := lexjax.read_transcript(path, speaker)) != expected:
                differing[path.name, speaker] = found, expected
    assert differing == {}
    assert len(paths) == 341
    assert compared > 2600
