import ctypes
import os
import signal
import threading
import time
import warnings

import lightgbm
import pytest
import sklearn

from secondline.core.cores import side_by_side, threads


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")


def test_pieces_run_at_once_on_one_core_each():
    both_started = threading.Barrier(2, timeout=30)

    def work(item):
        both_started.wait()
        return item, threads()

    assert side_by_side(work, "ab") == [("a", 1), ("b", 1)]
    assert threads() == 4


def test_work_that_is_not_safe_stays_on_the_calling_thread():
    assert set(side_by_side(lambda _: threading.get_ident(), range(5), safe=False)) == {threading.get_ident()}


def test_threads_see_the_callers_scikit_learn_settings():
    with sklearn.config_context(transform_output="pandas"):
        assert side_by_side(lambda _: sklearn.get_config()["transform_output"], range(3)) == ["pandas"] * 3


def test_an_error_reaches_the_caller_whose_warning_filters_are_as_they_were():
    def work(item):
        warnings.resetwarnings()
        return 1 / item

    before = list(warnings.filters)
    with pytest.raises(ZeroDivisionError):
        side_by_side(work, [1, 0, 2])
    assert warnings.filters == before


def test_lightgbm_is_held_to_one_thread_only_while_pieces_run():
    def cap(_=None):
        found = ctypes.c_int()
        lightgbm.basic._LIB.LGBM_GetMaxThreads(ctypes.byref(found))
        return found.value

    assert (cap(), side_by_side(cap, "ab"), cap()) == (-1, [1, 1], -1)


def test_two_interrupts_drop_the_waiting_pieces_and_wait_for_the_running_ones():
    started, ended = [], []

    def work(item):
        started.append(item)
        time.sleep(0.2)
        for _ in range(2 * (item == 0)):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)
        ended.append(item)

    with pytest.raises(KeyboardInterrupt):
        side_by_side(work, range(200))
    assert sorted(ended) == sorted(started) and 0 in ended and len(started) < 200
