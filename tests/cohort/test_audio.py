import jax
import numpy as np
import pytest

import lexjax
from lexjax.acoustic.spectrum import bandwidth
from lexjax.cohort import audio
from lexjax.cohort.simulate import simulate_voice
from lexjax.features.descriptors import Frames
from lexjax.systems import KINDS
from lexjax.threads import on_all_cores
from tests.helpers import centred

PITCH = 15  # the column of F0


def samples(cohort):
    return np.concatenate([span for each in cohort.subjects[0].recordings for span in each.spans()])


def descriptors(cohort, config=None):
    return Frames(opensmile_config=config).reader(cohort)(cohort.samples[0])


@pytest.mark.parametrize("rate", [8000, 22_050, 44_100, 96_000])
def test_any_rate_and_channel_count_becomes_mono_at_16_khz(load_audio, write, rate):
    tone = np.sin(2 * np.pi * 440 * np.arange(rate) / rate)
    found = samples(load_audio(write("a.wav", tone[:, None] * [0.2, 0.4, 0.9], rate, "PCM_24")))
    expected = 0.5 * np.sin(2 * np.pi * 440 * np.arange(16_000) / 16_000)
    np.testing.assert_allclose(found[200:-200], expected[200:-200], atol=1e-3)


def test_a_voice_on_the_right_channel_alone_equals_the_mono_file(load_audio, write, voice):
    np.testing.assert_array_equal(
        samples(load_audio(write("a.wav", voice[:, None] * [0, 1]))), voice
    )


def test_quiet_audio_keeps_its_detail(load_audio, write, voice):
    found = samples(load_audio(write("a.wav", voice / 1024, subtype="FLOAT")))
    np.testing.assert_array_equal(found * 1024, voice)


@pytest.mark.parametrize(("peak", "rate"), [(1, 16_000), (3, 16_000), (1, 48_000)])
def test_full_scale_gives_the_same_pitch_as_just_below_it(load_audio, write, peak, rate):
    wave = np.clip(1.5 * np.sin(2 * np.pi * 150 * np.arange(rate) / rate), -1, 1)
    loud, safe = (
        descriptors(load_audio(write("a.wav", wave * gain, rate, "FLOAT"))) for gain in (peak, 0.9)
    )
    assert np.median(safe[:, PITCH]) == pytest.approx(150, rel=0.02)
    assert np.median(loud[:, PITCH]) == pytest.approx(np.median(safe[:, PITCH]), rel=0.01)


@pytest.mark.parametrize(
    ("content", "rate", "cause"),
    [
        (np.zeros(9000), 16_000, "digital silence"),
        (np.full(44_100, 0.01), 44_100, "digital silence"),
        (np.resize([1, 0, -1, -1, 0], 9000) / 32_768, 16_000, "digital silence"),
        (np.sin(np.arange(399)) / 2, 16_000, "shorter than 25 ms"),
    ],
)
def test_silence_and_scraps_are_named_and_give_no_data(load_audio, write, content, rate, cause):
    cohort = load_audio(write("a.wav", content, rate))
    assert not cohort.having("audio").any()
    (notice,) = cohort.notices
    assert notice.startswith("row 2: ")
    assert cause in notice


def test_a_tiny_span_among_usable_ones_is_skipped_and_counted(load_audio, write, voice):
    write("a.wav", voice)
    cohort = load_audio("a.wav,0,0.5", "a.wav,0.5,0.51", "a.wav,0.75,1.01")
    np.testing.assert_allclose(samples(cohort), centred(voice[:8000], voice[12_000:]), atol=2e-5)
    assert cohort.notices == ("row 3: skipped, as the audio is shorter than 25 ms (1 in all)",)


@pytest.mark.parametrize("kind", ["svm", "lstm", "cnn-zff", "cnn-lpr", "egemaps"])
def test_the_shortest_usable_audio_gives_finite_data(load_audio, write, voice, kind):
    data, usable, _ = KINDS[kind].prepare(load_audio(write("a.wav", voice[1000:1400])))
    assert usable.tolist() == [kind != "egemaps", False]
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(data))


