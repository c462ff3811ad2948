"""What the systems that train a network over windows have in common."""

import abc
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import flax
import flax.linen as nn
import jax
import numpy as np
from pydantic import InstanceOf

from lexjax.cohort import Cohort
from lexjax.cohort.features import Extractor
from lexjax.errors import InputError
from lexjax.models.own import OwnNetwork
from lexjax.sealed import is_sealed
from lexjax.systems.base import System
from lexjax.training.conditioning import Conditioner
from lexjax.training.loops import fit_networks, network_bytes, score_networks
from lexjax.training.runs import Run
from lexjax.training.steps import NetworkFit, Trainer
from lexjax.training.store import Store, open_store, write_store
from lexjax.training.sweeps import Watch
from lexjax.training.trainers import Precision


@dataclasses.dataclass(frozen=True, kw_only=True)
class NetworkSystem(System):
    """A network, ours or the user's.

    Attributes:
        module: a Flax module in place of ours. It maps windows (batch, time, channels) to logits
            (batch,), or to a tuple that starts with them.
        loss: a function of those outputs and a `Batch`, in place of the log-loss.
    """

    precision: Precision = "float32"
    module: InstanceOf[nn.Module] | None = None
    loss: Callable[..., Any] | None = None

    @abc.abstractmethod
    def store(self, data: Any) -> Store: ...

    @abc.abstractmethod
    def our_trainer(self, data: Any) -> Trainer: ...

    def conditioners(self, data: Any, runs: Run) -> Conditioner:
        return Conditioner()

    def trainer(self, data: Any) -> Trainer:
        require_working_flax()
        trainer = self.our_trainer(data)
        if self.module is not None:
            network = OwnNetwork(self.module, waveform=not self.maskable)
            trainer = dataclasses.replace(trainer, network=network)
            _check_module(trainer)
        if self.loss is not None:  # it may compare the windows of a batch, so it sees them all
            whole = trainer.schedule.batch
            trainer = dataclasses.replace(trainer, loss=self.loss, micro_batch=whole)
        return trainer

    def fit(self, data: Any, runs: Run, watch: Watch) -> NetworkFit:
        conditioners = self.conditioners(data, runs)
        return fit_networks(self.trainer(data), self.store(data), runs, conditioners, watch)

    def score(self, data: Any, runs: Run, fits: NetworkFit, watch: Watch) -> np.ndarray:
        return score_networks(self.trainer(data), self.store(data), runs, fits, watch)

    def run_bytes(self, data: Any) -> int:
        return network_bytes(self.trainer(data), self.store(data))


def stored(extractor: Extractor, cohort: Cohort, window: int) -> Store:
    """Every subject's sequence in one store, which the cache keeps."""
    path = cohort.cache.path("stores", window, list(map(extractor.key, cohort.subjects)))
    if not is_sealed(path):
        write_store(path, extractor.over(cohort), window=window)
    return open_store(path)


@functools.cache
def require_working_flax() -> None:
    """pip lets an old Flax stand beside a JAX that has dropped what it calls, as on some Colabs."""
    try:
        jax.eval_shape(lambda: nn.Dense(1).init(jax.random.key(0), np.zeros(1, np.float32)))
    except AttributeError:
        raise InputError(
            f"the networks need a newer Flax than {flax.__version__} beside JAX {jax.__version__}: "
            f"pip install --upgrade flax jax=={jax.__version__}"
        ) from None


def _check_module(trainer: Trainer) -> None:
    windows = jax.ShapeDtypeStruct((3, trainer.window, trainer.channels), np.float32)
    outputs, variables = jax.eval_shape(
        trainer.network.init_with_output, jax.random.key(0), windows
    )
    if set(variables) != {"params"}:
        raise InputError("a module may hold only parameters; use LayerNorm in place of BatchNorm")
    if (shape := jax.tree.leaves(outputs)[0].shape) not in ((3,), (3, 1)):
        raise InputError(f"a module must give one logit a window, and gives {shape} for 3 windows")
