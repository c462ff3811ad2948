"""Training and scoring networks, through the same sweep as `lexjax evaluate`."""

import math
from functools import partial
from typing import Any

import jax
import numpy as np

from benchmarks.harness import CORES, Contender, Contest, Job
from benchmarks.workloads import LABELS, Workload
from lexjax.models import RawCNN, SegmentLSTM
from lexjax.models.cnn import ARCHITECTURES, positions_in, samples_for
from lexjax.training import Role, Run, mapped, run_keys, steps, sweep
from lexjax.training.conditioning import Conditioner
from lexjax.training.loops import fit_networks, network_bytes, score_networks
from lexjax.training.schedules import Epochs
from lexjax.training.store import Store, make_store
from lexjax.training.trainers import cnn_trainer, lstm_trainer

_PUBLISHED_HOP = 160
_LARGE = 2048


def run_table(labels: np.ndarray, held_out: np.ndarray) -> Run:
    label = np.broadcast_to(labels, held_out.shape)
    role = np.where(held_out, Role.SCORE, Role.TRAIN).astype(np.int8)
    keys = run_keys(np.arange(len(role)))
    return Run(keys, label, np.zeros_like(label), label.astype(np.int8), role)


def _store(work: Workload) -> Store:
    return jax.tree.map(np.array, make_store(work.sequences(), window=work.window))


def training(work: Workload) -> Job:
    store, runs = _store(work), run_table(LABELS, work.held_out())
    if work.recurrent:
        network = SegmentLSTM(attention=work.model == "mla")
        schedule = Epochs(batch=16, rate=1e-3, epochs=work.steps // 20)
        trainer = lstm_trainer(network, schedule, work.window, store.channels)
    else:
        network = RawCNN(ARCHITECTURES[work.model])
        trainer = cnn_trainer(network, work.window, published=False, steps=work.steps)

    def fit(store: Store, chunk: Run, watch: Any) -> Any:
        return fit_networks(trainer, store, chunk, Conditioner(), watch).params

    def losses(params: Any) -> np.ndarray:
        x = work.sequences()[:, : work.window].astype(np.float32)
        logits = jax.lax.map(lambda each: trainer.network.apply(each, x), params)
        return np.array([work.loss(row) for row in np.asarray(logits)])

    return Job(lambda: sweep(fit, store, runs, run_bytes=network_bytes(trainer, store)), losses)


def scoring(work: Workload) -> Job:
    network = RawCNN(ARCHITECTURES[work.model])
    trainer = cnn_trainer(network, work.window, published=True, steps=None)
    store, runs = _store(work), run_table(LABELS, work.held_out())

    def score(store: Store, chunk: Run, watch: Any) -> np.ndarray:
        fits = steps.NetworkFit(mapped(steps.init, trainer, store, chunk).variables, Conditioner())
        return score_networks(trainer, store, chunk, fits, watch)[..., 0]

    work_out = partial(sweep, score, store, runs, run_bytes=network_bytes(trainer, store))
    return Job(work_out, lambda scores: scores[work.held_out()])


def training_flops(work: Workload) -> int:
    """What the convolutions need: only positions that reach the output, and no input gradient."""
    layers = ARCHITECTURES[work.model]
    length, channels, total = samples_for(layers, positions_in(layers, work.window)), 1, 0
    for layer in layers:
        length = layer.outputs(length)
        products = 2 if channels == 1 else 3
        total += products * 2 * length * layer.pool * layer.width * channels * layer.filters
        channels = layer.filters
    return total * 32 * work.steps * work.runs


def large_products(library: str, count: int) -> Job:
    a = np.random.default_rng(0).normal(size=(_LARGE, _LARGE)).astype(np.float32)
    matrix = jax.device_put(a) if library == "XLA" else a
    return Job(lambda: [jax.block_until_ready(matrix @ matrix).shape for _ in range(count)])


def _peers(job: str, *arguments: Any) -> list[Contender]:
    from benchmarks import torch_networks

    setup = partial(getattr(torch_networks, job), *arguments)
    peers = [Contender("PyTorch, a loop over runs", setup)]
    if torch_networks.DEVICE == "cpu":
        peers.append(Contender("PyTorch, a process per core", setup, CORES))
    elif job == "training":
        peers.append(Contender("PyTorch, torch.compile", partial(setup, compiled=True)))
    return peers


def _similar_loss(ours: np.ndarray, theirs: np.ndarray) -> str:
    report = f"loss {theirs.mean():.3f} against our {ours.mean():.3f}"
    learnt = max(ours.mean(), theirs.mean()) < 0.9 * math.log(2)
    if len(ours) != len(theirs) or not learnt or abs(ours.mean() - theirs.mean()) > 0.1:
        raise AssertionError(f"the two sides did not train alike: {report}")
    return report


def _same_subjects(ours: np.ndarray, theirs: np.ndarray) -> str:
    if len(ours) != len(theirs) or not (np.r_[ours, theirs] > 0).all():
        raise AssertionError("the two sides did not score the same subjects")
    return ""


def training_contest(work: Workload) -> Contest:
    title = f"{work.model} training: {work.runs} runs of {work.steps} steps"
    ours = Contender("lexjax", partial(training, work))
    return Contest(title, [ours, *_peers("training", work)], _similar_loss)


def scoring_contest(work: Workload) -> Contest:
    title = f"{work.model} scoring: {work.runs} untrained runs, each on 20 s at a hop of 10 ms"
    ours = Contender("lexjax", partial(scoring, work))
    return Contest(title, [ours, *_peers("scoring", work, _PUBLISHED_HOP)], _same_subjects)


def efficiency_contest(work: Workload) -> Contest:
    products = training_flops(work) / (2 * _LARGE**3)
    count = max(round(products), 1)
    peers = [
        Contender(
            f"large products, {name}", partial(large_products, name, count), scale=products / count
        )
        for name in ("XLA", "NumPy")
    ]
    title = f"{work.model} training: {training_flops(work) / 1e9:.0f} GFLOP, beside large products"
    return Contest(title, [Contender("lexjax", partial(training, work)), *peers])
