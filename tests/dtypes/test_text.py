import io

import pytest
from oracle import assert_same

import narrowfloat as nf
import numpy as np


def readable(model):
    """A spread of the values that text can give."""
    x = model.everything[(model.round(model.values) == model.values) | np.isnan(model.values)]
    return x[:: max(1, len(x) // 700)]


@pytest.mark.parametrize("text_dtype", ["S", "U", ">U20", "T"])
def test_string_dtypes_round_trip(model, text_dtype):
    x = readable(model)
    assert_same(model.decode(x.astype(text_dtype).astype(model.type)), model.decode(x))


def test_text_files_round_trip(model, tmp_path):
    x, path = readable(model), tmp_path / "values.txt"
    for options in [{}, {"fmt": "%s"}]:
        np.savetxt(path, x, **options)
        for read in [
            np.loadtxt(path, model.type),
            np.fromfile(path, model.type, sep=" "),
            np.fromstring(path.read_text(), model.type, sep="\n"),
        ]:
            assert_same(model.decode(read), model.decode(x))


def test_text_as_people_write_it():
    lines = "# weights\r\n 1.5 , -2E0\r\n\r\n+.25,Inf\r\n"
    assert np.loadtxt(io.StringIO(lines), nf.bf16, delimiter=",").tolist() == [
        [1.5, -2],
        [0.25, np.inf],
    ]
    assert np.fromstring(" 1e0 ,2.,\t-3 ", nf.bf16, sep=",").tolist() == [1, 2, -3]
    assert nf.to_bits(np.fromstring("1.00390625000000000001", nf.bf16, sep=" ")) == 0x3F81
    assert float(nf.float8_e8m0fnu("1e-999")) == 2.0**-127


@pytest.mark.parametrize(
    "read",
    [
        lambda text: np.array(["1", text], nf.bf16),
        lambda text: np.array(["1", text]).astype(nf.bf16),
        lambda text: np.array([text], "S").astype(nf.bf16),
        lambda text: np.array([text], "T").astype(nf.bf16),
        lambda text: np.loadtxt(io.StringIO(f"1 {text}"), nf.bf16),
        lambda text: np.fromstring(f"1 {text}", nf.bf16, sep=" "),
    ],
)
@pytest.mark.parametrize("text", ["1.5x", "abc", "1.2.3"])
def test_bad_text_is_shown(read, text):
    with pytest.raises(ValueError, match=text):
        read(text)
