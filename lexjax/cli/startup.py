"""How the command sets JAX up. A program that uses the library makes these choices itself."""

import logging
import os
import re
import signal
import threading
import warnings
from pathlib import Path
from typing import Any

import jax

from lexjax.cli.process import TERMINATED
from lexjax.errors import InputError
from lexjax.training.checkpoint import stop_after_saving
from lexjax.training.devices import describe_devices, use_all_cores

logger = logging.getLogger(__name__)

NVIDIA_DEVICES = Path("/dev")
_SECONDS_TO_SAVE = 25  # Slurm kills a job 30 s after asking it to stop
_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '([^']*)'")


def start_devices(compiled: Path, *, distributed: bool) -> None:
    """Use every core, keep compiled programs in a folder, join the other hosts, and say so."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # an encoder needs the card too
    try:
        use_all_cores()
    except InputError:
        alone = False  # called from a program that has set JAX up already
    else:
        alone = True
        _keep_programs_in(compiled)
    if distributed:
        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise InputError(f"--distributed found no Slurm job or TPU pod: {error}") from None
    if alone and threading.current_thread() is threading.main_thread():
        # Only now: joining the hosts starts JAX's preemption service, which swallows the signal.
        signal.signal(signal.SIGTERM, _save_and_stop)
    logger.info("Device: %(count)d x %(kind)s", describe_devices())
    if jax.default_backend() == "cpu" and any(NVIDIA_DEVICES.glob("nvidia[0-9]*")):
        logger.warning('This machine has a GPU that JAX is not using: pip install "jax[cuda12]"')


def _keep_programs_in(folder: Path) -> None:
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    show = warnings.showwarning

    def drop_a_damaged_entry(message: Warning | str, *where: Any, **options: Any) -> None:
        """JAX compiles the program again, but writes only an entry that is not there."""
        if named := _UNREADABLE.match(str(message)):
            for path in folder.iterdir():
                if path.name.startswith(f"{named[1]}-"):
                    path.unlink(missing_ok=True)
        else:
            show(message, *where, **options)

    warnings.filterwarnings("always", _UNREADABLE.pattern)
    warnings.showwarning = drop_a_damaged_entry


def _save_and_stop(*_: Any) -> None:
    # A long fit on the host, or a host that has gone, must not keep the process alive.
    deadline = threading.Timer(_SECONDS_TO_SAVE, os._exit, [TERMINATED])
    deadline.daemon = True
    deadline.start()
    stop_after_saving()
