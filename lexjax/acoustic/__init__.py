"""Voice source signals, for mono audio at 16 kHz."""

from lexjax.acoustic.activity import active_samples
from lexjax.acoustic.pitch import frame_periods, median_period
from lexjax.acoustic.residual import levinson, lp_residual, lpc
from lexjax.acoustic.zff import trend_window, zero_frequency_filter, zff_kernel

__all__ = [
    "active_samples",
    "frame_periods",
    "levinson",
    "lp_residual",
    "lpc",
    "median_period",
    "trend_window",
    "zero_frequency_filter",
    "zff_kernel",
]
