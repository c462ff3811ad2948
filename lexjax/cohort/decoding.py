"""Decoding a recording whole, whatever its container and its name, or saying why not."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from lexjax.acoustic.pieces import SAMPLE_RATE
from lexjax.cohort import limits
from lexjax.cohort.segments import Audio, Clip
from lexjax.cohort.text import unreadable
from lexjax.errors import InputError

_SUFFIXES = """3ga 3gp aac aif aiff amr au avi caf flac m4a m4v mka mkv mov mp3 mp4 oga ogg opus sph
    w64 wav webm wma wmv"""
SUFFIXES = {f".{suffix}" for suffix in _SUFFIXES.split()}

_AGAIN = "copy or export it again"
_BLOCK = 1 << 18  # samples
_PADDING = 0.15  # seconds by which a codec may move the length of a file, or the time of a frame
_TAGS = b"ID3", b"TAG", b"APETAGEX"
_STATE_THEIR_LENGTH = "aiff", "au", "flac", "mov", "nistsphere", "wav"
_NO_GAPS = "flac", "ogg"  # elsewhere a gap in time is silence that the recorder did not store
# What programs write for the size of a WAV's data while they do not know it yet.
_UNKNOWN_SIZES = range(0x7FFF0000, 0x80000001), range(0xFFFFFF00, 1 << 32), range(1)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Any]:
    """A file's audio stream, once its header has shown that it can be read."""
    import av

    try:
        with path.open("rb") as file:
            # A playlist under a recording's name must not open other files, or the network.
            options = {"protocol_whitelist": "none"}
            if re.fullmatch(rb"RIFF....WAVE", file.read(12), re.DOTALL):
                streamed = _lacks_its_size(path, file)
                options["ignore_length"] = str(int(streamed))
                options |= {"max_size": str(_BLOCK), "max_probe_packets": "1"}  # for speed
            file.seek(0)
            # Before PyAV 19, a tag that is not UTF-8 is an error.
            lenient: Any = {"metadata_errors": "ignore"} if int(av.__version__[:2]) < 19 else {}
            with av.open(file, "r", container_options=options, **lenient) as held:
                if not held.streams.audio:
                    raise InputError(f"{path} holds no audio; {_AGAIN}")
                _check_length(path, _promised(held.streams.audio[0]) or 0)
                yield held.streams.audio[0]
    except av.FFmpegError as error:
        reason = (error.strerror or "").lower()
        raise InputError(f"{path} is corrupt or is not audio ({reason}); {_AGAIN}") from None
    except OSError as error:
        raise unreadable(path, error) from None


def duration(path: Path) -> float:
    """In seconds, from the header if that has it."""
    with opened(path) as stream:
        return _promised(stream) or decode(path)[0].shape[1] / SAMPLE_RATE


def decode(path: Audio, *, centred: bool = True) -> tuple[np.ndarray, int]:
    """A whole file or clip as float32 (channels, samples) at 16 kHz, and its own lowest rate.

    Args:
        centred: take away each channel's constant offset.
    """
    parts = [(_resampled(path, *run, centred), run[1]) for run in _runs(path)]
    if not any(part.size for part, _ in parts):
        raise InputError(f"{path} is empty: it decodes to no audio; {_AGAIN}")
    signals, rates = zip(*parts, strict=True)
    if len(signals) == 1:
        return signals[0], rates[0]
    channels = max(map(len, signals))
    return np.hstack([np.resize(x, (channels, x.shape[1])) for x in signals]), min(rates)


def _runs(path: Audio) -> Iterator[tuple[Iterator[np.ndarray], int, int]]:
    """Blocks, with their rate and channels. Files that were joined can change either."""
    if isinstance(path, Clip):
        blocks = (path.samples[at : at + _BLOCK] for at in range(0, len(path.samples), _BLOCK))
        yield blocks, path.rate, path.samples.shape[1]
        return
    with opened(path) as stream:
        for (rate, channels, _), frames in itertools.groupby(_frames(path, stream), _shape):
            yield _blocks(frames, channels), rate, channels


def _shape(frame: Any) -> tuple[int, int, str]:
    return frame.rate, frame.layout.nb_channels, frame.format.name


def _frames(path: Path, stream: Any) -> Iterator[Any]:
    """Every frame in order, or an error once it is plain that some are lost."""
    import av

    # A phone's AMR marks a pause with packets that FFmpeg cannot decode.
    is_amr = stream.codec_context.name.startswith("amr")
    seconds, due, failed, joined = 0.0, 0.0 if is_amr else None, False, False
    for packet in stream.container.demux(stream):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            # Joined MP3s have a tag in between, and a recorder can stop within its last packet.
            is_tag = bytes(packet).startswith(_TAGS)
            joined, failed = joined or is_tag, failed or not (is_tag or is_amr)
            continue
        for frame in frames:
            gap = 0 if due is None or frame.time is None else frame.time - due
            if failed or (gap > _PADDING and _kind(stream) in _NO_GAPS):
                raise InputError(
                    f"{path} is corrupt: decoding stopped at {seconds:.1f} s; {_AGAIN}"
                )
            if gap > (0.01 if is_amr else _PADDING):
                _check_length(path, seconds := seconds + gap)
                yield from _silence(frame, gap)
            length = frame.samples / frame.rate
            due = None if frame.time is None else frame.time + length
            _check_length(path, seconds := seconds + length)
            yield frame
    if seconds < (promised := _promised(stream) or 0) - _PADDING and not joined:
        raise InputError(
            f"{path} is corrupt or cut short: its header promises {promised:.1f} s, and decoding "
            f"stopped at {seconds:.1f} s; {_AGAIN}"
        )


