"""A DataFrame as the cells of a table, with its audio in memory."""

import numbers
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from lexjax.cohort import limits
from lexjax.cohort.grid import Grid, IsHeader
from lexjax.cohort.segments import Clip
from lexjax.cohort.text import fold_case
from lexjax.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_RATES = range(1000, 1_000_000)
_MOST_CHANNELS = 64


class InMemory(str):
    """A cell that holds audio."""

    clip: Clip


def frame_grid(frame: "pd.DataFrame", is_header: IsHeader) -> Grid:
    """Its header, then its rows by position. Named levels of its index count as columns."""
    if len(frame) > limits.TABLE_ROWS:
        raise InputError(f"the DataFrame is past the limit of {limits.TABLE_ROWS:,} rows")
    if levels := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    header = [str(name).strip() for name in frame.columns]
    if not is_header(set(map(fold_case, header))):
        return []
    clips: dict[Any, InMemory] = {}  # rows that name one array are spans of one recording

    def text(value: Any, row: int) -> str:
        if isinstance(value, Mapping) and "sampling_rate" in value:  # as `datasets` has it
            value = value.get("array"), value["sampling_rate"]
        if isinstance(value, tuple | list) and len(value) == 2 and not isinstance(value[0], str):
            if (key := (id(value[0]), repr(value[1]))) not in clips:
                clips[key] = InMemory(f"array {len(clips)}")
                clips[key].clip = _clip(value[0], value[1], row)
            return clips[key]
        return _written(value, row)

    # Column by column, since a row of several types would turn its integers into floats.
    columns = (zip(own.array, own.isna(), strict=True) for _, own in frame.items())
    cells = ([("" if blank else text(x, i)) for i, (x, blank) in enumerate(own)] for own in columns)
    rows = enumerate(map(list, zip(*cells, strict=True)))
    return [(-1, header), *(row for row in rows if any(row[1]))]


def _written(value: Any, row: int) -> str:
    """As a file would have it."""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, list | tuple | np.ndarray) and all(isinstance(x, str) for x in value):
        return " ".join(value)
    if isinstance(value, list | tuple | bytes) or np.ndim(value):
        raise InputError(f"row {row}: a cell holds no text or number; give audio as (array, rate)")
    return str(value).strip()


def _clip(array: Any, rate: Any, row: int) -> Clip:
    samples = np.asarray(array)
    if samples.ndim == 1:
        samples = samples[:, None]
    elif samples.ndim == 2 and len(samples) < samples.shape[1]:  # as librosa and PyTorch have it
        samples = samples.T
    if not isinstance(rate, numbers.Real) or rate not in _RATES or samples.ndim != 2:
        fault = "its audio must be (array, rate), with one or two axes and the rate in Hz"
    elif samples.dtype.kind != "f" and samples.dtype not in (np.int16, np.int32, np.uint8):
        fault = f"its array holds {samples.dtype}; give floats, int16, int32 or uint8"
    elif not samples.size or samples.shape[1] > _MOST_CHANNELS:
        fault = f"its array has the shape {np.shape(array)}, which is not that of a recording"
    elif len(samples) > limits.RECORDING_HOURS * 3600 * float(rate):
        fault = f"its array is past the limit of {limits.RECORDING_HOURS} hours; divide it"
    else:
        return Clip(samples, int(float(rate)))
    raise InputError(f"row {row}: {fault}")
