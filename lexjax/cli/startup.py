"""How the command sets JAX up. A program that uses the library makes these choices itself."""

import logging
from pathlib import Path

import jax

from lexjax.errors import InputError
from lexjax.training.devices import describe_devices, use_all_cores

logger = logging.getLogger(__name__)

_NVIDIA_DEVICES = Path("/dev")


def start_devices(compiled: Path, *, distributed: bool) -> None:
    """Use every core, keep compiled programs in a folder, join the other hosts, and say so."""
    try:
        use_all_cores()
    except InputError:
        pass  # called from a program that has set JAX up already
    else:
        jax.config.update("jax_compilation_cache_dir", str(compiled))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if distributed:
        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise InputError(f"--distributed found no Slurm job or TPU pod: {error}") from None
    logger.info("Device: %(count)d x %(kind)s", describe_devices())
    if jax.default_backend() == "cpu" and any(_NVIDIA_DEVICES.glob("nvidia[0-9]*")):
        logger.warning('This machine has a GPU that JAX is not using: pip install "jax[cuda12]"')
