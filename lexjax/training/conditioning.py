"""What stands between a subject's features and a model: the scaler, and the masks."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from lexjax.confounds import fit_masks, under_both_masks
from lexjax.models.scaling import Scaler, fit_scaler
from lexjax.training.runs import Run


class Conditioner(NamedTuple):
    """Either part may be absent."""

    scaler: Scaler | None = None
    masks: Array | None = None  # (2, d)

    def for_training(self, x: Array, labels: Array) -> Array:
        """Inputs (n, ..., d), scaled, each under the mask of its own class."""
        x = self._scaled(x)
        if self.masks is None:
            return x
        own = self.masks[labels.astype(int)]
        return x * (1 + jnp.expand_dims(own, range(1, x.ndim - 1)))

    def decide(self, classify: Callable[[Array], Array], x: Array) -> Array:
        """The logits of inputs whose class is unknown."""
        x = self._scaled(x)
        return classify(x) if self.masks is None else under_both_masks(classify, self.masks, x)

    def _scaled(self, x: Array) -> Array:
        return x if self.scaler is None else self.scaler(x)


def fit_conditioner(
    x: Array, run: Run, *, masked: bool, within: ArrayLike = 0.0, unscaled: tuple[int, ...] = ()
) -> Conditioner:
    """Learn from the vectors (n, d) of a run's training subjects.

    Args:
        within: as for `fit_scaler`.
        unscaled: columns to leave as they are.
    """
    mean, gain = fit_scaler(x, run.weight, within=within)
    columns = jnp.array(unscaled, int)
    scaler = Scaler(mean.at[columns].set(0), gain.at[columns].set(1))
    if not masked:
        return Conditioner(scaler)
    # Zeroed, so that a held-out subject cannot move a mask even by rounding.
    standard = jnp.where(run.trains[:, None], scaler(x), 0)
    return Conditioner(scaler, fit_masks(standard, run.label, run.confounder, run.trains))
