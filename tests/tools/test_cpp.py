"""Builds programs against the installed headers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pybind11
import pytest
from oracle import BUILTIN, assert_same

import narrowfloat as nf
import numpy as np

SOURCES = Path(__file__).parents[1] / "cpp"


def run(*command):
    done = subprocess.run(command, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[-4000:]
    return done.stdout


@pytest.fixture
def build(tmp_path):
    if sys.platform == "win32" and not shutil.which(os.environ.get("CXX", "clang++")):
        pytest.skip("needs a compiler that runs on Windows")

    def build(target):
        (tmp_path / "each_format.inc").write_text(
            "".join(f"write_results<{name}>();\n" for name in BUILTIN)
        )
        places = {
            "narrowfloat_DIR": nf.get_cmake_dir(),
            "pybind11_DIR": pybind11.get_cmake_dir(),
            "Python_EXECUTABLE": sys.executable,
        }
        cmake = sys.executable, "-m", "cmake"
        run(
            *cmake,
            "-S",
            SOURCES,
            "-B",
            tmp_path,
            *(f"-D{name}={place}" for name, place in places.items()),
        )
        run(*cmake, "--build", tmp_path, "--target", target)
        return tmp_path

    return build


@pytest.mark.usefixtures("quietly")
def test_value_types_give_pythons_numbers(build):
    written = np.frombuffer(run(build("values") / "values"), np.float32).reshape(-1, 9)
    for model in BUILTIN.values():
        a = model.everything
        b = a[(np.arange(len(a)) * 37 + 11) % len(a)]
        expected = [a + b, a - b, a * b, a / b, -a, (a * np.float32(1.3)).astype(model.type)]
        expected += [
            nf.cast(a * np.float64(1.3), model.type, rounding="up"),
            np.array(model.max),
            a < b,
        ]
        ours, written = np.split(written, [len(a)])
        for column, values in zip(ours.T, expected, strict=True):
            assert_same(column, values.astype(np.float32), [a, b])
    assert written.size == 0


def test_a_users_pybind11_module(build, python):
    code = """
        import sys
        sys.path.insert(0, sys.argv[1])
        import user_module
        x = user_module.doubled([1.5, 0.25])
        user_module.set_first(x)
        print(x.dtype, x.tolist(), user_module.doubled(x[::-1]).tolist())
    """
    assert python(code, build("user_module")) == "bfloat16 [7.0, 0.5] [1.0, 14.0]"


def test_any_exception_becomes_pythons(build, python):
    code = """
        import sys
        sys.path.insert(0, sys.argv[1])
        import throwing_module
        for kind in range(3):
            try:
                throwing_module.throw_kind(kind)
            except Exception as error:
                print(repr(error))
    """
    assert python(code, build("throwing_module")).splitlines() == [
        "MemoryError()",
        "RuntimeError('too long')",
        "RuntimeError('an unknown C++ exception')",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="exits by a Linux system call")
@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_half_routines_without_any_library(optimisation, tmp_path):
    options = [
        "-std=c++20",
        optimisation,
        "-Wall",
        "-Wextra",
        "-Wconversion",
        "-Werror",
        "-I",
        nf.get_include(),
    ]
    bare = ["-ffreestanding", "-fno-exceptions", "-fno-stack-protector", "-nostdlib", "-static"]
    run(
        os.environ.get("CXX", "c++"),
        *options,
        *bare,
        SOURCES / "freestanding.cpp",
        "-o",
        tmp_path / "program",
    )
    assert subprocess.run([tmp_path / "program"]).returncode == 0
