"""The papers' tables, and checks of lexjax's own statistics. Run each with `python -m`."""
