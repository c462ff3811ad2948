"""The command as whole processes: killed, interrupted, repeated, and on several hosts."""

import itertools
import os
import signal
import socket
import subprocess
import sys
import time

import pandas as pd
import pytest

import lexjax

pytest.importorskip("tyro")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="uses signals and CPU affinity"),
]

EAGER = "import lexjax.training.checkpoint as c; c.SECONDS_BETWEEN_SAVES = 0.2\n"
TELLING = """import lexjax.training.sweeps as sweeps
def report(self, fractions):
    print("done", len(self.checkpoint.results) + fractions.sum(), flush=True)
sweeps.Watch.report = report
"""
# A shell starts a background job with Ctrl-C ignored, and its children inherit that.
MAIN = """import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
from lexjax.cli import main; main()"""


def in_place_of_the_command(statements):
    return f"""import atexit, ctypes, gc, signal, time, lexjax.cli
def command(*_, **__): {statements}
lexjax.cli.tyro.extras.subcommand_cli_from_dict = command
"""


@pytest.fixture
def start(simulated_table, tmp_path):
    processes = []

    def start(out, *flags, before=EAGER, **environment):
        command = ["evaluate", simulated_table, "--positive", "case", "--out", tmp_path / out]
        command += ["--folds", 3, "--cache", tmp_path / "cache", *flags]
        process = subprocess.Popen(
            [sys.executable, "-c", before + MAIN, *map(str, command)],
            env=os.environ | {"JAX_PLATFORMS": "cpu"} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()


def finish(process, status=0):
    printed, _ = process.communicate(timeout=300)
    assert process.returncode == status, printed
    assert "Traceback" not in printed
    return printed


def progress_of(process):
    """How many of the LSTM's runs it says are done, each time that it says so."""
    return (float(line.split()[1]) for line in process.stdout if line.startswith("done "))


def stop_after_a_save(process, folder, least):
    """Wait for a checkpoint from past so many runs. Returns where it began, and that count."""
    seen = progress_of(process)
    start = next(seen)
    done = next(each for each in itertools.chain([start], seen) if each > least)
    passed = time.time()
    while not any(
        path.stat().st_mtime > passed + 0.1 for path in folder.glob(".checkpoints/[!.]*")
    ):
        next(seen)
    return start, done


def test_a_killed_evaluation_resumes_mid_fit_and_compiles_nothing_again(start, tmp_path):
    flags, out = ("--systems", "svm", "lstm", "--epochs", 500), tmp_path / "stopped"
    finish(start("whole", *flags))
    compiled = set((tmp_path / "cache/compiled").iterdir())

    process = start("stopped", *flags, before=EAGER + TELLING)
    _, done = stop_after_a_save(process, out, 0)
    process.kill()
    process.wait()
    process = start("stopped", *flags, before=EAGER + TELLING)
    resumed, _ = stop_after_a_save(process, out, done)
    assert resumed >= done > 0
    process.send_signal(signal.SIGINT)
    assert "Run the same command" in finish(process, 130)
    assert not (out / "predictions.csv").exists()

    finish(start("stopped", *flags))
    assert (out / "predictions.csv").read_text() == (tmp_path / "whole/predictions.csv").read_text()
    assert compiled == set((tmp_path / "cache/compiled").iterdir()) != set()


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        ("KeyboardInterrupt", 130, "Run the same command"),
        ("lexjax.InputError('one class only')", 2, "one class only"),
        ("OSError('the disk is full')", 2, "the disk is full"),
    ],
)
def test_a_stopped_command_leaves_native_libraries_standing(start, error, status, message):
    # XLA's destructors crash a program in flight only now and then. This one always would.
    before = f"""{in_place_of_the_command(f"raise {error}")}
libc = ctypes.CDLL(None)
libc["__cxa_atexit"](libc.abort, None, None)
atexit.register(print, "Python cleaned up")
"""
    printed = finish(start("out", before=before), status)
    assert message in printed
    assert "Python cleaned up" in printed


