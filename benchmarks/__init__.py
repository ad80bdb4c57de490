"""Times narrowfloat beside its peers. Run `python -m benchmarks --help` from the project's root."""

import os

# Held to AVX2, we race peers that are held to it too. Most read these as they load.
if os.environ.get("NARROWFLOAT_ISA") == "avx2":
    os.environ["ATEN_CPU_CAPABILITY"] = "avx2"
    os.environ["ONEDNN_MAX_CPU_ISA"] = os.environ["MKL_ENABLE_INSTRUCTIONS"] = "AVX2"
    os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    os.environ["NPY_DISABLE_CPU_FEATURES"] = "X86_V4 AVX512_ICL AVX512_SPR"

    import numkong

    for capability, present in numkong.get_capabilities().items():
        if present and capability not in ("serial", "haswell", "alder"):
            numkong.disable_capability(capability)
