"""Many threads meet each piece of shared state in a new process, with the GIL off if it can be."""

import os
import sysconfig
import textwrap
from pathlib import Path

import pytest
from first_use import JOBS

THREADS = 4
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


@pytest.fixture
def without_gil(python):
    """As `python`, and checks at the end that no import has switched the GIL on."""

    def run(code):
        start = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})\n"
        end = "\nassert not sys._is_gil_enabled()" * IS_FREE_THREADED
        return python(start + textwrap.dedent(code) + end)

    return run


@pytest.mark.parametrize("job", JOBS)
def test_racing_threads_get_what_one_thread_gets(without_gil, job):
    alone, racing = (
        without_gil(f"import first_use; first_use.run({job!r}, {count})").splitlines()
        for count in (1, THREADS)
    )
    assert alone and racing == alone


def test_import_while_other_threads_use_numpy(without_gil):
    without_gil("""
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np, numpy.ma
        x, stop = np.arange(6.0), False
        def use():
            return [x.sum(), x.std(), np.dot(x, x), np.median(x), x.astype(int)[3], x.real[1],
                    np.where(x, x, x)[2], np.ma.array(x).mean(), np.iinfo(int).max, hash(np.arange)]
        expected = use()
        def keep_using():
            while not stop:
                assert use() == expected
        with ThreadPoolExecutor(2) as pool:
            users = [pool.submit(keep_using) for _ in range(2)]
            try:
                sys.setswitchinterval(1e-5)
                import narrowfloat as nf
            finally:
                stop = True
        assert [user.result() for user in users] == [None, None]
        assert np.ma.array(np.ones(1000, nf.bf16)).mean() == 1
    """)


def test_redirect_while_other_threads_call(without_gil):
    """They change the list that is the argument, too."""
    without_gil("""
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np, narrowfloat as nf
        from narrowfloat._numpy.redirect import Rule
        functions = [lambda x: "theirs" for _ in range(100)]
        rule = Rule(lambda original, x: original(x).upper())
        shared = [np.ones(1, nf.bf16)]
        def call_until_redirected():
            for function in functions:
                while (answer := function(shared)) == "theirs":
                    shared[0] = np.ones(1, nf.bf16)
                assert answer == "THEIRS"
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(3) as pool:
            callers = [pool.submit(call_until_redirected) for _ in range(3)]
            for function in functions:
                nf._narrowfloat.redirect(function, (rule,))
        assert [caller.result() for caller in callers] == [None] * 3
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_while_another_thread_defines_formats(without_gil):
    without_gil("""
        import os, signal, threading, warnings, numpy as np, narrowfloat as nf
        warnings.simplefilter("ignore", DeprecationWarning)
        started, define = threading.Event(), nf.define_format
        def define_many():
            for k in range(40):
                define(f"format{k}", 4, 3)
                started.set()
        sys.setswitchinterval(1e-5)
        definer = threading.Thread(target=define_many)
        definer.start()
        started.wait()
        for _ in range(4):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(int(np.ones(3, define("in_child", 5, 4)).sum() != 3))
            assert os.waitpid(child, 0)[1] == 0
        definer.join()
    """)
