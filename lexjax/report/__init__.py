"""Showing a result."""

from lexjax.report.terminal import terminal_table

__all__ = ["terminal_table"]
