"""Simulated inputs for the array kernels, and the same kernels in plain Python and SciPy."""

from collections import Counter

import numpy as np
from scipy import fft, linalg, signal, special, stats

from benchmarks.harness import CORES, Job

K = 500
COMPARED = 160_000  # samples of a filter's output


def folds(runs: int, subjects: int) -> tuple[np.ndarray, np.ndarray]:
    """Labels (subjects,), and who is held out (runs, subjects)."""
    return np.arange(subjects) % 10 < 3, np.random.default_rng(1).random((runs, subjects)) < 0.2


def documents(subjects: int = 142) -> list[list[str]]:
    rng = np.random.default_rng(0)
    return [[f"w{number}" for number in rng.zipf(1.2, 1400) % 8000] for _ in range(subjects)]


def audio(hours: float) -> np.ndarray:
    noise = np.random.default_rng(0).standard_normal(round(hours * 3600 * 16_000), np.float32)
    return signal.lfilter(np.float32([1]), np.float32([1, -1.6, 0.9]), noise)


def mean_vectors(subjects: int = 416) -> tuple[np.ndarray, np.ndarray]:
    """Features (subjects, 32), and a confounder that shifts them."""
    confounder = np.arange(subjects) % 4 < 2
    noise = np.random.default_rng(0).normal(size=(subjects, 32))
    return noise + confounder[:, None] * np.linspace(0, 1, 32), confounder


def lexical(runs: int) -> Job:
    def lexicon(sums: Counter, counts: Counter) -> dict[str, float]:
        most = max(counts.values())
        return {t: sums[t] / most for t in sorted(sums, key=lambda t: (-sums[t], t))[:K]}

    tallies = []
    for document in documents():
        sums: Counter = Counter()
        for position, term in enumerate(document):
            sums[term] += 1e-4 ** ((position / (K - 1)) ** 0.8)
        tallies.append((sums, Counter(document)))
    own_lexicons = [lexicon(*tally) for tally in tallies]
    labels, held_out = folds(runs, len(tallies))

    def class_lexicon(members: np.ndarray) -> dict[str, float]:
        sums, counts = Counter(), Counter()
        for subject in np.flatnonzero(members):
            sums.update(tallies[subject][0])
            counts.update(tallies[subject][1])
        return lexicon(sums, counts)

    def features(trains: np.ndarray) -> np.ndarray:
        classes = class_lexicon(trains & labels), class_lexicon(trains & ~labels)
        found = {t: [c[t] for c in classes if t in c] for t in classes[0] | classes[1]}
        columns = sorted(found, key=lambda t: (-max(found[t]), t))[:K]
        shared = [(t, sum(found[t]), len(found[t])) for t in columns]
        rows = []
        for own in own_lexicons:
            row = [(total + own.get(t, 0)) * (count + (t in own)) for t, total, count in shared]
            for c in classes:
                row += stats.spearmanr(list(c.values()), [own.get(t, 0) for t in c])
            rows.append(row)
        return np.sum(rows, axis=1)

    return Job(lambda: [features(~row) for row in held_out])


def masks(runs: int) -> Job:
    x, confounder = mean_vectors()
    labels, held_out = folds(runs, len(x))

    def mask(members: np.ndarray) -> np.ndarray:
        pair = x[members & confounder].T, x[members & ~confounder].T
        return special.softmax(1 / (1 + np.array(list(map(stats.wasserstein_distance, *pair)))))

    return Job(lambda: [[mask(~row & ~labels), mask(~row & labels)] for row in held_out])


def zff(hours: float, taps: np.ndarray) -> Job:
    x, delay = audio(hours), len(taps) // 2 + 1

    def work() -> np.ndarray:
        with fft.set_workers(CORES):
            return signal.oaconvolve(x, taps.astype(np.float32))[delay : delay + len(x)]

    return Job(work, lambda y: y[:COMPARED])


def residual(hours: float) -> Job:
    x, hann = np.pad(audio(hours), 800), signal.get_window("hann", 400)

    def work() -> np.ndarray:
        out = np.zeros(len(x))
        for start in range(400, len(x) - 800, 80):
            frame = x[start : start + 400] * hann
            r = np.correlate(np.concatenate([frame, np.zeros(18)]), frame)
            if r[0]:
                inverse = np.concatenate(
                    [[1], -linalg.solve_toeplitz(r[:-1], r[1:], check_finite=False)]
                )
                out[start : start + 400] += (
                    np.convolve(x[start - 18 : start + 400], inverse, "valid") * hann
                )
        return out[800:-800] / 2.5

    return Job(work, lambda y: y[:COMPARED])
