"""From a transcript to tokens, normalised as in Villatoro-Tello et al. (2021)."""

import unicodedata
from pathlib import Path

import regex

from lexjax.cohort.chat import read_chat
from lexjax.cohort.text import read_text
from lexjax.errors import InputError
from lexjax.files import PathLike

NON_SPEECH, NUMBER = "<non-speech>", "<number>"

_APOSTROPHES = regex.compile("[\u2018\u2019\u02bc\u00b4`]")
_INVISIBLE = regex.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_LETTER = r"[\p{L}\p{M}\p{N}\u200c\u200d]"
_TOKEN = regex.compile(
    rf"""(?P<number> <number> | (?>\p{{Nd}}+ (?:[.,:]\p{{Nd}}+)*) (?!{_LETTER}) )
       | (?P<event> <[^\s<>][^<>\n]{{0,60}}> | \[[^\[\]\n]{{1,60}}\] )
       | (?=[\p{{L}}\p{{N}}]) {_LETTER}+ (?:'{_LETTER}+)*""",
    regex.VERBOSE,
)
_IRREGULAR = {
    "can't": ["can", "not"],
    "cannot": ["can", "not"],
    "won't": ["will", "not"],
    "shan't": ["shall", "not"],
    "ain't": ["is", "not"],
    "let's": ["let", "us"],
    "y'all": ["you", "all"],
}
_ENDINGS = {"n't": "not", "'ll": "will", "'re": "are", "'ve": "have", "'m": "am", "'d": "would"}
# After any other word, 's may be a possessive, which stays one token.
_TAKE_IS = {
    "he",
    "she",
    "it",
    "that",
    "there",
    "here",
    "what",
    "who",
    "where",
    "when",
    "why",
    "how",
}
_CHAT_TIER = regex.compile(r"^\*[A-Z0-9]{1,7}:\s", regex.MULTILINE)
_OTHER_FORMATS = {".csv", ".doc", ".docx", ".json", ".rtf", ".srt", ".tsv", ".vtt"}


def tokenise(text: str) -> list[str]:
    """Lower-case tokens without punctuation. Fillers stay, since position drives the score.

    >>> tokenise("Um, we'll see Ann's 2 cats [laughs]")
    ['um', 'we', 'will', 'see', "ann's", '<number>', 'cats', '<non-speech>']
    """
    plain = _APOSTROPHES.sub("'", _INVISIBLE.sub("", text))
    tokens = []
    for match in _TOKEN.finditer(unicodedata.normalize("NFC", plain.lower())):
        if match["number"]:
            tokens.append(NUMBER)
        elif match["event"]:
            tokens.append(NON_SPEECH)
        else:
            tokens.extend(_expand(match[0]))
    return tokens


def _expand(word: str) -> list[str]:
    if "'" not in word or word in _IRREGULAR:
        return _IRREGULAR.get(word, [word])
    if word.endswith("'s") and word[:-2] in _TAKE_IS:
        return [word[:-2], "is"]
    for ending, full in _ENDINGS.items():
        if word.endswith(ending) and word != ending:
            return [*tokenise(word.removesuffix(ending)), full]
    return [word]


def read_transcript(path: PathLike, speaker: str | None = None) -> list[str]:
    """The participant's normalised tokens, from plain text or from CHAT.

    Args:
        speaker: the participant's code in a CHAT file. By default it is PAR, else the one speaker
            whose role is Participant or begins with Target_.
    """
    path = Path(path)
    if is_chat(path):
        return tokenise(
            "\n".join(turn.text for turn in read_chat(path, speaker) if turn.participant)
        )
    if speaker is not None:
        raise InputError(f"{path} is plain text, which has no speakers to choose among")
    return tokenise(transcript_text(path))


def is_chat(path: Path) -> bool:
    return path.suffix.lower() == ".cha"


def transcript_text(path: Path) -> str:
    """The words of a plain-text transcript, all of which are the participant's."""
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{path} is not plain text; save the participant's words as a .txt file")
    if _CHAT_TIER.search(text := read_text(path)):
        raise InputError(f"{path} has CHAT's speaker codes; rename it to end in .cha")
    return text
