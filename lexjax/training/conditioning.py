"""What stands between a subject's features and a model: the scaler, and the masks."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from lexjax.confounds import fit_masks, furthest_from_boundary, sort_columns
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

    def views(self, x: Array) -> Array:
        """(1 or 2, ...): inputs whose class is unknown, scaled, and under each class's mask."""
        x = self._scaled(x)
        return x[None] if self.masks is None else jnp.stack([x * (1 + m) for m in self.masks])

    def decide(self, classify: Callable[[Array], Array], x: Array) -> Array:
        return furthest_from_boundary(jnp.stack([classify(view) for view in self.views(x)]))

    def _scaled(self, x: Array) -> Array:
        return x if self.scaler is None else self.scaler(x)


def fit_conditioner(
    x: Array,
    run: Run,
    *,
    masked: bool,
    scale: bool = True,
    within: ArrayLike = 0.0,
    unscaled: tuple[int, ...] = (),
) -> Conditioner:
    """Learn from the vectors (n, d) of a run's training subjects.

    Args:
        within: as for `fit_scaler`.
        unscaled: columns to leave as they are.
    """
    mean, gain = fit_scaler(x, run.weight, within=within)
    kept = jnp.array(unscaled, int)
    plain = Conditioner(Scaler(mean.at[kept].set(0), gain.at[kept].set(1)) if scale else None)
    if not masked:
        return plain
    # Zeroed, so that a held-out subject cannot move a mask even by rounding.
    columns = sort_columns(jnp.where(run.trains[:, None], plain.views(x)[0], 0))
    return plain._replace(masks=fit_masks(columns, run.label, run.confounder, run.trains))
