"""Real processes that save into one folder at once, or are killed as they do."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks and kills")

# Saving computes nothing, so a process that has not started JAX can fork one for each try.
SCRIPT = """
import dataclasses, itertools, os, signal, sys
import lexjax

kind, stored, folder = sys.argv[1:]
load = lexjax.load_model if kind == "model" else lexjax.load_result
first = load(stored)
if kind == "model":
    import jax
    changed = {"fits": jax.tree.map(lambda x: x * 2 if x.dtype.kind == "f" else x, first.fits)}
    mark = lambda each: float(each.fits["svm"].threshold)
else:
    changed = {"predictions": first.predictions.assign(score=0.25)}
    mark = lambda each: each.predictions.score[0]
second = dataclasses.replace(first, record=first.record | {"created": "later"}, **changed)
wholes = [(each.record["created"], mark(each)) for each in (first, second)]
assert wholes[0][1] != wholes[1][1]
first.save(folder)

def found():
    each = load(folder)
    return wholes.index((each.record["created"], mark(each)))

def saving(each, fatal_call=-1):
    if pid := os.fork():
        return pid
    calls = itertools.count()
    def on_each_file_operation(event, _):
        if (event == "open" or event.startswith("os.")) and next(calls) == fatal_call:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(on_each_file_operation)
    each.save(folder)
    os._exit(0)

for _ in range(100):
    pids = saving(first), saving(second)
    found()
    assert [os.waitpid(pid, 0)[1] for pid in pids] == [0, 0]
    found()

kills, outcomes, call = 0, set(), 0
while kills < 100:
    before = found()
    killed = os.waitpid(saving([second, first][before], call), 0)[1] == signal.SIGKILL
    assert killed or found() != before
    outcomes |= {found() == before} if killed else set()
    kills, call = kills + killed, (call + 1) * killed
assert outcomes == {True, False}  # before the moment of the save, and after it
"""


@pytest.mark.parametrize("kind", ["model", "result"])
@pytest.mark.slow
def test_100_pairs_of_saves_and_100_kills_each_leave_one_whole_set(kind, tmp_path, request):
    stored = request.config.rootpath / "tests/data/format-1" / kind
    subprocess.run([sys.executable, "-c", SCRIPT, kind, stored, tmp_path], check=True, timeout=600)
