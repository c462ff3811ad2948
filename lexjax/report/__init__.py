"""Showing a result, in sentences, tables, a page and the terminal; and its files."""
