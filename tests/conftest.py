import os
from pathlib import Path

import jax
import numpy as np
import pytest

import lexjax

jax.config.update("jax_num_cpu_devices", 4)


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
    with jax.enable_x64(True):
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
