import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("tyro")

import soundfile

from lexjax import cli

CONFIG = """
folds = 3
seeds = 9
[systems.words]
kind = "la-ac"
k = 20
[systems.zff-seg]
kind = "cnn-zff"
network = "seg"
[systems.mla]
epochs = 2
[systems.svm]
"""


def python(*arguments):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True
    )


def test_the_same_command_twice_gives_the_same_predictions(simulated_table, tmp_path):
    (tmp_path / "run.toml").write_text(CONFIG)
    command = ["-m", "lexjax", "evaluate", simulated_table, "--positive", "case", "--out", tmp_path]
    command += [
        "--config",
        tmp_path / "run.toml",
        "--seeds",
        1,
        "--steps",
        3,
        "--cache",
        tmp_path / "c",
    ]
    printed = python(*command).stdout
    first = (tmp_path / "predictions.csv").read_bytes()
    python(*command)
    assert (tmp_path / "predictions.csv").read_bytes() == first
    assert "Protocol cv, 3 folds, 1 seed." in printed
    systems = json.loads((tmp_path / "results.json").read_text())["systems"]
    assert list(systems) == ["words", "zff-seg", "mla", "svm", "vote"]
    assert systems["zff-seg"]["settings"]["steps"] == 3
    assert f"{systems['vote']['macro_f1']['value']:.3f}" in printed


def test_the_demo_learns_and_says_that_it_is_simulated(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(cli._DEMO_SYSTEMS, "cnn-lpr", {"steps": 2, "network": "seg"})
    cli.main(["demo", "--out", str(tmp_path)])
    assert "The data is simulated" in capsys.readouterr().out
    systems = json.loads((tmp_path / "results.json").read_text())["systems"]
    assert list(systems) == ["la-ac", "cnn-lpr", "svm", "lstm", "vote"]
    assert min(systems[name]["roc_auc"]["low"] for name in ("la-ac", "svm", "lstm")) > 0.5


@pytest.fixture
def command(simulated_table, tmp_path):
    shutil.copytree(simulated_table.parent, tmp_path, dirs_exist_ok=True)
    table, out = str(tmp_path / "cohort.csv"), str(tmp_path / "out")
    return ["evaluate", table, "--positive", "case", "--out", out, "--systems", "svm"]


def test_bad_input_exits_with_2_and_every_problem(command, tmp_path, capsys):
    (tmp_path / "sim000.wav").unlink()
    (tmp_path / "sim001.wav").write_text("not audio")
    with pytest.raises(SystemExit, match="2"):
        cli.main([*command, "--folds", "13"])
    message = capsys.readouterr().err
    for part in "row 2: ", "does not exist", "row 3: ", "corrupt", "too few subjects for 13 folds":
        assert part in message
    assert not (tmp_path / "out").exists()


def test_silence_is_named_and_gets_no_score(command, tmp_path, capsys):
    soundfile.write(tmp_path / "sim002.wav", np.zeros(16_000), 16_000)
    cli.main(command)
    assert "row 4: the audio in" in capsys.readouterr().err
    predictions = (tmp_path / "out/predictions.csv").read_text()
    assert ",sim002,case,,\n" in predictions
    assert "nan" not in predictions.lower()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("folds = ", "not valid TOML"),
        ("fold = 3", "no setting 'fold'"),
        ("out = 'x'", "cannot set out"),
    ],
)
def test_a_bad_configuration_is_explained(command, tmp_path, capsys, config, message):
    (tmp_path / "run.toml").write_text(config)
    with pytest.raises(SystemExit, match="2"):
        cli.main([*command, "--config", str(tmp_path / "run.toml")])
    assert message in capsys.readouterr().err


def test_importing_is_light_and_opens_no_device():
    script = """
import sys, lexjax.cli
assert "jax" not in sys.modules
import jax
before = dict(jax.config.values)
for name in lexjax.__all__:
    getattr(lexjax, name)
assert all(jax.config.values[name] == value for name, value in before.items())
lexjax.use_all_cores()  # refused once a device is open
print(*sorted({"soundfile", "opensmile", "soxr", "matplotlib"} & set(sys.modules)))
"""
    assert python("-c", script).stdout.strip() == ""
