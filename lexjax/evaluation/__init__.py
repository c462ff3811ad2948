"""Folds, metrics, selection and audits: how well each system does, and whether to believe it."""
