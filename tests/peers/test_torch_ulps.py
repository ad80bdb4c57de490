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
