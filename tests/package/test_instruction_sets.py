import ctypes
import os
import subprocess
import sys
from pathlib import Path

import pytest
from numpy._core._multiarray_umath import __cpu_features__

import narrowfloat as nf
from narrowfloat import _narrowfloat

OTHERS = [isa for isa in _narrowfloat.available_isas() if isa != _narrowfloat.active_isa()]
# Each feature without the others, as on Ice Lake, which has VBMI and lacks BF16.
ALONE = [name for name in ("vbmi", "bf16") if __cpu_features__.get("AVX512" + name.upper())]

DIGEST = """
import hashlib, numpy as np, narrowfloat as nf
np.seterr(all="ignore")
rng, digest = np.random.default_rng(0), hashlib.sha256()
wide = rng.integers(2**32, size=50_000, dtype=np.uint32).view(np.float32)
ordinary = rng.standard_normal(50_000, np.float32)
for dtype in nf.formats.values():
    a, b = rng.integers(256, size=(2, 100_000), dtype=np.uint8).view(dtype)
    results = [wide.astype(dtype), wide.astype(float).astype(dtype)]
    results += [a.astype("f4"), a.astype(nf.f16)]
    results += [nf.cast(ordinary, dtype, rounding="stochastic", rng=1), nf.fma(a, b, a)]
    results += [f(a, b) for f in (np.add, np.divide, np.maximum, np.less, np.power, np.fmod)]
    results += [f(a) for f in (np.sqrt, np.exp, np.log, np.sin, np.negative, nf.gelu)]
    for result in results:
        digest.update(result.tobytes())
for scheme in ("mxfp4", "mxfp6_e2m3", "nvfp4", "mxint8"):
    blocks = nf.quantize(ordinary, scheme, rounding="stochastic", rng=1)
    digest.update(blocks.dequantize().tobytes())
print(digest.hexdigest())
"""


@pytest.mark.exhaustive
@pytest.mark.parametrize("isa", OTHERS)
def test_the_kernels_pass_on(isa):
    kernels = Path(__file__).parents[1] / "kernels"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", kernels],
        env=os.environ | {"NARROWFLOAT_ISA": isa},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr


def test_every_bit_is_the_same_nans_included(python):
    digests = {python(DIGEST, NARROWFLOAT_ISA=isa) for isa in _narrowfloat.available_isas()}
    assert len(digests) == 1


PRODUCTS_AND_SUMS = """
import numpy as np, narrowfloat as nf
rng = np.random.default_rng(0)
for dtype in nf.bfloat16, nf.float8_e4m3fn, nf.float4_e2m1fn:
    # Small integers add up exactly, in any order.
    weights = rng.integers(-3, 4, (96, 512))
    assert weights.astype(dtype).sum(dtype="f4") == weights.sum()
    for rows in 1, 4, 40:
        x = rng.integers(-3, 4, (rows, 512))
        product = np.matmul(x.astype(nf.bfloat16), weights.astype(dtype).T, dtype="f4")
        assert (product == x @ weights.T).all()
nf.show_config()
"""


def test_each_feature_works_alone(python):
    for feature in ALONE:
        isa = f"avx512bw+{feature}"
        assert python(DIGEST, NARROWFLOAT_ISA=isa) == python(DIGEST, NARROWFLOAT_ISA="avx512bw")
        assert f"features:        {feature}\n" in python(PRODUCTS_AND_SUMS, NARROWFLOAT_ISA=isa)


def test_every_feature_of_the_processor_is_used_unless_a_set_is_named(python):
    show = "import narrowfloat as nf; print(*nf._narrowfloat.active_features())"
    has_arm_feature = "neon_bf16" in _narrowfloat.available_isas()
    assert python(show, NARROWFLOAT_ISA="").split() == (["bf16"] if has_arm_feature else ALONE)
    assert python(show, NARROWFLOAT_ISA=_narrowfloat.available_isas()[0]) == ""


def test_the_choice_is_shown(python, capsys):
    nf.show_config()
    assert f"instruction set: {_narrowfloat.active_isa()}" in capsys.readouterr().out
    assert "instruction set: generic" in python(
        "import narrowfloat as nf; nf.show_config()", NARROWFLOAT_ISA="generic"
    )


def test_an_unknown_choice_is_refused(python):
    error = python("import narrowfloat", fails=True, NARROWFLOAT_ISA="sse9")
    assert "NARROWFLOAT_ISA must be one of 'generic'" in error
    assert "got 'sse9'" in error


def system_reports_arm_bfloat16():
    """NumPy does not look for this feature."""
    if sys.platform == "darwin":
        return subprocess.getoutput("sysctl -n hw.optional.arm.FEAT_BF16") == "1"
    at_hwcap2, hwcap2_bf16 = 26, 1 << 14
    return bool(ctypes.CDLL(None).getauxval(ctypes.c_ulong(at_hwcap2)) & hwcap2_bf16)


def test_the_sets_offered_are_those_that_numpy_finds_on_this_processor():
    needs = {"generic": [], "neon": ["ASIMD"], "avx2": ["AVX2", "FMA3", "F16C"]}
    needs["avx512bw"] = needs["avx2"] + ["AVX512F", "AVX512BW", "AVX512DQ", "AVX512VL"]
    needs["avx512"] = needs["avx512bw"] + ["AVX512VBMI", "AVX512BF16"]
    expected = [isa for isa in needs if all(__cpu_features__[name] for name in needs[isa])]
    if "neon" in expected and system_reports_arm_bfloat16():
        expected.append("neon_bf16")
    assert _narrowfloat.available_isas() == expected
