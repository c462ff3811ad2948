"""A result, and showing it: in sentences, tables, a page and the terminal."""

from lexjax.report.result import Result, compare, load_result

__all__ = ["Result", "compare", "load_result"]
