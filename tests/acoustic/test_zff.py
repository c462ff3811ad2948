from itertools import accumulate

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import signal

import lexjax
from lexjax.acoustic import active_samples, median_period, trend_window, zff_kernel
from lexjax.numerics import enable_x64


def by_definition(samples, window):
    """A difference, four running sums and three trend removals, in exact integers."""
    half, pad = window // 2, 2 * window
    y = np.diff(np.array([0] * (pad + 1) + [int(s) for s in samples] + [0] * pad, object))
    for _ in range(4):
        y = np.array(list(accumulate(y)), object)
    for _ in range(3):
        sums = np.array(list(accumulate(y, initial=0)), object)
        y = window * y[half:-half] - (sums[window:] - sums[:-window])
    return (y[pad - 3 * half :][: len(samples)] / window**3).astype(float)


def error(actual, expected):
    return np.abs(actual - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize("window", [3, 81, 241, 513, 515, 1201])
def test_matches_the_definition(rng, window):
    samples = rng.integers(-3000, 3000, 20_000) + 500
    expected = by_definition(samples, window)
    assert error(lexjax.zero_frequency_filter(samples, window=window), expected) < 1e-5
    with enable_x64(True):
        assert error(lexjax.zero_frequency_filter(samples, window=window), expected) < 1e-11


def test_stays_exact_to_the_end_of_half_an_hour(rng):
    samples = rng.integers(-3000, 3000, 30 * 60 * 16_000, np.int16) + 500
    filtered = lexjax.zero_frequency_filter(samples, window=161)
    assert error(filtered[-4000:], by_definition(samples[-5000:], 161)[-4000:]) < 1e-5
    whole = signal.oaconvolve(samples.astype(float), zff_kernel(161))[240:][: len(samples)]
    assert error(filtered, whole) < 1e-5


@pytest.mark.parametrize(
    "kernel", [lexjax.lp_residual, lambda x: lexjax.zero_frequency_filter(x, window=101)]
)
def test_pieces_equal_the_whole_under_jit_and_vmap(rng, kernel):
    batch = rng.normal(size=(2, 270_001)).astype(np.float32)
    in_pieces = kernel(batch)
    assert error(jax.jit(jax.vmap(kernel))(batch), in_pieces) < 1e-5
    assert error(kernel(batch[1]), in_pieces[1]) == 0
    assert kernel(jnp.ones(7)).shape == kernel(np.ones(7)).shape == (7,)
    assert kernel(np.ones(0)).shape == (0,)


def test_finds_one_closure_in_each_cycle_of_real_voices(real_data):
    import soundfile

    hits, delays = [], []
    for path in sorted((real_data / "glottal").glob("*-speech.flac")):
        speech, _ = soundfile.read(path)
        egg, _ = soundfile.read(str(path).replace("-speech", "-egg"))
        slope = np.diff(egg)
        slope *= np.sign(np.mean(slope**3))  # closing is the sharper edge
        similarity = signal.correlate(egg, egg)[len(egg) - 1 :]
        cycle = 32 + np.argmax(similarity[32:270])
        closures = signal.find_peaks(slope, distance=0.7 * cycle)[0][3:-3]

        period = median_period(speech)
        assert period == pytest.approx(np.median(np.diff(closures)), rel=0.03)
        y = lexjax.zero_frequency_filter(speech, window=trend_window(period))
        crossings = np.flatnonzero((y[:-1] > 0) & (y[1:] <= 0))  # by these recordings' polarity
        counts, _ = np.histogram(crossings, (closures[:-1] + closures[1:]) / 2)
        hits += list(counts == 1)
        offsets = crossings - closures[:, None]
        delays.append(np.median(offsets[np.arange(len(offsets)), abs(offsets).argmin(1)]) / 16)
    assert len(delays) == 10
    assert np.mean(hits) >= 0.98
    assert np.abs(delays).max() <= 1  # milliseconds; the other direction misses by 1.1 to 3.8


@pytest.mark.parametrize("pitch", [60, 110, 220, 440])
def test_the_median_period_is_the_fundamental(rng, pitch):
    period = round(16_000 / pitch)
    pulses = np.arange(16_000) % period == 0
    voice = signal.lfilter([1], [1, -1.85, 0.94], pulses) + rng.normal(0, 0.02, 16_000)
    assert median_period(voice) == period


def test_without_a_pitch_the_window_is_10_ms(rng):
    for unvoiced in rng.normal(size=16_000), np.zeros(500), np.zeros(0):
        assert trend_window(median_period(unvoiced)) == 161


def test_pauses_are_left_out_and_a_sustained_vowel_is_kept(rng):
    vowel = np.sin(np.arange(16_000) / 10)
    assert active_samples(vowel).all()
    for noise in 0, 1e-4, 0.05:
        recording = np.pad(vowel, 16_000) + rng.normal(0, noise, 48_000)
        active = active_samples(recording)
        assert active[16_000:32_000].all()
        assert active.sum() <= 16_000 + 4 * 160


@pytest.mark.parametrize("window", [80, 1, 8.5])
def test_a_bad_window_is_refused(window):
    with pytest.raises(lexjax.InputError, match="odd number"):
        lexjax.zero_frequency_filter(np.ones(100), window=window)