def test_ctrl_c_during_garbage_collection_is_not_lost(start):
    collect = "gc.callbacks.append(press); gc.collect(); [time.sleep(0.1) for _ in range(200)]"
    before = f"""{in_place_of_the_command(collect)}
def press(*_):
    gc.callbacks.remove(press)
    signal.raise_signal(signal.SIGINT)
"""
    assert "Run the same command" in finish(start("out", before=before), 130)


def test_only_the_same_data_and_settings_resume(simulated, tmp_path, monkeypatch):
    def files_after_stopping(cohort=simulated, **options):
        with pytest.raises(KeyboardInterrupt):
            lexjax.evaluate(cohort, "svm", out=tmp_path, baselines=False, **options)
        return len(list(tmp_path.glob(".checkpoints/*")))

    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(lexjax.Result, "save", stop)
    assert files_after_stopping() == 1
    assert files_after_stopping(C=2) == 2
    assert files_after_stopping(seed=1) == 3
    assert files_after_stopping(simulated.select([False] + [True] * 23)) == 4
    monkeypatch.setattr("lexjax.systems.vector.VectorSystem.fit", None)
    assert files_after_stopping() == 4


@pytest.fixture
def start_hosts(start):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    cores = sorted(os.sched_getaffinity(0))

    def host(rank, flags, before):
        # Each is allotted one core, and is told what Slurm would tell it.
        before += f"""import functools, os, jax
os.sched_setaffinity(0, [{cores[rank % len(cores)]}])
jax.distributed.initialize = functools.partial(
    jax.distributed.initialize, "{address}", 2, {rank}, coordinator_bind_address="{address}",
    cluster_detection_method="deactivate")
"""
        return start(*flags, "--distributed", before=before)

    return lambda *flags, before=EAGER: [host(rank, flags, before) for rank in range(2)]


def test_two_hosts_get_the_results_of_one(start, start_hosts, tmp_path):
    flags = "--systems", "la-a", "svm", "lstm", "--epochs", 3, "--k", 20
    finish(start("one", *flags))
    first, second = map(finish, start_hosts("two", *flags))
    assert "Device: 2 x cpu" in first
    assert "macro-F1" in first
    assert "macro-F1" not in second
    one, two = (pd.read_csv(tmp_path / name / "predictions.csv") for name in ("one", "two"))
    pd.testing.assert_frame_equal(two, one, atol=1e-4)


@pytest.mark.parametrize("hosts", [1, 2])
def test_sigterm_saves_and_exits(start, start_hosts, tmp_path, hosts):
    # No save is ever due, so one can only come of the signal, which the first host alone gets.
    before = """import os, signal, lexjax.training.sweeps as sweeps
def report(self, fractions):
    if fractions.max() > 0 and sweeps.jax.process_index() == 0:
        os.kill(os.getpid(), signal.SIGTERM)
sweeps.Watch.report = report
"""
    flags = "out", "--systems", "lstm", "--epochs", 100_000
    for process in (
        start_hosts(*flags, before=before) if hosts > 1 else [start(*flags, before=before)]
    ):
        assert "Run the same command" in finish(process, 143)
    assert next(progress_of(start(*flags, before=TELLING))) > 0


def test_damaged_compiled_programs_are_made_again(start, tmp_path):
    finish(start("out", "--systems", "la-a", "--k", 20))
    paths = list((tmp_path / "cache/compiled").glob("*-cache"))
    for path in paths:
        path.write_bytes(b"")
    assert "Warning" not in finish(start("out", "--systems", "la-a", "--k", 20))
    assert paths
    assert all(path.stat().st_size for path in tmp_path.glob("cache/compiled/*-cache"))


def test_a_forked_pool_works_before_jax_starts_and_says_what_to_do_after(text_cohort, tmp_path):
    text_cohort()
    script = """
import multiprocessing, lexjax
cohort = lexjax.load_cohort("cohort.csv", positive="case")
def run(): return list(lexjax.evaluate(cohort, "bow", words=5, baselines=False).systems)
def in_a_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(run).get(120)
assert in_a_pool() == run() == ["bow"]
try: in_a_pool()
except lexjax.InputError as error: print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert 'get_context("spawn")' in printed
