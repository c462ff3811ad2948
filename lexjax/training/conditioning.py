"""What stands on either side of a model: the scaler and the masks, and a number's own scale."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from lexjax.confounds import fit_masks, furthest_from_boundary, sort_columns
from lexjax.models.scaling import Scaler, fit_scaler
from lexjax.targets import Arrays, Number, Target
from lexjax.training.runs import Run


class Conditioner(NamedTuple):
    """Any part may be absent."""

    scaler: Scaler | None = None
    masks: Array | None = None  # (sides, d)
    outcome: Scaler | None = None  # of a number that is the target

    def for_training(self, x: Array, side: Array) -> Array:
        """Inputs (n, ..., d), scaled, each under the mask of its own side."""
        x = self._scaled(x)
        if self.masks is None:
            return x
        return x * (1 + jnp.expand_dims(self.masks[side], range(1, x.ndim - 1)))

    def views(self, x: Array) -> Array:
        """(1 or sides, ...): inputs whose side is unknown, scaled, and under each side's mask."""
        x = self._scaled(x)
        return x[None] if self.masks is None else jnp.stack([x * (1 + m) for m in self.masks])

    def apply(self, model: Callable[[Array], Array], x: Array, target: Target) -> Array:
        outputs = jnp.stack([model(view) for view in self.views(x)])
        return furthest_from_boundary(outputs, target.margin)

    def taught(self, labels: Array) -> Array:
        """Labels as a model learns them."""
        return labels if self.outcome is None else self.outcome(labels)

    def restored(self, outputs: Arrays) -> Arrays:
        """A model's outputs on the scale of the labels."""
        return outputs if self.outcome is None else outputs / self.outcome.gain + self.outcome.mean

    def _scaled(self, x: Array) -> Array:
        return x if self.scaler is None else self.scaler(x)


def fit_outcome(run: Run) -> Scaler | None:
    if not isinstance(run.target, Number):
        return None
    mean, gain = fit_scaler(run.label[:, None], run.weight)
    return Scaler(mean, jnp.where(gain == 0, 1, gain))


def fit_conditioner(
    x: Array | None,
    run: Run,
    *,
    masked: bool,
    scale: bool = True,
    within: ArrayLike = 0.0,
    unscaled: slice = slice(0),
) -> Conditioner:
    """Learn from the labels of a run's training samples, and any vectors (n, d) of theirs.

    Args:
        within: as for `fit_scaler`.
        unscaled: columns to leave as they are.
    """
    fitted = Conditioner(outcome=fit_outcome(run))
    if x is None:
        return fitted
    if scale:
        mean, gain = fit_scaler(x, run.weight, within=within)
        fitted = fitted._replace(scaler=Scaler(mean.at[unscaled].set(0), gain.at[unscaled].set(1)))
    if not masked:
        return fitted
    # Zeroed, so that a held-out sample cannot move a mask even by rounding.
    columns = sort_columns(jnp.where(run.trains[:, None], fitted.views(x)[0], 0))
    sides = len(run.target.sides)
    return fitted._replace(masks=fit_masks(columns, run.side, run.confounder, run.share(), sides))
