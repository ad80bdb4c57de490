"""What a type checker makes of a user's file."""

import re
import subprocess
import sys

import narrowfloat as nf

PROGRAM = """\
from typing import assert_type

import narrowfloat as nf
import numpy as np
from numpy.typing import NDArray

assert_type(nf.bf16(1.5), nf.bfloat16)
assert_type(nf.bf16("1.5"), nf.bfloat16)
assert_type(nf.bf16([1.5]), NDArray[nf.bfloat16])
assert_type(nf.gelu, np.ufunc)
x: NDArray[nf.bf16] = np.zeros(32, nf.bf16)
assert_type(x.astype(nf.float8_e4m3fn).dtype, np.dtype[nf.float8_e4m3fn])
assert_type(nf.quantize(x, "mxfp4"), nf.BlockArray)
nf.qauntize(x, "mxfp4")  # attr-defined
nf.sparse.aray(x)  # attr-defined
nf.cast(x, nf.f16, rounding="nearest")  # arg-type
half: nf.float16 = nf.bf16(1)  # assignment
"""


def test_mypy_knows_every_name_and_rejects_mistakes(tmp_path):
    program = PROGRAM + "".join(f"nf.{name}\n" for name in dir(nf))
    (tmp_path / "user.py").write_text(program)
    command = [sys.executable, "-m", "mypy", "--strict", "user.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    found = re.findall(r"user\.py:(\d+): error: .*\[([\w-]+)\]$", done.stdout, re.MULTILINE)
    expected = [
        (str(number), line.partition("  # ")[2])
        for number, line in enumerate(program.splitlines(), 1)
        if "  # " in line
    ]
    assert found == expected, done.stdout + done.stderr
