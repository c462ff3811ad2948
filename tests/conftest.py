import csv
import os
import tempfile
from pathlib import Path

import jax
import numpy as np
import pytest

import lexjax
from lexjax.cohort.simulate import simulate_words
from lexjax.numerics import enable_x64

jax.config.update("jax_num_cpu_devices", 4)


def pytest_configure(config):
    """The quick tier spends more on compiling than on computing, so it compiles plainly."""
    if config.option.markexpr == "not slow":
        os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEXJAX_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def float64():
    with enable_x64(True):
        yield


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("LEXJAX_TEST_DATA")):
        pytest.skip("LEXJAX_TEST_DATA does not name the folder of real recordings")
    pytest.importorskip("soundfile")
    return Path(folder)


@pytest.fixture(scope="session")
def simulated_table(tmp_path_factory):
    pytest.importorskip("opensmile")
    folder = tmp_path_factory.mktemp("simulated")
    return lexjax.simulate_cohort(folder, subjects=24, prevalence=0.5, effect=2, seconds=1.5)


@pytest.fixture(scope="session")
def simulated(simulated_table, private_cache):
    return lexjax.load_cohort(simulated_table, positive="case")


@pytest.fixture
def text_cohort(tmp_path):
    """Make a simulated cohort of words alone. Each keyword is a column, repeated to length."""

    def make(subjects=30, positive="case", target=None, per=(), **columns):
        rng = np.random.default_rng(0)
        columns = {
            "subject": [f"s{i:02}" for i in range(subjects)],
            "label": ["case", "control"],
        } | columns
        columns = {name: np.resize(values, subjects) for name, values in columns.items()}
        severities = np.where(columns["label"] == "case", 2, -2)
        columns.setdefault("text", [" ".join(simulate_words(rng, 60, s)) for s in severities])
        with (tmp_path / "cohort.csv").open("w", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        return lexjax.load_cohort(
            tmp_path / "cohort.csv", positive=None if target else positive, target=target, per=per
        )

    return make


@pytest.fixture(scope="session")
def tiny_encoders(tmp_path_factory):
    """The settings for two small encoders with random weights, each in a folder."""
    transformers = pytest.importorskip("transformers", reason="needs the extra pretrained")
    text, speech = tmp_path_factory.mktemp("text"), tmp_path_factory.mktemp("speech")
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 16, "initializer_range": 0.5}
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "tired", "alone", "friends", "walk", "i"]
    (text / "vocab.txt").write_text("\n".join(words))
    transformers.set_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(
        text
    )
    config = transformers.Wav2Vec2Config(conv_dim=[8] * 7, num_conv_pos_embeddings=4, **sizes)
    transformers.Wav2Vec2Model(config).save_pretrained(speech)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(speech)
    return {"text_encoder": text, "speech_encoder": speech}
