import jax
import numpy as np
from scipy import linalg, signal

import lexjax
from lexjax.acoustic import lpc
from lexjax.numerics import enable_x64

HANN = signal.get_window("hann", 400)


def scipy_filter(frame):
    r = signal.correlate(frame, frame)[len(frame) - 1 :][:19]
    return np.r_[1, -linalg.solve_toeplitz(r[:-1], r[1:])] if r[0] else np.eye(19)[0]


def scipy_residual(x):
    padded, out = np.pad(x, 800), np.zeros(len(x) + 1600)
    for start in range(400, len(x) + 800, 80):
        inverse = scipy_filter(padded[start : start + 400] * HANN)
        filtered = signal.lfilter(inverse, 1, padded[start - 18 : start + 400])[18:]
        out[start : start + 400] += filtered * HANN / 2.5
    return out[800:-800]


def resonant(rng, n):
    return signal.lfilter([1], np.polymul([1, -1.6, 0.9], [1, 0.4, 0.8]), rng.normal(size=n))


def test_filters_match_scipy(rng, float64):
    frames = resonant(rng, 2400).reshape(6, 400) * HANN
    np.testing.assert_allclose(jax.jit(lpc)(frames), list(map(scipy_filter, frames)), atol=1e-9)


def test_the_residual_matches_a_frame_loop(rng):
    x = resonant(rng, 12_345)
    expected = scipy_residual(x)
    np.testing.assert_allclose(lexjax.lp_residual(x), expected, atol=5e-3)
    with enable_x64(True):
        np.testing.assert_allclose(lexjax.lp_residual(x), expected, atol=1e-8)


def test_digital_silence_gives_zeros(rng):
    residual = lexjax.lp_residual(np.pad(resonant(rng, 1000), 2000))
    assert np.isfinite(residual).all()
    assert not residual[:2000].any()
    assert not residual[3018:].any()


def test_band_limited_audio_and_pure_tones_are_predicted_in_float32(rng):
    telephone = signal.resample(resonant(rng, 8000), 16_000)
    for x in telephone, np.sin(np.arange(16_000) / 9):
        assert lexjax.lp_residual(x)[400:-400].std() < 0.02 * x.std()


def test_the_level_of_a_signal_does_not_matter(rng):
    x = resonant(rng, 4000)
    for gain in 2.0**-20, 2.0**20:
        np.testing.assert_allclose(
            lexjax.lp_residual(x * gain) / gain, lexjax.lp_residual(x), atol=1e-5
        )
