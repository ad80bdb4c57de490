import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import threadpoolctl
from oracle import raised_flags

import narrowfloat as nf
import numpy as np

COUNT_THREADS = """
import os, numpy as np, narrowfloat as nf
def threads():
    return len(os.listdir("/proc/self/task"))
nf.set_num_threads(3)
large = np.ones(1 << 22, np.uint16).view(nf.bf16)
"""


def work(x, w):
    blocks = nf.quantize(w, "nvfp4", rounding="stochastic", rng=1)
    results = [
        x.astype(nf.float8_e4m3fn),
        x * x[::-1],
        np.tanh(x),
        x.sum(),
        x.argmax(),
        x.std(),
        x[1:].reshape(-1, 3).mean(0),
        x[1:].reshape(1000, -1).var(0),
        w.cumsum(0),
        x @ x,
        x.astype(nf.f16).sum(dtype=nf.f16),
    ]
    results += [
        w[:3] @ w.T,
        w[:3, :900] @ w,
        w @ w.T,
        w.reshape(90, 10, -1) @ w[0],
        blocks.data,
        blocks @ w[0],
        blocks.dequantize(),
    ]
    return [result.tobytes() for result in results]


@pytest.fixture
def operands(rng):
    w = rng.standard_normal((900, 1300)).astype(nf.bf16)
    w[700, 5] = 1e-39  # its neighbourhood takes another instruction
    return rng.standard_normal(3_000_001).astype(nf.bf16), w


def test_results_do_not_depend_on_the_count(operands, set_threads):
    set_threads(1)
    expected = work(*operands)
    for count in (2, 3, 7):
        set_threads(count)
        assert work(*operands) == expected


def test_many_python_threads_share_arrays_and_the_pool(operands, set_threads):
    set_threads(3)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: work(*operands), range(6)))
    assert results == [work(*operands)] * 6


def test_threads_race_to_build_tables_and_keep_their_own_totals(python):
    python("""
        import numpy as np, narrowfloat as nf
        from concurrent.futures import ThreadPoolExecutor
        x = np.linspace(0.5, 2, 70_000).astype(nf.bf16)
        def work(_):
            results = [f(x) for f in (np.exp, np.log, np.cbrt, nf.erf)] + [x.reshape(-1, 7).sum(0)]
            return np.concatenate(results).tobytes()
        with ThreadPoolExecutor(8) as pool:
            assert set(pool.map(work, range(32))) == {work(0)}
    """)


@pytest.mark.parametrize("place", [0, 2_000_000, -1])
def test_flags_of_workers_reach_errstate(place, set_threads):
    set_threads(4)
    x = np.ones(4_000_000, nf.f16)
    x[place] = 60000
    assert (
        raised_flags(lambda: x + x)[0]
        == raised_flags(lambda: x.astype(nf.float8_e4m3fn))[0]
        == {"overflow"}
    )
    assert raised_flags(lambda: x.reshape(2000, -1) @ np.full(2000, 2, nf.f16))[0] == {"overflow"}


def test_an_output_that_trails_its_input_is_done_in_order(set_threads, rng):
    set_threads(4)
    x = rng.standard_normal(4_000_000).astype(nf.bf16)
    expected = (-x[1:]).tobytes()
    assert np.negative(x[1:], out=x[:-1]).tobytes() == expected
    expected = x[5:].tobytes()
    x[:-5] = x[5:]
    assert x[:-5].tobytes() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and counts threads through /proc")
def test_workers_start_late_sleep_when_idle_and_survive_fork(python):
    python(
        COUNT_THREADS
        + """
import time, warnings
before = threads()
small = large[:10_000]
small + small, small.sum(), small[:900].reshape(30, 30) @ small[:900].reshape(30, 30)
assert threads() == before
total = (large + large).tobytes()
assert threads() == before + 2

time.sleep(0.1)
start = time.process_time()
time.sleep(0.5)
assert time.process_time() - start < 0.25  # two spinning workers would use 1.0

warnings.simplefilter("ignore", DeprecationWarning)
if (child := os.fork()) == 0:
    os._exit(not ((large + large).tobytes() == total and threads() == 3))
assert os.waitpid(child, 0)[1] == 0
""",
        OPENBLAS_NUM_THREADS="1",
    )


