import io
import types

import numpy as np
import pytest

import lexjax
from lexjax.cohort.simulate import simulate_voice

soundfile = pytest.importorskip("soundfile")


@pytest.fixture
def voice():
    """A second of simulated speech at half scale, on the 16-bit grid, with no offset."""
    speech = simulate_voice(np.random.default_rng(1), 1, 0)
    steps = np.rint(speech / np.abs(speech).max() * 16_384)
    return (steps - np.rint(steps.mean())) / 32_768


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


@pytest.fixture
def encode(tmp_path):
    """Write 16 kHz samples by a codec. As a stream, the header cannot be given their length."""
    av = pytest.importorskip("av")

    def encode(name, samples, container, codec, *, streamed=False, rate=16_000, gap=0):
        content = io.BytesIO()
        pipe = types.SimpleNamespace(write=content.write)
        with av.open(pipe if streamed else content, "w", container) as out:
            stream = out.add_stream(codec, rate, layout="mono")
            frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "flt", "mono")
            frame.rate, frame.pts = 16_000, 0
            packets = [*stream.encode(frame), *stream.encode(None)]
            for packet in packets[len(packets) // 2 :] if gap else ():
                packet.pts = packet.dts = packet.pts + round(gap / packet.time_base)
            out.mux(packets)
        (tmp_path / name).write_bytes(content.getvalue())
        return name

    return encode
