import pytest

import narrowfloat as nf

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.float32])
def test_tensors_are_compared_in_their_own_format(dtype):
    result = torch.ones(2).to(dtype)
    reference = torch.tensor([1, 1 + 2 * torch.finfo(dtype).eps], dtype=torch.float64)
    assert nf.testing.ulp_distance(result, reference).tolist() == [0, 2]
    with pytest.raises(AssertionError, match="1 of 2"):
        nf.testing.assert_max_ulp(result, reference)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_torch_products_are_close(rng, dtype):
    a, b = (torch.from_numpy(rng.normal(size=(24, 2048))).to(dtype) for _ in range(2))
    nf.testing.assert_matmul_close(a @ b.T, a, b.T)
    with pytest.raises(AssertionError, match="too far"):
        nf.testing.assert_matmul_close(a[:, 1:] @ b.T[1:], a, b.T)
