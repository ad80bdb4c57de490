"""Writers that choose a file's type by `dtype.kind` and `itemsize` store our values."""

import pytest

import narrowfloat as nf
import numpy as np

tifffile = pytest.importorskip("tifffile")
mrcfile = pytest.importorskip("mrcfile")


def through_tiff(x, path):
    tifffile.imwrite(path, x)
    return tifffile.imread(path)


def through_mrc(x, path):
    with mrcfile.new(path) as file:
        file.set_data(x)
    return mrcfile.read(path)


@pytest.mark.parametrize("through", [through_tiff, through_mrc])
def test_every_finite_value_is_stored(model, through, tmp_path, quietly):
    x = model.everything[np.isfinite(model.everything)].reshape(1, -1)
    stored = through(x, tmp_path / "x")
    assert stored.dtype == (np.float16 if model.type is nf.float16 else np.float32)
    np.testing.assert_array_equal(stored.astype(float), x.astype(float))


def test_a_tiff_cannot_be_given_a_narrow_dtype(tmp_path):
    with pytest.raises(TypeError, match="TIFF has no bfloat16"):
        tifffile.memmap(tmp_path / "x.tif", shape=(2, 2), dtype=nf.bf16)
    with pytest.raises(TypeError, match="TIFF has no bfloat16"):
        tifffile.imwrite(tmp_path / "x.tif", np.ones((2, 2)), dtype=nf.bf16)
