import pytest
from oracle import BUILTIN

import narrowfloat as nf
import numpy as np

compiler = pytest.importorskip("iree.compiler")
runtime = pytest.importorskip("iree.runtime")


def convert_in_iree(x, source, operation, target):
    source, target = (f"tensor<{len(x)}x{name}>" for name in (source, target))
    program = f"""
        func.func @convert(%x: {source}) -> {target} {{
          %y = arith.{operation} %x : {source} to {target}
          return %y : {target}
        }}"""
    options = ["--iree-llvmcpu-target-cpu=generic", "--iree-input-demote-f64-to-f32=false"]
    compiled = compiler.compile_str(program, target_backends=["llvm-cpu"], extra_args=options)
    return runtime.load_vm_flatbuffer(compiled, driver="local-sync").convert(x).to_host().copy()


HALF = BUILTIN["float16"]


@pytest.mark.parametrize(
    ("x", "steps", "dtype"),
    [
        (HALF.boundaries(np.float32), ("f32", "truncf", "f16"), np.float16),
        (HALF.boundaries(np.float64), ("f64", "truncf", "f16"), np.float16),
        (HALF.codes.view(np.float16), ("f16", "extf", "f32"), np.float32),
        (HALF.codes.view(np.float16), ("f16", "extf", "f64"), np.float64),
    ],
)
def test_the_emulation_has_irees_bits(x, steps, dtype):
    assert nf.emulate(x, dtype, "iree").tobytes() == convert_in_iree(x, *steps).tobytes()
