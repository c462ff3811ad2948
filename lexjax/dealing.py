"""The one way in which samples are dealt: to outer folds, to inner ones, and for validation."""

from typing import NamedTuple

from lexjax.targets import Arrays

OUT = 1 << 20  # the cell of a sample that takes no part, which puts it at the end


class Line(NamedTuple):
    """(n,) each: the place of a sample's unit. Dealing in turn is `place % folds`."""

    place: Arrays
    place_in_cell: Arrays


def line_up(cell: Arrays, lot: Arrays, unit: Arrays | None = None) -> Line:
    """Put units in a line that goes cell by cell, and by lot within a cell.

    Args:
        cell: (n,) integers. A unit stands in the middle one of its samples' cells.
        lot: (n,), the same for all of a unit's samples.
        unit: (n,) integers: the person or the group. Without it, each sample stands alone.

    >>> import numpy as np
    >>> line_up(np.array([1, 1, 0, 0]), np.array([5, 5, 9, 2]), np.array([0, 0, 1, 2])).place
    array([2, 2, 1, 0])
    """
    xp = cell.__array_namespace__()
    if unit is None:
        order, place = xp.lexsort((lot, cell)), xp.arange(len(cell))
    else:
        taking_part = 2 * unit + (cell == OUT)
        by_unit = xp.lexsort((cell, unit))
        ends = (xp.searchsorted(taking_part[by_unit], 2 * unit + end) for end in (0, 1))
        cell = cell[by_unit][sum(ends) // 2]
        order = xp.lexsort((unit, lot, cell))
        place = xp.cumsum(xp.diff(unit[order], prepend=-1) != 0) - 1
    first_in_cell = place[xp.searchsorted(cell[order], cell[order])]
    back = xp.argsort(order)
    return Line(place[back], (place - first_in_cell)[back])
