import subprocess
import sys

import pytest

import lexjax

SYSTEMS = {"la-ac": {"k": 20}, "cnn-lpr": {"steps": 2, "network": "seg"}, "lstm": {"epochs": 1}}
SYSTEMS |= {"egemaps": {"mitigation": "wasserstein"}}
OPTIONS = {"confounder": "decline", "folds": 2, "baselines": "silences"}


@pytest.mark.slow
def test_an_export_gives_the_same_result_without_audio_libraries(simulated, tmp_path):
    lexjax.prepare(simulated, tmp_path / "made", SYSTEMS, baselines="silences")
    (tmp_path / "made").rename(tmp_path / "moved")
    script = f"""
import sys
sys.modules.update(av=None, soundfile=None, opensmile=None, soxr=None, tyro=None)
import jax, lexjax
jax.config.update("jax_num_cpu_devices", 4)
cohort = lexjax.load_cohort("moved", positive="case", cache="empty")
lexjax.evaluate(cohort, {SYSTEMS}, out="there", **{OPTIONS})
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    here = lexjax.evaluate(simulated, SYSTEMS, out=tmp_path / "here", **OPTIONS)
    for name in "predictions.csv", "baselines.csv":
        assert (tmp_path / "there" / name).read_text() == (tmp_path / "here" / name).read_text()
    there = lexjax.load_result(tmp_path / "there")
    assert there.record["data"] == here.record["data"]
    assert there.systems["egemaps"]["masks"]["features"][0].startswith("F0semitone")


def test_what_an_export_lacks_or_has_lost_is_named(simulated, tmp_path):
    lexjax.prepare(simulated, tmp_path, "egemaps")
    lexjax.prepare(simulated, tmp_path, "svm")
    arrays = list((tmp_path / "subjects").iterdir())
    assert len(arrays) == 24
    exported = lexjax.load_cohort(tmp_path, positive="case", where="decline=yes")
    assert len(exported) == 12
    with pytest.raises(lexjax.InputError, match="lack 'egemaps'"):
        lexjax.evaluate(exported, "egemaps", folds=3)
    arrays[0].write_bytes(arrays[0].read_bytes()[:-1])
    with pytest.raises(lexjax.InputError, match="damaged"):
        lexjax.load_cohort(tmp_path)
