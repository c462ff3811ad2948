"""Recognising a recording in another encoding, from a few hundred bytes."""

import numpy as np

_PERIOD = 8192  # samples: at 16 kHz, frequencies 1.95 Hz apart
_LOWEST, _BITS = 100, 1024  # from 200 to 2,200 Hz, which every codec and telephone keeps
_BLOCK = 32
_FADE = np.sin(np.linspace(0, np.pi / 2, 320)) ** 2

# The share of the strong frequencies at which copies may differ. Two recordings differ at about
# half, even of one voice; at fewer, by chance, if they last under a period.
_MOST_DIFFERING = np.array([0.25, 0.15])
_FEWEST_SHARED = 200
_ORDERS, _NEIGHBOURS = 48, 4


def sketch(signal: np.ndarray) -> bytes:
    """Which of 1,024 frequencies are strong in a signal, and which outdo their two neighbours.

    That fine grain is as random as the voice's own jitter, and so is one recording's alone.
    Delay, gain and filtering leave it as it is, and a codec does where the signal is strong.
    Under a quarter of a second has no sketch.
    """
    if len(signal := _sounding(signal)) < _PERIOD // 2:
        return b""
    whole = len(signal) // _PERIOD * _PERIOD
    folded = signal[:whole].reshape(-1, _PERIOD).sum(axis=0, dtype=float)
    folded[: len(signal) - whole] += signal[whole:]
    # Abrupt ends would leave one ripple on the spectra of all recordings of one length.
    ends = np.r_[np.arange(len(_FADE)), len(signal) - 1 - np.arange(len(_FADE))]
    folded -= np.bincount(ends % _PERIOD, signal[ends] * np.tile(1 - _FADE, 2), _PERIOD)
    size = np.abs(np.fft.rfft(folded))[_LOWEST - 1 : _LOWEST + _BITS + 1]
    around = size[:-2] + size[1:-1] + size[2:]
    strong = around > np.sort(around)[2 * _BITS // 3]
    peaks = strong & (size[1:-1] ** 2 > size[:-2] * size[2:])
    return np.packbits([strong, peaks]).tobytes() + bytes([len(signal) < _PERIOD])


def _sounding(signal: np.ndarray) -> np.ndarray:
    """Without any silence that a codec put around it: all but a thousandth of each end's energy."""
    blocks = signal[: len(signal) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    energy = np.r_[0, np.cumsum(np.einsum("ij,ij->i", blocks, blocks), dtype=float)]
    first, last = np.searchsorted(energy, energy[-1] * np.array([0.001, 0.999])) * _BLOCK
    return signal[first:last]


def alike(sketches: list[bytes]) -> set[tuple[int, int]]:
    """Pairs of sketches of one recording, in n log n time.

    Sorted by a random choice of their bits, like sketches tend to stand side by side. So each is
    compared with its neighbours alone, in many such orders.
    """
    packed = np.frombuffer(b"".join(sketches), np.uint8).reshape(-1, 2 * _BITS // 8 + 1)
    limits, packed = _MOST_DIFFERING[packed[:, -1]], packed[:, :-1].copy()
    bits, (strong, peaks) = np.unpackbits(packed.T, axis=0), np.hsplit(packed.view(np.uint64), 2)
    rng, pairs = np.random.default_rng(0), set()
    for _ in range(_ORDERS):
        order = np.argsort(2 ** np.arange(62) @ bits[rng.choice(len(bits), 62, replace=False)])
        for a, b in ((order[step:], order[:-step]) for step in range(1, _NEIGHBOURS + 1)):
            both = strong[a] & strong[b]
            shared = np.bitwise_count(both).sum(axis=1)
            differing = np.bitwise_count(both & (peaks[a] ^ peaks[b])).sum(axis=1)
            same = (shared > _FEWEST_SHARED) & (differing < np.fmin(limits[a], limits[b]) * shared)
            pairs |= set(map(tuple, np.sort([a[same], b[same]], axis=0).T.tolist()))
    return pairs
