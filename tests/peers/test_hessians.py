"""collect_hessians, against sums of inputs that are worked out by hand."""

import json

import pytest

import narrowfloat as nf
import numpy as np

torch = pytest.importorskip("torch")


class Fork(torch.nn.Module):
    """`a` and `b` read one input, unless `apart`; `c` reads it after it has changed in place."""

    def __init__(self):
        super().__init__()
        self.a, self.b, self.c, self.unused = (torch.nn.Linear(4, 3) for _ in range(4))
        self.dropout = torch.nn.Dropout()

    def forward(self, x, apart=False, attention_mask=None):
        x = self.dropout(x).clone()
        self.a(x)
        self.b(input=x + 1 if apart else x)
        return self.c(x.mul_(2).flatten(0, 1))


def inputs(seed):
    return torch.randint(-30, 30, (2, 5, 4), generator=torch.Generator().manual_seed(seed)).float()


def gram(*batches):
    rows = np.concatenate([x.numpy().reshape(-1, 4) for x in batches])
    return rows.T @ rows


@pytest.fixture(params=["memory", "disk"])
def folder(request, tmp_path):
    return tmp_path / "hessians" if request.param == "disk" else None


def test_layers_that_read_one_input_share_its_sum(folder):
    x, y = inputs(0), inputs(1)
    found = nf.checkpoint.collect_hessians(Fork(), iter([x, (y,)]), folder=folder)
    assert list(found) == ["a.weight", "b.weight", "c.weight"]
    assert found["a.weight"] is found["b.weight"]
    np.testing.assert_array_equal(found["a.weight"], gram(x, y), strict=True)
    np.testing.assert_array_equal(found["c.weight"], gram(2 * x, 2 * y), strict=True)


def test_layers_that_share_only_some_inputs_get_their_own_sums(folder):
    x, y = inputs(0), inputs(1)
    found = nf.checkpoint.collect_hessians(Fork(), [x, (y, True)], folder=folder)
    np.testing.assert_array_equal(found["a.weight"], gram(x, y))
    np.testing.assert_array_equal(found["b.weight"], gram(x, y + 1))
    assert folder is None or len(list(folder.glob("*.npy"))) == 3


def test_a_layer_that_reads_an_input_twice_counts_it_twice():
    model, x = Fork(), inputs(0)
    model.forward = lambda x: model.a(x) + model.a(x)
    found = nf.checkpoint.collect_hessians(model, [x])
    np.testing.assert_array_equal(found["a.weight"], gram(x, x))


def test_padding_is_left_out():
    x, y, mask = inputs(0), inputs(1), torch.tensor([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]])
    x[mask == 0] = torch.nan
    found = nf.checkpoint.collect_hessians(Fork(), [{"x": x, "attention_mask": mask}, y])
    np.testing.assert_array_equal(found["a.weight"], gram(x[mask == 1], y))
    np.testing.assert_array_equal(found["c.weight"], 4 * gram(x[mask == 1], y))


def test_sums_are_float32_for_a_narrow_model_and_under_autocast():
    x = inputs(0)
    with torch.autocast("cpu", torch.bfloat16):
        found = nf.checkpoint.collect_hessians(Fork().bfloat16(), [x.bfloat16()])
    np.testing.assert_array_equal(found["a.weight"], gram(x), strict=True)


def test_gpt2s_layers_are_linear():
    layer, x = pytest.importorskip("transformers.pytorch_utils").Conv1D(3, 4), inputs(0)
    np.testing.assert_array_equal(nf.checkpoint.collect_hessians(layer, [x])["weight"], gram(x))


@pytest.mark.parametrize(
    ("batches", "error", "message"),
    [
        ([inputs(0), inputs(1) / 0], ValueError, "a.weight holds a NaN"),
        ([], ValueError, "no batches"),
        (inputs(0), TypeError, "list of batches"),
    ],
)
def test_a_failure_leaves_no_trace(tmp_path, batches, error, message):
    model = Fork()
    model.b.eval()
    with pytest.raises(error, match=message):
        nf.checkpoint.collect_hessians(model, batches, folder=tmp_path / "hessians")
    assert [name for name, layer in model.named_modules() if not layer.training] == ["b"]
    assert not any(layer._forward_pre_hooks for layer in model.modules())
    assert not list(tmp_path.iterdir())


def test_a_damaged_folder_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="not a folder of Hessians"):
        nf.checkpoint.load_hessians(tmp_path)
    (tmp_path / "0.npy").write_bytes(b"\x93NUM")
    for file, message in [("0.npy", "0.npy is damaged"), ("../0.npy", "beside it"), (0, "got 0")]:
        (tmp_path / "hessians.json").write_text(json.dumps({"w": file}))
        with pytest.raises(ValueError, match=message):
            nf.checkpoint.load_hessians(tmp_path)
