import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from lexjax.models import ARCHITECTURES, RawCNN, SegmentLSTM
from lexjax.models.lstm import local_attention
from tests.helpers import assert_trees_close

KEY = jax.random.key(0)


def perturbed(params, rng):
    """In float64, and with biases that are not 0."""
    return jax.tree.map(lambda p: np.asarray(p, float) + rng.normal(0, 0.01, p.shape), params)


def assert_same_values_and_gradients(ours, stock, params, x):
    def outputs_and_gradients(apply):
        outputs, pull_back = jax.vjp(apply, params, x)
        return outputs, pull_back(jnp.cos(jnp.arange(len(x), dtype=float)))

    actual, expected = (jax.jit(outputs_and_gradients, static_argnums=0)(f) for f in (ours, stock))
    assert_trees_close(actual, expected, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "samples", "count"),
    [
        ("subseg", 4000, 1_659_029),
        ("subseg", 64_000, 2_171_029),
        ("seg", 4000, 1_519_509),
        ("seg", 64_000, 1_903_509),
    ],
)
def test_parameter_counts(name, samples, count):
    shapes = jax.eval_shape(RawCNN(ARCHITECTURES[name]).init, KEY, jnp.zeros((1, samples, 1)))
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes)) == count


@pytest.mark.parametrize(("name", "samples"), [("subseg", 4000), ("seg", 4000), ("subseg", 4567)])
def test_the_cnn_matches_stock_layers(rng, float64, name, samples):
    def stock(params, x):
        p = params["params"]
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        for i, (filters, width, stride, pool) in enumerate(ARCHITECTURES[name]):
            x = nn.Conv(filters, (width,), stride, "VALID").apply({"params": p[f"ConvPool_{i}"]}, x)
            x = nn.max_pool(nn.relu(x), (pool,), (pool,))
        x = nn.leaky_relu(nn.Dense(10).apply({"params": p["Dense_0"]}, x.reshape(len(x), -1)), 0.1)
        return nn.Dense(1).apply({"params": p["Dense_1"]}, x)[:, 0]

    network, x = RawCNN(ARCHITECTURES[name], dtype=float), rng.normal(50, 900, (2, samples, 1))
    params = perturbed(jax.jit(network.init)(KEY, x), rng)
    assert_same_values_and_gradients(network.apply, stock, params, x)


def test_a_silent_window_gives_a_finite_logit():
    network, x = RawCNN(ARCHITECTURES["seg"]), jnp.full((1, 4000, 1), 7.0)
    assert np.isfinite(jax.jit(network.init_with_output)(KEY, x)[0]).all()


def test_the_lstm_matches_the_stock_cell(rng, float64):
    def stock(params, x):
        p = params["params"]
        parts = (jnp.split(a, 4, axis=-1) for a in (p["kernel"][:20], p["kernel"][20:], p["bias"]))
        cell = {}
        for gate, inward, recurrent, bias in zip("ifgo", *parts, strict=True):
            cell |= {
                f"i{gate}": {"kernel": inward},
                f"h{gate}": {"kernel": recurrent, "bias": bias},
            }
        states = nn.RNN(nn.LSTMCell(32, param_dtype=float)).apply({"params": {"cell": cell}}, x)
        log_p = nn.log_softmax(nn.Dense(2).apply({"params": p["Dense_0"]}, states[:, -1]))
        return log_p[:, 1] - log_p[:, 0]

    network, x = SegmentLSTM(dtype=float), rng.normal(size=(3, 128, 20))
    assert_same_values_and_gradients(network.apply, stock, perturbed(network.init(KEY, x), rng), x)


def test_local_attention_follows_its_formula(rng):
    segment = rng.normal(1, 1, (128, 32))
    mean = segment.mean(axis=0)
    expected = [(1 + x @ mean / np.linalg.norm(x) / np.linalg.norm(mean)) * x for x in segment]
    np.testing.assert_allclose(local_attention(jnp.asarray(segment)), expected, atol=1e-5)
    assert not local_attention(jnp.zeros((4, 3))).any()

    x = segment[None]
    params = SegmentLSTM().init(KEY, x)
    attended = SegmentLSTM().apply(params, np.array([expected]))
    np.testing.assert_allclose(SegmentLSTM(attention=True).apply(params, x), attended, atol=1e-3)
