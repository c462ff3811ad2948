"""Decoding audio to mono at 16 kHz, and cutting it into spans."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort.cache import Cache, file_digest
from lexjax.cohort.model import Recording
from lexjax.errors import InputError
from lexjax.files import atomic

Span = tuple[float | None, float | None]  # seconds; None is that end of the file

USABLE, SHORT, SILENT, OUTSIDE = "usable", "short", "silent", "outside"
_SHORTEST = SAMPLE_RATE * 25 // 1000  # one frame of openSMILE's
_ROUNDING = 0.05  # seconds by which a typed end may pass the end of the file
_FULL_SCALE = 32767 / 32768  # openSMILE wraps around above this
_NEEDS_FFMPEG = {".aac", ".m4a", ".mov", ".mp4", ".webm", ".wma"}


class Cut(NamedTuple):
    """What came of cutting some spans from a file."""

    recording: Recording  # the usable spans
    verdicts: list[str]  # for each span
    duration: float  # of the file
    sound: str  # a digest of the file's samples, the same in any lossless format


def decode(path: Path) -> np.ndarray:
    """A whole file as float32 mono at 16 kHz. It is never sought in: that is inexact in MP3."""
    import soundfile
    import soxr

    if path.suffix.lower() in _NEEDS_FFMPEG:
        wav = path.with_suffix(".wav")
        raise InputError(f'{path} must be converted first: ffmpeg -i "{path}" "{wav}"')
    pieces = []
    try:
        with soundfile.SoundFile(path) as file:
            resampler = soxr.ResampleStream(file.samplerate, SAMPLE_RATE, 1)
            live = np.zeros(file.channels, bool)
            while len(block := file.read(1 << 20, "float32", always_2d=True)):
                if not np.isfinite(block).all():
                    raise InputError(f"{path} is corrupt: some of its samples are not numbers")
                live |= block.any(axis=0)
                pieces.append(resampler.resample_chunk(block.sum(axis=1)))
            pieces.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
    except soundfile.LibsndfileError as error:
        reason = error.error_string.rstrip(".")
        raise InputError(
            f"{path} is corrupt or is not audio, and cannot be decoded ({reason})"
        ) from None
    signal = np.concatenate(pieces)
    if not len(signal):
        raise InputError(f"{path} is empty: it decodes to no audio")
    # An empty channel must not halve the level of the one that holds the voice.
    signal /= max(live.sum(), 1)
    return signal


def cut_file(path: Path, requests: Sequence[Sequence[Span]], cache: Cache) -> list[Cut]:
    """Make a recording of each list of spans. The file is decoded once, if the cache lacks any."""
    try:
        content = file_digest(path)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    entries = [cache.path("audio", content, spans) for spans in requests]
    if not all(entry.exists() for entry in entries):
        signal = decode(path)
        sound = hashlib.sha256(signal.data).hexdigest()
        for entry, spans in zip(entries, requests, strict=True):
            arrays, verdicts = _cut(signal, spans)
            facts = [int(arrays["lengths"].sum()), verdicts, len(signal) / SAMPLE_RATE, sound]
            with atomic(entry) as draft:
                save_file(arrays, draft, {"cut": json.dumps(facts)})
    return [_read_cut(entry) for entry in entries]


def _cut(signal: np.ndarray, spans: Sequence[Span]) -> tuple[dict[str, np.ndarray], list[str]]:
    duration = len(signal) / SAMPLE_RATE
    verdicts, usable = [], []
    for start, end in spans:
        start, end = start or 0, duration if end is None else end
        piece = signal[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        inside = start < duration and end <= duration + _ROUNDING
        verdicts.append(_judge(piece) if inside else OUTSIDE)
        if verdicts[-1] == USABLE:
            usable.append(piece)
    samples, step = _quantise(np.concatenate([signal[:0], *usable]))
    lengths = np.array([len(piece) for piece in usable], int)
    return {"samples": samples, "step": np.array([step]), "lengths": lengths}, verdicts


def _judge(piece: np.ndarray) -> str:
    if len(piece) < _SHORTEST:
        return SHORT
    # Resampling rings at the ends of a constant offset, and ripples in between.
    inner = piece[_SHORTEST // 3 : -_SHORTEST // 3]
    return SILENT if np.ptp(inner) <= 1e-3 * np.abs(inner).max() or np.ptp(inner) < 1e-7 else USABLE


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
        samples, verdicts, duration, sound = json.loads(stored.metadata()["cut"])
    return Cut(Recording(entry, samples), verdicts, duration, sound)
