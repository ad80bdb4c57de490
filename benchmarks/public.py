"""Every public function that takes data, beside ml_dtypes where that has a way to do the job."""

import itertools
import operator
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ml_dtypes

import narrowfloat as nf
import numpy as np

from .operands import Operand
from .timing import Call, Row

_TAKE_NO_DATA = {"define_format", "show_config", "set_num_threads", "rounding"}
_TIMED_ON_A_MODEL = {"checkpoint.collect_hessians", "checkpoint.load_hessians"}  # in divergence.py


def _public_functions() -> set[str]:
    found = {name: getattr(nf, name) for name in nf.__all__ if not name.startswith("get_")}
    for module in ("checkpoint", "mlir", "safetensors", "sparse", "testing"):
        owner = getattr(nf, module)
        found |= {f"{module}.{name}": getattr(owner, name) for name in owner.__all__}
    names = {name for name, each in found.items() if callable(each) and not isinstance(each, type)}
    return names - _TAKE_NO_DATA - _TIMED_ON_A_MODEL


def _calls(size: int, folder: Path) -> dict[str, tuple[Call, Call | None]]:
    x, wide, nibbles, pairs = (
        Operand.normal(size, name, positive=True)
        for name in ("bfloat16", "float32", "float4_e2m1fn", "bcomplex32")
    )
    a, theirs, path = x.ours, x.ml_dtypes, folder / "model.safetensors"
    tensors = {"fc.weight": a[None]}
    nf.safetensors.save_file(tensors, path)
    codes, packed, text = nf.to_bits(a), nf.pack(nibbles.ours), nf.mlir.dumps(a)
    thin = nf.sparse.array(np.where(a > 2, a, 0).astype(nf.bf16)[None])
    targets = (folder / str(number) for number in itertools.count())
    narrowed = partial(wide.ours.astype, ml_dtypes.bfloat16)
    calls: dict[str, tuple[Call, Call | None]] = {
        "asarray": (partial(nf.asarray, theirs), None),
        "cast": (partial(nf.cast, wide.ours, nf.bf16), narrowed),
        "emulate": (partial(nf.emulate, wide.ours, nf.bf16, "onednn"), None),
        "emulate_matmul": (partial(nf.emulate_matmul, a, a, "h100"), None),
        "fma": (partial(nf.fma, a, a, a), lambda: theirs * theirs + theirs),
        "from_bits": (partial(nf.from_bits, codes, nf.bf16), None),
        "imag": (partial(nf.imag, pairs.ours), partial(ml_dtypes.imag, pairs.ml_dtypes)),
        "pack": (partial(nf.pack, nibbles.ours), None),
        "quantize": (partial(nf.quantize, a, "mxfp4"), None),
        "real": (partial(nf.real, pairs.ours), partial(ml_dtypes.real, pairs.ml_dtypes)),
        "round_to": (partial(nf.round_to, wide.ours, 8, 7), lambda: narrowed().astype(np.float32)),
        "unpack": (partial(nf.unpack, packed, nf.float4_e2m1fn, size), None),
        "checkpoint.convert": (lambda: nf.checkpoint.convert(path, next(targets), "f16"), None),
        "checkpoint.save": (lambda: nf.checkpoint.save(tensors, next(targets), like=path), None),
        "mlir.loads": (partial(nf.mlir.loads, text), None),
        "safetensors.save_file": (partial(nf.safetensors.save_file, tensors, path), None),
    }
    for arguments, names in [
        ((a,), "erf gelu rsqrt sigmoid silu to_arrow to_bits to_ml_dtypes to_torch mlir.dumps"),
        ((path,), "checkpoint.load safetensors.load_file safetensors.load_metadata"),
        ((path,), "checkpoint.load_metadata"),
        ((path, path), "checkpoint.compare"),
        ((a[None],), "sparse.array"),
        ((np.add, thin, thin), "sparse.union sparse.intersection"),
        ((a, wide.ours), "testing.ulp_distance testing.assert_max_ulp"),
        ((a @ a, a, a), "testing.assert_matmul_close"),
    ]:
        for name in names.split():
            calls[name] = partial(operator.attrgetter(name)(nf), *arguments), None
    return calls


def functions(size: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        calls = _calls(size, Path(folder))
        if missing := _public_functions() - calls.keys():
            raise LookupError(f"these public functions have no row: {', '.join(sorted(missing))}")
        for name, (ours, theirs) in calls.items():
            sides = {"ours": ours} | ({"ml_dtypes": theirs} if theirs else {})
            yield Row("sweep: our functions", f"nf.{name}", size, sides)
