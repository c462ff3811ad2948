"""Fitting a user's Flax module into the place of one of our networks."""

import inspect
from typing import Any

import flax.linen as nn
from jax import Array

from lexjax.models.cnn import standardise_windows


class OwnNetwork(nn.Module):
    """Calls `module` on windows (batch, time, channels), with `train=` if it takes that.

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
