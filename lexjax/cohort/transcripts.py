"""Telling a transcript's format, and reading it as turns."""

from pathlib import Path

import regex

from lexjax.cohort.chat import read_chat
from lexjax.cohort.plain import read_plain
from lexjax.cohort.speakers import Transcript, find_participant, speaker_key
from lexjax.cohort.text import read_text
from lexjax.cohort.tokens import tokenise
from lexjax.errors import InputError
from lexjax.files import PathLike

_OTHER_SUFFIXES = """ass csv ctm doc docx eaf htm html json jsonl odt pdf rtf rttm srt stm textgrid
    trs tsv vtt xlsx xml"""
_CHAT = regex.compile(r"^\*[A-Z0-9]{1,7}:\s|^@(?:Begin|UTF8)\s*$", regex.MULTILINE)
# By content, since a file can be renamed.
_MARKUP = {
    name: regex.compile(pattern)
    for name, pattern in {
        "a Praat TextGrid": r'\A\s*(?:File type = "ooText|"ooTextFile)',
        "XML or HTML": r"(?i)\A\s*<[?!](?:xml|doctype)|</(?:html|body|p|div|span|turn|tier|w)>",
        "JSON": r"""\A\s*(?:\[\s*)?\{\s*["'][^\n]*?["']\s*:""",
        "RTF": r"\A\s*\{\\rtf",
        "PDF": r"\A%PDF-",
        "WebVTT": r"\A\s*WEBVTT|<v [^<>\n]+>",
        "SubStation subtitles": r"\A\s*\[Script Info\]",
        "RTTM, CTM or STM": r"\A(?:;;.*\n)*(?:SPEAKER )?\S+ [1AB] (?:\S+ )?\d+\.\d+ \d+\.\d+ ",
        "a table with a header": r'(?i)\A\s*(?=.*(?:start|begin|speaker|tmin))(?:"?\w+"?[\t,;])+'
        r'"?\w+"?[ \t]*\n.*[\t,;]',
        "a table of times": r"\A\s*(?:[^\t\n]*\t){1,2}\d+[.:]\d[^\t\n]*\t\d+[.:]\d",
    }.items()
}


def read_transcript(
    path: PathLike, speaker: str | None = None, *, encoding: str | None = None
) -> list[str]:
    """The participant's normalised tokens, from plain text or from CHAT.

    Args:
        path: a `.txt` or `.cha` file.
        speaker: the participant's label. By default it is PAR, Participant, Patient or Pat, else
            the one with that role in CHAT, else the only speaker.
        encoding: of a file that is neither UTF-8 nor UTF-16.

    >>> _ = Path("talk.txt").write_text("Interviewer: How are you?\\nPatient: I'm tired.")
    >>> read_transcript("talk.txt")
    ['i', 'am', 'tired']
    """
    turns, roles = read_turns(Path(path), speaker, encoding)
    if speaker is not None and not roles:
        raise InputError(f"{path} has no speaker labels to choose among")
    chosen = find_participant(str(path), roles, speaker) if roles else ""
    own = (turn.text or "" for turn in turns if speaker_key(turn.speaker) == chosen)
    return tokenise("\n".join(own))


def is_chat(path: Path) -> bool:
    return path.suffix.lower() == ".cha"


def read_turns(path: Path, speaker: str | None = None, encoding: str | None = None) -> Transcript:
    if path.suffix.lower()[1:] in _OTHER_SUFFIXES.split():
        raise InputError(f"{path} is not plain text or CHAT; save its turns as a .txt file")
    text = read_text(path, encoding=encoding)
    if is_chat(path):
        return read_chat(text, str(path))
    if _CHAT.search(text):
        raise InputError(f"{path} has CHAT's speaker codes; rename it to end in .cha")
    refuse_markup(text, str(path))
    return read_plain(text, str(path), speaker)


def refuse_markup(text: str, source: str) -> None:
    for name, pattern in _MARKUP.items():
        if pattern.search(text, 0, 10_000):
            raise InputError(f"{source} is {name}, which is not read; save its turns as plain text")
