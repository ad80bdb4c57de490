import os
import subprocess
import sys
import textwrap
from contextlib import suppress

import pytest
from hypothesis import settings
from oracle import BUILTIN, DEFINED

import narrowfloat as nf
import numpy as np

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="also run the slowest tests")


def pytest_collection_modifyitems(config, items):
    slow = [item for item in items if item.get_closest_marker("exhaustive")]
    items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]
    if config.getoption("exhaustive"):
        items[:0] = slow  # first, so that no worker is left alone with them at the end
    else:
        config.hook.pytest_deselected(items=slow)


def pytest_sessionfinish(session):
    # Optional peers may be missing on a contributor's machine, but not in CI.
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("NARROWFLOAT_FORBID_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(params=BUILTIN.values(), ids=repr)
def model(request):
    """Each built-in format."""
    return request.param


@pytest.fixture(params=[*BUILTIN.values(), *DEFINED], ids=repr)
def any_model(request):
    """Each built-in format, and a spread of defined ones."""
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(2024)


@pytest.fixture
def quietly():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def set_threads():
    before = nf.get_num_threads()
    yield nf.set_num_threads
    nf.set_num_threads(before)


@pytest.fixture
def python():
    """Runs code in a new interpreter and returns what it printed."""

    def run(code, *arguments, fails=False, **environment):
        done = subprocess.run(
            [sys.executable, "-W", "error", "-c", textwrap.dedent(code), *map(str, arguments)],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        return done.stderr if fails else done.stdout.strip()

    return run


@pytest.fixture
def symlinks(tmp_path_factory):
    """Windows lets only some users make them, and Wine only pretends to."""
    link = tmp_path_factory.mktemp("symlinks") / "link"
    with suppress(OSError):
        link.symlink_to(__file__)
    if not link.is_symlink():
        pytest.skip("cannot make symbolic links")


@pytest.fixture
def peak_heap(tmp_path, set_threads):
    """The most bytes that a call holds at once, those of C++ included; files it maps aside."""
    memray = pytest.importorskip("memray", reason="needs memray, which Windows lacks")
    set_threads(1)  # each thread has a workspace

    def measure(call):
        trace = tmp_path / "allocations.bin"
        with memray.Tracker(destination=memray.FileDestination(trace, overwrite=True)):
            call()
        # memray's own peak counts maps, so it may fall where the heap is small.
        maps = memray.AllocatorType.MMAP, memray.AllocatorType.MUNMAP
        sizes, held, peak = {}, 0, 0
        for record in memray.FileReader(trace).get_allocation_records():
            if record.allocator not in maps:
                held += record.size - sizes.get(record.address, 0)  # a release has a size of 0
                sizes[record.address] = record.size
                peak = max(peak, held)
        return peak

    return measure


@pytest.fixture(scope="session")
def smollm2():
    """The path of a real checkpoint: 272 bfloat16 tensors."""
    hub = pytest.importorskip("huggingface_hub")
    return hub.hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors")
