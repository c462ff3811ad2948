"""Decoding audio to mono at 16 kHz, and cutting it into spans."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.acoustic.spectrum import bandwidth
from lexjax.cohort import limits
from lexjax.cohort.cache import Cache, file_digest
from lexjax.cohort.model import Recording
from lexjax.cohort.text import unreadable
from lexjax.errors import InputError
from lexjax.files import atomic

Span = tuple[float | None, float | None]  # seconds; None is that end of the file

USABLE, SHORT, SILENT, OUTSIDE = "usable", "short", "silent", "outside"
_SHORTEST = SAMPLE_RATE * 25 // 1000  # one frame of openSMILE's
_ROUNDING = 0.05  # seconds by which a typed end may pass the end of the file
_FULL_SCALE = 32767 / 32768  # openSMILE wraps around above this
_UNKNOWN_LENGTH = 2**62  # what a streamed file's header claims
_NEEDS_FFMPEG = {".aac", ".m4a", ".mov", ".mp4", ".webm", ".wma"}
SUFFIXES = {*_NEEDS_FFMPEG, ".aif", ".aiff", ".caf", ".flac", ".mp3", ".ogg", ".opus", ".wav"}
_DITHER = 5 / 32768  # from trough to peak: editors add this much noise to silence as they save it


class Cut(NamedTuple):
    """What came of cutting some spans from a file."""

    recording: Recording  # the usable spans
    verdicts: list[str]  # for each span
    duration: float  # of the file


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    """A sound file, once its header has shown that it can be read."""
    import soundfile

    if path.suffix.lower() in _NEEDS_FFMPEG:
        wav = path.with_suffix(".wav")
        raise InputError(f'{path} must be converted first: ffmpeg -i "{path}" "{wav}"')
    try:
        with soundfile.SoundFile(path) as file:
            if file.frames < _UNKNOWN_LENGTH:
                _check_length(path, file.frames / file.samplerate)
            yield file
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".")
        raise InputError(
            f"{path} is corrupt or is not audio ({reason}); copy or export it again"
        ) from None


def _check_length(path: Path, seconds: float) -> None:
    if seconds > limits.RECORDING_HOURS * 3600:
        raise InputError(f"{path} is past the limit of {limits.RECORDING_HOURS} hours; divide it")


def decode(path: Path) -> tuple[np.ndarray, int]:
    """A whole file as float32 mono at 16 kHz, and its own rate. Seeking is inexact in MP3."""
    import soxr

    pieces, frames = [], 0
    with opened(path) as file:
        resampler = soxr.ResampleStream(file.samplerate, SAMPLE_RATE, 1)
        live = np.zeros(file.channels, bool)
        while len(block := file.read(1 << 20, "float32", always_2d=True)):
            if not np.isfinite(block).all():
                raise InputError(
                    f"{path} is corrupt: some samples are not numbers; export it again"
                )
            _check_length(path, (frames := frames + len(block)) / file.samplerate)
            live |= block.any(axis=0)
            pieces.append(resampler.resample_chunk(block.sum(axis=1)))
        pieces.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
    signal = np.concatenate(pieces)
    if not len(signal):
        raise InputError(f"{path} is empty: it decodes to no audio; copy or export it again")
    # An empty channel must not halve the level of the one that holds the voice.
    signal /= max(live.sum(), 1)
    return signal, file.samplerate


def cut_file(path: Path, requests: Sequence[Sequence[Span]], cache: Cache) -> list[Cut]:
    """Make a recording of each list of spans. The file is decoded once, if the cache lacks any."""
    try:
        with path.open("rb"), opened(path):
            content = file_digest(path)
    except OSError as error:
        raise unreadable(path, error) from None
    entries = [cache.path("audio", content, spans) for spans in requests]
    if not all(entry.exists() for entry in entries):
        signal, rate = decode(path)
        whole = {"sound": hashlib.sha256(signal.data).hexdigest(), "rate": rate}
        for entry, spans in zip(entries, requests, strict=True):
            arrays, facts = _cut(signal, spans)
            with atomic(entry) as draft:
                save_file(arrays, draft, {"cut": json.dumps(facts | whole)})
    return [_read_cut(entry) for entry in entries]


def _cut(signal: np.ndarray, spans: Sequence[Span]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    duration = len(signal) / SAMPLE_RATE
    verdicts, usable, times = [], [], []
    for start, end in spans:
        start, end = start or 0, duration if end is None else end
        piece = signal[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        verdicts.append(_judge(piece) if max(start, end) <= duration + _ROUNDING else OUTSIDE)
        if verdicts[-1] == USABLE:
            usable.append(piece)
            times.append((start, end))
    joined = np.concatenate([signal[:0], *usable])
    facts = {
        "verdicts": verdicts,
        "duration": duration,
        "times": times,
        "samples": len(joined),
        "bandwidth": bandwidth(joined) if usable else 0,
        "level": float(20 * np.log10(joined.std())) if usable else 0,
    }
    samples, step = _quantise(joined)
    lengths = np.array([len(piece) for piece in usable], int)
    return {"samples": samples, "step": np.array([step]), "lengths": lengths}, facts


def _judge(piece: np.ndarray) -> str:
    if len(piece) < _SHORTEST:
        return SHORT
    # Resampling rings at the ends of a constant offset, and ripples in between.
    inner = piece[_SHORTEST // 3 : -_SHORTEST // 3]
    return SILENT if np.ptp(inner) <= max(1e-3 * np.abs(inner).max(), _DITHER) else USABLE


def _quantise(signal: np.ndarray) -> tuple[np.ndarray, np.float32]:
    """16-bit samples and the size of a step: exact for 16-bit audio, and fine for quiet audio.

    A signal that passes full scale is turned down. Clipping would change its shape.
    """
    peak = float(max(signal.max(initial=0), -signal.min(initial=0))) or 1.0
    if peak > _FULL_SCALE:
        signal *= _FULL_SCALE / peak
        peak = _FULL_SCALE
    step = np.float32(2.0 ** np.ceil(np.log2(peak / 32767)))
    signal /= step
    return np.rint(signal, out=signal).astype(np.int16), step


def _read_cut(entry: Path) -> Cut:
    with safe_open(entry, "numpy") as stored:
        facts = json.loads(stored.metadata()["cut"])
    verdicts, duration = facts.pop("verdicts"), facts.pop("duration")
    facts["times"] = tuple(map(tuple, facts["times"]))
    facts["bandwidth"] = min(facts["bandwidth"], facts["rate"] / 2)
    return Cut(Recording(key=entry.stem, path=entry, **facts), verdicts, duration)