def test_spans_of_an_mp3_are_cut_from_the_whole_decode(load_audio, write, voice):
    whole = samples(load_audio(write("a.mp3", voice)))
    cut = samples(load_audio("a.mp3,0.5,0.75"))
    np.testing.assert_allclose(cut, centred(whole[8000:12_000]), atol=5e-5)


def test_undecodable_files_are_named(load_audio, write, voice, tmp_path):
    write("empty.wav", np.zeros(0)), write("nan.wav", np.r_[voice, np.nan], subtype="FLOAT")
    whole = (tmp_path / write("cut.flac", voice)).read_bytes()
    (tmp_path / "cut.flac").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "phone.m4a").write_bytes(b"\0\0\0 ftypM4A ")
    with pytest.raises(lexjax.InputError) as caught:
        load_audio("empty.wav", "nan.wav", "cut.flac", "phone.m4a", ".")
    causes = "is empty", "not numbers", "is corrupt", "is not audio", "cannot read"
    for row, (problem, cause) in enumerate(zip(caught.value.problems, causes, strict=True), 2):
        assert problem.startswith(f"row {row}: ")
        assert cause in problem


def test_the_cache_follows_content_and_not_names(load_audio, write, voice, monkeypatch):
    before = descriptors(load_audio(write("one/a.wav", voice)))
    assert not np.allclose(descriptors(load_audio(write("two/a.wav", voice / 2))), before)
    assert not np.allclose(descriptors(load_audio(write("one/a.wav", voice[::-1]))), before)
    monkeypatch.delattr(audio, "decode")
    np.testing.assert_array_equal(descriptors(load_audio(write("moved.wav", voice))), before)


def test_descriptors_and_deltas_are_opensmiles_own(load_audio, write, voice):
    import opensmile

    found = descriptors(load_audio(write("a.wav", voice)))
    values, slopes = (
        opensmile.Smile(opensmile.FeatureSet.IS09, level).process_signal(voice, 16_000).to_numpy()
        for level in ("lld", "lld_de")
    )
    np.testing.assert_allclose(found, np.hstack([values, slopes[: len(values)]]), atol=1e-4)


@pytest.mark.parametrize(("name", "level"), [("IS09", "lld"), ("eGeMAPSv02", "func")])
def test_a_kept_engine_remembers_nothing_of_earlier_signals(voice, rng, name, level):
    import opensmile

    from lexjax.features.smile import Smile

    kept, fresh = Smile(name, level), opensmile.Smile(opensmile.FeatureSet[name], level)
    signals = [voice, rng.uniform(-0.9, 0.9, 30_000), voice[:1600], np.zeros(4000), voice[::-1]] * 3
    for signal, found in zip(signals, on_all_cores(kept, signals), strict=True):
        np.testing.assert_array_equal(found, fresh(signal, 16_000)[0].T)
        assert kept(voice[:100]).shape == (0, fresh.num_features)
    assert kept.names == fresh.feature_names


CONFIG = r"""
[componentInstances:cComponentManager]
instance[dataMemory].type = cDataMemory
\{\cm[source{?}:source]}
[componentInstances:cComponentManager]
instance[frames].type = cFramer
instance[energy].type = cEnergy
[frames:cFramer]
reader.dmLevel = wave
writer.dmLevel = frames
frameSize = 0.02
frameStep = STEP
[energy:cEnergy]
reader.dmLevel = frames
writer.dmLevel = lld
rms = 1
log = 0
\{\cm[sink{?}:sink]}
"""


