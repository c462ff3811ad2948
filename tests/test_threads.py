import threading

import pytest

from lexjax.threads import on_all_cores


@pytest.mark.parametrize("cores", ["1", "2"])
def test_work_runs_on_threads_that_ctrl_c_misses_and_python_waits_for(monkeypatch, cores):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", cores)
    (thread,) = on_all_cores(lambda _: threading.current_thread(), [None])
    assert thread is not threading.main_thread()
    assert not thread.daemon


def test_a_failure_neither_waits_for_running_work_nor_starts_the_rest(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    release, threads, finished = threading.Event(), set(), []

    def work(item):
        threads.add(threading.current_thread())
        if item == 0:
            raise KeyboardInterrupt
        finished.append((item, release.wait(30)))

    with pytest.raises(KeyboardInterrupt):
        list(on_all_cores(work, range(10)))
    release.set()
    threads.pop().join()
    assert finished in ([], [(1, True)])
