"""A simulated cohort, for the demo and the tests. It models no real disorder."""

import io
import itertools
import re
from pathlib import Path

import numpy as np
from scipy import signal

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.errors import InputError
from lexjax.files import PathLike, atomic, refuse_foreign

_VOWELS = np.array([[730, 1090, 2440], [530, 1840, 2480], [270, 2290, 3010], [570, 840, 2410]])
_UPPER_FORMANTS = np.array([3500, 4500, 5500, 6500])  # of a uniform tube, whatever the vowel
_BANDWIDTHS = np.array([80, 100, 140, 250, 350, 450, 550])
_COMMON = """i the and a to it was of that in my so but we you with have on for just like know
    think at they when then about really day time home work week people things go get went
    little lot well some been out there because maybe year house morning night"""
_LOW = "tired alone hard sleep nothing worry never heavy slow empty lost quiet"
_BRIGHT = "friends walk enjoy garden music laugh plans good travel cook sunny busy"
_HESITANT = "um uh thing something er whatsit"
_HEADER = "subject,label,audio,transcript,decline"
_TABLE = re.compile(rf"{_HEADER}\s+((sim\d+),(case|control),\2\.wav,\2\.txt,(yes|no)\s+)*".encode())
_MOST = {"subjects": 100_000, "seconds": 3600, "words": 1_000_000}


def simulate_cohort(
    folder: PathLike,
    *,
    subjects: int = 60,
    prevalence: float = 0.4,
    effect: float = 1.0,
    seconds: float = 2.0,
    words: int = 200,
    seed: int = 0,
) -> Path:
    """Write recordings, transcripts and a table into `folder`, and return the table's path.

    The labels are `case` and `control`. Cases tend to a rougher, breathier, duller voice and to
    gloomier words. A comorbid condition, in the column `decline`, is commoner among cases: it also
    makes the voice breathier, slows it, and adds fillers.

    Args:
        folder: is made if it is not there.
        subjects, prevalence: how many there are, and the share of cases.
        effect: scales the difference between the classes. At 0 the diagnosis leaves no trace
            of its own.
        seconds, words: about how much each subject says.
        seed: of every random draw.

    >>> simulate_cohort("simulated", subjects=4, seconds=0.2).read_text().split()[1]
    'sim000,case,sim000.wav,sim000.txt,yes'
    """
    import soundfile

    for name, value in ("subjects", subjects), ("seconds", seconds), ("words", words):
        if value > _MOST[name]:
            raise InputError(f"{name} is past the limit of {_MOST[name]:,}")
    cases, table = round(subjects * prevalence), Path(folder) / "cohort.csv"
    people = [(f"sim{i:03}", i < cases, i % 5 < (3 if i < cases else 2)) for i in range(subjects)]
    _write_table(table, people)
    for index, (name, case, decline) in enumerate(people):
        rng = np.random.default_rng([seed, index])
        voice, mood = effect * (2 * case - 1) + rng.normal(size=2) * 0.8
        speech = simulate_voice(rng, seconds * rng.uniform(0.8, 1.2), voice, decline)
        soundfile.write(wav := io.BytesIO(), speech, SAMPLE_RATE, format="WAV")
        text = simulate_words(rng, round(words * rng.uniform(0.8, 1.2)), mood, decline)
        for suffix, content in ("wav", wav.getvalue()), ("txt", f"{' '.join(text)}\n".encode()):
            with atomic(table.with_name(f"{name}.{suffix}")) as file:
                file.write(content)
    return table


def _write_table(table: Path, people: list[tuple[str, bool, bool]]) -> None:
    """It goes first, as a simulated table is what shows that the files beside it are ours."""
    files = [table.with_name(f"{name}.{end}") for name, *_ in people for end in ("wav", "txt")]
    simulated = table.is_file() and bool(_TABLE.fullmatch(table.read_bytes()))
    refuse_foreign([table, *files], lambda _: simulated)
    rows = (
        f"{name},{'case' if case else 'control'},{name}.wav,{name}.txt,{'yes' if decline else 'no'}"
        for name, case, decline in people
    )
    with atomic(table) as file:
        file.write("\n".join([_HEADER, *rows, ""]).encode())


def simulate_voice(
    rng: np.random.Generator, seconds: float, severity: float, decline: bool = False
) -> np.ndarray:
    """Vowels between short pauses: glottal pulses and breath, through seven resonances."""
    pitch, tract = rng.uniform(95, 230), rng.uniform(0.9, 1.15)
    jitter = 0.012 * np.exp(0.7 * severity)
    breath = 0.03 * np.exp(0.8 * severity + 0.4 * decline)
    damping = 0.75 + 0.15 * np.tanh(severity / 2)
    length, pieces, total = round(seconds * SAMPLE_RATE), [], 0
    script = itertools.cycle(_VOWELS)  # everyone reads the same
    while total < length:
        samples = int(SAMPLE_RATE * rng.uniform(0.25, 0.45) * (1.3 if decline else 1))
        period = SAMPLE_RATE / (pitch * rng.lognormal(sigma=0.06))
        closures = np.cumsum(period * rng.lognormal(sigma=jitter, size=samples // 20)).astype(int)
        source = rng.normal(scale=breath, size=samples)
        source[closures[closures < samples]] -= 1
        vowel = signal.lfilter([1], [1, -damping], source)
        formants = tract * np.r_[next(script), _UPPER_FORMANTS]
        for formant, bandwidth in zip(formants, _BANDWIDTHS, strict=True):
            pole = np.exp(np.pi * (2j * formant - bandwidth) / SAMPLE_RATE)
            vowel = signal.lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], vowel)
        vowel -= vowel.mean()
        vowel *= signal.windows.tukey(samples, 0.2) / np.abs(vowel).max()
        pieces += [vowel, np.zeros(int(SAMPLE_RATE * rng.uniform(0.03, 0.12)))]
        total += samples + len(pieces[-1])
    return rng.uniform(0.2, 0.7) * np.concatenate(pieces)[:length] + rng.normal(0, 1e-4, length)


def simulate_words(
    rng: np.random.Generator, count: int, severity: float, decline: bool = False
) -> list[str]:
    """Words drawn one by one, by Zipf's law within each of five pools."""
    rare = [f"topic{letter}{number}" for number in range(40) for letter in "abcdefghij"]
    pools = [_COMMON.split(), rare, _LOW.split(), _BRIGHT.split(), _HESITANT.split()]
    gloom = 1 / (1 + np.exp(-1.5 * severity))
    shares = [0.5, 0.2, 0.25 * gloom, 0.25 * (1 - gloom), 0.12 if decline else 0.04]
    zipf = [1 / np.arange(2, len(pool) + 2) for pool in pools]
    chances = np.concatenate([s * z / z.sum() for s, z in zip(shares, zipf, strict=True)])
    return rng.choice(np.concatenate(pools), count, p=chances / chances.sum()).tolist()
