"""One recording as mono at 16 kHz, cut into spans and kept in the cache."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lexjax.acoustic.channels import hold_different_speakers, mix
from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.acoustic.sketches import sketch
from lexjax.acoustic.spectrum import bandwidth, noise_floors
from lexjax.cohort.cache import Cache, file_digest, json_array, read_entry, write_entry
from lexjax.cohort.decoding import decode, opened
from lexjax.cohort.model import Recording
from lexjax.cohort.rules import Rules
from lexjax.cohort.segments import Segment
from lexjax.errors import InputError

USABLE, SHORT, SILENT, OUTSIDE = "usable", "short", "silent", "outside"
_SHORTEST = SAMPLE_RATE * 25 // 1000  # one frame of openSMILE's
_FULL_SCALE = 32767 / 32768  # openSMILE wraps around above this
_DITHER = 5 / 32768  # from trough to peak: editors add this much noise to silence as they save it


class Cut(NamedTuple):
    """What came of cutting some spans from a file."""

    recording: Recording  # the usable spans
    verdicts: list[str]  # for each span
    duration: float  # of the file
    two_speakers: bool  # whether channels with different speakers were mixed


def cut_file(
    path: Path, channel: int | None, takes: Sequence[Sequence[Segment]], cache: Cache, rules: Rules
) -> list[Cut]:
    """Make a recording of each list of spans. The file is decoded once, if the cache lacks any."""
    with opened(path) as stream:
        key = file_digest(path), channel, rules.audio
        spans = ([(each.start, each.end, each.slack) for each in take] for take in takes)
        entries = [cache.path("audio", *key, each) for each in spans]
        facts = [found and json.loads(bytes(found["facts"])) for found in map(read_entry, entries)]
        if all(facts):
            return list(map(_described, entries, facts))
        signal, whole = _one_voice(path, stream, channel, rules)
    for place, (entry, take) in enumerate(zip(entries, takes, strict=True)):
        arrays, found = _cut(signal, take, rules)
        facts[place] = found | whole
        write_entry(entry, **arrays, facts=json_array(facts[place]))
    return list(map(_described, entries, facts))


def _one_voice(
    path: Path, stream: Any, channel: int | None, rules: Rules
) -> tuple[np.ndarray, dict[str, Any]]:
    channels, rate = decode(path, stream, centred=rules.audio > 1)
    if channel is not None:
        if channel >= len(channels):
            raise InputError(f"{path} has no channel {channel + 1}; correct audio_channel")
        channels = channels[channel : channel + 1]
    if rules.audio > 1:
        signal = mix(channels)
    else:
        signal = channels.sum(axis=0) / np.float32(max(channels.any(axis=1).sum(), 1))
    return signal, {
        "sound": hashlib.sha256(signal.data).hexdigest(),
        "rate": rate,
        "two_speakers": rules.audio > 1 and bool(hold_different_speakers(channels)),
    }


def _cut(
    signal: np.ndarray, take: Sequence[Segment], rules: Rules
) -> tuple[dict[str, Any], dict[str, Any]]:
    duration = len(signal) / SAMPLE_RATE
    verdicts, usable, times = [], [], []
    for segment in take:
        start, end = segment.start or 0, duration if segment.end is None else segment.end
        piece = signal[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        verdicts.append(_judge(piece) if max(start, end) <= duration + segment.slack else OUTSIDE)
        if verdicts[-1] == USABLE:
            usable.append(piece)
            times.append((start, end))
    joined = np.concatenate([signal[:0], *usable])
    if usable and rules.audio > 1:  # again, so that nothing outside the spans has any part in them
        joined -= np.float32(joined.mean(dtype=float))
    facts = {
        "verdicts": verdicts,
        "duration": duration,
        "times": times,
        "samples": len(joined),
        "bandwidth": bandwidth(joined) if usable else 0,
        "level": float(20 * np.log10(joined.std())) if usable else 0,
        "sketch": sketch(joined).hex(),
        "floors": noise_floors(joined).round(2).tolist() if usable else [],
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


def _described(entry: Path, facts: Any) -> Cut:
    outcome = [facts.pop(name) for name in Cut._fields[1:]]
    facts |= {"times": tuple(map(tuple, facts["times"])), "floors": tuple(facts["floors"])}
    facts["bandwidth"] = min(facts["bandwidth"], facts["rate"] / 2)
    return Cut(Recording(key=entry.stem, path=entry, **facts), *outcome)
