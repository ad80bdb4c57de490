import pytest

import numpy as np

from .frame import as_float32, check, check_complete, each, keeps, present, product, statistic


def regular(d):
    """Symmetric and positive definite, in any format: the diagonal outweighs the rest."""
    values = np.sort(d.positive(12).astype(float))
    low, high = values[0], values[-1]
    return np.array([[high, low], [low, high]]).astype(d.dtype)


def up_to_overflow(call):
    """With room to spare in float32; and on any values, where a complex result may overflow."""
    return [as_float32(call, span=120), as_float32(np.errstate(over="ignore")(call))]


def of_square(f, d):
    return f(d.square)


def of_regular(f, d):
    return f(regular(d))


LINALG = {
    **each("cholesky inv", as_float32(of_regular)),
    **each("det eigh eigvalsh slogdet", as_float32(of_square)),
    **each("qr svd svdvals", as_float32(lambda f, d: f(d.matrix))),
    **each("eig eigvals", up_to_overflow(of_square)),
    "cond": [as_float32(of_regular), as_float32(lambda f, d: f(regular(d), 1))],
    "pinv": as_float32(lambda f, d: f(d.array(2, 9))),
    "lstsq": as_float32(lambda f, d: f(d.array(12, 2), d.vector)),
    "solve": [
        as_float32(lambda f, d: f(regular(d), d.array(2))),
        as_float32(lambda f, d: f(regular(d), np.array([1.1, 2]))),
        *up_to_overflow(lambda f, d: f(b=np.complex64([1j, 2]), a=regular(d))),
    ],
    "tensorinv": as_float32(lambda f, d: f(regular(d), ind=1)),
    "tensorsolve": as_float32(lambda f, d: f(regular(d), d.array(2))),
    "matrix_rank": [keeps(lambda f, d: f(d.matrix)), keeps(lambda f, d: f(d.matrix[[0, 1, 1]]))],
    "matrix_power": [product(lambda f, d, n=n: f(regular(d), n)) for n in (-1, 0, 1, 3)],
    **each("diagonal matrix_transpose", keeps(lambda f, d: f(d.cube))),
    "outer": keeps(lambda f, d: f(d.vector, d.vector)),
    "cross": product(lambda f, d: f(d.array(4, 3), d.array(4, 3))),
    "trace": statistic(lambda f, d: f(d.cube), span=100),
    **each("matmul tensordot vecdot", product(lambda f, d: f(d.square, d.square), span=60)),
    "multi_dot": product(lambda f, d: f([d.square, d.square, d.matrix]), span=40),
    "matrix_norm": [statistic(lambda f, d, p=p: f(d.matrix, ord=p)) for p in ("fro", "nuc", 1, 2)],
    **{
        name: [
            statistic(lambda f, d, p=p: f(d.matrix, ord=p, axis=1)) for p in (1, 2, 3, -1, np.inf)
        ]
        for name in ("norm", "vector_norm")
    },
}

TRANSFORMS = "fft fft2 fftn hfft ifft ifft2 ifftn ihfft irfft irfft2 irfftn rfft rfft2 rfftn"
FFT = {
    **{
        name: [
            *up_to_overflow(lambda f, d: f(d.matrix)),
            *up_to_overflow(lambda f, d: f(d.cube, norm="ortho")),
        ]
        for name in TRANSFORMS.split()
    },
    **each("fftshift ifftshift", keeps(lambda f, d: f(d.matrix))),
    **each("fftfreq rfftfreq", as_float32(lambda f, d: f(9, d.scalar))),
}


@pytest.mark.parametrize("name", present(np.linalg, LINALG))
def test_linalg(name):
    check(np.linalg, name, LINALG[name])


@pytest.mark.parametrize("name", present(np.fft, FFT))
def test_fft(name):
    check(np.fft, name, FFT[name])


def test_every_name_has_a_case_or_a_reason():
    check_complete(np.linalg, LINALG, {"an exception": "LinAlgError"})
    check_complete(np.fft, FFT, {})
