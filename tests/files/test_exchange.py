import gc
import weakref

import ml_dtypes
import pytest

import narrowfloat as nf
import numpy as np


def test_ml_dtypes_both_ways(model):
    x = model.everything.reshape(4, -1)[::-1, ::2]
    peer = np.float16 if model.name == "float16" else getattr(ml_dtypes, model.name, None)
    if peer is None:
        with pytest.raises(TypeError, match=f"ml_dtypes has no {model.name}; convert"):
            nf.to_ml_dtypes(x)
        return
    theirs = nf.to_ml_dtypes(x)
    back = nf.asarray(theirs)
    assert (theirs.dtype.type, back.dtype.type, back.strides) == (peer, model.type, x.strides)
    assert np.shares_memory(back, x)


def test_byte_order_and_stray_bits_are_respected():
    assert nf.asarray(np.array([1.5], ">f2")).tolist() == [1.5]
    assert nf.to_ml_dtypes(np.uint8([0x12]).view(nf.float4_e2m1fn)).astype(float) == 1


def test_other_objects_pass_through():
    x = np.ones(2)
    assert nf.asarray(x) is x
    assert nf.asarray([1, 2]).tolist() == [1, 2]


class Producer:
    def __init__(self, array, device=1):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


def test_a_dlpack_producer_is_shared_and_kept_alive():
    owner = np.arange(6, dtype=np.float16)
    x, alive = nf.asarray(Producer(owner[::2])), weakref.ref(owner)
    owner[0] = 9
    del owner
    gc.collect()
    assert (x.dtype.type, x.tolist(), alive() is not None) == (nf.f16, [9, 2, 4], True)
    del x
    gc.collect()
    assert alive() is None


def test_another_device_is_refused():
    with pytest.raises(ValueError, match="copy it to the CPU"):
        nf.asarray(Producer(np.ones(1), device=2))


@pytest.mark.parametrize("dtype", [nf.bf16, nf.f16, nf.float8_e4m3fn, nf.float8_e8m0fnu])
def test_native_dlpack_export_where_numpy_has_it(dtype):
    x = np.ones(3, dtype)
    if hasattr(np.dtypes, "register_dlpack_dtype"):
        back = nf.asarray(Producer(x))
        assert back.dtype.type is dtype
        assert np.shares_memory(back, x)
    else:
        with pytest.raises(BufferError):
            x.__dlpack__()


def test_heavy_libraries_are_not_imported(python):
    code = (
        "import sys, narrowfloat as nf; nf.asarray([1]); "
        "print({'torch', 'jax', 'scipy', 'safetensors'} & set(sys.modules))"
    )
    assert python(code) == "set()"
