import subprocess
import sys
from pathlib import Path

import pytest

import narrowfloat as nf
import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_moments_of_every_tensor(smollm2):
    for name, weights in nf.safetensors.load_file(smollm2).items():
        exact = weights.astype(np.float64)
        assert float(weights.std()) == pytest.approx(exact.std(), rel=0.01), name
        mean = pytest.approx(exact.mean(), abs=0.01 * exact.std())
        assert weights.mean(dtype=np.float32) == mean, name
        # For some norms' weights even the nearest bfloat16 is further from the mean than that.
        assert (
            float(weights.mean()) == mean
            or nf.testing.ulp_distance(weights.mean(), exact.mean()) <= 1
        ), name


@pytest.mark.usefixtures("smollm2")
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("same_bits_as_peers.py", "272 tensors"),
        ("transformer_layer.py", "narrowfloat  bfloat16"),
        ("quantize_model.py", "nvfp4"),
    ],
)
def test_examples(script, expected):
    pytest.importorskip("torch")
    done = subprocess.run([sys.executable, EXAMPLES / script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert expected in done.stdout
