import numpy as np
import pytest

import lexjax
from lexjax.cohort.simulate import simulate_voice

soundfile = pytest.importorskip("soundfile")


@pytest.fixture
def voice():
    """A second of simulated speech at half scale, on the 16-bit grid."""
    speech = simulate_voice(np.random.default_rng(1), 1, 0)
    return np.rint(speech / np.abs(speech).max() * 16_384) / 32_768


@pytest.fixture
def write(tmp_path):
    def write(name, samples, rate=16_000, subtype=None):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / name, samples, rate, subtype)
        return name

    return write


@pytest.fixture
def load(tmp_path):
    def load(text, positive="ill", **options):
        (tmp_path / "cohort.csv").write_text(text, encoding="utf-8", newline="")
        return lexjax.load_cohort(tmp_path / "cohort.csv", positive=positive, **options)

    return load


@pytest.fixture
def load_audio(load):
    """Load a cohort whose first subject has these rows of `audio,start,end`."""
    return lambda *rows: load(
        "subject,label,audio,start,end\n" + "".join(f"a,ill,{row}\n" for row in rows) + "b,well\n"
    )
