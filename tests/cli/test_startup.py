import jax
import pytest

from lexjax.cli import startup


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="an accelerator is in use")
@pytest.mark.parametrize(("node", "warns"), [("nvidia0", True), ("nvidiactl", False)])
def test_an_unused_gpu_is_pointed_out(tmp_path, monkeypatch, caplog, node, warns):
    (tmp_path / node).touch()
    monkeypatch.setattr(startup, "NVIDIA_DEVICES", tmp_path)
    monkeypatch.setattr("joblib.cpu_count", lambda: 3)
    startup.start_devices(tmp_path, distributed=False)
    assert ("a GPU that JAX is not using" in caplog.text) == warns
