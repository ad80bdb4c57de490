"""The build stops at once with a compiler that cannot work."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "cmake" / "compilers.cmake"
MINGW, MICROSOFT = {"WIN32": 1, "MINGW": 1}, {"WIN32": 1}


@pytest.mark.parametrize(
    ("compiler", "version", "target", "message"),
    [
        ("GNU", "12.2.0", {}, None),
        ("Clang", "16.0.6", {}, None),
        ("AppleClang", "15.0.0", {}, None),
        ("Clang", "22.1.0", MINGW, None),
        ("GNU", "11.4.0", {}, "needs GCC 12, Clang 16 or Xcode 15"),
        ("Clang", "15.0.7", {}, "got Clang 15.0.7"),
        ("AppleClang", "14.0.3", {}, "got AppleClang 14.0.3"),
        ("NVHPC", "25.1.0", {}, "got NVHPC 25.1.0"),
        ("GNU", "14.2.0", {"CMAKE_SIZEOF_VOID_P": 4}, "64-bit, little-endian"),
        ("GNU", "14.2.0", {"CMAKE_CXX_BYTE_ORDER": "BIG_ENDIAN"}, "64-bit, little-endian"),
        ("MSVC", "19.44", MICROSOFT, "build with CXX=clang++"),
        ("Clang", "22.1.0", MICROSOFT, "another ABI"),
        ("Clang", "15.0.7", MINGW, "too old"),
        ("GNU", "15.2.0", MINGW, "misaligns AVX values"),
    ],
)
def test_verdict(tmp_path, compiler, version, target, message):
    found = {
        "CMAKE_CXX_COMPILER_ID": compiler,
        "CMAKE_CXX_COMPILER_VERSION": version,
        "CMAKE_CXX_BYTE_ORDER": "LITTLE_ENDIAN",
        "CMAKE_SIZEOF_VOID_P": 8,
        "WIN32": 0,
    } | target
    lines = [
        "cmake_minimum_required(VERSION 3.21)",
        *(f"set({name} {value})" for name, value in found.items()),
        f'include("{CHECK.as_posix()}")',
    ]
    (script := tmp_path / "script.cmake").write_text("\n".join(lines), "utf-8")
    command = [sys.executable, "-m", "cmake", "-P", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode == 0) == (message is None), done.stderr
    assert (message or "") in " ".join(done.stderr.split())
