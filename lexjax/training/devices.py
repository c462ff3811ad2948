"""Where runs are computed: `vmap` within a device, and `shard_map` across devices."""

import functools
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from lexjax.errors import InputError
from lexjax.hardware import hasty_compiling, sizes
from lexjax.training.runs import Run

Tree = TypeVar("Tree")

_EACH, _SHARED = PartitionSpec("runs"), PartitionSpec()
_MAPS, MOST_MAPS = Path("/proc/self/maps"), 40_000  # of the 65,530 that Linux allows a process


def use_all_cores() -> None:
    """Make each allotted CPU core a JAX device, so that runs train side by side.

    Call it before JAX computes anything. It has no effect on a GPU or TPU.

    >>> import subprocess, sys
    >>> subprocess.call([sys.executable, "-c", "import lexjax; lexjax.use_all_cores()"])
    0
    """
    import joblib  # its count respects CPU affinity and a container's quota

    try:
        jax.config.update("jax_num_cpu_devices", joblib.cpu_count())
    except RuntimeError:
        raise InputError("call use_all_cores() before JAX computes anything") from None


def describe_devices() -> dict[str, Any]:
    device = jax.devices()[0]
    return {"platform": device.platform, "kind": device.device_kind, "count": jax.device_count()}


def _free_bytes() -> int | None:
    """What every accelerator has free, if they say."""
    stats = [device.memory_stats() for device in jax.local_devices()]
    if not all(stats) or jax.default_backend() == "cpu":
        return None
    free = min(each["bytes_limit"] - each["bytes_in_use"] for each in stats)
    return int(agreed(np.int32(free >> 20))) << 20


def room_for_runs() -> int:
    """The bytes that a chunk may use on each device."""
    free = _free_bytes()
    return sizes().chunk_bytes if free is None else free * 3 // 4


def room_for_data() -> int:
    """The bytes of signals that each device may hold. More than that is streamed."""
    free = _free_bytes()
    return sizes().data_bytes if free is None else free // 2


def mesh_for(runs: int, devices: Sequence[Any] | None = None) -> Mesh:
    """A line of devices: no more than there are runs, unless several hosts must all take part."""
    devices = devices or jax.devices()
    used = devices if jax.process_count() > 1 else devices[:runs]
    return Mesh(np.array(used), ("runs",), axis_types=(AxisType.Auto,))


def _place(tree: Tree, sharding: NamedSharding) -> Tree:
    def place(leaf: Any) -> jax.Array:
        if isinstance(leaf, jax.Array) and leaf.sharding.is_equivalent_to(sharding, leaf.ndim):
            return leaf
        leaf = np.asarray(leaf)
        return jax.make_array_from_callback(leaf.shape, sharding, lambda index: leaf[index])

    return jax.tree.map(place, tree)


def shard(rows: Tree, mesh: Mesh) -> Tree:
    """Deal the leading axis of each array among the devices."""
    return _place(rows, NamedSharding(mesh, _EACH))


def replicate(data: Tree, mesh: Mesh) -> Tree:
    return _place(data, NamedSharding(mesh, _SHARED))


def to_host(tree: Any) -> Any:
    """Whole NumPy arrays, on every host."""

    def gather(leaf: Any) -> np.ndarray:
        if isinstance(leaf, jax.Array) and not leaf.is_fully_addressable:
            leaf = multihost_utils.process_allgather(leaf, tiled=True)
        return np.asarray(leaf)

    return jax.tree.map(gather, tree)


def agreed(value: Tree) -> Tree:
    """The first host's value, for a choice that all hosts must make alike."""
    return value if jax.process_count() == 1 else multihost_utils.broadcast_one_to_all(value)


def on_any_host(holds: bool) -> bool:
    if jax.process_count() == 1:
        return holds
    return bool(multihost_utils.process_allgather(np.int32(holds)).any())


def is_first_host() -> bool:
    return jax.process_index() == 0


def make_room_for_programs() -> None:
    """Forget our compiled programs if the process is running out of memory maps.

    Each holds hundreds, JAX keeps them all, and XLA crashes the process when none is left.
    """
    if _MAPS.exists() and _MAPS.read_bytes().count(b"\n") > MOST_MAPS:
        for brief in False, True:
            _jitted(brief).clear_cache()


def mapped(
    function: Callable[..., Tree], *arguments: Any, donate: bool = False, brief: bool = False
) -> Tree:
    """`function(*arguments)` for each run of a chunk, as one compiled program.

    Arguments before the chunk are shared by its runs, and static unless they are arrays. The chunk
    and those after it have a leading axis of runs; without a chunk, all do. On a table that no
    `sweep` handed out, this is `vmap`, so it can stand inside `jit` and `grad`.

    Args:
        function: a pure function of one run, defined once so that it compiles once.
        donate: the result may take the last argument's memory, which is then of no more use.
        brief: it will compute for less time than optimising it would take.
    """
    program, *inputs = compiled(function, *arguments, donate=donate, brief=brief)
    return program(*inputs)


def compiled(
    function: Callable[..., Any], *arguments: Any, donate: bool = False, brief: bool = False
) -> tuple[Any, ...]:
    """The program that `mapped` would call, and then its arguments: to lower it, say."""
    first = next((place for place, each in enumerate(arguments) if isinstance(each, Run)), 0)
    shared, rows = arguments[:first], arguments[first:]
    sharding = getattr(jax.tree.leaves(rows[0])[0], "sharding", None)
    if not isinstance(sharding, NamedSharding):
        return jax.vmap(functools.partial(function, *shared)), *rows
    static = tuple(None if _holds_arrays(each) else each for each in shared)
    data = tuple(each if _holds_arrays(each) else None for each in shared)
    mesh: Any = sharding.mesh
    rows, kept = shard(rows, mesh), len(rows) - donate
    return _jitted(brief), function, static, mesh, data, rows[:kept], rows[kept:]


def _holds_arrays(tree: Any) -> bool:
    return all(isinstance(x, jax.Array | np.ndarray | np.generic) for x in jax.tree.leaves(tree))


@functools.cache
def _jitted(brief: bool) -> Any:
    options = hasty_compiling() if brief else None
    return jax.jit(_program, static_argnums=(0, 1, 2), donate_argnums=5, compiler_options=options)


def _program(
    function: Callable[..., Tree],
    static: tuple[Hashable, ...],
    mesh: Mesh,
    data: Any,
    rows: Any,
    spent: Any,
) -> Tree:
    def on_one_device(data: Any, rows: Any) -> Tree:
        shared = (x if fixed is None else fixed for x, fixed in zip(data, static, strict=True))
        one_run = functools.partial(function, *shared)
        if len(jax.tree.leaves(rows)[0]) > 1:
            return jax.vmap(one_run)(*rows)
        # A mapped loop copies its whole state at each step to hold the finished runs still.
        return jax.tree.map(lambda x: x[None], one_run(*jax.tree.map(lambda x: x[0], rows)))

    return jax.shard_map(
        on_one_device, mesh=mesh, in_specs=(_SHARED, _EACH), out_specs=_EACH, check_vma=False
    )(data, rows + spent)
