"""Work on the host, on all cores."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


def on_all_cores(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """`map`, in threads: libsndfile, soxr, openSMILE, libsvm and XLA release the interpreter lock.

    `joblib.Parallel` will not do. Its threads abort the process if Python exits while they are in
    XLA. And it runs a lone job on the main thread, where Ctrl-C drops one of openSMILE's frames.
    """
    import joblib

    pool = ThreadPoolExecutor(joblib.cpu_count())
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # one item can take minutes


def one_thread_each(workers: int = 2) -> contextlib.AbstractContextManager[Any]:
    """Keep BLAS to the calling thread while several workers call it. Its own threads would spin."""
    return _blas().limit(limits=1) if workers > 1 else contextlib.nullcontext()


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  XLA factorises with this library's copy
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
