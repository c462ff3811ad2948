"""Work on the host, on all cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import joblib

Item = TypeVar("Item")
Output = TypeVar("Output")


def on_all_cores(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """`map`, in threads: libsndfile, soxr, openSMILE, libsvm and XLA release the interpreter lock.

    `joblib.Parallel` will not do. Its threads abort the process if Python exits while they are in
    XLA. And it runs a lone job on the main thread, where Ctrl-C drops one of openSMILE's frames.
    """
    pool = ThreadPoolExecutor(joblib.cpu_count())
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # one item can take minutes
