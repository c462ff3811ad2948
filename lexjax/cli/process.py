"""How a command meets its terminal, and how its process ends."""

import _thread
import atexit
import contextlib
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import NoReturn

from lexjax.errors import InputError, Terminated

TERMINATED = 128 + signal.SIGTERM


@contextlib.contextmanager
def at_a_terminal() -> Iterator[None]:
    """Show the log, and turn bad input or Ctrl-C into a message and an exit status."""
    logger, handler = logging.getLogger("lexjax"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    except BrokenPipeError:  # the reader, such as head, has seen enough
        sys.exit(141)
    except (InputError, OSError) as error:
        print(f"lexjax: {error}", file=sys.stderr)
        sys.exit(2)
    except (KeyboardInterrupt, Terminated) as stop:
        print("\nStopped. Run the same command to go on.", file=sys.stderr)
        sys.exit(TERMINATED if isinstance(stop, Terminated) else 130)
    finally:
        logger.removeHandler(handler)


@contextlib.contextmanager
def as_the_whole_process() -> Iterator[None]:
    """For a command that no other code called: start quickly, and stop when told to."""
    # Collecting among the libraries' own objects, as they load and at exit, costs a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.unraisablehook = _repeat_a_lost_interrupt
    try:
        yield
    except SystemExit as stop:
        if stop.code and isinstance(stop.code, int):
            _abandon_threads(stop.code)
        raise


def _repeat_a_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, or in JAX's garbage-collection callback."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.1, _thread.interrupt_main).start()  # at once, it would land here
    elif lost.exc_type is Terminated:
        threading.Timer(0.1, _thread.interrupt_main, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)


def _abandon_threads(status: int) -> NoReturn:
    """Exit after Python's clean-up, and before that of the native libraries.

    A command that stops early can leave threads computing in XLA or openSMILE. They cannot be
    cancelled, may need minutes, and crash if their library's destructors run under them.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # another Ctrl-C ends the clean-up too
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    atexit._run_exitfuncs()
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)
