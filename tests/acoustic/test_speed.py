import jax
import numpy as np
import pytest

from lexjax.acoustic.speed import at_random_speeds, change_speed


@pytest.mark.parametrize("speed", [0.87, 1, 1.15])
@pytest.mark.parametrize("hertz", [200, 4000])
def test_a_tone_moves_in_pitch_and_keeps_its_level(speed, hertz):
    phase = 2 * np.pi * hertz / 16_000 * np.arange(4000)
    found = change_speed(np.sin(phase).astype(np.float32), np.float32(speed), 0.15)
    np.testing.assert_allclose(found, np.sin(speed * phase), atol=0.02)  # a line is 0.29 off


def test_each_window_gets_a_speed_of_its_own_within_the_bound():
    tone = np.sin(2 * np.pi * np.arange(4000, dtype=np.float32) / 4)
    played = at_random_speeds(np.tile(tone[:, None], (64, 1, 1)), jax.random.key(0), 0.15)
    speeds = np.abs(np.fft.rfft(played[..., 0])).argmax(axis=1) / 1000
    assert 1 / 1.151 < speeds.min() < 0.9 < 1.1 < speeds.max() < 1.151


@pytest.mark.parametrize(("speed", "most"), [(0.87, 0.15), (1.15, 0.15), (0.5, 1), (2, 1)])
@pytest.mark.parametrize("length", [7, 1000])
def test_it_is_the_windowed_sinc_of_the_repeating_signal(rng, speed, most, length):
    signal, times = rng.normal(size=length).astype(np.float32), speed * np.arange(length)
    near = np.floor(times).astype(int)[:, None] + np.arange(-3, 5)
    distance = times[:, None] - near
    expected = np.sum(signal[near % length] * np.sinc(distance) * (1 - distance**2 / 16) ** 2, 1)
    np.testing.assert_allclose(change_speed(signal, np.float32(speed), most), expected, atol=1e-3)