def _silence(like: Any, seconds: float) -> Iterator[Any]:
    import av

    for left in range(round(seconds * like.rate), 0, -_BLOCK):
        frame = av.AudioFrame(like.format.name, like.layout.name, min(left, _BLOCK))
        frame.rate = like.rate
        for plane in frame.planes:
            plane.update(bytes([128 * like.format.name.startswith("u8")]) * plane.buffer_size)
        yield frame


def _resampled(
    path: Audio, blocks: Iterator[np.ndarray], rate: int, channels: int, centred: bool
) -> np.ndarray:
    import soxr

    resampler, pieces = soxr.ResampleStream(rate, SAMPLE_RATE, channels), []
    offset = None if centred else np.zeros(channels, np.float32)
    for x in blocks:
        full_scale = np.float32(1 if x.dtype.kind == "f" else 2 ** (8 * x.itemsize - 1))
        block = x.astype(np.float32, order="C") / full_scale - (x.dtype.kind == "u")
        if not np.isfinite(block).all():
            raise InputError(f"{path} is corrupt: some samples are not numbers; export it again")
        if offset is None:  # most of it goes before resampling, which would ring at both ends
            offset = block.mean(axis=0, dtype=float).astype(np.float32)
        pieces.append(resampler.resample_chunk(block - offset).T)
    pieces.append(resampler.resample_chunk(np.zeros((0, channels), np.float32), last=True).T)
    signal = np.empty((channels, sum(piece.shape[1] for piece in pieces)), np.float32)
    np.concatenate(pieces, axis=1, out=signal)
    if centred and signal.size:
        signal -= signal.mean(axis=1, keepdims=True, dtype=float).astype(np.float32)
    return signal


def _blocks(frames: Iterator[Any], channels: int) -> Iterator[np.ndarray]:
    """(samples, channels), of one size in every container so that copies decode alike."""
    import av

    queue = av.AudioFifo()
    for frame in itertools.chain(frames, [None]):
        if frame is not None:
            frame.pts = None
            queue.write(frame)
        while block := queue.read(_BLOCK, partial=frame is None):
            x = block.to_ndarray()
            yield x.T if block.format.is_planar else x.reshape(-1, channels)


def _kind(stream: Any) -> str:
    return stream.container.format.name.partition(",")[0]


def _promised(stream: Any) -> float | None:
    """The length in seconds, if a header states it. Otherwise FFmpeg guesses from the bit rate."""
    kind, container = _kind(stream), stream.container
    has_xing_header = kind == "mp3" and stream.start_time  # which states the encoder's delay
    if (kind in _STATE_THEIR_LENGTH or has_xing_header) and stream.duration:
        return float(stream.duration * stream.time_base)
    if kind == "matroska" and container.duration and len(container.streams) == 1:
        return (container.duration - max(container.start_time or 0, 0)) / 1e6
    return None


def _check_length(path: Path, seconds: float) -> None:
    if seconds > limits.RECORDING_HOURS * 3600:
        raise InputError(f"{path} is past the limit of {limits.RECORDING_HOURS} hours; divide it")


def _lacks_its_size(path: Path, file: BinaryIO) -> bool:
    """Whether a WAV's header lacks its size. A wrong size is an error, which decoders pass over."""
    while len(chunk := file.read(8)) == 8 and chunk[:4] != b"data":
        size = int.from_bytes(chunk[4:], "little")
        file.seek(size + size % 2, 1)
    size, start = int.from_bytes(chunk[4:], "little"), file.tell()
    spare = path.stat().st_size - start - size
    file.seek(start + size)
    rest = file.read(1024).lstrip(b"\0")
    follows = re.match(rb"(?!RIFF)([ -~]{4})(....)", rest, re.DOTALL)
    more_chunks = rest.startswith(_TAGS) or (
        follows and int.from_bytes(follows[2], "little") <= spare - 8
    )
    if len(chunk) < 8 or 0 <= spare < 1024 or (spare > 0 and more_chunks):
        return False
    if any(size in sizes for sizes in _UNKNOWN_SIZES):
        return True
    raise InputError(
        f"the header of {path} and the file's size disagree: it promises {size:,} bytes of audio, "
        f"and the file has {size + spare:,}; {_AGAIN}"
    )
