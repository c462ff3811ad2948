"""lexjax beside its peers, on simulated data. Run `python -m benchmarks --help`."""
