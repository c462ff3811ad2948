"""A system that trains a network over windows: a feature and an architecture."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import flax
import flax.linen as nn
import jax
import numpy as np
import optax
from jax import Array
from pydantic import InstanceOf

from lexjax.cohort import Cohort
from lexjax.cohort.features import Feature
from lexjax.errors import InputError
from lexjax.models.cnn import standardise_windows
from lexjax.systems.architectures import Architecture, Recurrent
from lexjax.systems.base import Diagnostics, Prepared, System
from lexjax.targets import Target, TwoClasses
from lexjax.training.conditioning import Conditioner, fit_conditioner
from lexjax.training.devices import mapped
from lexjax.training.loops import fit_networks, network_bytes, score_networks
from lexjax.training.runs import Run
from lexjax.training.steps import NetworkFit, Trainer
from lexjax.training.store import Store, make_store
from lexjax.training.sweeps import Watch


class Sequences(NamedTuple):
    store: Store
    moments: Any  # (2, n, d): the mean and variance of each sample's frames; None for a waveform


@dataclasses.dataclass(frozen=True, kw_only=True)
class NetworkSystem(System):
    """A network, ours or the user's.

    Attributes:
        module: a Flax module in place of ours. It maps windows (batch, time, channels) to the
            target's outputs, or to a tuple that starts with them.
        loss: a function of what that returns and a `Batch`, in place of the target's.
        optimiser: one of optax's, in place of the schedule's and its rate.
    """

    fixed = *System.fixed, "architecture"
    for_fitting = *System.for_fitting, "module", "loss", "optimiser"

    architecture: Architecture = dataclasses.field(default_factory=Recurrent)
    module: InstanceOf[nn.Module] | None = None
    loss: Callable[..., Any] | None = None
    optimiser: InstanceOf[optax.GradientTransformation] | None = None

    @property
    def maskable(self) -> bool:
        return not self.architecture.waveform

    def extractor(self) -> Feature | None:
        return self.architecture.reading(self.feature)

    def faults(self, target: Target | None) -> Iterator[str]:
        yield from super().faults(target)
        yield from self.architecture.faults(own_module=self.module is not None)
        if target and not _flax_works():
            yield (
                f"the networks need a newer Flax than {flax.__version__} beside JAX "
                f"{jax.__version__}: pip install --upgrade flax jax=={jax.__version__}"
            )

    def prepare(self, cohort: Cohort) -> Prepared:
        (sequences, names), moments = self.table(cohort), []

        def noting_moments(x: np.ndarray) -> np.ndarray:
            frames = x if len(x) else np.zeros((1, x.shape[1]))
            moments.append([frames.mean(axis=0, dtype=float), frames.var(axis=0, dtype=float)])
            return x

        if not (waveform := self.architecture.waveform):
            sequences = map(noting_moments, sequences)
        store = make_store(sequences, window=self.architecture.length, folder=cohort.cache.folder)
        data = Sequences(store, None if waveform else np.stack(moments, axis=1, dtype=np.float32))
        return Prepared(data, np.asarray(store.length) > 0, names)

    def trainer(self, data: Sequences, target: Target) -> Trainer:
        trainer = self.architecture.trainer(data.store.channels, target)
        if self.module is not None:
            network = OwnNetwork(self.module, self.architecture.waveform)
            trainer = dataclasses.replace(trainer, network=network)
        if self.module is not None or self.loss:  # either may compare a batch's windows
            trainer = dataclasses.replace(trainer, micro_batch=trainer.schedule.batch)
        return dataclasses.replace(trainer, loss=self.loss, optimiser=self.optimiser)

    def vet(self, data: Sequences, target: Target) -> None:
        if self.module is None:
            return
        trainer = self.trainer(data, target)
        windows = jax.ShapeDtypeStruct((7, trainer.window, trainer.channels), np.float32)
        variables = jax.eval_shape(trainer.network.init, jax.random.key(0), windows)
        try:
            outputs = jax.eval_shape(trainer.network.apply, variables, windows)
        except flax.errors.ModifyScopeVariableError:  # one person's score would depend on others
            raise InputError(
                "a module must change nothing while it scores; have it take train=, and give "
                "BatchNorm use_running_average=not train"
            ) from None
        shape = jax.tree.leaves(outputs)[0].shape
        if (shape + (1,) * (len(shape) == 1)) != (7, target.width):
            wanted = "one logit" if target.width == 1 else f"{target.width} logits"
            raise InputError(
                f"a module must give {wanted} a window, and gives {shape} for 7 windows"
            )

    def fit(self, data: Sequences, runs: Run, watch: Watch) -> NetworkFit:
        conditioners = mapped(_condition, self.masked, data.moments, runs)
        trainer = self.trainer(data, runs.target)
        return fit_networks(trainer, data.store, runs, conditioners, watch)

    def score(self, data: Sequences, runs: Run, fits: NetworkFit, watch: Watch) -> np.ndarray:
        return score_networks(self.trainer(data, runs.target), data.store, runs, fits, watch)

    def diagnose(self, fits: NetworkFit) -> Diagnostics:
        masks = fits.conditioner.masks
        return {"curve": fits.curve} if masks is None else {"curve": fits.curve, "masks": masks}

    def run_bytes(self, data: Sequences) -> int:
        return network_bytes(
            self.trainer(data, TwoClasses()), data.store
        )  # any target needs about as much


class OwnNetwork(nn.Module):
    """Calls a user's module on windows (batch, time, channels), with `train=` if it takes that.

    Attributes:
        waveform: standardise each window first, as our CNNs do.
    """

    module: nn.Module
    waveform: bool

    def __call__(self, windows: Array) -> Any:
        x = standardise_windows(windows) if self.waveform else windows
        if "train" in inspect.signature(self.module.__call__).parameters:
            return self.module(x, train=self.has_rng("dropout"))
        return self.module(x)


def _condition(masked: bool, moments: Array | None, run: Run) -> Conditioner:
    means, variances = (None, 0.0) if moments is None else moments
    return fit_conditioner(means, run, masked=masked, within=variances)


def _flax_works() -> bool:
    """pip lets an old Flax stand beside a JAX that has dropped what it calls, as on some Colabs."""
    try:
        jax.eval_shape(lambda: nn.Dense(1).init(jax.random.key(0), np.zeros(1, np.float32)))
    except AttributeError:
        return False
    return True