def test_a_users_configuration_replaces_is09_and_is_never_stale(load_audio, write, voice, tmp_path):
    cohort, config = load_audio(write("a.wav", voice)), tmp_path / "mine.conf"
    for step, frames in ("0.02", 50), ("0.01", 99):
        config.write_text(CONFIG.replace("STEP", step))
        found = descriptors(cohort, config)
        assert found.shape == (frames, 2)
        assert found[0, 0] == pytest.approx(np.sqrt(np.mean(voice[:320] ** 2)), rel=1e-3)
    (tmp_path / "é.conf").write_text(CONFIG.replace("STEP", "0.03"))
    with pytest.raises(lexjax.InputError, match=r"in ASCII; move .*é\.conf"):
        descriptors(cohort, tmp_path / "é.conf")
    config.write_text("nonsense")
    with pytest.raises(lexjax.InputError, match="openSMILE cannot use"):
        descriptors(cohort, config)


def test_spans_are_filtered_before_they_are_joined(load_audio, write, voice):
    write("a.wav", voice)
    cohort = load_audio("a.wav,0.5,0.75", "a.wav,0.1,0.3")
    spans = np.split(centred(voice[8000:12_000], voice[1600:4800]), [4000])
    expected = np.concatenate(list(map(lexjax.lp_residual, spans)))
    found = lexjax.extract_features(cohort, "cnn-lpr", schedule="published")["lpr"]
    np.testing.assert_allclose(found, expected / np.abs(expected).max() * 32_767, atol=0.51)


def test_only_the_default_schedule_leaves_silences_out(load_audio, write, voice):
    cohort = load_audio(write("a.wav", np.pad(voice, 16_000)))
    assert len(lexjax.extract_features(cohort, "cnn-zff", schedule="published")) == 48_000
    assert 10_000 < len(lexjax.extract_features(cohort, "cnn-zff")) < 17_000


@pytest.mark.parametrize("stored_at", [8000, 16_000])
def test_narrow_audio_in_one_class_is_flagged_even_if_resampled(load, write, voice, rng, stored_at):
    import soxr

    narrow = soxr.resample(soxr.resample(voice, 16_000, 8000), 8000, stored_at)
    (
        write("narrow.wav", narrow, stored_at),
        write("a.wav", voice),
        write("b.wav", simulate_voice(rng, 1, 0)),
    )
    assert not lexjax.check(load("subject,label,audio\na,ill,a.wav\nb,well,b.wav\n"))["flags"]
    cohort = load("subject,label,audio\na,ill,narrow.wav\nb,well,b.wav\n")
    assert cohort.subjects[0].bandwidth == pytest.approx(4000, abs=400)
    (flag,) = lexjax.check(cohort)["flags"]
    assert "narrow bandwidth" in flag
    assert "only in the class ill" in flag


def test_real_wide_audio_is_not_taken_for_narrow(real_data):
    import soxr

    cohort = lexjax.load_cohort(real_data / "voice_disorder/cohort.csv")
    assert min(subject.bandwidth for subject in cohort.subjects) > 6000
    for subject in cohort.subjects[::10]:
        narrow = soxr.resample(soxr.resample(subject.spans()[0], 16_000, 8000), 8000, 16_000)
        assert bandwidth(np.rint(narrow * 32_768) / 32_768) < 4500


def test_a_recording_past_the_limit_is_refused_from_its_header(load_audio, write, monkeypatch):
    monkeypatch.delattr(audio, "file_digest")
    with pytest.raises(lexjax.InputError, match="limit of 6 hours"):
        load_audio(write("long.wav", np.zeros(7 * 3600 * 250), rate=250))


def test_a_change_to_an_included_file_is_noticed(load_audio, write, voice, tmp_path):
    cohort, config = load_audio(write("a.wav", voice)), tmp_path / "mine.conf"
    config.write_text(CONFIG.replace("frameStep = STEP", r"\{\cm[step{parts/outer.inc}:the step]}"))
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/outer.inc").write_text("\\{inner.inc}\n")
    for step, frames in ("0.02", 50), ("0.01", 99):
        (tmp_path / "parts/inner.inc").write_text(f"frameStep = {step}\n")
        assert len(descriptors(cohort, config)) == frames