def test_exit_while_a_daemon_thread_is_computing(python):
    python(
        COUNT_THREADS
        + """
import threading
started = threading.Event()
def forever():
    while True:
        large + large
        started.set()
threading.Thread(target=forever, daemon=True).start()
started.wait()
"""
    )


@pytest.mark.parametrize(
    ("ours", "openmp", "expected"), [("5", "3", "5"), ("", "3,2", "3"), (" 4 ", "", "4")]
)
def test_environment(python, ours, openmp, expected):
    code = "import narrowfloat as nf; print(nf.get_num_threads())"
    assert python(code, NARROWFLOAT_NUM_THREADS=ours, OMP_NUM_THREADS=openmp) == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs processor affinity")
def test_the_default_is_the_usable_cores(python):
    code = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\nimport "
        "narrowfloat as nf; print(nf.get_num_threads())"
    )
    assert python(code, NARROWFLOAT_NUM_THREADS="", OMP_NUM_THREADS="") == "1"


def test_threadpoolctl(set_threads):
    set_threads(3)
    with threadpoolctl.threadpool_limits(1):
        assert nf.get_num_threads() == 1
    assert nf.get_num_threads() == 3
    assert [
        pool["num_threads"]
        for pool in threadpoolctl.threadpool_info()
        if pool["user_api"] == "narrowfloat"
    ] == [3]


def test_bad_counts(python):
    with pytest.raises(ValueError, match="got 0"):
        nf.set_num_threads(0)
    assert "NARROWFLOAT_NUM_THREADS must be" in python(
        "import narrowfloat", fails=True, NARROWFLOAT_NUM_THREADS="many"
    )


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "product",
    [
        "ones(100, 2**40) @ ones(2**40, 100)",
        "ones(2, 2**42) @ ones(2**42, 70)",
        "ones(2**38) @ ones(2**38)",
        "ones(2**16, 1, 3, 2000) @ ones(2**9, 2000, 3)",
        "ones(2**22, 2**16) @ nf.quantize(np.ones((2**16, 256), nf.bf16), 'mxfp4')",
        "ones(100, 2**40, of=nf.int4) @ ones(2**40, 100, of=nf.uint4)",
        "np.dot(ones(100, 2**40, of=nf.complex32), ones(2**40, 100))",
        "np.einsum('ij,kj', ones(9, 2**40, of=nf.int2), ones(9, 2**40, of=np.int64))",
        "np.vecdot(ones(2**42, of=nf.int4), ones(2**42, of=nf.int4))",
        "np.matvec(ones(100, 2**40), ones(2**40, of=np.float64))",
        "np.convolve(ones(2**22, of=nf.int4), ones(2**21, of=nf.int4))",
    ],
)
def test_ctrl_c_stops_a_product(python, product, threads):
    """Left alone, these would run for minutes or for days."""
    printed = python(f"""
        import ctypes, signal, sys, numpy as np, narrowfloat as nf
        nf.set_num_threads({threads})
        def ones(*shape, of=nf.bf16):
            return np.broadcast_to(of(1), shape)
        if sys.platform == "win32":
            # As with a real Ctrl-C, a thread of the system's raises the signal, without the GIL.
            signal.signal(signal.SIGINT, signal.default_int_handler)
            timer, send = ctypes.pointer(ctypes.c_void_p()), ctypes.cdll.ucrtbase["raise"]
            start_timer = ctypes.windll.kernel32.CreateTimerQueueTimer
            start_timer(timer, None, send, signal.SIGINT, 300, 0, 0)
        else:
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            {product}
        except KeyboardInterrupt:
            print((ones(300, 200) @ ones(200, 300)).min())
    """)
    assert printed == "200.0"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGALRM")
def test_a_signal_handler_may_multiply_during_a_product(python):
    python("""
        import signal, numpy as np, narrowfloat as nf
        small, results = np.full((50, 50), 3, nf.bf16), []
        signal.signal(signal.SIGALRM, lambda *_: results.append((small @ small)[0, 0]))
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
        long = np.broadcast_to(nf.bf16(1), (40, 2**21))
        while len(results) < 5:
            assert (long @ long.T == 2**21).all()
        signal.setitimer(signal.ITIMER_REAL, 0)
        assert set(results) == {nf.bf16(450)}
    """)
